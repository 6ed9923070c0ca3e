#include "lib/api/split.h"

#include "lib/base/stack.h"
#include "runtime/cuda/device.h"

#include <string.h>

static plica_status check_parts(const plica_parameter *parameters, int count, const plica_part *parts,
                                int64_t grid_axes) {
    if (count && !parts)
        return error_set(PLICA_ERROR_ARGUMENT, "a list of parts is NULL");
    for (int at = 0; at < count; at++) {
        if (parts[at] == PLICA_GRID && grid_axes < 1)
            return error_set(PLICA_ERROR_ARGUMENT, "`%s` is PLICA_GRID, which needs ranks with a Cartesian topology",
                             parameters[at].name);
        if (parts[at] == PLICA_GRID && parameters[at].rank < grid_axes)
            return error_set(PLICA_ERROR_ARGUMENT, "`%s` has fewer axes than the grid's %d", parameters[at].name,
                             (int)grid_axes);
        if (parts[at] != PLICA_WHOLE && parts[at] != PLICA_BLOCK && parts[at] != PLICA_GRID)
            return error_set(PLICA_ERROR_ARGUMENT, "the part of `%s` is %d, which is no plica_part",
                             parameters[at].name, (int)parts[at]);
        if (parts[at] == PLICA_BLOCK && !parameters[at].rank)
            return error_set(PLICA_ERROR_ARGUMENT, "`%s` is a scalar, and so has no blocks", parameters[at].name);
    }
    return PLICA_OK;
}

static plica_status check_arguments(const plica_function *function, const plica_part *parts,
                                    const plica_exchange *exchange) {
    if (!function)
        return error_set(PLICA_ERROR_ARGUMENT, "the function to run in blocks is NULL");
    const plica_signature *signature = plica_function_signature(function);
    if (!exchange && signature->inout_count)
        return error_set(PLICA_ERROR_COMPILE, "`%s` cannot run as a stream: `%s` is inout; make it a result",
                         signature->name, signature->results[signature->result_count].name);
    return check_parts(signature->parameters, signature->parameter_count, parts, exchange ? exchange->grid_axes : 0);
}

plica_status split_program(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                           const plica_exchange *exchange, plica_program **program) {
    *program = NULL;
    plica_status status = check_arguments(function, arg_parts, exchange);
    const plica_signature *signature = plica_function_signature(function);
    status = status ? status
                    : check_parts(signature->results, signature->result_count, result_parts,
                                  exchange ? exchange->grid_axes : 0);
    if (status)
        return status;
    return (function->built ? load_split : compile_split)(function, arg_parts, result_parts, exchange, program);
}

static bool is_complete(const plica_exchange *e) {
    return e->shift && e->broadcast && e->measure && e->join && e->send_edges && e->receive_halos && e->send_updates &&
           e->receive_updates;
}

plica_status plica_split_sized(size_t size, const plica_function *function, const plica_part *arg_parts,
                               const plica_part *result_parts, const plica_exchange *exchange,
                               plica_program **program) {
    plica_exchange own = {0};
    if (exchange)
        memcpy(&own, exchange, size < sizeof own ? size : sizeof own);
    if (program)
        *program = NULL;
    if (!program || !is_complete(&own))
        return error_set(PLICA_ERROR_ARGUMENT, "plica_split: %s is NULL", program ? "an exchange" : "`program`");
    // MPI also needs a context outside the call: to receive what is owed after an error, and as it ends.
    if (function && own.takes_device_memory && function->context->engine.backend->on_device)
        device_stay_current();
    return split_program(function, arg_parts, result_parts, &own, program);
}

#undef plica_split
plica_status plica_split(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                         const plica_exchange *exchange, plica_program **program) {
    return plica_split_sized(offsetof(plica_exchange, fetch_box), function, arg_parts, result_parts, exchange, program);
}

plica_status plica_stream_parts(const plica_function *function, const plica_part *arg_parts, plica_part *result_parts) {
    plica_status status = check_arguments(function, arg_parts, NULL);
    if (status)
        return status;
    if (!result_parts && plica_function_signature(function)->result_count)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_stream_parts: `result_parts` is NULL");
    return (function->built ? built_stream_parts : survey_stream_parts)(function, arg_parts, result_parts);
}

typedef struct DeviceRequest {
    const Engine *engine;
    const plica_array *from;
    plica_array *to;
    int64_t bytes;
} DeviceRequest;

static plica_status reserve_on_device(void *state) {
    const DeviceRequest *request = state;
    return engine_reserve(request->engine, request->bytes, request->to);
}

static plica_status copy_on_device(void *state) {
    const DeviceRequest *request = state;
    return engine_copy(request->engine, request->from, request->to);
}

static plica_status ask_device(const plica_function *function, plica_status (*work)(void *), DeviceRequest request) {
    if (!function)
        return error_set(PLICA_ERROR_ARGUMENT, "the function is NULL");
    request.engine = &function->context->engine;
    return run_with_stack(SHALLOW_STACK, work, &request);
}

plica_status plica_device_reserve(const plica_function *function, int64_t bytes, plica_array *room) {
    return ask_device(function, reserve_on_device, (DeviceRequest){.to = room, .bytes = bytes});
}

plica_status plica_device_copy(const plica_function *function, const plica_array *from, const plica_array *to) {
    return ask_device(function, copy_on_device, (DeviceRequest){.from = from, .to = (plica_array *)to});
}

plica_status plica_set_error(plica_status status, const char *message) {
    return error_set(status, "%s", message ? message : "");
}
