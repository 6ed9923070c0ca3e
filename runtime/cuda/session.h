// What the files of the CUDA runtime share.
#ifndef PLICA_CUDA_SESSION_H
#define PLICA_CUDA_SESSION_H

#include "lib/plan/grid.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"

// Host memory that kernels write.
typedef struct Mailbox {
    Failure failure;
    int32_t one;    // what a cancellation copies to the signal `stop`
    int32_t uneven; // a segment is too long for its group
    Scalar words[]; // a kernel's scalar results and counts, each at its argument's word
} Mailbox;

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

// A kernel's layout on the device, beside its Launch.
typedef struct Placing {
    Team team;
    int64_t items, share, teams;
    int64_t turns;          // the items that a team had best take
    bool uneven;            // a segment is too long for a group of lanes
    uint64_t measured;      // the call in which that was found out, if its offsets cannot change; otherwise zero
    int64_t partial_words;  // of a patch's fold, if that is split
    bool spreads;           // its elements run one by one, as plans
    int64_t shared_bytes;   // for one element's local arrays
    int64_t withheld_bytes; // of MOST_SHARED_BYTES, which this card cannot give beside the kernel's static part
    int64_t heap_bytes, most_threads; // with which its local arrays last fitted; zero before its first launch
    Occupancy occupancies[PHASE_COUNT];
} Placing;

static inline int64_t most_shared_bytes(const Placing *placing) {
    return MOST_SHARED_BYTES - placing->withheld_bytes;
}

// A result that is complete once `event` is.
typedef struct Made {
    int result;
    void *event;
} Made;

typedef struct Traffic {
    Array *unsent; // by parameter: the host's array, or no `data`
    Made *made;    // in order, with room for every result
    int unsent_count, made_count, made_room;
    void *begun; // an event before the call's first kernel
} Traffic;

// A Call's hold on the device, which is kept with it.
typedef struct Session {
    Signals *signals;
    Mailbox *mailbox;
    bool wary;   // a kernel that can fail has been queued since the host last looked
    void *links; // a block of the device's pool, in which no word has a tag above `tag`
    uint32_t tag;
    uint64_t calls; // so far
    Traffic traffic;
    void *stopwatch[2]; // events, if the engine is traced
    Placing placings[]; // by kernel
} Session;

// NULL before the call first runs.
static inline Session *session_of(const Call *call) {
    return call->state;
}

// ---- session.c ----

// For a future, waits until `query` says that the stream or event has ended, and passes on a cancellation meanwhile.
void watch_until(const Call *call, int (*query)(void *), void *work);

// Waits for the stream, and returns the first failure since the last time.
plica_status await_device(Call *call);

// The same, but only if a kernel that can fail has been queued since.
plica_status await_if_wary(Call *call);

// ---- maths.c ----

extern const Maths device_maths;

// ---- walk.c ----

plica_status run_device_step(Call *call, const Node *node);
plica_status fetch_scalar(Call *call, const Value *value, const Array *element);

// ---- traffic.c ----

// In the order of a call. The middle two stand around each step of the function's own body.
plica_status take_arguments(Call *call);
plica_status send_arguments(Call *call, const Node *step);
plica_status note_results(Call *call, const Node *step);
plica_status fetch_results(Call *call);
void reset_results(const Call *call);

// ---- transfer.c, ferry.c ----

// A smaller copy is quicker on the kernels' own stream.
enum { FERRIED_BYTES = 1 << 20 };

// Copies where either side is on the device. It follows all that the stream has, and all that the stream gets later
// follows it. The host's side is done with on return.
plica_status device_copy(const Engine *engine, const Array *to, const Array *from);

// device_copy(), but a large copy need follow only the event `after`, if there is one.
plica_status copy_after(const Engine *engine, const Array *to, const Array *from, void *after);

// The same between packed arrays on different sides. It has ended on return.
plica_status ferry_bytes(const Engine *engine, const Array *to, const Array *from, void *after);

// ---- placing.c ----

void place_launch(Launch *launch, Placing *placing);

// For a block's own copy of the target of the kernel's permute.
int64_t private_copy_bytes(const Launch *launch);

// ---- variant.c ----

// Fixes unit strides in the variant, and if the launch is worth the compiling short sizes too.
void describe_arguments(const Launch *launch, bool fixes_sizes);

// Also fixes the sizes that are `length`, if that is a whole number of warps and not too many.
void fix_inner_length(const Launch *launch, int64_t length);

bool gains_by_aligned_rows(const Launch *launch);

// This alone depends on addresses too, and changes no result.
void describe_addresses(const Launch *launch);

// ---- blocks.c ----

typedef struct Blocks {
    Entrance *entrance;
    int64_t count, resident; // `resident` can run at once
    int threads;
    int64_t shared_bytes;
} Blocks;

// `occupancy` starts zeroed, and keeps the driver's answer for the next time.
Blocks form_blocks(Occupancy *occupancy, Needs needs, int64_t teams);
plica_status queue_blocks(const Engine *engine, Blocks blocks, void **parameters);
plica_status queue_routine(const Engine *engine, Needs needs, int64_t teams, void *parameter);

// ---- launch.c ----

plica_status launch_on_device(Launch *launch);
void schedule_device_ahead(Launch *launch);

// ---- sort.c ----

plica_status sort_on_device(Call *call, const Node *node, const Array *fields);

#endif
