// Times dot, cumsum and heat through libplica_mpi beside the same in C and MPI, with one thread on each rank.
//
//     mpirun -n 2 --bind-to core build/bench/mpi/main [POWER]...     2^POWER elements in all; by default 16 20 24
#include "plica_mpi.h"

#include "bench/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEAT_STEPS = 32, ROUNDS = 7 };

static int rank, ranks;

// One rank's block. Heat sees it as `rows` by `width` floats.
typedef struct Block {
    int64_t count, rows, width;
    void *x, *y, *out, *spare;
    plica_mpi_job *job;
} Block;

// ---- By hand ----

static void dot_by_hand(const Block *block) {
    const double *x = block->x, *y = block->y;
    double total = 0;
#pragma omp simd reduction(+ : total) simdlen(16)
    for (int64_t i = 0; i < block->count; i++)
        total += x[i] * y[i];
    MPI_Allreduce(&total, block->out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void cumsum_by_hand(const Block *block) {
    const double *x = block->x;
    double total = 0, before = 0, *out = block->out;
#pragma omp simd reduction(+ : total) simdlen(16)
    for (int64_t i = 0; i < block->count; i++)
        total += x[i];
    MPI_Exscan(&total, &before, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double running = rank ? before : 0;
#pragma omp simd reduction(inscan, + : running)
    for (int64_t i = 0; i < block->count; i++) {
        running += x[i];
#pragma omp scan inclusive(running)
        out[i] = running;
    }
}

static void heat_row(int64_t width, const float *above, const float *row, const float *below, float *restrict out) {
    int64_t last = width - 1;
    out[0] = 0.2F * (row[0] + above[0] + below[0] + row[0] + row[1]);
    for (int64_t j = 1; j < last; j++)
        out[j] = 0.2F * (row[j] + above[j] + below[j] + row[j - 1] + row[j + 1]);
    out[last] = 0.2F * (row[last] + above[last] + below[last] + row[last - 1] + row[last]);
}

// The halos travel while the inside is computed.
static void heat_step(const Block *block, const float *u, float *next) {
    int width = (int)block->width, up = rank ? rank - 1 : MPI_PROC_NULL,
        down = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    float *above = block->y, *below = above + width;
    const float *last = u + (block->rows - 1) * width;
    MPI_Request requests[4];
    MPI_Irecv(above, width, MPI_FLOAT, up, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(below, width, MPI_FLOAT, down, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(u, width, MPI_FLOAT, up, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(last, width, MPI_FLOAT, down, 0, MPI_COMM_WORLD, &requests[3]);
    for (const float *row = u + width; row < last; row += width)
        heat_row(width, row - width, row, row + width, next + (row - u));
    MPI_Waitall(4, requests, (MPI_Status[4]){{0}});
    heat_row(width, up == MPI_PROC_NULL ? u : above, u, u + width, next);
    heat_row(width, last - width, last, down == MPI_PROC_NULL ? last : below, next + (last - u));
}

static void heat_by_hand(const Block *block) {
    for (int step = 0; step < HEAT_STEPS; step += 2) {
        heat_step(block, step ? block->out : block->x, block->spare);
        heat_step(block, block->spare, block->out);
    }
}

// ---- Through Plica ----

static void require(bool holds, const char *problem) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", problem);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void must(plica_status status) {
    require(!status, status ? plica_last_error() : "");
}

static plica_array doubles(const Block *block, double *data) {
    return PLICA_ARRAY(data, block->count);
}

static void dot_in_plica(const Block *block) {
    plica_array args[] = {doubles(block, block->x), doubles(block, block->y)},
                total = PLICA_SCALAR((double *)block->out);
    must(plica_mpi_call(block->job, args, 2, &total, 1));
}

static void cumsum_in_plica(const Block *block) {
    plica_array x = doubles(block, block->x), out = doubles(block, block->out);
    must(plica_mpi_call(block->job, &x, 1, &out, 1));
}

static void heat_in_plica(const Block *block) {
    plica_array u = PLICA_ARRAY((float *)block->x, block->rows, block->width), out = u;
    out.data = block->out;
    must(plica_mpi_call(block->job, &u, 1, &out, 1));
}

// ---- The race ----

typedef void Runner(const Block *block);

typedef struct Workload {
    const char *name;
    Runner *in_plica, *by_hand;
    plica_part result_part;
    bool is_grid;
} Workload;

// Small whole numbers, so that sums are exact and both must give the same bits.
static void *new_array(const Block *block, bool of_floats) {
    void *data = calloc((size_t)block->count, sizeof(double));
    require(data, "out of memory");
    for (int64_t i = 0; i < block->count; i++)
        if (of_floats)
            ((float *)data)[i] = (float)((i + rank) % 7);
        else
            ((double *)data)[i] = (double)((i + rank) % 7);
    return data;
}

// Of one call, on the slowest rank.
static double time_calls(Runner *run, const Block *block, int calls) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();
    for (int call = 0; call < calls; call++)
        run(block);
    double seconds = (now() - start) / calls;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void check_agreement(Workload workload, Block block) {
    void *expected = block.out;
    workload.by_hand(&block);
    block.out = new_array(&block, workload.is_grid);
    workload.in_plica(&block);
    require(!memcmp(expected, block.out, (size_t)block.count * sizeof(double)), "the results differ");
    free(block.out);
}

static void race(Workload workload, const Block *block, int power) {
    check_agreement(workload, *block);
    int calls = 1 + (int)(0.02 / time_calls(workload.by_hand, block, 1));
    double plica = INFINITY, hand = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        plica = fmin(plica, time_calls(workload.in_plica, block, calls));
        hand = fmin(hand, time_calls(workload.by_hand, block, calls));
    }
    if (rank == 0)
        printf("| %s | 2^%d | %.1f | %.1f | %.2f |\n", workload.name, power, 1e6 * plica, 1e6 * hand, hand / plica);
}

static void run_size(Workload workload, plica_mpi_job *job, int power) {
    require(power >= 8 && power <= 32, "a power is from 8 to 32");
    Block block = {.width = INT64_C(1) << power / 2, .job = job};
    block.rows = (INT64_C(1) << power) / block.width / ranks;
    block.count = block.rows * block.width;
    require(block.rows >= 2, "there are too few rows for these ranks");
    void **arrays[] = {&block.x, &block.y, &block.out, &block.spare};
    for (int at = 0; at < 4; at++)
        *arrays[at] = new_array(&block, workload.is_grid);
    race(workload, &block, power);
    for (int at = 0; at < 4; at++)
        free(*arrays[at]);
}

static void run_workload(Workload workload, plica_context *context, char **powers) {
    char path[64];
    plica_program *program;
    plica_mpi_job *job;
    snprintf(path, sizeof path, "bench/programs/%s.plica", workload.name);
    must(plica_compile_file(context, path, &program));
    must(plica_mpi_open(plica_find(program, "main"), MPI_COMM_WORLD, (plica_part[]){PLICA_BLOCK, PLICA_BLOCK},
                        &workload.result_part, &job));
    for (; *powers; powers++)
        run_size(workload, job, atoi(*powers));
    plica_mpi_close(job);
    plica_program_free(program);
}

int main(int count, char **words) {
    static const Workload workloads[] = {{"dot", dot_in_plica, dot_by_hand, PLICA_WHOLE},
                                         {"cumsum_f64", cumsum_in_plica, cumsum_by_hand, PLICA_BLOCK},
                                         {"heat", heat_in_plica, heat_by_hand, PLICA_BLOCK, true}};
    plica_context *context;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    must(plica_mpi_context_create(MPI_COMM_WORLD, &(plica_options){.threads = 1}, &context));
    if (rank == 0)
        printf("| Workload | Elements | Plica, µs | C and MPI, µs | Speed-up |\n|---|---|---|---|---|\n");
    for (size_t at = 0; at < sizeof workloads / sizeof *workloads; at++)
        run_workload(workloads[at], context, count > 1 ? words + 1 : (char *[]){"16", "20", "24", NULL});
    plica_context_free(context);
    return MPI_Finalize();
}
