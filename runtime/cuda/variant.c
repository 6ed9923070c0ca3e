// The part of a variant that describes the arguments.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

enum { MOST_SHORT_SIZE = 16 };

// The value if it is from 1 to `most`, and otherwise 0.
static int16_t if_within(int64_t value, int64_t most) {
    return (int16_t)(value >= 1 && value <= most ? value : 0);
}

static void describe_array(const Launch *launch, Argument argument, ArgumentSchedule *fixed, int64_t most) {
    const Word *strides = words_of(launch, argument) + 1, *sizes = strides + argument.rank;
    fixed->flat =
        argument.role == ROLE_INPUT && launch->kernel->unflattens && is_packed(array_of(launch->call, argument.value));
    for (int axis = 0; axis < argument.rank; axis++) {
        if (if_within(strides[axis].integer, larger(most, axis == argument.rank - 1)))
            fix_stride(fixed, axis, strides[axis].integer);
        fixed->sizes[axis] = if_within(sizes[axis].integer, most);
    }
}

void describe_arguments(const Launch *launch, bool fixes_sizes) {
    int64_t most = fixes_sizes ? MOST_SHORT_SIZE : 0;
    EACH (argument, launch->kernel->arguments) {
        ArgumentSchedule *fixed = argument_schedule(launch->schedule, argument_at);
        if (argument.is_size)
            fixed->sizes[0] = if_within(words_of(launch, argument)->integer, most);
        else if (argument.rank && argument.role != ROLE_PARTIAL)
            describe_array(launch, argument, fixed, most);
    }
}

void fix_inner_length(const Launch *launch, int64_t length) {
    enum { LONGEST_FIXED = 128 * WARP_THREADS };
    if (length % WARP_THREADS != 0)
        return;
    EACH (argument, launch->kernel->arguments)
        if (argument.is_size && words_of(launch, argument)->integer == length)
            argument_schedule(launch->schedule, argument_at)->sizes[0] = if_within(length, LONGEST_FIXED);
}

// ---- Addresses ----

static bool has_aligned_runs(const Launch *launch, const Array *array) {
    int64_t run = launch->schedule->gpu.run;
    bool aligned = (uintptr_t)array->data % (uintptr_t)smaller(run * type_size(array->type), WIDEST_ACCESS) == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= launch->frame->sizes[axis] == 1 || array->strides[axis] % run == 0;
    return aligned || array->strides[array->rank - 1] != 1 || launch->schedule->gpu.lends ||
           launch->schedule->gpu.patch;
}

static bool has_aligned_rows(const ArgumentSchedule *fixed, const Array *array) {
    bool aligned = (uintptr_t)array->data % WIDEST_ACCESS == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= has_fixed_stride(fixed, axis) || array->strides[axis] % LONGEST_RUN == 0;
    return aligned;
}

bool gains_by_aligned_rows(const Launch *launch) {
    return launch->kernel->nested;
}

static bool is_replaced(const Launch *launch, const Array *input) {
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT && argument.rank &&
            array_of(launch->call, argument.value)->data == input->data)
            return true;
    return false;
}

void describe_addresses(const Launch *launch) {
    bool runs = true, rows = gains_by_aligned_rows(launch), replaces = false;
    EACH (argument, launch->kernel->arguments) {
        if (!argument.rank || argument.role == ROLE_PARTIAL)
            continue;
        const Array *array = array_of(launch->call, argument.value);
        runs &= !is_streamed(launch->kernel, argument) || has_aligned_runs(launch, array);
        rows &= has_aligned_rows(argument_schedule(launch->schedule, argument_at), array);
        replaces |= argument.in_step && is_replaced(launch, array);
    }
    launch->schedule->gpu.aligned = !runs ? ALIGNED_NOWHERE : rows ? ALIGNED_ROWS : ALIGNED_RUNS;
    launch->schedule->gpu.replaces = replaces;
}
