// Chooses among the variants of a built program.
#include "runtime/call/variants.h"

const Variant *find_variant(const Plan *plan, const Kernel *kernel, const Schedule *schedule) {
    size_t after_polls = offsetof(Schedule, polls) + sizeof schedule->polls,
           rest = schedule_bytes(schedule) - after_polls;
    const Variant *found = NULL;
    Variants variants = plan->variants[kernel->number];
    for (const Variant *variant = variants.items; variant < variants.items + variants.count; variant++) {
        if (memcmp((const char *)variant->schedule + after_polls, (const char *)schedule + after_polls, rest) != 0)
            continue;
        if (variant->schedule->polls == schedule->polls)
            return variant;
        found = variant->schedule->polls ? variant : found;
    }
    return found;
}

bool implies(const ArgumentSchedule *own, const ArgumentSchedule *other) {
    for (int axis = 0; axis < MAX_RANK; axis++) {
        bool has_stride = has_fixed_stride(own, axis) && own->strides[axis] == other->strides[axis];
        if (has_fixed_stride(other, axis) && !has_stride)
            return false;
        if (other->sizes[axis] && other->sizes[axis] != own->sizes[axis])
            return false;
    }
    return (own->flat || !other->flat) && (!other->table_entries || other->table_entries == own->table_entries);
}

void weaken_arguments(Schedule *schedule, const Schedule *guide) {
    for (int position = 0; position < schedule->argument_count; position++)
        if (implies(argument_schedule(schedule, position), argument_schedule(guide, position)))
            *argument_schedule(schedule, position) = *argument_schedule(guide, position);
}

// The direction of the lanes and the method for a contraction count most, and then the rest of that method.
int64_t schedule_distance(const Schedule *one, const Schedule *other) {
    int64_t bytes = (int64_t)schedule_bytes(one), differences = 0;
    for (int64_t at = 0; at < bytes; at++)
        differences += ((const char *)one)[at] != ((const char *)other)[at];
    for (int nest = 0; nest < one->nest_count; nest++) {
        const NestSchedule *a = &one->nests[nest], *b = &other->nests[nest];
        differences += bytes * (memcmp(&a->contraction, &b->contraction, sizeof a->contraction) != 0) / 4;
        differences += bytes * ((a->lane_axis != b->lane_axis) + 2 * (!a->contraction.rows != !b->contraction.rows));
    }
    return differences;
}

const Schedule *imitate_nearest(Launch *launch, Imitate *imitate) {
    Variants variants = launch->call->plan->variants[launch->kernel->number];
    int64_t distances[variants.count];
    EACH (variant, variants)
        distances[variant_at] = schedule_distance(launch->schedule, variant.schedule);
    for (int tries = 0; tries < variants.count; tries++) {
        int nearest = 0;
        for (int at = 1; at < variants.count; at++)
            nearest = distances[at] < distances[nearest] ? at : nearest;
        distances[nearest] = INT64_MAX;
        const Schedule *guide = variants.items[nearest].schedule;
        imitate(launch, guide);
        if (has_variant(launch))
            return guide;
    }
    return NULL;
}

plica_status list_kernel(const Executable *executable, const Kernel *kernel, const Schedule *schedule,
                         plica_listing listing, FILE *out) {
    if (!executable->plan->variants)
        return jit_list(executable->engine->jit, kernel, schedule, listing, out);
    return listing == PLICA_PLAN ? PLICA_OK : error_set(PLICA_ERROR_ARGUMENT, "a built program cannot list its code");
}
