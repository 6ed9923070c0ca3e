// Looks over a kernel, with the sizes and strides of one launch.
#include "runtime/cuda/placing.h"

#include <stdlib.h>
#include <string.h>

enum { UNKNOWN_SIZE = WARP_THREADS, NEAR_STRIDE = 2 };

typedef struct Surveyor {
    const Launch *launch;
    const Node *kernel;
    Space space;
    int64_t *slot_bytes;
} Surveyor;

static int64_t known_size(const Surveyor *s, const Value *size) {
    return is_within(size, s->kernel->body) ? UNKNOWN_SIZE : larger(register_of(s->launch->call, size)->i, 0);
}

static int64_t known_volume(const Surveyor *s, Values sizes) {
    int64_t elements = 1;
    EACH (size, sizes)
        elements = saturating_product(elements, known_size(s, size));
    return elements;
}

// ---- Reads ----

// The elements between the reads of neighbours along that axis of the kernel, or -1 if its index is no coordinate.
static int64_t stride_along(const Surveyor *s, Access read, int axis) {
    int at = array_axis(s->kernel, read, axis);
    return at < 0 ? -1 : llabs(array_of(s->launch->call, read.array)->strides[at]);
}

static void survey_read(Surveyor *s, Access read) {
    Space *space = &s->space;
    int64_t along = stride_along(s, read, s->launch->rank - 1), across = stride_along(s, read, s->launch->rank - 2);
    space->along |= along == 1;
    space->across |= across == 1;
    space->crosses |= along > NEAR_STRIDE;
    for (int axis = 0; along > NEAR_STRIDE && axis < s->launch->rank - 1; axis++)
        space->crossed = stride_along(s, read, axis) == 1 ? axis : space->crossed;
    space->gathers |=
        !made_by(values_last(read.index), OP_CAST) && !values_equal(read.index, s->kernel->body->parameters);
    if (enclosing_kernel(read.node->parent) == s->kernel)
        return;
    space->inner_by_outer |= along == 1;
    space->inner_rows |= read.array->rank > 1;
    space->inner_columns |= along >= 0;
    space->inner_own |= along >= 0 && across >= 0;
}

// ---- Kernels and arrays inside ----

static void survey_inner(Surveyor *s, const Node *kernel) {
    Space *space = &s->space;
    space->inner = larger(space->inner, known_size(s, values_last(kernel_sizes(kernel))));
    space->inner_elements = larger(space->inner_elements, known_volume(s, kernel_sizes(kernel)));
    space->inner_kernels++;
    space->total_bytes = larger(space->total_bytes, waiting_bytes(inner_kernel(s->launch->kernel, kernel)));
}

static bool is_stored_whole(const Node *kernel, const Value *array) {
    EACH (node, kernel->body->nodes)
        if (node->op == OP_STORE && values_find(sink_values(node), array) >= 0)
            return true;
    return false;
}

// Whether a launch is placed afresh when it changes.
static bool is_watched(const Surveyor *s, const Value *size) {
    EACH (argument, s->launch->kernel->arguments)
        if (argument.value == size && argument.is_size)
            return true;
    return is_constant(size);
}

static void need_slot(Surveyor *s, int slot, Values shape, int size) {
    int64_t bytes = smaller(saturating_product(known_volume(s, shape), size), INT32_MAX);
    s->slot_bytes[slot] = larger(s->slot_bytes[slot], round_up(larger(bytes, 1), WIDEST_ACCESS));
    EACH (length, shape)
        s->space.guesses |= !is_watched(s, length);
}

static void survey_node(const Node *node, void *state) {
    Surveyor *s = state;
    const Kernel *root = s->launch->kernel;
    if (node->op == OP_KERNEL && kernel_sizes(node).count && enclosing_kernel(node->parent) == s->kernel)
        survey_inner(s, node);
    if (node->op == OP_SORT || node->op == OP_ARGSORT)
        need_slot(s, root->slot_count, VALUES(values_last(operand(node, 0)->shape)), sizeof(uint64_t));
    EACH (result, node->results)
        if (result->rank && !(is_sink(node) && node->parent == s->kernel->body) && !is_stored_whole(s->kernel, result))
            need_slot(s, root->slots[result->id], result->shape, type_size(result->type));
}

// A fold's empty segments are shared among its parts too, so it has parts enough for them.
Space survey_launch(Launch *launch) {
    const Node *kernel = launch->kernel->node;
    int64_t *sizes = launch->frame->sizes, slot_bytes[launch->kernel->slot_count + 1];
    integers_of(launch->call, kernel_sizes(kernel), sizes);
    join_axes(launch);
    Surveyor s = {launch,
                  kernel,
                  {volume(launch->rank - 1, sizes), launch->rank ? sizes[launch->rank - 1] : 1},
                  memset(slot_bytes, 0, sizeof slot_bytes)};
    if (kernel->traits.segmented && !launch->kernel->sinks.scans)
        s.space.length = larger(s.space.length, array_of(launch->call, kernel_offsets(kernel))->shape[0] - 1);
    s.space.crossed = -1;
    s.space.elements = saturating_product(s.space.rows, s.space.length);
    EACH (access, launch->kernel->accesses.list)
        if (access.node->op == OP_READ && !is_within(access.array, kernel->body))
            survey_read(&s, access);
    walk_region(kernel->body, survey_node, &s);
    for (int slot = 0; slot <= launch->kernel->slot_count; slot++) {
        s.space.local_bytes += slot_bytes[slot];
        s.space.largest_slot = larger(s.space.largest_slot, slot_bytes[slot]);
    }
    return s.space;
}
