// Runs the cases on the interpreter. With no optimiser or generated code in the way, this is what proves the front
// end and the prelude, and the interpreter's own fitness as an oracle.
#include "lib/ir/build.h"
#include "lib/opt/passes.h"
#include "tests/support/cases.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

#include <string.h>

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
    if (awaits_trials(function))
        function = add_trials(&test_arena, (Function *)function);
    EACH (trial, c->trials)
        run_trial(c, &trial, function);
}
END_TEST

// ---- IR that breaks the rules, which no front end should make ----

// Returns what a function of one i64 yields. It is sound if that is 1, and not if it is 0.
typedef Value *Flaw(Builder *b, Value *one);

static Value *pair_of(Builder *b, Value *item) {
    return ir_literal(b, VALUES(item, item));
}

// Overwrites `target` at `index(i) = i * step + start` for i of 0 and 1.
static Value *two_writes(Builder *b, Value *target, Value *start, Value *step, Traits traits) {
    Node *kernel = ir_begin_kernel(b, VALUES(ir_index(b, 2)), NULL);
    Value *i = kernel->body->parameters.items[0];
    Value *index = ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, i, step), start);
    Values written = ir_permute(b, VALUES(i), VALUES(target), ir_bool(b, true), VALUES(index), NULL, traits);
    ir_end_kernel(b, kernel);
    return written.items[0];
}

static Value *stray_read(Builder *b, Value *one) {
    return ir_read(b, ir_sort(b, pair_of(b, one)), VALUES(ir_binary(b, OP_SUB, ir_index(b, 2), one)));
}

static Value *stray_write(Builder *b, Value *one) {
    return two_writes(b, pair_of(b, one), ir_binary(b, OP_SUB, one, ir_index(b, 1)), ir_index(b, 1), (Traits){0});
}

static Value *blank_read(Builder *b, Value *one) {
    Value *blank = ir_blank(b, PLICA_I64, VALUES(ir_index(b, 2)));
    return ir_read(b, two_writes(b, blank, ir_index(b, 0), one, (Traits){0}), VALUES(ir_index(b, 1)));
}

static Value *false_distinct(Builder *b, Value *one) {
    return two_writes(b, pair_of(b, one), ir_index(b, 0), one, (Traits){.distinct = true});
}

static const struct {
    Flaw *build;
    const char *complaint;
} flaws[] = {
    {stray_read, "out of range"},
    {stray_write, "out of range"},
    {blank_read, "never written"},
    {false_distinct, "same index twice"},
};

static plica_status interpret_on(const Function *function, int64_t x) {
    Fenced results = {0};
    plica_array argument = PLICA_SCALAR(&x);
    plica_status status = interpret(function, &argument, &results);
    fenced_free(&results);
    return status;
}

START_TEST(flaw_is_noticed) {
    Builder b = ir_begin_function(&test_arena);
    Value *result = flaws[_i].build(&b, ir_parameter(&b, PLICA_I64, 0, "one"));
    const Function *function = ir_end_function(&b, VALUES(result));
    ck_assert_msg(interpret_on(function, 1) == PLICA_OK, "%s", error_message());
    ck_assert_int_eq(interpret_on(function, 0), PLICA_ERROR_INTERNAL);
    ck_assert_msg(strstr(error_message(), flaws[_i].complaint), "%s", error_message());
}
END_TEST

int main(void) {
    Suite *suite = suite_create("interpreter");
    cases = read_cases();
    EACH (c, cases)
        add_named_test(suite, c.name, interpreted, c_at);
    for (int i = 0; i < COUNT_OF(flaws); i++)
        add_named_test(suite, FORMAT("flaw %d: %s", i, flaws[i].complaint), flaw_is_noticed, i);
    return run_named_tests(suite);
}
