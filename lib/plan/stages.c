// Finds the pipelines of a plan.
#include "lib/plan/plan.h"

#include "lib/analysis/box.h"

// ---- Stages ----

// Whether the kernel can be run on any box of its indices, and takes a short time over each.
static bool can_be_stage(const Kernel *kernel) {
    bool is_plain = !takes_rows(kernel) && !kernel->sinks.stores_arrays && !kernel->weight.calls;
    return is_plain && !kernel->node->traits.prints && !has_own_loops(kernel) &&
           kernel->sinks.count <= MOST_STAGE_OUTPUTS;
}

static bool is_scalar_step(const Node *node) {
    return is_scalar_op(node->op) || node->op == OP_CHECK || node->op == OP_READ || node->op == OP_DIM;
}

static Stage new_stage(Arena *arena, const Plan *plan, const Node *step) {
    Stage stage = {step, plan->steps[step->id].kernel};
    EACH (node, step->body->nodes)
        EACH (result, is_sink(node) ? node->results : NO_VALUES)
            if (result->rank)
                PUSH(arena, stage.outputs, result);
    return stage;
}

static Footprint *find_footprints(Arena *arena, const Node *kernel, Access access) {
    Footprint *footprints = NEW_ARRAY(arena, Footprint, access.array->rank);
    for (int axis = 0; axis < access.array->rank; axis++)
        footprints[axis] = find_footprint(kernel, access, axis);
    return footprints;
}

static bool have_same_centres(const Footprint *one, const Footprint *other, int rank) {
    bool same = true;
    for (const Footprint *end = one + rank; one < end; one++, other++) {
        same &= one->is_bounded == other->is_bounded && one->axis == other->axis;
        same &= one->multiplier == other->multiplier && one->divisor == other->divisor;
        same &= one->base == other->base && one->base_factor == other->base_factor;
        same &= one->overhang == other->overhang;
    }
    return same;
}

// Reads that differ only in their offsets become one.
static void add_read(Arena *arena, Stage *stage, StageAccess read) {
    EACH (known, stage->reads) {
        bool has_same_source = read.producer < 0 ? known.array == read.array : known.producer == read.producer;
        if (!has_same_source || !have_same_centres(known.footprints, read.footprints, read.array->rank))
            continue;
        for (int axis = 0; axis < read.array->rank; axis++)
            known.footprints[axis].offset = range_hull(known.footprints[axis].offset, read.footprints[axis].offset);
        return;
    }
    PUSH(arena, stage->reads, read);
}

// ---- Straight pipelines ----

// A straight pipeline grows backwards from its last stage, so these lists have the last stage first.
typedef struct StageSearch {
    Arena *arena;
    const Plan *plan;
    int count;
    Accesses accesses[MOST_STRAIGHT_STAGES];
    int followed[MOST_STRAIGHT_STAGES][MAX_RANK]; // by axis: the last stage's axis that it moves along with, or -1
    unsigned cuttable;                            // the last stage's axes that every stage moves along with, as bits
    Values read_between;                          // the arrays that steps between the stages use
    Values dying;                                 // the arrays that nothing uses after the last stage
} StageSearch;

// Notes which of the last stage's axes each axis of `array` moves along with. Returns false unless the array is only
// read element by element.
static bool follow_reads(StageSearch *s, const Value *array, int *followed, bool *is_read) {
    for (int reader = 0; reader < s->count; reader++) {
        if (!only_reads(&s->accesses[reader], array))
            return false;
        EACH (access, s->accesses[reader].list) {
            for (int axis = 0; is_read_of(access, array) && axis < array->rank; axis++) {
                Footprint f = find_footprint(s->accesses[reader].kernel, access, axis);
                int leader = f.axis < 0 || f.overhang == OVERHANG_WRAPPED ? -1 : s->followed[reader][f.axis];
                followed[axis] = !*is_read || followed[axis] == leader ? leader : -1;
            }
            *is_read |= is_read_of(access, array);
        }
    }
    return values_find(s->read_between, array) < 0;
}

// Whether the stage can go in front of those that have been found.
static bool can_precede(StageSearch *s, const Stage *stage) {
    int *followed = s->followed[s->count];
    bool is_read = false;
    if (folds_whole(stage->kernel) || stage->kernel->sinks.kept)
        return false;
    EACH (output, stage->outputs)
        if (!follow_reads(s, output, followed, &is_read))
            return false;
    unsigned axes = 0;
    for (int axis = 0; is_read && axis < kernel_sizes(stage->step).count; axis++) {
        unsigned bit = followed[axis] < 0 ? 0 : 1U << followed[axis];
        // Reads along a diagonal would leave the rest of the array out of every strip.
        if (axes & bit)
            return false;
        axes |= bit;
    }
    s->cuttable &= axes;
    return s->cuttable;
}

// Strips are not cut across the rows of the last axis alone, and a fold's must be whole runs of its tiles.
static void begin_search(StageSearch *s, const Kernel *last) {
    int rank = kernel_sizes(last->node).count;
    for (int axis = 0; axis < rank; axis++)
        s->followed[0][axis] = axis;
    s->cuttable = rank == 1 || folds_whole(last) ? 1 : (1U << (rank - 1)) - 1;
}

static bool has_dying_output(const StageSearch *s, const Stage *stage) {
    EACH (output, stage->outputs)
        if (values_find(s->dying, output) >= 0)
            return true;
    return false;
}

// How many of `nodes`, counting from their end, make the longest pipeline; or 0. The first stage must gain something.
static int measure_straight_pipeline(StageSearch *s, Nodes nodes) {
    int longest = 0;
    EACH_REVERSED (node, nodes) {
        const Kernel *kernel = kernel_of(s->plan, node);
        if (!kernel && s->count && is_scalar_step(node)) {
            s->read_between = values_join(s->arena, s->read_between, values_slice(node->operands, 0, 1));
            continue;
        }
        bool is_possible = kernel && can_be_stage(kernel) && !kernel->sinks.permutes && kernel_sizes(node).count;
        if (!is_possible || s->count == MOST_STRAIGHT_STAGES)
            break;
        Stage stage = new_stage(s->arena, s->plan, node);
        if (!s->count)
            begin_search(s, kernel);
        else if (!can_precede(s, &stage))
            break;
        else if (has_dying_output(s, &stage))
            longest = nodes.count - node_at;
        s->accesses[s->count++] = list_accesses(s->arena, node);
        s->dying = values_join(s->arena, s->dying, s->plan->lifetimes[node->id].dying);
    }
    return longest;
}

static int find_producer(const Pipeline *pipeline, const Value *array) {
    EACH (stage, pipeline->stages)
        if (values_find(stage.outputs, array) >= 0)
            return stage_at;
    return -1;
}

static void add_buffer_uses(Arena *arena, Stage *stage, Values buffered) {
    EACH (argument, stage->kernel->arguments) {
        int buffer = values_find_origin(buffered, argument.value);
        if (buffer >= 0)
            PUSH(arena, stage->buffer_uses, ((BufferUse){argument.word, buffer}));
    }
}

// The longest that ends with the last of `nodes`, or NULL.
static Pipeline *straight_pipeline(Arena *arena, const Plan *plan, Nodes nodes) {
    StageSearch s = {arena, plan};
    int length = measure_straight_pipeline(&s, nodes);
    if (!length)
        return NULL;
    Pipeline *pipeline = NEW(arena, Pipeline);
    Values buffered = {0};
    pipeline->nodes = (Nodes){nodes.items + nodes.count - length, length, 0};
    EACH (node, pipeline->nodes) {
        if (node->op != OP_KERNEL)
            continue;
        Stage stage = new_stage(arena, plan, node);
        Accesses accesses = list_accesses(arena, node);
        EACH (access, accesses.list) {
            int producer = find_producer(pipeline, access.array);
            if (access.node->op == OP_READ && producer >= 0)
                add_read(arena, &stage, (StageAccess){access.array, producer, find_footprints(arena, node, access)});
        }
        EACH (output, stage.outputs)
            if (node_at < length - 1 && values_find(s.dying, output) >= 0)
                PUSH(arena, stage.buffered, output);
        buffered = values_join(arena, buffered, stage.buffered);
        add_buffer_uses(arena, &stage, buffered);
        if (folds_whole(stage.kernel))
            stage.kernel->joinable &= ~1U; // so that its tiles lie between the same rows
        PUSH(arena, pipeline->stages, stage);
    }
    return pipeline;
}

// ---- Looped pipelines ----

static bool all_invariant(Values values, const Node *loop) {
    EACH (value, values)
        if (is_within(value, loop->body))
            return false;
    return true;
}

// Whether the kernel only stores whole arrays, and updates arrays that nothing else needs: boxes of them, or else any
// places, as a scatter that does nothing more.
static bool writes_in_parts(const Plan *plan, const Stage *stage) {
    const Kernel *kernel = stage->kernel;
    bool fits = stage->outputs.count && stage->outputs.count == kernel->sinks.count;
    EACH (output, stage->outputs) {
        const Value *target =
            made_by(output, OP_PERMUTE) ? permute_targets(output->node).items[output->position] : NULL;
        fits &= !target || values_find(plan->lifetimes[stage->step->id].taken, target) >= 0;
    }
    if (kernel->permute)
        return fits && kernel->permute->results.count == kernel->sinks.count;
    return fits && (!kernel->sinks.permutes || updates_boxes(stage->step));
}

// Whether `condition` holds only where `counter` is `*place`, which is then filled in.
static bool pins_counter(const Value *condition, const Value *counter, const Value **place, int depth) {
    for (int side = 0; side < 2 && (made_by(condition, OP_EQ) || made_by(condition, OP_AND)); side++) {
        const Value *part = operand(condition->node, side);
        *place = operand(condition->node, !side);
        if (made_by(condition, OP_EQ) ? part == counter : depth && pins_counter(part, counter, place, depth - 1))
            return true;
    }
    return false;
}

// A fixed row that is read only under `if i == row`, as a fused statement for an edge has it, is near the index too.
static Footprint pinned_footprint(const Node *kernel, Access read, int axis, int own_axis) {
    for (const Region *region = read.node->parent; region != kernel->body; region = region->parent) {
        const Node *branch = region->owner;
        const Value *place, *counter = kernel->body->parameters.items[own_axis];
        if (branch->op != OP_IF || region != branch->body ||
            !pins_counter(operand(branch, 0), counter, &place, MAX_RANK))
            continue;
        Affine row = affine_of(place, NULL);
        Range offset = constant_difference(&read.forms[axis], &row);
        if (is_near_zero(offset, INT16_MAX))
            return (Footprint){true, own_axis, 1, 1, .offset = offset};
    }
    return (Footprint){.axis = -1};
}

// Along how many of the first axes these footprints stay near the stage's own place.
static int count_near_axes(const Stage *stage, const Footprint *footprints, int rank) {
    int axis = 0;
    for (; axis < rank; axis++) {
        const Footprint *f = &footprints[axis];
        if (!f->is_bounded || !is_unscaled(f) || f->axis != stage_place(stage)[axis].axis)
            break;
    }
    return axis;
}

// A scatter stands wherever it writes, so its footprints have no offset.
static void add_writes(Arena *arena, Stage *stage, const Accesses *accesses) {
    EACH (access, accesses->list) {
        if (!is_sink(access.node))
            continue;
        Footprint *footprints = find_footprints(arena, stage->step, access);
        for (int axis = 0; stage->kernel->permute && axis < access.array->rank; axis++)
            footprints[axis] = (Footprint){true, -1, 1, 1};
        PUSH(arena, stage->writes, ((StageAccess){access.array, -1, footprints}));
    }
}

static void add_looped_read(Arena *arena, Stage *stage, Access read) {
    Footprint *footprints = find_footprints(arena, stage->step, read);
    for (int axis = 0; axis < read.array->rank; axis++)
        if (footprints[axis].axis < 0 && stage_place(stage)[axis].axis >= 0)
            footprints[axis] = pinned_footprint(stage->step, read, axis, stage_place(stage)[axis].axis);
    add_read(arena, stage, (StageAccess){read.array, -1, footprints});
}

// Returns false if the kernel has a new layout in some trips, or uses an array of another rank that the loop makes.
static bool describe_looped_stage(Arena *arena, const Plan *plan, const Node *loop, int rank, Stage *stage) {
    if (!can_be_stage(stage->kernel) || !writes_in_parts(plan, stage) || !all_invariant(stage->step->operands, loop))
        return false;
    Accesses accesses = list_accesses(arena, stage->step);
    EACH (access, accesses.list)
        if (is_within(access.array, loop->body) &&
            (access.array->rank != rank || !all_invariant(access.array->shape, loop)))
            return false;
    add_writes(arena, stage, &accesses);
    EACH (access, accesses.list) {
        if (access.node->op == OP_READ && is_within(access.array, loop->body))
            add_looped_read(arena, stage, access);
        else if (access.node->op == OP_READ && values_find(stage->constants, access.array) < 0)
            PUSH(arena, stage->constants, (Value *)access.array);
    }
    int count = stage->reads.count + stage->writes.count + stage->constants.count;
    return count <= MOST_STAGE_ACCESSES && !accesses.whole.count && !(stage->kernel->permute && stage->reads.count);
}

static bool add_looped_stage(Arena *arena, const Plan *plan, Pipeline *pipeline, const Node *step) {
    Stage stage = new_stage(arena, plan, step);
    if (pipeline->stages.count == MOST_STAGES ||
        !describe_looped_stage(arena, plan, pipeline->loop, pipeline->rank, &stage))
        return false;
    int axes = pipeline->axes;
    int64_t reach = pipeline->reach;
    EACH (write, stage.writes)
        axes = (int)smaller(axes, count_near_axes(&stage, write.footprints, pipeline->rank));
    EACH (read, stage.reads) {
        axes = (int)smaller(axes, count_near_axes(&stage, read.footprints, pipeline->rank));
        Range offset = read.footprints[0].axis < 0 ? (Range){0, 0} : read.footprints[0].offset;
        reach = larger(reach, larger(-offset.low, offset.high));
    }
    if (!axes)
        return false;
    pipeline->axes = axes;
    pipeline->reach = (int)reach;
    PUSH(arena, pipeline->stages, stage);
    return true;
}

// Returns false if some step that every trip takes would have to wait for the stages before it. One in a branch may,
// since it is seldom taken, as when a field is saved every hundredth step.
static bool add_looped_stages(Arena *arena, const Plan *plan, Pipeline *pipeline, const Region *region) {
    bool fits = true;
    for (int at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        if (node->op == OP_KERNEL) {
            fits &= add_looped_stage(arena, plan, pipeline, node);
        } else if (node->op == OP_IF) {
            fits &= add_looped_stages(arena, plan, pipeline, node->body) || !node->traits.if_steps_are_large;
            add_looped_stages(arena, plan, pipeline, node->otherwise);
        } else {
            fits &= is_loop(node) ? add_looped_stages(arena, plan, pipeline, node->body)
                                  : !waits_for_stages(pipeline, node);
        }
    }
    return fits;
}

bool waits_for_stages(const Pipeline *pipeline, const Node *node) {
    if (node->op == OP_READ)
        return is_within(operand(node, 0), pipeline->loop->body);
    return !is_scalar_step(node) && node->op != OP_TEST && node->op != OP_IF && !is_loop(node);
}

// The loop must sweep its arrays, and not only go through them a row or a column at a time.
static Pipeline *looped_pipeline(Arena *arena, Plan *plan, Node **loop) {
    Pipeline pipeline = {{loop, 1, 0}, *loop, .axes = TILED_AXES};
    EACH (state, loop_state(*loop))
        pipeline.rank = (int)larger(pipeline.rank, state->rank);
    if (!pipeline.rank || !add_looped_stages(arena, plan, &pipeline, (*loop)->body))
        return NULL;
    bool sweeps = false;
    EACH (stage, pipeline.stages)
        sweeps |= kernel_sizes(stage.step).count == pipeline.rank && !stage.kernel->permute;
    for (int at = 0; sweeps && at < pipeline.stages.count; at++)
        plan->steps[pipeline.stages.items[at].step->id].is_tiled = true;
    return sweeps ? arena_copy(arena, &pipeline, sizeof pipeline) : NULL;
}

void find_pipelines(Arena *arena, Plan *plan, const Region *region) {
    for (int end = region ? region->nodes.count : 0; end > 0;) {
        Node **node = &region->nodes.items[end - 1];
        Pipeline *pipeline = NULL;
        if ((*node)->op == OP_KERNEL) {
            pipeline = straight_pipeline(arena, plan, (Nodes){region->nodes.items, end, 0});
        } else {
            pipeline = is_loop(*node) ? looped_pipeline(arena, plan, node) : NULL;
            find_pipelines(arena, plan, (*node)->body);
            find_pipelines(arena, plan, (*node)->otherwise);
        }
        end -= pipeline ? pipeline->nodes.count : 1;
        plan->steps[region->nodes.items[end]->id].pipeline = pipeline;
        plan->has_scratch |= pipeline != NULL;
    }
}
