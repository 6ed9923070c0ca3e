#include "bench/bandwidth.h"

#include "bench/clock.h"
#include "bench/memory.h"
#include "bench/process.h"

#include <err.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// As large as the workloads' arrays, so that the caches help neither more.
enum { BYTES = 256 << 20, STREAMS = 4 };
static const double SECONDS = 0.1;

typedef uint64_t Line __attribute__((vector_size(64)));

typedef struct Share {
    Line *from, *to;
    size_t lines;
} Share;

typedef void *Method(void *share);

// One core may not fill its path to memory from a single stream.
static inline void *read_streams(const Share *share, size_t streams) {
    Line seen = {0};
    for (size_t length = share->lines / streams, i = 0; i < length; i++)
        for (size_t stream = 0; stream < streams; stream++)
            seen |= share->from[stream * length + i];
    *share->to = seen;
    return NULL;
}

static void *read_one(void *share) {
    return read_streams(share, 1);
}

static void *read_several(void *share) {
    return read_streams(share, STREAMS);
}

static void *copy_by_loop(void *state) {
    Share share = *(Share *)state;
    for (size_t i = 0; i < share.lines; i++)
        share.to[i] = ~share.from[i];
    return NULL;
}

// The C library's writes pass the caches by.
static void *copy_by_library(void *state) {
    const Share *share = state;
    return memcpy(share->to, share->from, share->lines * sizeof(Line));
}

typedef struct Pass {
    Share whole;
    Method *method;
} Pass;

static pthread_t start_on_core(int core, Method *method, Share *share) {
    cpu_set_t cores = usable_cores(core, 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, method, share) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    pthread_attr_destroy(&attributes);
    return thread;
}

static void run_pass(void *state) {
    const Pass *pass = state;
    cpu_set_t cores = usable_cores(0, CPU_SETSIZE);
    int count = CPU_COUNT(&cores);
    pthread_t threads[CPU_SETSIZE];
    Share shares[CPU_SETSIZE];
    for (int i = 0; i < count; i++) {
        size_t lines = pass->whole.lines / count;
        shares[i] = (Share){pass->whole.from + i * lines, pass->whole.to + i * lines, lines};
        threads[i] = start_on_core(i, pass->method, &shares[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static double best_rate(Share whole, Method *one, Method *other) {
    return BYTES /
           fmin(best_time(run_pass, &(Pass){whole, one}, SECONDS), best_time(run_pass, &(Pass){whole, other}, SECONDS));
}

static void measure(void *result) {
    Share whole = {memset(memory_allocate(BYTES), 1, BYTES), memset(memory_allocate(BYTES), 1, BYTES),
                   BYTES / sizeof(Line)};
    *(Bandwidth *)result =
        (Bandwidth){best_rate(whole, read_one, read_several), 2 * best_rate(whole, copy_by_loop, copy_by_library)};
}

Bandwidth bandwidth(void) {
    static Bandwidth *measured;
    if (!measured && !run_forked("bandwidth", measure, measured = memory_share(sizeof *measured)))
        errx(EXIT_FAILURE, "cannot measure the memory's bandwidth");
    return *measured;
}
