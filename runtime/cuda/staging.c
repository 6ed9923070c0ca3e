// Copies large arrays between host and device on streams of their own, so that kernels run meanwhile. The device cannot
// reach pageable memory, so that is staged in a ring of pinned buffers: the cores fill or empty one chunk while the
// others are in flight.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

#include <stdlib.h>

enum { CHUNKS = 4, CHUNK_BYTES = 8 << 20, IDLE_RINGS = 2 };

typedef struct StagingRing {
    void *stream;
    char *buffers;
    void *arrived[CHUNKS]; // events
    void *now;             // an event, for a copy that has none to wait for
} StagingRing;

// Taken and put back by any thread. Pinning memory is slow, so they last as long as the process.
static _Atomic(StagingRing *) idle[IDLE_RINGS];

static void end_ring(StagingRing *ring) {
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        end_event(ring->arrived[chunk]);
    end_event(ring->now);
    cuda.release_host(ring->buffers);
    if (ring->stream)
        cuda.destroy_stream(ring->stream);
    free(ring);
}

static int build_ring(StagingRing *ring) {
    int result = cuda.create_stream(&ring->stream, CUDA_NON_BLOCKING);
    result = result ? result : cuda.allocate_host((void **)&ring->buffers, (size_t)CHUNKS * CHUNK_BYTES);
    for (int chunk = 0; chunk < CHUNKS && !result; chunk++)
        result = cuda.create_event(&ring->arrived[chunk], CUDA_UNTIMED);
    return result ? result : cuda.create_event(&ring->now, CUDA_UNTIMED);
}

static int take_ring(StagingRing **ring) {
    for (int at = 0; at < IDLE_RINGS; at++)
        if ((*ring = atomic_exchange(&idle[at], NULL)))
            return 0;
    *ring = calloc(1, sizeof(StagingRing));
    return *ring ? build_ring(*ring) : CUDA_OUT_OF_MEMORY;
}

static void put_back(StagingRing *ring, bool is_intact) {
    for (int at = 0; at < IDLE_RINGS && is_intact; at++)
        if (atomic_compare_exchange_strong(&idle[at], &(StagingRing *){NULL}, ring))
            return;
    if (ring)
        end_ring(ring);
}

// ---- Chunks ----

typedef struct StagedCopy {
    StagingRing *ring;
    Scheduler *scheduler;
    char *to;
    const char *from;
    int64_t bytes, chunk_bytes, chunks;
} StagedCopy;

static char *buffer_of(const StagedCopy *c, int64_t chunk) {
    return c->ring->buffers + chunk % CHUNKS * CHUNK_BYTES;
}

static int64_t chunk_length(const StagedCopy *c, int64_t chunk) {
    return smaller(c->chunk_bytes, c->bytes - chunk * c->chunk_bytes);
}

static void copy_on_host(const StagedCopy *c, char *to, const char *from, int64_t chunk) {
    Array source = {(char *)from, NULL, PLICA_U8, 1, {chunk_length(c, chunk)}, {1}}, target = source;
    target.data = to;
    copy_array(c->scheduler, &target, &source);
}

static int send_chunk(const StagedCopy *c, char *to, const char *from, int64_t chunk) {
    int result = cuda.copy(to, from, (size_t)chunk_length(c, chunk), c->ring->stream);
    return result ? result : cuda.record(c->ring->arrived[chunk % CHUNKS], c->ring->stream);
}

static int await_chunk(const StagedCopy *c, int64_t chunk) {
    return chunk < 0 ? 0 : cuda.await_event(c->ring->arrived[chunk % CHUNKS]);
}

static int upload_chunks(const StagedCopy *c) {
    int result = 0;
    for (int64_t chunk = 0; chunk < c->chunks && !result && !(result = await_chunk(c, chunk - CHUNKS)); chunk++) {
        copy_on_host(c, buffer_of(c, chunk), c->from + chunk * c->chunk_bytes, chunk);
        result = send_chunk(c, c->to + chunk * c->chunk_bytes, buffer_of(c, chunk), chunk);
    }
    return result;
}

static int download_chunks(const StagedCopy *c) {
    int result = 0;
    for (int64_t chunk = 0, sent = 0; chunk < c->chunks && !result; chunk++) {
        for (; sent < smaller(chunk + CHUNKS, c->chunks) && !result; sent++)
            result = send_chunk(c, buffer_of(c, sent), c->from + sent * c->chunk_bytes, sent);
        result = result ? result : await_chunk(c, chunk);
        if (!result)
            copy_on_host(c, c->to + chunk * c->chunk_bytes, buffer_of(c, chunk), chunk);
    }
    return result;
}

// ---- A whole copy ----

static bool is_pinned(const Array *array) {
    unsigned flags;
    return !cuda.host_flags(&flags, array->data) && !cuda.host_flags(&flags, array->data + array_bytes(array) - 1);
}

static int copy_through(StagingRing *ring, const Engine *engine, const Array *to, const Array *from, void *after) {
    int64_t bytes = array_bytes(to), chunk_bytes = smaller(larger(bytes / CHUNKS, CHUNK_BYTES / 2), CHUNK_BYTES);
    StagedCopy c = {ring, engine->scheduler, to->data, from->data, bytes, chunk_bytes, divide_up(bytes, chunk_bytes)};
    int result = after ? 0 : cuda.record(ring->now, stream_of(engine));
    result = result ? result : cuda.await_event(after ? after : ring->now);
    if (!result && is_pinned(to->on_device ? from : to))
        result = cuda.copy(to->data, from->data, (size_t)bytes, ring->stream);
    else if (!result)
        result = (to->on_device ? upload_chunks : download_chunks)(&c);
    int ending = cuda.await_stream(ring->stream);
    return result ? result : ending;
}

plica_status copy_staged(const Engine *engine, const Array *to, const Array *from, void *after) {
    StagingRing *ring;
    int result = take_ring(&ring);
    result = result ? result : copy_through(ring, engine, to, from, after);
    put_back(ring, !result);
    return driver_status(result, "copy an array");
}
