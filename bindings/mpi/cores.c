// Ranks that the launcher has not bound would each start a thread for every core of the node.
#include "bindings/mpi/link.h"

#include <sched.h>
#include <stdlib.h>

enum { MOST_CORES = 8192 };

// Each core counts equally for the ranks that may run on it.
static double share_of_own_cores(MPI_Comm comm) {
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE] = {0};
    int users[MOST_CORES];
    sched_getaffinity(0, sizeof mask, mask);
    for (int core = 0; core < MOST_CORES; core++)
        users[core] = CPU_ISSET_S(core, sizeof mask, mask) != 0;
    MPI_Comm node;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, users, MOST_CORES, MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
    double share = 0;
    for (int core = 0; core < MOST_CORES; core++)
        share += CPU_ISSET_S(core, sizeof mask, mask) ? 1.0 / users[core] / CPU_COUNT_S(sizeof mask, mask) : 0;
    return share;
}

static bool is_set(const char *name) {
    const char *value = getenv(name);
    return value && *value;
}

plica_status plica_mpi_context_create(MPI_Comm comm, const plica_options *options, plica_context **context) {
    plica_status status = check_ready(comm, context);
    if (status)
        return status;
    plica_options own = options ? *options : (plica_options){0};
    double share = share_of_own_cores(comm);
    if (!own.threads && !is_set("PLICA_THREADS") && !is_set("OMP_NUM_THREADS")) {
        int threads = (int)(plica_context_threads(NULL) * share + 1e-6);
        own.threads = threads > 1 ? threads : 1;
    }
    status = share_status(comm, plica_context_create(&own, context));
    if (status) {
        plica_context_free(*context);
        *context = NULL;
    }
    return status;
}
