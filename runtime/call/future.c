#include "runtime/call/future.h"

#include "lib/base/reserve.h"
#include "lib/base/stack.h"
#include "runtime/call/backend.h"
#include "runtime/float_mode.h"
#include "runtime/sched/thread.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum FutureState { FUTURE_RUNNING, FUTURE_ASKING, FUTURE_ANSWERING, FUTURE_ENDED } FutureState;

struct plica_future {
    // Written before the thread starts.
    Call *call;     // kept until the future is freed, so that a late cancellation has something to stop
    bool on_caller; // it has no thread, and of the rest uses only `request`, `lock`, `state` and `committed`
    Request request;
    pid_t process;
    pthread_t thread;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    FutureState state;
    bool committed; // the call will run to its end, whoever cancels it
    Errand *errand; // written by the future's thread, with `errand_state`
    void *errand_state;
    plica_status status; // the errand's, from the waiter; and at the end the call's, with `message`
    char message[MESSAGE_CAPACITY];

    plica_array args[];
};

// With the lock held.
static void enter_state(plica_future *future, FutureState state) {
    future->state = state;
    pthread_cond_broadcast(&future->changed);
}

// The child of a fork() has the future without its thread, and must not touch its lock.
static bool is_orphan(const plica_future *future) {
    return !future->on_caller && future->process != getpid();
}

// ---- The future's thread ----

plica_status report_cancellation(const Call *call) {
    return error_set(PLICA_ERROR_CANCELLED, "%s: the call was cancelled", call->plan->function->signature.name);
}

plica_status future_ask(plica_future *future, Errand *errand, void *state) {
    if (future->on_caller)
        return errand(state);
    pthread_mutex_lock(&future->lock);
    future->errand = errand;
    future->errand_state = state;
    future->status = PLICA_ERROR_CANCELLED;
    enter_state(future, is_cancelled(future->call) ? FUTURE_RUNNING : FUTURE_ASKING);
    while (future->state != FUTURE_RUNNING)
        pthread_cond_wait(&future->changed, &future->lock);
    plica_status status = future->status;
    pthread_mutex_unlock(&future->lock);
    return status;
}

static plica_status run_futures_call(void *state) {
    const plica_future *future = state;
    return backend_of(future->call)->call(future->call, &future->request);
}

static plica_status run_with_room(plica_future *future) {
    return run_with_stack(future->call->executable->stack_bytes, run_futures_call, future);
}

static void *run_future(void *state) {
    plica_future *future = state;
    float_mode_enter();
    plica_status status = run_with_room(future);
    release_call(future->call);
    pthread_mutex_lock(&future->lock);
    future->status = status;
    snprintf(future->message, sizeof future->message, "%s", error_message());
    enter_state(future, FUTURE_ENDED);
    pthread_mutex_unlock(&future->lock);
    return NULL;
}

// ---- A future on the caller's thread ----

plica_status future_run_here(Executable *executable, Request request, plica_observer *observer, void *user) {
    plica_future future; // not cleared, since its message is large and a small call would feel it
    plica_status status = begin_call(executable, &future.call);
    if (status)
        return status;
    future.on_caller = true;
    future.request = request;
    future.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    future.state = FUTURE_RUNNING;
    future.committed = false;
    future.call->future = &future;
    observer(user, &future);
    status = run_with_room(&future);
    observer(user, NULL);
    future.call->future = NULL;
    end_call(future.call);
    return status;
}

bool future_commit(plica_future *future) {
    pthread_mutex_lock(&future->lock);
    bool commits = future->committed = !is_cancelled(future->call);
    pthread_mutex_unlock(&future->lock);
    return commits;
}

// ---- The host's threads ----

// A wrong count is left for the call to report, and nothing is read on its word.
static plica_future *new_future(Call *call, Request request) {
    bool copies = request.args && request.arg_count == call->plan->function->signature.parameter_count;
    size_t bytes = copies ? sizeof(plica_array) * (size_t)request.arg_count : 0;
    plica_future *future = allocate_zeroed(sizeof(plica_future) + bytes);
    if (!future)
        return NULL;
    *future = (plica_future){
        call, false, request, getpid(), .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (copies)
        future->request.args = memcpy(future->args, request.args, bytes);
    return future;
}

static void free_future(Call *call, plica_future *future) {
    call->future = NULL;
    end_call(call);
    free(future);
}

static bool start_futures_thread(plica_future *future) {
    Cores cores = scheduler_cores(future->call->engine->scheduler);
    if (start_thread(&future->thread, &cores, THREAD_STACK, run_future, future))
        return true;
    give_back_memory();
    return start_thread(&future->thread, &cores, THREAD_STACK, run_future, future);
}

plica_status future_start(Executable *executable, Request request, plica_future **made) {
    Call *call;
    plica_status status = begin_call(executable, &call);
    if (status)
        return status;
    plica_future *future = call->future = new_future(call, request);
    if (future && start_futures_thread(future)) {
        *made = future;
        return PLICA_OK;
    }
    free_future(call, future);
    return error_set(PLICA_ERROR_MEMORY, "there is no memory or no thread left for a future");
}

// Called with the lock held, but the errand may cancel its own future.
static void answer(plica_future *future) {
    enter_state(future, FUTURE_ANSWERING);
    pthread_mutex_unlock(&future->lock);
    plica_status status = future->errand(future->errand_state);
    pthread_mutex_lock(&future->lock);
    future->status = status;
    enter_state(future, FUTURE_RUNNING);
}

static void serve_until_ended(plica_future *future) {
    pthread_mutex_lock(&future->lock);
    while (future->state != FUTURE_ENDED)
        if (future->state == FUTURE_ASKING)
            answer(future);
        else
            pthread_cond_wait(&future->changed, &future->lock);
    pthread_mutex_unlock(&future->lock);
}

plica_status future_finish(plica_future *future) {
    if (is_orphan(future))
        return error_set(PLICA_ERROR_CANCELLED, "a future does not carry over into the child of a fork()");
    serve_until_ended(future);
    pthread_join(future->thread, NULL);
    plica_status status = future->status ? error_set(future->status, "%s", future->message) : PLICA_OK;
    free_future(future->call, future);
    return status;
}

bool future_is_ready(plica_future *future) {
    if (is_orphan(future))
        return true;
    pthread_mutex_lock(&future->lock);
    bool ready = future->state != FUTURE_RUNNING;
    pthread_mutex_unlock(&future->lock);
    return ready;
}

static void stop_call(Call *call) {
    // Relaxed: these pair with is_cancelled() and the kernels' polls, and guard no data.
    atomic_store_explicit(&call->cancelled, true, memory_order_relaxed);
    for (int kernel = 0; kernel < call->plan->kernels.count; kernel++)
        atomic_store_explicit(&call->launches[kernel]->frame->stop, 1, memory_order_relaxed);
}

void future_cancel(plica_future *future) {
    if (is_orphan(future))
        return;
    pthread_mutex_lock(&future->lock);
    if (!future->committed)
        stop_call(future->call);
    if (future->state == FUTURE_ASKING)
        enter_state(future, FUTURE_RUNNING);
    pthread_mutex_unlock(&future->lock);
}
