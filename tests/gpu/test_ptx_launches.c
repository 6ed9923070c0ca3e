// Calls the random programs of test_device.c through mock_driver.c, whose kernels do nothing. So this cannot check a
// result, but it needs no GPU to show that each schedule compiles and launches, and that those programs take every
// shortcut that a GPU has.
#include "lib/api/context.h"
#include "runtime/cuda/session.h"
#include "tests/support/calling.h"
#include "tests/support/gpu.h"
#include "tests/support/random_program.h"
#include "tests/support/switches.h"

#include <stdlib.h>

enum { LEAST_TAKERS = 10 };

static plica_context *gpu;
static int takers[SWITCH_COUNT];

// A fold gives its seed, and a store of a constant gives that. So a kernel that looks for faults finds none.
static plica_status launch_and_make_up_scalars(Launch *launch) {
    plica_status status = launch_on_device(launch);
    EACH (argument, launch->kernel->arguments) {
        if (argument.role != ROLE_OUTPUT || argument.rank)
            continue;
        const Node *sink = argument.value->node;
        Values sources = sink->op == OP_FOLD ? sink_seeds(sink) : sink_values(sink);
        if (sources.count && is_constant(sources.items[argument.value->position]))
            *register_of(launch->call, argument.value) = constant_of(sources.items[argument.value->position]);
    }
    return status;
}

START_TEST(launches) {
    Fenced args = {0}, results = {0};
    RandomProgram random = random_gpu_program((uint64_t)_i, &args);
    const char *text = random_program_text(&random);
    plica_program *program;
    vary_gpu(gpu, _i);
    EXPECT_OK(plica_compile(gpu, text, &program));
    // The program's own checks may fail, since most values that its kernels make are wrong.
    plica_status status = call_allocating(program, &args, &results);
    REQUIRE(status != PLICA_ERROR_DEVICE && status != PLICA_ERROR_INTERNAL, "%s\n%s", plica_last_error(), text);
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        takers[which] += (int)(switches_taken_by(program) >> which & 1);
    plica_program_free(program);
    fenced_free(&args);
    fenced_free(&results);
}
END_TEST

// Register tiles compute some elements twice.
START_TEST(a_product_that_prints_has_no_tiles) {
    const char *text = "export fn f(n: i64) -> f32[n, n] { let a = compute(generate((n, n), |i, j| f32(i ^ j)));"
                       "generate((n, n), |i, j| { %s dot(a[i], a[:, j]) }) }";
    Fenced args = {0}, results = {0};
    int64_t n = 500;
    fenced_add_copy(&args, (plica_array[]){PLICA_SCALAR(&n)}, PACKED);
    plica_program *program;
    EXPECT_OK(plica_compile(gpu, FORMAT(text, _i ? "print(i);" : ""), &program));
    EXPECT_OK(call_allocating(program, &args, &results));
    ck_assert_int_eq(switches_taken_by(program) >> SWITCH_GPU_REGISTER_TILES & 1, !_i);
    plica_program_free(program);
    fenced_free(&args);
    fenced_free(&results);
}
END_TEST

START_TEST(every_switch_was_taken) {
    const char *rare = "";
    for (Switch which = 0; which < SWITCH_COUNT; which++) {
        if (!strncmp(switch_rows[which].name, "gpu_", strlen("gpu_")) && takers[which] < LEAST_TAKERS)
            rare = FORMAT("%s %s (%d)", rare, switch_rows[which].name, takers[which]);
    }
    REQUIRE(!*rare, "too few programs took%s", rare);
}
END_TEST

int main(void) {
    setenv("CK_FORK", "no", true); // the tests count together
    if (plica_context_create(&(plica_options){.device = "cuda", .threads = 1, .cache = "off"}, &gpu))
        return puts(plica_last_error()), EXIT_FAILURE;
    static Backend backend;
    backend = *gpu->engine.backend;
    backend.launch = launch_and_make_up_scalars;
    gpu->engine.backend = &backend;
    Suite *suite = suite_create("launches");
    ADD_TEST_FOR_EACH(suite, a_product_that_prints_has_no_tiles, 2);
    for (int seed = 1; seed <= DEFAULT_GPU_PROGRAMS; seed++)
        add_named_test(suite, FORMAT("seed %d", seed), launches, seed);
    if (!getenv("PLICA_TEST"))
        ADD_TEST(suite, every_switch_was_taken);
    return run_named_tests(suite);
}
