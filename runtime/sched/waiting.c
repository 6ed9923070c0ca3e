#include "runtime/sched/waiting.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { POLLS_PER_ROUND = 16, OFFER_INTERVAL = 4000 /* nanoseconds */ };

int64_t clock_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb"); // AArch64's `yield` takes no time
#endif
}

bool spin_briefly(bool (*ready)(const void *), const void *subject) {
    for (int poll = 0; poll < POLLS_PER_ROUND; poll++) {
        if (ready(subject))
            return true;
        relax();
    }
    return false;
}

bool spin_is_over(Spin *spin) {
    int64_t now = clock_nanoseconds();
    if (!spin->deadline) {
        spin->deadline = now + spin->patience;
        spin->next_offer = now + OFFER_INTERVAL;
    }
    if (spin->is_polite && now >= spin->next_offer) {
        sched_yield();
        spin->next_offer = clock_nanoseconds() + OFFER_INTERVAL;
    }
    return now >= spin->deadline;
}

void sleep_unless(Sleepers *sleepers, uint32_t bit, bool (*ready)(const void *), const void *subject) {
    atomic_fetch_or(sleepers, bit);
    if (ready(subject))
        atomic_fetch_and(sleepers, ~bit);
    for (uint32_t seen; (seen = atomic_load(sleepers)) & bit;)
        syscall(SYS_futex, sleepers, FUTEX_WAIT_BITSET_PRIVATE, seen, NULL, NULL, bit);
}

bool wake_sleeper(Sleepers *sleepers, uint32_t bit) {
    if (!(atomic_load(sleepers) & bit) || !(atomic_fetch_and(sleepers, ~bit) & bit))
        return false;
    syscall(SYS_futex, sleepers, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, NULL, bit);
    return true;
}
