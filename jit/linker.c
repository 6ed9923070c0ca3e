#include "jit/linker.h"

#include "jit/machine.h"
#include "jit/perf.h"
#include "jit/symbols.h"

#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/OrcEE.h>
#include <string.h>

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

// llvm-c can attach gdb's listener only to this, the older of ORC's two linkers.
static LLVMOrcObjectLayerRef create_watched_layer(void *state, LLVMOrcExecutionSessionRef session, const char *triple) {
    (void)state, (void)triple;
    LLVMOrcObjectLayerRef layer = LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
    LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer, LLVMCreateGDBRegistrationListener());
    return layer;
}

// ORC only links here. Left to itself it would ask the processor for its features, which is slow in a virtual machine.
static plica_status start_linker(Linker *linker) {
    LLVMTargetMachineRef generic;
    plica_status status = create_target(LLVM_HOST_TRIPLE, "generic", "", &generic);
    if (status)
        return status;
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder,
                                                  LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(generic));
    if (linker->announces)
        LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, create_watched_layer, NULL);
    status = llvm_status(LLVMOrcCreateLLJIT(&linker->orc, builder));
    if (status)
        return status;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(linker->orc), ignore_error, NULL);
    return define_symbols(linker->orc);
}

static plica_status look_up(const Linker *linker, Stored object, const char *const *names, Code *code) {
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

plica_status linker_add(Linker *linker, Stored object, const char *const *names, Code *code,
                        LLVMOrcResourceTrackerRef *tracker) {
    plica_status status = linker->orc ? PLICA_OK : start_linker(linker);
    if (status)
        return status;
    *tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(linker->orc));
    LLVMMemoryBufferRef bytes = LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes, object.size, "plica");
    status = llvm_status(LLVMOrcLLJITAddObjectFileWithRT(linker->orc, *tracker, bytes));
    status = status ? status : look_up(linker, object, names, code);
    if (status)
        linker_remove(linker, *tracker);
    return status;
}

void linker_remove(const Linker *linker, LLVMOrcResourceTrackerRef tracker) {
    LLVMConsumeError(LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(linker->orc)));
}

void linker_end(const Linker *linker) {
    if (linker->orc)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(linker->orc));
}
