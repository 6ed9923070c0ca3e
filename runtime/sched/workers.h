// The threads of a scheduler, numbered from 1: starting, sleeping, waking and ending. One that has not started counts
// as asleep, and waking it starts it.
#ifndef PLICA_SCHED_WORKERS_H
#define PLICA_SCHED_WORKERS_H

#include "runtime/sched/cores.h"
#include "runtime/sched/waiting.h"

#include <pthread.h>

typedef struct Workers Workers;

typedef struct WorkerThread {
    Workers *all;
    int number;
    atomic_bool started; // set by the thread that tries to start it
    bool running;        // written by that thread under the workers' lock, after the next two
    pthread_t thread;
    int64_t next_start; // the earliest time to try again
    int64_t next_move;  // the earliest time for worker_leave_core(); only the worker touches it
} WorkerThread;

// What a worker does until workers_are_ending().
typedef void WorkerMain(WorkerThread *worker);

struct Workers {
    int threads; // one more than there are workers
    WorkerMain *main;
    void *owner;
    WorkerThread *members; // by number
    atomic_bool ending;    // set by workers_end()
    Sleepers sleepers[MAX_THREADS / 32];

    // What workers_follow_process() last saw.
    pthread_mutex_t lock;          // guards the next two, and every change to a worker's mask
    Cores process, cores;          // the process's mask, and the workers'
    atomic_int core_count;         // of the workers'; relaxed, like the next, since it guards no data
    _Atomic int64_t address_limit; // as address_limit() gives
};

// Returns false when out of memory.
bool workers_init(Workers *workers, int threads, WorkerMain *main, void *owner);

// Goes back to having no threads, as is true in the child after fork().
void workers_forget(Workers *workers);

// Gives every worker the cores that the process has now, and notes its limit on addresses. Not for a worker to call.
void workers_follow_process(Workers *workers);
Cores workers_cores(Workers *workers);
int workers_core_count(const Workers *workers);

// No job may be running.
void workers_end(Workers *workers);
bool workers_are_ending(const Workers *workers);

bool worker_is_asleep(const Workers *workers, int number);
void worker_sleep_unless(const WorkerThread *worker, bool (*ready)(const void *));

// If the worker is on `core`, moves it to another without pinning it there.
void worker_leave_core(WorkerThread *worker, int core);

// Wakes up to `count` of those numbered under `below`, the lowest first. Call it only while holding part of a job.
void workers_wake(Workers *workers, int below, int count);

#endif
