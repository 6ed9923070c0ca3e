#ifndef PLICA_API_CONTEXT_H
#define PLICA_API_CONTEXT_H

#include "runtime/call/executable.h"
#include "runtime/cpu/tuning.h"
#include "runtime/cuda/tuning.h"

struct plica_context {
    atomic_int holders; // its creator and its programs, on any thread
    Engine engine;
    Tuning tuning;
    GpuTuning gpu_tuning;
    SwitchSet disabled;
    _Atomic(Binding *) bindings; // the latest first; added to by any thread, and never changed
    char path[];                 // the folders that `import` searches
};

// Takes a hold on `*context`, first making NULL the process's default. plica_context_free() gives it up.
plica_status hold_context(plica_context **context);

// What `print` calls in the programs that are made now; NULL for standard error.
const Binding *context_printer(plica_context *context);

#endif
