// Segmented folds and scans against the interpreter, with segments of every mixture of lengths across many tiles.
//
//     PLICA_SEED=1000 PLICA_COUNT=2000 build/tests/test_ragged     other programs, and more of them
#include "tests/support/dice.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

#include "lib/base/numbers.h"

#include <string.h>

enum { DEFAULT_COUNT = 45, TABLE_LENGTH = 16, MOST_SEGMENTS = 60000 };

// Each uses `x` and `at`. Without a seed no segment may be empty.
static const struct Form {
    const char *fields, *value;
    int types;
    bool seedless;
} forms[] = {
    {"T", "fold_seg(x, at, 5, +)", NUMBERS},
    {"T", "fold_seg(x, at, +)", NUMBERS, true},
    {"T", "fold_seg(x * 0, at, min)", FLOATS, true},
    {"T", "fold_seg(min(x, 0) * 0, at, -0.0, max)", FLOATS},
    {"T", "fold_seg(x / x, at, 0, max)", FLOATS},
    {"T", "fold_seg(x, at, 7, |p, q| q)", NUMBERS},
    {"T", "fold_seg(x, at, |p, q| p)", NUMBERS, true},
    {"T", "fold_seg(x, at, 1, |p, q| p + q + p * q)", INTEGERS},
    {"T", "fold_seg(max(x, 1), at, 8, associative(|p, q| max(p, q) * (p / p)))", INTEGERS},
    {"T", "fold_seg(max(x, 1), at, associative(|p, q| max(p, q) * (q / q)))", INTEGERS, true},
    {"(T, T)", "fold_seg(zip(x | 1, x), at, (3, 5), |(a, b), (c, d)| (a * c, b * c + d))", INTEGERS},
    {"(T, T)", "fold_seg(zip(x | 1, x), at, |(a, b), (c, d)| (a * c, b * c + d))", INTEGERS, true},
    {"(T, i64)", "fold_seg(zip(x, i64(x) * 5), at, (0, 1), |(a, b), (c, d)| (min(a, c), b + d))", NUMBERS},
    {"(T, i64)", "fold_seg(zip(x, i64(x * 4)), at, |p, q| where(q.0 > p.0, q, p))", NUMBERS, true},
    {"bool", "fold_seg(x > 8, at, false, ^)", NUMBERS},
    {"T", "scan_seg(x, at, +)", NUMBERS},
    {"T", "exscan_seg(x, at, 3, max)", NUMBERS},
    {"T", "scan_seg(max(x, 1), at, associative(|p, q| max(p, q) * (p / p)))", INTEGERS},
};

// Mostly one kind of length, with now and then a run of another.
static int64_t roll_length(Dice *dice, int *kind, int usual) {
    static const Range kinds[] = {{0, 0}, {1, 1}, {0, 3}, {0, 20}, {30, 70}, {64, 64}, {0, 600}, {2000, 25000}};
    if (one_in(dice, *kind == usual ? 300 : 1 + 2000 / (int)(1 + kinds[*kind].high * kinds[*kind].high)))
        *kind = *kind == usual ? (int)roll_between(dice, 0, COUNT_OF(kinds) - 1) : usual;
    return roll_between(dice, kinds[*kind].low, kinds[*kind].high);
}

static int64_t add_offsets(Dice *dice, int64_t elements, bool may_be_empty, Fenced *args) {
    int64_t *offsets = NEW_ARRAY(&test_arena, int64_t, MOST_SEGMENTS + 1), count = 0;
    int usual = (int)roll_between(dice, 0, 7), kind = (int)roll_between(dice, 0, 7);
    for (; count < MOST_SEGMENTS && (offsets[count] < elements || (may_be_empty && !one_in(dice, 20))); count++)
        offsets[count + 1] = smaller(offsets[count] + larger(roll_length(dice, &kind, usual), !may_be_empty), elements);
    plica_array packed = plica_packed(offsets, PLICA_I64, 1, (int64_t[]){count + 1});
    fenced_add_copy(args, &packed, (Placement)roll_between(dice, PACKED, GAPPED));
    return offsets[count];
}

static void add_values(Dice *dice, Type type, int rank, const int64_t *shape, Placement usual, Fenced *args) {
    Placement placement = one_in(dice, 2) ? usual : (Placement)roll_between(dice, PACKED, REPEATED);
    const plica_array *array = fenced_add(args, type, rank, shape, placement);
    for (int64_t at = 0, count = element_count(array); at < count; at++)
        set_element(array, at, roll_small_value(dice, type));
}

// A body that gathers takes its own way through long segments.
static const char *write_program(Dice *dice, struct Form form, int64_t many_rows, Fenced *args) {
    Type type = roll_type(dice, form.types);
    int rank = many_rows || one_in(dice, 4) ? 2 : 1;
    int64_t shape[] = {many_rows ? many_rows : rank > 1 ? roll_between(dice, 1, 18) : 1, 0};
    shape[1] = add_offsets(dice, roll_between(dice, 0, one_in(dice, 6) ? 200 : 90000 / shape[0]), !form.seedless, args);
    add_values(dice, type, rank, shape + 2 - rank, many_rows ? COLUMN_MAJOR : PACKED, args);
    add_values(dice, type, 1, (int64_t[]){TABLE_LENGTH}, PACKED, args);
    const char *rows = rank > 1 ? "h, " : "";
    return FORMAT("type T = %s;\nexport fn f(at: i64[m + 1], a: T[%sn], table: T[k]) -> %s[%s%s] { let x = %s; %s }",
                  type_name(type), rows, form.fields, rows, strstr(form.value, "scan") ? "n" : "m",
                  one_in(dice, 2) ? "a" : "a + gather(table, i64(a) & 15)", form.value);
}

static void check_sample(Dice *dice, Sample *sample, int seed) {
    note_progress(sample->text);
    use_processor(seed % processor_count());
    fenced_seal(&sample->args);
    const Function *function;
    REQUIRE(translate_text(sample->text, &function) == PLICA_OK, "%s", error_message());
    REQUIRE(interpret(function, sample->args.items, &sample->expected) == PLICA_OK, "%s", error_message());
    plica_program *program = must_compile((int)roll_between(dice, 1, 3), sample->text);
    expect_agreement(sample, program, (Placement)roll_between(dice, PACKED, GAPPED));
    plica_program_free(program);
    free_sample(sample);
}

START_TEST(agrees) {
    Dice dice = {(uint64_t)_i};
    Sample sample = {0};
    sample.text = write_program(&dice, ROLL_AMONG(&dice, forms), 0, &sample.args);
    check_sample(&dice, &sample, _i);
}
END_TEST

// Lanes go across the rows of a column-major array, and short rows take their segments one by one.
START_TEST(agrees_on_many_rows) {
    Dice dice = {(uint64_t)_i};
    Sample sample = {0};
    sample.text = write_program(&dice, forms[_i % COUNT_OF(forms)], roll_between(&dice, 20, 1500), &sample.args);
    check_sample(&dice, &sample, _i);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("ragged");
    int first = (int)integer_setting("PLICA_SEED", 1), count = (int)integer_setting("PLICA_COUNT", DEFAULT_COUNT);
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d on %s", seed, processor_name(seed % processor_count())), agrees, seed);
    for (int seed = first; seed < first + count * 2 / 5; seed++)
        add_named_test(suite, FORMAT("seed %d of many rows", seed), agrees_on_many_rows, seed);
    return run_named_tests(suite);
}
