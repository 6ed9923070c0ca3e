// The memory of a call's arrays: counted references to pool blocks, or to the caller's results.
#include "runtime/call/backend.h"

#include <inttypes.h>
#include <string.h>

plica_status out_of_memory(const Call *call, const char *what) {
    return error_set(PLICA_ERROR_MEMORY, "%s: out of memory for %s (the limit is %" PRIu64 " bytes)",
                     call->plan->function->signature.name, what,
                     pool_limit(backend_of(call)->on_device ? call->engine->device_pool : call->engine->pool));
}

void share_array(Array *to, const Array *from) {
    Buffer *buffer = from->buffer;
    if (buffer)
        buffer->references++;
    release_array(to);
    // Assigning the whole would read what was just written in other widths, which stalls.
    to->data = from->data;
    to->buffer = buffer;
    to->type = from->type;
    to->rank = from->rank;
    to->on_device = from->on_device;
    for (int axis = 0; axis < from->rank; axis++) {
        to->shape[axis] = from->shape[axis];
        to->strides[axis] = from->strides[axis];
    }
}

bool take_memory(const Engine *engine, Array *array) {
    int64_t bytes = array_bytes(array);
    Pool *pool = array->on_device ? engine->device_pool : engine->pool;
    Buffer *buffer = bytes < INT64_MAX / 2 ? pool_allocate(pool, (size_t)bytes + MEMORY_ALIGNMENT) : NULL;
    if (!buffer)
        return false;
    *buffer = (Buffer){.references = 1};
    array->buffer = buffer;
    array->data = pool_elements(buffer);
    pack_strides(array);
    return true;
}

plica_status allocate_temporary(const Call *call, Array *array) {
    return take_memory(call->engine, array)
               ? PLICA_OK
               : out_of_memory(call, array_text(array->type, array->rank, array->shape).text);
}

Destination *destination_of(const Call *call, const Value *value) {
    int result = call->plan->destinations[value->origin];
    Destination *destination = result >= 0 ? &call->destinations[result] : NULL;
    bool is_free = destination && destination->array.data && !destination->buffer.references;
    return is_free && destination->array.on_device == array_of(call, value)->on_device ? destination : NULL;
}

bool fits(const Destination *destination, const Array *array) {
    return destination->open ? array_elements(array) <= destination->capacity : same_shape(&destination->array, array);
}

Array *reshape_register(const Call *call, const Value *value, const int64_t *shape) {
    Array *array = array_of(call, value);
    release_array(array);
    for (int axis = 0; axis < value->rank; axis++)
        if (array->shape[axis] != shape[axis]) // the test keeps this short loop from becoming a call of memmove()
            array->shape[axis] = shape[axis];
    return array;
}

void place_array(Array *array, Destination *destination) {
    array->data = destination->array.data;
    array->buffer = &destination->buffer;
    array->buffer->references++;
    if (destination->open)
        pack_strides(array);
    else
        memcpy(array->strides, destination->array.strides, sizeof array->strides);
}

// Only the first array that asks can miss.
static bool misses_turn(const Call *call, const Value *value) {
    int result = call->plan->destinations[value->origin];
    if (result < 0)
        return false;
    Destination *destination = &call->destinations[result];
    bool skips = destination->skips_first;
    destination->skips_first = false;
    return skips;
}

Destination *free_destination(const Call *call, const Value *value) {
    Destination *destination = destination_of(call, value);
    bool is_anew = made_by(value, OP_STORE) || made_by(value, OP_BLANK);
    bool waits = is_anew && (misses_turn(call, value) || (destination && destination->postponed));
    return destination && !destination->overlapped && !waits && fits(destination, array_of(call, value)) ? destination
                                                                                                         : NULL;
}

plica_status allocate_array(Call *call, const Value *value, const int64_t *shape, bool packed) {
    Array *array = reshape_register(call, value, shape);
    Destination *destination = free_destination(call, value);
    if (!destination || (packed && !destination->open && !is_packed(&destination->array)))
        return allocate_temporary(call, array);
    place_array(array, destination);
    return PLICA_OK;
}

plica_status move_to_temporary(const Call *call, Array *array, bool to_device) {
    Array copy = *array;
    copy.on_device = to_device;
    plica_status status = allocate_temporary(call, &copy);
    if (status)
        return status;
    status = backend_of(call)->copy(call->engine, &copy, array);
    release_array(array);
    *array = copy;
    return status;
}

plica_status copy_to_temporary(const Call *call, Array *array) {
    return move_to_temporary(call, array, array->on_device);
}

bool reserve_slot(Pool *pool, Slot *slot, int64_t bytes) {
    if (bytes <= slot->capacity)
        return true;
    pool_free(slot->data);
    slot->data = bytes < INT64_MAX / 2 ? pool_allocate(pool, (size_t)bytes) : NULL;
    slot->capacity = slot->data ? (int64_t)pool_capacity(slot->data) : 0;
    return slot->data;
}
