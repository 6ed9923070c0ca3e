// Real arrays with more elements than 32 bits count, and every element of each result checked. It takes 10 GiB.
#include "lib/base/numbers.h"
#include "tests/support/guest.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static const rlim_t MOST_BYTES = (rlim_t)10 << 30;

// Just past where an i32 ends, and far enough past a u32 that a filter's result is too. Neither is a round number.
static const int64_t lengths[] = {(INT64_C(1) << 31) + 77777, (INT64_C(1) << 32) + (1 << 26) + 77777};

// A byte array has its one PEAK this far from the end.
enum { PEAK = 255, PEAK_FROM_END = 5 };

// From 0 to 127, with no period that an index which wraps around could hide in.
static uint8_t byte_at(int64_t i) {
    return (uint8_t)((uint64_t)i * UINT64_C(0x9e3779b97f4a7c15) >> 57);
}

// One test's arrays. They go when its process ends.
static Fenced args, results;

static const uint8_t *add_bytes(int rank, const int64_t *shape) {
    const plica_array *array = fenced_add(&args, PLICA_U8, rank, shape, PACKED);
    uint8_t *x = array->data;
    int64_t count = element_count(array);
    for (int64_t i = 0; i < count; i++)
        x[i] = byte_at(i);
    x[count - PEAK_FROM_END] = PEAK;
    return x;
}

static void *add_result(Type type, int64_t length) {
    return fenced_add_vector(&results, type, length)->data;
}

static void *add_scalar_result(Type type) {
    return fenced_add(&results, type, 0, NULL, PACKED)->data;
}

static plica_status try_call(const char *text) {
    plica_program *program = must_compile(0, text);
    plica_status status =
        plica_call(plica_function_at(program, 0), args.items, args.count, results.items, results.count);
    plica_program_free(program);
    return status;
}

static void call(const char *text) {
    EXPECT_OK(try_call(text));
}

// `expected` is evaluated once for each `i`, in order.
#define EXPECT_EACH(array, count, expected)          \
    for (int64_t i = 0, end = (count); i < end; i++) \
    REQUIRE((array)[i] == (__typeof__(*(array)))(expected), "%s[%lld] is wrong", #array, (long long)i)

// ---- One axis ----

START_TEST(maps) {
    int64_t n = lengths[_i];
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    call("export fn f(x: u8[n]) -> u8[n] { 3 * x + reverse(x) + u8(iota(n) >> 28) }");
    EXPECT_EACH(y, n, 3 * x[i] + x[n - 1 - i] + (i >> 28));
}
END_TEST

START_TEST(folds) {
    int64_t n = lengths[_i];
    const uint8_t *x = add_bytes(1, &n);
    const uint64_t *total = add_scalar_result(PLICA_U64), *peak = add_scalar_result(PLICA_I64);
    const uint64_t *tally = add_scalar_result(PLICA_I64);
    const uint32_t *hash = add_scalar_result(PLICA_U32);
    call("export fn f(x: u8[n]) -> (u64, i64, i64, u32) {\n"
         "    let maps = map(x, |v| (u32(31), u32(v)));\n"
         "    (sum(x), argmax(x), count(x < 255), fold(maps, |(a, b), (c, d)| (a * c, b * c + d)).1)\n"
         "}");
    uint64_t sum = 0;
    uint32_t in_order = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i], in_order = 31 * in_order + x[i];
    ck_assert_uint_eq(*total, sum);
    ck_assert_uint_eq(*peak, n - PEAK_FROM_END);
    ck_assert_uint_eq(*tally, n - 1);
    ck_assert_uint_eq(*hash, in_order);
}
END_TEST

START_TEST(scans) {
    int64_t n = lengths[_i];
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    call("export fn f(x: u8[n]) -> u8[n] { map(cumsum(x), |sum| u8(sum + (sum >> 31))) }");
    uint64_t sum = 0;
    EXPECT_EACH(y, n, (sum += x[i], (sum >> 31) + sum));
}
END_TEST

static int64_t next_nonzero(const uint8_t *x, int64_t *position) {
    while (!x[*position])
        ++*position;
    return x[(*position)++];
}

START_TEST(filters) {
    int64_t n = lengths[_i], kept = 0, position = 0;
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    const int64_t *peaks = add_result(PLICA_I64, 1);
    call("export fn f(x: u8[n]) -> (u8[_], i64[_]) { (filter(x, |v| v > 0), compact(iota(n), x == 255)) }");
    for (int64_t i = 0; i < n; i++)
        kept += x[i] > 0;
    ck_assert_int_eq(results.items[0].shape[0], kept);
    EXPECT_EACH(y, kept, next_nonzero(x, &position));
    ck_assert_int_eq(*peaks, n - PEAK_FROM_END);
}
END_TEST

START_TEST(gathers) {
    int64_t n = lengths[_i];
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    call("export fn f(x: u8[n]) -> u8[n] { gather(x, max(iota(n) - i64(x), 0)) }");
    EXPECT_EACH(y, n, x[larger(i - x[i], 0)]);
    EXPECT_STATUS(try_call("export fn f(x: u8[n]) -> u8[n] { gather(x, iota(n) + 5 * i64(x == 255)) }"),
                  PLICA_ERROR_INDEX);
    EXPECT_MESSAGE(FORMAT("%lld", (long long)n));
}
END_TEST

START_TEST(counts) {
    int64_t n = lengths[_i], expected[PEAK + 1] = {0};
    const uint8_t *x = add_bytes(1, &n);
    const int64_t *bins = add_result(PLICA_I64, PEAK + 1), *crowded = add_result(PLICA_I64, 2);
    call("export fn f(x: u8[n]) -> (i64[256], i64[2]) { (bincount(x, 256), bincount(x >> 7, 2)) }");
    for (int64_t i = 0; i < n; i++)
        expected[x[i]]++;
    EXPECT_EACH(bins, PEAK + 1, expected[i]);
    EXPECT_ITEMS(int64_t, crowded, n - 1, 1);
}
END_TEST

// Both lengths are odd, so the last element has no partner.
START_TEST(permutes) {
    int64_t n = lengths[_i];
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    call("export fn f(x: u8[n]) -> u8[n] { permute(fill(n, u8(1)), iota(n) & -2, x, +) }");
    EXPECT_EACH(y, n, i % 2 ? 1 : 1 + x[i] + (i + 1 < n ? x[i + 1] : 0));
}
END_TEST

START_TEST(stencils) {
    int64_t n = lengths[_i];
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    call("export fn f(x: u8[n]) -> u8[n] { stencil(x, WRAP, |w| w[-1] + 2 * w[1]) }");
    EXPECT_EACH(y, n, x[i ? i - 1 : n - 1] + 2 * x[i + 1 < n ? i + 1 : 0]);
}
END_TEST

// Segments of `step` elements, and a shorter one at the end.
static void check_segments(int64_t n, int64_t step) {
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n), *totals = add_result(PLICA_U8, n / step + 1);
    call(FORMAT("export fn f(x: u8[n]) -> (u8[n], u8[_]) {\n"
                "    let cuts = min(iota(n / %lld + 2) * %lld, n);\n"
                "    (scan_seg(x, cuts, +), fold_seg(x, cuts, 0, +))\n"
                "}",
                (long long)step, (long long)step));
    uint8_t sum = 0;
    int64_t left = 0;
    EXPECT_EACH(y, n, left-- ? sum += x[i] : (left = step - 1, sum = x[i]));
    EXPECT_EACH(totals, n / step + 1, y[smaller((i + 1) * step, n) - 1]);
}

START_TEST(short_segments) {
    check_segments(lengths[_i], 90);
}
END_TEST

START_TEST(long_segments) {
    check_segments(lengths[_i], lengths[_i] - 1000);
}
END_TEST

// Bytes are sorted by counting them. Wider keys are moved, which would take 16 GiB or more.
START_TEST(sorts) {
    int64_t n = lengths[_i], left[PEAK + 1] = {0};
    const uint8_t *x = add_bytes(1, &n), *y = add_result(PLICA_U8, n);
    call("export fn f(x: u8[n]) -> u8[n] { sort(x) }");
    for (int64_t i = 0; i < n; i++)
        left[x[i]]++;
    for (int64_t i = 0; i < n; i++)
        REQUIRE(left[y[i]]-- > 0 && (i == 0 || y[i - 1] <= y[i]), "element %lld is wrong", (long long)i);
}
END_TEST

// Offsets in bytes reach 2^33, and a lane of an f32's width cannot hold the position.
START_TEST(floats) {
    int64_t n = lengths[0], total = 0;
    float *x = fenced_add_vector(&args, PLICA_F32, n)->data;
    for (int64_t i = 0; i < n; i++)
        total += (int64_t)(x[i] = i == n - PEAK_FROM_END ? PEAK : byte_at(i));
    const int64_t *peak = add_scalar_result(PLICA_I64);
    const double *sum = add_scalar_result(PLICA_F64);
    call("export fn f(x: f32[n]) -> (i64, f64) { (argmax(x), sum(f64(x))) }");
    ck_assert_int_eq(*peak, n - PEAK_FROM_END);
    ck_assert_double_eq(*sum, (double)total);
    results = args;
    call("export fn f(x: f32[n]) -> f32[n] { x / 2 }");
    EXPECT_EACH(x, n, (i == n - PEAK_FROM_END ? PEAK : byte_at(i)) / 2.0);
}
END_TEST

// ---- Two axes ----

// Each has over 2^32 elements: in a square, in over 2^31 short rows, and in rows that long.
static const int64_t shapes[][2] = {{65539, 65557}, {(INT64_C(1) << 31) + 77, 2}, {2, (INT64_C(1) << 31) + 77}};

static uint8_t sum_of(const uint8_t *x, int64_t count) {
    uint8_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += x[i];
    return sum;
}

START_TEST(row_and_column_folds) {
    int64_t h = shapes[_i][0], w = shapes[_i][1];
    const uint8_t *x = add_bytes(2, shapes[_i]), *rows = add_result(PLICA_U8, h);
    uint8_t *columns = add_result(PLICA_U8, w);
    const int64_t *peak = add_scalar_result(PLICA_I64);
    call("export fn f(x: u8[h, w]) -> (u8[h], u8[w], i64) { (fold(x, 0, +), fold(transpose(x), 0, +), argmax(x)) }");
    EXPECT_EACH(rows, h, sum_of(x + i * w, w));
    for (int64_t row = 0; row < h; row++)
        for (int64_t column = 0; column < w; column++)
            columns[column] -= x[row * w + column];
    EXPECT_EACH(columns, w, 0);
    ck_assert_int_eq(*peak, h * w - PEAK_FROM_END);
}
END_TEST

START_TEST(plane_stencils) {
    int64_t h = shapes[_i][0], w = shapes[_i][1];
    const uint8_t *x = add_bytes(2, shapes[_i]), *y = fenced_add(&results, PLICA_U8, 2, shapes[_i], PACKED)->data;
    call("export fn f(x: u8[h, w]) -> u8[h, w] { stencil(x, CLAMP, |c| c[-1, 0] + 2 * c[0, 1]) }");
    for (int64_t row = 0; row < h; row++)
        EXPECT_EACH(y + row * w, w, x[larger(row - 1, 0) * w + i] + 2 * x[row * w + smaller(i + 1, w - 1)]);
}
END_TEST

// Reading the argument down its columns would take minutes, so its elements are made again.
START_TEST(transposes) {
    int64_t h = shapes[_i][0], w = shapes[_i][1];
    add_bytes(2, shapes[_i]);
    const uint8_t *y = fenced_add(&results, PLICA_U8, 2, (int64_t[]){w, h}, PACKED)->data;
    call("export fn f(x: u8[h, w]) -> u8[w, h] { transpose(x) }");
    for (int64_t row = 0; row < w; row++)
        EXPECT_EACH(y + row * h, h, i * w + row == h * w - PEAK_FROM_END ? PEAK : byte_at(i * w + row));
}
END_TEST

// ---- The tool ----

static void run_tool(const char *folder, const char *text, const char *arguments) {
    const char *tool = realpath(BUILD_FOLDER "/plica", NULL);
    const char *command = FORMAT("cd %s && echo '%s' >f.plica && %s run f.plica %s", folder, text, tool, arguments);
    REQUIRE(system(command) == 0, "%s failed", command);
}

// The tool writes one file, and reads it to write another.
START_TEST(files) {
    enum { HEADER_BYTES = 128 };
    int64_t n = lengths[1];
    const char *folder = scratch_folder();
    run_tool(folder, "export fn f(n: i64) -> u8[n] { u8(u64(iota(n)) * 0x9e3779b97f4a7c15 >> 57) }",
             FORMAT("%lld -o x.npy", (long long)n));
    run_tool(folder, "export fn f(x: u8[n]) -> u8[n] { reverse(x) }", "x.npy -o y.npy");
    char header[HEADER_BYTES];
    uint8_t *y = add_result(PLICA_U8, n);
    FILE *file = fopen(FORMAT("%s/y.npy", folder), "rb");
    ck_assert(file && fread(header, sizeof header, 1, file) && fread(y, (size_t)n, 1, file) && fgetc(file) == EOF);
    fclose(file);
    const char *shape = FORMAT("'shape': (%lld,)", (long long)n);
    ck_assert_ptr_nonnull(memmem(header, sizeof header, shape, strlen(shape)));
    EXPECT_EACH(y, n, byte_at(n - 1 - i));
}
END_TEST

int main(void) {
    // A temporary that should have been fused away then fails its test, and spares the machine.
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_BYTES, MOST_BYTES});
    Suite *suite = suite_create("large");
    const TTest *by_length[] = {maps,     folds,    scans,          filters,       gathers, counts,
                                permutes, stencils, short_segments, long_segments, sorts};
    const TTest *by_shape[] = {row_and_column_folds, plane_stencils, transposes};
    for (int test = 0; test < COUNT_OF(by_length); test++)
        for (int i = 0; i < COUNT_OF(lengths); i++)
            add_named_test(suite, FORMAT("%s past 2^%d", by_length[test]->name, 31 + i), by_length[test], i);
    for (int test = 0; test < COUNT_OF(by_shape); test++)
        for (int i = 0; i < COUNT_OF(shapes); i++)
            add_named_test(suite, FORMAT("%s %d", by_shape[test]->name, i), by_shape[test], i);
    ADD_TEST(suite, floats);
    ADD_TEST(suite, files);
    return run_named_tests(suite);
}
