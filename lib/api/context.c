#include "lib/api/context.h"

#include "runtime/sched/cores.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_CACHE_BYTES = 32 << 20 };

static void destroy(plica_context *context) {
    if (context->engine.scheduler)
        scheduler_destroy(context->engine.scheduler);
    if (context->engine.pool)
        pool_destroy(context->engine.pool);
    jit_destroy(context->engine.jit);
    free(context);
}

static plica_status start_engine(Engine *engine, plica_options options) {
    int threads = options.threads ? options.threads : default_thread_count();
    if (!threads)
        return error_set(PLICA_ERROR_ARGUMENT, "PLICA_THREADS must be a number from 1 to %d", MAX_THREADS);
    if (threads < 0 || threads > MAX_THREADS)
        return error_set(PLICA_ERROR_ARGUMENT, "a context has from 1 to %d threads, not %d", MAX_THREADS, threads);
    long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
    engine->cache_bytes = cache > 0 && cache < USUAL_CACHE_BYTES ? cache : USUAL_CACHE_BYTES;
    engine->scheduler = scheduler_create(threads);
    engine->pool = pool_create(options.memory_limit);
    if (!engine->scheduler || !engine->pool)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    const char *cpu = getenv("PLICA_CPU");
    return jit_create(cpu && *cpu ? cpu : NULL, &engine->jit);
}

plica_status plica_context_create(const plica_options *options, plica_context **context) {
    if (!context)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_context_create: `context` is NULL");
    *context = calloc(1, sizeof(plica_context));
    if (!*context)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    atomic_init(&(*context)->holders, 1);
    plica_status status = start_engine(&(*context)->engine, options ? *options : (plica_options){0});
    if (status) {
        destroy(*context);
        *context = NULL;
    }
    return status;
}

void plica_context_free(plica_context *context) {
    // Release and acquire: the last holder sees all that the others did.
    if (context && atomic_fetch_sub_explicit(&context->holders, 1, memory_order_acq_rel) == 1)
        destroy(context);
}

static plica_status find_default(plica_context **context) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static plica_context *shared;
    pthread_mutex_lock(&lock);
    plica_status status = shared ? PLICA_OK : plica_context_create(NULL, &shared);
    *context = shared;
    pthread_mutex_unlock(&lock);
    return status;
}

plica_status hold_context(plica_context **context) {
    plica_status status = *context ? PLICA_OK : find_default(context);
    if (!status)
        atomic_fetch_add_explicit(&(*context)->holders, 1, memory_order_relaxed);
    return status;
}

int plica_context_threads(plica_context *context) {
    return context || !find_default(&context) ? scheduler_threads(context->engine.scheduler) : 0;
}
