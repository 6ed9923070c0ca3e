// The programs in examples/ and bench/programs/, against the plain C of bench/workloads and on small known cases.
#include "bench/workloads/workloads.h"
#include "tests/support/harness.h"

#include <math.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

// The last is large enough to be shared among threads.
static const int64_t SIZES[] = {256, 5003, 300007};
static const int THREAD_COUNTS[] = {1, 3};

static void require_ok(plica_status status) {
    REQUIRE(status == PLICA_OK, "%s: %s", plica_status_name(status), plica_last_error());
}

static plica_program *compile(const Workload *workload, int threads) {
    plica_context *context;
    plica_program *program;
    require_ok(plica_context_create(&(plica_options){.threads = threads}, &context));
    require_ok(plica_compile_file(context, workload->program, &program));
    plica_context_free(context);
    return program;
}

static void solve(const plica_function *function, const Workload *workload, int64_t n, int threads) {
    Problem problem = workload_pose(workload, n);
    problem_spoil_results(&problem);
    REQUIRE(problem_mistake(&problem, true), "the check passes results that were never written");
    require_ok(plica_call(function, problem.inputs, problem.input_count, problem.results, problem.result_count));
    const char *mistake = problem_mistake(&problem, false);
    REQUIRE(!mistake, "n = %lld on %d threads: %s", (long long)n, threads, mistake);
    problem_free(&problem);
}

START_TEST(agrees_with_plain_c) {
    for (int t = 0; t < COUNT(THREAD_COUNTS); t++) {
        plica_program *program = compile(&workloads[_i], THREAD_COUNTS[t]);
        for (int s = 0; s < COUNT(SIZES); s++)
            solve(plica_find(program, "main"), &workloads[_i], SIZES[s], THREAD_COUNTS[t]);
        plica_program_free(program);
    }
}

// ---- Corners that random inputs miss ----

static void expect_result(int workload, const plica_array *args, int arg_count, plica_array expected) {
    plica_program *program = compile(&workloads[workload], 1);
    plica_array result = {.flags = PLICA_ALLOCATE};
    require_ok(plica_call(plica_find(program, "main"), args, arg_count, &result, 1));
    ck_assert_mem_eq(result.shape, expected.shape, expected.rank * sizeof *expected.shape);
    ck_assert_mem_eq(result.data, expected.data, expected.capacity * plica_type_size(expected.type));
    plica_array_release(&result);
    plica_program_free(program);
}

START_TEST(kmeans_leaves_an_empty_cluster_alone) {
    double points[] = {0, 2, 10, 14}, start[] = {0, 3, 100}, expected[] = {1, 12, 100};
    int64_t rounds = 3;
    plica_array args[] = {PLICA_ARRAY(points, 4, 1), PLICA_ARRAY(start, 3, 1), PLICA_SCALAR(&rounds)};
    expect_result(WORKLOAD_kmeans, args, COUNT(args), PLICA_ARRAY(expected, 3, 1));
}

START_TEST(tridiagonal_solves_single_equations) {
    double unused[] = {9, 9}, diagonal[] = {2, 4}, right[] = {6, -2}, expected[] = {3, -0.5};
    plica_array args[] = {PLICA_ARRAY(unused, 2, 1), PLICA_ARRAY(diagonal, 2, 1), PLICA_ARRAY(unused, 2, 1),
                          PLICA_ARRAY(right, 2, 1)};
    expect_result(WORKLOAD_tridiagonal, args, COUNT(args), PLICA_ARRAY(expected, 2, 1));
}

START_TEST(softmax_survives_huge_scores) {
    float scores[] = {1000, 1000, -INFINITY, 5}, expected[] = {0.5F, 0.5F, 0, 1};
    plica_array args[] = {PLICA_ARRAY(scores, 2, 2)};
    expect_result(WORKLOAD_softmax, args, COUNT(args), PLICA_ARRAY(expected, 2, 2));
}

// A diamond from 1 through 0 and 2 to 3, with a loop, a doubled edge, and a vertex that nothing reaches.
START_TEST(bfs_meets_each_vertex_once) {
    int64_t first[] = {0, 1, 5, 6, 6, 7};
    int32_t targets[] = {3, 0, 1, 2, 2, 3, 0}, source = 1, expected[] = {1, 0, 1, 2, -1};
    plica_array args[] = {PLICA_ARRAY(first, 6), PLICA_ARRAY(targets, 7), PLICA_SCALAR(&source)};
    expect_result(WORKLOAD_bfs, args, COUNT(args), PLICA_ARRAY(expected, 5));
}

// Two meet across a cell's corner, two are exactly 1 apart, and two coincide in the last cell.
START_TEST(cell_list_looks_across_cells) {
    float x[] = {1.25F, 0.75F, 2.25F, 2.75F, 2.75F}, y[] = {1.25F, 0.75F, 1.25F, 2.75F, 2.75F};
    int64_t side = 3, expected[] = {1, 1, 0, 1, 1};
    plica_array args[] = {PLICA_ARRAY(x, 5), PLICA_ARRAY(y, 5), PLICA_ARRAY(y, 5), PLICA_SCALAR(&side)};
    expect_result(WORKLOAD_cell_list, args, COUNT(args), PLICA_ARRAY(expected, 5));
}

int main(void) {
    Suite *suite = suite_create("examples");
    for (int i = 0; i < WORKLOAD_COUNT; i++)
        add_named_test(suite, workloads[i].name, agrees_with_plain_c, i);
    ADD_TEST(suite, kmeans_leaves_an_empty_cluster_alone);
    ADD_TEST(suite, tridiagonal_solves_single_equations);
    ADD_TEST(suite, softmax_survives_huge_scores);
    ADD_TEST(suite, bfs_meets_each_vertex_once);
    ADD_TEST(suite, cell_list_looks_across_cells);
    return run_named_tests(suite);
}
