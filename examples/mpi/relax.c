// Smooths a field whose rows are shared among the ranks. The program is the one that a single process would run.
#include <plica_mpi.h>

#include <stdio.h>

enum { HEIGHT = 101, WIDTH = 64 };

static const char SOURCE[] =
    "export fn relax(start: f64[h, w]) -> (f64[h, w], i64) {\n"
    "    var (u, change, steps) = (start, INF, 0);\n"
    "    while change > 1e-3 {\n"
    "        let next = stencil(u, CLAMP, |c| 0.25 * (c[-1, 0] + c[1, 0] + c[0, -1] + c[0, 1]));\n"
    "        (u, change, steps) = (next, maximum(abs(next - u)), steps + 1);\n"
    "    }\n"
    "    (u, steps)\n"
    "}";

static plica_status relax(plica_mpi_job *job, int rank, int ranks, int64_t *steps) {
    static double u[HEIGHT][WIDTH];
    int first = HEIGHT * rank / ranks, rows = HEIGHT * (rank + 1) / ranks - first;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < WIDTH; column++)
            u[row][column] = first + row < HEIGHT / 2;
    plica_array block = PLICA_ARRAY(&u[0][0], rows, WIDTH), results[] = {block, PLICA_SCALAR(steps)};
    return plica_mpi_call(job, &block, 1, results, 2);
}

int main(int count, char **words) {
    int level, rank, ranks;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    plica_context *context = NULL;
    plica_program *program = NULL;
    plica_mpi_job *job = NULL;
    int64_t steps;
    bool failed = plica_mpi_context_create(MPI_COMM_WORLD, NULL, &context) ||
                  plica_compile(context, SOURCE, &program) ||
                  plica_mpi_open(plica_find(program, "relax"), MPI_COMM_WORLD, (plica_part[]){PLICA_BLOCK},
                                 (plica_part[]){PLICA_BLOCK, PLICA_WHOLE}, &job) ||
                  relax(job, rank, ranks, &steps);
    if (failed)
        fprintf(stderr, "%s\n", plica_last_error());
    else if (rank == 0)
        printf("settled after %d steps\n", (int)steps);

    plica_mpi_close(job);
    plica_program_free(program);
    plica_context_free(context);
    MPI_Finalize();
    return failed;
}
