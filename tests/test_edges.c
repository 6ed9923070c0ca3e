// Each skeleton at the sizes where vectors and tiles end, against the interpreter; and the reproducibility of floats.
#include "tests/support/compiled.h"
#include "tests/support/dice.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

#include <string.h>

enum { LONGEST_SHORT = 130, FIRST_TILE_POWER = 8, LAST_TILE_POWER = 18, MOST_SUBJECTS = 16 };

// In its text, T is each of `types` in turn, and `a` and `b` are the arguments.
typedef struct Skeleton {
    const char *name;
    int rank;
    Type types[3];
    const char *result, *body;
} Skeleton;

// Composing affine maps neither commutes nor forgets an operand, provided that each factor is odd.
static const char helpers[] = "fn then((a, b), (c, d)) { (a * c, b * c + d) }\n"
                              "fn maps(a, b) { zip(a | 1, b) }\n"
                              "fn cuts(n) { concat(generate(i64(sqrt(f64(n))) + 1, |i| i * (i - i % 2)), [n]) }\n";

static const Skeleton skeletons[] = {
    {"map", 1, {PLICA_U8, PLICA_F32, PLICA_I64}, "(T, bool)[n]", "zip(a + b, a < b)"},
    {"masked map",
     1,
     {PLICA_I16},
     "T[n]",
     "generate(n, |i| if a[i] > 0 && i + 3 < n { b[i + 3] / a[i] } else { b[n - 1 - i] })"},
    {"commuting fold", 1, {PLICA_I8, PLICA_F32, PLICA_U64}, "(T, T)", "(fold(a, 5, +), fold(b, 1, min))"},
    {"argmax", 1, {PLICA_F32}, "i64", "if n > 0 { argmax(a + T(iota(n))) } else { -1 }"},
    {"ordered fold", 1, {PLICA_U8, PLICA_I64}, "(T, T)", "fold(maps(a, b), (3, 5), then)"},
    {"scan", 1, {PLICA_U8, PLICA_I32, PLICA_F64}, "(T[n], T[n + 1])", "(scan(a, +), full_scan(b, 5, +))"},
    {"ordered scan", 1, {PLICA_I32}, "(T, T)[n]", "exscan(maps(a, b), (3, 5), then)"},
    {"scan from the right", 1, {PLICA_I16}, "(T, T)[n]", "scan_right(maps(a, b), then)"},
    {"filter",
     1,
     {PLICA_I8, PLICA_F32, PLICA_I64},
     "(T[_], T[_])",
     "(filter(a, |v| v > 0), compact(b, iota(n) != 77))"},
    {"stencil", 1, {PLICA_U8, PLICA_F64}, "T[n]", "stencil(a, MIRROR, b, 7, |p, q| p[-2] + p[1] + q[3])"},
    {"segmented fold", 1, {PLICA_I32}, "(T, T)[_]", "fold_seg(maps(a, b), cuts(n), (3, 5), then)"},
    {"segmented scan", 1, {PLICA_U16}, "(T, T)[n]", "scan_seg(maps(a, b), cuts(n), then)"},
    {"one segment", 1, {PLICA_F32}, "(T[3], T[n])", "(fold_seg(a, [0, 0, n, n], 5, +), exscan_seg(b, [0, n], 5, +))"},
    {"permute", 1, {PLICA_U8}, "i64[256]", "bincount(a, 256, i64(b))"},
    {"transpose", 2, {PLICA_U8, PLICA_F32}, "T[n, m]", "transpose(a + b)"},
    {"row and column folds", 2, {PLICA_F32}, "(T[m], T[n])", "(fold(a, 5, +), sum(b, axis(0)))"},
    {"ordered row folds", 2, {PLICA_I32}, "(T, T)[m]", "fold(maps(a, b), (3, 5), then)"},
    {"ordered column folds", 2, {PLICA_I32}, "(T, T)[n]", "fold(transpose(maps(a, b)), (3, 5), then)"},
    {"row and column scans", 2, {PLICA_F64}, "(T, T)[m, n]", "zip(exscan(a, 5, +), cumsum(b, axis(0)))"},
    {"plane stencil", 2, {PLICA_F32}, "T[m, n]", "stencil(a, (WRAP, CLAMP), |w| w[-1, 0] + w[0, 1] - w[1, -2])"},
    {"nested folds", 2, {PLICA_I32}, "T[m]", "generate(m, |i| fold(a[i] * b[i], 5, +))"},
};

// Sums whose last bits depend on how they are grouped.
static const Skeleton inexact_skeletons[] = {
    {"reproducible folds", 1, {PLICA_F32, PLICA_F64}, "(T, T)", "(dot(a, b), variance(a))"},
    {"reproducible scans",
     1,
     {PLICA_F32, PLICA_F64},
     "(T, T)[n]",
     "zip(cumsum(a), unzip(scan_right(zip(a, b), then)).1)"},
    {"reproducible segments",
     1,
     {PLICA_F32},
     "(T[_], T[n])",
     "(fold_seg(a, cuts(n), 1, +), scan_seg(b, [0, 3, n], +))"},
    {"reproducible axes",
     2,
     {PLICA_F32},
     "(T, T[m], T[n], T[m, n])",
     "(sum(a), sum(a, axis(1)), sum(b, axis(0)), cumsum(a, axis(0)))"},
    {"reproducible nesting", 2, {PLICA_F32}, "T[m]", "generate(m, |i| dot(a[i], b[i]))"},
};

// One skeleton at one type.
typedef struct Variant {
    const Skeleton *skeleton;
    Type type;
} Variant;

static LIST(Variant) variants;

static const char *with_type(const char *text, Type type) {
    const char *mark = strchr(text, 'T');
    return mark ? FORMAT("%.*s%s%s", (int)(mark - text), text, type_name(type), with_type(mark + 1, type)) : text;
}

static const char *variant_text(Variant v) {
    const char *array = v.skeleton->rank == 1 ? "T[n]" : "T[m, n]";
    return with_type(FORMAT("export fn f(a: %s, b: %s) -> %s { %s }\n%s", array, array, v.skeleton->result,
                            v.skeleton->body, helpers),
                     v.type);
}

static const Function *interpretable(Variant v) {
    const Function *function;
    REQUIRE(translate_text(variant_text(v), &function) == PLICA_OK, "%s", error_message());
    return function;
}

// The sizes are the last `rank` of `height` and `width`.
static void make_arguments(Fenced *args, Variant v, int64_t height, int64_t width, Scalar (*roll)(Dice *, Type)) {
    Dice dice = {(uint64_t)(height ^ width)};
    for (int i = 0; i < 2; i++) {
        int64_t sizes[] = {height, width};
        const plica_array *array =
            fenced_add(args, v.type, v.skeleton->rank, sizes + 2 - v.skeleton->rank, i ? PACKED_FIRST : PACKED);
        for (int64_t position = 0, count = element_count(array); position < count; position++)
            set_element(array, position, roll(&dice, v.type));
    }
    fenced_seal(args);
}

// ---- Edges ----

// One program in each of the ways that it is compiled, so that the interpreter's answer serves them all.
typedef struct Panel {
    Variant variant;
    const Function *oracle;
    plica_program *programs[MOST_SUBJECTS];
    const char *names[MOST_SUBJECTS];
    int count;
} Panel;

static void add_subject(Panel *panel, int processor, int threads) {
    use_processor(processor);
    panel->names[panel->count] = FORMAT("on %s with %d threads", processor_name(processor), threads);
    panel->programs[panel->count++] = must_compile(threads, variant_text(panel->variant));
}

static void free_subjects(Panel *panel) {
    while (panel->count > 0)
        plica_program_free(panel->programs[--panel->count]);
}

static void check_subjects(const Panel *panel, const Fenced *args, const Fenced *expected, Placement placement) {
    for (int i = 0; i < panel->count; i++) {
        const char *how = FORMAT("%s %s", describe_array(args->items), panel->names[i]);
        note_progress(how);
        const char *difference = call_difference(panel->programs[i], args, expected, placement);
        REQUIRE(!difference, "%s: %s", how, difference);
    }
}

// Small floats add exactly in any order.
static void check_shape(const Panel *panel, int64_t height, int64_t width) {
    Fenced args = {0}, expected = {0};
    make_arguments(&args, panel->variant, height, width,
                   type_in(panel->variant.type, FLOATS) ? roll_small_value : roll_any_value);
    REQUIRE(interpret(panel->oracle, args.items, &expected) == PLICA_OK, "%s", error_message());
    check_subjects(panel, &args, &expected, PACKED);
    fenced_free(&args);
    fenced_free(&expected);
}

// A matrix has the size on each of its axes in turn.
static void check_size(const Panel *panel, int64_t size, int64_t across) {
    check_shape(panel, across, size);
    if (panel->variant.skeleton->rank == 2)
        check_shape(panel, size, across);
}

static void check_sizes(const Panel *panel) {
    bool matrix = panel->variant.skeleton->rank == 2;
    for (int64_t size = 0; size <= LONGEST_SHORT; size++) {
        check_size(panel, size, 3);
        if (matrix)
            check_size(panel, size, 37);
    }
    for (int power = FIRST_TILE_POWER; power <= LAST_TILE_POWER - (matrix ? 2 : 0); power++)
        for (int step = -1; step <= 1; step++)
            check_size(panel, (INT64_C(1) << power) + step, 2 + power % 2);
}

START_TEST(edges) {
    Panel panel = {variants.items[_i], interpretable(variants.items[_i])};
    add_subject(&panel, 0, 1);
    for (int processor = 0; processor < processor_count(); processor++)
        add_subject(&panel, processor, 3);
    check_sizes(&panel);
    free_subjects(&panel);
}
END_TEST

// ---- Reproducibility ----

// Between a half and one, with every bit in use. Nothing cancels, so any grouping gives nearly the same sum.
static Scalar roll_inexact_value(Dice *dice, Type type) {
    return scalar_convert(PLICA_F64, type, (Scalar){.f64 = 0.5 + (double)roll_bits(dice) * 0x1p-65});
}

// The tolerance is for the interpreter's serial sums, which drift.
static void check_roughly(const Panel *panel, const Fenced *args, const Fenced *results) {
    Fenced serial = {0};
    REQUIRE(interpret(panel->oracle, args->items, &serial) == PLICA_OK, "%s", error_message());
    for (int i = 0; i < serial.count; i++) {
        const char *difference =
            array_difference(&serial.items[i], &results->items[i], args->items[0].type == PLICA_F32 ? 1e-2 : 1e-9);
        REQUIRE(!difference, "result %d: %s", i, difference);
    }
    fenced_free(&serial);
}

static void check_alignment(const Panel *panel, const Fenced *args, const Fenced *expected, Placement placement) {
    Fenced moved = {0};
    for (int i = 0; i < args->count; i++)
        fenced_add_copy(&moved, &args->items[i], placement);
    check_subjects(panel, &moved, expected, placement);
    fenced_free(&moved);
}

static void check_reproducible(const Panel *panel, int64_t height, int64_t width) {
    Fenced args = {0}, first = {0};
    make_arguments(&args, panel->variant, height, width, roll_inexact_value);
    REQUIRE(call_allocating(panel->programs[0], &args, &first) == PLICA_OK, "%s", plica_last_error());
    check_roughly(panel, &args, &first);
    for (Placement placement = PACKED; placement <= PACKED_SHIFTED; placement++)
        check_alignment(panel, &args, &first, placement);
    fenced_free(&args);
    fenced_free(&first);
}

START_TEST(reproducible) {
    static const int64_t shapes[][2] = {{7, 29}, {301, 1003}, {40009, 5}, {2, 150001}};
    int variant = enter_processor(_i);
    Panel panel = {variants.items[variant], interpretable(variants.items[variant])};
    for (int choice = 0; choice < THREAD_CHOICES; choice++)
        add_subject(&panel, _i % processor_count(), thread_choices[choice]);
    for (int i = 0; i < COUNT_OF(shapes); i++)
        check_reproducible(&panel, shapes[i][0], shapes[i][1]);
    free_subjects(&panel);
}
END_TEST

typedef void AddTest(Suite *suite, const char *name, const TTest *test, int index);

static void add_variants(Suite *suite, const Skeleton *skeleton, AddTest *add, const TTest *test) {
    for (int i = 0; i < COUNT_OF(skeleton->types) && skeleton->types[i]; i++) {
        add(suite, FORMAT("%s of %s", skeleton->name, type_name(skeleton->types[i])), test, variants.count);
        PUSH(&test_arena, variants, ((Variant){skeleton, skeleton->types[i]}));
    }
}

int main(void) {
    Suite *suite = suite_create("edges");
    for (int i = 0; i < COUNT_OF(skeletons); i++)
        add_variants(suite, &skeletons[i], add_named_test, edges);
    for (int i = 0; i < COUNT_OF(inexact_skeletons); i++)
        add_variants(suite, &inexact_skeletons[i], add_test_per_processor, reproducible);
    return run_named_tests(suite);
}
