// Runs the cases compiled, on each number of threads, into the library's memory and into guarded memory.
//
//     PLICA_TEST=stencils.plica build/tests/test_cases      one file
//     PLICA_TEST=order_is_kept build/tests/test_cases       one case
#include "tests/support/cases.h"
#include "tests/support/compiled.h"

static Cases cases;

// Alternates between the two guard pages, so that both an overrun and an underrun crash.
static Placement placement_for(int choice) {
    return choice % 2 ? PACKED_FIRST : PACKED;
}

static void place_arguments(const Trial *trial, const plica_signature *signature, Placement placement, Fenced *args) {
    Fenced given = {0};
    read_arguments(trial, signature, &given);
    for (int i = 0; i < given.count; i++)
        fenced_add_copy(args, &given.items[i], placement);
    fenced_free(&given);
    fenced_seal(args);
}

// `serial` receives the results on one thread, which every other run must repeat to the bit.
static void run_trial(const Case *c, const Trial *trial, const plica_program *program, int choice, Fenced *serial) {
    const plica_signature *signature = plica_function_signature(plica_function_at(program, 0));
    const char *how = FORMAT("on %d threads", thread_choices[choice]);
    Fenced args = {0}, parallel = {0}, *results = choice ? &parallel : serial;
    place_arguments(trial, signature, placement_for(choice), &args);
    plica_status status = call_allocating(program, &args, results);
    expect_outcome(c, trial, signature, status, results, how);
    const char *difference = fenced_difference(serial, results);
    REQUIRE(!difference, "line %d, %s, unlike on one: %s", trial->line, how, difference);
    difference = status == PLICA_OK ? call_difference(program, &args, serial, placement_for(choice)) : NULL;
    REQUIRE(!difference, "line %d, %s, into the caller's memory: %s", trial->line, how, difference);
    fenced_free(&args);
    fenced_free(&parallel);
}

// Returns whether the case has anything to run.
static bool run_case(const Case *c, int choice, Fenced *serial) {
    plica_program *program;
    plica_status status = compile_with_options((plica_options){.threads = thread_choices[choice]}, c->text, &program);
    bool runs = expect_compilation(c, status, "compiled");
    REQUIRE(!runs || plica_function_at(program, 0), "the case exports nothing");
    for (int i = 0; runs && i < c->trials.count; i++)
        run_trial(c, &c->trials.items[i], program, choice, &serial[i]);
    plica_program_free(program);
    return runs;
}

START_TEST(compiled) {
    const Case *c = &cases.items[_i];
    Fenced *serial = NEW_ARRAY(&test_arena, Fenced, c->trials.count);
    for (int choice = 0; choice < THREAD_CHOICES; choice++)
        if (!run_case(c, choice, serial))
            break;
    for (int i = 0; i < c->trials.count; i++)
        fenced_free(&serial[i]);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cases");
    cases = read_cases();
    EACH (c, cases)
        add_named_test(suite, c.name, compiled, c_at);
    return run_named_tests(suite);
}
