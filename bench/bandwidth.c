#include "bench/bandwidth.h"

#include "bench/clock.h"
#include "bench/memory.h"
#include "bench/process.h"

#include <err.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A pass touches about as much as a workload does, so that the caches help neither more; the best pass counts.
enum { BYTES = 256 << 20, PASSES = 25, STREAMS = 4 };

typedef uint64_t Line __attribute__((vector_size(64)));

typedef struct Share Share;
typedef void Method(const Share *share);

struct Share {
    Line *from, *to;
    size_t lines;
    Method *method;
    int threads;
    double best; // seconds for a pass of all threads
};

static atomic_int arrivals;

// One core may not fill its path to memory from a single stream.
static inline void read_streams(const Share *share, size_t streams) {
    Line seen = {0};
    for (size_t length = share->lines / streams, i = 0; i < length; i++)
        for (size_t stream = 0; stream < streams; stream++)
            seen |= share->from[stream * length + i];
    *share->to = seen;
}

static void read_one(const Share *share) {
    read_streams(share, 1);
}

static void read_several(const Share *share) {
    read_streams(share, STREAMS);
}

static void copy_by_loop(const Share *given) {
    Share share = *given;
    for (size_t i = 0; i < share.lines; i++)
        share.to[i] = ~share.from[i];
}

// The C library's writes pass the caches by.
static void copy_by_library(const Share *share) {
    memcpy(share->to, share->from, share->lines * sizeof(Line));
}

// Spins, since waking an idle core can take a good part of a pass. Gives the time.
static double meet(int threads) {
    int all = (atomic_fetch_add(&arrivals, 1) / threads + 1) * threads;
    while (atomic_load(&arrivals) < all)
        sched_yield();
    return now();
}

static void *run_share(void *state) {
    Share *share = state;
    for (int pass = 0; pass < PASSES; pass++) {
        double start = meet(share->threads);
        share->method(share);
        share->best = fmin(share->best, meet(share->threads) - start);
    }
    return NULL;
}

static pthread_t start_on_core(int core, Share *share) {
    cpu_set_t cores = usable_cores(core, 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, run_share, share) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    pthread_attr_destroy(&attributes);
    return thread;
}

static double rate(Share whole, Method *method) {
    cpu_set_t cores = usable_cores(0, CPU_SETSIZE);
    int count = CPU_COUNT(&cores);
    pthread_t threads[CPU_SETSIZE];
    Share shares[CPU_SETSIZE];
    size_t lines = whole.lines / count;
    for (int i = 0; i < count; i++) {
        shares[i] = (Share){whole.from + i * lines, whole.to + i * lines, lines, method, count, INFINITY};
        threads[i] = start_on_core(i, &shares[i]);
    }
    double seconds = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        seconds = fmax(seconds, shares[i].best);
    }
    return BYTES / seconds;
}

static void measure(void *result) {
    Share whole = {memset(memory_allocate(BYTES), 1, BYTES), memory_allocate(BYTES), BYTES / sizeof(Line)};
    Share half = {whole.from, memset(whole.to, 1, BYTES), whole.lines / 2};
    *(Bandwidth *)result = (Bandwidth){fmax(rate(whole, read_one), rate(whole, read_several)),
                                       fmax(rate(half, copy_by_loop), rate(half, copy_by_library))};
}

Bandwidth measure_bandwidth(void) {
    Bandwidth *measured = memory_share(sizeof *measured);
    if (!run_forked("bandwidth", measure, measured))
        errx(EXIT_FAILURE, "cannot measure the memory's bandwidth");
    return *measured;
}
