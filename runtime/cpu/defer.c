// A costly launch that only one thread can run, such as a serial permute, is put off until its results are needed.
// Independent ones that have gathered by then run side by side, as the tiles of one job.
#include "runtime/cpu/launch.h"

static bool is_serial(const Launch *launch) {
    return layout_of(launch)->tiles == 1 || (launch->kernel->permute && layout_of(launch)->strategy == STRATEGY_SERIAL);
}

// The references of a deferred launch change which memory later arrays get. Where all that memory is packed, they
// change no stride. Otherwise they could change a later sum's order, and its bits would follow the thread count.
static bool has_strided_result(const Call *call) {
    for (int result = 0; result < call->plan->function->body->yields.count; result++)
        if (is_strided(&call->destinations[result]))
            return true;
    return false;
}

// It may have no use for the call's spare memory, and nobody may need its outcome at once.
bool should_defer(const Launch *launch) {
    const Call *call = launch->call;
    if (is_compiled_nest(call->plan, launch->kernel)) // it may launch steps, which only the caller's thread can
        return false;
    if (launch->kernel->node->traits.prints)
        return false;
    return is_serial(launch) &&
           layout_of(launch)->tiles * layout_of(launch)->tile_cost >= tuning_of(launch)->least_deferred_time &&
           call->worker_count > 1 && cpu_call(call)->deferred_count < MOST_DEFERRED && !is_chained(launch->kernel) &&
           layout_of(launch)->strategy == STRATEGY_SERIAL && is_outermost(call->plan, launch->kernel) &&
           !splits_depth(launch) && !has_strided_result(call);
}

// Its references keep the arrays from being freed or updated in place meanwhile.
static void hold_arrays(Launch *launch, bool holds) {
    EACH (argument, launch->kernel->arguments) {
        if (argument.rank && argument.role != ROLE_PARTIAL && holds)
            share_array(&cpu_launch(launch)->held[argument_at], array_of(launch->call, argument.value));
        else
            release_array(&cpu_launch(launch)->held[argument_at]);
    }
}

void defer(Launch *launch) {
    hold_arrays(launch, true);
    cpu_call(launch->call)->deferred[cpu_call(launch->call)->deferred_count++] = launch;
}

static void run_whole_launches(void *state, int worker, int64_t first, int64_t end) {
    const Call *call = state;
    for (int64_t at = first; at < end; at++)
        run_serially(cpu_call(call)->deferred[at], worker);
}

plica_status run_deferred(Call *call) {
    int count = cpu_call(call)->deferred_count;
    if (!count)
        return PLICA_OK;
    int64_t cost = 0;
    for (int at = 0; at < count; at++)
        cost +=
            layout_of(cpu_call(call)->deferred[at])->tiles * layout_of(cpu_call(call)->deferred[at])->tile_cost / count;
    scheduler_run(call->engine->scheduler, &(Job){run_whole_launches, call, count, cost});
    cpu_call(call)->deferred_count = 0;
    plica_status status = PLICA_OK;
    for (int at = count - 1; at >= 0; at--) {
        plica_status outcome = end_launch(cpu_call(call)->deferred[at]);
        status = outcome ? outcome : status;
        collect_outputs(cpu_call(call)->deferred[at]);
        hold_arrays(cpu_call(call)->deferred[at], false);
    }
    return status;
}

static bool is_deferred(const Call *call, const Value *value) {
    for (int at = 0; at < cpu_call(call)->deferred_count; at++)
        EACH (argument, cpu_call(call)->deferred[at]->kernel->arguments)
            if (argument.role == ROLE_OUTPUT && argument.value->origin == value->origin)
                return true;
    return false;
}

bool waits_for_deferred(const Call *call, const Node *node) {
    if (node->traits.prints) // a line says that all before it has succeeded
        return true;
    if (node->op != OP_KERNEL) {
        EACH (value, node->operands)
            if (is_deferred(call, value))
                return true;
        return node->body || node->op == OP_TEST || node->op == OP_EXTERN;
    }
    const Kernel *kernel = kernel_of(call->plan, node);
    EACH (argument, kernel->arguments)
        if (is_deferred(call, argument.value))
            return true;
    return false;
}
