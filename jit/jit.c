// Finds a kernel's code by its key: in memory, or else on disk, or else by compiling it.
#include "jit/jit.h"

#include "jit/linker.h"
#include "jit/machine.h"
#include "lib/base/forks.h"
#include "lib/base/reserve.h"
#include "lib/base/setting.h"
#include "lib/base/stack.h"

#include <pthread.h>
#include <search.h>

enum { RESERVE_FOR_FREEING = 1 << 20, RESERVE_PER_OBJECT_BYTE = 16 };

struct Linked {
    Key key; // first, so that a key can stand for it in the tree
    int holders;
    Code code;
    int64_t frame_bytes;
    Key fingerprint; // as in ObjectCode
    Linkage linkage; // on a CPU
    void *module;    // on a GPU
};

struct Jit {
    pthread_mutex_t lock; // guards all the rest, and each Linked
    char cpu[16];         // empty for this machine's
    Machine machine;
    Linker linker;
    const Loader *loader; // for a GPU, in place of the linker
    Linked *routines[TASK_COUNT][PLICA_F64 + 1];
    Disk disk;
    void *in_memory; // a tsearch() tree of Linked
    JitCounts counts;
    bool verifies; // every kernel that is found in a cache is emitted again, and compared
};

// ---- Locking ----

// fork() waits for the threads that are inside LLVM, or the child would inherit their locks.
static void lock(Jit *jit) {
    hold_forks();
    pthread_mutex_lock(&jit->lock);
}

static void unlock(Jit *jit) {
    pthread_mutex_unlock(&jit->lock);
    allow_forks();
}

// ---- Beginning and ending ----

static plica_status new_jit(const char *cpu, const char *cache, Jit **jit) {
    plica_status status = reserve_for_llvm(0);
    if (status)
        return status;
    *jit = allocate_zeroed(sizeof(Jit));
    if (!*jit)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    **jit = (Jit){PTHREAD_MUTEX_INITIALIZER, .linker.announces = setting_is_on("PLICA_SYMBOLS")};
    (*jit)->verifies = setting_is_on("PLICA_VERIFY_CACHE");
    snprintf((*jit)->cpu, sizeof(*jit)->cpu, "%s", cpu ? cpu : "");
    lock(*jit);
    disk_init(&(*jit)->disk, cache, cpu);
    unlock(*jit);
    return PLICA_OK;
}

plica_status jit_create(const char *cpu, const char *cache, Jit **jit) {
    plica_status status = check_level(cpu);
    return status ? status : new_jit(cpu, cache, jit);
}

plica_status jit_create_ptx(const char *cache, const Loader *loader, Jit **jit) {
    plica_status status = new_jit(PTX_PROCESSOR, cache, jit);
    if (!status)
        (*jit)->loader = loader;
    return status;
}

static int compare_keys(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Key));
}

static void forget(Jit *jit, Linked *linked) {
    tdelete(linked, &jit->in_memory, compare_keys);
    free(linked);
}

static void unload(Jit *jit, Linked *linked) {
    if (jit->loader)
        jit->loader->unload(linked->module);
    else
        linker_remove(&jit->linker, &linked->linkage);
    forget(jit, linked);
    jit->counts.held--;
}

// Even freeing takes LLVM some memory. Code that it could not free for want of that is still in the tree.
static plica_status end_llvm(void *state) {
    Jit *jit = state;
    if (!has_reserve(RESERVE_FOR_FREEING))
        return PLICA_ERROR_MEMORY;
    while (jit->in_memory)
        unload(jit, *(Linked **)jit->in_memory);
    linker_end(&jit->linker);
    if (jit->machine.target)
        LLVMDisposeTargetMachine(jit->machine.target);
    return PLICA_OK;
}

void jit_destroy(Jit *jit) {
    if (!jit)
        return;
    lock(jit);
    if (jit->in_memory || jit->linker.orc || jit->machine.target)
        run_with_stack(SHALLOW_STACK, end_llvm, jit);
    unlock(jit);
    free(jit);
}

JitCounts jit_counts(Jit *jit) {
    lock(jit);
    JitCounts counts = jit->counts;
    unlock(jit);
    return counts;
}

// ---- Making code ----

// A request, with its key and the memory for its names.
typedef struct Build {
    CodeRequest request;
    Key key;
    Key fingerprint; // as in ObjectCode
    char names[PHASE_COUNT][160];
} Build;

static void name_phases(Build *build, const char *stem, const char *ending) {
    static const char *const suffixes[PHASE_COUNT] = {"", "_reduce", "_combine"};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        snprintf(build->names[phase], sizeof build->names[phase], "%s%s%s", stem, suffixes[phase], ending);
        build->request.names[phase] = build->names[phase];
    }
}

// The key makes the names unique. Code that a debugger will show is named after its place in the program, and so is
// shared only with kernels that have the same.
static void name_object(const Jit *jit, Build *build) {
    const CodeRequest *request = &build->request;
    char stem[100], ending[sizeof(KeyText) + 1];
    if (jit->linker.announces)
        snprintf(stem, sizeof stem, "%.64s_%s", request->kernel->function->signature.name,
                 kernel_name(request->kernel).text);
    else
        snprintf(stem, sizeof stem, "%s", skeleton_name(request->kernel));
    build->key = key_extend(build->key, stem, strlen(stem));
    snprintf(ending, sizeof ending, "_%s", key_text(build->key).text);
    name_phases(build, stem, ending);
}

static plica_status make(Jit *jit, const CodeRequest *request, LLVMMemoryBufferRef *bytes, unsigned *phases) {
    plica_status status = PLICA_OK;
    if (!jit->machine.target) {
        status = reserve_for_llvm(0);
        status = status ? status : machine_create(*jit->cpu ? jit->cpu : NULL, &jit->machine);
    }
    return status ? status : machine_make(&jit->machine, request, bytes, phases);
}

static plica_status install(Jit *jit, ObjectCode object, const Build *build, Linked *linked) {
    plica_status status = reserve_for_llvm((int64_t)object.size * RESERVE_PER_OBJECT_BYTE);
    if (status)
        return status;
    linked->frame_bytes = object.frame_bytes;
    linked->fingerprint = object.fingerprint;
    if (!jit->loader)
        return linker_add(&jit->linker, object, build->request.names, &linked->code, &linked->linkage);
    char *ptx = strndup(object.bytes, object.size);
    status = ptx ? jit->loader->load(ptx, object.phases, build->request.names, &linked->code, &linked->module)
                 : error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    free(ptx);
    return status;
}

static plica_status compile(Jit *jit, const Build *build, Linked *linked) {
    LLVMMemoryBufferRef bytes;
    unsigned phases;
    int64_t frame_bytes = 0;
    CodeRequest request = build->request;
    request.frame_bytes = &frame_bytes;
    plica_status status = make(jit, &request, &bytes, &phases);
    if (status)
        return status;
    ObjectCode object = {phases, LLVMGetBufferSize(bytes), LLVMGetBufferStart(bytes), frame_bytes, build->fingerprint};
    status = install(jit, object, build, linked);
    if (!status)
        disk_save(&jit->disk, build->key, object);
    LLVMDisposeMemoryBuffer(bytes);
    jit->counts.compiled++;
    return status;
}

static bool load(Jit *jit, const Build *build, Linked *linked) {
    ObjectCode object;
    if (!disk_load(&jit->disk, build->key, &object))
        return false;
    bool loaded = !install(jit, object, build, linked);
    free((void *)object.bytes);
    jit->counts.loaded += loaded;
    return loaded;
}

// ---- Sharing it ----

// The arguments of work on one piece of code, which runs on whichever stack has room.
typedef struct CodeJob {
    Jit *jit;
    Linked *linked;
    Build *build;
} CodeJob;

static plica_status load_or_compile(void *state) {
    const CodeJob *e = state;
    return load(e->jit, e->build, e->linked) ? PLICA_OK : compile(e->jit, e->build, e->linked);
}

static plica_status add_linked(Jit *jit, Build *build, Linked **added) {
    Linked *linked = *added = allocate_zeroed(sizeof(Linked));
    if (linked)
        *linked = (Linked){build->key, .holders = 1};
    if (!linked || !tsearch(linked, &jit->in_memory, compare_keys)) {
        free(linked);
        return error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    }
    plica_status status = run_with_stack(DEEP_STACK, load_or_compile, &(CodeJob){jit, linked, build});
    if (status)
        forget(jit, linked);
    jit->counts.held += !status;
    return status;
}

static plica_status hold(Jit *jit, Build *build, Linked **linked) {
    Linked **known = tfind(&build->key, &jit->in_memory, compare_keys);
    if (!known)
        return add_linked(jit, build, linked);
    *linked = *known;
    (*linked)->holders++;
    return PLICA_OK;
}

static plica_status take_fingerprint(void *state) {
    const CodeJob *e = state;
    CodeRequest request = e->build->request;
    request.product = PRODUCT_EMITTED;
    LLVMMemoryBufferRef text;
    plica_status status = make(e->jit, &request, &text, &(unsigned){0});
    if (status)
        return status;
    e->build->fingerprint = key_extend((Key){0}, LLVMGetBufferStart(text), LLVMGetBufferSize(text));
    LLVMDisposeMemoryBuffer(text);
    return PLICA_OK;
}

// Code that was cached without a fingerprint cannot be compared.
static bool is_other_code(const Linked *linked, const Build *build) {
    bool both_known = compare_keys(&linked->fingerprint, &(Key){0}) && compare_keys(&build->fingerprint, &(Key){0});
    return both_known && compare_keys(&linked->fingerprint, &build->fingerprint);
}

plica_status jit_compile(Jit *jit, const Kernel *kernel, const Schedule *schedule, Code *code, Linked **linked) {
    Build build = {.request = {kernel, schedule, .product = PRODUCT_OBJECT}};
    build.key = kernel_key(kernel, schedule);
    name_object(jit, &build);
    lock(jit);
    plica_status status =
        jit->verifies ? run_with_stack(DEEP_STACK, take_fingerprint, &(CodeJob){jit, .build = &build}) : PLICA_OK;
    status = status ? status : hold(jit, &build, linked);
    unlock(jit);
    if (status)
        return status;
    if (is_other_code(*linked, &build)) {
        jit_release(jit, *linked);
        return error_set(PLICA_ERROR_INTERNAL, "internal error: the cache holds other code under the key of %s",
                         kernel_name(kernel).text);
    }
    *code = (*linked)->code;
    return PLICA_OK;
}

plica_status jit_routine(Jit *jit, Routine routine, Code *code) {
    Build build = {.request = {NULL, .product = PRODUCT_OBJECT, .routine = routine}};
    build.key = key_extend((Key){0}, &routine, sizeof routine);
    name_phases(&build, task_name(routine.task), "");
    lock(jit);
    Linked *linked = jit->routines[routine.task][routine.type];
    plica_status status = linked ? PLICA_OK : hold(jit, &build, &linked);
    if (!status)
        *code = (jit->routines[routine.task][routine.type] = linked)->code;
    unlock(jit);
    return status;
}

int64_t jit_frame_bytes(const Linked *linked) {
    return linked->frame_bytes;
}

static plica_status try_unloading(void *state) {
    const CodeJob *e = state;
    if (has_reserve(RESERVE_FOR_FREEING))
        unload(e->jit, e->linked);
    return PLICA_OK;
}

void jit_release(Jit *jit, Linked *linked) {
    lock(jit);
    if (--linked->holders == 0)
        run_with_stack(SHALLOW_STACK, try_unloading, &(CodeJob){jit, linked});
    unlock(jit);
}

plica_status jit_list(Jit *jit, const Kernel *kernel, const Schedule *schedule, plica_listing listing, FILE *out) {
    static const Product products[] = {
        [PLICA_PLAN] = PRODUCT_EMITTED, [PLICA_LLVM] = PRODUCT_LLVM, [PLICA_ASSEMBLY] = PRODUCT_ASSEMBLY};
    Build build = {.request = {kernel, schedule, .product = products[listing]}};
    name_phases(&build, kernel_name(kernel).text, "");
    LLVMMemoryBufferRef bytes;
    lock(jit);
    plica_status status = make(jit, &build.request, &bytes, &(unsigned){0});
    unlock(jit);
    if (status)
        return status;
    if (listing != PLICA_PLAN)
        fwrite(LLVMGetBufferStart(bytes), 1, LLVMGetBufferSize(bytes), out);
    LLVMDisposeMemoryBuffer(bytes);
    return PLICA_OK;
}
