// Carries values between a call's registers and a kernel's frame. Registers never move, so which word comes from where
// is worked out once.
#include "runtime/call/launch.h"

#include <string.h>

static void wire_array(Launch *launch, Word *words, const Array *array) {
    Arena *arena = &launch->call->arena;
    PUSH(arena, launch->data_wires, ((Wire){words, &array->data}));
    for (int axis = 0; axis < array->rank; axis++) {
        PUSH(arena, launch->layout_wires, ((Wire){&words[1 + axis], &array->strides[axis]}));
        PUSH(arena, launch->layout_wires, ((Wire){&words[1 + array->rank + axis], &array->shape[axis]}));
    }
}

static void wire_argument(Launch *launch, Argument argument) {
    Call *call = launch->call;
    Wire scalar = {words_of(launch, argument), register_of(call, argument.value)};
    if (argument.rank)
        wire_array(launch, scalar.word, array_of(call, argument.value));
    else if (argument.role == ROLE_OUTPUT)
        scalar.word->address = register_of(call, argument.value);
    else if (argument.affects_sizes)
        PUSH(&call->arena, launch->layout_wires, scalar);
    else
        PUSH(&call->arena, launch->data_wires, scalar);
}

void make_frame(Launch *launch) {
    Call *call = launch->call;
    launch->frame = allocate_apart(call, sizeof(Frame) + sizeof(Word) * (size_t)launch->kernel->words);
    EACH (size, kernel_sizes(launch->kernel->node))
        launch->sizes[size_at] = register_of(call, size);
    EACH (argument, launch->kernel->arguments) {
        if (argument.role != ROLE_PARTIAL)
            wire_argument(launch, argument);
        if (argument.role == ROLE_OUTPUT && argument.rank)
            PUSH(&call->arena, launch->array_outputs, argument.value);
    }
}

bool follow_wires(const Wires *wires) {
    bool changed = false;
    for (int at = 0, count = wires->count; at < count; at++) {
        int64_t value;
        memcpy(&value, wires->items[at].source, sizeof value);
        changed |= update_word(wires->items[at].word, value);
    }
    return changed;
}
