// What the files of the CUDA runtime share.
#ifndef PLICA_CUDA_SESSION_H
#define PLICA_CUDA_SESSION_H

#include "lib/plan/grid.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/tuning.h"

enum { PAGE_COUNT = 8, PAGE_BYTES = 4096 };

// A part of an array of which the host has a copy.
typedef struct Page {
    const Value *array;
    int64_t number; // within the array
    uint64_t call;  // in which it was fetched
} Page;

typedef struct LaunchBatch LaunchBatch;

// Pinned memory on the host, in which kernels leave what the host needs from them.
typedef struct Readback {
    Failure failure;
    int32_t one;              // what a cancellation copies to the signal `stop`
    int32_t has_long_segment; // a segment is too long for its group of lanes
    Scalar pages[PAGE_COUNT][PAGE_BYTES / sizeof(Scalar)];
    Scalar words[]; // a kernel's scalar results and counts, each at its argument's word
} Readback;

// What a kernel asks of a block: whole teams, and shared memory for itself and for each warp.
typedef struct Needs {
    Entrance *entrance;
    Team team;
    int64_t block_bytes, warp_bytes;
} Needs;

// The driver's answer for those needs.
typedef struct Occupancy {
    Needs needs;
    int threads;              // in a block
    int64_t resident_threads; // in the whole device
} Occupancy;

// A kernel's launches on the device.
typedef struct DeviceLaunch {
    Launch base;

    // schedule_on_device() sets these.
    int64_t items, teams;
    int64_t share;          // as in the Grid
    int64_t items_per_team; // that a team had best take
    int64_t partial_words;  // of a register tile's fold, if that is split
    int64_t windows;        // of a permute's target, if it goes in those
    int64_t shared_bytes;   // for one element's local arrays
    bool spreads;           // its elements run one by one, as plans

    // Earlier launches have found these out.
    bool has_long_segment;  // which is too long for a group of lanes
    bool had_long_segment;  // in the latest call, so that groups would most likely be in vain
    uint64_t measured_call; // in which that was found out, if the offsets cannot change during it; otherwise zero
    int64_t withheld_bytes; // of MOST_SHARED_BYTES, which this card cannot give beside the kernel's static part
    int64_t heap_bytes, most_threads; // with which its local arrays last fitted; zero before its first launch
    Occupancy occupancies[PHASE_COUNT];
} DeviceLaunch;

static inline int64_t most_shared_bytes(const DeviceLaunch *launch) {
    return MOST_SHARED_BYTES - launch->withheld_bytes;
}

// Of a segmented kernel.
static inline int64_t segment_count(const Launch *launch) {
    return array_of(launch->call, kernel_offsets(launch->kernel->node))->shape[0] - 1;
}

// Of the kernel's permute.
static inline int64_t target_places(const Launch *launch) {
    return array_elements(array_of(launch->call, launch->kernel->permute->results.items[0]));
}

// A result that is complete once `event` is.
typedef struct ReadyResult {
    int result;
    void *event;
} ReadyResult;

typedef struct Traffic {
    Array *unsent;      // by parameter: the host's array, or no `data`
    ReadyResult *ready; // in order, with room for every result
    int unsent_count, ready_count, ready_room;
    void *begun; // an event before the call's first kernel
} Traffic;

// A Call's hold on the device, which is kept with it.
typedef struct Session {
    Signals *signals;
    Readback *readback;
    Failure *lines;       // in pinned memory, if the plan prints
    bool may_have_failed; // a kernel that can fail has been queued since the host last looked
    void *descriptors;    // for look-back: a block of the device's pool, in which no word has a tag above `tag`
    uint32_t tag;
    uint64_t calls; // so far
    Page pages[PAGE_COUNT];
    uint64_t fetched_pages;
    int loops;          // that the walk is inside
    LaunchBatch *batch; // NULL until a loop has launched something
    Traffic traffic;
    void *stopwatch[2]; // events, if the engine is traced
} Session;

// NULL before the call first runs.
static inline Session *session_of(const Call *call) {
    return call->state;
}

// ---- graphs.c ----

// Queues the launches of the engine's that are being held back, or with NULL those of any engine's.
void send_held_launches(const Engine *engine);

// All work on an engine's stream takes it from here, and so follows the launches that were held back.
static inline void *stream_of(const Engine *engine) {
    send_held_launches(engine);
    return engine->stream;
}

// The outcome of the call's launches that were held back, which it then forgets. They have all been sent.
plica_status take_batch_status(const Call *call);

// As the back end's `end_region`.
plica_status send_full_batch(Call *call);

void end_batch(LaunchBatch *batch);

// ---- session.c ----

// For a future, waits until `query` says that the stream or event has ended, and passes on a cancellation meanwhile.
void watch_until(const Call *call, int (*query)(void *), void *work);

// Waits for the stream, and returns the first failure since the last time.
plica_status await_device(Call *call);

// After a kernel that prints has ended: clears the lines that it has left, and with `prints` first prints them.
plica_status take_lines(Call *call, bool prints);

// await_device(), but only if a kernel that can fail has been queued since the last time.
plica_status await_if_fallible(Call *call);

// ---- maths.c ----

extern const Maths device_maths;

// ---- walk.c ----

plica_status run_device_step(Call *call, const Node *node);

// ---- elements.c ----

plica_status fetch_scalar(Call *call, const Value *value, const Array *element);
plica_status read_on_host(Call *call, const Node *read);

// ---- traffic.c ----

// A call goes through these in order. send_arguments() and note_results() stand around each step of its own body.
plica_status take_arguments(Call *call);
plica_status send_arguments(Call *call, const Node *step);
plica_status note_results(Call *call, const Node *step);
plica_status fetch_results(Call *call);
void reset_results(const Call *call);

// ---- transfer.c, staging.c ----

// Whether a copy of the array between host and device has a stream of its own. A smaller one is quicker without.
static inline bool is_staged(const Engine *engine, const Array *array) {
    return array_bytes(array) >= engine->gpu_tuning->least_staged_bytes;
}

// Queues the zeroing of memory on the device.
static inline plica_status clear_memory(const Engine *engine, void *memory, size_t bytes) {
    return bytes ? driver_status(cuda.fill(memory, 0, bytes, stream_of(engine)), "clear memory") : PLICA_OK;
}

// Copies where either side is on the device. It follows all that the stream has, and all that the stream gets later
// follows it. The host's side is done with on return.
plica_status device_copy(const Engine *engine, const Array *to, const Array *from);

// device_copy(), but a large copy need follow only the event `after`, if there is one.
plica_status copy_after(const Engine *engine, const Array *to, const Array *from, void *after);

// copy_after(), between packed arrays on different sides, on a stream of its own. It has ended on return.
plica_status copy_staged(const Engine *engine, const Array *to, const Array *from, void *after);

// ---- schedule.c, specialise.c ----

// Makes the schedule for the launch's sizes and strides, and cuts it into items.
void schedule_on_device(DeviceLaunch *launch);

// The same, whatever has been built. A general schedule takes no shortcut, and so follows from its team alone. `team`
// replaces the one that would be chosen, unless it is NULL.
void make_device_schedule(DeviceLaunch *launch, bool is_general, const Team *team);

// For a block's own copy of the target of the kernel's permute.
int64_t private_copy_bytes(const Launch *launch);

// Completes the schedule with the little that depends on addresses, which changes no result.
void specialise_addresses(const Launch *launch);

// The same, for arrays that are aligned and apart.
void suppose_usual_addresses(const Launch *launch);

// ---- nests.c ----

// As the back end's `has_large_steps`.
bool is_better_walked(const Call *call, const Node *branch);

// ---- variants.c, routines.c ----

// These leave a schedule that the built program has code for. The second follows specialise_addresses().
void schedule_built_on_device(DeviceLaunch *device);
void fit_addresses(const Launch *launch);

void wish_on_device(Launch *launch, Wishes *wishes);

// The code that a built program has brought, or else jit_routine().
plica_status routine_code(Jit *jit, Routine routine, Code *code);

// ---- blocks.c ----

typedef struct Blocks {
    Entrance *entrance;
    int64_t count, resident; // `resident` can run at once
    int64_t threads, shared_bytes;
} Blocks;

// `occupancy` starts zeroed, and keeps the driver's answer for the next time.
Blocks form_blocks(Occupancy *occupancy, Needs needs, int64_t teams);

// Returns the driver's result.
int launch_blocks(Blocks blocks, void *stream, void **parameters);

// In a loop the launch may be held back, to be part of a graph (graphs.c).
plica_status queue_kernel(const Launch *launch, Blocks blocks, Grid *grid);
plica_status queue_routine(const Engine *engine, Needs needs, int64_t teams, void *parameter);

// ---- launch.c ----

plica_status launch_on_device(Launch *launch);
void schedule_device_ahead(Launch *launch);

// ---- sort.c ----

plica_status sort_on_device(Call *call, const Node *node, const Array *fields);

#endif
