// A counted loop of one stencil, run several steps to a sweep so that each row comes from memory once for them all.
//
// The steps alternate between two buffers as ever, but each trails the one before by the stencil's reach, in a wave
// that moves down the rows. Each thread sweeps a band of rows, narrowing it by the reach at every step, and a second
// job then fills the wedges left between bands. The two ends of the array count as one more such seam, which serves
// WRAP and does the other boundaries no harm. Every element is computed once, by the same code, so no bit changes.
//
//     step 3   |###        ###|###        ###|
//     step 2   |##          ##|##          ##|      # is left for the second job
//     step 1   |#            #|#            #|
//     step 0   |    band 0    |    band 1    |
//
// Large rows are cut along axis 1 as well, and a chunk of rows takes its steps one block at a time. Blocks lean back by
// the reach along that axis at every step, and a last block fills the wedge round its two ends.
#include "runtime/exec/launch.h"

#include "lib/base/numbers.h"

#include <string.h>

enum {
    WAVE_BYTES = 768 * 1024, // what a wave may keep in the second-level cache
    CHUNK_BYTES = 32 * 1024, // of all arrays, in one call of the kernel
    BLOCK_ROWS = 8,          // in a chunk, where rows are cut into blocks
    FEW_STEPS = 8,           // a wave has this many even if only the last-level cache holds it
    MOST_STEPS = 32,
    LEAST_BYTES = 64 * 1024, // a smaller array gains nothing; nor does one below a wave, with no neighbours to read
};

typedef struct Wave {
    Launch *launch;
    const Node *loop;
    int axis;                   // that of the rows: 0, or the last that is joined to it
    int64_t reach, rows, chunk; // in rows
    int64_t unit;               // of those: a cache line, if rows are single elements
    int64_t bands;
    int64_t columns, block, lean; // along axis 1; without blocks, `lean` is 0
    int64_t first_step, steps;    // of the current sweep
    char *frames;                 // one for each worker
    Word *arguments;              // the kernel's, for each step of the current sweep
} Wave;

static size_t argument_bytes(const Launch *launch) {
    return sizeof(Word) * (size_t)launch->kernel->words;
}

static size_t frame_bytes(const Launch *launch) {
    return (size_t)round_up((int64_t)(sizeof(Frame) + argument_bytes(launch)), 2 * (int64_t)MEMORY_ALIGNMENT);
}

// The kernel's results hold the even steps, and the loop's the odd ones. Its state is what the first step reads.
static const Value *holder(const Node *loop, int field, int64_t step) {
    if (step >= 0 && leader_of(loop, field) >= 0)
        return holder(loop, leader_of(loop, field), step - 1);
    Values holders = step < 0 ? loop_state(loop) : step % 2 ? loop->results : loop->body->yields;
    return holders.items[field];
}

static Word *arguments_at(const Wave *wave, int64_t step) {
    return wave->arguments + step * wave->launch->kernel->words;
}

// The scalars that stand before the kernel follow from the counter alone, so they can be found ahead of the sweep.
static plica_status run_scalars(Call *call, const Node *loop, int64_t step) {
    call->scalars[loop->body->parameters.items[0]->id].i = step;
    return run_nodes(call, (Nodes){loop->body->nodes.items, loop->body->nodes.count - 1});
}

static void find_arguments(const Wave *wave, Word *words, int64_t step) {
    const Node *loop = wave->loop;
    Call *call = wave->launch->call;
    memcpy(words, wave->launch->frame->words, argument_bytes(wave->launch));
    EACH (argument, wave->launch->kernel->arguments) {
        bool writes = argument.role == ROLE_OUTPUT;
        int field = values_find(writes ? loop->body->yields : loop_state(loop), argument.value);
        if (field >= 0)
            words[argument.word].address = array_of(call, holder(loop, field, step - !writes))->data;
        else if (argument.role == ROLE_SCALAR)
            words[argument.word].scalar = call->scalars[argument.value->id];
    }
}

typedef struct Span {
    int64_t begin, end;
} Span;

static void run_box(const Wave *wave, int worker, int64_t step, Span rows, Span columns) {
    Frame *frame = (Frame *)(wave->frames + (size_t)worker * frame_bytes(wave->launch));
    if (rows.begin >= rows.end || columns.begin >= columns.end)
        return;
    memcpy(frame->words, arguments_at(wave, step), argument_bytes(wave->launch));
    frame->origins[wave->axis] = rows.begin;
    frame->sizes[wave->axis] = frame->extents[wave->axis] = rows.end;
    if (wave->lean) {
        frame->origins[1] = columns.begin;
        frame->sizes[1] = frame->extents[1] = columns.end;
    }
    call_phase(wave->launch, frame, PHASE_MAIN, worker, 0, 1);
}

// The block that starts at `left`, or past the last column the wedge.
static void run_block(const Wave *wave, int worker, int64_t step, Span rows, int64_t left) {
    int64_t shift = step * wave->lean, right = shift ? wave->columns / wave->lean * wave->lean - shift : wave->columns;
    if (left < wave->columns) {
        run_box(wave, worker, step, rows,
                (Span){larger(left - shift, shift), smaller(left + wave->block - shift, right)});
        return;
    }
    run_box(wave, worker, step, rows, (Span){right, wave->columns});
    run_box(wave, worker, step, rows, (Span){0, shift});
}

// Each chunk of rows takes all its steps, each a reach higher up than the one before.
static void sweep_band(const Wave *wave, int worker, Span rows) {
    for (int64_t row = rows.begin; row < rows.end; row += wave->chunk)
        for (int64_t left = 0; left < wave->columns + (wave->lean ? wave->block : 0); left += wave->block)
            for (int64_t step = 0, lag = 0; step < wave->steps; step++, lag += wave->reach)
                run_block(wave, worker, step,
                          (Span){larger(row - lag, rows.begin + lag), smaller(row + wave->chunk, rows.end) - lag},
                          left);
}

static int64_t band_start(const Wave *wave, int64_t band) {
    int64_t units = wave->rows / wave->unit;
    return band == wave->bands ? wave->rows
                               : (units / wave->bands * band + smaller(band, units % wave->bands)) * wave->unit;
}

static void sweep_bands(void *state, int worker, int64_t first, int64_t end) {
    const Wave *wave = state;
    for (int64_t band = first; band < end; band++)
        sweep_band(wave, worker, (Span){band_start(wave, band), band_start(wave, band + 1)});
}

static void fill_seams(void *state, int worker, int64_t first, int64_t end) {
    const Wave *wave = state;
    for (int64_t band = first; band < end; band++) {
        int64_t below = band_start(wave, band), above = band ? below : wave->rows;
        for (int64_t step = 1; step < wave->steps; step++) {
            run_box(wave, worker, step, (Span){above - step * wave->reach, above}, (Span){0, wave->columns});
            run_box(wave, worker, step, (Span){below, below + step * wave->reach}, (Span){0, wave->columns});
        }
    }
}

static plica_status run_sweep(Wave *wave) {
    Launch *launch = wave->launch;
    for (int64_t step = 0; step < wave->steps; step++) {
        plica_status status = run_scalars(launch->call, wave->loop, wave->first_step + step);
        if (status)
            return status;
        find_arguments(wave, arguments_at(wave, step), wave->first_step + step);
    }
    int64_t band_cost = saturating_product(launch->tiles * wave->steps, launch->tile_cost) / wave->bands + 1;
    int64_t seam_cost = band_cost / wave->rows * wave->bands * wave->steps * wave->reach + 1;
    Job seams = {fill_seams, wave, wave->bands, seam_cost, &launch->frame->stop};
    scheduler_run(launch->call->engine->scheduler,
                  &(Job){sweep_bands, wave, wave->bands, band_cost, seams.stop, &seams});
    return is_stopped(launch) ? end_launch(launch) : PLICA_OK;
}

static int64_t line_length(const Wave *wave) {
    return MEMORY_ALIGNMENT / type_size(wave->loop->results.items[0]->type);
}

// Along the lanes, a chunk of one block fits the first cache, and leans by whole lines. Otherwise it fits the second.
static void cut_blocks(Wave *wave, int64_t row_bytes) {
    const Launch *launch = wave->launch;
    int reach = launch->call->plan->steps[wave->loop->id].reaches[1];
    bool along = lane_axis(launch) == 1;
    int64_t bytes = (along ? CHUNK_BYTES : WAVE_BYTES / 3) / BLOCK_ROWS;
    if (reach < 0 || launch->joined & 3 || lane_axis(launch) < 1 || row_bytes <= 3 * bytes)
        return;
    int64_t unit = along ? line_length(wave) : 1;
    int64_t lean = round_up(larger(reach, 1), unit);
    int64_t block = round_up(larger(4 * lean, bytes * wave->columns / row_bytes), along ? TILE_MULTIPLE : 1);
    if (wave->columns < 2 * block)
        return;
    wave->block = block;
    wave->lean = lean;
    wave->chunk = BLOCK_ROWS;
}

// Returns the most steps for a sweep.
static int64_t shape_wave(Wave *wave) {
    const Launch *launch = wave->launch;
    int64_t row_bytes = 0, threads = launch->call->worker_count;
    wave->axis = __builtin_ctz(~launch->joined);
    wave->rows = launch->frame->sizes[wave->axis];
    wave->unit = wave->axis == launch->rank - 1 ? line_length(wave) : 1;
    wave->reach = round_up(wave->reach, wave->unit);
    EACH (argument, launch->kernel->arguments)
        if (argument.rank == launch->rank)
            row_bytes += array_bytes(array_of(launch->call, argument.value)) / wave->rows;
    row_bytes = larger(row_bytes, 1);
    wave->chunk = round_up(larger(1, CHUNK_BYTES / row_bytes), wave->unit);
    wave->block = wave->columns = launch->rank > 1 ? launch->frame->sizes[1] : 1;
    cut_blocks(wave, row_bytes);
    int64_t steps = wave->lean ? wave->columns / wave->lean / 2
                               : larger(FEW_STEPS, (WAVE_BYTES / row_bytes - wave->chunk) / wave->reach - 2);
    steps = smaller(smaller(steps, MOST_STEPS), larger(2, wave->rows / (8 * wave->reach * threads)));
    int64_t most_bands = wave->rows / (2 * wave->reach * steps);
    wave->bands = smaller(most_bands, most_bands >= 64 * threads ? 4 * threads : threads);
    return steps;
}

static void copy_frames(const Wave *wave) {
    const Launch *launch = wave->launch;
    for (int worker = 0; worker < launch->call->worker_count; worker++) {
        Frame *frame = (Frame *)(wave->frames + (size_t)worker * frame_bytes(launch));
        memset(frame, 0, sizeof(Frame));
        for (int axis = 0; axis < launch->rank; axis++) {
            frame->sizes[axis] = frame->extents[axis] = launch->frame->sizes[axis];
            frame->counts[axis] = 1;
        }
    }
}

static bool is_worth_waves(const Call *call, const Node *loop, int64_t count) {
    int reach = call->plan->steps[loop->id].reaches[0];
    if (reach < 0 || count < 2 || call->session)
        return false;
    EACH (state, loop->results) {
        const Array *array = array_of(call, state);
        const Destination *destination =
            call->plan->destinations[state->id] >= 0 ? &call->destinations[call->plan->destinations[state->id]] : NULL;
        if (!is_packed(array) || array_bytes(array) < (reach ? LEAST_BYTES : WAVE_BYTES) ||
            array->shape[0] < 8 * larger(reach, 1) ||
            (destination && !destination->open && !is_packed(&destination->array)))
            return false;
    }
    return true;
}

// The odd steps go over the first state if nothing else needs it, unless the last of them is due in a result.
static plica_status allocate_odd_steps(Call *call, const Node *loop) {
    plica_status status = PLICA_OK;
    EACH (result, loop->results) {
        if (leader_of(loop, result_at) >= 0)
            continue;
        const Array *first = array_of(call, holder(loop, result_at, -1));
        reshape_register(call, result, first->shape);
        if (is_unshared(first) && !free_destination(call, result))
            share_array(array_of(call, result), first);
        else if (!status)
            status = allocate_array(call, result, first->shape, true);
    }
    return status;
}

static plica_status run_steps(Wave *wave, int64_t count) {
    Call *call = wave->launch->call;
    size_t frames = frame_bytes(wave->launch) * (size_t)call->worker_count;
    if (!reserve_slot(call->engine->pool, &call->spare, (int64_t)(frames + MOST_STEPS * argument_bytes(wave->launch))))
        return out_of_memory(call, "a stencil's frames");
    wave->frames = call->spare.data;
    wave->arguments = (Word *)(wave->frames + frames);
    copy_frames(wave);
    int64_t steps = divide_up(count, divide_up(count, shape_wave(wave)));
    plica_status status = PLICA_OK;
    for (; wave->first_step < count && !status; wave->first_step += wave->steps) {
        wave->steps = smaller(steps, count - wave->first_step);
        status = run_sweep(wave);
    }
    return status ? status : end_launch(wave->launch);
}

// The fields that lag go first, while their leaders' results still hold the odd steps.
static void take_last_step(const Call *call, const Node *loop, int64_t step) {
    for (int lagging = 1; lagging >= 0; lagging--)
        EACH (result, loop->results)
            if ((leader_of(loop, result_at) >= 0) == lagging)
                share_array(array_of(call, result), array_of(call, holder(loop, result_at, step)));
}

plica_status run_in_waves(Call *call, const Node *loop, int64_t count, bool *ran) {
    *ran = is_worth_waves(call, loop, count);
    if (!*ran)
        return PLICA_OK;
    assign_values(call, loop_state(loop), loop->results);
    release_arrays(call, loop->results);
    Launch *launch =
        call->launches[kernel_of(call->plan, loop->body->nodes.items[loop->body->nodes.count - 1])->number];
    Wave wave = {launch, loop, .reach = larger(call->plan->steps[loop->id].reaches[0], 1)};
    plica_status status = run_scalars(call, loop, 0);
    status = status ? status : begin_launch(launch, false);
    status = status ? status : find_code(launch, false);
    status = status ? status : allocate_odd_steps(call, loop);
    status = status ? status : run_steps(&wave, count);
    take_last_step(call, loop, count - 1);
    release_arrays(call, loop->body->yields);
    release_arrays(call, loop_state(loop));
    return status;
}
