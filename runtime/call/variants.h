// A built program cannot compile. So `plica build` supposes launches and compiles their schedules, and a real launch
// whose own schedule is not among those takes the nearest that suits it. A general one suits every launch.
#ifndef PLICA_CALL_VARIANTS_H
#define PLICA_CALL_VARIANTS_H

#include "runtime/call/backend.h"

// ---- variants.c: choosing ----

static inline bool is_built(const Launch *launch) {
    return launch->call->plan->variants;
}

// NULL if there is none. Code that polls also serves a schedule that does not.
const Variant *find_variant(const Plan *plan, const Kernel *kernel, const Schedule *schedule);

static inline bool has_variant(const Launch *launch) {
    return find_variant(launch->call->plan, launch->kernel, launch->schedule);
}

// Whether all that `other` takes for granted about an argument holds wherever `own` does.
bool implies(const ArgumentSchedule *own, const ArgumentSchedule *other);

// How unlike two schedules of one kernel are.
int64_t schedule_distance(const Schedule *one, const Schedule *other);

// Takes no more for granted about each argument than `guide` does, where the guide's assumptions are among its own.
void weaken_arguments(Schedule *schedule, const Schedule *guide);

// Makes the launch's schedule as like `guide` as is right for the launch.
typedef void Imitate(Launch *launch, const Schedule *guide);

// Tries the kernel's variants, from the one that is most like the launch's present schedule, until `imitate` arrives at
// one. Returns that, or NULL.
const Schedule *imitate_nearest(Launch *launch, Imitate *imitate);

// As jit_list(). A built program has only its plan to list.
plica_status list_kernel(const Executable *executable, const Kernel *kernel, const Schedule *schedule,
                         plica_listing listing, FILE *out);

// ---- suppose.c: building ----

// What a supposed launch adds, besides the general variants.
typedef enum Wanted {
    WANT_NOTHING,
    WANT_OWN_VARIANT,
    WANT_SAME_BITS, // a variant only if none of those so far groups floats as the launch's own would
} Wanted;

// The schedules that are to be compiled for one kernel.
struct Wishes {
    Arena *arena;
    LIST(const Schedule *) schedules;
    Wanted wanted;
};

// Adds the launch's schedule unless it is there. One with loops is added as it polls, and if `both_ways` also as not.
void wish_for(Wishes *wishes, const Launch *launch, bool both_ways);

// The arguments of a call that is to be served well. Only shapes and integer scalars count.
typedef LIST(plica_array) Sample;
typedef LIST(Sample) Samples;

// By kernel. It fails through the arena.
Wishes *wish_for_variants(Arena *arena, Executable *executable, Samples samples, bool only_general);

#endif
