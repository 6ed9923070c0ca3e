// Measures a kernel's reads, and the kernels and arrays inside it, with the sizes and strides of one launch.
#include "runtime/cuda/schedule.h"

#include "lib/analysis/work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct Measuring {
    const Launch *launch;
    const Node *kernel;
    GpuWorkload work;
    int64_t *slot_bytes; // by scratch slot, with one more for the keys of a sort
} Measuring;

// ---- Sizes ----

// A size that depends on data is most often short in a lambda, and in a serial loop a slice of some array.
static int64_t guessed_size(const Launch *launch) {
    int64_t longest = WARP_THREADS;
    EACH (argument, launch->kernel->arguments)
        for (int axis = 0; !launch->rank && argument.role == ROLE_INPUT && axis < argument.rank; axis++)
            longest = larger(longest, array_of(launch->call, argument.value)->shape[axis]);
    return longest;
}

int64_t estimate_size(const Launch *launch, const Value *size, int64_t guess) {
    Surroundings around = {launch->kernel->node->body, launch->call->scalars};
    if (!is_within(size, around.scope))
        return larger(register_of(launch->call, size)->i, 0);
    double typical = typical_size(&around, size, -1);
    if (typical >= 0)
        return (int64_t)fmin(typical, 0x1p62);
    return guess ? guess : guessed_size(launch);
}

int64_t estimate_volume(const Launch *launch, Values sizes) {
    int64_t elements = 1;
    EACH (size, sizes)
        elements = saturating_product(elements, estimate_size(launch, size, 0));
    return elements;
}

// ---- Reads ----

// The elements between the reads of neighbours along that axis of the kernel, or -1 if its index is no coordinate.
static int64_t stride_along(const Measuring *m, Access read, int axis) {
    int at = array_axis(m->kernel, read, axis);
    return at < 0 ? -1 : llabs(array_of(m->launch->call, read.array)->strides[at]);
}

static void measure_read(Measuring *m, Access read) {
    GpuWorkload *work = &m->work;
    int last = m->launch->rank - 1;
    if (are_invariant(read.index, m->kernel->body))
        return;
    int64_t along = stride_along(m, read, last), across = stride_along(m, read, last - 1);
    work->along |= along == 1;
    work->across |= across == 1;
    if (along > m->launch->call->engine->gpu_tuning->near_stride) {
        work->transposes = true;
        for (int axis = 0; axis < last; axis++)
            if (stride_along(m, read, axis) == 1)
                work->transposed_axis = axis;
    }
    // An index that was converted is data, and neighbouring elements have no loads in common through it.
    bool is_lookup = made_by(values_last(read.index), OP_CAST);
    work->gathers |= !is_lookup && !values_equal(read.index, m->kernel->body->parameters);
    if (enclosing_kernel(read.node->parent) == m->kernel)
        return;
    work->inner.reads_across |= along == 1;
    work->inner.reads_rows |= read.array->rank > 1;
    work->inner.reads_columns |= along >= 0;
    work->inner.reads_own |= along >= 0 && across >= 0;
}

// ---- Kernels and arrays inside ----

static void measure_inner(Measuring *m, const Kernel *inner) {
    GpuWorkload *work = &m->work;
    Values sizes = kernel_sizes(inner->node);
    int64_t terms = 1;
    for (const Node *node = inner->node; node && node != m->kernel; node = enclosing_kernel(node->parent))
        terms = saturating_product(terms, estimate_volume(m->launch, kernel_sizes(node)));
    work->inner.terms = larger(work->inner.terms, terms);
    if (enclosing_kernel(inner->node->parent) != m->kernel)
        return;
    work->inner.has_serial_steps |= is_left_to_leader(inner);
    if (!sizes.count)
        return;
    work->inner.count++;
    work->inner.length = larger(work->inner.length, estimate_size(m->launch, values_last(sizes), 0));
    work->inner.elements = larger(work->inner.elements, terms);
    work->inner.total_bytes = larger(work->inner.total_bytes, waiting_bytes(inner));
}

// Whether the launch gets a new schedule when this size changes.
static bool is_watched(const Measuring *m, const Value *size) {
    EACH (argument, m->launch->kernel->arguments)
        if (argument.value == size && argument.is_size)
            return true;
    return is_constant(size);
}

static void need_slot(Measuring *m, int slot, Values shape, int size) {
    int64_t bytes = smaller(saturating_product(estimate_volume(m->launch, shape), size), INT32_MAX);
    m->slot_bytes[slot] = larger(m->slot_bytes[slot], round_up(larger(bytes, 1), WIDEST_ACCESS));
    EACH (length, shape)
        m->work.locals.is_guess |= !is_watched(m, length);
}

static void measure_node(const Node *node, void *state) {
    Measuring *m = state;
    const Kernel *root = m->launch->kernel;
    if (node->op == OP_KERNEL)
        measure_inner(m, inner_kernel(root, node));
    if (node->op == OP_SORT || node->op == OP_ARGSORT)
        need_slot(m, root->slot_count, VALUES(values_last(operand(node, 0)->shape)), sizeof(uint64_t));
    bool is_own_sink = is_sink(node) && node->parent == m->kernel->body;
    EACH (result, node->results)
        if (result->rank && !is_own_sink && root->slots[result->id] != NO_SLOT && !is_stored_whole(result))
            need_slot(m, root->slots[result->id], result->shape, type_size(result->type));
}

GpuWorkload measure_workload(Launch *launch) {
    const Kernel *kernel = launch->kernel;
    int64_t *sizes = launch->frame->sizes, slot_bytes[kernel->slot_count + 1];
    integers_of(launch->call, kernel_sizes(kernel->node), sizes);
    join_axes(launch);
    Measuring m = {launch, kernel->node, {.transposed_axis = -1}, memset(slot_bytes, 0, sizeof slot_bytes)};
    m.work.rows = volume(launch->rank - 1, sizes);
    m.work.length = launch->rank ? sizes[launch->rank - 1] : 1;
    // A fold's empty segments are shared among its parts too, so it needs parts enough for them.
    if (is_segmented(kernel) && !kernel->sinks.scans)
        m.work.length = larger(m.work.length, segment_count(launch));
    m.work.elements = saturating_product(m.work.rows, m.work.length);
    EACH (access, kernel->accesses.list)
        if (access.node->op == OP_READ && !is_within(access.array, m.kernel->body))
            measure_read(&m, access);
    walk_region(m.kernel->body, measure_node, &m);
    for (int slot = 0; slot <= kernel->slot_count; slot++) {
        m.work.locals.bytes += slot_bytes[slot];
        m.work.locals.largest_slot = larger(m.work.locals.largest_slot, slot_bytes[slot]);
    }
    return m.work;
}
