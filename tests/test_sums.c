// The promises for float sums, in every way that a fold, a scan or a permute can run: an error of at most 64 epsilons
// of the sum of magnitudes; running sums that never fall and stand still at zeros; and equal bits on any thread count.
#include "tests/support/calling.h"
#include "tests/support/dice.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef enum Kind { FOLDS, SCANS, SCANS_EXCLUSIVELY, SCANS_FROM_RIGHT } Kind;

// How `at` cuts each row.
typedef enum Cuts {
    UNCUT,
    LONG_SEGMENTS,
    ONE_LONG_AMONG_SHORT,
    ONE_LONG_AMONG_EMPTY,
} Cuts;

// `body` gives a T[h, _] from `x: T[h, w]`: each segment's total, or each element's running sum.
typedef struct Form {
    Kind kind;
    const char *body;
    int64_t height, width;
    Cuts cuts;
} Form;

#define COLUMN(totals) "reshape(" totals ", (h, 1))"
#define BY_COLUMNS "compute(transpose(x))"

static const Form forms[] = {
    {FOLDS, "fill((1, 1), sum(x))", 1, 1 << 21},
    {FOLDS, "fill((1, 1), sum(compute(reshape(x, (w / 3, 3)))))", 1, 300000},
    {FOLDS, "fill((1, 1), sum(generate((w / 100, 100), |i, j| x[0, 100 * i + j])))", 1, 300000},
    {FOLDS, "fill((1, 1), sum(generate(w, |i| if i > w { x[0, i + w] } else { x[0, i] })))", 1, 300000},
    {FOLDS, COLUMN("sum(x, axis(1))"), 17, 100000},
    {FOLDS, COLUMN("sum(" BY_COLUMNS ", axis(0))"), 19, 50000},
    {FOLDS, COLUMN("generate(h, |i| sum(x[i]))"), 40, 30000},
    {FOLDS, COLUMN("generate(h, |i| sum(generate((w / 16, 16), |j, k| x[i, 16 * j + k])))"), 33, 64000},
    {FOLDS, "let t = " BY_COLUMNS "; " COLUMN("generate(h, |i| sum(t[:w - i / h, i]))"), 64, 5000},
    {FOLDS, "let t = " BY_COLUMNS "; " COLUMN("generate(h, |i| sum(generate((w / 10, 10), |j, k| t[10 * j + k, i])))"),
     64, 5000},
    {FOLDS, "unzip(fold_seg(zip(x, x * 0), at, |(a, b), (c, d)| (a + c, b * d))).0", 1, 300000, LONG_SEGMENTS},
    {FOLDS, "fold_seg(x, at, 0, +)", 1, 400000, LONG_SEGMENTS},
    {FOLDS, "fold_seg(x, at, 0, +)", 1, 400000, ONE_LONG_AMONG_SHORT},
    {FOLDS, "fold_seg(x, at, 0, +)", 1, 100000, ONE_LONG_AMONG_EMPTY},
    {FOLDS, "fold_seg(transpose(" BY_COLUMNS "), at, 0, +)", 32, 20000, LONG_SEGMENTS},
    {FOLDS, "let ix = compute(iota(w)); reshape(fold_seg(gather(x[0], ix), at, 0, +), (1, m))", 1, 400000,
     LONG_SEGMENTS},
    {FOLDS, "generate(h, |i| fold_seg(x[i], at, 0, +))", 40, 20000, LONG_SEGMENTS},
    {SCANS, "cumsum(x)", 1, 1 << 20},
    {SCANS, "cumsum(x)", 1, 9001},
    {SCANS, "scan(x, 0, +)", 17, 30011},
    {SCANS, "stencil(cumsum(stencil(x, CLAMP, |c| c[0, 0] + 0 * c[0, -1])), 0, |c| c[0, 0])", 3, 100003},
    {SCANS, "unzip(scan(zip(x, x * 0 + 1), |(a, b), (c, d)| (a + c, b * d))).0", 1, 200001},
    {SCANS, "transpose(cumsum(" BY_COLUMNS ", axis(0)))", 19, 20000},
    {SCANS, "generate(h, |i| cumsum(x[i]))", 40, 10007},
    {SCANS, "let t = " BY_COLUMNS "; generate(h, |i| cumsum(t[:, i]))", 64, 3001},
    {SCANS, "scan_seg(x, at, +)", 2, 200000, LONG_SEGMENTS},
    {SCANS, "scan_seg(x, at, +)", 2, 200000, ONE_LONG_AMONG_SHORT},
    {SCANS, "scan_seg(x, at, +)", 1, 100000, ONE_LONG_AMONG_EMPTY},
    {SCANS_EXCLUSIVELY, "exscan(x, 0, +)", 1, 300001},
    {SCANS_EXCLUSIVELY, "full_scan(x, 0, +)[:, :w]", 2, 100001},
    {SCANS_EXCLUSIVELY, "exscan_seg(x, at, 0, +)", 1, 200000, ONE_LONG_AMONG_SHORT},
    {SCANS_FROM_RIGHT, "scan_right(x, +)", 1, 300001},
};

// Only f32: a permute of f64 may keep a plain running total.
#define BY_ROW "generate((h, w), |i, j| i)"
static const Form permute_forms[] = {
    {FOLDS, COLUMN("bincount(" BY_ROW ", h, x)"), 3, 300000},
    {FOLDS, COLUMN("permute(fill(h, 0), " BY_ROW ", x, any_order(+))"), 3, 100000},
    {FOLDS, COLUMN("permute(sort(fill(h, T(0))), " BY_ROW ", x, +)"), 3, 100000},
    {FOLDS, COLUMN("permute(sort(fill(20 * h * w, T(0))), " BY_ROW " * 7, x, x >= -INF, +)[:7 * h:7]"), 3, 5000},
    {FOLDS, COLUMN("unzip(permute(fill(h, (T(0), 0)), " BY_ROW ", zip(x, " BY_ROW "), |p, q| p + q)).0"), 3, 100000},
    {FOLDS, "generate(h, |i| bincount(fill(w, 0), 1, x[i]))", 40, 10000},
};

typedef enum Pattern {
    TINY_AFTER_ONES, // each addition to a total near 1 loses almost half an ulp
    TENTHS,
    RANDOM_WITH_ZEROS,
    RANDOM_SIGNS,
    PATTERN_COUNT
} Pattern;

typedef struct Trial {
    Form form;
    plica_type type;
    double epsilon;
    int64_t *offsets, segments, result_width;
    double *x;
} Trial;

static int64_t segment_length(Cuts cuts, int64_t segment, int64_t width, Dice *dice) {
    switch (cuts) {
    case LONG_SEGMENTS: return width / 3 + segment;
    case ONE_LONG_AMONG_SHORT: return segment % 5000 == 100 ? width / 3 : roll_between(dice, 0, 8);
    case ONE_LONG_AMONG_EMPTY: return segment % (width / 2) == 100 ? width / 3 : one_in(dice, 50);
    default: return width;
    }
}

static void cut_rows(Trial *trial) {
    Dice dice = {1};
    int64_t width = trial->form.width, *offsets = trial->offsets = NEW_ARRAY(&test_arena, int64_t, 2 * width);
    for (int64_t segment = 0; offsets[segment] < width; segment = ++trial->segments) {
        int64_t end = offsets[segment] + segment_length(trial->form.cuts, segment, width, &dice);
        offsets[segment + 1] = end < width ? end : width;
    }
    trial->result_width = trial->form.kind == FOLDS ? trial->segments : width;
}

static double element(const Trial *trial, Pattern pattern, int64_t position, Dice *dice) {
    double random = ldexp((double)(roll_bits(dice) >> 11), -53);
    switch (pattern) {
    case TINY_AFTER_ONES: return position < 64 ? 1 : 0.49 * trial->epsilon;
    case TENTHS: return 0.1;
    case RANDOM_WITH_ZEROS: return one_in(dice, 2) ? 0 : ldexp(random, (int)roll_between(dice, -30, 0));
    default: return one_in(dice, 3) ? 0 : ldexp(random - 0.5, (int)roll_between(dice, -20, 0));
    }
}

// The place of a segment's element in the order that it is summed.
static int64_t place_of(const Trial *trial, int64_t row, int64_t segment, int64_t position) {
    bool backwards = trial->form.kind == SCANS_FROM_RIGHT;
    return row * trial->form.width +
           (backwards ? trial->offsets[segment + 1] - 1 - position : trial->offsets[segment] + position);
}

static int64_t length_of(const Trial *trial, int64_t segment) {
    return trial->offsets[segment + 1] - trial->offsets[segment];
}

static void fill_rows(const Trial *trial, Pattern pattern) {
    Dice dice = {pattern + 1};
    for (int64_t row = 0; row < trial->form.height; row++)
        for (int64_t segment = 0; segment < trial->segments; segment++)
            for (int64_t position = 0; position < length_of(trial, segment); position++) {
                double value = element(trial, pattern, position, &dice);
                trial->x[place_of(trial, row, segment, position)] = trial->type == PLICA_F32 ? (float)value : value;
            }
}

// A sum in twice the precision of a double, and the sum of the magnitudes.
typedef struct Reference {
    double high, low, magnitudes;
} Reference;

static void add_term(Reference *sum, double term) {
    double high = sum->high + term, share = high - sum->high;
    sum->low += (sum->high - (high - share)) + (term - share);
    sum->high = high;
    sum->magnitudes += fabs(term);
}

static void expect_near(const Trial *trial, double got, Reference sum, int64_t place) {
    double error = fabs(got - sum.high - sum.low);
    REQUIRE(error <= 64 * trial->epsilon * sum.magnitudes, "result %ld is off by %g epsilons", place,
            error / trial->epsilon / sum.magnitudes);
}

static void expect_step(double before, double term, double after, int64_t place) {
    REQUIRE(term < 0 || (term == 0 ? after == before : after >= before), "at %ld, %a + %a gave %a", place, before, term,
            after);
}

static void check_segment(const Trial *trial, const double *results, int64_t row, int64_t segment) {
    Reference sum = {0};
    double before = 0, last_term = 0;
    bool exclusive = trial->form.kind == SCANS_EXCLUSIVELY;
    for (int64_t position = 0; position < length_of(trial, segment); position++) {
        int64_t place = place_of(trial, row, segment, position);
        double term = exclusive ? last_term : trial->x[place];
        last_term = trial->x[place];
        add_term(&sum, term);
        if (trial->form.kind == FOLDS)
            continue;
        expect_near(trial, results[place], sum, place);
        expect_step(before, term, results[place], place);
        before = results[place];
    }
    if (trial->form.kind == FOLDS)
        expect_near(trial, results[row * trial->segments + segment], sum, row * trial->segments + segment);
}

static void run_trial(const Trial *trial, const plica_program *program, double *results) {
    plica_array args[] = {PLICA_ARRAY(trial->x, trial->form.height, trial->form.width),
                          PLICA_ARRAY(trial->offsets, trial->segments + 1)};
    plica_array outputs[] = {PLICA_ARRAY(results, trial->form.height * trial->result_width)};
    EXPECT_OK(CALL(program, args, outputs));
}

static void try_form(Form form, plica_type type, bool on_several_threads) {
    Trial trial = {form, type, type == PLICA_F32 ? FLT_EPSILON : DBL_EPSILON};
    cut_rows(&trial);
    trial.x = NEW_ARRAY(&test_arena, double, form.height *form.width);
    int64_t count = form.height * trial.result_width;
    double *results = NEW_ARRAY(&test_arena, double, count), *others = NEW_ARRAY(&test_arena, double, count);
    const char *text = FORMAT("type T = %s; export fn f(given: f64[h, w], at: i64[m + 1]) -> f64[_] {"
                              "let x = compute(T(given)); flatten(f64(compute({ %s }))) }",
                              plica_type_name(type), form.body);
    plica_program *alone = must_compile(1, text), *shared = on_several_threads ? must_compile(3, text) : NULL;
    for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        note_progress(FORMAT("%s, pattern %d", plica_type_name(type), pattern));
        fill_rows(&trial, pattern);
        run_trial(&trial, alone, results);
        for (int64_t row = 0; row < form.height; row++)
            for (int64_t segment = 0; segment < trial.segments; segment++)
                check_segment(&trial, results, row, segment);
        if (!shared)
            continue;
        run_trial(&trial, shared, others);
        REQUIRE(strstr(form.body, "any_order") || !memcmp(results, others, (size_t)count * sizeof(double)),
                "three threads give other bits than one");
    }
    plica_program_free(alone);
    plica_program_free(shared);
}

// The narrower processors share the types out between them.
START_TEST(sums) {
    int index = enter_processor(_i), processor = _i % processor_count();
    if (processor == 0 || (index + processor) % 2)
        try_form(forms[index], PLICA_F32, processor == 0);
    if (processor == 0 || (index + processor) % 2 == 0)
        try_form(forms[index], PLICA_F64, processor == 0);
}
END_TEST

START_TEST(permutes) {
    try_form(permute_forms[_i], PLICA_F32, true);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("sums");
    for (int i = 0; i < COUNT_OF(forms); i++)
        add_test_per_processor(suite, FORMAT("%d %s", i, forms[i].body), sums, i);
    for (int i = 0; i < COUNT_OF(permute_forms); i++)
        add_named_test(suite, permute_forms[i].body, permutes, i);
    return run_named_tests(suite);
}
