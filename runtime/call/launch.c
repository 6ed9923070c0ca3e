// What the launches of every back end have in common.
#include "runtime/call/backend.h"

#include "lib/base/numbers.h"
#include "runtime/call/record.h"

void *add_launch(Call *call, const Kernel *kernel, size_t bytes) {
    Launch *launch = call->launches[kernel->number] = allocate_apart(call, bytes);
    *launch = (Launch){call, kernel, kernel_sizes(kernel->node).count, .stale = true};
    launch->schedule = clear_schedule(arena_allocate(&call->arena, schedule_room(kernel)), kernel);
    make_frame(launch);
    return launch;
}

plica_status find_code(Launch *launch) {
    const Call *call = launch->call;
    launch->schedule->polls = call->future && has_own_loops(launch->kernel);
    if (launch->entry && schedules_equal(launch->entry->schedule, launch->schedule))
        return PLICA_OK;
    if (call->engine->records)
        return find_recorded_code(launch);
    return find_entry(call->executable, launch->kernel, launch->schedule, &launch->entry);
}

double kernel_bytes(const Call *call, const Kernel *kernel) {
    double bytes = 0;
    EACH (argument, kernel->arguments)
        if (argument.rank && argument.role != ROLE_PARTIAL)
            bytes += (double)array_bytes(array_of(call, argument.value));
    return bytes;
}

plica_status report_kernel_status(const Call *call, const Kernel *kernel, int status, const Scalar *stored) {
    if (status == KERNEL_OUT_OF_MEMORY)
        return out_of_memory(call, "an array inside a lambda");
    const Node *check = kernel->checks.items[status - FIRST_CHECK];
    Scalar shown[MAX_SHOWN];
    EACH (value, values_from(check->operands, 1))
        shown[value_at] = scalar_load(value->type, &stored[value_at]);
    return report_fault(check, shown);
}

// ---- Joining axes ----

// The pairs of the kernel's axes that this access keeps apart, because its array has gaps between its rows.
static unsigned parted_axes(const Launch *launch, Access access) {
    unsigned parted = 0;
    for (int at = 0; at + 1 < access.index.count && at + 1 < access.array->rank; at++) {
        int axis = own_axis(launch->kernel->node, access.index.items[at]);
        if (axis < 0 || !(launch->kernel->joinable >> axis & 1))
            continue;
        const int64_t *strides = array_of(launch->call, access.array)->strides;
        if ((double)strides[at] != (double)strides[at + 1] * (double)launch->frame->sizes[axis + 1])
            parted |= 1U << axis;
    }
    return parted;
}

void join_axes(Launch *launch) {
    launch->joined = launch->kernel->joinable;
    if (launch->joined)
        EACH (access, launch->kernel->accesses.list)
            launch->joined &= ~parted_axes(launch, access);
    if (launch->joined && !take_switch(switches_of(launch->call), SWITCH_JOIN_AXES))
        launch->joined = 0;
    int64_t *sizes = launch->frame->sizes;
    for (int axis = 0; axis + 1 < launch->rank; axis++)
        if (launch->joined >> axis & 1) {
            sizes[axis + 1] = saturating_product(sizes[axis + 1], sizes[axis]);
            sizes[axis] = 1;
        }
}

// ---- Before any call ----

static void suppose_usual(const Call *call, const Value *value) {
    enum { USUAL_SIZE = 1000 };
    register_of(call, value)->i = USUAL_SIZE;
    if (!value->rank)
        return;
    Array *array = array_of(call, value);
    EACH (size, value->shape)
        array->shape[size_at] = is_constant(size) ? larger(constant_of(size).i, 0) : USUAL_SIZE;
    pack_strides(array);
}

const Schedule *usual_schedule(Call *call, const Kernel *kernel) {
    Launch *launch = call->launches[kernel->number];
    EACH (argument, kernel->arguments)
        suppose_usual(call, argument.value);
    bind_frame(launch);
    backend_of(call)->schedule_ahead(launch);
    return launch->schedule;
}
