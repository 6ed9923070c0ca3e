// The C half of the Fortran module plica_mpi.
#include "bindings/fortran/bridge.h"

#include <plica_mpi.h>

// As in plica_mpi.f90.
typedef struct Job {
    plica_mpi_job *handle;
    const plica_function *function;
} Job;

void plica_fortran_mpi_context_create(MPI_Fint comm, plica_context **context, int *stat) {
    report(noted(plica_mpi_context_create_by_handle(comm, context)), stat);
}

// Lists of the wrong length are passed as none, so that every rank fails.
void plica_fortran_mpi_open(const plica_function *const *function, MPI_Fint comm, const plica_part *arg_parts,
                            int arg_count, const plica_part *result_parts, int result_count, Job *job, int *stat) {
    const plica_signature *signature = plica_function_signature(*function);
    bool fits = !signature || (arg_count == signature->parameter_count && result_count == signature->result_count);
    plica_status status =
        noted(plica_mpi_open_by_handle(fits ? *function : NULL, comm, arg_parts, result_parts, &job->handle));
    if (!fits)
        fail(status, "%s needs a part for each argument (%d) and for each result (%d), but got %d and %d",
             signature->name, signature->parameter_count, signature->result_count, arg_count, result_count);
    job->function = status ? NULL : *function;
    report(status, stat);
}

void plica_fortran_mpi_unchanged(const Job *job, int position, int *stat) {
    report(noted(plica_mpi_unchanged(job->handle, position < 1 ? -1 : position - 1)), stat);
}

void plica_fortran_mpi_close(Job *job) {
    plica_mpi_close(job->handle);
    *job = (Job){0};
}

static plica_status run_job(void *job, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    return plica_mpi_call(job, args, arg_count, results, result_count);
}

// The body of a module procedure, under the name that the compiler gives it.
void MODULE_PROCEDURE(plica_mpi, plica_mpi_call)(const Job *job, ...) {
    va_list rest;
    va_start(rest, job);
    call_with_list((Callee){job->function, job->handle, run_job}, rest);
    va_end(rest);
}
