#include "runtime/sched/workers.h"

#include "runtime/float_mode.h"
#include "runtime/sched/thread.h"

#include <stdlib.h>

enum { MOVE_INTERVAL = 20 * WAKE_COST, START_INTERVAL = 1000 * WAKE_COST };

static uint32_t bit_of(int number) {
    return UINT32_C(1) << number % 32;
}

bool workers_init(Workers *workers, int threads, WorkerMain *main, void *owner) {
    *workers = (Workers){threads, usable_cores(), main, owner, .members = calloc(threads, sizeof(Worker))};
    if (workers->members)
        workers_forget(workers);
    return workers->members != NULL;
}

void workers_forget(Workers *workers) {
    for (int number = 1; number < workers->threads; number++) {
        workers->members[number] = (Worker){.all = workers, .number = number};
        atomic_fetch_or(&workers->sleepers[number / 32], bit_of(number));
    }
}

static void *run_thread(void *argument) {
    Worker *worker = argument;
    pthread_setname_np(pthread_self(), "plica");
    float_mode_enter();
    worker->all->main(worker);
    return NULL;
}

// One that cannot be created goes back to counting as asleep, and is tried again after a while.
static void start(Worker *worker) {
    int64_t now = clock_nanoseconds();
    if (now >= worker->next_start) {
        worker->next_start = now + START_INTERVAL;
        worker->running = start_thread(&worker->thread, &worker->all->cores, run_thread, worker);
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

void workers_wake(Workers *workers, int below, int count) {
    for (int base = 0; base < below; base += 32)
        for (uint32_t asleep = atomic_load(&workers->sleepers[base / 32]); asleep && count; asleep &= asleep - 1) {
            int number = base + __builtin_ctz(asleep);
            if (number >= below)
                return;
            count -= wake(workers, number);
        }
}

bool worker_is_asleep(const Workers *workers, int number) {
    return atomic_load_explicit(&workers->sleepers[number / 32], memory_order_relaxed) & bit_of(number);
}

void worker_sleep_unless(const Worker *worker, bool (*ready)(const void *)) {
    sleep_unless(&worker->all->sleepers[worker->number / 32], bit_of(worker->number), ready, worker);
}

// The kernel likes to wake a thread on its waker's core, and can leave the two taking turns there for a long time
// while another core idles. Striking the core from the mask moves the thread at once.
void worker_leave_core(Worker *worker, int core) {
    if (sched_getcpu() != core || clock_nanoseconds() < worker->next_move)
        return;
    worker->next_move = clock_nanoseconds() + MOVE_INTERVAL;
    Cores all = {0};
    sched_getaffinity(0, sizeof all.mask, all.mask);
    Cores others = all;
    CPU_CLR_S(core, sizeof others.mask, others.mask);
    if (sched_setaffinity(0, sizeof others.mask, others.mask) == 0)
        sched_setaffinity(0, sizeof all.mask, all.mask);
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
