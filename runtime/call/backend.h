// A back end is a table of functions. The walker, the call's arrays and the function table are the same for all.
#ifndef PLICA_CALL_BACKEND_H
#define PLICA_CALL_BACKEND_H

#include "runtime/call/launch.h"

typedef struct Wishes Wishes;

struct Backend {
    bool on_device;       // a call's arrays are in the engine's device pool
    bool copies_targets;  // its launches fill the results of Kernel.permute from the targets themselves
    const Loader *loader; // of a built program's PTX; NULL on a CPU

    // ---- The life of a Call ----

    // Makes the call's `state` and `launches`. It fails through the call's arena, and `end` then follows.
    void (*begin)(Call *call);

    // Does all of one request, from bind_request() to deliver_results().
    plica_status (*call)(Call *call, const Request *request);

    // Gives up what an idle call should not keep. May be NULL.
    void (*trim)(Call *call);

    void (*end)(Call *call);

    // ---- The walk ----

    // Runs any node, but for plain Arithmetic unless the back end is `on_device`. It leaves to walk_step() those that
    // it has no way of its own for.
    plica_status (*run_step)(Call *call, const Node *node);

    // Whether a launch that the walk has passed may be yet to run, and so to fail.
    bool (*has_pending_launches)(const Call *call);

    // Is told that the walk has reached the end of a region. May be NULL.
    plica_status (*end_region)(Call *call);

    // May run all the nodes of a pipeline, and then sets `*ran`. May be NULL.
    plica_status (*run_pipeline)(Call *call, const Pipeline *pipeline, bool *ran);

    // Whether the serial loop that this IF has in both forms had better be walked.
    bool (*has_large_steps)(const Call *call, const Node *branch);

    // ---- Work on elements ----

    plica_status (*launch)(Launch *launch);

    // Fills in the result of a SORT or ARGSORT from its packed fields.
    plica_status (*sort)(Call *call, const Node *node, const Array *fields);

    // Copies between arrays of one shape and any strides, on either side. The host's side is done with on return.
    plica_status (*copy)(const Engine *engine, const Array *to, const Array *from);

    // Schedules a launch whose frame has been bound to made-up arrays, for plica_prepare() and plica_explain().
    void (*schedule_ahead)(Launch *launch);

    // Adds the schedules that a built program should have for such a launch, and the first time the general ones too.
    void (*wish)(Launch *launch, Wishes *wishes);
    // Whether the kernel needs WANT_SAME_BITS to give the JIT's bits. NULL if the back end does not promise them.
    bool (*groups_floats)(const Kernel *kernel);
};

static inline const Backend *backend_of(const Call *call) {
    return call->engine->backend;
}

#endif
