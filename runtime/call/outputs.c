// Where a kernel writes: into the caller's results where it can, then over an input that has just died, and only then
// into new memory.
#include "runtime/call/backend.h"
#include "runtime/call/future.h"

static const Lifetime *lifetime_of(const Launch *launch) {
    const Plan *plan = launch->call->plan;
    return &plan->lifetimes[step_of_kernel(plan, launch->kernel)->id];
}

static bool dies_here(const Launch *launch, const Value *array) {
    return values_find_origin(lifetime_of(launch)->dying, array) >= 0;
}

// A call that can be cancelled gives that up for its last kernel, if that takes about as long as the copy it saves.
static bool runs_to_its_end(const Launch *launch) {
    const Call *call = launch->call;
    if (!call->future)
        return true;
    bool ends_soon = !has_own_loops(launch->kernel) && !backend_of(call)->has_pending_launches(call);
    return ends_soon && future_commit(call->future);
}

// Whether the kernel reads each element that it would overwrite before it does, and nothing can fail afterwards.
static bool may_overwrite_arguments(const Launch *launch, const Value *result, const Array *room) {
    const Kernel *kernel = launch->kernel;
    const Region *body = launch->call->plan->function->body;
    if (launch->repeatable) // it may be stopped halfway
        return false;
    bool is_last_step = step_of_kernel(launch->call->plan, kernel) == body->nodes.items[body->nodes.count - 1];
    bool is_only_result = body->yields.count == 1 && body->yields.items[0]->id == result->origin;
    if (!is_last_step || !is_only_result || kernel->weight.checks || kernel->weight.arrays > 1)
        return false;
    EACH (argument, kernel->arguments) {
        const Array *input = array_of(launch->call, argument.value);
        if (argument.role == ROLE_INPUT && arrays_overlap(input, room) && !(argument.in_step && same_view(input, room)))
            return false;
    }
    return runs_to_its_end(launch);
}

// The result that has this array's memory, if that is the final value of an `inout` parameter; or -1.
static int inout_holding(const Call *call, const Array *array) {
    const Function *function = call->plan->function;
    for (int result = function->signature.result_count; result < function->body->yields.count; result++)
        if (array->buffer == &call->destinations[result].buffer)
            return result;
    return -1;
}

// The memory of an `inout` array is kept for its own later values, which take it before any other.
static const Array *dead_input(const Launch *launch, const Value *result) {
    const Kernel *kernel = launch->kernel;
    const Array *wanted = array_of(launch->call, result), *first = NULL;
    bool may_run_again = kernel->skeleton == SKELETON_COMPACT || launch->repeatable;
    // Compiled code stores once its body has read everything, but a body that is spread stores as it goes.
    if (may_run_again || kernel->spreads)
        return NULL;
    EACH (argument, kernel->arguments) {
        const Array *input = array_of(launch->call, argument.value);
        bool is_alike = argument.in_step && input->type == wanted->type && same_shape(input, wanted);
        if (!is_alike || !is_unshared(input) || !dies_here(launch, argument.value))
            continue;
        int inout = inout_holding(launch->call, input);
        if (inout < 0)
            first = first ? first : input;
        else if (inout == launch->call->plan->destinations[result->origin])
            return input;
    }
    return first;
}

static const Array *reusable_array(const Call *call, const Array *wanted) {
    for (int at = 0; at < call->reusable_count; at++) {
        const Array *array = &call->reusable[at];
        if (array->buffer && !array->buffer->references && array->type == wanted->type && same_shape(array, wanted))
            return array;
    }
    return NULL;
}

// In a kernel that is spread, an array that is only stored as an element is made in that part of the result.
static bool place_in_outer_result(const Launch *launch, const Value *result, Array *array) {
    const Call *call = launch->call;
    const Region *body = step_of_kernel(call->plan, launch->kernel)->parent;
    if (!body->owner || body->owner->op != OP_KERNEL)
        return false;
    EACH (store, body->nodes) {
        int field = store->op == OP_STORE ? values_find_origin(sink_values(store), result) : -1;
        if (field < 0)
            continue;
        int64_t index[MAX_RANK];
        integers_of(call, body->parameters, index);
        const Array *whole = array_of(call, store->results.items[field]);
        Array part = subarray(whole, body->parameters.count, index);
        part.buffer = whole->buffer;
        share_array(array, &part);
        return true;
    }
    return false;
}

static plica_status allocate_store(Launch *launch, const Value *result, const int64_t *shape) {
    Call *call = launch->call;
    Array *array = reshape_register(call, result, shape);
    if (values_find_origin(launch->buffered, result) >= 0) {
        pack_strides(array);
        return PLICA_OK;
    }
    if (place_in_outer_result(launch, result, array))
        return PLICA_OK;
    Destination *destination = destination_of(call, result);
    bool overwrites = destination && destination->overlapped && !destination->open && fits(destination, array) &&
                      may_overwrite_arguments(launch, result, &destination->array);
    const Array *input = dead_input(launch, result), *reusable = reusable_array(call, array);
    if (overwrites || free_destination(call, result))
        place_array(array, destination);
    else if (input && take_switch(switches_of(call), SWITCH_REUSE_INPUTS))
        share_array(array, input);
    else if (reusable)
        share_array(array, reusable);
    else
        return allocate_temporary(call, array);
    return PLICA_OK;
}

// For a result that starts as `target`, and that the kernel then updates.
static plica_status allocate_updated(Launch *launch, const Value *result, const Value *target) {
    Call *call = launch->call;
    const Array *old = array_of(call, target);
    bool may_take = !launch->repeatable && values_find_origin(lifetime_of(launch)->taken, target) >= 0;
    if (may_take && is_unshared(old)) {
        share_array(array_of(call, result), old);
        return PLICA_OK;
    }
    if (may_take && patch_in_place(launch, result, old))
        return PLICA_OK;
    plica_status status = allocate_array(call, result, old->shape, false);
    bool later = result->node == launch->kernel->permute && backend_of(call)->copies_targets;
    return status || later ? status : backend_of(call)->copy(call->engine, array_of(call, result), old);
}

// The caller's room is tried even when it could not hold every element, since few may be kept. So is a small array, if
// there is no memory for them all. A launch that outgrows either leaves its count for the next try.
static plica_status allocate_compacted(Launch *launch, const Value *result, int64_t length, bool roomy) {
    enum { MODEST_LENGTH = 1 << 16 };
    const Destination *destination = destination_of(launch->call, result);
    if (!roomy && destination && destination->open && !destination->overlapped && destination->capacity < length)
        length = destination->capacity;
    int64_t fallback = roomy ? array_of(launch->call, result)->shape[0] : MODEST_LENGTH;
    plica_status status = allocate_array(launch->call, result, &length, true);
    return status && fallback < length ? allocate_array(launch->call, result, &fallback, true) : status;
}

static plica_status allocate_output(Launch *launch, const Value *result, bool roomy) {
    Call *call = launch->call;
    const Node *sink = result->node, *kernel = launch->kernel->node;
    int64_t shape[MAX_RANK] = {0};
    for (int axis = 0; axis < launch->rank; axis++)
        shape[axis] = launch->sizes[axis]->i;
    switch (sink->op) {
    case OP_PERMUTE: return allocate_updated(launch, result, permute_targets(sink).items[result->position]);
    case OP_COMPACT: return allocate_compacted(launch, result, shape[0], roomy);
    case OP_STORE:
        if (sink->traits.in_place)
            return allocate_updated(launch, result, in_place_source(sink));
        integers_of(call, store_inner_sizes(sink), shape + launch->rank);
        return allocate_store(launch, result, shape);
    case OP_FOLD:
        if (kernel->traits.segmented)
            shape[launch->rank - 1] = array_of(call, kernel_offsets(kernel))->shape[0] - 1;
        return allocate_array(call, result, sink->traits.boxed ? (int64_t[]){1} : shape, false);
    default: UNEXPECTED(sink->op);
    }
}

plica_status allocate_outputs(Launch *launch, bool roomy) {
    plica_status status = PLICA_OK;
    if (launch->has_outputs)
        return status;
    EACH (output, launch->array_outputs)
        status = status ? status : allocate_output(launch, output, roomy);
    return status;
}

bool cut_to_count(const Call *call, const Node *compact, int64_t count) {
    bool fitted = true;
    EACH (field, compact->results) {
        fitted &= count <= array_of(call, field)->shape[0];
        array_of(call, field)->shape[0] = count;
    }
    return fitted;
}
