// What the files of the CUDA runtime share.
#ifndef PLICA_CUDA_SESSION_H
#define PLICA_CUDA_SESSION_H

#include "lib/opt/grid.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"
#include "runtime/exec/launch.h"

// Host memory that kernels write.
typedef struct Mailbox {
    Failure failure;
    int32_t one;    // what a cancellation copies to `stop`
    Scalar words[]; // a kernel's scalar results and counts, each at its argument's word
} Mailbox;

// A kernel's layout on the device, beside its Launch.
typedef struct Placing {
    Team team;
    int64_t items, share, teams;
    int64_t shared_bytes;            // for a team's local arrays
    int64_t heap_bytes, most_blocks; // with which its local arrays last fitted; zero before its first launch
} Placing;

// A Call's hold on the device, which is kept with it.
struct Session {
    int32_t *stop;
    Mailbox *mailbox;
    bool wary;   // a kernel that can fail has been queued since the host last looked
    void *links; // a block of the device's pool, in which no word has a tag above `tag`
    uint32_t tag;
    Placing placings[]; // by kernel
};

// ---- session.c ----

// Waits for the stream, and returns the first failure since the last time.
plica_status await_device(Call *call);

// ---- placing.c ----

void place_launch(Launch *launch, Placing *placing);

// This alone depends on addresses too, and changes no result.
bool runs_are_aligned(const Launch *launch);

// ---- launch.c ----

plica_status launch_on_device(Launch *launch);

// As many blocks as the device can run at once.
int64_t resident_blocks(Entrance *entrance, int64_t shared_bytes);
plica_status queue_kernel(const Engine *engine, Entrance *entrance, int64_t blocks, int64_t shared_bytes,
                          void **parameters);

// ---- sort.c ----

plica_status sort_on_device(Call *call, const Node *node, const Array *fields);

#endif
