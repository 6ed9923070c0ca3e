// What can be done with a compiled function. Each entry works in the default floating-point mode, and restores the
// host's.
#include "lib/api/program.h"

#include "lib/base/reserve.h"
#include "runtime/call/future.h"
#include "runtime/call/record.h"
#include "runtime/float_mode.h"

#include <stdlib.h>

static plica_status no_function(void) {
    return error_set(PLICA_ERROR_ARGUMENT,
                     "the function is NULL, as plica_find() gives for a name that is not exported");
}

const plica_signature *plica_function_signature(const plica_function *function) {
    return function ? &function->plan->function->signature : NULL;
}

plica_status plica_prepare(const plica_function *function) {
    FloatMode host = float_mode_enter();
    plica_status status = function ? executable_prepare(function->executable) : no_function();
    float_mode_leave(host);
    return status;
}

plica_status plica_call(const plica_function *function, const plica_array *args, int arg_count, plica_array *results,
                        int result_count) {
    Request request = {args, arg_count, results, result_count};
    return function ? executable_call(function->executable, &request) : no_function();
}

plica_status plica_call_cancellable(const plica_function *function, const plica_array *args, int arg_count,
                                    plica_array *results, int result_count, plica_observer *observer, void *user) {
    if (!observer)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_call_cancellable: `observer` is NULL");
    FloatMode host = float_mode_enter();
    Request request = {args, arg_count, results, result_count};
    plica_status status = function ? future_run_here(function->executable, request, observer, user) : no_function();
    float_mode_leave(host);
    return status;
}

plica_status plica_submit(const plica_function *function, const plica_array *args, int arg_count, plica_array *results,
                          int result_count, plica_future **future) {
    if (!future)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_submit: `future` is NULL");
    *future = NULL;
    FloatMode host = float_mode_enter();
    plica_status status =
        function ? future_start(function->executable, (Request){args, arg_count, results, result_count}, future)
                 : no_function();
    float_mode_leave(host);
    return status;
}

plica_status plica_wait(plica_future *future) {
    return future ? future_finish(future) : error_set(PLICA_ERROR_ARGUMENT, "plica_wait: `future` is NULL");
}

bool plica_ready(plica_future *future) {
    return !future || future_is_ready(future);
}

void plica_cancel(plica_future *future) {
    if (future)
        future_cancel(future);
}

static plica_status write_listing(const plica_function *function, plica_listing listing, char **text) {
    size_t length;
    FILE *out = open_memstream(text, &length);
    if (!out)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    plica_status status = listing < PLICA_STEPS
                              ? executable_list(function->executable, listing, out)
                              : recorder_list(recorder_of(function->executable->engine), listing, out);
    // A stream that cannot grow loses text, and one that cannot be trimmed as it closes gives NULL.
    bool is_cut = ferror(out);
    if ((fclose(out) || is_cut || !*text) && !status)
        status = error_set(PLICA_ERROR_MEMORY, "out of memory");
    if (status) {
        free(*text);
        *text = NULL;
    }
    return status;
}

plica_status plica_explain(const plica_function *function, plica_listing listing, char **text) {
    if (!text || listing > PLICA_PROFILE)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_explain: %s",
                         text ? "there is no such listing" : "`text` is NULL");
    *text = NULL;
    if (function && listing >= PLICA_STEPS && !function->executable->engine->records)
        return error_set(PLICA_ERROR_ARGUMENT,
                         "plica_explain: that listing is of a recorded call; see plica_recorder_create()");
    FloatMode host = float_mode_enter();
    plica_status status = function ? write_listing(function, listing, text) : no_function();
    float_mode_leave(host);
    return status;
}

plica_status plica_recorder_create(const plica_function *function, plica_function **recorder) {
    if (!recorder)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_recorder_create: `recorder` is NULL");
    *recorder = NULL;
    if (!function)
        return no_function();
    Recorder *notes = recorder_create(function->executable->engine, function->plan);
    Executable *executable = notes ? executable_create(&notes->engine, function->plan) : NULL;
    *recorder = executable ? allocate_zeroed(sizeof(plica_function)) : NULL;
    if (!*recorder) {
        executable_destroy(executable);
        recorder_destroy(notes);
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    }
    **recorder = *function;
    (*recorder)->executable = executable;
    return PLICA_OK;
}

// A function that its program owns is left alone.
void plica_recorder_free(plica_function *recorder) {
    Recorder *notes = recorder ? recorder_of(recorder->executable->engine) : NULL;
    if (!notes)
        return;
    executable_destroy(recorder->executable);
    recorder_destroy(notes);
    free(recorder);
}

void plica_array_release(plica_array *array) {
    if (!array || !(array->flags & PLICA_ALLOCATE))
        return;
    pool_free(array->internal[0]);
    *array = (plica_array){.flags = array->flags & (PLICA_ALLOCATE | PLICA_ON_DEVICE)};
}
