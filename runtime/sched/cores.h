// The cores that this process may use, and how many threads to run on them.
#ifndef PLICA_SCHED_CORES_H
#define PLICA_SCHED_CORES_H

#include <sched.h>
#include <stdbool.h>

enum { MAX_THREADS = 4096 };

// An affinity mask, wide enough for any kernel. Use it with the CPU_*_S macros.
typedef struct Cores {
    cpu_set_t mask[8192 / CPU_SETSIZE];
} Cores;

// The process's mask, which is that of its main thread. Empty if it cannot be read.
Cores process_cores(void);

bool same_cores(const Cores *a, const Cores *b);

// The process's mask as it was before OpenMP, if told to bind its threads, narrowed it. Empty if it cannot be read.
Cores usable_cores(void);

// At least 1.
int core_count(const Cores *cores);

// PLICA_THREADS, else OMP_NUM_THREADS, else the usable cores within the cgroup's quota. An empty variable is unset.
// Returns 0 for a PLICA_THREADS that is not a number from 1 to MAX_THREADS.
int default_thread_count(void);

#endif
