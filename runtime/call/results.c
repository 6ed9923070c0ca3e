// Hands results over. Most were made in place already. Whatever can fail comes before the first byte is copied, so
// that a failed call leaves whole an argument that a result overlaps.
#include "runtime/call/backend.h"

#include <inttypes.h>
#include <string.h>

// A block may be this much larger than twice its result, which allows for its head and for the smallest sizes. A result
// in a larger one is copied out, since the caller may keep a great many.
enum { MOST_SLACK = 4 * MEMORY_ALIGNMENT };

static plica_status check_room(const Call *call, int at, plica_array *result) {
    const plica_parameter *parameter = &call->plan->function->signature.results[at];
    const Destination *destination = &call->destinations[at];
    const Array *array = &call->deliveries[at];
    if (result->flags & PLICA_ALLOCATE)
        return PLICA_OK;
    if (destination->open)
        memcpy(result->shape, array->shape, sizeof(int64_t) * (size_t)parameter->rank);
    if (fits(destination, array))
        return PLICA_OK;
    ArrayText made = array_text(parameter->type, parameter->rank, array->shape);
    if (destination->open)
        return error_set(PLICA_ERROR_SHAPE, "`%s` is %s, but its capacity is %" PRId64 " elements", parameter->name,
                         made.text, result->capacity);
    return error_set(PLICA_ERROR_SHAPE, "`%s` is declared %s, here %s, but got %s", parameter->name, parameter->text,
                     made.text, array_text(parameter->type, parameter->rank, destination->array.shape).text);
}

static bool is_in_place(const Call *call, int at) {
    const Array *array = &call->deliveries[at];
    const Destination *destination = &call->destinations[at];
    return array->buffer == &destination->buffer ||
           (call->undo_count && array->rank && lies_in_destination(array, destination));
}

// Whether delivering some result would overwrite this one's source.
static bool is_at_risk(const Call *call, const Array *source) {
    for (int at = 0; at < call->plan->function->body->yields.count; at++) {
        const Destination *destination = &call->destinations[at];
        if (!is_in_place(call, at) &&
            (source->buffer ? source->buffer == &destination->buffer : destination->overlapped))
            return true;
    }
    return false;
}

static bool can_hand_over(const Call *call, int at) {
    const Array *array = &call->deliveries[at];
    for (int earlier = 0; earlier < at; earlier++)
        if (call->deliveries[earlier].buffer == array->buffer)
            return false;
    return array->buffer && !array->buffer->borrowed && array->on_device == call->destinations[at].array.on_device &&
           (int64_t)pool_capacity(array->buffer) <= 2 * array_bytes(array) + MOST_SLACK;
}

// Whether the library must find new memory for the result.
static bool needs_block(const Call *call, int at, const plica_array *result) {
    const Destination *destination = &call->destinations[at];
    const Array *array = &call->deliveries[at];
    bool reuses = destination->array.data && (!array->rank || is_in_place(call, at));
    return result->flags & PLICA_ALLOCATE && !reuses;
}

static plica_status secure_source(Call *call, int at, const plica_array *result) {
    Array *array = &call->deliveries[at];
    bool copies = needs_block(call, at, result) ? !can_hand_over(call, at)
                                                : array->rank && !is_in_place(call, at) && is_at_risk(call, array);
    return copies ? move_to_temporary(call, array, call->destinations[at].array.on_device) : PLICA_OK;
}

void describe_block(plica_array *result, Type type, const Array *array, void *block) {
    int rank = array->rank - is_complex_type(type);
    uint64_t flags = PLICA_ALLOCATE | (pool_is_remote(block) ? PLICA_ON_DEVICE : 0);
    *result = (plica_array){pool_elements(block), type, rank, flags, .internal = {block}};
    result->capacity = (int64_t)(pool_capacity(block) - MEMORY_ALIGNMENT) / type_size(type);
    for (int axis = 0; axis < rank; axis++) {
        result->shape[axis] = array->shape[axis];
        result->strides[axis] = (int64_t)((uint64_t)array->strides[axis] * (uint64_t)type_size(array->type));
    }
}

static plica_status copy_out(const Call *call, int at) {
    const Destination *destination = &call->destinations[at];
    const Array *array = &call->deliveries[at];
    if (!array->rank && !array->on_device && !destination->array.on_device) {
        scalar_store(array->type, destination->array.data, scalar_load(array->type, array->data));
        return PLICA_OK;
    }
    Array room = destination->open ? *array : destination->array;
    room.data = destination->array.data;
    room.on_device = destination->array.on_device;
    if (destination->open)
        pack_strides(&room);
    return backend_of(call)->copy(call->engine, &room, array);
}

static plica_status deliver(Call *call, int at, plica_array *result) {
    const Array *array = &call->deliveries[at];
    Type type = call->plan->function->signature.results[at].type;
    if (needs_block(call, at, result)) {
        pool_free(result->internal[0]);
        array->buffer->borrowed = true;
        describe_block(result, type, array, array->buffer);
        return PLICA_OK;
    }
    call->destinations[at].was_missed = !is_in_place(call, at);
    plica_status status = call->destinations[at].was_missed ? copy_out(call, at) : PLICA_OK;
    if (result->flags & PLICA_ALLOCATE)
        describe_block(result, type, array, result->internal[0]);
    return status;
}

// A sort, a copy or a compilation does not heed a cancellation, which must still keep the arguments whole.
static bool overwrites_argument(const Call *call) {
    for (int at = 0; at < call->plan->function->signature.result_count; at++)
        if (call->destinations[at].overlapped)
            return true;
    return false;
}

plica_status deliver_results(Call *call, plica_array *results) {
    Values yields = call->plan->function->body->yields;
    plica_array inout = {0}; // an argument asks for nothing that a result can
    int count = call->plan->function->signature.result_count;
    plica_status status = PLICA_OK;
    EACH_REVERSED (value, yields) {
        Array *array = &call->deliveries[value_at];
        if (value->rank)
            share_array(array, array_of(call, value));
        else
            array->data = (char *)&call->scalars[value->id], array->on_device = false;
        plica_status room = check_room(call, value_at, value_at < count ? &results[value_at] : &inout);
        status = room ? room : status;
    }
    for (int at = 0; at < yields.count && !status; at++)
        status = secure_source(call, at, at < count ? &results[at] : &inout);
    if (!status && is_cancelled(call) && overwrites_argument(call))
        return report_cancellation(call);
    for (int at = 0; at < yields.count && !status; at++)
        status = deliver(call, at, at < count ? &results[at] : &inout);
    return status;
}
