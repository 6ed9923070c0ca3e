// Carries large copies over the bus on streams of their own, so that kernels run meanwhile. The device cannot reach
// pageable memory, so that goes through a ring of pinned chunks: every core fills or empties one chunk while the
// others are in flight.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

#include <stdlib.h>

enum { CHUNKS = 4, CHUNK_BYTES = 8 << 20, IDLE_FERRIES = 2 };

typedef struct Ferry {
    void *stream;
    char *ring;
    void *arrived[CHUNKS]; // events
    void *now;             // an event, for a copy that has none to wait for
} Ferry;

// Taken and put back by any thread. Pinning memory is slow, so they last as long as the process.
static _Atomic(Ferry *) idle[IDLE_FERRIES];

static void end_ferry(Ferry *ferry) {
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        end_event(ferry->arrived[chunk]);
    end_event(ferry->now);
    cuda.release_host(ferry->ring);
    if (ferry->stream)
        cuda.destroy_stream(ferry->stream);
    free(ferry);
}

static int build_ferry(Ferry *ferry) {
    int result = cuda.create_stream(&ferry->stream, CUDA_NON_BLOCKING);
    result = result ? result : cuda.allocate_host((void **)&ferry->ring, (size_t)CHUNKS * CHUNK_BYTES);
    for (int chunk = 0; chunk < CHUNKS && !result; chunk++)
        result = cuda.create_event(&ferry->arrived[chunk], CUDA_UNTIMED);
    return result ? result : cuda.create_event(&ferry->now, CUDA_UNTIMED);
}

static int take_ferry(Ferry **ferry) {
    for (int at = 0; at < IDLE_FERRIES; at++)
        if ((*ferry = atomic_exchange(&idle[at], NULL)))
            return 0;
    *ferry = calloc(1, sizeof(Ferry));
    return *ferry ? build_ferry(*ferry) : CUDA_OUT_OF_MEMORY;
}

static void put_back(Ferry *ferry, bool sound) {
    for (int at = 0; at < IDLE_FERRIES && sound; at++)
        if (atomic_compare_exchange_strong(&idle[at], &(Ferry *){NULL}, ferry))
            return;
    if (ferry)
        end_ferry(ferry);
}

// ---- Chunks ----

typedef struct Crossing {
    Ferry *ferry;
    Scheduler *scheduler;
    char *to;
    const char *from;
    int64_t bytes, chunk_bytes, chunks;
} Crossing;

static char *berth(const Crossing *c, int64_t chunk) {
    return c->ferry->ring + chunk % CHUNKS * CHUNK_BYTES;
}

static int64_t chunk_length(const Crossing *c, int64_t chunk) {
    return smaller(c->chunk_bytes, c->bytes - chunk * c->chunk_bytes);
}

static void copy_on_host(const Crossing *c, char *to, const char *from, int64_t chunk) {
    Array source = {(char *)from, NULL, PLICA_U8, 1, {chunk_length(c, chunk)}, {1}}, target = source;
    target.data = to;
    copy_array(c->scheduler, &target, &source);
}

static int send_chunk(const Crossing *c, char *to, const char *from, int64_t chunk) {
    int result = cuda.copy(to, from, (size_t)chunk_length(c, chunk), c->ferry->stream);
    return result ? result : cuda.record(c->ferry->arrived[chunk % CHUNKS], c->ferry->stream);
}

static int await_chunk(const Crossing *c, int64_t chunk) {
    return chunk < 0 ? 0 : cuda.await_event(c->ferry->arrived[chunk % CHUNKS]);
}

static int upload_chunks(const Crossing *c) {
    int result = 0;
    for (int64_t chunk = 0; chunk < c->chunks && !result && !(result = await_chunk(c, chunk - CHUNKS)); chunk++) {
        copy_on_host(c, berth(c, chunk), c->from + chunk * c->chunk_bytes, chunk);
        result = send_chunk(c, c->to + chunk * c->chunk_bytes, berth(c, chunk), chunk);
    }
    return result;
}

static int download_chunks(const Crossing *c) {
    int result = 0;
    for (int64_t chunk = 0, sent = 0; chunk < c->chunks && !result; chunk++) {
        for (; sent < smaller(chunk + CHUNKS, c->chunks) && !result; sent++)
            result = send_chunk(c, berth(c, sent), c->from + sent * c->chunk_bytes, sent);
        result = result ? result : await_chunk(c, chunk);
        if (!result)
            copy_on_host(c, c->to + chunk * c->chunk_bytes, berth(c, chunk), chunk);
    }
    return result;
}

// ---- A whole copy ----

static bool is_pinned(const Array *array) {
    unsigned flags;
    return !cuda.host_flags(&flags, array->data) && !cuda.host_flags(&flags, array->data + array_bytes(array) - 1);
}

static int cross(Ferry *ferry, const Engine *engine, const Array *to, const Array *from, void *after) {
    int64_t bytes = array_bytes(to), chunk_bytes = smaller(larger(bytes / CHUNKS, CHUNK_BYTES / 2), CHUNK_BYTES);
    Crossing c = {ferry, engine->scheduler, to->data, from->data, bytes, chunk_bytes, divide_up(bytes, chunk_bytes)};
    int result = after ? 0 : cuda.record(ferry->now, engine->stream);
    result = result ? result : cuda.await_event(after ? after : ferry->now);
    if (!result && is_pinned(to->on_device ? from : to))
        result = cuda.copy(to->data, from->data, (size_t)bytes, ferry->stream);
    else if (!result)
        result = (to->on_device ? upload_chunks : download_chunks)(&c);
    int ending = cuda.await_stream(ferry->stream);
    return result ? result : ending;
}

plica_status ferry_bytes(const Engine *engine, const Array *to, const Array *from, void *after) {
    Ferry *ferry;
    int result = take_ferry(&ferry);
    result = result ? result : cross(ferry, engine, to, from, after);
    put_back(ferry, !result);
    return driver_status(result, "copy an array");
}
