#include "jit/linker.h"

#include "jit/machine.h"
#include "jit/perf.h"
#include "jit/target/symbols.h"

#include <errno.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/OrcEE.h>
#include <string.h>

// Without this ORC would print the error.
static void keep_cause(void *state, LLVMErrorRef error) {
    Linker *linker = state;
    if (linker->cause)
        LLVMConsumeError(error);
    else
        linker->cause = error;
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

// ---- Memory for sections ----

// Code and constants share pages. A kernel has no variables, and its table of addresses is complete before it runs.
static uint8_t *place_code(void *linker, uintptr_t bytes, unsigned alignment, unsigned number, const char *name) {
    (void)number, (void)name;
    return fill_pages(((Linker *)linker)->filling, bytes, alignment);
}

static uint8_t *place_data(void *linker, uintptr_t bytes, unsigned alignment, unsigned number, const char *name,
                           LLVMBool is_constant) {
    (void)is_constant;
    return place_code(linker, bytes, alignment, number, name);
}

// linker_add() and linker_remove() see to the pages, so that a refusal need not pass through LLVM.
static void *begin_object(void *linker) {
    return linker;
}

static LLVMBool finish_object(void *linker, char **message) {
    (void)linker, (void)message;
    return false;
}

static void do_nothing(void *linker) {
    (void)linker;
}

// Only this, the older of ORC's two linkers, lets llvm-c give it memory or attach gdb's listener.
static LLVMOrcObjectLayerRef create_layer(void *linker, LLVMOrcExecutionSessionRef session, const char *triple) {
    (void)triple;
    LLVMOrcObjectLayerRef layer = LLVMOrcCreateRTDyldObjectLinkingLayerWithMCJITMemoryManagerLikeCallbacks(
        session, linker, begin_object, do_nothing, place_code, place_data, finish_object, do_nothing);
    if (((Linker *)linker)->announces)
        LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer, LLVMCreateGDBRegistrationListener());
    return layer;
}

// ---- Linking ----

// ORC only links here. Left to itself it would ask the processor for its features, which is slow in a virtual machine.
static plica_status start_linker(Linker *linker) {
    LLVMTargetMachineRef generic;
    plica_status status = create_target(LLVM_HOST_TRIPLE, "generic", "", &generic);
    if (status)
        return status;
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder,
                                                  LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(generic));
    LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, create_layer, linker);
    status = llvm_status(LLVMOrcCreateLLJIT(&linker->orc, builder));
    if (status)
        return status;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(linker->orc), keep_cause, linker);
    return define_symbols(linker->orc);
}

static plica_status look_up(const Linker *linker, ObjectCode object, const char *const *names, Code *code) {
    plica_status status = PLICA_OK;
    for (Phase phase = 0; phase < PHASE_COUNT && !status; phase++) {
        LLVMOrcExecutorAddress address = 0;
        if (object.phases >> phase & 1)
            status = llvm_status(LLVMOrcLLJITLookup(linker->orc, &address, names[phase]));
        if (address && linker->announces)
            tell_perf(object, names[phase], address);
        memcpy(&code->phases[phase], &address, sizeof address);
    }
    return status;
}

static plica_status link_object(Linker *linker, ObjectCode object, const char *const *names, Code *code,
                                LLVMOrcResourceTrackerRef tracker) {
    LLVMMemoryBufferRef bytes = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes, object.size, "plica");
    plica_status status = llvm_status(LLVMOrcLLJITAddObjectFileWithRT(linker->orc, tracker, bytes));
    status = status ? status : look_up(linker, object, names, code);
    if (linker->cause)
        status = llvm_status(linker->cause);
    linker->cause = NULL;
    return status;
}

static plica_status report_refusal(void) {
    return errno == ENOMEM ? error_set(PLICA_ERROR_MEMORY, "out of memory, or of mappings, for machine code")
                           : error_set(PLICA_ERROR_DEVICE, "the system does not let this process make machine code: %s",
                                       strerror(errno));
}

// A relocation may add a stub and an address to the sections, which together are smaller than two of it.
static size_t most_linked_bytes(ObjectCode object) {
    return 2 * object.size;
}

plica_status linker_add(Linker *linker, ObjectCode object, const char *const *names, Code *code, Linkage *linkage) {
    plica_status status = linker->orc ? PLICA_OK : start_linker(linker);
    if (status)
        return status;
    if (!take_pages(&linker->slabs, most_linked_bytes(object), &linkage->pages))
        return report_refusal();
    linker->filling = &linkage->pages;
    linkage->tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(linker->orc));
    status = link_object(linker, object, names, code, linkage->tracker);
    if (!status && !seal_pages(&linkage->pages))
        status = report_refusal();
    if (status)
        linker_remove(linker, linkage);
    return status;
}

void linker_remove(Linker *linker, const Linkage *linkage) {
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(linkage->tracker));
    LLVMOrcReleaseResourceTracker(linkage->tracker);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(linker->orc)));
    release_pages(&linker->slabs, &linkage->pages);
}

void linker_end(const Linker *linker) {
    if (linker->orc)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(linker->orc));
}
