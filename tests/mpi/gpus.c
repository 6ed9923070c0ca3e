// Ranks with blocks that stay on their GPUs. With an argument it only tests which GPU each takes, as a mock driver can.
#include "plica_mpi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 96, WIDTH = 1024, MOST_RANKS = 4, POINTER_MEMORY_TYPE = 2, DEVICE_MEMORY = 2 };

static const char SOURCE[] =
    "export fn f(a: i64[n, w], steps: i64) -> (i64[n, w], i64) {"
    "    var u = a;"
    "    for _ in 0..steps { u = stencil(u, WRAP, |c| c[-1, 1] + 3 * c[2, 0] + 9 / (c[0, 0] | 1)); }"
    "    (u + 100 / a, sum(u)) }";

static int rank, ranks, device_sends;
static int (*get_attribute)(void *value, int attribute, const void *pointer);

static void insist(bool holds, const char *problem) {
    if (holds)
        return;
    fprintf(stderr, "rank %d: %s (%s)\n", rank, problem, plica_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void must(plica_status status) {
    insist(!status, "a call failed");
}

static void *driver_function(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

// This stands in front of MPI's own, by its profiling interface.
PLICA_API int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                        MPI_Request *request) {
    unsigned memory = 0;
    device_sends += get_attribute && !get_attribute(&memory, POINTER_MEMORY_TYPE, data) && memory == DEVICE_MEMORY;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

// A process can make more contexts only on the GPU that it has.
static void check_choice(void) {
    int count, (*count_devices)(int *);
    *(void **)&count_devices = driver_function("cuDeviceGetCount");
    insist(!count_devices(&count), "the GPUs cannot be counted");
    for (int number = 0; number < count; number++) {
        plica_context *other;
        plica_status status =
            plica_context_create(&(plica_options){.device = "cuda", .gpu = (uint32_t)(count + number)}, &other);
        insist(status == (number == rank % count ? PLICA_OK : PLICA_ERROR_DEVICE), "the rank has the wrong GPU");
        plica_context_free(other);
    }
}

// Few steps have a halo each, and many share deep ones. A zero on the last rank is an error for all.
static void compare(plica_context *gpu, plica_mpi_job *job, const plica_function *on_cpu, int64_t steps, bool fails) {
    static int64_t whole[MOST_RANKS * ROWS][WIDTH], expected[MOST_RANKS * ROWS][WIDTH], own[ROWS][WIDTH];
    int64_t rows = (int64_t)ranks * ROWS, first = (int64_t)rank * ROWS, total, expected_total;
    for (int64_t at = 0; at < rows * WIDTH; at++)
        whole[at / WIDTH][at % WIDTH] = fails && at == rows * WIDTH - 1 ? 0 : 1 + at * at % 13;
    plica_array block = PLICA_ARRAY(whole[first], ROWS, WIDTH), back = PLICA_ARRAY(own[0], ROWS, WIDTH);
    plica_array args[] = {{.flags = PLICA_ALLOCATE | PLICA_ON_DEVICE}, PLICA_SCALAR(&steps)};
    plica_array results[] = {args[0], PLICA_SCALAR(&total)};
    must(plica_upload(gpu, &block, args));
    insist(plica_mpi_call(job, args, 2, results, 2) == (fails ? PLICA_ERROR_DIVIDE : PLICA_OK), "the status is wrong");
    if (!fails) {
        must(plica_download(gpu, results, &back));
        must(plica_call(on_cpu, (plica_array[]){PLICA_ARRAY(whole[0], rows, WIDTH), args[1]}, 2,
                        (plica_array[]){PLICA_ARRAY(expected[0], rows, WIDTH), PLICA_SCALAR(&expected_total)}, 2));
        insist(total == expected_total && !memcmp(own, expected[first], sizeof own), "the results differ");
    }
    plica_array_release(args);
    plica_array_release(results);
}

static void check_results(plica_context *gpu) {
    plica_context *cpu;
    plica_program *on_gpu, *on_cpu;
    plica_mpi_job *job;
    const plica_part parts[] = {PLICA_BLOCK, PLICA_WHOLE};
    *(void **)&get_attribute = driver_function("cuPointerGetAttribute");
    must(plica_context_create(&(plica_options){.device = "cpu"}, &cpu));
    must(plica_compile(cpu, SOURCE, &on_cpu));
    must(plica_compile(gpu, SOURCE, &on_gpu));
    must(plica_mpi_open(plica_find(on_gpu, "f"), MPI_COMM_WORLD, parts, parts, &job));
    for (int turn = 0; turn < 6; turn++)
        compare(gpu, job, plica_find(on_cpu, "f"), turn % 2 ? 21 : 3, turn / 2 == 1);
    if (rank == 0)
        puts(device_sends ? "MPI took the halos from the device" : "the halos went through the host");
    plica_mpi_close(job);
    plica_program_free(on_gpu);
    plica_program_free(on_cpu);
    plica_context_free(cpu);
}

int main(int count, char **words) {
    plica_context *gpu;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    insist(ranks <= MOST_RANKS, "there are too many ranks");
    must(plica_mpi_context_create(MPI_COMM_WORLD, &(plica_options){.device = "cuda"}, &gpu));
    check_choice();
    if (count == 1)
        check_results(gpu);
    plica_context_free(gpu);
    return MPI_Finalize();
}
