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

// Each has an exchange of another kind, which sends at most so many eighths of a block. The first gather has more
// ghosts than a kernel can note at first, and the second is chained.
static const struct {
    const char *body;
    int eighths;
} EXCHANGES[] = {
    {"generate((n, w), |i, j| a[(a[i, j] * 37 + j) % n, (5 * j + i) % w])", 6},
    {"generate((n, w), |i, j| a[(a[(i + a[i, 0]) % n, j] + i) % n, j])", 2},
    {"generate((n, w), |i, j| a[(i + a[i, 0] % 8) % n, j])", 1},
    {"permute(a, generate(n, |i| (i + a[i, 0] % 8) % n), a, +)", 1},
    {"reshape(scatter(flatten(a), iota(n * w) * 7919 % (n * w), flatten(a)), (n, w))", 12},
    {"generate((n, w), |i, j| a[min(i + 70, n - 1), j])", 7},
    {"reshape(compute(transpose(a)), (n, w))", 7},
    {"reshape(sort(flatten(a)), (n, w))", 8},
    {"let s = sum(a, axis(0)); generate((n, w), |i, j| a[i, j] + s[j])", 1},
    {"i64(round(ifft(fft(f64(a), axis(0)), axis(0)).re))", 48},
};

static int rank, ranks;
static const char *subject = "";
static int64_t device_bytes, host_bytes; // sent
static int (*get_attribute)(void *value, int attribute, const void *pointer);

static void insist(bool holds, const char *problem) {
    if (holds)
        return;
    fprintf(stderr, "rank %d: %s (%s)\n%s\n", rank, problem, plica_last_error(), subject);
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
    bool on_device = get_attribute && !get_attribute(&memory, POINTER_MEMORY_TYPE, data) && memory == DEVICE_MEMORY;
    *(on_device ? &device_bytes : &host_bytes) += count;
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

// A zero on the last rank is an error for all.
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

typedef struct Pair {
    plica_program *on_gpu, *on_cpu;
    plica_mpi_job *job;
} Pair;

static Pair open_pair(plica_context *gpu, plica_context *cpu, const char *source) {
    const plica_part parts[] = {PLICA_BLOCK, PLICA_WHOLE};
    Pair pair;
    must(plica_compile(cpu, source, &pair.on_cpu));
    must(plica_compile(gpu, source, &pair.on_gpu));
    must(plica_mpi_open(plica_find(pair.on_gpu, "f"), MPI_COMM_WORLD, parts, parts, &pair.job));
    return pair;
}

static void close_pair(Pair pair) {
    plica_mpi_close(pair.job);
    plica_program_free(pair.on_gpu);
    plica_program_free(pair.on_cpu);
}

// The last call keeps its lists of ghosts, so that nearly all that it sends is elements.
static void check_exchange(plica_context *gpu, plica_context *cpu, int number, bool from_device) {
    char source[512];
    snprintf(source, sizeof source,
             "export fn f(a: i64[n, w], steps: i64) -> (i64[n, w], i64) { let u = { %s }; (u + 100 / a, sum(u)) }",
             subject = EXCHANGES[number].body);
    Pair pair = open_pair(gpu, cpu, source);
    for (int turn = 0; turn < 4; turn++) {
        device_bytes = host_bytes = 0;
        if (turn == 3)
            must(plica_mpi_unchanged(pair.job, 0));
        compare(gpu, pair.job, plica_find(pair.on_cpu, "f"), 0, turn == 1);
    }
    insist(device_bytes + host_bytes <= (int64_t)EXCHANGES[number].eighths * ROWS * WIDTH, "too much was sent");
    insist(!from_device || host_bytes < WIDTH, "elements were sent from the host");
    close_pair(pair);
}

// Few steps have a halo each, and many share deep ones.
static void check_results(plica_context *gpu) {
    plica_context *cpu;
    *(void **)&get_attribute = driver_function("cuPointerGetAttribute");
    must(plica_context_create(&(plica_options){.device = "cpu"}, &cpu));
    Pair pair = open_pair(gpu, cpu, SOURCE);
    for (int turn = 0; turn < 6; turn++)
        compare(gpu, pair.job, plica_find(pair.on_cpu, "f"), turn % 2 ? 21 : 3, turn / 2 == 1);
    close_pair(pair);
    bool from_device = device_bytes;
    for (int number = 0; number < (int)(sizeof EXCHANGES / sizeof *EXCHANGES); number++)
        check_exchange(gpu, cpu, number, from_device);
    if (rank == 0)
        puts(from_device ? "MPI took the messages from the device" : "the messages went through the host");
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
