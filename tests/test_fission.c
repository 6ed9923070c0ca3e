// A long chain of operations is cut in two. Where the emitter looks behind a value, at what it is made from, the cut
// may lie between them.
#include "tests/support/dice.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

enum { LEAST_STEPS = 32, PLACES = 20 };

// Each is certainly in range, since a check would keep the chain whole.
static const struct {
    const char *start, *read;
} forms[] = {
    {"x[i]", "flatten(square)[u8(s)]"},
    {"table[0]", "stencil(table, CLAMP, |w| w[1])[i + i64(u8(s))]"},
};

static const char *chain(int steps) {
    static const char *const kinds[] = {"s *= 77; ", "s ^= s >> 3; ", "s += 5; "};
    return steps ? FORMAT("%s%s", chain(steps - 1), kinds[steps % COUNT_OF(kinds)]) : "";
}

static void add_argument(Dice *dice, int rank, int64_t length, Fenced *args) {
    const plica_array *array = fenced_add(args, PLICA_U32, rank, (int64_t[]){length, length}, PACKED);
    for (int64_t at = 0; at < element_count(array); at++)
        set_element(array, at, roll_any_value(dice, PLICA_U32));
}

static void expect_compiled_agreement(Sample *sample) {
    plica_program *program = must_compile(1, sample->text);
    expect_agreement(sample, program, PACKED);
    ck_assert_int_gt(switch_uses(plan_of(program)->function->switches, SWITCH_FISSION), 0);
    plica_program_free(program);
    free_sample(sample);
}

// The cut falls at each place around the read in turn.
START_TEST(agrees_wherever_it_is_cut) {
    Dice dice = {(uint64_t)_i};
    Sample sample = {FORMAT("export fn f(x: u32[300], table: u32[555], square: u32[16, 16]) -> u32[300] {\n"
                            "    generate(300, |i| { var s = %s; %s s = %s; %s s })\n}",
                            forms[_i / PLACES].start, chain(LEAST_STEPS + _i % PLACES), forms[_i / PLACES].read,
                            chain(LEAST_STEPS + 3 * PLACES / 4))};
    add_argument(&dice, 1, 300, &sample.args);
    add_argument(&dice, 1, 555, &sample.args);
    add_argument(&dice, 2, 16, &sample.args);
    const Function *function;
    REQUIRE(translate_text(sample.text, &function) == PLICA_OK, "%s", error_message());
    REQUIRE(interpret(function, sample.args.items, &sample.expected) == PLICA_OK, "%s", error_message());
    expect_compiled_agreement(&sample);
}
END_TEST

// A count is taken from the bools, and here they are in the first half.
START_TEST(counts_what_the_chain_starts_from) {
    enter_processor(_i);
    Sample sample = make_sample(FORMAT("export fn f(x: i64[n]) -> (i64, i64) {\n"
                                       "    (count(x > 0), sum(map(x, |v| { var s = i64(v > 0); %s s })))\n}",
                                       chain(2 * LEAST_STEPS)),
                                (Inputs){{0, 0, 3000}});
    expect_compiled_agreement(&sample);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("fission");
    ADD_TEST_FOR_EACH(suite, agrees_wherever_it_is_cut, COUNT_OF(forms) * PLACES);
    add_test_per_processor(suite, "a count beside a chain", counts_what_the_chain_starts_from, 0);
    return run_named_tests(suite);
}
