// Closed kernels: what their order and their keys depend on, and what they do not.
#include "jit/key.h"
#include "lib/base/numbers.h"
#include "tests/support/dice.h"
#include "tests/support/inspection.h"

#include <string.h>

static Key key_of(const char *text) {
    plica_program *program = must_compile(1, text);
    const Kernel *kernel = plan_of(program)->kernels.items[0];
    Key key = kernel_key(kernel, clear_schedule(arena_allocate(&test_arena, schedule_room(kernel)), kernel));
    plica_program_free(program);
    return key;
}

static bool have_one_key(const char *first, const char *second) {
    return !strcmp(key_text(key_of(first)).text, key_text(key_of(second)).text);
}

// ---- Spellings ----

enum { LEAVES = 6, LETS = 20, SPELLED_PROGRAMS = 40 };

// v0 to v5 are the leaves, and each later one is an operator on two before it.
typedef struct Let {
    char op;
    int left, right;
} Let;

// Writes the lets in any order that their operands allow, and turns some commuting operands round.
static const char *spell(Dice *dice, const Let *lets) {
    static const char *const leaves[LEAVES] = {"x[i]", "y[i]", "z[i]", "s * f64(i)", "t - f64(i)", "x[i] / t"};
    const char *text = "", *total = "v0";
    bool is_written[LETS] = {0};
    for (int left = LETS; left;) {
        int at = (int)roll_between(dice, 0, LETS - 1);
        Let let = lets[at];
        if (is_written[at] || (at >= LEAVES && (!is_written[let.left] || !is_written[let.right])))
            continue;
        if (let.op != '-' && one_in(dice, 2))
            let = (Let){let.op, let.right, let.left};
        const char *value = at < LEAVES ? leaves[at] : FORMAT("v%d %c v%d", let.left, let.op, let.right);
        text = FORMAT("%slet v%d = %s; ", text, at, value);
        is_written[at] = true;
        left--;
    }
    for (int at = LETS - 4; at < LETS; at++)
        total = FORMAT("%s / v%d", total, at);
    return FORMAT("export fn f(x: f64[n], y: f64[n], z: f64[n], s: f64, t: f64) -> f64[n] {\n"
                  "    generate(n, |i| { %s%s })\n}",
                  text, total);
}

START_TEST(the_order_of_lets_and_of_commuting_operands_is_no_part_of_the_key) {
    Dice dice = {1};
    for (int program = 0; program < SPELLED_PROGRAMS; program++) {
        Let lets[LETS] = {{0}};
        for (int at = LEAVES; at < LETS; at++)
            lets[at] = (Let){"+*-"[roll_between(&dice, 0, 2)], (int)roll_between(&dice, 0, at - 1),
                             (int)roll_between(&dice, 0, at - 1)};
        const char *first = spell(&dice, lets), *second = spell(&dice, lets);
        REQUIRE(have_one_key(first, second), "these have different keys:\n%s\n%s", first, second);
    }
}
END_TEST

#define OF_VECTORS(body) "export fn f(x: i64[n], y: i64[m], k: i64) -> i64[n] { generate(n, |i| { " body " }) }"

static const struct {
    const char *what, *first, *second;
    bool is_one_key;
} PAIRS[] = {
    {"an operation on either side of a check", OF_VECTORS("let a = x[i] * 3; let b = y[i]; a - b"),
     OF_VECTORS("let b = y[i]; let a = x[i] * 3; a - b"), true},
    {"checks in another order", OF_VECTORS("let a = y[i]; let b = y[x[i]]; a - b"),
     OF_VECTORS("let b = y[x[i]]; let a = y[i]; a - b"), false},
    {"what a free value is made from", OF_VECTORS("x[i] * (k + 1)"), OF_VECTORS("x[i] * (k + 2)"), true},
    {"the range of a free value", OF_VECTORS("x[i] * (k & 3)"), OF_VECTORS("x[i] * (k & 7)"), false},
    {"the difference between free values", OF_VECTORS("(x[i] ^ k) * (k + 1)"), OF_VECTORS("(x[i] ^ k) * (k + 2)"),
     false},
};

START_TEST(the_key_follows_what_the_emitter_can_know) {
    ck_assert_int_eq(have_one_key(PAIRS[_i].first, PAIRS[_i].second), PAIRS[_i].is_one_key);
}
END_TEST

// ---- Values that are alive at once ----

static int most_alive(const Kernel *kernel) {
    Nodes nodes = kernel->node->body->nodes;
    int most = 0;
    for (int point = 0; point < nodes.count; point++) {
        int alive = 0;
        for (int maker = 0; maker < point; maker++) {
            bool is_used = false;
            for (int user = point; user < nodes.count && !is_used; user++)
                EACH (result, nodes.items[maker]->results)
                    is_used |= count_uses(nodes.items[user], result) > 0;
            alive += is_used;
        }
        most = (int)larger(most, alive);
    }
    return most;
}

// A plain read, one that is checked, and one that stands in a branch.
static const char *const TERMS[] = {"x[i] * %d", "y[x[i] + %d]", "if i > %d { y[i] } else { 0 }"};

START_TEST(two_long_sums_take_each_term_as_it_comes) {
    const char *sums = "";
    for (int term = 2; term < 40; term++)
        sums = FORMAT("%sv = %s; a += v; b += v * v; ", sums, FORMAT(TERMS[_i], term));
    plica_program *program = must_compile(1, FORMAT(OF_VECTORS("var a = k; var b = k; var v = k; %s a ^ b"), sums));
    ck_assert_int_le(most_alive(plan_of(program)->kernels.items[0]), 6);
    plica_program_free(program);
}
END_TEST

// ---- Kernels inside kernels ----

START_TEST(a_deep_nest_is_copied_only_a_few_times) {
    enum { DEPTH = 30 };
    const char *nest = "i0";
    for (int level = 1; level < DEPTH; level++)
        nest = FORMAT("%s ^ i%d", nest, level); // a sum of the last two would make a sliding window
    for (int level = DEPTH - 1; level >= 0; level--)
        nest = FORMAT("sum(generate(k, |i%d| %s))", level, nest);
    Sample sample = make_sample(FORMAT("export fn f(k: i64) -> i64 { %s }", nest), (Inputs){.scalar = 1});
    plica_program *program = must_compile(1, sample.text);
    int roots = 0;
    EACH (kernel, plan_of(program)->kernels)
        roots += kernel->nests.count > 0;
    ck_assert_int_eq(plan_of(program)->kernels.count, DEPTH);
    ck_assert_int_le(roots, DEPTH / 3);
    expect_agreement(&sample, program, PACKED);
    plica_program_free(program);
    free_sample(&sample);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("closing");
    ADD_TEST(suite, the_order_of_lets_and_of_commuting_operands_is_no_part_of_the_key);
    for (int i = 0; i < COUNT_OF(PAIRS); i++)
        add_named_test(suite, PAIRS[i].what, the_key_follows_what_the_emitter_can_know, i);
    ADD_TEST_FOR_EACH(suite, two_long_sums_take_each_term_as_it_comes, COUNT_OF(TERMS));
    ADD_TEST(suite, a_deep_nest_is_copied_only_a_few_times);
    return run_named_tests(suite);
}
