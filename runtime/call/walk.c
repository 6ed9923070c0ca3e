// Walks the steps of a plan: the scalars, branches and loops between kernels.
#include "runtime/call/backend.h"

// Passes up from a TEST to its loop.
static const plica_status LOOP_ENDED = (plica_status)-1;

static void scalars_of(const Call *call, Values values, Scalar *scalars) {
    EACH (value, values)
        scalars[value_at] = call->scalars[value->id];
}

static Scalar evaluate(const Call *call, const Node *node) {
    Scalar operands[3];
    scalars_of(call, node->operands, operands);
    return scalar_evaluate(node->op, values_last(node->operands)->type, node->results.items[0]->type, operands);
}

static plica_status run_maths(const Call *call, const Node *node) {
    const Maths *maths = call->engine->maths;
    const Value *result = node->results.items[0];
    Scalar x = call->scalars[operand(node, 0)->id], y = call->scalars[values_last(node->operands)->id];
    return maths->evaluate(maths, node->op, result->type, x, y, &call->scalars[result->id]);
}

static Scalar read_element(const Call *call, const Node *read) {
    const Array *array = array_of(call, operand(read, 0));
    int64_t offset = 0;
    EACH (coordinate, read_index(read))
        offset += call->scalars[coordinate->id].i * array->strides[coordinate_at];
    return scalar_load(array->type, array->data + offset * type_size(array->type));
}

static plica_status run_check(const Call *call, const Node *check) {
    if (call->scalars[operand(check, 0)->id].u)
        return PLICA_OK;
    Scalar shown[MAX_SHOWN];
    scalars_of(call, values_from(check->operands, 1), shown);
    return report_fault(check, shown);
}

static plica_status run_print(Call *call, const Node *print) {
    Scalar shown[MAX_SHOWN];
    scalars_of(call, print->operands, shown);
    pass_line_on(call, print, shown);
    return PLICA_OK;
}

static plica_status run_literal(Call *call, const Node *node) {
    const Value *result = node->results.items[0];
    plica_status status = allocate_array(call, result, (int64_t[]){node->operands.count}, true);
    for (int at = 0; at < node->operands.count && !status; at++)
        scalar_store(result->type, array_of(call, result)->data + (int64_t)at * type_size(result->type),
                     call->scalars[operand(node, at)->id]);
    return status;
}

static plica_status run_blank(Call *call, const Node *node) {
    int64_t shape[MAX_RANK];
    integers_of(call, node->operands, shape);
    return allocate_array(call, node->results.items[0], shape, false);
}

static plica_status run_sort(Call *call, const Node *node) {
    Values arrays = sort_arrays(node);
    Array fields[arrays.count];
    plica_status status = PLICA_OK;
    EACH (value, arrays) {
        fields[value_at].buffer = NULL;
        share_array(&fields[value_at], array_of(call, value));
        if (!status && !is_packed(&fields[value_at]))
            status = copy_to_temporary(call, &fields[value_at]);
    }
    int64_t joined = is_joined_sort(node) ? fields[0].shape[0] + fields[1].shape[0] : 0;
    EACH (result, node->results)
        status = status ? status : allocate_array(call, result, joined ? &joined : fields->shape, true);
    status = status ? status : backend_of(call)->sort(call, node, fields);
    for (int field = 0; field < arrays.count; field++)
        release_array(&fields[field]);
    return status;
}

// ---- Control ----

void assign_values(const Call *call, Values to, Values from) {
    EACH (value, to) {
        const Value *source = from.items[value_at];
        if (value->rank)
            share_array(array_of(call, value), array_of(call, source));
        else
            call->scalars[value->id] = call->scalars[source->id];
    }
}

static bool takes_body(const Call *call, const Node *branch) {
    return call->scalars[operand(branch, 0)->id].u ||
           (branch->traits.if_steps_are_large && backend_of(call)->has_large_steps(call, branch));
}

// Runs a node's first or second region, and makes its yields the node's results.
static plica_status run_side(Call *call, const Node *node, int side) {
    const Region *region = side ? node->otherwise : node->body;
    release_arrays(call, call->plan->lifetimes[node->id].unused[side]);
    plica_status status = run_region(call, region);
    if (status)
        return status;
    assign_values(call, node->results, region->yields);
    EACH (value, region->yields)
        if (value->rank && owns(call->plan->lifetimes, region, value))
            release_array(array_of(call, value));
    return PLICA_OK;
}

// A state that each trip makes anew alternates between two buffers. The last trip's is to be the caller's.
static void postpone_destinations(const Call *call, const Node *loop, bool postponed) {
    EACH (result, loop->results)
        if (call->plan->destinations[result->id] >= 0 && call->plan->alternates[result->id])
            call->destinations[call->plan->destinations[result->id]].postponed = postponed;
}

// Between trips the state is in the loop's results.
static plica_status run_trip(Call *call, const Node *loop) {
    assign_values(call, loop_state(loop), loop->results);
    release_arrays(call, loop->results);
    return run_side(call, loop, 0);
}

static plica_status run_for(Call *call, const Node *loop) {
    int64_t count = call->scalars[operand(loop, 0)->id].i;
    plica_status status = PLICA_OK;
    for (int64_t trip = 0; trip < count && !status; trip++) {
        call->scalars[loop->body->parameters.items[0]->id].i = trip;
        postpone_destinations(call, loop, (count - trip) % 2 == 0);
        status = run_trip(call, loop);
    }
    return status;
}

static plica_status run_while(Call *call, const Node *loop) {
    plica_status status = PLICA_OK;
    while (!status)
        status = run_trip(call, loop);
    if (status != LOOP_ENDED)
        return status;
    assign_values(call, loop->results, loop_state(loop));
    release_arrays(call, loop_state(loop));
    EACH (node, loop->body->nodes) // what the rest of the trip would have released
        release_arrays(call, call->plan->lifetimes[node->id].dying);
    EACH (value, loop->body->yields)
        if (value->rank && value->region == loop->body)
            release_array(array_of(call, value));
    return PLICA_OK;
}

static plica_status run_loop(Call *call, const Node *loop) {
    assign_values(call, loop->results, loop_initial(loop));
    release_arrays(call, call->plan->lifetimes[loop->id].taken);
    return loop->op == OP_FOR ? run_for(call, loop) : run_while(call, loop);
}

// ---- Any step ----

static plica_status set_scalar(const Call *call, const Node *node, Scalar result) {
    call->scalars[node->results.items[0]->id] = result;
    return PLICA_OK;
}

// Once a cut has moved, nothing that follows from the sizes is known.
static plica_status run_read(Call *call, const Node *read) {
    Scalar element = read_element(call, read);
    if (call->plan->steps[read->id].reads_cut)
        call->knows_sizes &= element.i == call->scalars[read->results.items[0]->id].i;
    return set_scalar(call, read, element);
}

plica_status walk_step(Call *call, const Node *node) {
    if (is_scalar_op(node->op))
        return op_has(node->op, LIBRARY) ? run_maths(call, node) : set_scalar(call, node, evaluate(call, node));
    switch (node->op) {
    case OP_DIM:
        return set_scalar(call, node, (Scalar){.i = array_of(call, operand(node, 0))->shape[node->traits.axis]});
    case OP_ADDRESS: return set_scalar(call, node, node->traits.constant);
    case OP_CALL: return set_scalar(call, node, call_scalar_function(call, node));
    case OP_READ: return run_read(call, node);
    case OP_DECLARE: return PLICA_OK;
    case OP_CHECK: return run_check(call, node);
    case OP_PRINT: return run_print(call, node);
    case OP_IF: return run_side(call, node, !takes_body(call, node));
    case OP_FOR:
    case OP_WHILE: return run_loop(call, node);
    case OP_TEST: return call->scalars[operand(node, 0)->id].u ? PLICA_OK : LOOP_ENDED;
    case OP_EXTERN: return run_extern(call, node);
    case OP_LITERAL: return run_literal(call, node);
    case OP_BLANK: return run_blank(call, node);
    case OP_SORT:
    case OP_ARGSORT: return run_sort(call, node);
    case OP_KERNEL: return backend_of(call)->launch(launch_of(call, node));
    case OP_STORE:
    case OP_FOLD: return run_spread_sink(call, node);
    default: UNEXPECTED(node->op);
    }
}

static plica_status run_node(Call *call, const Node *node) {
    plica_status status = backend_of(call)->run_step(call, node);
    if (!status)
        release_arrays(call, call->plan->lifetimes[node->id].dying);
    return status;
}

// Most steps are of this kind, and no launch can matter to them. Returns false for a CHECK that fails.
static bool run_arithmetic(Scalar *scalars, const Arithmetic *step) {
    if (step->op == OP_CHECK)
        return scalars[step->operands[0]].u;
    Scalar operands[] = {scalars[step->operands[0]], scalars[step->operands[1]], scalars[step->operands[2]]};
    scalars[step->result] = scalar_evaluate(step->op, step->type, step->result_type, operands);
    return true;
}

plica_status run_nodes(Call *call, Nodes nodes) {
    plica_status status = PLICA_OK;
    bool is_on_host = !backend_of(call)->on_device;
    for (int at = 0; at < nodes.count && !status;) {
        const Step *step = &call->plan->steps[nodes.items[at]->id];
        bool is_known = step->follows_shapes && call->knows_sizes;
        if (is_known || (is_on_host && step->arithmetic.is_plain && run_arithmetic(call->scalars, &step->arithmetic))) {
            at++;
            continue;
        }
        bool ran = false;
        if (step->pipeline && backend_of(call)->run_pipeline)
            status = backend_of(call)->run_pipeline(call, step->pipeline, &ran);
        if (!status && !ran)
            status = run_node(call, nodes.items[at]);
        at += ran ? step->pipeline->nodes.count : 1;
    }
    return status;
}

plica_status run_region(Call *call, const Region *region) {
    plica_status status = is_cancelled(call) ? report_cancellation(call) : run_nodes(call, region->nodes);
    plica_status late = backend_of(call)->end_region ? backend_of(call)->end_region(call) : PLICA_OK;
    return late ? late : status;
}
