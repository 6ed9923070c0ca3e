// Float sums on a GPU, in each skeleton and team: their error does not grow with their length, and a running sum moves
// only in the direction of its element.
#include "tests/support/calling.h"
#include "tests/support/dice.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALLOWED_EPSILONS = 64 };

// Between them these reach each team, groups of segments, short, long and split patches, and three levels of links.
static const int64_t shapes[][2] = {{3, 5},      {41, 333},    {2, 9001},     {70000, 8},   {40, 4096},
                                    {3000, 130}, {2100, 1500}, {1100, 10000}, {1, 20000003}};

static plica_program *programs[2]; // of f32s and of f64s

static double epsilon_of(Type type) {
    return type == PLICA_F32 ? FLT_EPSILON : DBL_EPSILON;
}

// ---- Terms ----

// After a 1, a plain total loses each small term, or each total of so many of them.
typedef enum Pattern {
    LOST_SINGLY,
    LOST_IN_SIXTEENS,
    LOST_IN_THOUSANDS,
    TENTHS,
    WEIGHTS,
    BOTH_SIGNS,
    PATTERN_COUNT
} Pattern;

static double random_weight(Dice *dice) {
    if (roll_between(dice, 0, 1))
        return 0;
    return ldexp((double)roll_between(dice, 1, 1 << 30) / 3, -(int)roll_between(dice, 30, 50));
}

static double next_term(Pattern pattern, Type type, int64_t column, Dice *dice) {
    double lost = 0.49 * epsilon_of(type);
    switch (pattern) {
    case LOST_SINGLY: return column ? lost : 1;
    case LOST_IN_SIXTEENS: return column ? lost / 16 : 1;
    case LOST_IN_THOUSANDS: return column ? lost / 1024 : 1;
    case TENTHS: return 0.1;
    case WEIGHTS: return random_weight(dice);
    default: return random_weight(dice) * (roll_between(dice, 0, 1) ? 1 : -1);
    }
}

// The arrays are packed.
static double real_at(const plica_array *array, int64_t at) {
    return array->type == PLICA_F32 ? ((const float *)array->data)[at] : ((const double *)array->data)[at];
}

static void fill_terms(const plica_array *x, Pattern pattern) {
    Dice dice = {(uint64_t)x->shape[1]};
    for (int64_t at = 0; at < x->shape[0] * x->shape[1]; at++) {
        double term = next_term(pattern, x->type, at % x->shape[1], &dice);
        if (x->type == PLICA_F32)
            ((float *)x->data)[at] = (float)term;
        else
            ((double *)x->data)[at] = term;
    }
}

// ---- Judging ----

typedef struct Reference {
    long double total, lost, magnitude;
} Reference;

// Kahan's summation.
static void add_term(Reference *reference, double term) {
    long double corrected = term + reference->lost, total = reference->total + corrected;
    reference->lost = corrected - (total - reference->total);
    reference->total = total;
    reference->magnitude += fabs(term);
}

static bool is_accurate(Type type, double sum, const Reference *reference) {
    return fabsl(sum - reference->total) <= ALLOWED_EPSILONS * epsilon_of(type) * reference->magnitude;
}

static bool follows_term(double before, double term, double after) {
    return term == 0 ? after == before : term > 0 ? after >= before : after <= before;
}

static const char *fault_in_row(const plica_array *x, const plica_array *sums, int64_t row, int64_t length) {
    Reference reference = {0};
    for (int64_t at = row * length; at < (row + 1) * length; at++) {
        add_term(&reference, real_at(x, at));
        if (sums->rank < 2)
            continue;
        double sum = real_at(sums, at);
        if (!is_accurate(x->type, sum, &reference))
            return FORMAT("element %lld is %.17g, not %.17Lg", (long long)at, sum, reference.total);
        if (at > row * length && !follows_term(real_at(sums, at - 1), real_at(x, at), sum))
            return FORMAT("element %lld adds %g to %.17g, and is %.17g", (long long)at, real_at(x, at),
                          real_at(sums, at - 1), sum);
    }
    if (sums->rank == 2 || is_accurate(x->type, real_at(sums, row), &reference))
        return NULL;
    return FORMAT("sum %lld is %.17g, not %.17Lg", (long long)row, real_at(sums, row), reference.total);
}

static void check_pattern(const plica_function *function, const plica_array *x, Pattern pattern) {
    plica_array sums = {.flags = PLICA_ALLOCATE};
    fill_terms(x, pattern);
    EXPECT_OK(plica_call(function, x, 1, &sums, 1));
    int64_t rows = sums.rank ? x->shape[0] : 1;
    const char *fault = NULL;
    for (int64_t row = 0; row < rows && !fault; row++)
        fault = fault_in_row(x, &sums, row, element_count(x) / rows);
    plica_array_release(&sums);
    REQUIRE(!fault, "with pattern %d in %s: %s", pattern, describe_array(x), fault);
}

START_TEST(a_way_to_add) {
    const plica_function *function = plica_function_at(programs[_i % 2], _i / 2);
    for (int shape = 0; shape < COUNT_OF(shapes); shape++) {
        Fenced args = {0};
        const plica_array *x = fenced_add(&args, _i % 2 ? PLICA_F64 : PLICA_F32, 2, shapes[shape], PACKED);
        for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++)
            check_pattern(function, x, pattern);
        fenced_free(&args);
    }
}
END_TEST

// Each thread has some 20,000 of the terms.
START_TEST(a_sum_of_ten_billion_tenths) {
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.device = "cuda"},
                                   "export fn f(n: i64) -> f32 { sum(fill(n, f32(0.1))) }", &program));
    float total;
    plica_array args[] = {PLICA_SCALAR(&(int64_t){10000000000})}, results[] = {PLICA_SCALAR(&total)};
    EXPECT_OK(CALL(program, args, results));
    ck_assert_double_eq_tol(total / (1e10 * 0.1F), 1, ALLOWED_EPSILONS * FLT_EPSILON);
    plica_program_free(program);
}
END_TEST

int main(void) {
    setenv("PLICA_CACHE", "off", true);
    setenv("CK_FORK", "no", true); // CUDA does not survive fork()
    Suite *suite = suite_create("sums");
    for (int wide = 0; wide < 2; wide++) {
        const char *type = wide ? "f64" : "f32";
        const char *text = FORMAT("%s\ntype Real = %s;", read_test_file("tests/gpu/sums.plica"), type);
        if (compile_with_options((plica_options){.device = "cuda", .threads = 1}, text, &programs[wide]))
            return puts(plica_last_error()), EXIT_FAILURE;
        const plica_function *function;
        for (int at = 0; (function = plica_function_at(programs[wide], at)); at++) {
            const char *name = plica_function_signature(function)->name;
            if (!wide || !strstr(name, "permutes"))
                add_named_test(suite, FORMAT("%s of %s", name, type), a_way_to_add, 2 * at + wide);
        }
    }
    ADD_TEST(suite, a_sum_of_ten_billion_tenths);
    return run_named_tests(suite);
}
