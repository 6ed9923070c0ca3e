//     mpirun -n 2 --bind-to core build/bench/mpi/codes/main [NAME]...    races each code against its peer
//     mpirun -n 4 build/bench/mpi/codes/main NAME SCALE                  gives each rank's memory and traffic
#include "bench/mpi/codes/codes.h"

#include "bench/clock.h"
#include "lib/base/numbers.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { ROUNDS = 7, MOST_ALLOCATIONS = 32 };

int rank, ranks;
static void *allocations[MOST_ALLOCATIONS];
static int allocation_count;
static int64_t bytes_sent;

// ---- What the codes share ----

static void require(bool holds, const char *problem) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", problem);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void must(plica_status status) {
    require(!status, status ? plica_last_error() : "");
}

void *allocate(int64_t count, size_t size) {
    require(allocation_count < MOST_ALLOCATIONS, "a code has too many arrays");
    char *memory = allocations[allocation_count++] = calloc((size_t)count * size + 64, 1);
    require(memory, "out of memory");
    return memory + (-(uintptr_t)memory & 63);
}

int64_t even_cut(int64_t rows, int of_rank) {
    return rows / ranks * of_rank + smaller(of_rank, rows % ranks);
}

double noise(int64_t index) {
    return (double)(mix(mix(1, (uint64_t)index), 2) >> 11) * 0x1p-53;
}

// All of the library's data goes through this, which stands in front of MPI's own by its profiling interface.
PLICA_API int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                        MPI_Request *request) {
    bytes_sent += type == MPI_BYTE ? count : 0;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

// ---- Races ----

// On the slowest rank.
static double time_run(const Code *code, plica_mpi_job *job) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();
    if (job)
        code->in_plica(job);
    else
        code->by_hand();
    double seconds = now() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void race(const Code *code, plica_mpi_job *job) {
    code->in_plica(job);
    code->by_hand();
    require(code->difference() <= code->tolerance, "the results differ");
    double plica = INFINITY, hand = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        plica = fmin(plica, time_run(code, job));
        hand = fmin(hand, time_run(code, NULL));
    }
    if (rank == 0)
        printf("| %s | %.1f | %.1f | %.2f |\n", code->name, 1e3 * plica, 1e3 * hand, hand / plica);
}

// Posing a problem may take more memory than running it, as CG's does by making the whole matrix on each rank.
static void forget_peak_memory(void) {
    malloc_trim(0);
    FILE *file = fopen("/proc/self/clear_refs", "w");
    require(file && fputs("5", file) >= 0 && !fclose(file), "the peak of memory cannot be reset");
}

static void weigh(const Code *code, plica_mpi_job *job) {
    forget_peak_memory();
    code->in_plica(job);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%s, rank %d: %.0f MiB at most, %.2f MiB sent\n", code->name, rank, (double)usage.ru_maxrss / 1024,
           (double)bytes_sent / (1 << 20));
}

// With a `scale` of 0, it races.
static void run_code(const Code *code, plica_context *context, int scale) {
    plica_program *program;
    plica_mpi_job *job;
    must(plica_compile_file(context, code->path, &program));
    must(plica_mpi_open(plica_find(program, code->export), MPI_COMM_WORLD, code->arg_parts, code->result_parts, &job));
    code->pose(scale ? scale : 1);
    (scale ? weigh : race)(code, job);
    plica_mpi_close(job);
    plica_program_free(program);
    while (allocation_count)
        free(allocations[--allocation_count]);
}

int main(int count, char **words) {
    static const Code *const codes[] = {&CG, &FT, &LENNARD_JONES, &WAVE};
    plica_context *context;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    must(plica_mpi_context_create(MPI_COMM_WORLD, &(plica_options){.threads = 1}, &context));
    int scale = count == 3 ? atoi(words[2]) : 0;
    if (rank == 0 && !scale)
        printf("| Code | Plica, ms | C and MPI, ms | Speed-up |\n|---|---|---|---|\n");
    for (size_t at = 0; at < sizeof codes / sizeof(Code *); at++) {
        bool is_named = count == 1;
        for (int word = 1; word < count; word++)
            is_named |= !strcmp(words[word], codes[at]->name);
        if (is_named)
            run_code(codes[at], context, scale);
    }
    plica_context_free(context);
    return MPI_Finalize();
}
