// A small call spends most of its time deciding: whether its arguments are sound, where its results go, how its kernels
// are laid out. All of that follows from sizes and strides. So when a call has those of the one before, and that one
// only ran kernels into the caller's results or `inout` arguments, it runs just the steps that depend on elements.
#include "runtime/cpu/launch.h"

#include "lib/ir/inout.h"

// An argument or a result, as the last call had it.
typedef struct Operand {
    plica_array given;
    Range reach;            // of its bytes, from its address
    const Value *parameter; // NULL for a result
    const Value *yield;     // what the call leaves in it; NULL for an argument that is not `inout`
    bool sizes_follow;      // from this scalar
} Operand;

typedef struct Output {
    Array *array;
    const Operand *place;
} Output;

struct Repeat {
    Operand *operands; // the arguments, and then the results
    int arg_count, count;
    LIST(const Node *) steps;
    LIST(Output) outputs; // every array that a kernel writes
};

// ---- What the plan allows ----

typedef struct Analysis {
    Call *call;
    Repeat *repeat;
    bool *is_size, *varies; // by value: a size follows from it; it may change while the sizes stay
} Analysis;

static bool follows_from_operands(const Node *node) {
    return is_scalar_op(node->op) || node->op == OP_DIM || node->op == OP_ADDRESS;
}

// Marks what the node's sizes follow from, and says whether it can be repeated.
static bool trace_sizes(const Analysis *a, const Node *node) {
    if (node->op == OP_KERNEL) {
        const Kernel *kernel = kernel_of(a->call->plan, node);
        bool is_possible = kernel->skeleton != SKELETON_COMPACT;
        EACH (argument, kernel->arguments) {
            a->is_size[argument.value->origin] |= argument.affects_sizes;
            is_possible &= argument.role != ROLE_OUTPUT || !a->is_size[argument.value->origin];
        }
        return is_possible;
    }
    if (node->op == OP_READ || node->op == OP_CALL)
        return !a->is_size[node->results.items[0]->id];
    if (!follows_from_operands(node))
        return node->op == OP_CHECK || node->op == OP_DECLARE;
    EACH (value, node->operands)
        a->is_size[value->id] |= !value->rank && a->is_size[node->results.items[0]->id];
    return true;
}

// Where the function's yield of that position goes.
static Operand *place_of(const Analysis *a, int position) {
    const Value *inout = inout_of_yield(a->call->plan->function, position);
    return &a->repeat->operands[inout ? inout->position : a->repeat->arg_count + position];
}

static bool add_outputs(const Analysis *a, const Kernel *kernel) {
    Call *call = a->call;
    EACH (argument, kernel->arguments) {
        if (argument.role != ROLE_OUTPUT)
            continue;
        int destination = call->plan->destinations[argument.value->origin];
        a->varies[argument.value->origin] = !argument.rank;
        if (argument.rank && destination < 0)
            return false;
        if (argument.rank)
            PUSH(&call->arena, a->repeat->outputs,
                 ((Output){array_of(call, argument.value), place_of(a, destination)}));
    }
    return true;
}

static bool add_step(const Analysis *a, const Node *node) {
    bool varies = node->op == OP_KERNEL || node->op == OP_READ || node->op == OP_CALL;
    EACH (value, node->operands)
        varies |= a->varies[value->id];
    EACH (value, node->results)
        a->varies[value->id] = varies;
    if (varies)
        PUSH(&a->call->arena, a->repeat->steps, node);
    return node->op != OP_KERNEL || add_outputs(a, kernel_of(a->call->plan, node));
}

static bool add_operands(const Analysis *a, const Function *function) {
    Repeat *repeat = a->repeat;
    repeat->arg_count = function->body->parameters.count;
    repeat->count = repeat->arg_count + function->signature.result_count;
    repeat->operands = NEW_ARRAY(&a->call->arena, Operand, repeat->count);
    EACH (value, function->body->parameters) {
        repeat->operands[value_at] = (Operand){.parameter = value, .sizes_follow = a->is_size[value->id]};
        a->varies[value->id] = !value->rank && !a->is_size[value->id];
    }
    bool is_possible = true;
    EACH (value, function->body->yields) {
        Operand *place = place_of(a, value_at);
        place->yield = value;
        bool is_made_there = value->node && a->call->plan->destinations[value->id] == value_at;
        bool needs_no_copy = !value->rank || is_made_there || value == place->parameter;
        is_possible &= !function->signature.results[value_at].open && needs_no_copy;
    }
    return is_possible;
}

Repeat *new_repeat(Call *call) {
    const Function *function = call->plan->function;
    Arena *arena = &call->arena;
    Analysis a = {call, NEW(arena, Repeat), NEW_ARRAY(arena, bool, function->value_count),
                  NEW_ARRAY(arena, bool, function->value_count)};
    bool is_possible = is_enabled(switches_of(call), SWITCH_REPEAT);
    EACH_REVERSED (node, function->body->nodes)
        is_possible = is_possible && trace_sizes(&a, node);
    is_possible = is_possible && add_operands(&a, function);
    EACH (node, function->body->nodes)
        is_possible = is_possible && add_step(&a, node);
    return is_possible ? a.repeat : NULL;
}

// ---- What the last call did ----

// Whether it ran its code at once, and any target to be copied was left to its phases.
static bool was_plain(const Launch *launch) {
    EACH (output, launch->array_outputs)
        if (output->node->traits.in_place)
            return false;
    EACH (output, launch->array_outputs)
        if (made_by(output, OP_PERMUTE) && output->node != launch->kernel->permute &&
            array_of(launch->call, permute_targets(output->node).items[output->position])->data !=
                array_of(launch->call, output)->data)
            return false;
    return layout_of(launch)->tiles && !layout_of(launch)->estimate.spreads && !should_defer(launch);
}

// An array whose register has another address was packed on the way.
static bool note_operand(Operand *operand, const plica_array *given, const Array *array) {
    Range span = array_span(array);
    if (given->flags & ~(uint64_t)PLICA_STRIDED || array->data != given->data || span.low > span.high)
        return false;
    operand->given = *given;
    operand->reach = (Range){span.low - (intptr_t)given->data, span.high - (intptr_t)given->data};
    return true;
}

bool note_call(const Call *call, const Request *request) {
    const Repeat *repeat = cpu_call(call)->repeat;
    bool is_possible = true;
    EACH (node, repeat->steps)
        is_possible = is_possible && (node->op != OP_KERNEL || was_plain(launch_of(call, node)));
    Operand *operand = repeat->operands;
    for (int at = 0; at < request->arg_count && is_possible; at++, operand++)
        is_possible = note_operand(operand, &request->args[at], array_of(call, operand->parameter));
    for (int at = 0; at < request->result_count && is_possible; at++, operand++)
        is_possible = note_operand(operand, &request->results[at], &call->destinations[at].array);
    EACH (output, repeat->outputs)
        is_possible = is_possible && output.array->data == output.place->given.data;
    return is_possible;
}

// ---- Whether this call is like it ----

static bool has_same_layout(const plica_array *last, const plica_array *given) {
    if (given->type != last->type || given->rank != last->rank || given->flags != last->flags)
        return false;
    for (int axis = 0; axis < last->rank; axis++)
        if (given->shape[axis] != last->shape[axis] || (last->flags && given->strides[axis] != last->strides[axis]))
            return false;
    return true;
}

// Takes over the addresses, and sets `*moved` if any is new.
static bool take_addresses(Operand *operands, const plica_array *given, int count, bool *moved) {
    for (int at = 0; at < count; at++) {
        plica_array *last = &operands[at].given;
        if (!has_same_layout(last, &given[at]))
            return false;
        if (given[at].data == last->data)
            continue;
        if (!given[at].data || !is_aligned_for(last->type, given[at].data))
            return false;
        last->data = given[at].data;
        *moved = true;
    }
    return true;
}

static Range span_of(const Operand *operand) {
    return (Range){(intptr_t)operand->given.data + operand->reach.low,
                   (intptr_t)operand->given.data + operand->reach.high};
}

// What the call writes is left to the full check if it comes near anything else.
static bool move_arrays(const Call *call) {
    const Repeat *repeat = cpu_call(call)->repeat;
    const Operand *operands = repeat->operands;
    for (int written = 0; written < repeat->count; written++)
        for (int other = 0; other < repeat->count && operands[written].yield; other++)
            if (other != written && ranges_meet(span_of(&operands[written]), span_of(&operands[other])))
                return false;
    for (int at = 0; at < repeat->arg_count; at++)
        array_of(call, operands[at].parameter)->data = operands[at].given.data;
    EACH (output, repeat->outputs)
        output.array->data = output.place->given.data;
    return true;
}

static bool take_scalars(const Call *call) {
    const Repeat *repeat = cpu_call(call)->repeat;
    for (const Operand *operand = repeat->operands; operand < repeat->operands + repeat->arg_count; operand++) {
        if (operand->parameter->rank)
            continue;
        Scalar given = scalar_load(operand->given.type, operand->given.data),
               *last = &call->scalars[operand->parameter->id];
        if (operand->sizes_follow && given.u != last->u)
            return false;
        *last = given;
    }
    return true;
}

static bool take_request(const Call *call, const Request *request) {
    const Repeat *repeat = cpu_call(call)->repeat;
    int arg_count = repeat->arg_count, result_count = repeat->count - arg_count;
    bool moved = false;
    bool has_counts = request->arg_count == arg_count && request->result_count == result_count;
    bool has_lists = (request->args || !arg_count) && (request->results || !result_count);
    return has_counts && has_lists && take_addresses(repeat->operands, request->args, arg_count, &moved) &&
           take_addresses(repeat->operands + arg_count, request->results, result_count, &moved) &&
           (!moved || move_arrays(call)) && take_scalars(call);
}

// ---- Running it again ----

static plica_status run_again(Call *call) {
    const Repeat *repeat = cpu_call(call)->repeat;
    EACH (node, repeat->steps) {
        plica_status status = node->op == OP_KERNEL ? launch_again(launch_of(call, node)) : walk_step(call, node);
        if (status)
            return status;
    }
    for (const Operand *place = repeat->operands; place < repeat->operands + repeat->count; place++)
        if (place->yield && !place->yield->rank)
            scalar_store(place->given.type, place->given.data, call->scalars[place->yield->id]);
    return PLICA_OK;
}

bool repeat_call(Call *call, const Request *request, plica_status *status) {
    if (!take_request(call, request) || !take_switch(switches_of(call), SWITCH_REPEAT))
        return false;
    *status = run_again(call);
    return true;
}
