// PLICA_TRACE: a line for each kernel that runs, or a timeline of each thread. There is one trace for the process.
// A recorder gets the same measurements, whether or not that is on.
#ifndef PLICA_CALL_TRACE_H
#define PLICA_CALL_TRACE_H

#include "runtime/call/call.h"

// One worker's part in the current launch, in nanoseconds. The worker writes it, and the caller clears it afterwards.
typedef struct Activity {
    int64_t begin, end; // zero if it has taken no part
    int64_t processor_time;
    int thread;
} Activity;

// Says whether calls are to be traced. The first call reads the setting and creates the file.
plica_status trace_start(bool *traced);

void activity_resume(Activity *activity);
void activity_pause(Activity *activity);

// These stand around a worker's run of tiles. `activities` is NULL when there is no trace.
static inline void trace_resume(Activity *activities, int worker) {
    if (activities)
        activity_resume(&activities[worker]);
}

static inline void trace_pause(Activity *activities, int worker) {
    if (activities)
        activity_pause(&activities[worker]);
}

// Reports the launch that has just ended, and clears its activities.
void trace_kernel(const Call *call, const Kernel *kernel, Activity *activities);

// The same for the stages in `ran`, which have run together in that order and have the call's own activities.
void trace_stages(const Call *call, const Pipeline *pipeline, Range ran, const char *order, double bytes);

#endif
