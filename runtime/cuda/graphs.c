// Replays a loop's launches as a CUDA graph, which costs the host and the device less than launching them one by one.
//
// The walker goes through every trip as usual, but its launches are held back in a batch. A batch is sent at the end of
// a trip once it is full, or before any other work on the stream. One that has the same bytes as earlier ones, in this
// call or another, gets a graph. So a graph does just what the launches would have done, and nothing can outdate it.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

#include <pthread.h>
#include <stdlib.h>

enum { BATCH_BYTES = 1 << 16, REPLAY_BITS = 8 };

// The kernel's Frame follows it. It has no padding, since batches are compared as bytes.
typedef struct HeldLaunch {
    int64_t bytes; // with the frame's
    Blocks blocks;
    Grid grid;
} HeldLaunch;

// A batch that has been seen.
typedef struct Replay {
    uint64_t hash, call; // the latest that had it
    int64_t sightings, bytes;
    char *launches; // NULL until it has a graph
    void *graph;
} Replay;

// While `held` names it, whoever has that lock may use it. Otherwise only its own call does.
struct LaunchBatch {
    const Call *call;
    atomic_int result; // of the first launch that failed
    atomic_int count;
    int64_t bytes;
    _Alignas(HeldLaunch) char launches[BATCH_BYTES];
    Replay replays[1 << REPLAY_BITS];
};

// Calls share their engine's pool, whose blocks are safe to reuse only in the order of the stream. So a thread that is
// about to use the stream first sends the batch of any other. The process holds one batch at a time.
static struct {
    pthread_mutex_t lock;
    _Atomic(const Engine *) engine; // the batch's; written under the lock, and cleared only once it has been sent
    LaunchBatch *batch;
} held = {PTHREAD_MUTEX_INITIALIZER};

static HeldLaunch *launch_at(LaunchBatch *batch, int64_t offset) {
    return offset < batch->bytes ? (HeldLaunch *)(batch->launches + offset) : NULL;
}

static HeldLaunch *next_launch(LaunchBatch *batch, const HeldLaunch *launch) {
    return launch_at(batch, (const char *)launch - batch->launches + launch->bytes);
}

// ---- Graphs ----

static void forget(Replay *replay) {
    if (replay->graph)
        cuda.destroy_replay(replay->graph);
    free(replay->launches);
    *replay = (Replay){0};
}

// Each launch follows the one before. Returns NULL if the driver refuses.
static void *make_graph(LaunchBatch *batch) {
    void *graph, *last = NULL, *instance = NULL;
    if (cuda.create_graph(&graph, 0))
        return NULL;
    int result = 0;
    for (HeldLaunch *launch = launch_at(batch, 0); launch && !result; launch = next_launch(batch, launch)) {
        Blocks blocks = launch->blocks;
        GraphLaunch node = {blocks.entrance,
                            {(unsigned)smaller(blocks.count, INT32_MAX), 1, 1},
                            {(unsigned)blocks.threads, 1, 1},
                            (unsigned)blocks.shared_bytes,
                            (void *[]){&launch->grid, launch + 1}};
        void *before = last;
        result = cuda.add_launch(&last, graph, before ? &before : NULL, before != NULL, &node);
    }
    result = result ? result : cuda.instantiate(&instance, graph, 0);
    cuda.destroy_graph(graph);
    return result ? NULL : instance;
}

static uint64_t hash_batch(const LaunchBatch *batch) {
    uint64_t hash = 0;
    for (int64_t at = 0; at < batch->bytes; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, batch->launches + at, sizeof word);
        hash = ((hash << 5 | hash >> 59) ^ word) * 0x9e3779b97f4a7c15;
    }
    return hash;
}

// A graph that this call or the last has used keeps its place. Returns NULL if the batch has no graph yet.
static void *find_graph(LaunchBatch *batch) {
    uint64_t hash = hash_batch(batch), call = session_of(batch->call)->calls;
    Replay *replay = &batch->replays[hash >> (64 - REPLAY_BITS)];
    if (replay->hash != hash && replay->graph && replay->call + 1 >= call)
        return NULL;
    if (replay->hash != hash)
        forget(replay);
    replay->hash = hash;
    replay->call = call;
    bool is_due = ++replay->sightings == batch->call->engine->gpu_tuning->graph_sightings;
    if (is_due && (replay->launches = malloc((size_t)batch->bytes))) {
        memcpy(replay->launches, batch->launches, (size_t)(replay->bytes = batch->bytes));
        replay->graph = make_graph(batch);
    }
    bool is_same = replay->bytes == batch->bytes && !memcmp(replay->launches, batch->launches, (size_t)batch->bytes);
    return is_same ? replay->graph : NULL;
}

// ---- Sending ----

static int launch_all(LaunchBatch *batch) {
    const Engine *engine = batch->call->engine;
    void *graph = batch->count >= engine->gpu_tuning->least_graph_launches ? find_graph(batch) : NULL;
    if (graph && take_switch(switches_of(batch->call), SWITCH_GPU_GRAPHS))
        return cuda.replay(graph, engine->stream);
    int result = 0;
    for (HeldLaunch *launch = launch_at(batch, 0); launch && !result; launch = next_launch(batch, launch))
        result = launch_blocks(launch->blocks, engine->stream, (void *[]){&launch->grid, launch + 1});
    return result;
}

// Under the lock.
static void send_batch(void) {
    LaunchBatch *batch = held.batch;
    if (!batch)
        return;
    if (!batch->result)
        batch->result = launch_all(batch);
    batch->bytes = batch->count = 0;
    held.batch = NULL;
    held.engine = NULL;
}

// An engine never waits here for another, whose stream may be full.
void send_held_launches(const Engine *engine) {
    const Engine *holder = held.engine;
    if (!holder || (engine && engine != holder))
        return;
    pthread_mutex_lock(&held.lock);
    if (!engine || engine == held.engine) // the holder may have changed meanwhile
        send_batch();
    pthread_mutex_unlock(&held.lock);
}

plica_status send_full_batch(Call *call) {
    const LaunchBatch *batch = session_of(call)->batch;
    if (batch && batch->count >= call->engine->gpu_tuning->graph_launches)
        send_held_launches(call->engine);
    return PLICA_OK;
}

plica_status take_batch_status(const Call *call) {
    LaunchBatch *batch = session_of(call)->batch;
    return driver_status(batch ? atomic_exchange(&batch->result, 0) : 0, "launch a kernel");
}

// ---- Holding ----

// NULL if the launch is not to be held back.
static LaunchBatch *batch_of(const Call *call) {
    Session *session = session_of(call);
    if (!session->loops || !is_enabled(switches_of(call), SWITCH_GPU_GRAPHS))
        return NULL;
    if (!session->batch && (session->batch = calloc(1, sizeof(LaunchBatch))))
        session->batch->call = call;
    return session->batch;
}

// Returns false if another call is holding launches, or there is no room.
static bool hold(LaunchBatch *batch, const Launch *launch, Blocks blocks, const Grid *grid) {
    size_t frame_bytes = sizeof(Frame) + sizeof(Word) * (size_t)launch->kernel->words;
    HeldLaunch head = {(int64_t)(sizeof head + frame_bytes), blocks, *grid};
    if (pthread_mutex_trylock(&held.lock))
        return false;
    bool holds = (!held.batch || held.batch == batch) && batch->bytes + head.bytes <= BATCH_BYTES;
    if (holds) {
        memcpy(batch->launches + batch->bytes, &head, sizeof head);
        memcpy(batch->launches + batch->bytes + sizeof head, launch->frame, frame_bytes);
        batch->bytes += head.bytes;
        batch->count++;
        held.batch = batch;
        held.engine = launch->call->engine;
    }
    pthread_mutex_unlock(&held.lock);
    return holds;
}

// A kernel relies on the checks of those before it, so none follows a launch that failed.
plica_status queue_kernel(const Launch *launch, Blocks blocks, Grid *grid) {
    LaunchBatch *batch = batch_of(launch->call);
    if (batch && !batch->result && hold(batch, launch, blocks, grid))
        return PLICA_OK;
    void *stream = stream_of(launch->call->engine);
    plica_status status = take_batch_status(launch->call);
    return status ? status
                  : driver_status(launch_blocks(blocks, stream, (void *[]){grid, launch->frame}), "launch a kernel");
}

void end_batch(LaunchBatch *batch) {
    for (int at = 0; batch && at < COUNT_OF(batch->replays); at++)
        forget(&batch->replays[at]);
    free(batch);
}
