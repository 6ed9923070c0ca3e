#include "jit/machine.h"

#include "jit/cpu/cpu.h"
#include "jit/host.h"
#include "jit/libdevice.h"
#include "lib/base/numbers.h"
#include "lib/base/processor.h"
#include "lib/base/reserve.h"
#include "lib/base/stack.h"

#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// The emitter has vectorised and unrolled already; default<O3> would take seven times as long and gain nothing.
static const char PASSES[] =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce,loop-mssa(licm),early-cse)";

// InstCombine, LICM, the schedulers and the register allocator each take time that grows with the square of a kernel's
// size. Past this many instructions they would take several seconds, so the code is made in haste, and may run five
// times slower. A stencil of 21 by 21 is still below it.
enum { MOST_OPTIMISED = 60000 };
// This many constants slow LLVM down as much, since each is hoisted out of the loop and then competes for a register.
enum { MOST_CONSTANTS = 8000 };
static const char HASTY_PASSES[] = "function(sroa,early-cse,adce)";

// PTX is compiled again by the driver, which takes longer than any of this.
static const char PTX_PASSES[] = "default<O2>";

// The bytes that LLVM may take, at about twice the most that was seen with the long programs of bench/limits.
enum {
    LEAST_RESERVE = 8 << 20,
    PER_NODE = 32 << 10,             // for emitting
    PER_COST = 1 << 10,              // for emitting, in addition: by each unit of the nodes' cost
    PER_INSTRUCTION = 8 << 10,       // for optimising and generating code
    PER_HASTY_INSTRUCTION = 3 << 10, // for the same with HASTY_PASSES
    FOR_LIBDEVICE = 64 << 20,
};

plica_status reserve_for_llvm(int64_t bytes) {
    return has_reserve(LEAST_RESERVE + bytes)
               ? PLICA_OK
               : error_set(PLICA_ERROR_MEMORY, "out of memory while compiling, which needs %" PRId64 " MiB in reserve",
                           (LEAST_RESERVE + bytes) >> 20);
}

plica_status llvm_status(LLVMErrorRef error) {
    if (!error)
        return PLICA_OK;
    char *message = LLVMGetErrorMessage(error);
    error_set(PLICA_ERROR_INTERNAL, "internal error in LLVM: %s", message);
    LLVMDisposeErrorMessage(message);
    return PLICA_ERROR_INTERNAL;
}

plica_status message_status(bool failed, char *message) {
    if (failed)
        error_set(PLICA_ERROR_INTERNAL, "internal error in LLVM: %s", message);
    LLVMDisposeMessage(message);
    return failed ? PLICA_ERROR_INTERNAL : PLICA_OK;
}

static void register_target(void) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

plica_status create_target(const char *triple, const char *cpu, const char *features, LLVMTargetMachineRef *machine) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_target);
    char *message = NULL;
    LLVMTargetRef target;
    bool failed = LLVMGetTargetFromTriple(triple, &target, &message);
    if (!failed)
        *machine = LLVMCreateTargetMachine(target, triple, cpu, features, LLVMCodeGenLevelLess, LLVMRelocPIC,
                                           LLVMCodeModelSmall);
    return message_status(failed, message);
}

static void register_ptx(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

// PTX 8.1 lets a kernel have 32 KiB of parameters.
static plica_status create_ptx_machine(Machine *machine) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_ptx);
    machine->isa = ISA_PTX;
    machine->target =
        LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), "nvptx64-nvidia-cuda", PTX_PROCESSOR, "+ptx81",
                                LLVMCodeGenLevelDefault, LLVMRelocDefault, LLVMCodeModelDefault);
    return PLICA_OK;
}

plica_status machine_create(const char *cpu, Machine *machine) {
    if (cpu && !strcmp(cpu, PTX_PROCESSOR))
        return create_ptx_machine(machine);
#if defined(__x86_64__)
    // A virtual machine may hide SSE4.2 even where the processor has it.
    if (!processor_has(EXTENSIONS_SSE4))
        return error_set(PLICA_ERROR_DEVICE, "this processor lacks SSE4.2, which Plica needs");
#endif
    find_level(cpu, &machine->isa);
    char *name = LLVMGetHostCPUName(), *features = host_features();
    plica_status status = create_target(LLVM_HOST_TRIPLE, cpu ? cpu : name, cpu ? "" : features, &machine->target);
    LLVMDisposeMessage(name);
    LLVMDisposeMessage(features);
    return status;
}

typedef struct ModuleBuild {
    const Machine *machine;
    const CodeRequest *request;
    Arena arena;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    unsigned phases;
    bool in_haste;
    plica_status diagnosed;
} ModuleBuild;

// llvm-c tells the size of a frame only in a warning.
static void warn_of_large_frames(LLVMModuleRef module) {
    char bytes[16];
    snprintf(bytes, sizeof bytes, "%d", USUAL_FRAME);
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function))
            LLVMAddTargetDependentFunctionAttr(function, "warn-stack-size", bytes);
}

static void note_frame(const CodeRequest *request, const char *warning) {
    static const char opening[] = "stack frame size (";
    const char *found = strstr(warning, opening);
    if (found && request->frame_bytes)
        *request->frame_bytes = larger(*request->frame_bytes, strtoll(found + strlen(opening), NULL, 10));
}

// Without a handler LLVM prints, and exits after an error.
static void diagnose(LLVMDiagnosticInfoRef info, void *state) {
    ModuleBuild *m = state;
    LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(info);
    if (severity == LLVMDSError) {
        m->diagnosed = message_status(true, LLVMGetDiagInfoDescription(info));
    } else if (severity == LLVMDSWarning) {
        char *warning = LLVMGetDiagInfoDescription(info);
        note_frame(m->request, warning);
        LLVMDisposeMessage(warning);
    }
}

static void describe_target(const ModuleBuild *m) {
    char *triple = LLVMGetTargetMachineTriple(m->machine->target);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(m->machine->target);
    LLVMSetTarget(m->module, triple);
    LLVMSetModuleDataLayout(m->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMDisposeMessage(triple);
}

static void emit(void *state) {
    ModuleBuild *m = state;
    const CodeRequest *request = m->request;
    if (!request->kernel)
        m->phases = emit_gpu_routine(&m->arena, m->module, m->builder, request->routine, request->names);
    else if (m->machine->isa == ISA_PTX)
        m->phases =
            emit_gpu_kernel(&m->arena, m->module, m->builder, request->kernel, request->schedule, request->names);
    else
        m->phases = emit_cpu_kernel(&m->arena, m->module, m->builder, m->machine->isa, request->kernel,
                                    request->schedule, request->names);
}

static bool takes_float_constants(LLVMValueRef step) {
    bool is_arithmetic = LLVMIsABinaryOperator(step);
    LLVMValueRef constants = is_arithmetic ? LLVMIsAConstantDataVector(LLVMGetOperand(step, 1)) : NULL;
    return constants && LLVMIsAConstantFP(LLVMGetAggregateElement(constants, 0));
}

// Sets `in_haste`, and makes sure of the memory for what follows.
static plica_status size_up(ModuleBuild *m) {
    LLVMModuleRef module = m->module;
    int64_t count = 0, constants = 0;
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
            for (LLVMValueRef step = LLVMGetFirstInstruction(block); step; step = LLVMGetNextInstruction(step))
                count++, constants += takes_float_constants(step);
    bool is_ptx = m->machine->isa == ISA_PTX;
    m->in_haste = !is_ptx && (count > MOST_OPTIMISED || constants > MOST_CONSTANTS);
    int64_t each = m->in_haste ? PER_HASTY_INSTRUCTION : PER_INSTRUCTION;
    return reserve_for_llvm(count * each + (is_ptx ? FOR_LIBDEVICE : 0));
}

// The default level schedules a second time, which adds a tenth to compiling. Only much arithmetic repays that.
static LLVMCodeGenOptLevel effort(const ModuleBuild *m) {
    enum { MUCH_ARITHMETIC = 64 };
    if (m->in_haste)
        return LLVMCodeGenLevelNone;
    Weight weight = m->machine->isa == ISA_PTX ? (Weight){0} : m->request->kernel->weight;
    return weight.loops || weight.cost >= MUCH_ARITHMETIC ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelLess;
}

static LLVMTargetMachineRef copy_at_level(LLVMTargetMachineRef target, LLVMCodeGenOptLevel level) {
    char *triple = LLVMGetTargetMachineTriple(target), *cpu = LLVMGetTargetMachineCPU(target);
    char *features = LLVMGetTargetMachineFeatureString(target);
    LLVMTargetMachineRef copy = LLVMCreateTargetMachine(LLVMGetTargetMachineTarget(target), triple, cpu, features,
                                                        level, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(triple);
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(features);
    return copy;
}

static plica_status optimise_module(const ModuleBuild *m) {
    char *message = NULL;
    bool broken = LLVMVerifyModule(m->module, LLVMReturnStatusAction, &message);
    plica_status status = message_status(broken, message);
    bool ptx = m->machine->isa == ISA_PTX;
    status = status || !ptx ? status : link_libdevice(m->module);
    if (status)
        return status;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    const char *passes = ptx ? PTX_PASSES : m->in_haste ? HASTY_PASSES : PASSES;
    status = llvm_status(LLVMRunPasses(m->module, passes, m->machine->target, options));
    LLVMDisposePassBuilderOptions(options);
    return status;
}

static plica_status generate(const ModuleBuild *m, LLVMMemoryBufferRef *bytes) {
    char *text = NULL;
    if (m->request->product == PRODUCT_EMITTED || m->request->product == PRODUCT_LLVM) {
        text = LLVMPrintModuleToString(m->module);
        *bytes = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
        return message_status(false, text);
    }
    LLVMCodeGenFileType type =
        m->request->product == PRODUCT_OBJECT && m->machine->isa != ISA_PTX ? LLVMObjectFile : LLVMAssemblyFile;
    if (type == LLVMObjectFile)
        warn_of_large_frames(m->module);
    LLVMCodeGenOptLevel level = effort(m);
    LLVMTargetMachineRef usual = m->machine->target;
    LLVMTargetMachineRef target = level == LLVMCodeGenLevelLess ? usual : copy_at_level(usual, level);
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(target, m->module, type, &text, bytes);
    if (target != usual)
        LLVMDisposeTargetMachine(target);
    return message_status(failed, text);
}

plica_status machine_make(const Machine *machine, const CodeRequest *request, LLVMMemoryBufferRef *bytes,
                          unsigned *phases) {
    Weight weight = request->kernel ? request->kernel->weight : (Weight){0};
    plica_status status = reserve_for_llvm((int64_t)weight.nodes * PER_NODE + (int64_t)weight.cost * PER_COST);
    if (status)
        return status;
    LLVMContextRef context = LLVMContextCreate();
    ModuleBuild m = {machine, request, .module = LLVMModuleCreateWithNameInContext("plica", context)};
    m.builder = LLVMCreateBuilderInContext(context);
    LLVMContextSetDiagnosticHandler(context, diagnose, &m);
    describe_target(&m);
    *bytes = NULL;
    status = arena_try(&m.arena, emit, &m);
    status = status ? status : size_up(&m);
    status = status || request->product == PRODUCT_EMITTED ? status : optimise_module(&m);
    status = status ? status : generate(&m, bytes);
    status = status ? status : m.diagnosed;
    if (status && *bytes)
        LLVMDisposeMemoryBuffer(*bytes);
    *phases = m.phases;
    LLVMDisposeBuilder(m.builder);
    LLVMDisposeModule(m.module);
    LLVMContextDispose(context);
    arena_free(&m.arena);
    return status;
}
