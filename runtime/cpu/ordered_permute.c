// Runs a permute on several threads so that the outcome is the same as on one. Both ways go in waves, which bound their
// memory and change no result.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"

// Where part `number` of `count` nearly equal parts of `total` begins.
static int64_t part_start(int64_t total, int64_t count, int64_t number) {
    return total / count * number + smaller(number, total % count);
}

// ---- Chunks and owners ----
//
//     for (each chunk and each owner, side by side)
//         for (each element of the chunk whose place is the owner's) update the chunk's copy;
//     for (each chunk but the first, whose copy is the result) result = combine(result, copy);

typedef struct ChunkBatch {
    Launch *launch;
    int64_t first_chunk;
    void ***copies; // from that chunk on, or from the second
    bool uncopied;  // the first chunk's thread is to copy the targets
} ChunkBatch;

static void run_part(const ChunkBatch *wave, int worker, int64_t chunk, int64_t owner) {
    Launch *launch = wave->launch;
    const Division *division = &layout_of(launch)->division;
    Worker *own = &launch->frame->workers[worker];
    int64_t places = array_elements(first_target(launch)), end_owned = part_start(places, division->owners, owner + 1);
    own->first_owned = part_start(places, division->owners, owner);
    own->owned_count = end_owned - own->first_owned;
    own->targets = chunk ? wave->copies[chunk - larger(wave->first_chunk, 1)] : cpu_launch(launch)->copies;
    if (chunk)
        clear_copy(launch, own->targets, own->first_owned, end_owned);
    else if (wave->uncopied)
        copy_targets(launch);
    run_main(launch, worker, part_start(layout_of(launch)->tiles, division->chunks, chunk),
             part_start(layout_of(launch)->tiles, division->chunks, chunk + 1));
}

static void run_parts(void *state, int worker, int64_t first, int64_t end) {
    const ChunkBatch *wave = state;
    int64_t owners = layout_of(wave->launch)->division.owners;
    for (int64_t part = first; part < end; part++)
        run_part(wave, worker, wave->first_chunk + part / owners, part % owners);
}

// Returns the list of the copies.
static void ***place_copies(const Launch *launch, char *scratch) {
    const Division *division = &layout_of(launch)->division;
    int64_t count = smaller(division->wave, division->chunks - 1);
    if (!count)
        return NULL;
    void ***copies = (void ***)(scratch + count * division->part_bytes);
    for (int64_t copy = 0; copy < count; copy++) {
        Values fields = launch->kernel->permute->results;
        char *next = scratch + copy * division->part_bytes;
        copies[copy] = (void **)(next + division->part_bytes) - fields.count;
        EACH (field, fields) {
            copies[copy][field_at] = next;
            next += target_copy_bytes(launch, field);
        }
    }
    return copies;
}

void run_in_chunks(Launch *launch, Job job, void *scratch) {
    Scheduler *scheduler = launch->call->engine->scheduler;
    const Division *division = &layout_of(launch)->division;
    ChunkBatch wave = {launch, 0, place_copies(launch, scratch), division->owners == 1 && copies_meanwhile(launch)};
    if (!wave.uncopied)
        copy_targets(launch);
    int64_t part_cost = larger(1, saturating_product(job.tiles, job.tile_cost) / division->chunks / division->owners);
    for (; wave.first_chunk < division->chunks && !is_stopped(launch); wave.first_chunk += division->wave) {
        int64_t chunks = smaller(division->wave, division->chunks - wave.first_chunk);
        scheduler_run(scheduler, &(Job){run_parts, &wave, chunks * division->owners, part_cost, job.stop});
        int64_t copies = wave.first_chunk ? chunks : chunks - 1;
        if (copies) {
            Job merge = merge_job(launch, wave.copies, copies);
            scheduler_run(scheduler, &merge);
        }
    }
}

// ---- Queues ----
//
//     for (each wave of tiles) side by side {
//         for (each tile of the wave before, in order) make the updates in its queue;
//         for (each tile, side by side) fill its queue;
//     }

typedef struct QueuePipeline {
    Launch *launch;
    char *queues;       // for two waves
    int64_t first_tile; // of the wave that is being filled
} QueuePipeline;

static void run_queued(const QueuePipeline *relay, TileWork *phase, int worker, int64_t tile) {
    Launch *launch = relay->launch;
    const Division *division = &layout_of(launch)->division;
    launch->frame->workers[worker].queue = relay->queues + tile % (2 * division->wave) * division->part_bytes;
    phase(launch, worker, tile, tile + 1);
}

static void drain_wave_before(const QueuePipeline *relay, int worker) {
    int64_t first = larger(0, relay->first_tile - layout_of(relay->launch)->division.wave);
    for (int64_t tile = first; tile < smaller(relay->first_tile, layout_of(relay->launch)->tiles); tile++)
        run_queued(relay, run_combine, worker, tile);
}

// The first task drains. It usually falls to the caller, in whose cache the target then stays.
static void run_tasks(void *state, int worker, int64_t first, int64_t end) {
    const QueuePipeline *relay = state;
    for (int64_t task = first; task < end; task++)
        if (task == 0)
            drain_wave_before(relay, worker);
        else
            run_queued(relay, run_main, worker, relay->first_tile + task - 1);
}

void run_through_queues(Launch *launch, Job job, void *scratch) {
    QueuePipeline relay = {launch, scratch};
    copy_targets(launch);
    for (; relay.first_tile < job.tiles && !is_stopped(launch); relay.first_tile += layout_of(launch)->division.wave) {
        int64_t tiles = smaller(layout_of(launch)->division.wave, job.tiles - relay.first_tile);
        scheduler_run(launch->call->engine->scheduler, &(Job){run_tasks, &relay, 1 + tiles, job.tile_cost, job.stop});
    }
    drain_wave_before(&relay, 0);
}
