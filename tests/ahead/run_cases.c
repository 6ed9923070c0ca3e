// Runs the objects of build_cases.c, which are linked in, on libplica_runtime and in each layout.
#include "tests/support/built.h"
#include "tests/support/calling.h"
#include "tests/support/cases.h"

#include <dlfcn.h>

static Cases cases;

// The cases are judged by the library's message, and not by that of the test's own copy of lib/base.
const char *__wrap_error_message(void);
const char *__wrap_error_message(void) {
    return plica_last_error();
}

static void run_trial(const Case *c, const Trial *trial, const plica_program *program, Placement placement) {
    const plica_signature *signature = plica_function_signature(plica_function_at(program, 0));
    const char *how = FORMAT("built, %s", placement_names[placement]);
    Fenced given = {0}, args = {0}, results = {0}, placed = {0};
    read_arguments(trial, signature, &given);
    place_arguments(&given, placement, &args);
    plica_status status = call_allocating(program, &args, &results);
    expect_outcome(c, trial, signature, status, &results, how);
    if (!status)
        expect_outcome(c, trial, signature, call_into(program, &args, &results, placement, &placed), &placed, how);
    REQUIRE(fenced_intact(&placed), "line %d, %s: bytes outside the results were written", trial->line, how);
    fenced_free(&given);
    fenced_free(&args);
    fenced_free(&results);
    fenced_free(&placed);
}

START_TEST(loaded) {
    const Case *c = &cases.items[_i];
    ProgramLoader *loader = (ProgramLoader *)dlsym(RTLD_DEFAULT, FORMAT("case_%d_load", _i));
    if (!loader) { // building has judged the refusal
        REQUIRE(c->trials.items[0].error, "the case has no object");
        return;
    }
    plica_program *program;
    EXPECT_OK(loader(NULL, &program));
    EACH (trial, c->trials)
        for (Placement placement = PACKED; placement < (c->huge ? PACKED + 1 : REPEATED); placement++)
            run_trial(c, &trial, program, placement);
    plica_program_free(program);
}
END_TEST

START_TEST(there_is_no_compiler) {
    plica_program *program;
    EXPECT_STATUS(plica_compile(NULL, "export fn one() -> i64 { 1 }", &program), PLICA_ERROR_COMPILE);
    EXPECT_MESSAGE("libplica_runtime cannot compile");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("built cases");
    cases = read_cases();
    EACH (c, cases)
        if (c.trials.count)
            add_named_test(suite, c.name, loaded, c_at);
    ADD_TEST(suite, there_is_no_compiler);
    return run_named_tests(suite);
}
