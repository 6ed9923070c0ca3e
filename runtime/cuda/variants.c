// The GPU's variants in a built program: which are compiled, and which of them a launch takes.
//
// Addresses must change no bit. So each variant has a sibling that takes nothing for granted about them, and a launch
// chooses among those before it looks at its addresses.
#include "runtime/call/variants.h"
#include "runtime/cuda/session.h"

static void allow_any_addresses(const Launch *launch) {
    launch->schedule->gpu.aligned = ALIGNED_NOWHERE;
    launch->schedule->gpu.replaces = true;
}

static void imitate(Launch *launch, const Schedule *guide) {
    make_device_schedule((DeviceLaunch *)launch, false, NULL);
    allow_any_addresses(launch);
    weaken_arguments(launch->schedule, guide);
}

static void schedule_generally(DeviceLaunch *device, const Team *team) {
    make_device_schedule(device, true, team);
    allow_any_addresses(&device->base);
}

void schedule_built_on_device(DeviceLaunch *device) {
    Launch *launch = &device->base;
    make_device_schedule(device, false, NULL);
    allow_any_addresses(launch);
    if (!device->spreads && !has_variant(launch) && !imitate_nearest(launch, imitate))
        schedule_generally(device, NULL);
}

void fit_addresses(const Launch *launch) {
    if (!has_variant(launch))
        launch->schedule->gpu.replaces = true;
    if (!has_variant(launch))
        allow_any_addresses(launch);
}

// ---- Building ----

static void wish_for_general(DeviceLaunch *device, Wishes *wishes) {
    const Kernel *kernel = device->base.kernel;
    Team teams[] = {TEAM_THREAD, TEAM_WARP, TEAM_BLOCK};
    int count = !device->base.rank ? 1 : takes_rows(kernel) || folds_whole(kernel) ? 3 : 2;
    for (int at = 0; at < count; at++) {
        schedule_generally(device, &teams[at]);
        wish_for(wishes, &device->base, false);
    }
}

void wish_on_device(Launch *launch, Wishes *wishes) {
    if (!wishes->schedules.count)
        wish_for_general((DeviceLaunch *)launch, wishes);
    if (wishes->wanted == WANT_NOTHING)
        return;
    make_device_schedule((DeviceLaunch *)launch, false, NULL);
    specialise_addresses(launch);
    wish_for(wishes, launch, true);
    launch->schedule->gpu.replaces = true;
    wish_for(wishes, launch, false);
    allow_any_addresses(launch);
    wish_for(wishes, launch, false);
}
