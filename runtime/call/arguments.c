// Checks what the caller passes, and binds it to the plan's values.
#include "runtime/call/backend.h"

#include "lib/base/numbers.h"
#include "lib/ir/inout.h"

#include <stdlib.h>

// No array's bytes span more than this, so sums of offsets cannot overflow.
static const int64_t MOST_SPAN = INT64_C(1) << 57;

static plica_status refuse(plica_status status, const plica_parameter *parameter, const char *problem) {
    return error_set(status, "`%s` is declared %s, but %s", parameter->name, parameter->text, problem);
}

static plica_status refuse_kind(const plica_parameter *parameter, const plica_array *given) {
    char problem[sizeof(ArrayText) + 32];
    if (!is_type(given->type))
        snprintf(problem, sizeof problem, "its type is %d, which is no plica_type", (int)given->type);
    else if (given->rank < 0 || given->rank > MAX_RANK)
        snprintf(problem, sizeof problem, "its rank is %d", (int)given->rank);
    else
        snprintf(problem, sizeof problem, "got %s", array_text(given->type, given->rank, given->shape).text);
    return refuse(PLICA_ERROR_ARGUMENT, parameter, problem);
}

static plica_status refuse_shape(const plica_parameter *parameter, const Array *array, const char *why) {
    char problem[sizeof(ArrayText) + 64];
    snprintf(problem, sizeof problem, "got %s, %s", array_text(parameter->type, parameter->rank, array->shape).text,
             why);
    return refuse(PLICA_ERROR_SHAPE, parameter, problem);
}

static plica_status import_strides(const plica_parameter *parameter, const plica_array *given, Array *array) {
    int64_t size = type_size(array->type), packed = parts_in(parameter->type);
    array->strides[array->rank - (array->rank > 0)] = 1; // between the parts of a complex number
    for (int axis = parameter->rank - 1; axis >= 0; axis--) {
        int64_t bytes = given->strides[axis], length = array->shape[axis];
        if (length > 1 && bytes % size)
            return refuse(PLICA_ERROR_ARGUMENT, parameter, "a stride leaves its elements misaligned");
        if (length > 1 && (bytes < -MOST_SPAN || saturating_product(llabs(bytes), length) > MOST_SPAN))
            return refuse(PLICA_ERROR_ARGUMENT, parameter, "a stride reaches past any memory");
        array->strides[axis] = length > 1 ? bytes / size : packed;
        packed = array->strides[axis] * length;
    }
    return PLICA_OK;
}

static plica_status import_shape(const plica_parameter *parameter, const plica_array *given, Array *array) {
    bool negative = false;
    if (is_complex_type(parameter->type))
        array->shape[parameter->rank] = 2;
    for (int axis = 0; axis < parameter->rank; axis++)
        negative |= (array->shape[axis] = given->shape[axis]) < 0;
    if (negative)
        return refuse_shape(parameter, array, "with a negative size");
    int64_t bytes = array_bytes(array);
    if (bytes > MOST_SPAN)
        return refuse_shape(parameter, array, "which no memory holds");
    if (bytes && !given->data)
        return refuse(PLICA_ERROR_ARGUMENT, parameter, "its data is NULL");
    if (bytes && given->flags & PLICA_STRIDED)
        return import_strides(parameter, given, array);
    pack_strides(array);
    return PLICA_OK;
}

static plica_status import_side(const Engine *engine, const plica_parameter *parameter, const plica_array *given,
                                Array *array) {
    array->on_device = given->flags & PLICA_ON_DEVICE;
    return array->on_device && !engine->device_pool
               ? refuse(PLICA_ERROR_DEVICE, parameter, "it is on a device, and this context runs on the CPU")
               : PLICA_OK;
}

plica_status import_array(const Engine *engine, const plica_parameter *parameter, const plica_array *given, bool shaped,
                          Array *array) {
    if (given->type != parameter->type || given->rank != parameter->rank)
        return refuse_kind(parameter, given);
    if (given->flags & ~(uint64_t)(PLICA_STRIDED | PLICA_ALLOCATE | PLICA_ON_DEVICE))
        return refuse(PLICA_ERROR_ARGUMENT, parameter, "it has an unknown flag");
    if (!is_aligned_for(given->type, given->data))
        return refuse(PLICA_ERROR_ARGUMENT, parameter, "its data is misaligned");
    array->data = given->data;
    array->type = part_type(given->type);
    array->rank = rank_of_parts(given->type, given->rank);
    plica_status status = import_side(engine, parameter, given, array);
    return shaped && !status ? import_shape(parameter, given, array) : status;
}

static plica_status check_count(const Call *call, const char *what, const plica_array *given, int count, int wanted) {
    const char *name = call->plan->function->signature.name;
    if (count != wanted)
        return error_set(PLICA_ERROR_ARGUMENT, "%s has %d %s%s, but got %d", name, wanted, what, wanted == 1 ? "" : "s",
                         count);
    return count && !given ? error_set(PLICA_ERROR_ARGUMENT, "%s: the %ss are NULL", name, what) : PLICA_OK;
}

plica_status bind_arguments(Call *call, const plica_array *args, int count) {
    const Function *function = call->plan->function;
    plica_status status = check_count(call, "argument", args, count, function->signature.parameter_count);
    for (int at = 0; at < count && !status; at++) {
        const Value *value = function->body->parameters.items[at];
        for (int axis = 0; axis < function->signature.parameters[at].rank; axis++)
            call->knows_sizes &= args[at].shape[axis] == array_of(call, value)->shape[axis];
        status =
            import_array(call->engine, &function->signature.parameters[at], &args[at], true, array_of(call, value));
        if (status || value->rank || args[at].flags & PLICA_ON_DEVICE)
            continue;
        Scalar given = scalar_load(value->type, args[at].data);
        call->knows_sizes &= !places_block(function, value) || given.i == call->scalars[value->id].i;
        call->scalars[value->id] = given;
    }
    return status;
}

// ---- Where results go ----

// An open destination is all its memory, as one row, which is described in `row`.
static const Array *whole_room(const Destination *destination, Array *row) {
    if (!destination->open)
        return &destination->array;
    row->data = destination->array.data;
    row->type = destination->array.type;
    row->rank = 1;
    row->shape[0] = destination->capacity;
    row->strides[0] = 1;
    return row;
}

// What an earlier call allocated is used again if it is large enough.
static void reopen_allocation(Destination *destination, const plica_parameter *parameter, const plica_array *result) {
    Type type = part_type(parameter->type);
    char *block = result->internal[0];
    block = block && pool_is_remote(block) == !!(result->flags & PLICA_ON_DEVICE) ? block : NULL;
    destination->array =
        (Array){block ? pool_elements(block) : NULL, NULL, type, rank_of_parts(parameter->type, parameter->rank)};
    destination->capacity = block ? (int64_t)(pool_capacity(block) - MEMORY_ALIGNMENT) / type_size(type) : 0;
}

static plica_status bind_destination(const Engine *engine, Destination *destination, const plica_parameter *parameter,
                                     const plica_array *result) {
    destination->open = parameter->open || result->flags & PLICA_ALLOCATE;
    destination->buffer = (Buffer){.borrowed = true};
    destination->overlapped = destination->postponed = false;
    if (result->flags & PLICA_ALLOCATE) {
        reopen_allocation(destination, parameter, result);
        return import_side(engine, parameter, result, &destination->array);
    }
    destination->capacity = smaller(larger(result->capacity, 0), MOST_SPAN / 16) * parts_in(parameter->type);
    plica_status status = import_array(engine, parameter, result, !parameter->open, &destination->array);
    if (status || !(parameter->open || result->flags & PLICA_STRIDED))
        return status;
    if (!parameter->open)
        return overlaps_itself(&destination->array)
                   ? refuse(PLICA_ERROR_ARGUMENT, parameter, "its elements overlap each other")
                   : PLICA_OK;
    if (result->flags & PLICA_STRIDED)
        return refuse(PLICA_ERROR_ARGUMENT, parameter, "it is strided, and a result of unknown size is packed");
    if (result->capacity < 0)
        return refuse(PLICA_ERROR_SHAPE, parameter, "its capacity is negative");
    return result->capacity && !result->data ? refuse(PLICA_ERROR_ARGUMENT, parameter, "its data is NULL") : PLICA_OK;
}

static plica_status refuse_overlap(const plica_parameter *inout, const plica_parameter *other) {
    return error_set(PLICA_ERROR_ARGUMENT, "`%s` is inout, so it cannot share memory with `%s`", inout->name,
                     other->name);
}

static plica_status note_overlaps(Call *call, int result) {
    const Function *function = call->plan->function;
    Destination *destination = &call->destinations[result];
    Array row, other_row;
    const Array *room = whole_room(destination, &row);
    EACH (parameter, function->body->parameters) {
        if (!arrays_overlap(room, array_of(call, parameter)))
            continue;
        destination->overlapped = true;
        if (is_inout(function, parameter))
            return refuse_overlap(&function->signature.parameters[parameter_at], &function->signature.results[result]);
    }
    for (int earlier = 0; earlier < result; earlier++)
        if (arrays_overlap(room, whole_room(&call->destinations[earlier], &other_row)))
            return error_set(PLICA_ERROR_ARGUMENT, "`%s` and `%s` share memory",
                             function->signature.results[earlier].name, function->signature.results[result].name);
    return PLICA_OK;
}

// Steps that each read the array of the one before get a destination by turns. If the last of them missed it in the
// previous call, the other turn saves a copy. Strides could change the order of a sum, so only packed memory does this.
// The other turn may hold one more array for each result, so there must be ample room.
static void take_turns(const Call *call, Destination *destination) {
    bool may_skip = call->knows_sizes && !destination->array.on_device && !is_strided(destination);
    int64_t results = call->plan->function->signature.result_count;
    destination->starts_late = may_skip && destination->starts_late != destination->was_missed && !destination->open &&
                               array_bytes(&destination->array) <= pool_headroom(call->engine->pool) / (2 * results);
    destination->skips_first = destination->starts_late;
    destination->was_missed = false;
}

plica_status bind_destinations(Call *call, const plica_array *results, int count) {
    const plica_signature *signature = &call->plan->function->signature;
    plica_status status = check_count(call, "result", results, count, signature->result_count);
    for (int at = 0; at < count && !status; at++) {
        status = bind_destination(call->engine, &call->destinations[at], &signature->results[at], &results[at]);
        status = status ? status : note_overlaps(call, at);
        take_turns(call, &call->destinations[at]);
    }
    return status;
}

// ---- inout ----

static plica_status check_inout(const Call *call, const Value *inout) {
    const Function *function = call->plan->function;
    const plica_parameter *declared = function->signature.parameters;
    const Array *array = array_of(call, inout);
    if (!is_packed(array) && overlaps_itself(array))
        return refuse(PLICA_ERROR_ARGUMENT, &declared[inout->position],
                      "it is inout, and its elements overlap each other");
    EACH (other, function->body->parameters) {
        bool is_new_pair = other_at > inout->position || !is_inout(function, other);
        if (is_new_pair && arrays_overlap(array, array_of(call, other)))
            return refuse_overlap(&declared[inout->position], &declared[other_at]);
    }
    return PLICA_OK;
}

// The argument starts with the one reference to its destination, so the plan treats it as any array that it has made
// there: it is updated in place, or stored over, once nothing needs its old value. An argument that must cross to a
// device is copied like any other.
plica_status bind_inouts(Call *call) {
    const Function *function = call->plan->function;
    Destination *destination = &call->destinations[function->signature.result_count];
    EACH (parameter, function->body->parameters) {
        if (!is_inout(function, parameter))
            continue;
        plica_status status = check_inout(call, parameter);
        if (status)
            return status;
        Array *array = array_of(call, parameter);
        *destination = (Destination){*array, {.borrowed = true}};
        if (array->on_device == backend_of(call)->on_device && values_find(call->plan->held_inouts, parameter) >= 0)
            place_array(array, destination);
        destination++;
    }
    return PLICA_OK;
}
