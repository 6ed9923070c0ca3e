// Runs a call so that Ctrl-C can stop it, yet a small one stays cheap.
//
// A watched call runs as a future while this thread looks for signals, which costs tens of microseconds. So a call
// runs directly if one of about its size has proved brief. Sizes can mislead, so it has a time limit, past which it is
// cancelled and begun again, watched. That is safe, since a program here has no foreign functions, and a cancelled call
// leaves its arguments whole. A direct call that has an `inout` argument or a `print` cannot begin again, and so runs
// to its end. One that prints to a Python callable is always watched, so that its lines come as they are made.
#include "extension.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

static const double BRIEF_SECONDS = 0.025, HEADROOM = 2;

// A direct call's limit, as a multiple of its precedent's time. It allows for work that is cubic in an extent.
static const double PATIENCE = 8;

// A call below both keeps the GIL, since a busy thread that got it would not give it back for milliseconds.
static const double TINY_SECONDS = 0.001, TINY_EXTENT = 4096;

// A watcher spins at first, and then naps for a small share of the time that has passed.
static const double SPIN_SECONDS = 0.0002, NAP_SHARE = 1.0 / 32, LONGEST_NAP = 0.005, CHECK_SECONDS = 0.005;

typedef struct Call {
    const plica_function *function;
    const plica_signature *signature;
    plica_array *args, *results;
    Printer *printer;
} Call;

// ---- Precedents ----

// How much work an argument may stand for: an array's number of elements, or an integer's magnitude.
static double extent_of(const plica_array *argument) {
    const void *value = argument->data;
    if (!argument->rank && argument->flags & PLICA_ON_DEVICE)
        return NAN; // unknown, so it follows no precedent
    switch (argument->rank || (uintptr_t)value % plica_type_size(argument->type) ? 0 : argument->type) {
    case PLICA_I16: return fabs((double)*(const int16_t *)value);
    case PLICA_I32: return fabs((double)*(const int32_t *)value);
    case PLICA_I64: return fabs((double)*(const int64_t *)value);
    case PLICA_U16: return *(const uint16_t *)value;
    case PLICA_U32: return *(const uint32_t *)value;
    case PLICA_U64: return (double)*(const uint64_t *)value;
    default: return (double)argument->capacity;
    }
}

static bool follows_precedent(Call call, const Precedent *precedent, double *total_extent) {
    bool follows = precedent->exists;
    for (int at = 0; follows && at < call.signature->parameter_count; at++) {
        double extent = extent_of(&call.args[at]);
        follows = extent <= HEADROOM * precedent->extents[at];
        *total_extent += extent;
    }
    return follows;
}

static void set_precedent(Call call, Precedent *precedent, double seconds) {
    precedent->exists = true;
    precedent->seconds = seconds;
    for (int at = 0; at < call.signature->parameter_count; at++)
        precedent->extents[at] = extent_of(&call.args[at]);
}

// ---- Watching ----

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void nap(double waited) {
    if (waited < SPIN_SECONDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){0, (long)(1e9 * fmin(waited * NAP_SHARE, LONGEST_NAP))}, NULL);
}

// Waits without the GIL until the call has ended or it is time to look for signals.
static bool ends_soon(plica_future *future, double start) {
    PyThreadState *thread = PyEval_SaveThread();
    bool ended;
    for (double now = seconds_now(), due = now + CHECK_SECONDS; !(ended = plica_ready(future)) && now < due;
         now = seconds_now())
        nap(now - start);
    PyEval_RestoreThread(thread);
    return ended;
}

static void discard(void *future) {
    plica_cancel(future);
    plica_wait(future);
}

typedef enum Ending { NOT_YET, FINISHED, INTERRUPTED, PRINTER_RAISED } Ending;

static Ending watch_briefly(plica_future *future, Printer *printer, double start) {
    bool ended = ends_soon(future, start);
    if (!pass_on_lines(printer))
        return PRINTER_RAISED;
    if (ended)
        return FINISHED;
    return PyErr_CheckSignals() || Py_MakePendingCalls() ? INTERRUPTED : NOT_YET;
}

// While the interpreter shuts down, it ends a daemon thread that asks for the GIL, by pthread_exit(). The call has
// scalars and results on that thread's stack, so the thread must stop the call on its way out.
static Ending watch(plica_future *future, Printer *printer, double start) {
    volatile Ending ending; // the cleanup handler is set by a kind of setjmp()
    pthread_cleanup_push(discard, future);
    do
        ending = watch_briefly(future, printer, start);
    while (ending == NOT_YET);
    pthread_cleanup_pop(false);
    return ending;
}

static int raise_again(void *exception) {
    PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception, PyException_GetTraceback(exception));
    return -1;
}

// Takes back the current exception, and has the interpreter raise it once the function has returned.
static bool postpone_exception(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_DECREF(type);
    Py_XDECREF(traceback);
    return !Py_AddPendingCall(raise_again, exception) || !raise_again(exception);
}

// Whether the call completed all the same.
static bool cancel(plica_future *future) {
    PyThreadState *thread = PyEval_SaveThread();
    plica_cancel(future);
    plica_status status = plica_wait(future);
    PyEval_RestoreThread(thread);
    return !status;
}

// If a signal comes too late to stop the call, that may have written over an argument, and so must return its results.
static bool run_watched(Call call, double start) {
    plica_future *future;
    if (!succeeded(plica_submit(call.function, call.args, call.signature->parameter_count, call.results,
                                call.signature->result_count, &future)))
        return false;
    Ending ending = watch(future, call.printer, start);
    if (ending == FINISHED)
        return succeeded(plica_wait(future));
    bool is_complete = cancel(future);
    pass_on_lines(call.printer);
    return is_complete && ending == INTERRUPTED && postpone_exception();
}

// ---- Choosing ----

static plica_status run_directly(Call call, double seconds, bool keeps_lock) {
    PyThreadState *thread = keeps_lock ? NULL : PyEval_SaveThread();
    int arg_count = call.signature->parameter_count, result_count = call.signature->result_count;
    bool has_effects = call.signature->inout_count || call.signature->prints;
    plica_status status = has_effects
                              ? plica_call(call.function, call.args, arg_count, call.results, result_count)
                              : plica_call_cancellable(call.function, call.args, arg_count, call.results, result_count,
                                                       enforce_limit, &(Limit){.seconds = seconds});
    if (thread)
        PyEval_RestoreThread(thread);
    return status;
}

bool run_function(const plica_function *function, plica_array *arrays, Precedent *precedent, Printer *printer) {
    const plica_signature *signature = plica_function_signature(function);
    Call call = {function, signature, arrays, arrays + signature->parameter_count, printer};
    double extent = 0;
    if (!printer && follows_precedent(call, precedent, &extent)) {
        bool is_tiny = extent < TINY_EXTENT && precedent->seconds < TINY_SECONDS;
        plica_status status = run_directly(call, PATIENCE * precedent->seconds, is_tiny);
        if (status != PLICA_ERROR_CANCELLED)
            return succeeded(status);
        precedent->exists = false;
    }
    double start = seconds_now();
    bool done = run_watched(call, start);
    double seconds = seconds_now() - start;
    if (done && seconds < BRIEF_SECONDS)
        set_precedent(call, precedent, seconds);
    return done;
}
