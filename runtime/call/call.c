// The life of a call's state: made once, and lent to one call after another.
#include "runtime/call/backend.h"

#include "lib/base/reserve.h"
#include "runtime/call/trace.h"
#include "runtime/sched/waiting.h"

#include <stdlib.h>

// ---- Making and freeing ----

void *allocate_apart(Call *call, size_t bytes) {
    char *memory = arena_allocate(&call->arena, (size_t)round_up((int64_t)bytes, APART) + APART);
    return memory + -(uintptr_t)memory % APART;
}

static Array *new_array(Call *call, const Value *value) {
    Array *array = NEW(&call->arena, Array);
    *array = (Array){.type = value->type, .rank = value->rank, .on_device = backend_of(call)->on_device};
    PUSH(&call->arena, call->all_arrays, array);
    return array;
}

static void add_registers(Call *call, Values values, bool scalars_too) {
    EACH (value, values) {
        add_registers(call, value->shape, false); // a literal's length may be a constant that no node uses
        if (is_constant(value))
            call->scalars[value->id] = constant_of(value);
        else if ((value->rank || scalars_too) && !call->arrays[value->id])
            call->arrays[value->id] = new_array(call, value);
    }
}

static void add_node_registers(const Node *node, void *state) {
    add_registers(state, node->operands, false);
    add_registers(state, node->results, false);
    add_registers(state, node->body ? node->body->parameters : NO_VALUES, false);
    add_registers(state, node->body ? node->body->yields : NO_VALUES, false);
    add_registers(state, node->otherwise ? node->otherwise->yields : NO_VALUES, false);
}

static void fill_call(void *state) {
    Call *call = state;
    Arena *arena = &call->arena;
    const Function *function = call->plan->function;
    call->scalars = NEW_ARRAY(arena, Scalar, function->value_count);
    call->arrays = NEW_ARRAY(arena, Array *, function->value_count);
    add_registers(call, function->body->parameters, true);
    add_registers(call, function->body->yields, false);
    walk_region(function->body, add_node_registers, call);
    call->destinations = NEW_ARRAY(arena, Destination, function->body->yields.count);
    call->deliveries = NEW_ARRAY(arena, Array, function->body->yields.count);
    call->undos = NEW_ARRAY(arena, Undo, call->plan->patches.count);
    EACH (value, function->body->yields) {
        call->deliveries[value_at].type = value->type;
        PUSH(arena, call->all_arrays, &call->deliveries[value_at]);
    }
    call->worker_count = scheduler_threads(call->engine->scheduler);
    call->activities = call->engine->traced ? NEW_ARRAY(arena, Activity, call->worker_count) : NULL;
    call->launches = NEW_ARRAY(arena, Launch *, call->plan->kernels.count);
    backend_of(call)->begin(call);
}

static void free_call(Call *call) {
    backend_of(call)->end(call);
    arena_free(&call->arena);
    free(call);
}

// ---- Between calls ----

// Marks a place whose Call is in use.
static Call taken;

// Returns the place, and in `*call` what waited there, if anything.
static _Atomic(Call *) *take_place(Executable *executable, Call **call) {
    for (_Atomic(Call *) *place = executable->idle; place < executable->idle + IDLE_CALLS; place++)
        // Acquire: pairs with give_place_up().
        if (atomic_load_explicit(place, memory_order_relaxed) != &taken &&
            (*call = atomic_exchange_explicit(place, &taken, memory_order_acquire)) != &taken)
            return place;
    *call = NULL;
    return NULL;
}

static void give_place_up(_Atomic(Call *) *place, Call *call) {
    if (place)
        atomic_store_explicit(place, call, memory_order_release);
}

static plica_status new_call(Executable *executable, _Atomic(Call *) *place, Call **call) {
    *call = allocate_zeroed(sizeof(Call));
    if (!*call)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    **call = (Call){.executable = executable, .place = place, .engine = executable->engine, .plan = executable->plan};
    plica_status status = arena_try(&(*call)->arena, fill_call, *call);
    if (status)
        free_call(*call);
    return status;
}

plica_status begin_call(Executable *executable, Call **call) {
    _Atomic(Call *) *place = take_place(executable, call);
    plica_status status = *call ? PLICA_OK : new_call(executable, place, call);
    if (status)
        give_place_up(place, NULL);
    return status;
}

void release_call(Call *call) {
    for (int at = 0; call->holds_arrays && at < call->all_arrays.count; at++)
        release_array(call->all_arrays.items[at]);
    call->holds_arrays = false;
    atomic_store_explicit(&call->lambda_lines, 0, memory_order_relaxed);
    if (backend_of(call)->trim)
        backend_of(call)->trim(call);
}

void end_call(Call *call) {
    release_call(call);
    _Atomic(Call *) *place = call->place;
    bool is_kept = place && !is_cancelled(call);
    if (!is_kept)
        free_call(call);
    give_place_up(place, is_kept ? call : NULL);
}

void free_idle_calls(Executable *executable) {
    for (int at = 0; at < IDLE_CALLS; at++)
        if (executable->idle[at] && executable->idle[at] != &taken) // as it may be in the child of a fork()
            free_call(executable->idle[at]);
}

// ---- The general path ----

plica_status bind_request(Call *call, const Request *request) {
    call->holds_arrays = true;
    plica_status status = bind_arguments(call, request->args, request->arg_count);
    status = status ? status : bind_destinations(call, request->results, request->result_count);
    return status || !call->plan->function->signature.inout_count ? status : bind_inouts(call);
}
