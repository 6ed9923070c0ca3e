// Runs the stages of a pipeline a box at a time, in one of two orders: strips for a straight pipeline, and time tiles
// for a looped one. Every element is computed by the code that would have computed it anyway, so no bit changes.
#ifndef PLICA_CPU_STAGES_H
#define PLICA_CPU_STAGES_H

#include "runtime/cpu/launch.h"

// A box of a kernel's indices.
typedef struct IndexBox {
    Range sides[MAX_RANK];
} IndexBox;

typedef struct Runner {
    Call *call;
    const Pipeline *pipeline;
    const Tuning *tuning;
    Launch *launches[MOST_STAGES];
    // A worker's staging memory holds a frame for each stage at these places, and then its buffers.
    int64_t frames[MOST_STAGES], buffers;
} Runner;

static inline int64_t range_length(Range range) {
    return range.high - range.low + 1;
}

static inline Slot *staging_of(const Runner *r, int worker) {
    return &cpu_call(r->call)->workers[worker].staging;
}

static inline Frame *own_frame(const Runner *r, int worker, int stage) {
    return (Frame *)((char *)staging_of(r, worker)->data + r->frames[stage]);
}

// ---- stages.c ----

// The part of a footprint's centre that follows no index, limited so that sums with it cannot overflow.
int64_t footprint_base(const Call *call, const Footprint *footprint);

// Gives each worker room for its frames and for `buffer_bytes`.
plica_status reserve_frames(const Runner *r, int64_t buffer_bytes);

// Makes the worker's frames copies of the launches' own.
void copy_frames(const Runner *r, int worker);

// Runs a stage on a box, which must be whole along the axes after the lanes'.
void run_box(const Runner *r, int worker, int stage, const IndexBox *box);

bool any_stage_stopped(const Runner *r);

// Reports to the trace the work that the stages in `ran` have done, and returns the first stage's failure.
plica_status end_stages(const Runner *r, Range ran, const char *order, double bytes);

// ---- stages_in_strips.c, stages_in_time_tiles.c ----

plica_status run_in_strips(Runner *r, bool *ran);
plica_status run_in_time_tiles(Runner *r, bool *ran);

#endif
