// Plica across the ranks of an MPI communicator. Each rank passes its own block of the outermost axis, and an unchanged
// program gives the answer for the whole array. Link with -lplica_mpi -lplica.
//
//     plica_mpi_job *job;
//     plica_mpi_open(plica_find(program, "dot"), MPI_COMM_WORLD, (plica_part[]){PLICA_BLOCK, PLICA_BLOCK},
//                    (plica_part[]){PLICA_WHOLE}, &job);
//     plica_mpi_call(job, args, 2, &result, 1);
//     plica_mpi_close(job);
//
// Every function here is collective, and gives every rank the same status and message. MPI is called only from the
// calling thread, so MPI_THREAD_FUNNELED is enough.
//
// A failure of MPI on the caller's communicator goes to that communicator's error handler. If the handler returns, the
// status is PLICA_ERROR_EXTERN, which the other ranks share unless the sharing is what failed. Once a job is open, a
// failure of MPI ends the run.
#ifndef PLICA_MPI_H
#define PLICA_MPI_H

#include "plica_blocks.h"

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

// plica_context_create(), but by default the ranks that may run on the same cores divide them, and a node's ranks
// take its GPUs in turn.
PLICA_API plica_status plica_mpi_context_create(MPI_Comm comm, const plica_options *options, plica_context **context);
PLICA_API plica_status plica_mpi_context_create_sized(size_t size, MPI_Comm comm, const plica_options *options,
                                                      plica_context **context);
#define plica_mpi_context_create(...) plica_mpi_context_create_sized(sizeof(plica_options), __VA_ARGS__)

// One function, ready to run on the ranks of its own duplicate of a communicator.
typedef struct plica_mpi_job plica_mpi_job;

// Takes a part for each flattened parameter and result; PLICA_GRID needs a Cartesian `comm`. A function that cannot run
// in blocks is PLICA_ERROR_COMPILE. `function`'s program must outlive the job. After an error `*job` is NULL.
PLICA_API plica_status plica_mpi_open(const plica_function *function, MPI_Comm comm, const plica_part *arg_parts,
                                      const plica_part *result_parts, plica_mpi_job **job);

// plica_call() for the array that the ranks' blocks make in rank order.
//
// A block may have any number of rows, or none, but arguments that are declared with one length must be cut alike.
// A whole argument must be the same on every rank; a whole result has the same bits on every rank. A block result is
// cut as the arguments of its length are, or where a filter leaves it; otherwise as the callers' shapes say, or with
// PLICA_ALLOCATE evenly. A result may overlap an argument: after an error on any rank, every rank's arguments are as
// they were, and the other results are unspecified.
PLICA_API plica_status plica_mpi_call(plica_mpi_job *job, const plica_array *args, int arg_count, plica_array *results,
                                      int result_count);

// Promises that the next call's argument at `position` has the same elements as the last call's, on every rank. The
// ghosts that it decides, as the indices of a mesh do, are then not listed again. A false promise may read stray
// memory. This sends no messages, but has no effect unless every rank makes the same promises.
PLICA_API plica_status plica_mpi_unchanged(plica_mpi_job *job, int position);

// For other languages, which know a communicator by its Fortran handle. The context has the default options,
// and `threads` and `gpu` are those that it would be made with.
PLICA_API plica_status plica_mpi_options_by_handle(MPI_Fint comm, int32_t *threads, uint32_t *gpu);
PLICA_API plica_status plica_mpi_context_create_by_handle(MPI_Fint comm, plica_context **context);
PLICA_API plica_status plica_mpi_open_by_handle(const plica_function *function, MPI_Fint comm,
                                                const plica_part *arg_parts, const plica_part *result_parts,
                                                plica_mpi_job **job);

// Call it before MPI_Finalize(). NULL is ignored.
PLICA_API void plica_mpi_close(plica_mpi_job *job);

#ifdef __cplusplus
}
#endif

#endif
