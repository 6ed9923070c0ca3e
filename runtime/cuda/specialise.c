// The part of a GPU's schedule that describes the arguments: their sizes, strides and alignment.
#include "runtime/call/variants.h"
#include "runtime/cuda/schedule.h"

// The value if it is from 1 to `most` and the switch is on, and otherwise 0.
static int16_t if_fixed(const Scheduling *s, Switch which, int64_t value, int64_t most) {
    return (int16_t)(value >= 1 && value <= most && take_switch(s->switches, which) ? value : 0);
}

static void specialise_array(const Scheduling *s, Argument argument, ArgumentSchedule *fixed, int64_t most) {
    const Launch *launch = &s->launch->base;
    const Word *strides = words_of(launch, argument) + 1, *sizes = strides + argument.rank;
    bool is_flattened = argument.role == ROLE_INPUT && s->kernel->unflattens;
    fixed->flat = is_flattened && is_packed(array_of(launch->call, argument.value));
    for (int axis = 0; axis < argument.rank; axis++) {
        if (if_fixed(s, SWITCH_FIX_STRIDES, strides[axis].integer, larger(most, axis == argument.rank - 1)))
            fix_stride(fixed, axis, strides[axis].integer);
        fixed->sizes[axis] = if_fixed(s, SWITCH_FIX_SIZES, sizes[axis].integer, most);
    }
}

// A unit stride along the last axis is always fixed. Anything else takes a launch that repays a variant of its own.
void specialise_layouts(const Scheduling *s) {
    const GpuTuning *tuning = s->tuning;
    bool has_short_loops = s->work.elements >= tuning->plenty_of_threads && has_own_loops(s->kernel);
    bool has_many_teams = s->schedule->gpu.cooperates && s->work.elements >= tuning->plenty_of_threads / WARP_THREADS;
    bool fixes_inner_row = has_many_teams && s->work.inner.length % WARP_THREADS == 0;
    int64_t most = has_short_loops ? tuning->longest_fixed_size : 0;
    EACH (argument, s->kernel->arguments) {
        ArgumentSchedule *fixed = argument_schedule(s->schedule, argument_at);
        if (argument.is_size) {
            int64_t size = words_of(&s->launch->base, argument)->integer;
            bool is_inner_row = fixes_inner_row && size == s->work.inner.length;
            fixed->sizes[0] = if_fixed(s, SWITCH_FIX_SIZES, size, is_inner_row ? tuning->longest_fixed_row : most);
        } else if (argument.rank && argument.role != ROLE_PARTIAL) {
            specialise_array(s, argument, fixed, most);
        }
    }
}

// ---- Addresses ----

static bool has_aligned_runs(const Launch *launch, const Array *array) {
    if (array->strides[array->rank - 1] != 1 || launch->schedule->gpu.tile_lanes)
        return true; // no run of it is one access
    int64_t run = launch->schedule->nests[0].run;
    bool aligned = (uintptr_t)array->data % (uintptr_t)smaller(run * type_size(array->type), WIDEST_ACCESS) == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= launch->frame->sizes[axis] == 1 || array->strides[axis] % run == 0;
    return aligned || launch->schedule->gpu.cooperates;
}

static bool has_aligned_rows(const ArgumentSchedule *fixed, const Array *array) {
    bool aligned = (uintptr_t)array->data % WIDEST_ACCESS == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= has_fixed_stride(fixed, axis) || array->strides[axis] % LONGEST_RUN == 0;
    return aligned;
}

static bool is_replaced(const Launch *launch, const Array *input) {
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT && argument.rank &&
            array_of(launch->call, argument.value)->data == input->data)
            return true;
    return false;
}

// Only the loops inside a kernel gain by knowing that rows are aligned.
static Alignment alignment_for(const Launch *launch, bool runs, bool rows) {
    if (!runs || !take_switch(switches_of(launch->call), SWITCH_GPU_ALIGNED_ACCESS))
        return ALIGNED_NOWHERE;
    return rows && launch->kernel->nested ? ALIGNED_ROWS : ALIGNED_RUNS;
}

void specialise_addresses(const Launch *launch) {
    bool runs = true, rows = true, replaces = false;
    EACH (argument, launch->kernel->arguments) {
        if (!argument.rank || argument.role == ROLE_PARTIAL)
            continue;
        const Array *array = array_of(launch->call, argument.value);
        runs &= !is_streamed(launch->kernel, argument) || has_aligned_runs(launch, array);
        rows &= has_aligned_rows(argument_schedule(launch->schedule, argument_at), array);
        replaces |= argument.in_step && is_replaced(launch, array);
    }
    launch->schedule->gpu.aligned = alignment_for(launch, runs, rows);
    launch->schedule->gpu.replaces = replaces;
    if (is_built(launch))
        fit_addresses(launch);
}

void suppose_usual_addresses(const Launch *launch) {
    launch->schedule->gpu.aligned = alignment_for(launch, true, true);
    if (is_built(launch))
        fit_addresses(launch);
}
