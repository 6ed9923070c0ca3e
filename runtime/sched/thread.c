#include "runtime/sched/thread.h"

#include <signal.h>

// The thread gets its cores before it first runs: with its creator's, it might queue behind a creator that is pinned.
static bool create_thread(pthread_t *thread, const Cores *cores, size_t stack_bytes, void *(*run)(void *),
                          void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_attr_setaffinity_np(&attributes, sizeof cores->mask, cores->mask);
    bool created = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

// A thread inherits its signal mask.
bool start_thread(pthread_t *thread, const Cores *cores, size_t stack_bytes, void *(*run)(void *), void *argument) {
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    bool created = create_thread(thread, cores, stack_bytes, run, argument);
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    return created;
}

// A thread-local variable would not do: in a library that dlopen() has loaded, its first use calls malloc().
static pthread_key_t worker_key;
static bool has_key;

__attribute__((constructor)) static void create_key(void) {
    has_key = pthread_key_create(&worker_key, NULL) == 0;
}

void become_worker(void) {
    if (has_key)
        pthread_setspecific(worker_key, &worker_key);
}

bool is_worker(void) {
    return has_key && pthread_getspecific(worker_key);
}
