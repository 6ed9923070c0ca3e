// The steps of a plan that touch elements, when those are on the device.
#include "runtime/cuda/session.h"

// The step makes its results on the host, and they then move.
static plica_status run_on_host(Call *call, const Node *node) {
    EACH (result, node->results)
        if (result->rank)
            array_of(call, result)->on_device = false;
    plica_status status = walk_step(call, node);
    EACH (result, node->results)
        if (result->rank && !status)
            status = move_to_temporary(call, array_of(call, result), true);
    return status;
}

static plica_status run_host_function(Call *call, const Node *node) {
    plica_status status = await_if_fallible(call);
    return status ? status : run_on_host(call, node);
}

// A step that takes the device's memory knows nothing of the stream.
static plica_status run_bound_step(Call *call, const Node *step) {
    if (!step->traits.binding->takes_device_memory && !step->traits.binding->lends)
        return run_host_function(call, step);
    plica_status status = await_device(call);
    return status ? status : walk_step(call, step);
}

// A claim that has left its kernel. The stream runs nothing beside it.
static plica_status run_claim(Call *call, const Node *claim) {
    const Value *found = claim->results.items[0];
    Array word = {(char *)call->scalars[operand(claim, 1)->id].u, NULL, PLICA_I64, .on_device = true};
    Array value = {(char *)&call->scalars[operand(claim, 2)->id], NULL, PLICA_I64};
    plica_status status = fetch_scalar(call, found, &word);
    return status || call->scalars[found->id].i ? status : device_copy(call->engine, &word, &value);
}

// One element of a kernel that spreads.
static plica_status run_store(Call *call, const Node *store) {
    int64_t index[MAX_RANK];
    integers_of(call, store->parent->parameters, index);
    plica_status status = PLICA_OK;
    EACH (value, sink_values(store)) {
        Array part = subarray(array_of(call, store->results.items[value_at]), store->parent->parameters.count, index);
        Array scalar = {(char *)&call->scalars[value->id], NULL, value->type};
        status = status ? status : device_copy(call->engine, &part, value->rank ? array_of(call, value) : &scalar);
    }
    return status;
}

// The launch of a maths function may have to wait for room behind the call's kernels, and could not pass on a
// cancellation meanwhile.
static plica_status run_maths(Call *call, const Node *node) {
    plica_status status = call->future ? await_if_fallible(call) : PLICA_OK;
    return status ? status : walk_step(call, node);
}

// Only within a loop are launches held back, since only there do many come soon after one another.
static plica_status run_loop(Call *call, const Node *loop) {
    Session *session = session_of(call);
    session->loops++;
    plica_status status = walk_step(call, loop);
    if (!--session->loops)
        send_held_launches(call->engine);
    return status;
}

static plica_status run_any_step(Call *call, const Node *node) {
    if (operators[node->op].flags & LIBRARY)
        return run_maths(call, node);
    switch (node->op) {
    case OP_FOR:
    case OP_WHILE: return run_loop(call, node);
    case OP_READ: return read_on_host(call, node);
    case OP_STORE: return run_store(call, node);
    case OP_LITERAL: return run_on_host(call, node);
    case OP_CALL: return (is_claim(node) ? run_claim : run_host_function)(call, node);
    case OP_PRINT: return run_host_function(call, node);
    case OP_EXTERN: return run_bound_step(call, node);
    default: break;
    }
    return walk_step(call, node);
}

plica_status run_device_step(Call *call, const Node *node) {
    if (node->parent != call->plan->function->body)
        return run_any_step(call, node);
    plica_status status = send_arguments(call, node);
    status = status ? status : run_any_step(call, node);
    return status ? status : note_results(call, node);
}
