// A kernel with a few large elements would leave cores idle. So its body runs as a plan, once for each element, and
// the kernels inside it are launched on every core.
#include "runtime/call/call.h"

static void store_element(const Call *call, const Node *store, const int64_t *index) {
    int rank = store->parent->parameters.count;
    EACH (value, sink_values(store)) {
        const Value *result = store->results.items[value_at];
        if (!result->rank) {
            call->scalars[result->id] = call->scalars[value->id];
            continue;
        }
        Array part = subarray(array_of(call, result), rank, index);
        if (!value->rank)
            scalar_store(value->type, part.data, call->scalars[value->id]);
        else if (!same_view(&part, array_of(call, value)))
            copy_array(call->engine->scheduler, &part, array_of(call, value));
    }
}

static plica_status fold_element(Call *call, const Node *fold, bool first) {
    Values seeds = sink_seeds(fold), parameters = fold->body->parameters;
    if (first && !seeds.count) {
        assign_values(call, fold->results, sink_values(fold));
        return PLICA_OK;
    }
    assign_values(call, values_slice(parameters, 0, fold->results.count), first ? seeds : fold->results);
    assign_values(call, values_from(parameters, fold->results.count), sink_values(fold));
    plica_status status = run_region(call, fold->body);
    assign_values(call, fold->results, fold->body->yields);
    return status;
}

plica_status run_spread_sink(Call *call, const Node *sink) {
    int64_t index[MAX_RANK];
    bool first = true;
    EACH (coordinate, sink->parent->parameters)
        first &= (index[coordinate_at] = call->scalars[coordinate->id].i) == 0;
    if (sink->op == OP_FOLD)
        return fold_element(call, sink, first);
    store_element(call, sink, index);
    return PLICA_OK;
}

plica_status run_spread(Call *call, const Kernel *kernel) {
    const Region *body = step_of_kernel(call->plan, kernel)->body;
    int64_t sizes[MAX_RANK];
    integers_of(call, kernel_sizes(kernel->node), sizes);
    plica_status status = PLICA_OK;
    for (int64_t element = 0; element < volume(body->parameters.count, sizes) && !status; element++) {
        int64_t rest = element;
        EACH_REVERSED (coordinate, body->parameters) {
            call->scalars[coordinate->id].i = rest % sizes[coordinate_at];
            rest /= sizes[coordinate_at];
        }
        status = run_region(call, body);
    }
    return status;
}
