// A long kernel takes far longer to schedule than to launch, and a loop often gives it a few layouts in turn. So a map
// keeps its latest schedules, each with the sizes and strides that it followed from.
#include "runtime/cpu/launch.h"

#include <string.h>

enum { KEPT_SCHEDULES = 6, FEWEST_NODES = 64 };

typedef struct KeptSchedule {
    int64_t *layout; // the value of each layout wire
    Estimate estimate;
    uint8_t *moves;
    int64_t *launched_from;
    Schedule *schedule;
} KeptSchedule;

struct RecentSchedules {
    KeptSchedule kept[KEPT_SCHEDULES];
    int64_t count; // of all that were ever kept
};

RecentSchedules *new_recent_schedules(Arena *arena, const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    bool is_long_map = kernel->skeleton == SKELETON_MAP && kernel->weight.nodes >= FEWEST_NODES;
    if (!is_long_map || kernel->permute || kernel->contraction)
        return NULL;
    RecentSchedules *recent = NEW(arena, RecentSchedules);
    for (int at = 0; at < KEPT_SCHEDULES; at++)
        recent->kept[at] = (KeptSchedule){NEW_ARRAY(arena, int64_t, launch->layout_wires.count),
                                          .moves = NEW_ARRAY(arena, uint8_t, kernel->arguments.count),
                                          .launched_from = NEW_ARRAY(arena, int64_t, kernel->nests.count),
                                          .schedule = arena_allocate(arena, schedule_room(kernel))};
    return recent;
}

static bool has_layout(const Launch *launch, const KeptSchedule *kept) {
    EACH (wire, launch->layout_wires)
        if (wire.word->integer != kept->layout[wire_at])
            return false;
    return true;
}

// A guided schedule does not follow from the layout alone.
static RecentSchedules *recent_of(const Launch *launch) {
    Guidance guidance = cpu_launch(launch)->guidance;
    return guidance.guide || guidance.is_plain ? NULL : cpu_launch(launch)->recent;
}

bool recall_schedule(const Launch *launch) {
    const RecentSchedules *recent = recent_of(launch);
    for (int at = 0; recent && at < KEPT_SCHEDULES && at < recent->count; at++) {
        const KeptSchedule *kept = &recent->kept[at];
        if (!has_layout(launch, kept))
            continue;
        layout_of(launch)->estimate = kept->estimate;
        memcpy(layout_of(launch)->moves, kept->moves, (size_t)launch->kernel->arguments.count);
        memcpy(launch->frame->launched_from, kept->launched_from, launch->kernel->nests.count * sizeof(int64_t));
        memcpy(launch->schedule, kept->schedule, schedule_bytes(kept->schedule));
        return true;
    }
    return false;
}

void keep_schedule(const Launch *launch) {
    RecentSchedules *recent = recent_of(launch);
    if (!recent)
        return;
    KeptSchedule *kept = &recent->kept[recent->count++ % KEPT_SCHEDULES];
    EACH (wire, launch->layout_wires)
        kept->layout[wire_at] = wire.word->integer;
    kept->estimate = layout_of(launch)->estimate;
    memcpy(kept->moves, layout_of(launch)->moves, (size_t)launch->kernel->arguments.count);
    memcpy(kept->launched_from, launch->frame->launched_from, launch->kernel->nests.count * sizeof(int64_t));
    memcpy(kept->schedule, launch->schedule, schedule_bytes(launch->schedule));
}
