// When a call's host arrays cross the bus. The host runs ahead of the kernels, so a large argument is sent just before
// the first step that reads it, while earlier kernels run; and a large result is fetched as soon as its own kernel has
// ended, while later ones run.
#include "runtime/cuda/session.h"

static Values parameters_of(const Call *call) {
    return call->plan->function->body->parameters;
}

static Values yields_of(const Call *call) {
    return call->plan->function->body->yields;
}

static plica_status mark_stream(const Call *call, void **event) {
    int result = *event ? 0 : cuda.create_event(event, CUDA_UNTIMED);
    return driver_status(result ? result : cuda.record(*event, stream_of(call->engine)), "record an event");
}

// ---- Arguments ----

// An argument's memory on the device is taken now, before any of this call's kernels could be left using it.
static plica_status postpone(Call *call, Array *array, Array *unsent) {
    *unsent = *array;
    array->on_device = true;
    session_of(call)->traffic.unsent_count++;
    return allocate_temporary(call, array);
}

plica_status take_arguments(Call *call) {
    Traffic *traffic = &session_of(call)->traffic;
    plica_status status = PLICA_OK;
    traffic->unsent_count = traffic->ready_count = 0;
    EACH (parameter, parameters_of(call)) {
        Array *array = array_of(call, parameter);
        traffic->unsent[parameter_at].data = NULL;
        if (!status && parameter->rank && !array->on_device)
            status = is_staged(call->engine, array) ? postpone(call, array, &traffic->unsent[parameter_at])
                                                    : move_to_temporary(call, array, true);
        else if (!status && !parameter->rank && array->on_device)
            status = fetch_scalar(call, parameter, array);
    }
    return status || !traffic->unsent_count ? status : mark_stream(call, &traffic->begun);
}

static plica_status send(Call *call, const Value *parameter) {
    Traffic *traffic = &session_of(call)->traffic;
    Array source = traffic->unsent[parameter->position];
    if (!source.data)
        return PLICA_OK;
    traffic->unsent[parameter->position].data = NULL;
    traffic->unsent_count--;
    watch_until(call, cuda.query_event, traffic->begun);
    return copy_after(call->engine, array_of(call, parameter), &source, traffic->begun);
}

plica_status send_arguments(Call *call, const Node *step) {
    plica_status status = PLICA_OK;
    if (!session_of(call)->traffic.unsent_count || step->op == OP_DIM || step->op == OP_DECLARE)
        return status;
    EACH (parameter, parameters_of(call))
        if (!status && parameter->rank && count_uses(step, parameter))
            status = send(call, parameter);
    return status;
}

// ---- Results ----

static bool is_made_by(const Value *value, const Node *step) {
    return value->node && (is_sink(value->node) ? value->node->parent->owner : value->node) == step;
}

plica_status note_results(Call *call, const Node *step) {
    Traffic *traffic = &session_of(call)->traffic;
    plica_status status = PLICA_OK;
    EACH (value, yields_of(call)) {
        bool is_due = value->rank && is_made_by(value, step) && !call->destinations[value_at].array.on_device;
        if (status || !is_due || !is_staged(call->engine, array_of(call, value)))
            continue;
        ReadyResult *ready = &traffic->ready[traffic->ready_count++];
        ready->result = value_at;
        status = mark_stream(call, &ready->event);
    }
    return status;
}

// The caller's memory may get a result early only if no argument is there, since a kernel may yet fail. If the result
// does not fit, the delivery says so.
static plica_status fetch(Call *call, ReadyResult ready) {
    Destination *destination = &call->destinations[ready.result];
    Array *array = array_of(call, yields_of(call).items[ready.result]), copy = *array;
    bool has_room = destination->array.data && fits(destination, array);
    bool lacks_room = destination->array.data && !has_room;
    if (!array->on_device || destination->overlapped || lacks_room)
        return PLICA_OK;
    copy.on_device = false;
    if (has_room)
        place_array(&copy, destination);
    else if (!take_memory(call->engine, &copy))
        return PLICA_OK;
    watch_until(call, cuda.query_event, ready.event);
    plica_status status = copy_after(call->engine, &copy, array, ready.event);
    release_array(array);
    *array = copy;
    return status;
}

plica_status fetch_results(Call *call) {
    const Traffic *traffic = &session_of(call)->traffic;
    plica_status status = PLICA_OK;
    EACH (value, yields_of(call))
        if (!status && value->rank && !value->node)
            status = send(call, value);
    for (int at = 0; at < traffic->ready_count && !status; at++)
        status = fetch(call, traffic->ready[at]);
    return status;
}

void reset_results(const Call *call) {
    EACH (value, yields_of(call))
        if (value->rank && value->node) {
            release_array(array_of(call, value));
            array_of(call, value)->on_device = true;
        }
}
