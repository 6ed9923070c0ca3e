// Runs a looped pipeline several trips to a sweep, so that each row comes from memory once for them all. This is time
// skewing (Wonnacott, IPDPS 2000), planned at run time from a queue of launches, as in Reguly and others, "Loop tiling
// in large-scale stencil codes at run-time with OPS" (TPDS 2018).
//
// The loop is walked as usual and its arrays get their usual memory, but each launch only becomes a task in a queue. A
// task's skew is how far it must trail the first, to follow every task whose memory it reads or overwrites. A sweep
// then runs the queue. Each thread takes a trapezoid of rows, which is narrower by its skew for each task, and goes
// down it a chunk at a time. A second job fills the triangles that are left between the trapezoids. The two ends of the
// arrays count as neighbours, which serves periodic boundaries and does the others no harm.
//
//     skew 3   |###        ###|###        ###|
//     skew 2   |##          ##|##          ##|      # is left for the second job
//     skew 1   |#            #|#            #|
//     skew 0   |  trapezoid   |  trapezoid   |
//
// Large rows are cut along axis 1 as well, into parallelograms that are skewed likewise, and one triangle at the ends.
#include "runtime/cpu/stages.h"

#include "runtime/call/trace.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TASKS = 192, MOST_SWEPT_ARRAYS = 2 * MOST_STAGE_ACCESSES };

// Stands for the skew of a task that does not exist.
static const int64_t NO_SKEW = -(INT64_C(1) << 60);

typedef struct StageTask {
    int stage;
    int64_t skews[TILED_AXES];
    Range places[TILED_AXES]; // where its elements stand in the arrays
    int64_t depth;            // for a scatter: the elements of its target at each of those places
    const Word *words;        // its arguments
} StageTask;

// What the queue does with the memory of one array.
typedef struct Hazards {
    int64_t written[TILED_AXES]; // the least skew of a task that may read it at its own place
    int64_t busy[TILED_AXES];    // the least skew of a task that may overwrite it there
} Hazards;

// This stands in the call's spare memory.
typedef struct TaskQueue {
    StageTask tasks[MOST_TASKS];
    // An array here has a buffer only if that is from the pool. Such a buffer is kept from returning there, and is
    // offered to later tasks once its array has died.
    Array arrays[MOST_SWEPT_ARRAYS];
    Hazards hazards[MOST_SWEPT_ARRAYS];
    Word words[];
} TaskQueue;

struct Tiler {
    const Runner *r;
    int64_t sizes[TILED_AXES]; // of the largest array, or 1 along an axis that is not cut
    int64_t units[TILED_AXES]; // the power of two that a skew or a cut is a multiple of

    TaskQueue *queue;
    int task_count, array_count, word_count;
    int64_t skews[TILED_AXES]; // the largest
    int64_t cost;              // of all the tasks, in nanoseconds
    int64_t bytes;             // of the arrays that the tasks use again and again
    bool needs_whole_rows;     // some task cannot be cut along axis 1

    // The shape of the sweep.
    int64_t chunk; // rows
    int64_t block; // places along axis 1, or 0 if that is not cut
    int64_t trapezoids;
};

// ---- The sweep ----

// A scatter goes through all its elements, and makes only those updates that fall within these places.
static void run_scatter(const Tiler *t, int worker, const StageTask *task, const Range *places) {
    Launch *launch = t->r->launches[task->stage];
    Worker *own = &cpu_call(t->r->call)->workers[worker];
    void *targets[MOST_STAGE_OUTPUTS];
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT)
            targets[argument.value->position] = task->words[argument.word].address;
    int64_t columns = range_length(task->places[1]);
    int64_t rows = range_length(places[1]) == columns ? range_length(places[0]) : 1;
    own->targets = targets;
    own->owned_count = rows * range_length(places[1]) * task->depth;
    for (int64_t row = places[0].low; row <= places[0].high; row += rows) {
        own->first_owned = (row * columns + places[1].low) * task->depth;
        call_code(launch, own_frame(t->r, worker, task->stage), PHASE_MAIN, worker, 0, layout_of(launch)->tiles);
    }
    own->targets = NULL;
}

// Runs the part of a task that stands within these places, and returns false if it has been stopped.
static bool run_task(const Tiler *t, int worker, const StageTask *task, Range rows, Range columns) {
    const Range places[TILED_AXES] = {range_overlap(rows, task->places[0]), range_overlap(columns, task->places[1])};
    if (places[0].low > places[0].high || places[1].low > places[1].high)
        return true;
    const Runner *r = t->r;
    const Launch *launch = r->launches[task->stage];
    memcpy(own_frame(r, worker, task->stage)->words, task->words, sizeof(Word) * (size_t)launch->kernel->words);
    if (launch->kernel->permute) {
        run_scatter(t, worker, task, places);
        return !is_stopped(launch);
    }
    IndexBox box;
    for (int axis = 0; axis < launch->rank; axis++)
        box.sides[axis] = (Range){0, launch->sizes[axis]->i - 1};
    for (int axis = 0; axis < r->pipeline->axes; axis++) {
        int own = stage_place(&r->pipeline->stages.items[task->stage])[axis].axis;
        if (own >= 0)
            box.sides[own] =
                (Range){places[axis].low - task->places[axis].low, places[axis].high - task->places[axis].low};
    }
    run_box(r, worker, task->stage, &box);
    return !is_stopped(launch);
}

// Runs a task's part of the parallelogram that starts at `left`, or of the triangle if that is past the last column.
static bool run_block(const Tiler *t, int worker, const StageTask *task, Range rows, int64_t left) {
    int64_t columns = t->sizes[1], skew = t->block ? task->skews[1] : 0;
    int64_t right = skew ? columns / t->units[1] * t->units[1] - skew : columns;
    if (left < columns) {
        Range own = {larger(left - skew, skew), (t->block ? smaller(left + t->block - skew, right) : right) - 1};
        return run_task(t, worker, task, rows, own);
    }
    return run_task(t, worker, task, rows, (Range){right, columns - 1}) &&
           run_task(t, worker, task, rows, (Range){0, skew - 1});
}

static int64_t trapezoid_start(const Tiler *t, int64_t trapezoid) {
    int64_t units = t->sizes[0] / t->units[0], count = t->trapezoids;
    if (trapezoid == count)
        return t->sizes[0];
    return (units / count * trapezoid + smaller(trapezoid, units % count)) * t->units[0];
}

static void run_trapezoid(const Tiler *t, int worker, int64_t trapezoid) {
    int64_t top = trapezoid_start(t, trapezoid), bottom = trapezoid_start(t, trapezoid + 1);
    int64_t step = t->block ? t->block : t->sizes[1], end = t->sizes[1] + t->block;
    for (int64_t row = top; row < bottom; row += t->chunk)
        for (int64_t left = 0; left < end; left += step)
            for (const StageTask *task = t->queue->tasks; task < t->queue->tasks + t->task_count; task++) {
                int64_t skew = task->skews[0];
                Range rows = {larger(row - skew, top + skew), smaller(row + t->chunk, bottom) - skew - 1};
                if (!run_block(t, worker, task, rows, left))
                    return;
            }
}

// The triangle round the top of that trapezoid.
static void run_triangle(const Tiler *t, int worker, int64_t trapezoid) {
    int64_t below = trapezoid_start(t, trapezoid), above = trapezoid ? below : t->sizes[0];
    Range columns = {0, t->sizes[1] - 1};
    for (const StageTask *task = t->queue->tasks; task < t->queue->tasks + t->task_count; task++)
        if (!run_task(t, worker, task, (Range){above - task->skews[0], above - 1}, columns) ||
            !run_task(t, worker, task, (Range){below, below + task->skews[0] - 1}, columns))
            return;
}

typedef struct SweepJob {
    const Tiler *t;
    void (*run)(const Tiler *t, int worker, int64_t trapezoid);
} SweepJob;

static void run_sweep_job(void *state, int worker, int64_t first, int64_t end) {
    const SweepJob *job = state;
    const Runner *r = job->t->r;
    trace_resume(r->call->activities, worker);
    copy_frames(r, worker);
    for (int64_t trapezoid = first; trapezoid < end && !any_stage_stopped(r); trapezoid++)
        job->run(job->t, worker, trapezoid);
    trace_pause(r->call->activities, worker);
}

// ---- The shape of a sweep ----

// Returns 0 if rows are best left whole.
static int64_t block_width(const Tiler *t, int64_t row_bytes) {
    const Tuning *tuning = t->r->tuning;
    bool is_along_lanes = t->r->pipeline->rank == 2;
    int64_t bytes = tuning->chunk_bytes / tuning->block_rows;
    if (t->needs_whole_rows || row_bytes < 2 * bytes || 2 * t->skews[1] > t->sizes[1] - t->units[1])
        return 0;
    int64_t width = larger(4 * t->units[1], bytes / divide_up(row_bytes, t->sizes[1]));
    width = round_up(width, is_along_lanes ? MOST_LANES : 1);
    return 2 * width <= t->sizes[1] ? width : 0;
}

// Chooses the chunks and the blocks, and returns the largest skew along axis 0 that they allow.
static int64_t shape_sweep(Tiler *t) {
    const Tuning *tuning = t->r->tuning;
    int64_t rows = t->sizes[0], row_bytes = larger(t->bytes / rows, 1);
    int64_t reach = round_up(larger(t->r->pipeline->reach, 1), t->units[0]);
    t->block = block_width(t, row_bytes);
    int64_t chunk_bytes = t->r->pipeline->rank > 1 ? tuning->chunk_bytes : tuning->line_chunk_bytes;
    t->chunk = t->block ? tuning->block_rows : round_up(larger(1, chunk_bytes / row_bytes), t->units[0]);
    int64_t cached =
        larger(tuning->fewest_skewed_steps * reach, tuning->wavefront_bytes / row_bytes - t->chunk - 3 * reach);
    int64_t most = smaller(tuning->most_skewed_steps * reach, t->block ? INT64_MAX : cached);
    // The triangles are not cut into chunks, so they should be a small part of the rows.
    most = smaller(most, larger(reach, rows / (8 * (int64_t)t->r->call->worker_count)));
    return smaller(most, (rows - t->units[0]) / 2);
}

static void sweep(Tiler *t) {
    const Runner *r = t->r;
    shape_sweep(t);
    int64_t threads = r->call->worker_count, most = t->sizes[0] / larger(2 * t->skews[0], t->units[0]);
    t->trapezoids = smaller(most, most >= 64 * threads ? 4 * threads : threads);
    int64_t cost = t->cost / t->trapezoids + 1, triangle_cost = t->cost / t->sizes[0] * t->skews[0] + 1;
    const atomic_int *stop = &r->launches[0]->frame->stop;
    Job triangles = {run_sweep_job, &(SweepJob){t, run_triangle}, t->trapezoids, triangle_cost, stop};
    Job trapezoids = {run_sweep_job, &(SweepJob){t, run_trapezoid}, t->trapezoids, cost, stop, &triangles};
    scheduler_run(r->call->engine->scheduler, &trapezoids);
}

plica_status run_queued_tasks(Call *call) {
    Tiler *t = cpu_call(call)->tiler;
    if (!t || !t->task_count)
        return PLICA_OK;
    sweep(t);
    Range ran = {MOST_STAGES, 0};
    for (const StageTask *task = t->queue->tasks; task < t->queue->tasks + t->task_count; task++)
        ran = range_hull(ran, (Range){task->stage, task->stage});
    double bytes = 0;
    for (Array *array = t->queue->arrays; array < t->queue->arrays + t->array_count; array++) {
        bytes += (double)array_bytes(array);
        if (array->buffer) {
            array->buffer->borrowed = false;
            array->buffer->references++;
            release_array(array);
        }
    }
    t->task_count = t->array_count = t->word_count = call->reusable_count = 0;
    t->skews[0] = t->skews[1] = t->cost = t->bytes = 0;
    t->needs_whole_rows = t->r->pipeline->axes < 2;
    return end_stages(t->r, ran, "time tiles", bytes);
}

// ---- The queue ----

// Adds the array to the queue's, unless its memory is there already.
static Hazards *hazards_of(Tiler *t, const Value *value) {
    const Array *array = array_of(t->r->call, value);
    for (int at = 0; at < t->array_count; at++)
        if (t->queue->arrays[at].data == array->data)
            return &t->queue->hazards[at];
    Array *kept = &t->queue->arrays[t->array_count];
    *kept = *array;
    if (kept->buffer && !kept->buffer->borrowed)
        kept->buffer->borrowed = true;
    else
        kept->buffer = NULL;
    t->queue->hazards[t->array_count] = (Hazards){{NO_SKEW, NO_SKEW}, {NO_SKEW, NO_SKEW}};
    t->r->call->reusable_count = ++t->array_count;
    // Only the first trip reads an argument that is the loop's first state.
    bool is_used_again = array->buffer || !is_within(value, t->r->pipeline->loop->body);
    t->bytes += is_used_again && array->rank == t->r->pipeline->rank ? array_bytes(array) : 0;
    return &t->queue->hazards[t->array_count - 1];
}

// The furthest that an access lies from the task's own place, going round the ends where that is shorter.
static int64_t access_distance(const Tiler *t, const StageTask *task, StageAccess access, int axis) {
    const Call *call = t->r->call;
    const Footprint *f = &access.footprints[axis];
    int64_t size = t->sizes[axis], shift = footprint_base(call, f) - task->places[axis].low;
    int64_t distance = larger(llabs(shift + f->offset.low), llabs(shift + f->offset.high));
    if (f->overhang) {
        // The border of a shorter array brings its reads back further.
        int64_t shortfall = size - array_of(call, access.array)->shape[axis];
        distance = llabs(shift) + larger(-f->offset.low, f->offset.high) + 2 * shortfall;
    } else if (f->offset.low == f->offset.high && distance < size) {
        distance = smaller(distance, size - distance);
    }
    int64_t unit = t->units[axis];
    return (smaller(distance, size) + unit - 1) & -unit;
}

// One access of a task.
typedef struct Touch {
    Hazards *hazards;
    int64_t distances[TILED_AXES];
} Touch;

static Touch find_touch(Tiler *t, const StageTask *task, StageAccess access) {
    Touch touch = {hazards_of(t, access.array)};
    for (int axis = 0; axis < t->r->pipeline->axes; axis++)
        touch.distances[axis] = access_distance(t, task, access, axis);
    return touch;
}

// Finds the task's skews, and notes what it does with memory.
static void add_dependences(Tiler *t, StageTask *task) {
    const Stage *stage = &t->r->pipeline->stages.items[task->stage];
    int writes = stage->writes.count, count = writes + stage->reads.count;
    Touch touches[MOST_STAGE_ACCESSES];
    for (int at = 0; at < count; at++)
        touches[at] = find_touch(t, task, at < writes ? stage->writes.items[at] : stage->reads.items[at - writes]);
    for (int axis = 0; axis < t->r->pipeline->axes; axis++) {
        int64_t skew = 0;
        for (int at = 0; at < count; at++) {
            const Hazards *hazards = touches[at].hazards;
            skew = larger(skew, (at < writes ? hazards->busy : hazards->written)[axis] + touches[at].distances[axis]);
        }
        for (int at = 0; at < count; at++) {
            Hazards *hazards = touches[at].hazards;
            hazards->busy[axis] = larger(hazards->busy[axis], skew + touches[at].distances[axis]);
            if (at < writes)
                hazards->written[axis] = skew + touches[at].distances[axis];
        }
        task->skews[axis] = skew;
    }
    EACH (array, stage->constants)
        hazards_of(t, array);
}

static StageTask new_task(const Tiler *t, int stage) {
    const Launch *launch = t->r->launches[stage];
    StageTask task = {stage};
    for (int axis = 0; axis < t->r->pipeline->axes; axis++) {
        const Footprint *f = &stage_place(&t->r->pipeline->stages.items[stage])[axis];
        int64_t first = footprint_base(t->r->call, f) + f->offset.low;
        task.places[axis] = (Range){first, first + (f->axis < 0 ? 0 : launch->sizes[f->axis]->i - 1)};
    }
    if (!launch->kernel->permute)
        return task;
    const Array *target = first_target(launch);
    task.depth = volume(target->rank - t->r->pipeline->axes, target->shape + t->r->pipeline->axes);
    for (int axis = 0; axis < t->r->pipeline->axes; axis++)
        task.places[axis] = (Range){0, target->shape[axis] - 1};
    return task;
}

// Whether the task would make the sweep too skewed for its rows, or for the blocks that it has so far.
static bool is_too_skewed(Tiler *t, const StageTask *task) {
    return task->skews[0] > shape_sweep(t) || (t->block && 2 * task->skews[1] > t->sizes[1] - t->units[1]);
}

static plica_status add_task(Tiler *t, int stage) {
    const Runner *r = t->r;
    const Launch *launch = r->launches[stage];
    StageTask task = new_task(t, stage);
    bool is_full = t->task_count == MOST_TASKS || t->array_count > MOST_SWEPT_ARRAYS - MOST_STAGE_ACCESSES;
    if (!is_full)
        add_dependences(t, &task);
    if (is_full || is_too_skewed(t, &task)) {
        plica_status status = run_queued_tasks(r->call);
        if (status)
            return status;
        add_dependences(t, &task);
    }
    Word *words = t->queue->words + t->word_count;
    task.words = memcpy(words, launch->frame->words, sizeof(Word) * (size_t)launch->kernel->words);
    t->word_count += launch->kernel->words;
    t->queue->tasks[t->task_count++] = task;
    for (int axis = 0; axis < TILED_AXES; axis++)
        t->skews[axis] = larger(t->skews[axis], task.skews[axis]);
    t->cost += smaller(saturating_product(layout_of(launch)->tiles, layout_of(launch)->tile_cost), INT64_C(1) << 50);
    if (r->pipeline->axes > 1 && lane_axis(launch) != NO_LANES)
        t->needs_whole_rows |= stage_place(&r->pipeline->stages.items[stage])[1].axis > lane_axis(launch);
    return PLICA_OK;
}

// Whether the launch will begin by copying a target, which must then be up to date.
static bool copies_a_target(const Call *call, const Stage *stage) {
    bool copies = false;
    EACH (output, stage->outputs)
        if (made_by(output, OP_PERMUTE))
            copies |= !is_unshared(array_of(call, permute_targets(output->node).items[output->position]));
    return copies;
}

// The queue stands in memory that other launches use, so it must be found again after them.
static plica_status reserve_queue(Tiler *t) {
    Call *call = t->r->call;
    int64_t words = 0;
    EACH (stage, t->r->pipeline->stages)
        words = larger(words, stage.kernel->words);
    int64_t bytes = (int64_t)sizeof(TaskQueue) + MOST_TASKS * words * (int64_t)sizeof(Word);
    if (!reserve_slot(call->engine->pool, &cpu_call(call)->spare, bytes))
        return out_of_memory(call, "the stages of a pipeline");
    t->queue = cpu_call(call)->spare.data;
    call->reusable = t->queue->arrays;
    return reserve_frames(t->r, 0);
}

// Runs a step by itself, after all the tasks before it.
static plica_status run_apart(Tiler *t, const Node *node) {
    Call *call = t->r->call;
    plica_status status = run_queued_tasks(call);
    cpu_call(call)->tiler = NULL;
    status = status ? status : walk_step(call, node);
    status = status ? status : run_deferred(call);
    cpu_call(call)->tiler = t;
    return status ? status : reserve_queue(t);
}

// Whether the launch is a scatter that cannot be run a box at a time.
static bool scatters_at_once(const Launch *launch) {
    const Layout *layout = layout_of(launch);
    bool is_few = volume(launch->rank, launch->frame->sizes) <= tuning_of(launch)->most_tiled_updates;
    return launch->kernel->permute && !(is_few && layout->strategy == STRATEGY_OWNED && layout->division.chunks == 1);
}

static plica_status queue_stage(Tiler *t, int number) {
    Call *call = t->r->call;
    const Stage *stage = &t->r->pipeline->stages.items[number];
    Launch *launch = t->r->launches[number];
    bool copies = copies_a_target(call, stage);
    if (copies && launch->kernel->permute)
        return run_apart(t, stage->step);
    plica_status status = copies ? run_queued_tasks(call) : PLICA_OK;
    status = status ? status : begin_launch(launch, false);
    if (status || !layout_of(launch)->tiles)
        return status;
    if (scatters_at_once(launch) || !array_elements(array_of(call, stage->outputs.items[0]))) {
        release_arrays(call, stage->outputs);
        return run_apart(t, stage->step);
    }
    status = layout_of(launch)->settled && !call->future ? PLICA_OK : find_cpu_code(launch, false);
    return status ? status : add_task(t, number);
}

plica_status run_tiled_step(Call *call, const Node *node) {
    Tiler *t = cpu_call(call)->tiler;
    for (int stage = 0; node->op == OP_KERNEL && stage < t->r->pipeline->stages.count; stage++)
        if (t->r->pipeline->stages.items[stage].step == node)
            return queue_stage(t, stage);
    return waits_for_stages(t->r->pipeline, node) ? run_apart(t, node) : walk_step(call, node);
}

// ---- The whole loop ----

// Finds the sizes and the units, and returns the bytes that the largest stage writes.
static int64_t measure_stages(Tiler *t) {
    const Pipeline *pipeline = t->r->pipeline;
    int64_t most_bytes = 0;
    EACH (stage, pipeline->stages) {
        int64_t sizes[MAX_RANK], bytes = 0;
        EACH (output, stage.outputs) {
            bytes += type_size(output->type);
            integers_of(t->r->call, output->shape, sizes);
            for (int axis = 0; axis < pipeline->axes; axis++)
                t->sizes[axis] = larger(t->sizes[axis], sizes[axis]);
            if (pipeline->rank <= pipeline->axes) // cuts along the lanes fall between cache lines
                t->units[pipeline->rank - 1] =
                    larger(t->units[pipeline->rank - 1], MEMORY_ALIGNMENT / type_size(output->type));
        }
        EACH (size, kernel_sizes(stage.step))
            bytes = saturating_product(bytes, larger(t->r->call->scalars[size->id].i, 0));
        most_bytes = larger(most_bytes, bytes);
    }
    return most_bytes;
}

// Every trip must give a stage the same strides, so the state must be packed, wherever it lies.
static bool has_packed_state(const Call *call, const Node *loop) {
    bool is_all_packed = true;
    EACH (value, loop_initial(loop)) {
        int result = call->plan->destinations[loop->results.items[value_at]->id];
        is_all_packed &= !value->rank || is_packed(array_of(call, value));
        is_all_packed &= result < 0 || !is_strided(&call->destinations[result]);
    }
    return is_all_packed;
}

// Large triangles move much between the cores. That does not pay if each core could keep its share of the arrays, and
// that share is so large that starting a job for each step costs little.
static bool is_best_left_in_cores(const Tiler *t, int64_t bytes) {
    const Runner *r = t->r;
    int64_t workers = r->call->worker_count, share = bytes / workers, most = r->tuning->least_tiled_map_bytes;
    bool has_few_rows = t->sizes[0] / workers < r->tuning->least_tiled_rows * r->pipeline->reach;
    return workers > 1 && has_few_rows && share > most / 3 && share <= most;
}

static bool is_worth_tiling(Tiler *t) {
    const Runner *r = t->r;
    const Node *loop = r->pipeline->loop;
    int reach = r->pipeline->reach;
    int64_t bytes = measure_stages(t);
    bool is_large = bytes >= (reach ? r->tuning->least_tiled_bytes : r->tuning->least_tiled_map_bytes);
    bool has_rows = t->sizes[0] >= larger(8 * (int64_t)larger(reach, 1), 2 * t->units[0]);
    bool is_possible = bytes < INT64_C(1) << 48 && larger(t->sizes[0], t->sizes[1]) < INT64_C(1) << 48;
    bool repeats = loop->op == OP_WHILE || r->call->scalars[operand(loop, 0)->id].i > 1;
    return is_large && has_rows && is_possible && repeats && !is_best_left_in_cores(t, bytes) &&
           has_packed_state(r->call, loop);
}

plica_status run_in_time_tiles(Runner *r, bool *ran) {
    Call *call = r->call;
    const Node *loop = r->pipeline->loop;
    Tiler t = {r, {1, 1}, {1, 1}, .needs_whole_rows = r->pipeline->axes < 2};
    *ran = is_worth_tiling(&t) && take_switch(switches_of(call), SWITCH_TIME_TILES);
    plica_status status = *ran ? reserve_queue(&t) : PLICA_OK;
    if (status || !*ran)
        return status;
    cpu_call(call)->tiler = &t;
    status = walk_step(call, loop);
    // A task in the queue stands earlier in the program than a step that has failed.
    plica_status earlier = run_queued_tasks(call);
    cpu_call(call)->tiler = NULL;
    release_arrays(call, call->plan->lifetimes[loop->id].dying);
    return earlier ? earlier : status;
}
