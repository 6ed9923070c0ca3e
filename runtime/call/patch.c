// Makes a patch (lib/analysis/patches.h) in the caller's own memory, when a result is the very argument that it comes
// from. What the patch replaces is saved first, so that a call that then fails can leave its arguments whole.
#include "runtime/call/backend.h"

#include "lib/analysis/box.h"
#include "lib/analysis/patches.h"

static int64_t integer_of(const Call *call, const Value *value) {
    return is_constant(value) ? constant_of(value).i : register_of(call, value)->i;
}

static int64_t evaluate_form(const Call *call, const Affine *form) {
    uint64_t sum = (uint64_t)form->constant;
    for (const Summand *s = form->summands; s < form->summands + form->count; s++) {
        uint64_t scale = s->scale ? (uint64_t)integer_of(call, s->scale) : 1;
        sum += (uint64_t)s->factor * (uint64_t)integer_of(call, s->value) * scale;
    }
    return (int64_t)sum;
}

// Narrows `array` to what the kernel overwrites. Returns false if that is out of range, so that the kernel will fail.
static bool narrow_to_box(const Call *call, const Node *kernel, Array *array) {
    Box box;
    box_update(kernel, &box);
    for (int axis = 0; axis < array->rank; axis++) {
        const BoxSide *side = &box.sides[axis];
        int64_t start = evaluate_form(call, &side->start);
        int64_t length = side->counter ? integer_of(call, operand(kernel, own_axis(kernel, side->counter))) : 1;
        if (start < 0 || length < 0 || length > array->shape[axis] - start)
            return false;
        array->data += start * array->strides[axis] * type_size(array->type);
        array->shape[axis] = length;
    }
    return true;
}

bool lies_in_destination(const Array *array, const Destination *destination) {
    return destination->overlapped && !destination->open && !array->buffer && same_view(array, &destination->array);
}

static bool is_only_argument_there(const Call *call, const Array *array) {
    int sharers = 0;
    EACH (parameter, call->plan->function->body->parameters)
        sharers += arrays_overlap(array, array_of(call, parameter));
    return sharers == 1;
}

bool patch_in_place(const Launch *launch, const Value *result, const Array *old) {
    Call *call = launch->call;
    const Node *kernel = step_of_kernel(call->plan, launch->kernel);
    if (backend_of(call)->on_device || !is_patch(call->plan->patches, kernel))
        return false;
    const Destination *destination = &call->destinations[call->plan->destinations[result->origin]];
    // A launch that has been put off may have yet to read or write the same elements.
    if (!lies_in_destination(old, destination) || !is_only_argument_there(call, old) ||
        backend_of(call)->has_pending_launches(call) || !is_enabled(switches_of(call), SWITCH_PATCH_ARGUMENTS))
        return false;
    Undo undo = {*old};
    if (call->undo_count == call->plan->patches.count || !narrow_to_box(call, kernel, &undo.place))
        return false;
    undo.saved = undo.place;
    if (!take_memory(call->engine, &undo.saved))
        return false;
    copy_array(call->engine->scheduler, &undo.saved, &undo.place);
    call->undos[call->undo_count++] = undo;
    share_array(array_of(call, result), old);
    return true;
}

void end_patches(Call *call, plica_status status) {
    while (call->undo_count) {
        Undo *undo = &call->undos[--call->undo_count];
        if (status)
            copy_array(NULL, &undo->place, &undo->saved);
        release_array(&undo->saved);
    }
}
