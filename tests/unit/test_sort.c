// Compares the sorts with qsort(), on seeded inputs, with every instruction set that this processor has.
#include "lib/scalar/scalar.h"
#include "runtime/sort/routines.h"
#include "runtime/sort/sort.h"
#include "tests/support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

// Inputs

typedef enum Pattern {
    ANY_BITS,
    SMALL_NUMBERS, // around zero
    TWO_VALUES,
    FAR_APART, // a few values, and rare ones that in a long row are too many to count
    CONSTANT,
    ASCENDING,
    DESCENDING,
    SKEWED,     // every magnitude is as likely as any other
    OUTLIERS,   // close together but for a few, so that one bucket gets nearly all
    BYTE_APART, // 256 values in a row, and in a long row one more, late on
    FREQUENT,   // every other value is one of a dozen, and the rest lie between those
    SPECIALS,   // zeros, infinities and NaNs of both signs; for integers, the extremes
    PATTERNS,
} Pattern;

static uint64_t random_bits(void) {
    static uint64_t state;
    uint64_t bits = state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ bits >> 32;
}

static uint64_t special_bits(Type type) {
    uint64_t sign = UINT64_C(1) << (8 * type_size(type) - 1);
    uint64_t infinity = type == PLICA_F32 ? 0x7f800000 : UINT64_C(0x7ff) << 52;
    uint64_t choices[] = {0, 1, sign - 1, infinity, infinity - 1, infinity + 1 + random_bits() % 1000};
    return choices[random_bits() % COUNT(choices)] | (random_bits() & sign);
}

static uint64_t element_bits(Type type, Pattern pattern, int64_t i) {
    uint64_t bits = random_bits();
    switch (pattern) {
    case SMALL_NUMBERS: return bits % 600 - 300;
    case TWO_VALUES: return bits % 2 * 77;
    case FAR_APART: return i % 701 == 9 ? bits : bits % 23 * UINT64_C(0x1357924680abcdef);
    case CONSTANT: return 5;
    case ASCENDING: return i;
    case DESCENDING: return -3 * i;
    case SKEWED: return bits >> random_bits() % 64;
    case OUTLIERS: return i % 997 == 70 ? bits : bits % 100000;
    case BYTE_APART: return 1000 + (i == 100000 ? 256 : bits % 256);
    case FREQUENT: return bits % 12 * UINT64_C(0x1357924680abcdef) + (i % 2 ? 0 : random_bits() >> 44);
    case SPECIALS: return special_bits(type);
    default: return bits;
    }
}

static SortField make_field(Type type, Pattern pattern, int64_t count) {
    char *data = malloc(count * type_size(type) + 1);
    for (int64_t i = 0; i < count; i++)
        memcpy(data + i * type_size(type), &(uint64_t){element_bits(type, pattern, i)}, type_size(type));
    return (SortField){data, type};
}

// The reference

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define ORDER_AS(C) ORDER(((const C *)field.data)[a], ((const C *)field.data)[b])

static int order_floats(double a, double b) {
    return isnan(a) || isnan(b) ? ORDER(!!isnan(a), !!isnan(b)) : ORDER(a, b);
}

static int order_elements(SortField field, int64_t a, int64_t b) {
    switch (field.type) {
    case PLICA_BOOL: return ORDER(!!((const uint8_t *)field.data)[a], !!((const uint8_t *)field.data)[b]);
    case PLICA_I8: return ORDER_AS(int8_t);
    case PLICA_I16: return ORDER_AS(int16_t);
    case PLICA_I32: return ORDER_AS(int32_t);
    case PLICA_I64: return ORDER_AS(int64_t);
    case PLICA_U8: return ORDER_AS(uint8_t);
    case PLICA_U16: return ORDER_AS(uint16_t);
    case PLICA_U32: return ORDER_AS(uint32_t);
    case PLICA_U64: return ORDER_AS(uint64_t);
    case PLICA_F32: return order_floats(((const float *)field.data)[a], ((const float *)field.data)[b]);
    default: return order_floats(((const double *)field.data)[a], ((const double *)field.data)[b]);
    }
}

static int order_indices(const void *left, const void *right, void *context) {
    const Sorting *sorting = context;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int order = 0;
    for (int field = 0; field < sorting->field_count && !order; field++)
        order = order_elements(sorting->fields[field], a, b);
    return order ? order : ORDER(a, b);
}

// Indices into the whole array.
static int64_t *expected_order(Sorting *sorting) {
    int64_t *order = malloc(sorting->rows * sorting->length * sizeof *order + 1);
    for (int64_t i = 0; i < sorting->rows * sorting->length; i++)
        order[i] = i;
    for (int64_t row = 0; row < sorting->rows; row++)
        qsort_r(order + row * sorting->length, sorting->length, sizeof *order, order_indices, sorting);
    return order;
}

// Checks

#define REQUIRE_AT(condition, sorting, i)                                                                            \
    REQUIRE(condition, "%s: type %d, %ld rows of %ld, at %ld", __func__, (sorting)->fields[0].type, (sorting)->rows, \
            (sorting)->length, i)

enum { GUARD = 0x5a };

// Room for `bytes` and a guard after them.
static char *make_output(int64_t bytes) {
    return memset(malloc(bytes + 1), GUARD, bytes + 1);
}

static void free_output(void *output, int64_t bytes) {
    REQUIRE(((char *)output)[bytes] == GUARD, "wrote past the end");
    free(output);
}

static bool is_wanted(const Sorting *sorting, int64_t i) {
    int64_t place = i % sorting->length;
    return !sorting->wanted || (sorting->wanted->first <= place && place < sorting->wanted->end);
}

static void check_positions(const Sorting *sorting, const int64_t *expected) {
    int64_t count = sorting->rows * sorting->length, *positions = (int64_t *)make_output(8 * count);
    REQUIRE(sort_positions(sorting, positions), "out of memory");
    for (int64_t i = 0; i < count; i++)
        REQUIRE_AT(!is_wanted(sorting, i) || positions[i] == expected[i] % sorting->length, sorting, i);
    free_output(positions, 8 * count);
}

// With a `cut`, the row is given in two pieces.
static void check_values(const Sorting *sorting, const int64_t *expected, int64_t cut) {
    SortField field = sorting->fields[0];
    int64_t count = sorting->rows * sorting->length, size = type_size(field.type);
    char *sorted = make_output(size * count);
    REQUIRE(cut ? sort_joined(sorting, cut, (const char *)field.data + cut * size, sorted)
                : sort_values(sorting, sorted),
            "out of memory");
    for (int64_t i = 0; i < count; i++) {
        const char *wanted = (const char *)field.data + expected[i] * size;
        bool agrees = field.type == PLICA_BOOL ? sorted[i] == !!*wanted : !memcmp(sorted + i * size, wanted, size);
        REQUIRE_AT(agrees || !is_wanted(sorting, i), sorting, i);
    }
    free_output(sorted, size * count);
}

// The columns beside the keys hold the positions, in each size.
static void check_columns(const Sorting *sorting, const int64_t *expected) {
    int64_t count = sorting->length, *wide = malloc(8 * count + 1), *moved_wide = (int64_t *)make_output(8 * count);
    int32_t *narrow = malloc(4 * count + 1), *moved_narrow = (int32_t *)make_output(4 * count);
    int size = type_size(sorting->fields->type);
    const char *keys = sorting->fields->data;
    char *sorted = make_output(size * count);
    for (int64_t i = 0; i < count; i++)
        wide[i] = narrow[i] = (int32_t)i;
    SortColumn columns[] = {{keys, sorted, size}, {narrow, moved_narrow, 4}, {wide, moved_wide, 8}};
    REQUIRE(sort_columns(sorting, columns, COUNT(columns)), "out of memory");
    for (int64_t i = 0; i < count; i++) {
        REQUIRE_AT(moved_narrow[i] == expected[i] && moved_wide[i] == expected[i], sorting, i);
        REQUIRE_AT(!memcmp(sorted + i * size, keys + expected[i] * size, size), sorting, i);
    }
    free_output(sorted, size * count);
    free_output(moved_narrow, 4 * count);
    free_output(moved_wide, 8 * count);
    free(narrow);
    free(wide);
}

static void check_both(const Sorting *sorting, const int64_t *expected) {
    check_positions(sorting, expected);
    if (sorting->field_count == 1)
        check_values(sorting, expected, 0);
}

// A few places, at either end or anywhere.
static Places random_places(int64_t length) {
    int64_t count = 1 + (int64_t)(random_bits() % length >> (2 + random_bits() % 16)), last = length - count;
    int64_t firsts[] = {0, last, last / 2, (int64_t)(random_bits() % (last + 1))};
    int64_t first = firsts[random_bits() % COUNT(firsts)];
    return (Places){first, first + count};
}

// With 0 threads there is no scheduler.
static void check_on_threads(Sorting sorting, int threads, const int64_t *expected) {
    sorting.scheduler = threads ? scheduler_create(threads) : NULL;
    sorting.pool = pool_create(0);
    check_both(&sorting, expected);
    if (sorting.field_count == 1 && sorting.rows == 1 && type_size(sorting.fields->type) >= 4)
        check_columns(&sorting, expected);
    if (sorting.field_count == 1 && sorting.rows == 1 && random_bits() % 2)
        check_values(&sorting, expected, sorting.length / 3);
    if (sorting.length && random_bits() % 2) {
        Places wanted = random_places(sorting.length);
        sorting.wanted = &wanted;
        check_both(&sorting, expected);
    }
    pool_destroy(sorting.pool);
    scheduler_destroy(sorting.scheduler);
}

// Tries each instruction set and thread count, pairing them differently from call to call. Frees the fields.
static void check(const SortField *fields, int field_count, int64_t rows, int64_t length) {
    static const int thread_counts[] = {0, 2, 5};
    static int calls;
    InstructionSet sets[MAX_INSTRUCTION_SETS];
    int set_count = sort_instruction_sets(sets), turn = calls++;
    Sorting sorting = {NULL, NULL, fields, field_count, rows, length};
    int64_t *expected = expected_order(&sorting);
    for (int i = 0; i < COUNT(thread_counts); i++) {
        sorting.instructions = &sets[(turn + i) % set_count];
        check_on_threads(sorting, thread_counts[i], expected);
    }
    free(expected);
    for (int field = 0; field < field_count; field++)
        free((void *)fields[field].data);
}

static void check_pattern(Type type, Pattern pattern, int64_t rows, int64_t length) {
    SortField field = make_field(type, pattern, rows * length);
    check(&field, 1, rows, length);
}

// Tests

START_TEST(sorts_every_short_length) {
    for (int length = 0; length <= 300; length++) {
        check_pattern(_i, ANY_BITS, 3, length);
        check_pattern(_i, length % PATTERNS, 2, length);
    }
}
END_TEST

START_TEST(sorts_every_pattern) {
    static const int64_t shapes[][2] = {{0, 9}, {3000, 5}, {1, 2047}, {1, 2048}, {1, 6001}, {2, 20011}, {8, 7001}};
    for (Pattern pattern = 0; pattern < PATTERNS; pattern++)
        for (int shape = 0; shape < COUNT(shapes); shape++)
            check_pattern(_i, pattern, shapes[shape][0], shapes[shape][1]);
}
END_TEST

// Long enough for several chunks, a second pass, and buckets too large for one thread.
START_TEST(sorts_long_rows) {
    check_pattern(PLICA_U32, _i, 1, 400037);
    check_pattern(PLICA_F64, _i, 1, 270037);
    check_pattern(PLICA_I16, _i, 1, 140000);
    check_pattern(PLICA_I32, _i, 1, 50021);
}
END_TEST

static void sort_in_place(SortField field, int64_t first, int64_t count) {
    int64_t size = type_size(field.type);
    char *start = (char *)field.data + first * size, *copy = memcpy(malloc(count * size + 1), start, count * size);
    int64_t *order = expected_order(&(Sorting){NULL, NULL, &(SortField){copy, field.type}, 1, 1, count});
    for (int64_t i = 0; i < count; i++)
        memcpy(start + i * size, copy + order[i] * size, size);
    free(order);
    free(copy);
}

// One run, two, and two with a single element out of place.
START_TEST(merges_runs) {
    static const int64_t lengths[] = {40, 9001};
    for (Pattern pattern = 0; pattern < PATTERNS; pattern++)
        for (int turn = 0; turn < 3 * COUNT(lengths); turn++) {
            int64_t length = lengths[turn / 3], cut = turn % 3 ? length / 3 : 0, size = type_size(_i);
            SortField field = make_field(_i, pattern, length);
            sort_in_place(field, 0, cut);
            sort_in_place(field, cut, length - cut);
            if (turn % 3 == 2)
                memmove((char *)field.data + random_bits() % length * size, field.data, size);
            check(&field, 1, 1, length);
        }
}
END_TEST

START_TEST(sorts_tuples_by_each_field_in_turn) {
    static const int64_t shapes[][2] = {{50, 7}, {4, 900}, {1, 40000}};
    for (int shape = 0; shape < COUNT(shapes); shape++)
        for (Type type = PLICA_BOOL; type <= PLICA_F64; type += 2) {
            int64_t rows = shapes[shape][0], length = shapes[shape][1];
            SortField fields[] = {make_field(type, _i, rows * length), make_field(PLICA_F32, SPECIALS, rows * length),
                                  make_field(PLICA_U64, SKEWED, rows * length)};
            check(fields, COUNT(fields), rows, length);
        }
}
END_TEST

// The limit rises until the sort fits, so that each of its allocations gets to fail.
START_TEST(fails_cleanly_without_memory) {
    int64_t length = _i, failures = 0, *positions = malloc(length * sizeof *positions);
    SortField field = make_field(PLICA_I64, OUTLIERS, length);
    Scheduler *scheduler = scheduler_create(2);
    for (uint64_t limit = 64, done = false; !done; limit += limit / 4) {
        Pool *small = pool_create(limit);
        Sorting sorting = {scheduler, small, &field, 1, 1, length};
        done =
            sort_positions(&sorting, positions) && sort_columns(&sorting, &(SortColumn){field.data, positions, 8}, 1);
        failures += !done;
        void *everything = pool_allocate(small, limit);
        REQUIRE(everything, "the sort kept some memory");
        pool_free(everything);
        pool_destroy(small);
    }
    ck_assert_int_gt(failures, 0);
    scheduler_destroy(scheduler);
    free(positions);
    free((void *)field.data);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("sort");
    for (Type type = PLICA_BOOL; type <= PLICA_F64; type++) {
        add_named_test(suite, FORMAT("every short length, type %d", type), sorts_every_short_length, type);
        add_named_test(suite, FORMAT("every pattern, type %d", type), sorts_every_pattern, type);
        add_named_test(suite, FORMAT("runs, type %d", type), merges_runs, type);
    }
    for (Pattern pattern = 0; pattern < PATTERNS; pattern++) {
        add_named_test(suite, FORMAT("long rows, pattern %d", pattern), sorts_long_rows, pattern);
        add_named_test(suite, FORMAT("tuples, pattern %d", pattern), sorts_tuples_by_each_field_in_turn, pattern);
    }
    add_named_test(suite, "a short row without memory", fails_cleanly_without_memory, 1000);
    add_named_test(suite, "a middling row without memory", fails_cleanly_without_memory, 10000);
    add_named_test(suite, "a long row without memory", fails_cleanly_without_memory, 270000);
    return run_named_tests(suite);
}
