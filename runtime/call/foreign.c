// Calls the host's functions from between kernels, and its printer from anywhere.
#include "lib/base/stack.h"
#include "runtime/call/call.h"
#include "runtime/call/future.h"
#include "runtime/float_mode.h"

#include <ffi.h>

// ---- Scalar functions ----

#define FOREIGN_TYPE(name, spelling, size, class, fraction, libffi, ...) [PLICA_##name] = &ffi_type_##libffi,
static ffi_type *const foreign_types[] = {SCALAR_TYPES(FOREIGN_TYPE)};

Scalar call_scalar_function(const Call *call, const Node *node) {
    ffi_type *types[node->operands.count + 1]; // it may have no operands
    void *values[node->operands.count + 1];
    EACH (value, node->operands) {
        types[value_at] = foreign_types[value->type];
        values[value_at] = &call->scalars[value->id];
    }
    Type type = node->results.items[0]->type;
    ffi_cif signature;
    Scalar result;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, node->operands.count - 1, foreign_types[type], types + 1);
    ffi_call(&signature, FFI_FN(call->scalars[operand(node, 0)->id].u), &result, values + 1);
    return scalar_load(type, &result);
}

// ---- Printing ----

// The number of lines that lambdas have printed before this one. Relaxed: it guards no data. The load keeps the count
// from overflowing.
static int take_line(Call *call) {
    int taken = atomic_load_explicit(&call->lambda_lines, memory_order_relaxed);
    return taken < MOST_LAMBDA_LINES ? atomic_fetch_add_explicit(&call->lambda_lines, 1, memory_order_relaxed) : taken;
}

void pass_line_on(Call *call, const Node *print, const Scalar *stored) {
    int lambda_lines = print->traits.fault->element ? take_line(call) : 0;
    if (lambda_lines >= MOST_LAMBDA_LINES)
        return;
    Scalar shown[MAX_SHOWN];
    EACH (value, print->operands)
        shown[value_at] = scalar_load(value->type, &stored[value_at]);
    FloatMode mode = float_mode_enter(); // whatever the host's printer does to it ends here
    report_line(print, shown, lambda_lines, call->plan->printer);
    float_mode_leave(mode);
}

// ---- Steps ----

typedef struct Invocation {
    const Node *step;
    int arg_count;
    plica_array *views; // the arguments, and then the results
} Invocation;

// It writes each view where it belongs, since copying one that has just been written in small parts would stall.
static void set_view(const Call *call, const Invocation *invocation, int position, const Value *value,
                     const Array *array) {
    plica_array *view = &invocation->views[position];
    *view = (plica_array){&call->scalars[value->id], value->type, .capacity = 1};
    if (!value->rank)
        return;
    const Type *types = invocation->step->traits.binding->types;
    view->data = array->data;
    view->type = types ? types[position] : array->type;
    view->rank = array->rank - is_complex_type(view->type);
    view->flags = array->on_device ? PLICA_ON_DEVICE : 0;
    for (int axis = 0; axis < view->rank; axis++)
        view->capacity = (int64_t)((uint64_t)view->capacity * (uint64_t)(view->shape[axis] = array->shape[axis]));
}

// `packed` receives a hold on each argument, or on a packed copy of it.
static plica_status view_arguments(const Call *call, const Invocation *invocation, Array *packed) {
    const Binding *binding = invocation->step->traits.binding;
    plica_status status = PLICA_OK;
    EACH (value, extern_arguments(invocation->step)) {
        Array *array = &packed[value_at];
        bool stays = binding->takes_device_memory && value_at >= binding->host_arguments;
        array->buffer = NULL;
        if (value->rank)
            share_array(array, array_of(call, value));
        if (value->rank && !status && ((array->on_device && !stays) || !is_packed(array)))
            status = move_to_temporary(call, array, array->on_device && stays);
        set_view(call, invocation, value_at, value, array);
    }
    return status;
}

// The step will say where the elements are. Like an argument's, they are not the call's to free or write over.
static void expect_loan(const Call *call, const Value *value, const int64_t *shape) {
    Array *array = reshape_register(call, value, shape);
    array->data = NULL;
    pack_strides(array);
}

static plica_status view_results(Call *call, const Invocation *invocation) {
    EACH (value, invocation->step->results) {
        int64_t shape[MAX_RANK];
        integers_of(call, value->shape, shape);
        call->scalars[value->id] = (Scalar){0};
        bool is_lent = value->rank && invocation->step->traits.binding->lends;
        if (is_lent)
            expect_loan(call, value, shape);
        plica_status status = value->rank && !is_lent ? allocate_array(call, value, shape, true) : PLICA_OK;
        if (status)
            return status;
        set_view(call, invocation, invocation->arg_count + value_at, value, array_of(call, value));
    }
    return PLICA_OK;
}

// Whatever the callback does to the floating-point mode ends with it.
static plica_status call_back(void *state) {
    const Invocation *invocation = state;
    const Binding *binding = invocation->step->traits.binding;
    FloatMode mode = float_mode_enter();
    plica_status status = binding->step(binding->user, invocation->views, invocation->arg_count,
                                        invocation->views + invocation->arg_count, invocation->step->results.count);
    float_mode_leave(mode);
    return status;
}

static plica_status call_host(void *invocation) {
    return run_on_hosts_stack(call_back, invocation);
}

static plica_status invoke(const Call *call, Invocation *invocation) {
    const Node *step = invocation->step;
    plica_status status = call->future ? future_ask(call->future, call_host, invocation) : call_host(invocation);
    if (is_cancelled(call))
        return report_cancellation(call);
    if (status)
        return error_at((unsigned)status <= PLICA_ERROR_INTERNAL ? status : PLICA_ERROR_EXTERN, step->site, NULL,
                        "the extern function `%s` failed with status %d", step->traits.binding->name, (int)status);
    EACH (value, step->results) {
        if (value->rank && step->traits.binding->lends)
            array_of(call, value)->data = invocation->views[invocation->arg_count + value_at].data;
        call->scalars[value->id] = scalar_load(value->type, &call->scalars[value->id]);
    }
    return PLICA_OK;
}

plica_status run_extern(Call *call, const Node *step) {
    int count = extern_arguments(step).count;
    Array packed[count + 1];
    plica_array views[count + step->results.count + 1]; // a step may have neither
    Invocation invocation = {step, count, views};
    plica_status status = view_arguments(call, &invocation, packed);
    status = status ? status : view_results(call, &invocation);
    status = status ? status : invoke(call, &invocation);
    for (int at = 0; at < count; at++)
        release_array(&packed[at]);
    return status;
}
