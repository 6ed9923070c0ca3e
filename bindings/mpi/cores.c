// Ranks that the launcher has not bound would each start a thread for every core of the node, and all would take
// its first GPU.
#include "bindings/mpi/link.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CORES = 8192 };

// Adds up `users` over the ranks of this node, and gives this one's `place` among them.
static plica_status count_users(MPI_Comm comm, int *users, int *place) {
    MPI_Comm node;
    plica_status status = TRY_MPI(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (status)
        return status;
    status = TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, users, MOST_CORES, MPI_INT, MPI_SUM, node);
    status = status ? status : TRY_MPI(MPI_Comm_rank, node, place);
    plica_status freeing = TRY_MPI(MPI_Comm_free, &node);
    return freeing ? freeing : status;
}

// Each core counts equally for the ranks that may run on it.
static plica_status find_share_of_cores(MPI_Comm comm, double *share, int *place) {
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE] = {0};
    int users[MOST_CORES];
    sched_getaffinity(0, sizeof mask, mask);
    for (int core = 0; core < MOST_CORES; core++)
        users[core] = CPU_ISSET_S(core, sizeof mask, mask) != 0;
    plica_status status = count_users(comm, users, place);
    *share = 0;
    for (int core = 0; core < MOST_CORES && !status; core++)
        *share += CPU_ISSET_S(core, sizeof mask, mask) ? 1.0 / users[core] / CPU_COUNT_S(sizeof mask, mask) : 0;
    return status;
}

static bool is_set(const char *name) {
    const char *value = getenv(name);
    return value && *value;
}

// The default context would not do: with PLICA_DEVICE=cuda it opens the first GPU, which the process then keeps.
static plica_status count_threads(int *threads) {
    plica_context *context;
    plica_status status = plica_context_create(&(plica_options){.device = "cpu"}, &context);
    *threads = status ? 0 : plica_context_threads(context);
    plica_context_free(context);
    return status;
}

// Fills in the threads and the GPU, where they are left to the default.
static plica_status share_node(MPI_Comm comm, plica_options *options) {
    double share;
    int place = 0;
    plica_status status = find_share_of_cores(comm, &share, &place);
    options->gpu = options->gpu ? options->gpu : (uint32_t)place;
    if (status || options->threads || is_set("PLICA_THREADS") || is_set("OMP_NUM_THREADS"))
        return status;
    int all;
    status = count_threads(&all);
    int threads = (int)(all * share + 1e-6);
    options->threads = threads > 1 ? threads : 1;
    return status;
}

plica_status plica_mpi_context_create_sized(size_t size, MPI_Comm comm, const plica_options *options,
                                            plica_context **context) {
    if (context)
        *context = NULL;
    plica_status status = check_ready(comm, context);
    if (status)
        return status;
    plica_options own = {0};
    if (options)
        memcpy(&own, options, size < sizeof own ? size : sizeof own);
    status = share_node(comm, &own);
    status = share_status(comm, status ? status : plica_context_create_sized(size, &own, context));
    if (status) {
        plica_context_free(*context);
        *context = NULL;
    }
    return status;
}

plica_status plica_mpi_context_create_by_handle(MPI_Fint comm, plica_context **context) {
    return plica_mpi_context_create(comm_of_handle(comm), NULL, context);
}

plica_status plica_mpi_options_by_handle(MPI_Fint handle, int32_t *threads, uint32_t *gpu) {
    MPI_Comm comm = comm_of_handle(handle);
    plica_status status = check_ready(comm, gpu ? threads : NULL);
    if (status)
        return status;
    plica_options options = {0};
    status = share_status(comm, share_node(comm, &options));
    *threads = options.threads;
    *gpu = options.gpu;
    return status;
}

#undef plica_mpi_context_create
plica_status plica_mpi_context_create(MPI_Comm comm, const plica_options *options, plica_context **context) {
    return plica_mpi_context_create_sized(offsetof(plica_options, path), comm, options, context);
}
