// A plan with its function table, and what can be asked of it.
#include "runtime/call/variants.h"

#include "lib/base/reserve.h"
#include "lib/base/stack.h"
#include "runtime/float_mode.h"

#include <stdlib.h>
#include <string.h>

enum { PRINTER_STACK = 128 * 1024 }; // for the host's printer

// The walk recurses into each region, and describes on its stack all the values of a sort or a foreign call.
static void allow_for_node(const Node *node, void *most) {
    enum { PER_REGION = 2048, PER_VALUE = 512 };
    bool lists_values = node->op == OP_SORT || node->op == OP_ARGSORT || node->op == OP_EXTERN || node->op == OP_CALL;
    int64_t values = lists_values ? node->operands.count + node->results.count : 0;
    *(int64_t *)most = larger(*(int64_t *)most, (int64_t)node->parent->depth * PER_REGION + values * PER_VALUE);
}

Executable *executable_create(const Engine *engine, const Plan *plan) {
    Executable *executable = allocate_zeroed(sizeof(Executable) + sizeof(Entry *) * (size_t)plan->kernels.count);
    if (!executable)
        return NULL;
    executable->engine = engine;
    executable->plan = plan;
    walk_region(plan->function->body, allow_for_node, &executable->stack_bytes);
    executable->stack_bytes += SHALLOW_STACK + (plan->function->signature.prints ? PRINTER_STACK : 0);
    return executable;
}

// ---- The function table ----

static const Entry *search_entries(const Entry *entry, const Schedule *schedule) {
    while (entry && !schedules_equal(entry->schedule, schedule))
        entry = entry->next;
    return entry;
}

static void free_entry(const Executable *executable, Entry *entry) {
    if (entry->linked)
        jit_release(executable->engine->jit, entry->linked);
    if (entry->module)
        executable->engine->backend->loader->unload(entry->module);
    free(entry);
}

// Threads that miss together get the same code from the JIT, and all but one give theirs back.
static const Entry *publish_entry(Executable *executable, const Kernel *kernel, Entry *entry) {
    entry->next = NULL;
    // Pairs with the load in find_entry().
    while (!atomic_compare_exchange_weak(&executable->table[kernel->number], &entry->next, entry)) {
        const Entry *rival = search_entries(entry->next, entry->schedule);
        if (rival) {
            free_entry(executable, entry);
            return rival;
        }
    }
    return entry;
}

// The JIT has had every other pool give its memory back, but leaves alone one that calls the host's allocator.
static plica_status compile_entry(const Executable *executable, const Kernel *kernel, Entry *entry) {
    const Engine *engine = executable->engine;
    plica_status status = jit_compile(engine->jit, kernel, entry->schedule, &entry->code, &entry->linked);
    if (status == PLICA_ERROR_MEMORY && pool_cached(engine->pool)) {
        pool_trim(engine->pool);
        status = jit_compile(engine->jit, kernel, entry->schedule, &entry->code, &entry->linked);
    }
    entry->frame_bytes = status ? 0 : jit_frame_bytes(entry->linked);
    return status;
}

static plica_status load_entry(const Executable *executable, const Kernel *kernel, Entry *entry) {
    const Variant *variant = find_variant(executable->plan, kernel, entry->schedule);
    if (!variant)
        return error_set(PLICA_ERROR_INTERNAL, "internal error: no variant of %s that was built suits this launch",
                         kernel_name(kernel).text);
    const Addresses *addresses = &executable->plan->addresses[variant->code.row];
    const Loader *loader = executable->engine->backend->loader;
    entry->frame_bytes = variant->code.frame_bytes;
    if (loader)
        return loader->load(addresses->ptx, variant->code.phases, PTX_NAMES, &entry->code, &entry->module);
    entry->code = addresses->code;
    return PLICA_OK;
}

static plica_status add_entry(Executable *executable, const Kernel *kernel, const Schedule *schedule,
                              const Entry **added) {
    Entry *entry = allocate_zeroed(sizeof(Entry) + schedule_bytes(schedule));
    if (!entry)
        return error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    entry->schedule = memcpy(entry + 1, schedule, schedule_bytes(schedule));
    FloatMode host = float_mode_enter(); // LLVM is a library too
    plica_status status = (executable->plan->variants ? load_entry : compile_entry)(executable, kernel, entry);
    float_mode_leave(host);
    if (status) {
        free(entry);
        return status;
    }
    *added = publish_entry(executable, kernel, entry);
    return PLICA_OK;
}

plica_status find_entry(Executable *executable, const Kernel *kernel, const Schedule *schedule, const Entry **entry) {
    *entry = search_entries(atomic_load(&executable->table[kernel->number]), schedule);
    return *entry ? PLICA_OK : add_entry(executable, kernel, schedule, entry);
}

typedef struct LargePhase {
    int32_t (*code)(Worker *);
    Worker *worker;
    int status;
} LargePhase;

static plica_status run_large_phase(void *state) {
    LargePhase *phase = state;
    phase->status = phase->code(phase->worker);
    return PLICA_OK;
}

int call_large_phase(const Entry *entry, Phase phase, Worker *worker) {
    LargePhase large = {(int32_t (*)(Worker *))entry->code.phases[phase], worker, KERNEL_OUT_OF_MEMORY};
    run_with_stack(SHALLOW_STACK + entry->frame_bytes, run_large_phase, &large);
    return large.status;
}

// ---- Calling, preparing and listing ----

static plica_status run_request(Executable *executable, const Request *request) {
    Call *call;
    plica_status status = begin_call(executable, &call);
    if (status)
        return status;
    status = backend_of(call)->call(call, request);
    end_call(call);
    return status;
}

typedef struct Calling {
    Executable *executable;
    const Request *request;
} Calling;

static plica_status call_again(void *state) {
    const Calling *calling = state;
    return executable_call(calling->executable, calling->request);
}

plica_status executable_call(Executable *executable, const Request *request) {
    if (!stack_has_room(executable->stack_bytes))
        return run_with_stack(executable->stack_bytes, call_again, &(Calling){executable, request});
    if (executable->plan->calls_out || executable->engine->backend->on_device) {
        FloatMode host = float_mode_enter();
        plica_status status = run_request(executable, request);
        float_mode_leave(host);
        return status;
    }
    VectorMode host = vector_mode_enter();
    plica_status status = run_request(executable, request);
    vector_mode_leave(host);
    return status;
}

typedef struct Listing {
    Executable *executable;
    plica_listing kind;
    FILE *out;
} Listing;

// Compiles, or with `out` lists, the usual variant of each kernel. A plan is listed once its kernels have been
// scheduled and emitted, so that it names the switches that they take.
static plica_status make_usual(void *state) {
    const Listing *listing = state;
    Executable *executable = listing->executable;
    Call *call;
    plica_status status = begin_call(executable, &call);
    if (status)
        return status;
    call->knows_sizes = false;
    EACH (kernel, call->plan->kernels) {
        if (status || !is_outermost(call->plan, kernel))
            continue;
        const Schedule *schedule = usual_schedule(call, kernel);
        if (!listing->out)
            status = find_entry(executable, kernel, schedule, &(const Entry *){NULL});
        else
            status = list_kernel(call->executable, kernel, schedule, listing->kind, listing->out);
    }
    if (listing->out && listing->kind == PLICA_PLAN)
        print_plan(listing->out, call->plan);
    end_call(call);
    return status;
}

plica_status executable_prepare(Executable *executable) {
    return run_with_stack(DEEP_STACK, make_usual, &(Listing){executable});
}

plica_status executable_list(Executable *executable, plica_listing listing, FILE *out) {
    return run_with_stack(DEEP_STACK, make_usual, &(Listing){executable, listing, out});
}

void executable_destroy(Executable *executable) {
    if (!executable)
        return;
    free_idle_calls(executable);
    for (int kernel = 0; kernel < executable->plan->kernels.count; kernel++)
        for (Entry *entry = executable->table[kernel], *next; entry; entry = next) {
            next = entry->next;
            free_entry(executable, entry);
        }
    free(executable);
}
