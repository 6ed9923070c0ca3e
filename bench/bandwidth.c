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

typedef struct Share Share;
typedef void Method(const Share *share);

struct Share {
    Line *from, *to;
    size_t lines;
    Method *method;
};

// Without it, the first thread could take the core from the one that has yet to start the others.
static pthread_barrier_t all_started;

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

static void *run_share(void *state) {
    const Share *share = state;
    pthread_barrier_wait(&all_started);
    share->method(share);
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

static void run_pass(void *state) {
    const Share *whole = state;
    cpu_set_t cores = usable_cores(0, CPU_SETSIZE);
    int count = CPU_COUNT(&cores);
    pthread_t threads[CPU_SETSIZE];
    Share shares[CPU_SETSIZE];
    pthread_barrier_init(&all_started, NULL, count);
    for (int i = 0; i < count; i++) {
        size_t lines = whole->lines / count;
        shares[i] = (Share){whole->from + i * lines, whole->to + i * lines, lines, whole->method};
        threads[i] = start_on_core(i, &shares[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&all_started);
}

static double rate(Share whole, Method *method) {
    whole.method = method;
    return BYTES / best_time(run_pass, &whole, SECONDS);
}

static void measure(void *result) {
    Share whole = {memset(memory_allocate(BYTES), 1, BYTES), memset(memory_allocate(BYTES), 1, BYTES),
                   BYTES / sizeof(Line)};
    *(Bandwidth *)result = (Bandwidth){fmax(rate(whole, read_one), rate(whole, read_several)),
                                       2 * fmax(rate(whole, copy_by_loop), rate(whole, copy_by_library))};
}

Bandwidth bandwidth(void) {
    static Bandwidth *measured;
    if (!measured && !run_forked("bandwidth", measure, measured = memory_share(sizeof *measured)))
        errx(EXIT_FAILURE, "cannot measure the memory's bandwidth");
    return *measured;
}
