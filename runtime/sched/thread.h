// How the library starts any thread of its own.
#ifndef PLICA_SCHED_THREAD_H
#define PLICA_SCHED_THREAD_H

#include "runtime/sched/cores.h"

#include <pthread.h>
#include <stdbool.h>

// The thread has a large stack, may run on all of `cores` and blocks every signal.
bool start_thread(pthread_t *thread, const Cores *cores, void *(*run)(void *), void *argument);

#endif
