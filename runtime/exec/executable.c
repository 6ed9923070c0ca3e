// A plan with its function table, and what can be asked of it.
#include "runtime/exec/call.h"

#include "runtime/float_mode.h"

#include <stdlib.h>
#include <string.h>

Executable *executable_create(const Engine *engine, const Plan *plan) {
    Executable *executable = calloc(1, sizeof(Executable) + sizeof(Entry *) * (size_t)plan->kernels.count);
    if (!executable)
        return NULL;
    executable->engine = engine;
    executable->plan = plan;
    return executable;
}

// ---- The function table ----

static const Entry *search_entries(const Entry *entry, const Kernel *kernel, const Variant *variant) {
    while (entry && memcmp(entry->variant, variant, (size_t)variant_size(kernel)) != 0)
        entry = entry->next;
    return entry;
}

static void free_entry(const Executable *executable, Entry *entry) {
    jit_release(executable->engine->jit, entry->linked);
    free(entry);
}

// Threads that miss together get the same code from the JIT, and all but one give theirs back.
static const Entry *publish_entry(Executable *executable, const Kernel *kernel, Entry *entry) {
    entry->next = NULL;
    // Pairs with the load in find_entry().
    while (!atomic_compare_exchange_weak(&executable->table[kernel->number], &entry->next, entry)) {
        const Entry *rival = search_entries(entry->next, kernel, entry->variant);
        if (rival) {
            free_entry(executable, entry);
            return rival;
        }
    }
    return entry;
}

static plica_status add_entry(Executable *executable, const Kernel *kernel, const Variant *variant,
                              const Entry **added) {
    Entry *entry = malloc(sizeof(Entry) + (size_t)variant_size(kernel));
    if (!entry)
        return error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    memcpy(entry->variant, variant, (size_t)variant_size(kernel));
    FloatMode host = float_mode_enter(); // LLVM is a library too
    plica_status status =
        jit_compile(executable->engine->jit, executable->plan, kernel, variant, &entry->code, &entry->linked);
    float_mode_leave(host);
    if (status)
        free(entry);
    else
        *added = publish_entry(executable, kernel, entry);
    return status;
}

plica_status find_entry(Executable *executable, const Kernel *kernel, const Variant *variant, const Entry **entry) {
    *entry = search_entries(atomic_load(&executable->table[kernel->number]), kernel, variant);
    return *entry ? PLICA_OK : add_entry(executable, kernel, variant, entry);
}

// ---- Calling, preparing and listing ----

static plica_status run_request(Executable *executable, const Request *request) {
    Call *call;
    plica_status status = begin_call(executable, &call);
    if (status)
        return status;
    if (!call->repeats || !repeat_call(call, request, &status)) {
        status = run_call(call, request);
        call->repeats = !status && call->repeat && note_call(call, request);
    }
    end_call(call);
    return status;
}

plica_status executable_call(Executable *executable, const Request *request) {
    if (executable->plan->calls_out || executable->engine->device_pool) {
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

// Compiles, or with `out` lists, the usual variant of each kernel.
static plica_status make_usual(Executable *executable, plica_listing listing, FILE *out) {
    Call *call;
    plica_status status = begin_call(executable, &call);
    if (status)
        return status;
    call->repeats = call->knows_sizes = false;
    EACH (kernel, call->plan->kernels) {
        if (status || !is_outermost(kernel))
            continue;
        const Variant *variant = usual_variant(call, kernel);
        status = out ? jit_list(call->engine->jit, call->plan, kernel, variant, listing, out)
                     : find_entry(executable, kernel, variant, &(const Entry *){NULL});
    }
    end_call(call);
    return status;
}

plica_status executable_prepare(Executable *executable) {
    return make_usual(executable, PLICA_PLAN, NULL);
}

plica_status executable_list(Executable *executable, plica_listing listing, FILE *out) {
    if (listing != PLICA_PLAN)
        return make_usual(executable, listing, out);
    print_plan(out, executable->plan);
    return PLICA_OK;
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
