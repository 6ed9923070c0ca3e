// The two ways to wait: spinning for a bounded time, and sleeping on a futex.
#ifndef PLICA_SCHED_WAITING_H
#define PLICA_SCHED_WAITING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    // Data that different threads write stand this far apart: two cache lines, as processors fetch them in pairs.
    APART = 128,
    // Nanoseconds. Waking a thread takes about this long, so it is how long one spins before it sleeps, and how much
    // work repays waking it.
    WAKE_COST = 50000,
};

int64_t clock_nanoseconds(void);

typedef struct Spin {
    int64_t patience; // in nanoseconds
    bool is_polite;   // whether to offer the core to other threads now and then
    int64_t deadline; // set after the first round, so that a short wait never reads the clock
    int64_t next_offer;
} Spin;

// Polls `ready` for a fraction of a microsecond, and says whether it came true.
bool spin_briefly(bool (*ready)(const void *), const void *subject);

// Call it between rounds of spin_briefly().
bool spin_is_over(Spin *spin);

// One bit for each of up to 32 threads, set while it sleeps or is about to.
//
// A sleeper sets its bit and then looks for a reason to stay up; a waker publishes the reason and then looks at the
// bit. All four steps are sequentially consistent, so one of the two sees the other.
typedef _Atomic uint32_t Sleepers;

// Sleeps until woken, unless `ready`.
void sleep_unless(Sleepers *sleepers, uint32_t bit, bool (*ready)(const void *), const void *subject);

// Says whether the bit was set and this call was the one to clear it.
bool wake_sleeper(Sleepers *sleepers, uint32_t bit);

#endif
