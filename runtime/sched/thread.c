#include "runtime/sched/thread.h"

#include <signal.h>

enum { STACK_BYTES = 8 << 20 };

// The thread gets its cores before it first runs: with its creator's, it might queue behind a creator that is pinned.
static bool create_thread(pthread_t *thread, const Cores *cores, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setaffinity_np(&attributes, sizeof cores->mask, cores->mask);
    bool created = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return created;
}

// A thread inherits its signal mask.
bool start_thread(pthread_t *thread, const Cores *cores, void *(*run)(void *), void *argument) {
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    bool created = create_thread(thread, cores, run, argument);
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    return created;
}
