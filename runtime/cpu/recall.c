// A long kernel takes far longer to estimate than to launch, and a loop often gives it a few layouts in turn. So it
// keeps its latest estimates, each with the sizes and strides that it followed from.
#include "runtime/cpu/launch.h"

#include <string.h>

enum { KEPT_ESTIMATES = 6, FEWEST_NODES = 200 };

typedef struct KeptEstimate {
    int64_t *layout; // the value of each layout wire
    Estimate estimate;
    uint8_t *moves;
    NestSchedule *nests;
} KeptEstimate;

struct Estimates {
    KeptEstimate kept[KEPT_ESTIMATES];
    int64_t count; // of all that were ever kept
};

Estimates *new_estimates(Arena *arena, const Launch *launch) {
    const Kernel *kernel = launch->kernel;
    if (kernel->weight.nodes < FEWEST_NODES || is_segmented(kernel))
        return NULL;
    Estimates *estimates = NEW(arena, Estimates);
    for (int at = 0; at < KEPT_ESTIMATES; at++)
        estimates->kept[at] = (KeptEstimate){NEW_ARRAY(arena, int64_t, launch->layout_wires.count),
                                             .moves = NEW_ARRAY(arena, uint8_t, kernel->arguments.count),
                                             .nests = NEW_ARRAY(arena, NestSchedule, launch->schedule->nest_count)};
    return estimates;
}

static bool has_layout(const Launch *launch, const KeptEstimate *kept) {
    EACH (wire, launch->layout_wires)
        if (wire.word->integer != kept->layout[wire_at])
            return false;
    return true;
}

static void restore(const Launch *launch, const KeptEstimate *kept) {
    layout_of(launch)->estimate = kept->estimate;
    memcpy(layout_of(launch)->moves, kept->moves, (size_t)launch->kernel->arguments.count);
    memcpy(launch->schedule->nests, kept->nests, sizeof(NestSchedule) * (size_t)launch->schedule->nest_count);
}

static void keep(const Launch *launch, KeptEstimate *kept) {
    EACH (wire, launch->layout_wires)
        kept->layout[wire_at] = wire.word->integer;
    kept->estimate = layout_of(launch)->estimate;
    memcpy(kept->moves, layout_of(launch)->moves, (size_t)launch->kernel->arguments.count);
    memcpy(kept->nests, launch->schedule->nests, sizeof(NestSchedule) * (size_t)launch->schedule->nest_count);
}

void estimate_or_recall(Launch *launch) {
    Estimates *estimates = guide_of(launch) ? NULL : cpu_launch(launch)->estimates;
    for (int at = 0; estimates && at < KEPT_ESTIMATES && at < estimates->count; at++)
        if (has_layout(launch, &estimates->kept[at])) {
            restore(launch, &estimates->kept[at]);
            return;
        }
    estimate_launch(launch);
    if (estimates && !runs_contracted(launch))
        keep(launch, &estimates->kept[estimates->count++ % KEPT_ESTIMATES]);
}
