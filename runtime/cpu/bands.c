// The order in which a sweep of several steps goes through an array.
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
#include "runtime/cpu/wave.h"

#include <string.h>

enum {
    CHUNK_BYTES = 32 * 1024, // of all arrays, in one call of the kernel
    BLOCK_ROWS = 8,          // in a chunk, where rows are cut into blocks
    FEW_STEPS = 8,           // a wave has this many even if only the last-level cache holds it
};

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

void sweep_wave(Wave *wave) {
    const Launch *launch = wave->launch;
    int64_t band_cost =
        saturating_product(layout_of(launch)->tiles * wave->steps, layout_of(launch)->tile_cost) / wave->bands + 1;
    int64_t seam_cost = band_cost / wave->rows * wave->bands * wave->steps * wave->reach + 1;
    Job seams = {fill_seams, wave, wave->bands, seam_cost, &launch->frame->stop};
    scheduler_run(launch->call->engine->scheduler,
                  &(Job){sweep_bands, wave, wave->bands, band_cost, seams.stop, &seams});
}

// ---- Sizes ----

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
    int64_t block = round_up(larger(4 * lean, bytes * wave->columns / row_bytes), along ? MOST_LANES : 1);
    if (wave->columns < 2 * block)
        return;
    wave->block = block;
    wave->lean = lean;
    wave->chunk = BLOCK_ROWS;
}

int64_t shape_wave(Wave *wave) {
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

void copy_frames(const Wave *wave) {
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
