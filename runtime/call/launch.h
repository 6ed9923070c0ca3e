// One kernel's launches within a call: its frame, its outputs and its code. A back end puts this first in its own
// state for the kernel, and keeps all that sizes and strides decide until they change.
#ifndef PLICA_CALL_LAUNCH_H
#define PLICA_CALL_LAUNCH_H

#include "runtime/call/call.h"

// A word of the frame, and the register that it is copied from.
typedef struct Wire {
    Word *word;
    const void *source;
} Wire;

typedef LIST(Wire) Wires;

struct Launch {
    Call *call;
    const Kernel *kernel;
    int rank;
    Frame *frame;
    const Scalar *sizes[MAX_RANK]; // the registers of its index space
    Wires layout_wires;            // for sizes and strides
    Wires data_wires;              // for addresses and the other scalars
    LIST(const Value *) array_outputs;

    bool stale;      // it has no schedule yet
    unsigned joined; // bit k: axis k runs as part of the next
    int64_t rows;    // that have partials
    Schedule *schedule;
    const Entry *entry; // the code that it last ran

    bool repeatable;  // it may have to run again, so it must leave its inputs whole
    bool has_outputs; // a compiled nest has found the memory for its results
    Values buffered;  // the results that get a shape but no memory, since a pipeline has buffers for them
};

static inline Launch *launch_of(const Call *call, const Node *kernel) {
    return call->launches[kernel_of(call->plan, kernel)->number];
}

static inline Word *words_of(const Launch *launch, Argument argument) {
    return &launch->frame->words[argument.word];
}

// Whether a fold's partials are its results.
static inline bool writes_result(const Launch *launch) {
    return launch->frame->blocks == 1 && !is_chained(launch->kernel);
}

// ---- launch.c ----

// Adds the kernel's launch to the call, at the start of `bytes` zeroed bytes.
void *add_launch(Call *call, const Kernel *kernel, size_t bytes);

// Sets `entry` to the code for the launch's schedule, which is compiled if it must be.
plica_status find_code(Launch *launch);

// The schedule for packed arrays with long rows. It is valid until the kernel's next launch.
const Schedule *usual_schedule(Call *call, const Kernel *kernel);

// Joins the axes in the frame's sizes that can run as one.
void join_axes(Launch *launch);

// Sets the error for what a kernel returned, given the bytes that it showed.
plica_status report_kernel_status(const Call *call, const Kernel *kernel, int status, const Scalar *stored);

// ---- frame.c ----

void make_frame(Launch *launch);

// Copies each wire's register to its word, and returns whether any word has changed.
bool follow_wires(const Wires *wires);

// Fills in the frame's arguments, and returns whether a size or a stride has changed.
static inline bool bind_frame(const Launch *launch) {
    follow_wires(&launch->data_wires);
    return follow_wires(&launch->layout_wires);
}

// Other cores keep a frame in their caches for as long as nothing is written to it.
static inline bool update_word(Word *word, int64_t value) {
    if (word->integer == value)
        return false;
    word->integer = value;
    return true;
}

// ---- outputs.c ----

// Finds memory for the results. A COMPACT's may prove too small; the launch then runs again, and is `roomy`.
plica_status allocate_outputs(Launch *launch, bool roomy);

// Gives the results of a COMPACT their length, and returns whether they had room for it.
bool cut_to_count(const Call *call, const Node *compact, int64_t count);

#endif
