// Whether a launch of a few microseconds gains from other threads depends on how far apart their cores are, which no
// estimate knows and which may change. So one that is repeated is timed both ways now and then. No bit depends on it.
#include "runtime/cpu/launch.h"

#include "lib/base/numbers.h"
#include "runtime/sched/waiting.h"

enum {
    SURELY_SHARED = 20000, // nanoseconds, as are the next two
    TRIAL = 250000,        // long enough for sleeping workers to wake and for the data to settle in their caches
    BETWEEN_TRIALS = 16000000,
    SAMPLING = 32,      // launches between looks at the clock
    SHARED_COST = 4000, // what the scheduler takes to be worth sharing
};

// A host that lends its threads has its data on them, and running alone would pull it away.
static bool is_in_doubt(const Launch *launch) {
    return layout_of(launch)->tiles > 1 && layout_of(launch)->tiles < SHARED_COST / 4 &&
           layout_of(launch)->tiles * layout_of(launch)->tile_cost < SURELY_SHARED &&
           layout_of(launch)->tiles * layout_of(launch)->tile_cost > SHARED_COST / 4 &&
           launch->call->worker_count > 1 && !scheduler_is_hosted(launch->call->engine->scheduler);
}

int64_t pace_begin(Launch *launch) {
    Pace *pace = cpu_launch(launch)->pace;
    if (!is_in_doubt(launch) || !take_switch(switches_of(launch->call), SWITCH_THREAD_TRIAL))
        return layout_of(launch)->tile_cost;
    pace->started = pace->settled_launches % SAMPLING ? 0 : clock_nanoseconds();
    return pace->alone ? 1 : larger(layout_of(launch)->tile_cost, divide_up(SHARED_COST, layout_of(launch)->tiles));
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
    Pace *pace = cpu_launch(launch)->pace;
    if (!is_in_doubt(launch))
        return;
    int64_t time = pace->started ? clock_nanoseconds() - pace->started : 0, *best = &pace->best[pace->alone];
    // A choice that has become slow, as when the host starts to write the data on other cores, is tried again at once.
    if (pace->settled_launches) {
        pace->settled_launches = time > 2 * *best ? 0 : pace->settled_launches - 1;
        return;
    }
    *best = pace->spent ? smaller(*best, time) : time;
    pace->spent += time;
    if (pace->spent >= TRIAL)
        end_trial(pace);
}
