// The vector loop. Its body is emitted twice:
//
//     for (i = begin; i < end;)
//         if (inside.begin <= i && i + wide <= inside.end)
//             do { body(i, unmasked, without bounds checks or borders); i += wide; } while (i + wide <= inside.end);
//         else
//             { body(i, masked by end); i += narrow; }
//
// Unrolling is done by width: LLVM splits a vector of several registers into independent instructions.
#include "jit/cpu/sweep.h"

#include "lib/base/numbers.h"

// The bytes in the smallest element that goes to or from memory, and in the largest value that is no mere index.
typedef struct Sizes {
    int smallest, largest;
    bool carries_masks; // some vector of bools lives across a branch
    const Sweep *s;
} Sizes;

static void note_size(Sizes *sizes, Type type, bool in_memory) {
    if (in_memory)
        sizes->smallest = (int)smaller(sizes->smallest, type_size(type));
    if (in_memory || type != PLICA_I64)
        sizes->largest = (int)larger(sizes->largest, type_size(type));
}

// As the row's number in a gather of rows is.
static bool is_same_in_lanes(const Sweep *s, const Node *read) {
    const Region *body = s->kernel->node->body;
    bool same = read->op == OP_READ && !is_within(operand(read, 0), body);
    EACH (coordinate, same ? read_index(read) : NO_VALUES)
        same &= !is_within(coordinate, body) ||
                (!coordinate->node && coordinate->region == body && coordinate->position != s->lane_axis);
    return same;
}

// A count takes no vector registers, nor does the position that a selection carries.
static void note_sizes(const Node *node, void *state) {
    bool selects = node->op == OP_FOLD && only_selects(node->body);
    Sizes *sizes = state;
    sizes->carries_masks |= node->op == OP_IF || is_loop(node);
    bool in_lanes = !is_same_in_lanes(sizes->s, node) && !(sizes->s->cpu->tray && node->op == OP_PERMUTE);
    EACH (result, in_lanes ? node->results : NO_VALUES) {
        sizes->carries_masks |= node->body && result->type == PLICA_BOOL;
        note_size(sizes, result->type,
                  node->op == OP_READ || (is_collective(node) && !selects && !counts_truths(node, result_at)));
    }
}

// Whether the body is mostly one chain of dependent operations, which only more lanes can keep the processor busy with.
static bool is_one_chain(const Sweep *s) {
    int *depths = NEW_ARRAY(s->e->arena, int, s->kernel->weight.nodes), longest = 0;
    Nodes nodes = s->kernel->node->body->nodes;
    EACH (node, nodes) {
        for (int earlier = 0; earlier < node_at; earlier++)
            EACH (value, node->operands)
                depths[node_at] =
                    (int)larger(depths[node_at], value->node == nodes.items[earlier] ? depths[earlier] : 0);
        depths[node_at] += is_scalar_op(node->op) ? operators[node->op].cost : 0;
        longest = (int)larger(longest, depths[node_at]);
    }
    return 3 * longest >= s->kernel->weight.cost;
}

static void note_state(const Node *node, void *most) {
    *(int *)most = (int)larger(*(int *)most, is_loop(node) ? node->results.count : 0);
}

static bool tests_counter(const Value *condition, int depth) {
    bool tests = counter_limit(condition);
    EACH (part, condition->type == PLICA_BOOL && condition->node && depth ? condition->node->operands : NO_VALUES)
        tests |= tests_counter(part, depth - 1);
    return tests;
}

// Whether each row of a light body ends, or is cut, in masked vectors, as a stencil's is.
static bool has_ragged_rows(const Sweep *s) {
    bool ragged = s->kernel->weight.borders;
    EACH (node, s->kernel->node->body->nodes)
        ragged |= node->op == OP_IF && s->kernel->weight.cost <= 32 && tests_counter(operand(node, 0), 4);
    return ragged && s->rank > 1;
}

// How many registers each value of the unmasked loop should fill: enough to hide latency and the loop itself, but not
// so many that the body spills or takes long to compile, or that each row of a stencil ends in many masked vectors.
static int registers_per_value(const Sweep *s) {
    const Kernel *kernel = s->kernel;
    int nodes = kernel->weight.nodes + kernel->weight.library * 8, registers = vector_registers(s->e), state = 0;
    if (kernel->weight.arrays > kernel->sinks.count || (kernel->permute && !s->cpu->tray) || has_ragged_rows(s))
        return 1;
    walk_region(kernel->node->body, note_state, &state);
    if (nodes <= 24 || (kernel->weight.loops ? nodes <= 40 && registers > 16 : nodes <= 128 && is_one_chain(s)))
        return larger(kernel->sinks.count, state) * 4 < registers * 3 / 4 ? 4 : 2;
    return nodes <= 4 * registers || (nodes <= 400 && is_one_chain(s)) ? 2 : 1;
}

// Short rows that lanes take side by side are held whole, with a register for each member.
static int leave_room_for_rows(const Sweep *s, int most) {
    int64_t members = 0, length;
    EACH (argument, s->cpu->root->arguments)
        if (argument.rank > 1 && argument.role != ROLE_PARTIAL &&
            known_integer(s->e->views[argument.value->id]->sizes[argument.rank - 1].ref, &length))
            members += length;
    while (most > 1 && most * members > vector_registers(s->e) / 4)
        most /= 2;
    return most;
}

static bool is_plain_fold(const Kernel *kernel) {
    Sinks sinks = kernel->sinks;
    return !sinks.scans && !sinks.compacts && !sinks.permutes && !sinks.ordered && !kernel->nested &&
           !kernel->weight.checks;
}

// A lone selection has the registers for several sets of winners. A small body that fills one register with all its
// lanes would take no longer than the jump back, or than its fold's latency.
static int count_turns(const Sweep *s, Sizes sizes) {
    const Kernel *kernel = s->kernel;
    if (s->wide == MOST_LANES && s->wide * sizes.largest <= vector_bytes(s->e) && kernel->weight.nodes <= 16 &&
        (is_plain_map(kernel->node) || (s->along && is_plain_fold(kernel))))
        return FEW_TURNS;
    if (seeks_vector(s))
        return MOST_TURNS;
    EACH (node, kernel->node->body->nodes)
        if (node->op == OP_FOLD && only_selects(node->body) && s->along && kernel->sinks.count <= 2 &&
            kernel->weight.nodes <= 16 && vector_registers(s->e) > 16)
            return FEW_TURNS;
    return 1;
}

void choose_widths(Sweep *s) {
    if (s->lane_axis == NO_LANES)
        return;
    Sizes sizes = {8, 1, .s = s};
    walk_region(s->kernel->node->body, note_sizes, &sizes);
    s->halves = plan_halves(s);
    int most = registers_per_value(s), smallest = (int)smaller(sizes.smallest, sizes.largest);
    // A scan pays for every register of a vector that a short row hardly fills.
    int narrow_registers = s->kernel->sinks.scans ? 2 : (int)larger(most, 2);
    s->narrow = vector_bytes(s->e) / (int)larger(smallest, sizes.largest / narrow_registers);
    most = (int)larger(leave_room_for_rows(s, most), registers_to_pair(s));
    s->wide = (int)smaller(MOST_LANES, larger(s->narrow, most * vector_bytes(s->e) / sizes.largest));
    // Without mask registers, LLVM carries more bools than one register has bytes one by one.
    if (sizes.carries_masks && !has_mask_registers(s->e))
        s->wide = (int)smaller(s->wide, vector_bytes(s->e));
    s->wide = crosses_segments(s) ? s->narrow : s->wide;
    s->turns = count_turns(s, sizes);

    if (s->phase == PHASE_COMBINE)
        s->wide = 0;
}

void set_index(Sweep *s, int axis, Term index) {
    s->index[axis] = s->e->terms[s->kernel->node->body->parameters.items[axis]->id] = index;
    s->bound[axis] = true;
}

void emit_vector(Sweep *s, Variable position, int lanes, Term active, SweepPart *part) {
    Emitter *e = s->e;
    Term first = get(e, position);
    e->lanes = lanes;
    e->mask = is_known(active, lanes) ? NULL : first_lanes(e, active, lanes);
    e->full = !e->mask;
    s->active = active;
    set_index(s, s->lane_axis, (Term){first.ref, PLICA_I64, false, 1});
    part(s);
    e->lanes = 1;
    e->mask = NULL;
    e->full = false;
    set(e, position, with(e, OP_ADD, first, lanes));
}

void assume(Emitter *e, Inside inside, bool assumed) {
    EACH (node, inside.nodes) {
        e->assumed[node->id] = assumed ? HOLDS : NOT_ASSUMED;
        e->guards[(node->op == OP_INSIDE ? operand(node, 0) : node->results.items[0])->id] = assumed ? node : NULL;
    }
    EACH (node, inside.holding)
        e->assumed[node->id] = assumed ? HOLDS : NOT_ASSUMED;
    EACH (node, inside.failing)
        e->assumed[node->id] = assumed ? FAILS : NOT_ASSUMED;
    EACH (node, inside.parting)
        e->assumed[node->id] = assumed ? LANES_AGREE : NOT_ASSUMED;
}

static void emit_inside(Sweep *s, Variable position, Inside inside, Term last, SweepPart *part) {
    Emitter *e = s->e;
    EACH (carrier, s->carriers)
        if (s->along && carrier->selects)
            begin_selection(s, carrier, get(e, position));
        else if (s->along)
            begin_late_stores(s, carrier);
    Cycle cycle = cycle_begin(e);
    assume(e, inside, true);
    for (s->turn = 0; s->turn < s->turns; s->turn++) {
        emit_vector(s, position, s->wide, integer(e, s->wide), part);
        continue_if(e, binary(e, OP_LE, get(e, position), last), cycle.exit);
    }
    assume(e, inside, false);
    cycle_end(e, cycle);
    EACH (carrier, s->carriers)
        if (s->along && carrier->selects)
            end_selection(s, carrier, part);
        else
            end_late_stores(s, carrier);
}

// Where the last unmasked vector may start, in a run from `first` that crosses no cut.
static Term last_start(Sweep *s, Inside inside, Term first) {
    Emitter *e = s->e;
    Term end = inside.end;
    EACH (cut, inside.cuts)
        end = choose(e, binary(e, OP_LT, first, cut), binary(e, OP_MIN, end, cut), end);
    return with(e, OP_SUB, end, s->wide);
}

static void emit_batches(Sweep *s, Variable position, Inside inside, Term last, SweepPart *part) {
    Emitter *e = s->e;
    Loop batches = loop_begin(e, get(e, position), with(e, OP_ADD, last, 1), batch_length(s));
    Term stop = binary(e, OP_MIN, with(e, OP_ADD, batches.index, batch_length(s) - 1), last);
    begin_batch(s, batches.index);
    emit_inside(s, variable(e, batches.index, false), inside, stop, emit_first_half);
    emit_inside(s, position, inside, stop, part);
    loop_end(e, batches);
}

void emit_lanes(Sweep *s, Term begin, Term end, SweepPart *part) {
    Emitter *e = s->e;
    Inside inside = s->wide ? find_inside(s, begin, end) : (Inside){begin, end};
    bool has_runs = s->along && has_compensated_sums(s);
    Variable position = variable(e, begin, false);
    Cycle cycle = cycle_begin(e);
    if (has_runs)
        end_run_if_due(s);
    if (s->wide) {
        Term here = get(e, position), last = last_start(s, inside, here);
        Branch fits =
            if_begin(e, binary(e, OP_AND, binary(e, OP_GE, here, inside.begin), binary(e, OP_LE, here, last)));
        if (has_runs)
            last = binary(e, OP_MIN, last, binary(e, OP_ADD, here, with(e, OP_SUB, get(e, s->run_left), 1)));
        (s->halves ? emit_batches : emit_inside)(s, position, inside, last, part);
        if (has_runs)
            continue_if(e, with(e, OP_GT, shorten_run(s, binary(e, OP_SUB, get(e, position), here)), 0), cycle.head);
        if_end(e, fits);
    }
    Term left = binary(e, OP_SUB, end, get(e, position));
    continue_if(e, with(e, OP_GT, left, 0), cycle.exit);
    emit_vector(s, position, s->narrow, with(e, OP_MIN, left, s->narrow), part);
    if (has_runs)
        shorten_run(s, integer(e, elements_per_addition(s)));
    cycle_end(e, cycle);
}
