// Whether a launch of a few microseconds gains from other threads depends on how far apart their cores are, which no
// estimate knows and which may change. So one that is repeated is timed both ways now and then. No bit depends on it.
#include "runtime/exec/launch.h"

#include "lib/base/numbers.h"
#include "runtime/sched/waiting.h"

enum {
    // Nanoseconds.
    SURELY_SHARED = 20000,
    TRIAL = 250000, // long enough for sleeping workers to wake and for the data to settle in their caches
    BETWEEN_TRIALS = 16000000,
    SHARED_COST = 4000, // what the scheduler takes to be worth sharing
};

static bool is_in_doubt(const Launch *launch) {
    return launch->tiles > 1 && launch->tiles < SHARED_COST / 4 && launch->tiles * launch->tile_cost < SURELY_SHARED &&
           launch->tiles * launch->tile_cost > SHARED_COST / 4 && launch->call->worker_count > 1;
}

int64_t pace_begin(Launch *launch) {
    Pace *pace = launch->pace;
    if (!is_in_doubt(launch))
        return launch->tile_cost;
    pace->started = pace->settled_launches ? 0 : clock_nanoseconds();
    return pace->alone ? 1 : larger(launch->tile_cost, divide_up(SHARED_COST, launch->tiles));
}

// The way that is in use is tried first, and then the other.
static void end_trial(Pace *pace) {
    pace->spent = 0;
    pace->second = !pace->second;
    pace->alone = pace->second ? !pace->alone : pace->best[true] <= pace->best[false];
    if (!pace->second)
        pace->settled_launches = BETWEEN_TRIALS / larger(pace->best[pace->alone], 1);
}

void pace_end(Launch *launch) {
    Pace *pace = launch->pace;
    if (!is_in_doubt(launch))
        return;
    if (pace->settled_launches) {
        pace->settled_launches--;
        return;
    }
    int64_t time = clock_nanoseconds() - pace->started, *best = &pace->best[pace->alone];
    *best = pace->spent ? smaller(*best, time) : time;
    pace->spent += time;
    if (pace->spent >= TRIAL)
        end_trial(pace);
}
