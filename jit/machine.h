// LLVM's optimiser and code generator for one target: from a kernel to an object file or a listing.
#ifndef PLICA_JIT_MACHINE_H
#define PLICA_JIT_MACHINE_H

#include "jit/gpu/gpu.h"

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>

// For one thread at a time.
typedef struct Machine {
    LLVMTargetMachineRef target;
    Isa isa;
} Machine;

// Takes LLVM's names. A `triple` other than LLVM_HOST_TRIPLE is for the caller to register.
plica_status create_target(const char *triple, const char *cpu, const char *features, LLVMTargetMachineRef *machine);

// Every driver since CUDA 12.1 compiles this for its own device.
#define PTX_PROCESSOR "sm_80"

// `cpu` is NULL for this machine's, or PTX_PROCESSOR.
plica_status machine_create(const char *cpu, Machine *machine);

typedef enum Product {
    PRODUCT_EMITTED, // LLVM's IR as the emitter leaves it
    PRODUCT_LLVM,    // the same once it is optimised
    PRODUCT_ASSEMBLY,
    PRODUCT_OBJECT,
} Product;

// What to compile, and into what form.
typedef struct CodeRequest {
    const Kernel *kernel;
    const Schedule *schedule;
    const char *names[PHASE_COUNT];
    Product product;
    Routine routine;      // if there is no kernel
    int64_t *frame_bytes; // unless NULL, is raised to the largest stack frame that is over USUAL_FRAME
} CodeRequest;

// The caller disposes of `*bytes`. `*phases` has a bit for each function made.
plica_status machine_make(const Machine *machine, const CodeRequest *request, LLVMMemoryBufferRef *bytes,
                          unsigned *phases);

// LLVM ends the process when malloc() fails. So each entry into it comes after this, which gives PLICA_ERROR_MEMORY
// unless there is room for a small kernel and for `bytes` more.
plica_status reserve_for_llvm(int64_t bytes);

// PLICA_OK, or else takes `error`'s message for this thread's.
plica_status llvm_status(LLVMErrorRef error);

// Likewise. It takes over `message`, which LLVM may set even when nothing failed.
plica_status message_status(bool failed, char *message);

#endif
