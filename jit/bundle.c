// Each variant is compiled just as the JIT would compile it. One more module holds the rest:
//
//     static const Addresses table[] = {...};
//     plica_status NAME_load(plica_context *context, plica_program **program) {
//         return plica_load(image_stamp, image, table, context, program);
//     }
#include "jit/bundle.h"

#include "jit/elf.h"
#include "jit/key.h"
#include "jit/machine.h"
#include "lib/base/forks.h"

#include <string.h>

typedef struct BundledCode {
    Key key;
    Isa isa;
    BuiltCode code;
    const char *names[PHASE_COUNT];
    Bytes bytes; // an object file, or PTX
} BundledCode;

struct Bundle {
    Arena *arena;
    Machine machines[ISA_COUNT];
    LIST(BundledCode) pieces;
    LLVMTargetMachineRef generic; // for the last module, which must run on any processor to say that it cannot
    LLVMContextRef context;
    LLVMBuilderRef builder;
    LLVMMemoryBufferRef made; // until it has been copied
};

Bundle *bundle_begin(Arena *arena) {
    Bundle *bundle = NEW(arena, Bundle);
    bundle->arena = arena;
    return bundle;
}

void bundle_end(Bundle *bundle) {
    if (!bundle)
        return;
    for (Isa isa = 0; isa < ISA_COUNT; isa++)
        LLVMDisposeTargetMachine(bundle->machines[isa].target);
    LLVMDisposeTargetMachine(bundle->generic);
    LLVMDisposeMemoryBuffer(bundle->made);
    LLVMDisposeBuilder(bundle->builder);
    LLVMContextDispose(bundle->context);
}

static void require(const Bundle *bundle, plica_status status) {
    if (status)
        arena_fail(bundle->arena, status);
}

static Bytes keep_made(Bundle *bundle) {
    size_t size = LLVMGetBufferSize(bundle->made);
    Bytes bytes = {arena_copy(bundle->arena, LLVMGetBufferStart(bundle->made), size), (int)size};
    LLVMDisposeMemoryBuffer(bundle->made);
    bundle->made = NULL;
    return bytes;
}

// ---- Kernels ----

static const Machine *machine_for(Bundle *bundle, Isa isa) {
    Machine *machine = &bundle->machines[isa];
    const char *level = instruction_sets[isa].level;
    if (!machine->target) {
        require(bundle, reserve_for_llvm(0));
        require(bundle, machine_create(isa == ISA_PTX ? PTX_PROCESSOR : level ? level : "generic", machine));
        machine->isa = isa; // which this processor may lack
    }
    return machine;
}

static BuiltCode add_piece(Bundle *bundle, Isa isa, Key key, CodeRequest request) {
    EACH (known, bundle->pieces)
        if (known.isa == isa && !memcmp(&known.key, &key, sizeof key))
            return known.code;
    BundledCode piece = {key, isa, {.row = bundle->pieces.count}};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        request.names[phase] = piece.names[phase] =
            isa == ISA_PTX ? PTX_NAMES[phase]
                           : arena_format(bundle->arena, "%.64s_%s.%s.%d", request.kernel->function->signature.name,
                                          kernel_name(request.kernel).text, PTX_NAMES[phase], piece.code.row);
    request.product = PRODUCT_OBJECT;
    request.frame_bytes = &piece.code.frame_bytes;
    LLVMMemoryBufferRef made;
    const Machine *machine = machine_for(bundle, isa);
    hold_forks(); // or the child would inherit LLVM's locks
    plica_status status = machine_make(machine, &request, &made, &piece.code.phases);
    allow_forks();
    require(bundle, status);
    bundle->made = made;
    piece.bytes = keep_made(bundle);
    PUSH(bundle->arena, bundle->pieces, piece);
    return piece.code;
}

BuiltCode bundle_kernel(Bundle *bundle, Isa isa, const Kernel *kernel, const Schedule *schedule) {
    return add_piece(bundle, isa, kernel_key(kernel, schedule), (CodeRequest){kernel, schedule});
}

BuiltCode bundle_routine(Bundle *bundle, Routine routine) {
    Key key = key_extend((Key){0}, &routine, sizeof routine);
    return add_piece(bundle, ISA_PTX, key, (CodeRequest){.routine = routine});
}

// ---- The table and the loader ----

static LLVMValueRef add_constant(LLVMModuleRef module, LLVMValueRef value) {
    LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(value), "");
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

// A zero byte follows them.
static LLVMValueRef add_bytes(LLVMModuleRef module, const char *bytes, size_t count) {
    return add_constant(module, LLVMConstStringInContext2(LLVMGetModuleContext(module), bytes, count, false));
}

static LLVMValueRef add_function(LLVMModuleRef module, const char *name, unsigned pointer_count) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0),
                pointers[] = {pointer, pointer, pointer, pointer, pointer};
    return LLVMAddFunction(module, name,
                           LLVMFunctionType(LLVMInt32TypeInContext(context), pointers, pointer_count, false));
}

static LLVMValueRef add_table(const Bundle *bundle, LLVMModuleRef module) {
    LLVMTypeRef pointer = LLVMPointerTypeInContext(bundle->context, 0);
    LIST(LLVMValueRef) table = {0};
    EACH (piece, bundle->pieces)
        for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
            LLVMValueRef address = LLVMConstNull(pointer);
            if (piece.isa == ISA_PTX && !phase)
                address = add_bytes(module, piece.bytes.items, (size_t)piece.bytes.count);
            else if (piece.isa != ISA_PTX && piece.code.phases >> phase & 1)
                address = add_function(module, piece.names[phase], 1);
            PUSH(bundle->arena, table, address);
        }
    return add_constant(module, LLVMConstArray2(pointer, table.items, (uint64_t)table.count));
}

static void add_loader(Bundle *bundle, LLVMModuleRef module, const char *name, Bytes image) {
    LLVMValueRef loader = add_function(module, name, 2);
    LLVMValueRef arguments[] = {add_bytes(module, image_stamp, strlen(image_stamp)),
                                add_bytes(module, image.items, (size_t)image.count), add_table(bundle, module),
                                LLVMGetParam(loader, 0), LLVMGetParam(loader, 1)};
    LLVMValueRef load = add_function(module, "plica_load", COUNT_OF(arguments));
    bundle->builder = LLVMCreateBuilderInContext(bundle->context);
    LLVMPositionBuilderAtEnd(bundle->builder, LLVMAppendBasicBlockInContext(bundle->context, loader, ""));
    LLVMBuildRet(bundle->builder, LLVMBuildCall2(bundle->builder, LLVMGlobalGetValueType(load), load, arguments,
                                                 COUNT_OF(arguments), ""));
}

Bytes bundle_finish(Bundle *bundle, const char *loader, Bytes image) {
    enum { RESERVE_PER_BYTE = 8 };
    ObjectFiles files = {0};
    int64_t constant_bytes = image.count;
    EACH (piece, bundle->pieces)
        if (piece.isa == ISA_PTX)
            constant_bytes += piece.bytes.count;
        else
            PUSH(bundle->arena, files, piece.bytes);
    require(bundle, reserve_for_llvm(constant_bytes * RESERVE_PER_BYTE));
    require(bundle, create_target(LLVM_HOST_TRIPLE, "generic", "", &bundle->generic));
    bundle->context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("plica", bundle->context);
    LLVMSetTarget(module, LLVM_HOST_TRIPLE);
    add_loader(bundle, module, loader, image);
    char *message = NULL;
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(bundle->generic, module, LLVMObjectFile, &message, &bundle->made);
    require(bundle, message_status(failed, message));
    PUSH(bundle->arena, files, keep_made(bundle));
    return join_objects(bundle->arena, files, loader);
}
