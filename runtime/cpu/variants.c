// The CPU's variants in a built program: which are compiled, and which of them a launch takes.
//
// A permute's strategy follows the number of threads, and must change no bit. So each variant has a sibling with the
// plain strategy, and a launch chooses among those before it looks at its threads.
#include "runtime/call/variants.h"
#include "runtime/cpu/launch.h"
#include "runtime/cpu/stand_ins.h"

static void schedule_plainly(Launch *launch, const Schedule *guide) {
    make_schedule(launch, (Guidance){guide, .is_plain = true});
}

bool take_stand_in(const Launch *launch) {
    Schedule *own = launch->schedule;
    const Schedule *nearest = NULL;
    int64_t least = INT64_MAX;
    EACH (variant, launch->call->plan->variants[launch->kernel->number]) {
        if (!can_stand_in(launch->kernel, variant.schedule, own, ALIKE_IN_BITS))
            continue;
        int64_t distance = schedule_distance(own, variant.schedule);
        if (distance < least)
            nearest = variant.schedule, least = distance;
    }
    if (nearest)
        memcpy(own, nearest, schedule_bytes(own));
    return nearest;
}

// Whether the launch can keep the layout that the JIT would give it.
static bool keeps_layout(const Launch *launch) {
    return has_variant(launch) || (groups_floats(launch->kernel) && take_stand_in(launch));
}

static void follow_nearest(Launch *launch) {
    const Schedule *guide = imitate_nearest(launch, schedule_plainly);
    if (!guide || !launch->kernel->permute)
        return;
    make_schedule(launch, (Guidance){guide});
    if (!has_variant(launch))
        schedule_plainly(launch, guide);
}

void schedule_built_launch(Launch *launch) {
    make_schedule(launch, (Guidance){0});
    if (keeps_layout(launch))
        return;
    if (launch->kernel->permute) {
        schedule_plainly(launch, NULL);
        if (keeps_layout(launch))
            return;
    }
    // A launch that is spread runs only the code of its inner kernels, so any variant leaves its bits alone.
    bool spreads = layout_of(launch)->estimate.spreads;
    follow_nearest(launch);
    layout_of(launch)->estimate.spreads = spreads;
}

// ---- Building ----

// The general variant keeps those of the usual choices that are right for any sizes and strides.
static void wish_for_general(Launch *launch, Wishes *wishes) {
    schedule_plainly(launch, NULL);
    Schedule *guide = clear_schedule(arena_allocate(wishes->arena, schedule_room(launch->kernel)), launch->kernel);
    EACH (nest, launch->kernel->nests) {
        const NestSchedule *usual = &launch->schedule->nests[nest_at];
        guide->nests[nest_at].may_launch = usual->may_launch;
        if (usual->lane_axis != NO_LANES)
            guide->nests[nest_at].lane_axis = (int16_t)(kernel_sizes(nest->node).count - 1);
    }
    schedule_plainly(launch, guide);
    wish_for(wishes, launch, false);
    if (wishes->wanted == WANT_NOTHING)
        return;

    // Strided inputs most often still have packed results.
    schedule_plainly(launch, NULL);
    EACH (argument, launch->kernel->arguments)
        if (argument.role != ROLE_INPUT)
            *argument_schedule(guide, argument_at) = *argument_schedule(launch->schedule, argument_at);
    schedule_plainly(launch, guide);
    wish_for(wishes, launch, false);
}

// A contraction has hundreds of schedules that differ only in speed. The commonest are drawn first, and are built.
static void wish_for_stand_in(Launch *launch, Wishes *wishes) {
    enum { PLENTY_OF_VARIANTS = 128 };
    Resemblance needed = wishes->schedules.count < PLENTY_OF_VARIANTS ? ALIKE_IN_SPEED : ALIKE_IN_BITS;
    if (layout_of(launch)->estimate.spreads)
        return;
    EACH (known, wishes->schedules)
        if (can_stand_in(launch->kernel, known, launch->schedule, needed))
            return;
    loosen_schedule(launch->kernel, launch->schedule);
    wish_for(wishes, launch, false);
}

static void wish_with_strategy(Launch *launch, Wishes *wishes, Guidance guidance) {
    make_schedule(launch, guidance);
    if (wishes->wanted == WANT_SAME_BITS) {
        wish_for_stand_in(launch, wishes);
        return;
    }
    wish_for(wishes, launch, true);
    choose_streaming(launch, true);
    wish_for(wishes, launch, true);
}

void wish_on_cpu(Launch *launch, Wishes *wishes) {
    const Node *permute = launch->kernel->permute;
    if (!wishes->schedules.count)
        wish_for_general(launch, wishes);
    if (wishes->wanted == WANT_NOTHING)
        return;
    wish_with_strategy(launch, wishes, (Guidance){.is_plain = true});
    if (!permute)
        return;
    Strategy others[] = {STRATEGY_OWNED, STRATEGY_QUEUED,
                         permute->results.count > 1 ? STRATEGY_LOCKED : STRATEGY_ATOMIC};
    for (int at = 0; at < COUNT_OF(others); at++)
        wish_with_strategy(launch, wishes, (Guidance){.strategy = &others[at]});
}
