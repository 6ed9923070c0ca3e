// Runs the cases on the interpreter. With no optimiser or generated code in the way, this is what proves the front
// end and the prelude, and the interpreter's own fitness as an oracle.
#include "tests/support/cases.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

static Cases cases;

static void run_trial(const Case *c, const Trial *trial, const Function *function) {
    Fenced args = {0}, results = {0};
    read_arguments(trial, &function->signature, &args);
    plica_status status = interpret(function, args.items, &results);
    expect_outcome(c, trial, &function->signature, status, &results, "interpreted");
    fenced_free(&args);
    fenced_free(&results);
}

START_TEST(interpreted) {
    const Case *c = &cases.items[_i];
    const Function *function;
    if (!expect_compilation(c, translate_text(c->text, &function), "translated") || c->huge)
        return;
    REQUIRE(function, "the case exports nothing");
    EACH (trial, c->trials)
        run_trial(c, &trial, function);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("interpreter");
    cases = read_cases();
    EACH (c, cases)
        add_named_test(suite, c.name, interpreted, c_at);
    return run_named_tests(suite);
}
