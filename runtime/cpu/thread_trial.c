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
    int64_t tiles = layout_of(launch)->tiles;
    if (tiles < 2 || tiles >= SHARED_COST / 4 || launch->call->worker_count < 2)
        return false;
    int64_t time = tiles * layout_of(launch)->tile_cost;
    return time > SHARED_COST / 4 && time < SURELY_SHARED && !scheduler_is_hosted(launch->call->engine->scheduler);
}

int64_t begin_thread_trial(Launch *launch) {
    ThreadTrial *trial = cpu_launch(launch)->trial;
    if (!is_in_doubt(launch) || !take_switch(switches_of(launch->call), SWITCH_THREAD_TRIAL))
        return layout_of(launch)->tile_cost;
    trial->started = trial->settled_launches % SAMPLING ? 0 : clock_nanoseconds();
    return trial->alone ? 1 : larger(layout_of(launch)->tile_cost, divide_up(SHARED_COST, layout_of(launch)->tiles));
}

// The way that is in use is tried first, and then the other.
static void end_trial(ThreadTrial *trial) {
    trial->spent = 0;
    trial->second = !trial->second;
    trial->alone = trial->second ? !trial->alone : trial->best[true] <= trial->best[false];
    if (!trial->second)
        trial->settled_launches = BETWEEN_TRIALS / larger(trial->best[trial->alone], 1);
}

void end_thread_trial(Launch *launch) {
    ThreadTrial *trial = cpu_launch(launch)->trial;
    if (!is_in_doubt(launch))
        return;
    int64_t time = trial->started ? clock_nanoseconds() - trial->started : 0, *best = &trial->best[trial->alone];
    // A choice that has become slow, as when the host starts to write the data on other cores, is tried again at once.
    if (trial->settled_launches) {
        trial->settled_launches = time > 2 * *best ? 0 : trial->settled_launches - 1;
        return;
    }
    *best = trial->spent ? smaller(*best, time) : time;
    trial->spent += time;
    if (trial->spent >= TRIAL)
        end_trial(trial);
}
