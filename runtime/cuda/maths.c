// Constants and the scalars between kernels get their maths from the device, one function at a time, so that they have
// the same bits as elements. A launch takes some microseconds, so recent results are remembered.
#include "runtime/cuda/session.h"

#include <pthread.h>

enum { REMEMBERED_BITS = 10 };

typedef struct Remembered {
    Routine routine; // zero while the entry is empty
    uint64_t x, y;
    Scalar result;
} Remembered;

// Programs are compiled with no call in progress, so this belongs to the process, as the driver's context does.
static struct {
    pthread_mutex_t lock; // guards the rest
    Jit *jit;
    void *stream;   // which does not wait for any context's kernels
    Scalar *result; // pinned
    Remembered recent[1 << REMEMBERED_BITS];
} evaluator = {PTHREAD_MUTEX_INITIALIZER};

static plica_status start_evaluator(void) {
    int result = evaluator.stream ? 0 : cuda.create_stream(&evaluator.stream, CUDA_NON_BLOCKING);
    if (!result && !evaluator.result)
        result = cuda.allocate_host((void **)&evaluator.result, sizeof(Scalar));
    if (result)
        return driver_status(result, "evaluate a maths function");
    return evaluator.jit ? PLICA_OK : jit_create_ptx("off", &driver_loader, &evaluator.jit);
}

static plica_status launch_function(Routine routine, Scalar x, Scalar y) {
    Code code;
    plica_status status = start_evaluator();
    status = status ? status : routine_code(evaluator.jit, routine, &code);
    if (status)
        return status;
    MathsCall call = {{x, y}, evaluator.result};
    int result = cuda.launch(code.phases[PHASE_MAIN], 1, 1, 1, 1, 1, 1, 0, evaluator.stream, (void *[]){&call}, NULL);
    return driver_status(result ? result : cuda.await_stream(evaluator.stream), "evaluate a maths function");
}

static Remembered *entry_for(Remembered call) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (((call.x ^ call.x >> 32) * odd + call.y) * odd + call.routine.task) * odd;
    return &evaluator.recent[hash >> (64 - REMEMBERED_BITS)];
}

static bool is_same_call(Remembered a, Remembered b) {
    bool same_routine = a.routine.task == b.routine.task && a.routine.type == b.routine.type;
    return same_routine && a.x == b.x && a.y == b.y;
}

static plica_status evaluate(const Maths *maths, Op op, Type type, Scalar x, Scalar y, Scalar *result) {
    (void)maths;
    Remembered call = {{(Task)(TASK_MATHS + op), type}, scalar_load(type, &x).u, scalar_load(type, &y).u};
    plica_status status = PLICA_OK;
    pthread_mutex_lock(&evaluator.lock);
    Remembered *entry = entry_for(call);
    if (!is_same_call(*entry, call)) {
        driver_enter();
        status = launch_function(call.routine, x, y);
        driver_leave();
        if (!status) {
            call.result = scalar_load(type, evaluator.result);
            *entry = call;
        }
    }
    *result = entry->result;
    pthread_mutex_unlock(&evaluator.lock);
    return status;
}

const Maths device_maths = {evaluate};
