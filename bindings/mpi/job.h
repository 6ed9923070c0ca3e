// A function that is split among the ranks, and what its calls remember.
#ifndef PLICA_MPI_JOB_H
#define PLICA_MPI_JOB_H

#include "bindings/mpi/exchange.h"

// What a rank tells the others: a hash of which arguments are unchanged, a hash of what must be the same on all,
// whether a result needs memory or a device, and the length of each block.
enum { REPORT_PROMISES, REPORT_FINGERPRINT, REPORT_FAILS_LATE, REPORT_LENGTHS };

// What it takes to undo the writing of a result that may lie over an argument.
typedef struct Backup {
    bool is_held;
    plica_array given; // the result as the caller passed it
    plica_array copy;  // of its elements, unless it has PLICA_ALLOCATE
} Backup;

struct plica_mpi_job {
    Post post;
    plica_program *program;
    const plica_signature *signature; // of the user's function
    plica_part *parts;                // of its arguments, and then its results
    plica_array *given;               // the caller's arguments, whose structs may be those of its results too
    plica_array *args;                // for the split function
    Backup *backups;                  // by result
    bool *unchanged;                  // by argument: the caller has promised so for the next call
    int block_count;

    int64_t rank, ranks;
    int64_t *report;            // this rank's, for the current call
    int64_t *reports, *earlier; // by rank: the latest that were gathered, and those before
    int64_t *cuts;              // by block
    int repeats;                // the same on every rank
};

static inline int part_count(const plica_mpi_job *job) {
    return job->signature->parameter_count + job->signature->result_count;
}

static inline int report_length(const plica_mpi_job *job) {
    return REPORT_LENGTHS + job->block_count;
}

static inline size_t report_bytes(const plica_mpi_job *job) {
    return sizeof *job->report * (size_t)report_length(job);
}

static inline int64_t *cuts_of(const plica_mpi_job *job, int block) {
    return job->cuts + block * (job->ranks + 1);
}

// ---- backup.c ----

// Comes before the run, and may point some of the job's arguments at copies.
plica_status back_up_results(plica_mpi_job *job, plica_array *results);

// Undoes the writing unless the `agreed` status is PLICA_OK. `own` is how this rank's run ended.
void end_backups(plica_mpi_job *job, plica_array *results, plica_status own, plica_status agreed);

#endif
