// Carries values between a call's registers and a kernel's frame. Registers never move, so which word comes from where
// is worked out once.
#include "runtime/cpu/launch.h"

#include <string.h>

static void *register_of(const Call *call, const Value *value) {
    return &call->scalars[value->id];
}

static void wire_array(Launch *launch, Word *words, const Array *array) {
    Arena *arena = &launch->call->arena;
    PUSH(arena, launch->data_wires, ((Wire){words, &array->data}));
    for (int axis = 0; axis < array->rank; axis++) {
        PUSH(arena, launch->layout_wires, ((Wire){&words[1 + axis], &array->strides[axis]}));
        PUSH(arena, launch->layout_wires, ((Wire){&words[1 + array->rank + axis], &array->shape[axis]}));
    }
}

static void wire_partial(Launch *launch, Argument partial) {
    EACH (output, launch->kernel->arguments)
        if (output.role == ROLE_OUTPUT && output.value == partial.value)
            PUSH(&launch->call->arena, launch->result_wires,
                 ((Wire){words_of(launch, partial), words_of(launch, output)}));
}

static void wire_argument(Launch *launch, Argument argument) {
    Call *call = launch->call;
    Wire scalar = {words_of(launch, argument), register_of(call, argument.value)};
    if (argument.role == ROLE_PARTIAL)
        wire_partial(launch, argument);
    else if (argument.rank)
        wire_array(launch, scalar.word, array_of(call, argument.value));
    else if (argument.role == ROLE_OUTPUT)
        scalar.word->address = register_of(call, argument.value);
    else if (argument.is_size)
        PUSH(&call->arena, launch->layout_wires, scalar);
    else
        PUSH(&call->arena, launch->data_wires, scalar);
}

static void list_output(Launch *launch, const Value *output) {
    Arena *arena = &launch->call->arena;
    if (output->rank)
        PUSH(arena, launch->array_outputs, output);
    else if (type_size(output->type) < (int)sizeof(Scalar))
        PUSH(arena, launch->narrow_outputs, output);
}

void make_frame(Launch *launch) {
    Call *call = launch->call;
    Frame *frame = launch->frame = allocate_apart(call, sizeof(Frame) + sizeof(Word) * (size_t)launch->kernel->words);
    frame->services = kernel_services;
    frame->context = call;
    frame->workers = call->workers;
    EACH (size, kernel_sizes(launch->kernel->node))
        launch->sizes[size_at] = register_of(call, size);
    EACH (argument, launch->kernel->arguments) {
        wire_argument(launch, argument);
        if (argument.role == ROLE_OUTPUT)
            list_output(launch, argument.value);
    }
}

// ---- Into the frame ----

// Other cores keep the frame in their caches for as long as nothing is written to it.
static bool update(Word *word, int64_t value) {
    if (word->integer == value)
        return false;
    word->integer = value;
    return true;
}

static bool follow(const Wires *wires) {
    bool changed = false;
    for (int at = 0, count = wires->count; at < count; at++) {
        int64_t value;
        memcpy(&value, wires->items[at].source, sizeof value);
        changed |= update(wires->items[at].word, value);
    }
    return changed;
}

void bind_data(const Launch *launch) {
    follow(&launch->data_wires);
}

bool bind_frame(const Launch *launch) {
    bind_data(launch);
    return follow(&launch->layout_wires);
}

static int64_t partial_bytes(const Launch *launch, Argument argument) {
    bool needed = launch->frame->blocks > 1 || launch->kernel->sinks.compacts;
    if (argument.role != ROLE_PARTIAL || !needed)
        return 0;
    const Value *field = argument.value;
    int parts = made_by(field, OP_SCAN) && sums_floats(field->node->body, field->position) ? 2 : 1;
    int64_t bytes = saturating_product(saturating_product(launch->rows, launch->frame->blocks),
                                       (int64_t)parts * type_size(argument_type(argument)));
    return round_up(smaller(bytes, INT64_C(1) << 50), MEMORY_ALIGNMENT);
}

// The partials come first, and then a permute's scratch or a chain's progress.
static plica_status bind_spare(Launch *launch, char **rest) {
    Call *call = launch->call;
    int64_t bytes = larger(launch->division.scratch_bytes, 1);
    bytes = is_chained(launch->kernel) ? larger(bytes, smaller(launch->tiles, INT64_C(1) << 50)) : bytes;
    EACH (argument, launch->kernel->arguments)
        bytes += partial_bytes(launch, argument);
    if (!reserve_slot(call->engine->pool, &call->spare, bytes))
        return out_of_memory(call, "partial results");
    *rest = call->spare.data;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && !writes_result(launch)) {
            update(words_of(launch, argument), (intptr_t)*rest);
            *rest += partial_bytes(launch, argument);
        }
    return PLICA_OK;
}

plica_status bind_partials(Launch *launch, char **rest) {
    if (!writes_result(launch))
        return bind_spare(launch, rest);
    follow(&launch->result_wires);
    return launch->division.scratch_bytes ? bind_spare(launch, rest) : PLICA_OK;
}

// ---- Out of it ----

bool cut_to_count(const Call *call, const Node *compact, int64_t count) {
    bool fitted = true;
    EACH (field, compact->results) {
        fitted &= count <= array_of(call, field)->shape[0];
        array_of(call, field)->shape[0] = count;
    }
    return fitted;
}

static bool collect_counts(const Launch *launch) {
    bool fitted = true;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && made_by(argument.value, OP_COMPACT)) {
            const int64_t *counts = words_of(launch, argument)->address;
            fitted &= cut_to_count(launch->call, argument.value->node, counts[launch->frame->blocks - 1]);
        }
    return fitted;
}

bool collect_outputs(const Launch *launch) {
    EACH (value, launch->narrow_outputs)
        launch->call->scalars[value->id] = scalar_load(value->type, register_of(launch->call, value));
    return !launch->kernel->sinks.compacts || collect_counts(launch);
}
