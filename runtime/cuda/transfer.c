// Copies to, from and within the device. Only packed bytes cross the bus: other strides are dealt with on their side.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

#include <string.h>

// A host array from the pool may be used again at once. The driver has read pageable memory by the time it returns,
// but a host's allocator may give pinned memory.
static plica_status copy_bytes(const Engine *engine, const Array *to, const Array *from, void *after) {
    if (to->on_device != from->on_device && is_staged(engine, to))
        return copy_staged(engine, to, from, after);
    int result = cuda.copy(to->data, from->data, (size_t)array_bytes(to), stream_of(engine));
    bool waits = !to->on_device || (!from->on_device && from->buffer);
    return driver_status(result || !waits ? result : cuda.await_stream(stream_of(engine)), "copy an array");
}

static plica_status copy_elements(const Engine *engine, const Array *to, const Array *from) {
    Code code;
    plica_status status = routine_code(engine->jit, (Routine){TASK_COPY, to->type}, &code);
    Copying copying = {to->data, from->data, array_elements(to), to->rank};
    memcpy(copying.shape, to->shape, sizeof copying.shape);
    for (int axis = 0; axis < to->rank; axis++) {
        copying.to_strides[axis] = to->strides[axis];
        copying.from_strides[axis] = from->strides[axis];
    }
    return status ? status : queue_routine(engine, (Needs){code.phases[PHASE_MAIN]}, copying.elements, &copying);
}

// Bools are 0 or 1 once they have been copied within one side.
static plica_status copy_within(const Engine *engine, const Array *to, const Array *from) {
    if (!to->on_device) {
        copy_array(engine->scheduler, to, from);
        return PLICA_OK;
    }
    return is_packed(to) && is_packed(from) && to->type != PLICA_BOOL ? copy_bytes(engine, to, from, NULL)
                                                                      : copy_elements(engine, to, from);
}

static plica_status allocate_packed(const Engine *engine, Array *packed, const Array *model) {
    *packed = *model;
    packed->buffer = NULL;
    return take_memory(engine, packed) ? PLICA_OK
                                       : error_set(PLICA_ERROR_MEMORY, "out of memory for a copy of %s",
                                                   array_text(model->type, model->rank, model->shape).text);
}

// Packing on the device takes a kernel, or a block that kernels may still be using, so the copy then follows them all.
static plica_status send_packed(const Engine *engine, const Array *to, const Array *from, void *after) {
    if (is_packed(from))
        return copy_bytes(engine, to, from, after);
    Array packed;
    plica_status status = allocate_packed(engine, &packed, from);
    status = status ? status : copy_within(engine, &packed, from);
    status = status ? status : copy_bytes(engine, to, &packed, from->on_device ? NULL : after);
    release_array(&packed);
    return status;
}

plica_status copy_after(const Engine *engine, const Array *to, const Array *from, void *after) {
    if (!array_elements(to))
        return PLICA_OK;
    if (to->on_device == from->on_device)
        return copy_within(engine, to, from);
    if (is_packed(to) && (to->on_device || to->type != PLICA_BOOL))
        return send_packed(engine, to, from, after);
    Array packed;
    plica_status status = allocate_packed(engine, &packed, to);
    status = status ? status : send_packed(engine, &packed, from, to->on_device ? NULL : after);
    status = status ? status : copy_within(engine, to, &packed);
    release_array(&packed);
    return status;
}

plica_status device_copy(const Engine *engine, const Array *to, const Array *from) {
    return to->on_device == from->on_device && same_view(to, from) ? PLICA_OK : copy_after(engine, to, from, NULL);
}

static plica_status device_copy_now(const Engine *engine, const Array *to, const Array *from) {
    driver_enter();
    plica_status status = device_copy(engine, to, from);
    status = status ? status : driver_status(cuda.await_stream(stream_of(engine)), "copy an array");
    driver_leave();
    return status;
}

// ---- For the host's own use ----

// A PLICA_ALLOCATE array gets new memory, since its old may be what is being copied.
static plica_status copy_into_new(const Engine *engine, plica_array *to, Type type, const Array *from, bool uploads) {
    Array model = *from, copy;
    model.on_device = uploads;
    plica_status status = allocate_packed(engine, &copy, &model);
    status = status ? status : device_copy_now(engine, &copy, from);
    if (status) {
        release_array(&copy);
        return status;
    }
    pool_free(to->internal[0]);
    describe_block(to, type, &copy, copy.buffer);
    return PLICA_OK;
}

static plica_status copy_into_given(const Engine *engine, const plica_array *to, Type type, const Array *from,
                                    bool uploads) {
    int rank = from->rank - is_complex_type(type);
    ArrayText text = array_text(type, rank, from->shape);
    Array room = {0};
    plica_status status = import_array(engine, &(plica_parameter){"to", text.text, type, rank}, to, true, &room);
    if (status)
        return status;
    if (room.on_device != uploads || overlaps_itself(&room))
        return error_set(PLICA_ERROR_ARGUMENT, "`to` must be on the %s, and its elements must not overlap",
                         uploads ? "device" : "host");
    return same_shape(&room, from) ? device_copy_now(engine, &room, from)
                                   : error_set(PLICA_ERROR_SHAPE, "`from` is %s, but `to` is %s", text.text,
                                               array_text(type, rank, room.shape).text);
}

static plica_status check_device(const Engine *engine) {
    return engine->device_pool
               ? PLICA_OK
               : error_set(PLICA_ERROR_DEVICE, "this context runs on the CPU, and has no device to copy to or from");
}

static plica_status import_source(const Engine *engine, const plica_array *from, const plica_array *to, Array *source) {
    plica_status status = check_device(engine);
    if (status)
        return status;
    bool is_valid =
        from && is_type(from->type) && from->rank >= 0 && from->rank <= MAX_RANK - is_complex_type(from->type);
    if (!to || !is_valid)
        return error_set(PLICA_ERROR_ARGUMENT, "`from` or `to` is NULL, or `from` has no valid type and rank");
    return import_array(engine, &(plica_parameter){"from", "an array", from->type, from->rank}, from, true, source);
}

plica_status engine_transfer(const Engine *engine, const plica_array *from, plica_array *to, bool uploads) {
    Array source = {0};
    plica_status status = import_source(engine, from, to, &source);
    if (!status && source.on_device == uploads)
        return error_set(PLICA_ERROR_ARGUMENT, "`from` must be on the %s", uploads ? "host" : "device");
    if (status)
        return status;
    return to->flags & PLICA_ALLOCATE ? copy_into_new(engine, to, from->type, &source, uploads)
                                      : copy_into_given(engine, to, from->type, &source, uploads);
}

// ---- For the steps of an exchange ----

plica_status engine_copy(const Engine *engine, const plica_array *from, const plica_array *to) {
    Array source = {0};
    plica_status status = import_source(engine, from, to, &source);
    return status ? status : copy_into_given(engine, to, from->type, &source, to->flags & PLICA_ON_DEVICE);
}

plica_status engine_reserve(const Engine *engine, int64_t bytes, plica_array *room) {
    plica_status status = check_device(engine);
    if (status)
        return status;
    if (!room || bytes < 0)
        return error_set(PLICA_ERROR_ARGUMENT, "`room` is NULL, or `bytes` is negative");
    if (room->data && bytes <= room->capacity)
        return PLICA_OK;
    Array block;
    pool_free(room->internal[0]);
    *room = (plica_array){0};
    driver_enter();
    status =
        allocate_packed(engine, &block, &(Array){.type = PLICA_U8, .rank = 1, .shape = {bytes}, .on_device = true});
    driver_leave();
    if (!status)
        describe_block(room, PLICA_U8, &block, block.buffer);
    return status;
}
