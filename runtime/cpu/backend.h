// Runs plans on the host's cores.
#ifndef PLICA_CPU_BACKEND_H
#define PLICA_CPU_BACKEND_H

#include "runtime/call/backend.h"

extern const Backend cpu_backend;

enum { MOST_DEFERRED = 16 };

typedef struct Repeat Repeat;
typedef struct Tiler Tiler;

// What the CPU keeps beside a Call.
typedef struct CpuCall {
    Worker *workers;
    Slot spare;               // for the launch in progress: partials, locks and a chain's progress
    Slot *step_slots;         // worker 0's, while it takes part in a step that its compiled nest has launched
    plica_status step_status; // of the latest such step
    Launch *deferred[MOST_DEFERRED];
    int deferred_count;
    Tiler *tiler;   // NULL unless a loop is being run in time tiles
    Repeat *repeat; // NULL if the plan allows none
    bool repeats;   // the last call can be repeated
} CpuCall;

static inline CpuCall *cpu_call(const Call *call) {
    return call->state;
}

// ---- repeat.c ----

Repeat *new_repeat(Call *call);

// After a call that has succeeded. Returns whether it can be repeated.
bool note_call(const Call *call, const Request *request);

// Returns false, having run nothing, unless the request is like the one noted.
bool repeat_call(Call *call, const Request *request, plica_status *status);

// ---- nests.c ----

bool has_large_steps(const Call *call, const Node *branch);

// As in Services.
int32_t launch_step(const Frame *frame, int64_t nest, Word *words);

// ---- defer.c ----

bool waits_for_deferred(const Call *call, const Node *node);

// Runs the launches that have been deferred, if there are any.
plica_status run_deferred(Call *call);

// ---- stages.c, stages_in_time_tiles.c ----

plica_status run_pipeline_on_cpu(Call *call, const Pipeline *pipeline, bool *ran);

// Runs any step of the `tiler`'s loop, or queues it.
plica_status run_tiled_step(Call *call, const Node *node);

// Runs the tasks that have been queued, if there are any.
plica_status run_queued_tasks(Call *call);

// ---- services.c ----

plica_status sort_on_host(Call *call, const Node *node, const Array *fields);
extern const Services kernel_services;

#endif
