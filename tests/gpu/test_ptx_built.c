// Builds random programs for a GPU, and calls them through mock_driver.c. That cannot check a result, but it shows that
// each launch finds code among the variants that were built, and that nothing is compiled.
#include "lib/api/context.h"
#include "tests/support/built.h"
#include "tests/support/calling.h"
#include "tests/support/random_program.h"

#include <stdlib.h>

START_TEST(launches) {
    Fenced args = {0}, results = {0};
    RandomProgram random = random_gpu_program((uint64_t)_i, &args);
    const char *text = random_program_text(&random);
    ProgramLoader *load = must_build((plica_recipe){.source = text, .cuda = true, .small = _i % 4 != 0});
    plica_context *gpu;
    plica_program *program;
    EXPECT_OK(plica_context_create(&(plica_options){.device = "cuda", .threads = 1}, &gpu));
    EXPECT_OK(load(gpu, &program));
    // The program's own checks and trials may fail, since its kernels do nothing.
    plica_status status = call_allocating(program, &args, &results);
    REQUIRE(!status || (status != PLICA_ERROR_DEVICE && !strstr(plica_last_error(), "no variant")), "%s\n%s",
            plica_last_error(), text);
    ck_assert_int_eq(jit_counts(gpu->engine.jit).compiled, 0);
    plica_program_free(program);
    plica_context_free(gpu);
    fenced_free(&args);
    fenced_free(&results);
}
END_TEST

START_TEST(an_object_for_the_cpu_is_refused) {
    ProgramLoader *load = must_build((plica_recipe){.source = "export fn one() -> i64 { 1 }"});
    plica_context *gpu;
    EXPECT_OK(plica_context_create(&(plica_options){.device = "cuda"}, &gpu));
    EXPECT_STATUS(load(gpu, &(plica_program *){NULL}), PLICA_ERROR_DEVICE);
    EXPECT_MESSAGE("--device cuda");
    plica_context_free(gpu);
}
END_TEST

// Building opens no driver, though a split for ranks would otherwise make its context current.
START_TEST(a_gather_is_built_for_ranks) {
    plica_recipe recipe = {"f", .source = "export fn f(x: i64[n]) -> i64[n] { gather(x, x) }", .cuda = true,
                           .ranks = STRINGS("f(block) -> block"), .small = true};
    EXPECT_OK(write_object(recipe, "/dev/null"));
}
END_TEST

// The file that is found is no bitcode, so the error tells which one it was.
START_TEST(libdevice_is_sought_only_for_maths) {
    const char *toolkit = BUILD_FOLDER "/tests/gpu/a [toolkit]";
    REQUIRE(
        !system(FORMAT("mkdir -p '%1$s/nvvm/libdevice' && echo no >'%1$s/nvvm/libdevice/libdevice.10.bc'", toolkit)),
        "cannot write in %s", toolkit);
    unsetenv("CUDA_HOME");
    setenv("CUDA_PATH", toolkit, true);
    plica_recipe recipe = {"f", .source = "export fn f(x: f32[n]) -> f32[n] { x + 1 }", .cuda = true, .small = true};
    EXPECT_OK(write_object(recipe, "/dev/null"));
    recipe.source = "export fn f(x: f32[n]) -> f32[n] { cbrt(x) }";
    EXPECT_STATUS(write_object(recipe, "/dev/null"), PLICA_ERROR_DEVICE);
    EXPECT_MESSAGE(toolkit);
}
END_TEST

int main(void) {
    unsetenv("CK_FORK"); // a test changes the environment
    enum { RANDOM_PROGRAMS = 2 };
    Suite *suite = suite_create("built for a GPU");
    for (int seed = 1; seed <= integer_setting("PLICA_COUNT", RANDOM_PROGRAMS); seed++)
        add_named_test(suite, FORMAT("seed %d", seed), launches, seed);
    ADD_TEST(suite, an_object_for_the_cpu_is_refused);
    ADD_TEST(suite, a_gather_is_built_for_ranks);
    ADD_TEST(suite, libdevice_is_sought_only_for_maths);
    return run_named_tests(suite);
}
