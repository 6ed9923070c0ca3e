// Links each kernel's object file into the process with ORC, under a tracker that can take it out again.
#include "jit/jit.h"

#include "jit/machine.h"
#include "jit/symbols.h"

#include <llvm-c/LLJIT.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct Jit {
    pthread_mutex_t lock; // guards all the rest
    char cpu[16];         // empty for this machine's
    Machine machine;
    LLVMOrcLLJITRef orc;
    unsigned serial; // makes names unique
};

plica_status jit_create(const char *cpu, Jit **jit) {
    Isa isa;
    if (!find_level(cpu, &isa))
        return error_set(
            PLICA_ERROR_ARGUMENT,
            "PLICA_CPU is \"%s\", but must be one of x86-64-v2, x86-64-v3 and x86-64-v4 that this machine can run",
            cpu);
    *jit = calloc(1, sizeof(Jit));
    if (!*jit)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    snprintf((*jit)->cpu, sizeof(*jit)->cpu, "%s", cpu ? cpu : "");
    pthread_mutex_init(&(*jit)->lock, NULL);
    return PLICA_OK;
}

void jit_destroy(Jit *jit) {
    if (!jit)
        return;
    if (jit->orc)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(jit->orc));
    if (jit->machine.target)
        LLVMDisposeTargetMachine(jit->machine.target);
    pthread_mutex_destroy(&jit->lock);
    free(jit);
}

// The look-up that fails reports the same error; without this ORC would print it.
static void ignore_error(void *state, LLVMErrorRef error) {
    (void)state;
    LLVMConsumeError(error);
}

static plica_status define_symbols(LLVMOrcLLJITRef orc) {
    LLVMOrcCSymbolMapPair pairs[symbol_count];
    for (int at = 0; at < symbol_count; at++) {
        LLVMJITSymbolFlags flags = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
        pairs[at].Name = LLVMOrcLLJITMangleAndIntern(orc, symbols[at].name);
        pairs[at].Sym = (LLVMJITEvaluatedSymbol){(LLVMOrcExecutorAddress)symbols[at].address, flags};
    }
    return llvm_status(
        LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(orc), LLVMOrcAbsoluteSymbols(pairs, (size_t)symbol_count)));
}

static plica_status start_linker(Jit *jit) {
    if (jit->orc)
        return PLICA_OK;
    plica_status status = llvm_status(LLVMOrcCreateLLJIT(&jit->orc, NULL));
    if (status)
        return status;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit->orc), ignore_error, NULL);
    return define_symbols(jit->orc);
}

typedef struct Build {
    Order order;
    char names[PHASE_COUNT][sizeof(KernelName) + 32];
    LLVMMemoryBufferRef bytes;
    unsigned phases;
} Build;

static plica_status make(Jit *jit, Build *build) {
    static const char *const suffixes[PHASE_COUNT] = {"", "_reduce", "_combine"};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        snprintf(build->names[phase], sizeof build->names[phase],
                 build->order.product == PRODUCT_OBJECT ? "%s%s.%u" : "%s%s", kernel_name(build->order.kernel).text,
                 suffixes[phase], jit->serial);
        build->order.names[phase] = build->names[phase];
    }
    jit->serial++;
    plica_status status = jit->machine.target ? PLICA_OK : machine_create(*jit->cpu ? jit->cpu : NULL, &jit->machine);
    return status ? status : machine_make(&jit->machine, &build->order, &build->bytes, &build->phases);
}

static plica_status look_up(const Jit *jit, const Build *build, Code *code) {
    plica_status status = PLICA_OK;
    for (Phase phase = 0; phase < PHASE_COUNT && !status; phase++) {
        LLVMOrcExecutorAddress address = 0;
        if (build->phases >> phase & 1)
            status = llvm_status(LLVMOrcLLJITLookup(jit->orc, &address, build->names[phase]));
        memcpy(&code->phases[phase], &address, sizeof address);
    }
    return status;
}

static void unlink_code(const Jit *jit, LLVMOrcResourceTrackerRef tracker) {
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit->orc)));
}

static plica_status link_code(Jit *jit, const Build *build, Code *code, Linked **linked) {
    plica_status status = start_linker(jit);
    if (status) {
        LLVMDisposeMemoryBuffer(build->bytes);
        return status;
    }
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit->orc));
    status = llvm_status(LLVMOrcLLJITAddObjectFileWithRT(jit->orc, tracker, build->bytes));
    status = status ? status : look_up(jit, build, code);
    if (status)
        unlink_code(jit, tracker);
    *linked = status ? NULL : (Linked *)tracker;
    return status;
}

plica_status jit_compile(Jit *jit, const Plan *plan, const Kernel *kernel, const Variant *variant, Code *code,
                         Linked **linked) {
    Build build = {.order = {plan, kernel, variant, .product = PRODUCT_OBJECT}};
    pthread_mutex_lock(&jit->lock);
    plica_status status = make(jit, &build);
    status = status ? status : link_code(jit, &build, code, linked);
    pthread_mutex_unlock(&jit->lock);
    return status;
}

void jit_release(Jit *jit, Linked *linked) {
    pthread_mutex_lock(&jit->lock);
    unlink_code(jit, (LLVMOrcResourceTrackerRef)linked);
    pthread_mutex_unlock(&jit->lock);
}

plica_status jit_list(Jit *jit, const Plan *plan, const Kernel *kernel, const Variant *variant, plica_listing listing,
                      FILE *out) {
    Build build = {
        .order = {plan, kernel, variant, .product = listing == PLICA_LLVM ? PRODUCT_LLVM : PRODUCT_ASSEMBLY}};
    pthread_mutex_lock(&jit->lock);
    plica_status status = make(jit, &build);
    pthread_mutex_unlock(&jit->lock);
    if (status)
        return status;
    fwrite(LLVMGetBufferStart(build.bytes), 1, LLVMGetBufferSize(build.bytes), out);
    LLVMDisposeMemoryBuffer(build.bytes);
    return PLICA_OK;
}
