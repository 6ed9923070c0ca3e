// The life of a call on the device. The host runs ahead of the kernels, and waits only when it needs what they made.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"
#include "runtime/cuda/device.h"
#include "runtime/sched/waiting.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

// ---- Sessions ----

static void end_session(Session *session) {
    if (!session)
        return;
    driver_enter();
    end_batch(session->batch);
    cuda.release(session->signals);
    cuda.release_host(session->readback);
    cuda.release_host(session->lines);
    end_event(session->traffic.begun);
    for (int at = 0; at < session->traffic.ready_room; at++)
        end_event(session->traffic.ready[at].event);
    for (int at = 0; at < COUNT_OF(session->stopwatch); at++)
        end_event(session->stopwatch[at]);
    driver_leave();
    pool_free(session->descriptors);
    free(session->traffic.unsent);
    free(session->traffic.ready);
    free(session);
}

static bool open_traffic(const Region *body, Traffic *traffic) {
    traffic->unsent = calloc((size_t)body->parameters.count + 1, sizeof(Array));
    traffic->ready = calloc((size_t)body->yields.count + 1, sizeof(ReadyResult));
    traffic->ready_room = traffic->ready ? body->yields.count : 0;
    return traffic->unsent && traffic->ready;
}

static int open_lines(Session *session) {
    int result = cuda.allocate_host((void **)&session->lines, sizeof(Failure) * MOST_LAMBDA_LINES);
    if (!result)
        memset(session->lines, 0, sizeof(Failure) * MOST_LAMBDA_LINES);
    return result;
}

static int open_session(const Call *call, Session *session) {
    if (!open_traffic(call->plan->function->body, &session->traffic))
        return CUDA_OUT_OF_MEMORY;
    int64_t words = 0;
    EACH (kernel, call->plan->kernels)
        words = larger(words, kernel->words);
    int result = cuda.allocate_host((void **)&session->readback, sizeof(Readback) + sizeof(Scalar) * (size_t)words);
    if (result || (call->plan->function->signature.prints && (result = open_lines(session))))
        return result;
    memset(session->readback, 0, sizeof(Readback));
    session->readback->one = 1;
    result = cuda.allocate((void **)&session->signals, sizeof *session->signals);
    for (int at = 0; at < COUNT_OF(session->stopwatch) && call->activities && !result; at++)
        result = cuda.create_event(&session->stopwatch[at], 0);
    return result ? result : cuda.fill(session->signals, 0, sizeof *session->signals, stream_of(call->engine));
}

static plica_status begin_session(Call *call) {
    Session *session = calloc(1, sizeof(Session));
    if (!session)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    plica_status status = driver_status(open_session(call, session), "start a call on the GPU");
    if (status)
        end_session(session);
    else
        call->state = session;
    return status;
}

// ---- Waiting ----

// A copy on another stream overtakes the kernels.
static void interrupt(const Session *session) {
    void *stream;
    if (cuda.create_stream(&stream, CUDA_NON_BLOCKING))
        return;
    cuda.copy(&session->signals->stop, &session->readback->one, sizeof session->readback->one, stream);
    cuda.await_stream(stream);
    cuda.destroy_stream(stream);
}

void watch_until(const Call *call, int (*query)(void *), void *work) {
    enum { SPIN_NANOSECONDS = 50000000, NAP_NANOSECONDS = 200000 };
    int64_t start = call->future ? clock_nanoseconds() : 0;
    while (call->future && query(work) == CUDA_NOT_READY) {
        if (is_cancelled(call))
            interrupt(session_of(call));
        if (clock_nanoseconds() - start > SPIN_NANOSECONDS)
            nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
    }
}

plica_status await_device(Call *call) {
    Session *session = session_of(call);
    watch_until(call, cuda.query_stream, stream_of(call->engine));
    plica_status status = driver_status(cuda.await_stream(stream_of(call->engine)), "run a kernel");
    plica_status unsent = take_batch_status(call);
    status = status ? status : unsent;
    Failure failure = session->readback->failure;
    session->may_have_failed = false;
    if (status)
        return status;
    if (failure.status == KERNEL_OK)
        return is_cancelled(call) ? report_cancellation(call) : PLICA_OK;
    session->readback->failure.status = KERNEL_OK;
    cuda.fill(session->signals, 0, sizeof *session->signals, stream_of(call->engine));
    return report_kernel_status(call, call->plan->kernels.items[failure.kernel], (int)failure.status, failure.shown);
}

plica_status await_if_fallible(Call *call) {
    return session_of(call)->may_have_failed ? await_device(call) : PLICA_OK;
}

plica_status take_lines(Call *call, bool prints) {
    Session *session = session_of(call);
    for (Failure *line = session->lines; line < session->lines + MOST_LAMBDA_LINES; line++) {
        if (prints && line->status)
            pass_line_on(call, call->plan->kernels.items[line->kernel]->checks.items[line->status - FIRST_CHECK],
                         line->shown);
        line->status = KERNEL_OK;
    }
    return driver_status(
        cuda.fill(&session->signals->printed, 0, sizeof session->signals->printed, stream_of(call->engine)),
        "clear a count");
}

// ---- The call ----

// A kernel's failure came before whatever the host has met since, and so takes its place.
static plica_status run_session(Call *call, plica_array *results) {
    session_of(call)->calls++;
    plica_status status = take_arguments(call);
    status = status ? status : run_region(call, call->plan->function->body);
    status = status ? status : take_batch_status(call);
    status = status ? status : fetch_results(call);
    status = status ? status : call->future ? await_device(call) : await_if_fallible(call);
    status = status ? status : deliver_results(call, results);
    reset_results(call);
    if (!status)
        return driver_status(cuda.await_stream(stream_of(call->engine)), "run a kernel");
    plica_status earlier = await_device(call);
    return earlier ? earlier : status;
}

static plica_status call_on_device(Call *call, const Request *request) {
    plica_status status = bind_request(call, request);
    if (status)
        return status;
    driver_enter();
    status = session_of(call) ? PLICA_OK : begin_session(call);
    status = status ? status : run_session(call, request->results);
    driver_leave();
    return status;
}

// ---- The back end ----

static void add_device_launches(Call *call) {
    EACH (kernel, call->plan->kernels)
        add_launch(call, kernel, sizeof(DeviceLaunch));
}

static void end_on_device(Call *call) {
    end_session(session_of(call));
}

// The host runs ahead of the kernels.
static bool has_queued_kernels(const Call *call) {
    (void)call;
    return true;
}

const Backend cuda_backend = {
    .on_device = true,
    .loader = &driver_loader,
    .begin = add_device_launches,
    .call = call_on_device,
    .end = end_on_device,
    .run_step = run_device_step,
    .end_region = send_full_batch,
    .has_pending_launches = has_queued_kernels,
    .has_large_steps = is_better_walked,
    .launch = launch_on_device,
    .sort = sort_on_device,
    .copy = device_copy,
    .schedule_ahead = schedule_device_ahead,
    .wish = wish_on_device,
};

void device_stay_current(void) {
    void *current = NULL;
    if (!cuda.own_context(&current) && !current)
        driver_enter();
}

plica_status device_start(Engine *engine, plica_options options) {
    plica_status status = driver_start(options.gpu);
    if (status)
        return status;
    // The per-thread handle names another stream on each thread, a future's included, but the pool needs a single one.
    // The legacy default stream follows all that every per-thread stream has, and they follow it.
    engine->stream = (uintptr_t)options.stream == CUDA_STREAM_PER_THREAD ? NULL : options.stream;
    engine->backend = &cuda_backend;
    engine->maths = &device_maths;
    engine->device_pool = pool_create_remote(options.memory_limit, cuda.memory, driver_allocator);
    return engine->device_pool ? jit_create_ptx(options.cache, &driver_loader, &engine->jit)
                               : error_set(PLICA_ERROR_MEMORY, "out of memory");
}
