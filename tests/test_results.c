// What plica.h promises about results and memory: where results go, what they may overlap, and what limits them.
#include "tests/support/calling.h"

#include <stdlib.h>

static const char doubled[] = "export fn f(x: i32[n]) -> i32[n] { 2 * x }";
static const char positives[] = "export fn f(x: i32[n]) -> i32[_] { filter(x, |v| v > 0) }";
static const char both_signs[] = "export fn f(x: i32[n]) -> (i32[n], i32[n]) { (x + 10, -x) }";

// Long enough for several tiles.
enum { LONG = 200003, MEBIBYTE = 1 << 20 };

static int32_t *counting_to(int32_t count) {
    int32_t *items = NEW_ARRAY(&test_arena, int32_t, count);
    for (int32_t i = 0; i < count; i++)
        items[i] = i;
    return items;
}

static plica_status call_one(const plica_program *program, plica_array argument, plica_array *result) {
    return plica_call(plica_function_at(program, 0), &argument, 1, result, 1);
}

// ---- The caller's memory ----

START_TEST(wrong_results_are_refused) {
    plica_program *program = must_compile(1, doubled);
    int32_t x[3] = {1, 2, 3}, y[80] = {0};
    plica_array wrong[] = {PLICA_ARRAY((uint32_t *)y, 3), PLICA_ARRAY(y, 3, 1), PLICA_ARRAY((int32_t *)NULL, 3),
                           plica_packed((char *)y + 2, PLICA_I32, 1, (int64_t[]){3}), plica_spaced(y, PLICA_I32, 3, 6)};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        EXPECT_STATUS(call_one(program, PLICA_ARRAY(x, 3), &wrong[i]), PLICA_ERROR_ARGUMENT);
        EXPECT_MESSAGE("result");
    }
    plica_program_free(program);
}
END_TEST

START_TEST(a_result_has_the_right_shape) {
    plica_program *program = must_compile(1, doubled);
    for (int64_t length = 56; length <= 58; length += 2) {
        Fenced result = {0};
        EXPECT_STATUS(
            call_one(program, PLICA_ARRAY(counting_to(57), 57), fenced_add_vector(&result, PLICA_I32, length)),
            PLICA_ERROR_SHAPE);
        EXPECT_MESSAGE("57");
        EXPECT_MESSAGE(FORMAT("%d", (int)length));
        ck_assert(fenced_intact(&result));
        fenced_free(&result);
    }
    plica_program_free(program);
}
END_TEST

static void expect_any_placement(const plica_program *program, plica_array argument) {
    Fenced args = {0}, expected = {0};
    fenced_add_copy(&args, &argument, PACKED);
    EXPECT_OK(call_allocating(program, &args, &expected));
    for (Placement placement = PACKED; placement < REPEATED; placement++) {
        const char *difference = call_difference(program, &args, &expected, placement);
        ck_assert_msg(!difference, "%s: %s", placement_names[placement], difference);
    }
    fenced_free(&args);
    fenced_free(&expected);
}

// Every kind of step that can make a result.
START_TEST(strided_results_leave_their_gaps_alone) {
    plica_program *program = must_compile(2, "export fn f(a: i32[h, w]) -> ((u8, i32, i32, i32, i32)[h, w], i32[h]) {"
                                             "    var b = a; b[1, 2] = 0;"
                                             "    (zip(u8(a), a, scan(a, +), sort(-a), b), fold(a, +)) }");
    expect_any_placement(program, PLICA_ARRAY(counting_to(LONG), 5, 19));
    expect_any_placement(program, PLICA_ARRAY(counting_to(LONG), 301, 499));
    plica_program_free(program);
}
END_TEST

// ---- Sizes known only after the call ----

static void expect_capacity(const plica_program *program, int32_t count, int64_t capacity) {
    Fenced room = {0};
    plica_array result = *fenced_add_vector(&room, PLICA_I32, capacity);
    const int32_t *x = counting_to(count + 1);
    EXPECT_STATUS(call_one(program, PLICA_ARRAY(x, count + 1), &result),
                  capacity < count ? PLICA_ERROR_SHAPE : PLICA_OK);
    ck_assert_int_eq(result.shape[0], count);
    ck_assert_int_eq(result.capacity, capacity);
    ck_assert(fenced_intact(&room));
    ck_assert(capacity < count || count == 0 || !memcmp(result.data, x + 1, (size_t)count * sizeof *x));
    fenced_free(&room);
}

START_TEST(capacity_is_never_exceeded) {
    static const int32_t counts[] = {0, 1, 5, 16, 67, LONG};
    plica_program *program = must_compile(3, positives);
    for (int i = 0; i < COUNT_OF(counts); i++) {
        int64_t capacities[] = {0,         counts[i] / 2, counts[i] - (counts[i] > 0),
                                counts[i], counts[i] + 1, counts[i] + 100};
        for (int j = 0; j < COUNT_OF(capacities); j++)
            expect_capacity(program, counts[i], capacities[j]);
    }
    plica_program_free(program);
}
END_TEST

START_TEST(an_open_matrix_is_packed) {
    plica_program *program = must_compile(1, "export fn f(a: i32[h, w]) -> i32[h, _] { a[:, 1:] }");
    int32_t a[] = {1, 2, 3, 4, 5, 6}, room[25];
    plica_array result = PLICA_ARRAY(room, 5, 5);
    EXPECT_OK(call_one(program, PLICA_ARRAY(a, 2, 3), &result));
    EXPECT_ITEMS(int64_t, result.shape, 2, 2);
    EXPECT_ITEMS(int32_t, room, 2, 3, 5, 6);
    plica_program_free(program);
}
END_TEST

// One failed call is enough to learn how much room every result needs.
START_TEST(every_open_result_learns_its_size) {
    plica_program *program = must_compile(1, "export fn f(x: i32[n]) -> (i32[_], i32[_]) { partition(x, |v| v > 1) }");
    plica_array args[] = {PLICA_ARRAY(counting_to(7), 7)};
    plica_array results[] = {PLICA_ARRAY((int32_t *)NULL, 0), PLICA_ARRAY((int32_t *)NULL, 0)};
    EXPECT_STATUS(CALL(program, args, results), PLICA_ERROR_SHAPE);
    ck_assert_int_eq(results[0].shape[0], 5);
    ck_assert_int_eq(results[1].shape[0], 2);
    plica_program_free(program);
}
END_TEST

// ---- The library's memory ----

static void expect_doubled(const plica_program *program, int32_t count, plica_array *result) {
    EXPECT_OK(call_one(program, PLICA_ARRAY(counting_to(count), count), result));
    ck_assert(result->type == PLICA_I32 && result->rank == 1 && result->shape[0] == count);
    ck_assert(result->flags & PLICA_ALLOCATE);
    for (int32_t i = 0; i < count; i++)
        REQUIRE(((int32_t *)result->data)[i] == 2 * i, "element %d of %d is wrong", i, count);
}

START_TEST(allocated_results_are_reused_or_replaced) {
    static const int32_t counts[] = {5, 5, LONG, 0, 3, LONG};
    plica_program *program = must_compile(2, doubled);
    plica_array result = {.flags = PLICA_ALLOCATE};
    for (int i = 0; i < COUNT_OF(counts); i++)
        expect_doubled(program, counts[i], &result);
    plica_array_release(&result);
    plica_array_release(&result);
    expect_doubled(program, 7, &result);
    plica_array_release(&result);
    plica_program_free(program);
}
END_TEST

START_TEST(an_allocated_result_is_the_callers_own) {
    plica_program *program = must_compile(1, "export fn f(x: i32[n]) -> (i32[n], i32[n]) { (x, x) }");
    int32_t x[] = {1, 2};
    plica_array args[] = {PLICA_ARRAY(x, 2)}, results[] = {{.flags = PLICA_ALLOCATE}, {.flags = PLICA_ALLOCATE}};
    EXPECT_OK(CALL(program, args, results));
    plica_program_free(program);
    x[0] = ((int32_t *)results[0].data)[1] = 9;
    plica_array_release(&results[0]);
    EXPECT_ITEMS(int32_t, results[1].data, 1, 2);
    plica_array_release(&results[1]);
}
END_TEST

START_TEST(release_leaves_other_arrays_alone) {
    int32_t x[] = {1, 2};
    plica_array array = PLICA_ARRAY(x, 2), before = array;
    plica_array_release(&array);
    ck_assert_mem_eq(&array, &before, sizeof array);
}
END_TEST

START_TEST(an_allocated_result_may_be_the_next_argument) {
    plica_program *program =
        must_compile(2, "export fn f(x: i32[n]) -> i32[_] { if n < 4 { concat(x, x + 10) } else { reverse(x) } }");
    int32_t x[] = {1};
    plica_array state = {.flags = PLICA_ALLOCATE};
    EXPECT_OK(call_one(program, PLICA_ARRAY(x, 1), &state));
    for (int step = 0; step < 2; step++)
        EXPECT_OK(plica_call(plica_function_at(program, 0), &state, 1, &state, 1));
    ck_assert_int_eq(state.shape[0], 4);
    EXPECT_ITEMS(int32_t, state.data, 21, 11, 11, 1);
    plica_array_release(&state);
    plica_program_free(program);
}
END_TEST

// ---- Overlap ----

// The argument and the result are windows of one buffer, `shift` elements apart. A step of -1 reverses the result.
static void expect_overlap(const plica_program *program, int32_t count, int shift, int step) {
    int32_t *middle = counting_to(count + 40) + 20;
    plica_array argument = PLICA_ARRAY(middle, count), apart = {.flags = PLICA_ALLOCATE};
    plica_array result =
        step > 0 ? PLICA_ARRAY(middle + shift, count) : plica_spaced(middle + shift + count - 1, PLICA_I32, count, -4);
    EXPECT_OK(call_one(program, argument, &apart));
    EXPECT_OK(call_one(program, argument, &result));
    const char *difference = array_difference(&apart, &result, 0);
    ck_assert_msg(!difference, "shifted by %d, in steps of %d: %s", shift, step, difference);
    plica_array_release(&apart);
}

static const char *const overlapping_bodies[] = {
    "x",
    "x + 1",
    "reverse(x)",
    "x - maximum(x)",
    "x + x[0]",
    "scan(x, +)",
    "exscan_right(x, 0, +)",
    "sort(-x)",
    "stencil(x, WRAP, |w| w[-1] + w[1])",
    "scatter(x, n - 1 - iota(n), x)",
    "var y = x; y[1:] = x[:n - 1]; y",
    "var y = x; for _ in 0..3 { y = reverse(y) + x; } y",
    "generate(n, |i| fold(x[max(i - 2, 0):i], 0, +))",
};

START_TEST(overlap) {
    static const int shifts[] = {0, 1, -1, 17};
    plica_program *program = must_compile(3, FORMAT("export fn f(x: i32[n]) -> i32[n] { %s }", overlapping_bodies[_i]));
    for (int i = 0; i < COUNT_OF(shifts); i++) {
        expect_overlap(program, 37, shifts[i], 1);
        expect_overlap(program, LONG, shifts[i], 1);
    }
    expect_overlap(program, LONG, 0, -1);
    plica_program_free(program);
}
END_TEST

START_TEST(results_may_trade_places_with_arguments) {
    plica_program *program =
        must_compile(1, "export fn f(a: i32[n], b: i32[n], s: i32) -> (i32[n], i32[n], i32) { (b + s, a, s + a[0]) }");
    int32_t a[] = {1, 2}, b[] = {3, 4}, s = 10;
    plica_array both[] = {PLICA_ARRAY(a, 2), PLICA_ARRAY(b, 2), PLICA_SCALAR(&s)};
    EXPECT_OK(CALL(program, both, both));
    EXPECT_ITEMS(int32_t, a, 13, 14);
    EXPECT_ITEMS(int32_t, b, 1, 2);
    ck_assert_int_eq(s, 11);
    plica_program_free(program);
}
END_TEST

START_TEST(a_result_may_be_wider_than_what_it_overlaps) {
    plica_program *program = must_compile(1, "export fn f(x: u8[n]) -> i32[n] { i32(x) }");
    int32_t buffer[200];
    memset(buffer, 7, sizeof buffer);
    plica_array result = PLICA_ARRAY(buffer, 200);
    EXPECT_OK(call_one(program, PLICA_ARRAY((uint8_t *)buffer, 200), &result));
    for (int i = 0; i < 200; i++)
        ck_assert_int_eq(buffer[i], 7);
    plica_program_free(program);
}
END_TEST

// Each fails late: at the last element, in a later step, or on a result's capacity.
static const struct {
    const char *result, *body;
    plica_status status;
} late_failures[] = {
    {"i32[n]", "7 / (x - i32(n - 1))", PLICA_ERROR_DIVIDE},
    {"i32[n]", "let y = compute(x + 1); assert(minimum(y) > 1); y", PLICA_ERROR_ASSERT},
    {"i32[n]", "var y = x; for i in n - 3..n + 1 { y[i] = 0; } y", PLICA_ERROR_INDEX},
    {"i32[n]", "permute(x, x + 1, 1, +)", PLICA_ERROR_INDEX},
    {"i32[n]", "filter(x, |v| v > 0)", PLICA_ERROR_SHAPE},
    {"i32[_]", "concat(x + 1, x)", PLICA_ERROR_SHAPE},
};

START_TEST(a_failed_call_leaves_arguments_whole) {
    const int32_t *original = counting_to(LONG);
    for (int i = 0; i < COUNT_OF(late_failures); i++) {
        plica_program *program = must_compile(
            3, FORMAT("export fn f(x: i32[n]) -> %s { %s }", late_failures[i].result, late_failures[i].body));
        plica_array x = PLICA_ARRAY(counting_to(LONG), LONG);
        EXPECT_STATUS(call_one(program, x, &x), late_failures[i].status);
        ck_assert_msg(!memcmp(x.data, original, LONG * sizeof *original), "`%s` changed its argument",
                      late_failures[i].body);
        plica_program_free(program);
    }
}
END_TEST

START_TEST(results_may_not_share_bytes) {
    plica_program *program = must_compile(1, both_signs);
    int32_t x[] = {1, 2, 3}, room[12];
    plica_array args[] = {PLICA_ARRAY(x, 3)};
    plica_array sharing[][2] = {
        {PLICA_ARRAY(room, 3), PLICA_ARRAY(room, 3)},
        {PLICA_ARRAY(room, 3), PLICA_ARRAY(room + 2, 3)},
        {PLICA_ARRAY(room, 3), plica_spaced(room + 4, PLICA_I32, 3, -4)},
        {plica_spaced(room, PLICA_I32, 3, 8), plica_spaced(room + 1, PLICA_I32, 3, 12)},
        {PLICA_ARRAY(room, 3), plica_spaced(room + 5, PLICA_I32, 3, 0)},
    };
    for (int i = 0; i < COUNT_OF(sharing); i++)
        ck_assert_msg(CALL(program, args, sharing[i]) == PLICA_ERROR_ARGUMENT, "pair %d was not refused", i);
    plica_program_free(program);
}
END_TEST

START_TEST(results_may_touch_or_interleave) {
    plica_program *program = must_compile(1, both_signs);
    int32_t x[] = {1, 2, 3}, room[6];
    plica_array args[] = {PLICA_ARRAY(x, 3)}, touching[] = {PLICA_ARRAY(room, 3), PLICA_ARRAY(room + 3, 3)};
    EXPECT_OK(CALL(program, args, touching));
    EXPECT_ITEMS(int32_t, room, 11, 12, 13, -1, -2, -3);
    plica_array interleaved[] = {plica_spaced(room, PLICA_I32, 3, 8), plica_spaced(room + 1, PLICA_I32, 3, 8)};
    EXPECT_OK(CALL(program, args, interleaved));
    EXPECT_ITEMS(int32_t, room, 11, -1, 12, -2, 13, -3);
    plica_array none[] = {PLICA_ARRAY(x, 0)}, empty[] = {PLICA_ARRAY(room, 0), PLICA_ARRAY(room, 0)};
    EXPECT_OK(CALL(program, none, empty));
    plica_program_free(program);
}
END_TEST

// ---- The memory limit ----

static plica_program *compile_limited(const char *result, const char *body) {
    plica_program *program;
    const char *text = FORMAT("export fn f(n: i64) -> %s { %s }", result, body);
    EXPECT_OK(compile_with_options((plica_options){.threads = 2, .memory_limit = 16 * MEBIBYTE}, text, &program));
    return program;
}

// The loop's last trip misses the caller's memory. Had its first trip been refused that, a second array would not fit.
START_TEST(a_call_that_fits_the_limit_fits_again) {
    enum { LENGTH = 1000000 };
    const char *text =
        "export fn f(x: i64[n], t: i64) -> (i64[n], i64) { var (a, c, k) = (x, 0, 0); while c * c < t { "
        "a = reverse(a) + 1; if c == 0 { let s = cumsum(a); k = sum(s * reverse(s)); } c += 1; } (a, k) }";
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.threads = 1, .memory_limit = 12 * MEBIBYTE, .device = "cpu"}, text,
                                   &program));
    int64_t limit = 4, total, *x = calloc(2 * (size_t)LENGTH, sizeof *x);
    plica_array args[] = {PLICA_ARRAY(x, LENGTH), PLICA_SCALAR(&limit)};
    plica_array results[] = {PLICA_ARRAY(x + LENGTH, LENGTH), PLICA_SCALAR(&total)};
    for (int call = 0; call < 4; call++)
        EXPECT_OK(plica_call(plica_find(program, "f"), args, 2, results, 2));
    ck_assert_int_eq(x[LENGTH], 2);
    free(x);
    plica_program_free(program);
}
END_TEST

static int64_t value_within_limit(const plica_program *program, int64_t n) {
    int64_t value = 0;
    plica_array result = PLICA_SCALAR(&value);
    EXPECT_OK(call_one(program, PLICA_SCALAR(&n), &result));
    return value;
}

// `body` needs n i64s, and gives n - 1.
static void expect_limited(const char *body) {
    plica_program *program = compile_limited("i64", body);
    int64_t n = 4 * MEBIBYTE, value;
    plica_array result = PLICA_SCALAR(&value);
    for (int round = 0; round < 2; round++) {
        EXPECT_STATUS(call_one(program, PLICA_SCALAR(&n), &result), PLICA_ERROR_MEMORY);
        ck_assert_int_eq(value_within_limit(program, 1000), 999);
    }
    plica_program_free(program);
}

START_TEST(temporary_and_local_arrays_count_against_the_limit) {
    expect_limited("maximum(compute(iota(n)))");
    expect_limited("sort(reverse(iota(n)))[n - 1]");
    expect_limited("maximum(generate(3, |i| maximum(compute(iota(n - i)))))");
}
END_TEST

START_TEST(allocated_results_count_until_released) {
    plica_program *program = compile_limited("i64[n]", "iota(n)");
    int64_t n = 10 * MEBIBYTE / 8;
    plica_array first = {.flags = PLICA_ALLOCATE}, second = first;
    EXPECT_OK(call_one(program, PLICA_SCALAR(&n), &first));
    EXPECT_STATUS(call_one(program, PLICA_SCALAR(&n), &second), PLICA_ERROR_MEMORY);
    plica_array_release(&first);
    EXPECT_OK(call_one(program, PLICA_SCALAR(&n), &second));
    plica_array_release(&second);
    plica_program_free(program);
}
END_TEST

static void expect_within_limit(const char *body, int64_t n, int64_t expected) {
    plica_program *program = compile_limited("i64", body);
    ck_assert_int_eq(value_within_limit(program, n), expected);
    plica_program_free(program);
}

START_TEST(fused_arrays_take_no_memory) {
    expect_within_limit("count(iota(n) * 3 % 2 == 0)", 8 * MEBIBYTE, 4 * MEBIBYTE);
    expect_within_limit("sum(generate(2, |i| count(iota(n) >= i)))", 8 * MEBIBYTE, 16 * MEBIBYTE - 1);
}
END_TEST

// Each loop's arrays add up to many times the limit.
START_TEST(a_loops_memory_does_not_grow_with_its_trips) {
    expect_within_limit("var a = iota(20000); for _ in 0..n { a = reverse(a) + 1; } a[0]", 1000, 1000);
    expect_within_limit("var a = iota(20000); while a[0] < n { a = filter(a, |v| v > a[0]); } len(a)", 1000, 19000);
    expect_within_limit(
        "var s = 0; for i in 0..n { s += if i % 2 == 0 { maximum(compute(iota(20000))) } else { 1 }; } s", 1000,
        10000000);
    expect_within_limit(
        "sum(generate(2, |i| { var a = iota(20000) + i; for _ in 0..n { a = reverse(a)[1:]; } len(a) }))", 1000, 38000);
}
END_TEST

// Whether the last trip gets the caller's memory changes from call to call, and the result must not.
START_TEST(a_while_loop_gives_its_result_after_any_number_of_trips) {
    plica_program *program = must_compile(
        1, "export fn f(x: i32[n]) -> i32[n] { var a = x; while a[0] + a[n - 1] < 110 { a = reverse(a) + 1; } a }");
    int32_t *x = counting_to(100), y[100];
    for (int call = 0; call < 8; call++) {
        x[0] = call / 4 * 2;
        int trips = 6 - call / 4;
        EXPECT_OK(call_one(program, PLICA_ARRAY(x, 100), (plica_array[]){PLICA_ARRAY(y, 100)}));
        for (int i = 0; i < 100; i++)
            ck_assert_int_eq(y[i], x[trips % 2 ? 99 - i : i] + trips);
    }
    plica_program_free(program);
}
END_TEST

START_TEST(neither_calls_nor_failures_leak) {
    plica_program *program = compile_limited("i64[_]", "let a = compute(iota(50000)); a / (a - n)");
    plica_array result = {.flags = PLICA_ALLOCATE};
    for (int64_t round = 0; round < 200; round++) {
        int64_t n = round % 2 ? 49999 : -1;
        EXPECT_STATUS(call_one(program, PLICA_SCALAR(&n), &result), round % 2 ? PLICA_ERROR_DIVIDE : PLICA_OK);
    }
    plica_array_release(&result);
    plica_program_free(program);
}
END_TEST

// There is room for one array of this size, but not for a copy.
START_TEST(updates_of_a_dead_array_copy_nothing) {
    int64_t n = 10 * MEBIBYTE / 8;
    expect_within_limit("var a = compute(iota(n)); for i in 0..9 { a[i % 3] += 1; } a[0]", n, 3);
    expect_within_limit("var a = compute(iota(n)); for i in 0..9 { a[i:i + 2] = i; } a[9]", n, 8);
    expect_within_limit("var a = compute(iota(n)); for i in 0..9 { a = permute(a, [0, i], 1, +); } a[0]", n, 10);
    expect_within_limit("var a = compute(iota(n)); for i in 0..9 { a = scatter(a, [i], [-i]); } a[8]", n, -8);
    expect_within_limit(
        "var a = compute(iota(n)); for i in 0..n % 7 + 20 { a[a[0] % 3] += i64(2 + sin(f64(i)) / 2); } a[9]", n, 9);
    expect_within_limit("var a = compute(iota(n)); for i in 0..n % 7 + 20 { a[:2] += [1, 2]; } a[1] - 2 * a[0]", n, 1);
}
END_TEST

// The eight arrays and their sorted forms take 32 MiB, which leaves no room for a third copy of each.
START_TEST(a_sort_of_many_fields_needs_no_spare_copy_of_each) {
    const char *text =
        "export fn f(n: i64) -> i64 { let k = compute(f64(iota(n) * 7 % n));"
        "let values = compute(map(k, |x| (x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7)));"
        "let (_, moved) = sort_by_key(k, values);"
        "count(map(moved, |(a, b, c, d, e, g, h)| a + b + c + d + e + g + h) == 7 * f64(iota(n)) + 28) }";
    plica_program *program;
    EXPECT_OK(compile_with_options((plica_options){.threads = 2, .memory_limit = 52 * MEBIBYTE}, text, &program));
    ck_assert_int_eq(value_within_limit(program, 1 << 18), 1 << 18);
    plica_program_free(program);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("results");
    ADD_TEST(suite, wrong_results_are_refused);
    ADD_TEST(suite, a_result_has_the_right_shape);
    ADD_TEST(suite, strided_results_leave_their_gaps_alone);
    ADD_TEST(suite, capacity_is_never_exceeded);
    ADD_TEST(suite, an_open_matrix_is_packed);
    ADD_TEST(suite, every_open_result_learns_its_size);
    ADD_TEST(suite, allocated_results_are_reused_or_replaced);
    ADD_TEST(suite, an_allocated_result_is_the_callers_own);
    ADD_TEST(suite, release_leaves_other_arrays_alone);
    ADD_TEST(suite, an_allocated_result_may_be_the_next_argument);
    ADD_TEST(suite, results_may_trade_places_with_arguments);
    ADD_TEST(suite, a_result_may_be_wider_than_what_it_overlaps);
    ADD_TEST(suite, a_failed_call_leaves_arguments_whole);
    ADD_TEST(suite, results_may_not_share_bytes);
    ADD_TEST(suite, results_may_touch_or_interleave);
    ADD_TEST(suite, temporary_and_local_arrays_count_against_the_limit);
    ADD_TEST(suite, a_call_that_fits_the_limit_fits_again);
    ADD_TEST(suite, allocated_results_count_until_released);
    ADD_TEST(suite, fused_arrays_take_no_memory);
    ADD_TEST(suite, a_loops_memory_does_not_grow_with_its_trips);
    ADD_TEST(suite, a_while_loop_gives_its_result_after_any_number_of_trips);
    ADD_TEST(suite, neither_calls_nor_failures_leak);
    ADD_TEST(suite, updates_of_a_dead_array_copy_nothing);
    ADD_TEST(suite, a_sort_of_many_fields_needs_no_spare_copy_of_each);
    for (int i = 0; i < COUNT_OF(overlapping_bodies); i++)
        add_named_test(suite, FORMAT("overlap of `%s`", overlapping_bodies[i]), overlap, i);
    return run_named_tests(suite);
}
