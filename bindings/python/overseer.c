// Puts a time limit on a call that runs on the calling thread.
//
// One thread counts down the limits of all such calls, so a call pays only for joining a list and leaving it.
#include "extension.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

static const double TICK_SECONDS = 0.01;

// The thread ends after this many ticks without a call, so that an idle process is not woken.
enum { IDLE_TICKS = 100 };

static struct Overseer {
    pthread_mutex_t lock; // guards the rest, and every Limit in the list
    Limit *limits;
    int ticks_left; // zero when there is no thread
} overseer = {.lock = PTHREAD_MUTEX_INITIALIZER};

// A call's first tick may come at once, so it is charged for each only at the next.
static bool tick(void) {
    pthread_mutex_lock(&overseer.lock);
    for (Limit *limit = overseer.limits; limit; limit = limit->next) {
        if (limit->seconds < 0)
            plica_cancel(limit->future);
        limit->seconds -= TICK_SECONDS;
    }
    bool goes_on = overseer.limits || --overseer.ticks_left;
    pthread_mutex_unlock(&overseer.lock);
    return goes_on;
}

static void *oversee(void *Py_UNUSED(nothing)) {
    do
        nanosleep(&(struct timespec){0, (long)(1e9 * TICK_SECONDS)}, NULL);
    while (tick());
    return NULL;
}

// The thread inherits a mask that leaves every signal to the host's threads.
static bool start_overseer(void) {
    sigset_t all, host;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    bool started = !pthread_create(&thread, NULL, oversee, NULL) && !pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    return started;
}

static void join_list(Limit *limit, plica_future *future) {
    *limit = (Limit){limit->seconds, future, overseer.limits};
    overseer.limits = limit;
    if (overseer.ticks_left || start_overseer())
        overseer.ticks_left = IDLE_TICKS;
    else
        plica_cancel(future); // nothing could stop it later
}

static void leave_list(const Limit *limit) {
    Limit **link = &overseer.limits;
    while (*link != limit)
        link = &(*link)->next;
    *link = limit->next;
}

void enforce_limit(void *limit, plica_future *future) {
    pthread_mutex_lock(&overseer.lock);
    if (future)
        join_list(limit, future);
    else
        leave_list(limit);
    pthread_mutex_unlock(&overseer.lock);
}

// The child of a fork() has neither the thread nor the calls.
static void forget_parent(void) {
    overseer = (struct Overseer){.lock = PTHREAD_MUTEX_INITIALIZER};
}

bool prepare_overseer(void) {
    return !pthread_atfork(NULL, NULL, forget_parent) || PyErr_NoMemory();
}
