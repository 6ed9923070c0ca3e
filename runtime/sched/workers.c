#include "runtime/sched/workers.h"

#include "lib/base/numbers.h"
#include "lib/base/reserve.h"
#include "lib/base/stack.h"
#include "runtime/float_mode.h"
#include "runtime/sched/thread.h"

#include <stdlib.h>

enum { MOVE_INTERVAL = 20 * WAKE_COST, START_INTERVAL = 1000 * WAKE_COST };
enum { SHARE_OF_ADDRESSES = 16, LEAST_STACK = 1 << 20 };

_Static_assert((int)LEAST_STACK > (int)SHALLOW_STACK, "a worker has room for any tile");

static uint32_t bit_of(int number) {
    return UINT32_C(1) << number % 32;
}

bool workers_init(Workers *workers, int threads, WorkerMain *main, void *owner) {
    *workers = (Workers){threads, main, owner, calloc(threads, sizeof(WorkerThread)), .address_limit = INT64_MAX};
    workers->process = process_cores();
    workers->cores = usable_cores();
    workers->core_count = core_count(&workers->cores);
    if (workers->members)
        workers_forget(workers);
    return workers->members != NULL;
}

void workers_forget(Workers *workers) {
    workers->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (int number = 1; number < workers->threads; number++) {
        workers->members[number] = (WorkerThread){.all = workers, .number = number};
        atomic_fetch_or(&workers->sleepers[number / 32], bit_of(number));
    }
}

// ---- Following the process ----

// With the lock held.
static void give_cores(const WorkerThread *worker) {
    if (worker->running)
        pthread_setaffinity_np(worker->thread, sizeof worker->all->cores.mask, worker->all->cores.mask);
}

static bool mask_has_changed(Workers *workers, const Cores *process) {
    pthread_mutex_lock(&workers->lock);
    bool is_same = same_cores(process, &workers->process);
    pthread_mutex_unlock(&workers->lock);
    return !is_same;
}

void workers_follow_process(Workers *workers) {
    int64_t limit = address_limit();
    if (limit != atomic_load_explicit(&workers->address_limit, memory_order_relaxed))
        atomic_store_explicit(&workers->address_limit, limit, memory_order_relaxed);
    Cores process = process_cores();
    if (!mask_has_changed(workers, &process))
        return;
    Cores cores = usable_cores();
    pthread_mutex_lock(&workers->lock);
    workers->cores = cores;
    atomic_store_explicit(&workers->core_count, core_count(&cores), memory_order_relaxed);
    for (int number = 1; number < workers->threads; number++)
        give_cores(&workers->members[number]);
    workers->process = process;
    pthread_mutex_unlock(&workers->lock);
}

Cores workers_cores(Workers *workers) {
    pthread_mutex_lock(&workers->lock);
    Cores cores = workers->cores;
    pthread_mutex_unlock(&workers->lock);
    return cores;
}

int workers_core_count(const Workers *workers) {
    return atomic_load_explicit(&workers->core_count, memory_order_relaxed);
}

// ---- Starting and waking ----

static bool addresses_are_limited(const Workers *workers) {
    return atomic_load_explicit(&workers->address_limit, memory_order_relaxed) != INT64_MAX;
}

// Under a limit on addresses, stacks shrink until together they take a small share of it. A worker does not start, and
// this is 0, if it and those before it would take more than their share of what is still free.
static int64_t stack_for(const WorkerThread *worker) {
    if (!addresses_are_limited(worker->all))
        return THREAD_STACK;
    int64_t share = atomic_load_explicit(&worker->all->address_limit, memory_order_relaxed) / (2 * SHARE_OF_ADDRESSES);
    int64_t bytes = smaller(larger(share / worker->all->threads / LEAST_STACK, 1) * LEAST_STACK, THREAD_STACK);
    return has_addresses(bytes * worker->number * SHARE_OF_ADDRESSES) ? bytes : 0;
}

static void *run_thread(void *argument) {
    WorkerThread *worker = argument;
    pthread_setname_np(pthread_self(), "plica");
    become_worker();
    float_mode_enter();
    worker->all->main(worker);
    return NULL;
}

static void try_starting(WorkerThread *worker) {
    Workers *workers = worker->all;
    Cores cores = workers_cores(workers);
    int64_t stack_bytes = stack_for(worker);
    if (!stack_bytes || !start_thread(&worker->thread, &cores, (size_t)stack_bytes, run_thread, worker))
        return;
    pthread_mutex_lock(&workers->lock);
    worker->running = true;
    if (!same_cores(&cores, &workers->cores))
        give_cores(worker);
    pthread_mutex_unlock(&workers->lock);
}

// One that cannot be created goes back to counting as asleep, and is tried again after a while.
static void start(WorkerThread *worker) {
    int64_t now = clock_nanoseconds();
    if (now >= worker->next_start) {
        worker->next_start = now + START_INTERVAL;
        try_starting(worker);
    }
    if (worker->running)
        return;
    // Release: pairs with the exchange in wake().
    atomic_store_explicit(&worker->started, false, memory_order_release);
    atomic_fetch_or(&worker->all->sleepers[worker->number / 32], bit_of(worker->number));
}

static bool wake(Workers *workers, int number) {
    if (!wake_sleeper(&workers->sleepers[number / 32], bit_of(number)))
        return false;
    if (!atomic_exchange_explicit(&workers->members[number].started, true, memory_order_acquire))
        start(&workers->members[number]);
    return true;
}

// Starting a thread calls malloc(). So where addresses are limited, workers leave that to the job's caller, which
// starts them all.
static bool is_left_to_caller(const Workers *workers, int number) {
    return addresses_are_limited(workers) &&
           !atomic_load_explicit(&workers->members[number].started, memory_order_relaxed);
}

// Says whether to go on to the next.
static bool start_for_caller(Workers *workers, int number) {
    if (is_worker())
        return false;
    wake(workers, number);
    return !is_left_to_caller(workers, number);
}

void workers_wake(Workers *workers, int below, int count) {
    for (int base = 0; base < below; base += 32)
        for (uint32_t asleep = atomic_load(&workers->sleepers[base / 32]); asleep && count; asleep &= asleep - 1) {
            int number = base + __builtin_ctz(asleep);
            if (number >= below)
                return;
            if (!is_left_to_caller(workers, number))
                count -= wake(workers, number);
            else if (!start_for_caller(workers, number))
                return;
        }
}

bool worker_is_asleep(const Workers *workers, int number) {
    return atomic_load_explicit(&workers->sleepers[number / 32], memory_order_relaxed) & bit_of(number);
}

void worker_sleep_unless(const WorkerThread *worker, bool (*ready)(const void *)) {
    sleep_unless(&worker->all->sleepers[worker->number / 32], bit_of(worker->number), ready, worker);
}

// The kernel likes to wake a thread on its waker's core, and can leave the two taking turns there for a long time
// while another core idles. Striking the core from the mask moves the thread at once.
void worker_leave_core(WorkerThread *worker, int core) {
    if (sched_getcpu() != core || clock_nanoseconds() < worker->next_move)
        return;
    worker->next_move = clock_nanoseconds() + MOVE_INTERVAL;
    if (pthread_mutex_trylock(&worker->all->lock) != 0)
        return;
    Cores all = {0};
    sched_getaffinity(0, sizeof all.mask, all.mask);
    Cores others = all;
    CPU_CLR_S(core, sizeof others.mask, others.mask);
    if (sched_setaffinity(0, sizeof others.mask, others.mask) == 0)
        sched_setaffinity(0, sizeof all.mask, all.mask);
    pthread_mutex_unlock(&worker->all->lock);
}

bool workers_are_ending(const Workers *workers) {
    return atomic_load(&workers->ending);
}

void workers_end(Workers *workers) {
    atomic_store(&workers->ending, true); // a reason to stay up: see Sleepers
    for (int number = 1; number < workers->threads; number++)
        if (workers->members[number].running) {
            wake(workers, number);
            pthread_join(workers->members[number].thread, NULL);
        }
    free(workers->members);
}
