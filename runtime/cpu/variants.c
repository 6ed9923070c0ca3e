// The CPU's variants in a built program: which are compiled, and which of them a launch takes.
//
// A permute's strategy follows the number of threads, and must change no bit. So each variant has a sibling with the
// plain strategy, and a launch chooses among those before it looks at its threads.
#include "runtime/call/variants.h"
#include "runtime/cpu/launch.h"

static void schedule_plainly(Launch *launch, const Schedule *guide) {
    make_schedule(launch, (Guidance){guide, .is_plain = true});
}

void schedule_built_launch(Launch *launch) {
    make_schedule(launch, (Guidance){0});
    if (has_variant(launch))
        return;
    if (launch->kernel->permute)
        schedule_plainly(launch, NULL);
    const Schedule *guide = imitate_nearest(launch, schedule_plainly);
    if (!guide || !launch->kernel->permute)
        return;
    make_schedule(launch, (Guidance){guide});
    if (!has_variant(launch))
        schedule_plainly(launch, guide);
}

// ---- Building ----

// The general variant keeps those of the usual choices that are right for any sizes and strides.
static void wish_for_general(Launch *launch, Wishes *wishes) {
    schedule_plainly(launch, NULL);
    Schedule *guide = clear_schedule(arena_allocate(wishes->arena, schedule_room(launch->kernel)), launch->kernel);
    EACH (nest, launch->kernel->nests) {
        const NestSchedule *usual = &launch->schedule->nests[nest_at];
        guide->nests[nest_at].launch_bits = usual->launch_bits;
        if (usual->lane_axis != NO_LANES)
            guide->nests[nest_at].lane_axis = (int16_t)(kernel_sizes(nest->node).count - 1);
    }
    schedule_plainly(launch, guide);
    wish_for(wishes, launch, false);
    if (wishes->only_general)
        return;

    // Strided inputs most often still have packed results.
    schedule_plainly(launch, NULL);
    EACH (argument, launch->kernel->arguments)
        if (argument.role != ROLE_INPUT)
            *argument_schedule(guide, argument_at) = *argument_schedule(launch->schedule, argument_at);
    schedule_plainly(launch, guide);
    wish_for(wishes, launch, false);
}

static void wish_with_strategy(Launch *launch, Wishes *wishes, Guidance guidance) {
    make_schedule(launch, guidance);
    wish_for(wishes, launch, true);
    choose_streaming(launch, true);
    wish_for(wishes, launch, true);
}

void wish_on_cpu(Launch *launch, Wishes *wishes) {
    const Node *permute = launch->kernel->permute;
    if (!wishes->schedules.count)
        wish_for_general(launch, wishes);
    if (wishes->only_general)
        return;
    wish_with_strategy(launch, wishes, (Guidance){.is_plain = true});
    if (!permute)
        return;
    Strategy others[] = {STRATEGY_OWNED, STRATEGY_QUEUED,
                         permute->results.count > 1 ? STRATEGY_LOCKED : STRATEGY_ATOMIC};
    for (int at = 0; at < COUNT_OF(others); at++)
        wish_with_strategy(launch, wishes, (Guidance){.strategy = &others[at]});
}
