// Runs on every rank of a job. Each rank works out the answer for the whole array by itself, and compares its share.
//
//     mpirun -n 3 build/tests/mpi/ranks [programs | random | failures | sizes | threads | grids | deep | lists |
//     huge]...
#include "plica_mpi.h"

#include "lib/base/numbers.h"
#include "tests/support/blocks.h"
#include "tests/support/compiled.h"
#include "tests/support/dice.h"
#include "tests/support/random_program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 16 };

static int rank, ranks;
static plica_context *context;
static const char *subject = "";

// Check would let the other ranks wait for ever, so a failure ends the job instead.
#define INSIST(condition, ...)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "rank %d of %d, %s: %s\n", rank, ranks, subject, FORMAT(__VA_ARGS__)); \
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);                                               \
        }                                                                                          \
    } while (0)

static void expect_status(plica_status status, plica_status expected, const char *part) {
    INSIST(status == expected && (!status || strstr(plica_last_error(), part)), "%s, not %s with `%s`: %s",
           plica_status_name(status), plica_status_name(expected), part, plica_last_error());
}

static plica_program *compile(const char *text) {
    plica_program *program;
    expect_status(plica_compile(context, text, &program), PLICA_OK, "");
    return program;
}

// ---- Comparing with one process ----

typedef struct Cuts {
    int64_t at[MOST_RANKS + 1];
} Cuts;

// Uneven, and often with blocks that are empty or a row thick.
static Cuts roll_cuts_among(int blocks, uint64_t seed, int64_t rows) {
    Dice dice = {seed + (uint64_t)rows};
    Cuts cuts = {{0}};
    for (int next = 1; next < blocks; next++) {
        int64_t left = rows - cuts.at[next - 1];
        cuts.at[next] = cuts.at[next - 1] + roll_between(&dice, 0, one_in(&dice, 2) && left > 2 ? 2 : left);
    }
    cuts.at[blocks] = rows;
    return cuts;
}

static int64_t longest_block_argument(const Trial *trial) {
    int64_t rows = 0;
    for (int at = 0; at < trial->args.count; at++)
        rows = larger(rows, trial->arg_parts[at] == PLICA_BLOCK ? trial->args.items[at].shape[0] : 0);
    return rows;
}

// All the arguments are cut at the same rows, as far as they reach.
static plica_status call_on_blocks(plica_mpi_job *job, const Trial *trial, uint64_t seed, plica_array *results) {
    plica_array args[MAX_FENCED];
    Cuts cuts = roll_cuts_among(ranks, seed, longest_block_argument(trial));
    for (int at = 0; at < trial->args.count; at++) {
        args[at] = trial->args.items[at];
        int64_t rows = args[at].shape[0];
        if (trial->arg_parts[at] == PLICA_BLOCK)
            args[at] = rows_between(&args[at], smaller(cuts.at[rank], rows), smaller(cuts.at[rank + 1], rows));
    }
    return plica_mpi_call(job, args, trial->args.count, results, trial->signature->result_count);
}

static void compare_result(plica_array expected, const plica_array *result, plica_part part) {
    if (part == PLICA_BLOCK) {
        int64_t end, all;
        MPI_Scan(&result->shape[0], &end, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allreduce(&result->shape[0], &all, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
        INSIST(all == expected.shape[0], "the blocks have %lld rows in all", (long long)all);
        expected = rows_between(&expected, end - result->shape[0], end);
    }
    const char *difference = array_difference(&expected, result, 0);
    INSIST(!difference, "%s", difference);
}

static void compare(plica_mpi_job *job, const Trial *trial, uint64_t seed) {
    plica_array results[MAX_FENCED];
    for (int at = 0; at < trial->signature->result_count; at++)
        results[at] = (plica_array){.flags = PLICA_ALLOCATE};
    expect_status(call_on_blocks(job, trial, seed, results), trial->status, "");
    for (int at = 0; at < trial->signature->result_count; at++) {
        if (!trial->status)
            compare_result(trial->expected.items[at], &results[at], trial->result_parts[at]);
        plica_array_release(&results[at]);
    }
}

static plica_status open_job(Trial *trial, plica_part part, plica_mpi_job **job) {
    for (int at = 0; at < trial->signature->result_count; at++)
        trial->result_parts[at] = trial->signature->results[at].rank ? part : PLICA_WHOLE;
    return plica_mpi_open(trial->function, MPI_COMM_WORLD, trial->arg_parts, trial->result_parts, job);
}

static void try_function(const plica_function *function, plica_part part) {
    static const int64_t lengths[] = {0, 1, 2, 5, 23, 200};
    Trial trial = trial_of(function);
    plica_mpi_job *job;
    subject = trial.signature->name;
    expect_status(open_job(&trial, part, &job), PLICA_OK, "");
    for (int at = 0; at < COUNT_OF(lengths); at++) {
        subject = FORMAT("%s on %d rows", trial.signature->name, (int)lengths[at]);
        trial_roll(&trial, lengths[at], PACKED);
        for (uint64_t seed = 0; seed < 3; seed++)
            compare(job, &trial, 1000 * seed + part);
    }
    plica_mpi_close(job);
    trial_free(&trial);
}

// The lengths change once the ranks have had time to guess them, and each call must still count once.
static void test_inout(void) {
    plica_program *program = compile(subject = "export fn f(inout x: i64[n], inout total: i64) {"
                                               "    x += 1; x[0] = 0; total += sum(stencil(x, 0, |w| w[1])); }");
    plica_mpi_job *job;
    const plica_part parts[] = {PLICA_BLOCK, PLICA_WHOLE};
    expect_status(plica_mpi_open(plica_function_at(program, 0), MPI_COMM_WORLD, parts, NULL, &job), PLICA_OK, "");
    int64_t x[3] = {0}, total = 0, expected = 0;
    for (int call = 1; call <= 12; call++) {
        bool is_longer = call == 12;
        plica_array args[] = {PLICA_ARRAY(x, 2 + (is_longer && !rank)), PLICA_SCALAR(&total)};
        expect_status(plica_mpi_call(job, args, 2, NULL, 0), PLICA_OK, "");
        expected += (2 * ranks - 1) * call + is_longer;
        INSIST(x[0] == (rank ? call : 0) && x[1] == call && total == expected, "call %d is wrong", call);
    }
    plica_mpi_close(job);
    plica_program_free(program);
}

// A GPU makes the updates of one place in any order.
static bool needs_cpu(const char *name) {
    const char *device = getenv("PLICA_DEVICE");
    bool keeps_order = strstr(name, "_wins") || !strcmp(name, "permute_in_turns");
    return keeps_order && device && !strcmp(device, "cuda");
}

static void test_programs(void) {
    test_inout();
    static const char *const paths[] = {"tests/blocks/one_pass.plica", "tests/blocks/many_passes.plica"};
    const char *only = getenv("PLICA_TEST"); // the names of some of the programs
    for (int at = 0; at < COUNT_OF(paths); at++) {
        plica_program *program = compile(read_test_file(paths[at]));
        for (int index = 0; plica_function_at(program, index); index++) {
            const char *name = plica_function_signature(plica_function_at(program, index))->name;
            if ((only && !strstr(only, name)) || needs_cpu(name))
                continue;
            try_function(plica_function_at(program, index), PLICA_BLOCK);
            try_function(plica_function_at(program, index), PLICA_WHOLE);
        }
        plica_program_free(program);
    }
}

// Most arrays are passed in blocks.
static void try_random_program(uint64_t seed) {
    Fenced args = {0};
    RandomProgram random = random_program(seed, &args);
    plica_program *program = compile(subject = FORMAT("// seed %d\n%s", (int)seed, random_program_text(&random)));
    Trial trial = {plica_function_at(program, 0), plica_function_signature(plica_function_at(program, 0)), args};
    Dice dice = {seed};
    for (int at = 0; at < args.count; at++)
        trial.arg_parts[at] = args.items[at].rank && !one_in(&dice, 5) ? PLICA_BLOCK : PLICA_WHOLE;
    plica_mpi_job *job;
    expect_status(open_job(&trial, (plica_part)(seed % 2), &job), PLICA_OK, "");
    trial_expect(&trial);
    if (!random.risky) // a fault in what no result needs may or may not be reported
        compare(job, &trial, seed);
    plica_mpi_close(job);
    trial_free(&trial);
    plica_program_free(program);
}

static void test_random(void) {
    int64_t first = integer_setting("PLICA_SEED", 0), count = integer_setting("PLICA_COUNT", 16);
    for (int64_t seed = first; seed < first + count; seed++)
        try_random_program((uint64_t)seed);
}

// ---- Grids ----

// This rank's box of `array`.
static plica_array box_of(plica_array array, MPI_Comm grid, int axes, uint64_t seed) {
    int sizes[3], periods[3], places[3];
    MPI_Cart_get(grid, axes, sizes, periods, places);
    plica_array box = array;
    box.flags = PLICA_STRIDED;
    int64_t stride = sizeof(int64_t);
    for (int axis = array.rank - 1; axis >= 0; stride *= array.shape[axis--]) {
        box.strides[axis] = stride;
        if (axis >= axes)
            continue;
        Cuts cuts = roll_cuts_among(sizes[axis], seed + (uint64_t)axis, array.shape[axis]);
        box.shape[axis] = cuts.at[places[axis] + 1] - cuts.at[places[axis]];
        box.data = (char *)box.data + cuts.at[places[axis]] * stride;
    }
    return box;
}

// A grid of one axis stands for blocks of rows.
static void try_on_grid(const plica_function *function, MPI_Comm grid, int axes, const int64_t shapes[3][3]) {
    static int64_t a[1 << 16];
    plica_part part = axes == 1 ? PLICA_BLOCK : PLICA_GRID;
    plica_mpi_job *job;
    subject = FORMAT("%s on %d axes", plica_function_signature(function)->name, axes);
    expect_status(plica_mpi_open(function, grid, &part, (plica_part[]){part, PLICA_WHOLE}, &job), PLICA_OK, "");
    for (int at = 0; at < COUNT_OF(a); at++)
        a[at] = (int64_t)(mix(1, (uint64_t)at) % 100);
    for (int turn = 0; turn < 4 * 3; turn++) {
        int64_t total, expected_total;
        plica_array whole = plica_packed(a, PLICA_I64, 3, shapes[turn / 4]), box = box_of(whole, grid, axes, turn);
        plica_array expected[] = {{.flags = PLICA_ALLOCATE}, PLICA_SCALAR(&expected_total)};
        plica_array results[] = {{.flags = PLICA_ALLOCATE}, PLICA_SCALAR(&total)};
        expect_status(plica_call(function, &whole, 1, expected, 2), PLICA_OK, "");
        expect_status(plica_mpi_call(job, &box, 1, results, 2), PLICA_OK, "");
        box = box_of(expected[0], grid, axes, turn);
        const char *difference = array_difference(&box, results, 0);
        INSIST(!difference && total == expected_total, "%s", difference ? difference : "the total is wrong");
        plica_array_release(expected);
        plica_array_release(results);
    }
    plica_mpi_close(job);
}

static void refuse_on_grid(const char *body, MPI_Comm comm, plica_status status, const char *reason) {
    plica_program *program = compile(subject = FORMAT("export fn f(a: i64[n, n, n]) -> i64[n, n, n] { %s }", body));
    plica_mpi_job *job;
    plica_part part = PLICA_GRID;
    expect_status(plica_mpi_open(plica_function_at(program, 0), comm, &part, &part, &job), status, reason);
    plica_program_free(program);
}

static MPI_Comm new_grid(int axes) {
    int sizes[3] = {axes == 3}; // so that the last axes are the ones that are cut
    MPI_Comm grid;
    MPI_Dims_create(ranks, axes, sizes);
    MPI_Cart_create(MPI_COMM_WORLD, axes, sizes, (int[3]){0}, false, &grid);
    return grid;
}

static void test_grids(void) {
    static const int64_t shapes[][3] = {{1, 2, 1}, {3, 5, 4}, {14, 13, 17}};
    plica_program *program = compile(read_test_file("tests/blocks/grids.plica"));
    for (int axes = 2; axes <= 3; axes++) {
        MPI_Comm grid = new_grid(axes);
        for (int index = 0; plica_function_at(program, index); index++)
            try_on_grid(plica_function_at(program, index), grid, axes, shapes);
        refuse_on_grid("move_axis(a, 0, 1)", grid, PLICA_ERROR_COMPILE, "not neighbours");
        refuse_on_grid("a + permute([0, 0], a % 2, a, |p, q| q)[0]", grid, PLICA_ERROR_COMPILE, "in order");
        MPI_Comm_free(&grid);
    }
    refuse_on_grid("a", MPI_COMM_WORLD, PLICA_ERROR_ARGUMENT, "Cartesian");
    plica_program_free(program);
}

// ---- Lists of ghosts ----

// MPI_Alltoall() is how a list reaches the holders. Like those below, these stand in front of MPI's own.
static int trades;

PLICA_API int MPI_Alltoall(const void *going, int count, MPI_Datatype type, void *coming, int coming_count,
                           MPI_Datatype coming_type, MPI_Comm comm) {
    trades++;
    return PMPI_Alltoall(going, count, type, coming, coming_count, coming_type, comm);
}

PLICA_API int MPI_Ialltoall(const void *going, int count, MPI_Datatype type, void *coming, int coming_count,
                            MPI_Datatype coming_type, MPI_Comm comm, MPI_Request *request) {
    trades++;
    return PMPI_Ialltoall(going, count, type, coming, coming_count, coming_type, comm, request);
}

// Each rank reads two rows of the next, five times over. Returns how often the ghosts were listed.
static int count_listings(plica_mpi_job *job, int64_t row) {
    int64_t next = (rank + 1) % ranks, x[] = {2 * (int64_t)rank, 2 * rank + 1},
            from[] = {2 * next + row, 2 * next + row};
    int64_t y[2];
    plica_array args[] = {PLICA_ARRAY(x, 2), PLICA_ARRAY(from, 2)}, result = PLICA_ARRAY(y, 2);
    trades = 0;
    expect_status(plica_mpi_call(job, args, 2, &result, 1), PLICA_OK, "");
    INSIST(y[0] == 2 * ((rank + 5) % ranks) + row, "the result is %d", (int)y[0]);
    return trades;
}

static void test_lists(void) {
    plica_program *program = compile(subject = "export fn f(x: i64[n], from: i64[n]) -> i64[n] {"
                                               "    var u = x; for _ in 0..5 { u = gather(u, from); } u }");
    plica_part parts[] = {PLICA_BLOCK, PLICA_BLOCK};
    plica_mpi_job *job;
    expect_status(plica_mpi_open(plica_function_at(program, 0), MPI_COMM_WORLD, parts, parts, &job), PLICA_OK, "");
    INSIST(count_listings(job, 0) == 1 && count_listings(job, 1) == 1, "each call should list the ghosts once");
    expect_status(plica_mpi_unchanged(job, 1), PLICA_OK, "");
    INSIST(count_listings(job, 1) == 0, "the list should have been kept");
    expect_status(plica_mpi_unchanged(job, 0), PLICA_OK, "");
    INSIST(count_listings(job, 0) == 1, "the indices were not promised");
    if (rank == 0)
        expect_status(plica_mpi_unchanged(job, 1), PLICA_OK, "");
    INSIST(count_listings(job, 0) == (ranks > 1), "one rank's promise should not count");
    expect_status(plica_mpi_unchanged(job, 2), PLICA_ERROR_ARGUMENT, "no parameter");
    plica_mpi_close(job);
    plica_program_free(program);
}

// ---- One function of one array ----

typedef struct Single {
    plica_program *program;
    plica_mpi_job *job;
} Single;

static plica_status open_single(Single *single, const char *text, plica_part arg_part, plica_part result_part) {
    single->program = compile(subject = text);
    return plica_mpi_open(plica_function_at(single->program, 0), MPI_COMM_WORLD, &arg_part, &result_part, &single->job);
}

static Single must_open(const char *text, plica_part arg_part, plica_part result_part) {
    Single single;
    expect_status(open_single(&single, text, arg_part, result_part), PLICA_OK, "");
    return single;
}

static plica_status call_single(Single single, plica_array arg, plica_array result) {
    return plica_mpi_call(single.job, &arg, 1, &result, 1);
}

static void close_single(Single single) {
    plica_mpi_close(single.job);
    plica_program_free(single.program);
}

// ---- Deep halos ----

static int sends;
static int64_t bytes_sent;

PLICA_API int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                        MPI_Request *request) {
    sends++;
    bytes_sent += count;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

// With halos for every trip, a longer block would need as many messages as a short one.
static void count_halos(const plica_function *function, MPI_Comm grid, int axes) {
    enum { SHORT = 4, LONG = 120 };
    static int64_t a[LONG * LONG], total;
    plica_part part = axes == 1 ? PLICA_BLOCK : PLICA_GRID;
    plica_array results[] = {{.flags = PLICA_ALLOCATE}, PLICA_SCALAR(&total)};
    plica_mpi_job *job;
    int counts[2];
    expect_status(plica_mpi_open(function, grid, &part, (plica_part[]){part, PLICA_WHOLE}, &job), PLICA_OK, "");
    for (int is_long = 0; is_long < 2; is_long++) {
        int64_t side = is_long ? LONG : SHORT;
        plica_array block = PLICA_ARRAY(a, side, side, 1);
        sends = 0;
        expect_status(plica_mpi_call(job, &block, 1, results, 2), PLICA_OK, "");
        counts[is_long] = sends;
    }
    INSIST(ranks == 1 || counts[1] < counts[0], "long blocks took %d messages, and short %d", counts[1], counts[0]);
    plica_array_release(results);
    plica_mpi_close(job);
}

// Each rank in turn fails in the first of several rounds, far from any rim, while the others go on to the next.
static void fail_between_halos(void) {
    Single single = must_open("export fn f(x: i64[n]) -> i64 {"
                              "    var u = x; for _ in 0..40 { u = stencil(u, CLAMP, |c| 1 / c[0] * c[1]); } sum(u) }",
                              PLICA_BLOCK, PLICA_WHOLE);
    int64_t x[60], total;
    for (int turn = 0; turn <= ranks; turn++) {
        for (int at = 0; at < COUNT_OF(x); at++)
            x[at] = rank != turn || at != COUNT_OF(x) / 2;
        expect_status(call_single(single, PLICA_ARRAY(x, COUNT_OF(x)), PLICA_SCALAR(&total)),
                      turn < ranks ? PLICA_ERROR_DIVIDE : PLICA_OK, FORMAT("rank %d:", turn));
    }
    INSIST(total == (int64_t)COUNT_OF(x) * ranks, "the total is wrong");
    close_single(single);
}

// To save time, the two grids take the loops in turn.
static void test_deep_halos(void) {
    static const int64_t shapes[][3][3] = {{{30, 3, 2}, {90, 2, 5}, {400, 4, 3}},
                                           {{30, 31, 2}, {90, 3, 2}, {110, 120, 2}},
                                           {{3, 30, 31}, {2, 3, 90}, {2, 110, 120}}};
    fail_between_halos();
    plica_program *program = compile(read_test_file("tests/blocks/stencil_loops.plica"));
    for (int axes = 1; axes <= 3; axes++) {
        MPI_Comm grid = new_grid(axes);
        for (int index = axes == 3; plica_function_at(program, index); index += axes == 1 ? 1 : 2) {
            try_on_grid(plica_function_at(program, index), grid, axes, shapes[axes - 1]);
            if (axes < 3)
                count_halos(plica_function_at(program, index), grid, axes);
        }
        MPI_Comm_free(&grid);
    }
    plica_program_free(program);
}

// ---- Errors ----

enum { ROWS = 4, COLUMNS = 1 << 14 }; // a row is too long for MPI to send at once

// Each rank in turn has a zero, in a row that runs before or after the halos come. The job must work afterwards.
static void fail_in_turn(const char *body) {
    static int64_t a[ROWS][COLUMNS];
    int64_t before, after;
    Single single = must_open(FORMAT("export fn f(a: i64[n, w]) -> i64 {\n%s }", body), PLICA_BLOCK, PLICA_WHOLE);
    plica_array arg = PLICA_ARRAY(&a[0][0], ROWS, COLUMNS);
    for (int at = 0; at < ROWS * COLUMNS; at++)
        a[at / COLUMNS][at % COLUMNS] = 1 + at % 3;
    expect_status(call_single(single, arg, PLICA_SCALAR(&before)), PLICA_OK, "");
    for (int turn = 0; turn < 2 * ranks; turn++) {
        a[turn % 2][0] *= rank != turn / 2;
        expect_status(call_single(single, arg, PLICA_SCALAR(&after)), PLICA_ERROR_DIVIDE,
                      FORMAT("rank %d: <source>:2:", turn / 2));
        a[turn % 2][0] = 1 + turn % 2 * COLUMNS % 3;
        expect_status(call_single(single, arg, PLICA_SCALAR(&after)), PLICA_OK, "");
        INSIST(after == before, "an error changed the next call's result");
    }
    close_single(single);
}

static void fail_on_arguments(void) {
    Single single = must_open("export fn f(a: i64[n, w]) -> i64 { sum(a) }", PLICA_BLOCK, PLICA_WHOLE);
    int64_t a[] = {1, 2, 3, 4}, total;
    bool last = rank == ranks - 1;
    plica_array arg = PLICA_ARRAY(a, 2, 2), result = PLICA_SCALAR(&total);
    expect_status(plica_mpi_call(single.job, &arg, !last, &result, 1), PLICA_ERROR_ARGUMENT, "in number");
    expect_status(call_single(single, last ? PLICA_ARRAY((uint64_t *)a, 2, 2) : arg, result), PLICA_ERROR_ARGUMENT,
                  "u64");
    expect_status(call_single(single, PLICA_ARRAY(a, last ? -1 : 2, 2), result), PLICA_ERROR_SHAPE, "negative");
    expect_status(call_single(single, PLICA_ARRAY(a, 1, 2 + last), result), ranks > 1 ? PLICA_ERROR_ARGUMENT : PLICA_OK,
                  "the ranks differ");
    expect_status(call_single(single, arg, result), PLICA_OK, "");
    INSIST(total == 10 * ranks, "the total is wrong");
    close_single(single);
}

static void fail_on_unlike_cuts(void) {
    plica_program *program = compile("export fn f(x: i64[n], y: i64[n]) -> i64 { sum(x * y) }");
    int64_t a[MOST_RANKS] = {0}, total;
    plica_array args[] = {PLICA_ARRAY(a, 1), PLICA_ARRAY(a, rank ? 0 : ranks)}, result = PLICA_SCALAR(&total);
    plica_mpi_job *job;
    expect_status(plica_mpi_open(plica_function_at(program, 0), MPI_COMM_WORLD,
                                 (plica_part[]){PLICA_BLOCK, PLICA_BLOCK}, (plica_part[]){PLICA_WHOLE}, &job),
                  PLICA_OK, "");
    expect_status(plica_mpi_call(job, args, 2, &result, 1), ranks > 1 ? PLICA_ERROR_SHAPE : PLICA_OK, "cut alike");
    close_single((Single){program, job});
}

// ---- Results over arguments ----

enum { KEPT_ROWS = 4 };

static const int64_t ORIGINAL[2 * KEPT_ROWS] = {1, 2, 4, 5, 10, 20, 25, 50};

// Each rank in turn has a zero in its block. `result` lies somewhere in `x`, as `arg` does.
static void fail_in_place(const char *text, int64_t *x, plica_array arg, plica_array result) {
    Single single = must_open(text, PLICA_BLOCK, PLICA_BLOCK);
    int64_t before[COUNT_OF(ORIGINAL)];
    for (int turn = 0; turn < ranks; turn++) {
        memcpy(x, ORIGINAL, sizeof ORIGINAL);
        *(int64_t *)arg.data *= rank != turn;
        memcpy(before, x, sizeof before);
        expect_status(call_single(single, arg, result), PLICA_ERROR_DIVIDE, FORMAT("rank %d:", turn));
        INSIST(!memcmp(x, before, sizeof before), "rank %d's error changed this rank's argument", turn);
    }
    close_single(single);
}

static void keep_arguments_whole(void) {
    static const char MAP[] = "export fn f(x: i64[n]) -> i64[n] { 100 / x }";
    int64_t x[COUNT_OF(ORIGINAL)];
    plica_array first = PLICA_ARRAY(x, KEPT_ROWS), even = plica_spaced(x, PLICA_I64, KEPT_ROWS, 2 * sizeof *x);
    fail_in_place(MAP, x, first, first);
    fail_in_place(MAP, x, even, even);
    fail_in_place(MAP, x, first, PLICA_ARRAY(x + 1, KEPT_ROWS));
    fail_in_place(MAP, x, plica_spaced(x, PLICA_I64, KEPT_ROWS, 0), first);
    fail_in_place("export fn f(x: i64[n]) -> i64[_] { 100 / compute(filter(x, |v| v != 2)) }", x, first, first);
    fail_in_place("export fn f(x: i64[n]) -> i64[n] { stencil(x, WRAP, |c| c[1] + 100 / c[0]) }", x, first, first);
}

// The last rank's result is too long, which it learns only when all the work is done.
static void fail_to_deliver_in_place(void) {
    Single single = must_open("export fn f(x: i64[n]) -> i64[n] { x + 1 }", PLICA_BLOCK, PLICA_BLOCK);
    int64_t x[] = {1, 2, 3};
    expect_status(call_single(single, PLICA_ARRAY(x, 2), PLICA_ARRAY(x, 2 + (rank == ranks - 1))), PLICA_ERROR_SHAPE,
                  "");
    INSIST(x[0] == 1 && x[1] == 2 && x[2] == 3, "the argument has changed");
    close_single(single);
}

// One struct, whose memory is the library's, is both the argument and the result.
static void fail_on_fed_back_result(void) {
    Single single = must_open("export fn f(x: i64[n]) -> i64[n] { 100 / x }", PLICA_BLOCK, PLICA_BLOCK);
    int64_t x[] = {5, rank == ranks - 1 ? 200 : 50};
    plica_array arg = PLICA_ARRAY(x, 2), state = {.flags = PLICA_ALLOCATE};
    expect_status(plica_mpi_call(single.job, &arg, 1, &state, 1), PLICA_OK, "");
    expect_status(plica_mpi_call(single.job, &state, 1, &state, 1), PLICA_ERROR_DIVIDE, "");
    INSIST(*(int64_t *)state.data == 20, "the argument has changed");
    ((int64_t *)state.data)[1] = 1;
    expect_status(plica_mpi_call(single.job, &state, 1, &state, 1), PLICA_OK, "");
    INSIST(*(int64_t *)state.data == 5, "the result is wrong");
    plica_array_release(&state);
    close_single(single);
}

// ---- Failures of MPI itself ----

// These stand in front of MPI's own, by its profiling interface. One fails after its work, so that no rank is kept
// waiting.
static const char *failing = "";

static int unless_failing(const char *name, int code, MPI_Comm *made) {
    if (strcmp(name, failing) != 0)
        return code;
    PMPI_Comm_free(made);
    return MPI_ERR_INTERN;
}

PLICA_API int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *made) {
    return unless_failing("MPI_Comm_dup", PMPI_Comm_dup(comm, made), made);
}

PLICA_API int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *made) {
    return unless_failing("MPI_Comm_split_type", PMPI_Comm_split_type(comm, type, key, info, made), made);
}

static void report_failures_of_mpi(void) {
    Single single;
    failing = rank == ranks - 1 ? "MPI_Comm_dup" : "";
    expect_status(open_single(&single, "export fn f(x: i64[n]) -> i64 { sum(x) }", PLICA_BLOCK, PLICA_WHOLE),
                  PLICA_ERROR_EXTERN, FORMAT("rank %d: MPI_Comm_dup failed: ", ranks - 1));
    INSIST(!single.job, "a job was opened");
    close_single(single);

    plica_context *made = context;
    failing = "MPI_Comm_split_type";
    expect_status(plica_mpi_context_create(MPI_COMM_WORLD, NULL, &made), PLICA_ERROR_EXTERN,
                  "MPI_Comm_split_type failed: ");
    INSIST(!made, "a context was made");
    failing = "";
}

// ---- Changes after many calls that were alike ----

enum { MANY_CALLS = 12 }; // enough for the ranks to guess that the next is the same

static void expect_total(Single single, plica_array arg, int calls, int64_t expected) {
    for (int call = 0; call < calls; call++) {
        int64_t total = 0;
        expect_status(call_single(single, arg, PLICA_SCALAR(&total)), PLICA_OK, "");
        INSIST(total == expected, "call %d gave %lld, not %lld", call, (long long)total, (long long)expected);
    }
}

// On rows of ones, `body` must give 6 for each row, and a zero must make it divide by zero.
static void change_in_turn(const char *body) {
    Single single = must_open(FORMAT("export fn f(x: i64[n]) -> i64 { %s }", body), PLICA_BLOCK, PLICA_WHOLE);
    int64_t x[] = {1, 1, 1}, total, usual = INT64_C(12) * ranks;
    plica_array arg = PLICA_ARRAY(x, 2), result = PLICA_SCALAR(&total);
    for (int turn = 0; turn < ranks; turn++) {
        expect_total(single, arg, MANY_CALLS, usual);
        x[0] = rank != turn;
        expect_status(call_single(single, arg, result), PLICA_ERROR_DIVIDE, FORMAT("rank %d:", turn));
        x[0] = 1;
        expect_total(single, arg, 1, usual);
        expect_total(single, PLICA_ARRAY(x, 2 + (rank == turn)), MANY_CALLS, usual + 6);
        expect_status(plica_mpi_call(single.job, &arg, rank != turn, &result, 1), PLICA_ERROR_ARGUMENT, "in number");
    }
    close_single(single);
}

// A rank that ran twice would add to its rows twice.
static void change_in_place(void) {
    Single single = must_open("export fn f(x: i64[n]) -> i64[n] { x + n }", PLICA_BLOCK, PLICA_BLOCK);
    int64_t x[] = {0, 0};
    for (int call = 0; call <= MANY_CALLS; call++) {
        plica_array block = PLICA_ARRAY(x, 1 + (call == MANY_CALLS && rank == 0));
        expect_status(call_single(single, block, block), PLICA_OK, "");
    }
    INSIST(x[0] == (MANY_CALLS + 1) * ranks + 1, "the first row is %lld", (long long)x[0]);
    close_single(single);
}

static plica_status count_use(void *uses, const plica_array *args, int arg_count, plica_array *results,
                              int result_count) {
    (void)arg_count, (void)result_count;
    ++*(int *)uses;
    *(int64_t *)results->data = *(const int64_t *)args->data;
    return PLICA_OK;
}

static void change_with_bound_step(void) {
    static int uses;
    int64_t x[] = {1, 1};
    expect_status(plica_bind(context, "counted", count_use, &uses), PLICA_OK, "");
    Single single = must_open("extern fn counted(n: i64) -> i64;\n"
                              "export fn f(x: i64[n]) -> i64 { let k = counted(n); sum(x * k) }",
                              PLICA_BLOCK, PLICA_WHOLE);
    expect_total(single, PLICA_ARRAY(x, 1), MANY_CALLS, (int64_t)ranks * ranks);
    expect_total(single, PLICA_ARRAY(x, 1 + (rank == 0)), 1, (int64_t)(ranks + 1) * (ranks + 1));
    INSIST(uses == MANY_CALLS + 1, "the step ran %d times", uses);
    close_single(single);
}

static void test_failures(void) {
    change_in_turn("sum(6 / x)");
    change_in_turn("let least = minimum(abs(x - 1)); sum(6 / (x + least))");
    change_in_turn("let total = sum(x); assert(all(6 / (x * total) >= 0)); 6 * total");
    change_in_turn("cumsum(6 / x)[n - 1]");
    change_in_place();
    change_with_bound_step();
    fail_in_turn("sum(6 / a)");
    fail_in_turn("sum(cumsum(6 / a, axis(0)))");
    fail_in_turn("sum(stencil(a, WRAP, |c| c[-1, 0] + 6 / c[0, 0] + c[1, 0]))");
    fail_in_turn("var u = a; for _ in 0..9 { u = stencil(u, CLAMP, |c| c[-1, 0] + 6 / c[0, 0] + c[1, 0]); } sum(u)");
    fail_in_turn("sum(permute(a, generate(n, |i| (i + 6 / a[i, 0]) % n), a, +))");
    fail_in_turn("sum(generate(n, |i| a[(i + 6 / a[i, 0]) % n, 1]))");
    fail_in_turn("sum(compute(transpose(compute(6 / a)))) + sort(a[:, 0])[0]");
    fail_on_arguments();
    fail_on_unlike_cuts();
    keep_arguments_whole();
    fail_to_deliver_in_place();
    fail_on_fed_back_result();
    report_failures_of_mpi();
}

// ---- Sizes ----

// No array is stored, so the indices can pass 2^32.
static void count_far(void) {
    Single single =
        must_open("export fn f(x: u8[n]) -> i64 { maximum(indices(x) + i64(x)) }", PLICA_BLOCK, PLICA_WHOLE);
    int64_t rows = ((INT64_C(1) << 31) + 1000) / ranks, last;
    expect_status(call_single(single, plica_spaced(&(uint8_t){1}, PLICA_U8, rows, 0), PLICA_SCALAR(&last)), PLICA_OK,
                  "");
    INSIST(last == rows * ranks, "the last index is %lld", (long long)last - 1);
    close_single(single);
}

// The first rank makes all the rows, and every rank receives them.
static void pass_bytes(int64_t count) {
    Single single = must_open("export fn f(x: u8[n]) -> u8[n] { x + u8(indices(x) % 251) }", PLICA_BLOCK, PLICA_WHOLE);
    uint8_t *whole = malloc((size_t)count);
    plica_array ones = plica_spaced(&(uint8_t){1}, PLICA_U8, rank ? 0 : count, 0);
    expect_status(call_single(single, ones, PLICA_ARRAY(whole, count)), PLICA_OK, "");
    for (int64_t at = count - 1; at >= 0; at -= 4093)
        INSIST(whole[at] == 1 + at % 251, "byte %lld is wrong", (long long)at);
    free(whole);
    close_single(single);
}

static void cut_as_the_results_are(void) {
    Single single = must_open("export fn f(n: i64) -> i64[n] { cumsum(iota(n)) }", PLICA_WHOLE, PLICA_BLOCK);
    int64_t n = ranks * (ranks - 1) / 2, first = rank * (rank - 1) / 2, block[MOST_RANKS];
    expect_status(call_single(single, PLICA_SCALAR(&n), PLICA_ARRAY(block, rank)), PLICA_OK, "");
    for (int64_t at = first; at < first + rank; at++)
        INSIST(block[at - first] == at * (at + 1) / 2, "element %d is wrong", (int)at);
    close_single(single);
}

static void share_inexact_total(void) {
    Single single = must_open("export fn f(x: f64[n]) -> f64 { sum(x / 3) }", PLICA_BLOCK, PLICA_WHOLE);
    double x[] = {0.1 * rank, rank % 2 ? 1e15 : -1e15, 7}, total, least, most;
    expect_status(call_single(single, PLICA_ARRAY(x, 3), PLICA_SCALAR(&total)), PLICA_OK, "");
    MPI_Allreduce(&total, &least, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(&total, &most, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    INSIST(least == most, "the ranks have totals from %a to %a", least, most);
    close_single(single);
}

// Enough rows for every kernel to have many tiles, in a layout that must be packed to be sent.
static void run_long_strided(const char *path, const char *const *names) {
    plica_program *program = compile(read_test_file(path));
    for (int at = 0; names[at]; at++) {
        Trial trial = trial_of(plica_find(program, subject = names[at]));
        plica_mpi_job *job;
        expect_status(open_job(&trial, PLICA_BLOCK, &job), PLICA_OK, "");
        trial_roll(&trial, 100000, REVERSED);
        compare(job, &trial, 5);
        plica_mpi_close(job);
        trial_free(&trial);
    }
    plica_program_free(program);
}

// The arrays within have lengths that no argument has. Joining one would send a block's worth.
static void keep_new_lengths_cut(const char *body, int64_t expected) {
    enum { LENGTH = 4096 };
    static int64_t x[LENGTH];
    int64_t result;
    for (int at = 0; at < LENGTH; at++)
        x[at] = 2;
    Single single = must_open(FORMAT("export fn f(x: i64[n]) -> i64 { %s }", body), PLICA_BLOCK, PLICA_WHOLE);
    bytes_sent = 0;
    expect_status(call_single(single, PLICA_ARRAY(x, LENGTH), PLICA_SCALAR(&result)), PLICA_OK, "");
    INSIST(result == expected * LENGTH * ranks, "the result is %lld", (long long)result);
    INSIST(bytes_sent < LENGTH, "%lld bytes were sent", (long long)bytes_sent);
    close_single(single);
}

// Partial targets would send every bin. Each rank counts one key, so the last bin is the number of ranks.
static void cut_bins_on_request(void) {
    subject = "export fn f(x: i64[n]) -> i64[65536] { bincount(x, 65536) }";
    Single single = must_open(subject, PLICA_BLOCK, PLICA_BLOCK);
    int64_t key = 65535, length = rank == ranks - 1 ? 65536 - 1000 * rank : 1000;
    static int64_t bins[65536];
    bytes_sent = 0;
    expect_status(call_single(single, PLICA_ARRAY(&key, 1), PLICA_ARRAY(bins, length)), PLICA_OK, "");
    INSIST(bins[length - 1] == (rank == ranks - 1 ? ranks : 0), "the last is %lld", (long long)bins[length - 1]);
    INSIST(bytes_sent < 65536, "%lld bytes were sent", (long long)bytes_sent);
    close_single(single);
}

static void test_sizes(void) {
    cut_bins_on_request();
    keep_new_lengths_cut("sum(expand(x, |v| v, |v, j| v + j))", 5);
    keep_new_lengths_cut("count(bincount(cumsum(x), 2 * n + 1) == 1)", 1);
    count_far();
    pass_bytes(20 << 20);
    cut_as_the_results_are();
    share_inexact_total();
    run_long_strided("tests/blocks/many_passes.plica", (const char *[]){"heat", "into_blocks", "sorted", "mesh", NULL});
    run_long_strided("tests/blocks/one_pass.plica",
                     (const char *[]){"stencil_then_scan", "stencil_then_fold", "float_columns", "float_seeds",
                                      "last_row_wins", "last_wins_in_turns", NULL});
}

static void test_huge(void) {
    pass_bytes((INT64_C(1) << 31) + 12345);
}

// For ranks that are not bound.
static void test_threads(void) {
    int cores = plica_context_threads(NULL), threads = plica_context_threads(context);
    INSIST(threads == (cores > ranks ? cores / ranks : 1), "%d threads on %d cores", threads, cores);
}

static void run_group(const char *name) {
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {{"programs", test_programs}, {"random", test_random},   {"failures", test_failures},
                  {"sizes", test_sizes},       {"threads", test_threads}, {"grids", test_grids},
                  {"lists", test_lists},       {"huge", test_huge},       {"deep", test_deep_halos}};
    int at = 0;
    while (at < COUNT_OF(groups) && strcmp(name, groups[at].name) != 0)
        at++;
    INSIST(at < COUNT_OF(groups), "there is no group `%s`", name);
    groups[at].run();
}

// The receive would take a message of the library's, if that used this communicator.
int main(int count, char **words) {
    int level, intercepted;
    MPI_Request eavesdropper;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    INSIST(ranks <= MOST_RANKS && count > 1, "name some groups, on at most %d ranks", MOST_RANKS);
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &eavesdropper);
    expect_status(plica_mpi_context_create(MPI_COMM_WORLD, NULL, &context), PLICA_OK, "");
    for (int at = 1; at < count; at++)
        run_group(words[at]);
    MPI_Test(&eavesdropper, &intercepted, MPI_STATUS_IGNORE);
    INSIST(!intercepted, "a message came on the caller's communicator");
    MPI_Cancel(&eavesdropper);
    MPI_Wait(&eavesdropper, MPI_STATUS_IGNORE);
    plica_context_free(context);
    return MPI_Finalize();
}
