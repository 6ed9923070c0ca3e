// The kernels that belong to no plan. Those that a built program brings stay for the life of the process, as the
// driver's context does, since a copy or a maths function may be wanted when no program is at hand.
#include "runtime/cuda/device.h"
#include "runtime/cuda/session.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct KeptRoutine {
    struct KeptRoutine *next;
    Routine routine;
    unsigned phases;
    Code code;
    void *module; // NULL until it is first wanted
    char ptx[];
} KeptRoutine;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the list and its members
static KeptRoutine *kept;

static KeptRoutine *find_kept(Routine routine) {
    KeptRoutine *found = kept;
    while (found && (found->routine.task != routine.task || found->routine.type != routine.type))
        found = found->next;
    return found;
}

plica_status keep_routine(Routine routine, unsigned phases, const char *ptx) {
    pthread_mutex_lock(&lock);
    bool is_new = !find_kept(routine);
    KeptRoutine *added = is_new ? malloc(sizeof *added + strlen(ptx) + 1) : NULL;
    if (added) {
        *added = (KeptRoutine){kept, routine, phases};
        memcpy(added->ptx, ptx, strlen(ptx) + 1);
        kept = added;
    }
    pthread_mutex_unlock(&lock);
    return is_new && !added ? error_set(PLICA_ERROR_MEMORY, "out of memory") : PLICA_OK;
}

plica_status routine_code(Jit *jit, Routine routine, Code *code) {
    pthread_mutex_lock(&lock);
    KeptRoutine *found = find_kept(routine);
    plica_status status = PLICA_OK;
    if (found && !found->module)
        status = driver_loader.load(found->ptx, found->phases, PTX_NAMES, &found->code, &found->module);
    if (found && status)
        found->module = NULL;
    if (found)
        *code = found->code;
    pthread_mutex_unlock(&lock);
    return found ? status : jit_routine(jit, routine, code);
}
