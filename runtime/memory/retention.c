#include "runtime/memory/retention.h"

#include "lib/base/list.h"
#include "lib/base/numbers.h"
#include "lib/base/reserve.h"
#include "lib/base/setting.h"

#define HIGHEST_CEILING (INT64_C(2) << 30)

enum { SHARE_OF_MEMORY = 4, TIMES_THE_PEAK = 4, LEAST_BOUND = 64 << 20, FIRST_ALLOWANCE = 256 << 20 };

// The launchers of Open MPI, MPICH, MVAPICH, Cray and Slurm each say how many ranks share the node.
static int64_t ranks_on_node(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
                                        "PALS_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"};
    for (int at = 0; at < COUNT_OF(names); at++)
        if (setting(names[at]))
            return larger(strtol(setting(names[at]), NULL, 10), 1);
    return 1;
}

int64_t retention_ceiling(int64_t machine) {
    return smaller(HIGHEST_CEILING, machine / ranks_on_node() / SHARE_OF_MEMORY);
}

void retention_note_made(Retention *retention, int64_t bytes, int64_t ceiling) {
    int64_t in_use = (retention->held += bytes) - retention->kept, peak = larger(retention->peak, in_use);
    retention->peak = peak;
    int64_t regret = larger(smaller(bytes, retention->discarded), 0);
    retention->discarded -= regret;
    int64_t earned = FIRST_ALLOWANCE + (retention->regretted += regret);
    int64_t needed = larger(LEAST_BOUND, TIMES_THE_PEAK * peak);
    retention->bound = smaller(smaller(ceiling, address_limit() / SHARE_OF_MEMORY), smaller(needed, earned));
}

void retention_note_released(Retention *retention, int64_t bytes) {
    retention->held -= bytes;
}

bool retention_keep(Retention *retention, int64_t bytes) {
    for (int64_t kept = retention->kept; kept + bytes <= retention->bound;)
        if (atomic_compare_exchange_weak(&retention->kept, &kept, kept + bytes))
            return true;
    return false;
}

void retention_take(Retention *retention, int64_t bytes) {
    retention->kept -= bytes;
}

bool retention_starts_afresh(Retention *retention, int64_t bytes) {
    bool fits_alone = bytes <= retention->bound;
    retention->discarded += fits_alone ? retention->kept : bytes;
    return fits_alone;
}
