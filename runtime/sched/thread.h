// How the library starts any thread of its own.
#ifndef PLICA_SCHED_THREAD_H
#define PLICA_SCHED_THREAD_H

#include "runtime/sched/cores.h"

#include <pthread.h>
#include <stdbool.h>

enum { THREAD_STACK = 8 << 20 };

// The thread may run on all of `cores`, and blocks every signal.
bool start_thread(pthread_t *thread, const Cores *cores, size_t stack_bytes, void *(*run)(void *), void *argument);

// Workers keep away from malloc() and free(), since glibc sets aside 64 MiB of addresses for each thread that calls
// one.
void become_worker(void);
bool is_worker(void);

#endif
