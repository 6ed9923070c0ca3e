// plate.c, with the plate's rows shared among MPI ranks. No rank has a compiler.
#include "heat.h"

#include <plica_mpi.h>

#include <stdio.h>

enum { SIDE = 201 };

static double plate[SIDE][SIDE];

static plica_status run(const plica_program *program, int rank, int ranks, double *heat, double *peak) {
    int64_t steps = 500;
    int first = SIDE * rank / ranks, rows = SIDE * (rank + 1) / ranks - first;
    plate[SIDE / 2][SIDE / 2] = 1000;
    plica_array block = PLICA_ARRAY(plate[first], rows, SIDE);
    plica_array args[] = {block, PLICA_SCALAR(&steps)}, measures[] = {PLICA_SCALAR(heat), PLICA_SCALAR(peak)};
    plica_part parts[] = {PLICA_BLOCK, PLICA_WHOLE}, wholes[] = {PLICA_WHOLE, PLICA_WHOLE};

    plica_mpi_job *diffuse = NULL, *measure = NULL;
    plica_status status = plica_mpi_open(plica_find(program, "diffuse"), MPI_COMM_WORLD, parts, NULL, &diffuse);
    status = status ? status : plica_mpi_open(plica_find(program, "measure"), MPI_COMM_WORLD, parts, wholes, &measure);
    status = status ? status : plica_mpi_call(diffuse, args, 2, NULL, 0);
    status = status ? status : plica_mpi_call(measure, &block, 1, measures, 2);
    plica_mpi_close(diffuse);
    plica_mpi_close(measure);
    return status;
}

int main(int count, char **words) {
    int level, rank, ranks;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    plica_context *context = NULL;
    plica_program *program = NULL;
    double heat, peak;
    bool failed = plica_mpi_context_create(MPI_COMM_WORLD, NULL, &context) || heat_load(context, &program) ||
                  run(program, rank, ranks, &heat, &peak);
    if (failed)
        fprintf(stderr, "%s\n", plica_last_error());
    else if (rank == 0)
        printf("heat %.3f, peak %.3f\n", heat, peak);
    plica_program_free(program);
    plica_context_free(context);
    MPI_Finalize();
    return failed;
}
