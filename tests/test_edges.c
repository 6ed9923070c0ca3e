// Each skeleton at the sizes where vectors and tiles end, against the interpreter; and the reproducibility of floats.
#include "tests/support/compiled.h"
#include "tests/support/dice.h"
#include "tests/support/interpreter.h"
#include "tests/support/skeletons.h"
#include "tests/support/translation.h"

enum { LONGEST_SHORT = 130, FIRST_TILE_POWER = 8, LAST_TILE_POWER = 18, MOST_SUBJECTS = 16 };

static Specimens exact, inexact;

static const Function *interpretable(Specimen s) {
    const Function *function;
    REQUIRE(translate_text(s.text, &function) == PLICA_OK, "%s", error_message());
    return function;
}

// The sizes are the last `rank` of `height` and `width`.
static void make_arguments(Fenced *args, Specimen s, int64_t height, int64_t width, Scalar (*roll)(Dice *, Type)) {
    Dice dice = {(uint64_t)(height ^ width)};
    for (int i = 0; i < 2; i++) {
        int64_t sizes[] = {height, width};
        const plica_array *array = fenced_add(args, s.type, s.rank, sizes + 2 - s.rank, PACKED);
        for (int64_t position = 0, count = element_count(array); position < count; position++)
            set_element(array, position, roll(&dice, s.type));
    }
}

// ---- Edges ----

// One program in each of the ways that it is compiled, so that the interpreter's answer serves them all.
typedef struct Panel {
    Specimen skeleton;
    const Function *oracle;
    plica_program *programs[MOST_SUBJECTS];
    const char *names[MOST_SUBJECTS];
    int count;
} Panel;

static void add_subject(Panel *panel, int processor, int threads) {
    use_processor(processor);
    panel->names[panel->count] = FORMAT("on %s with %d threads", processor_name(processor), threads);
    panel->programs[panel->count++] = must_compile(threads, panel->skeleton.text);
}

static void free_subjects(Panel *panel) {
    while (panel->count > 0)
        plica_program_free(panel->programs[--panel->count]);
}

static void check_subjects(const Panel *panel, const Fenced *args, const Fenced *expected, Placement placement) {
    Fenced placed = {0};
    place_arguments(args, placement, &placed);
    for (int i = 0; i < panel->count; i++) {
        const char *how = FORMAT("%s %s", describe_array(args->items), panel->names[i]);
        note_progress(how);
        const char *difference = call_difference(panel->programs[i], &placed, expected, placement);
        REQUIRE(!difference, "%s: %s", how, difference);
    }
    fenced_free(&placed);
}

// Small floats add exactly in any order.
static void check_shape(const Panel *panel, int64_t height, int64_t width) {
    Fenced args = {0}, expected = {0};
    make_arguments(&args, panel->skeleton, height, width,
                   type_in(panel->skeleton.type, FLOATS) ? roll_small_value : roll_any_value);
    REQUIRE(interpret(panel->oracle, args.items, &expected) == PLICA_OK, "%s", error_message());
    check_subjects(panel, &args, &expected, PACKED);
    check_subjects(panel, &args, &expected, PACKED_FIRST);
    fenced_free(&args);
    fenced_free(&expected);
}

// A matrix has the size on each of its axes in turn.
static void check_size(const Panel *panel, int64_t size, int64_t across) {
    check_shape(panel, across, size);
    if (panel->skeleton.rank == 2)
        check_shape(panel, size, across);
}

static void check_sizes(const Panel *panel) {
    bool matrix = panel->skeleton.rank == 2;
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
    Panel panel = {exact.items[_i], interpretable(exact.items[_i])};
    add_subject(&panel, 0, 1);
    for (int processor = 0; processor < processor_count(); processor++)
        add_subject(&panel, processor, 3);
    check_sizes(&panel);
    free_subjects(&panel);
}
END_TEST

// ---- Two threads ----

// Their first tiles are finished by one thread while the other reduces them, unless the scan overwrites its input.
static const Specimen pairs[] = {
    {"pair of scans", "export fn f(a: i32[n], b: i32[n]) -> i32[n] { exscan(a * b, 7, +) }", PLICA_I32, 1},
    {"pair of float scans", "export fn f(a: f64[n], b: f64[n]) -> f64[n] { scan(a + b, +) }", PLICA_F64, 1},
    {"pair of filters", "export fn f(a: i16[n], b: i16[n]) -> i16[_] { compact(a, b > 0) }", PLICA_I16, 1},
    {"pair in place",
     "export fn f(a: u32[n], b: u32[n]) -> u32[n] { var u = a + b; for t in 0..9 { u = scan(u, +); } u }", PLICA_U32,
     1},
};

// Only a streak of small calls wakes the second thread.
START_TEST(paired) {
    static const int64_t sizes[] = {20001, 65536, 131072, 131073, 400009};
    Panel panel = {pairs[_i], interpretable(pairs[_i])};
    add_subject(&panel, 0, 2);
    while (panel.count < MOST_SUBJECTS) {
        panel.names[panel.count] = panel.names[0];
        panel.programs[panel.count++] = panel.programs[0];
    }
    for (int i = 0; i < COUNT_OF(sizes); i++)
        check_shape(&panel, 1, sizes[i]);
    plica_program_free(panel.programs[0]);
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

static void check_reproducible(const Panel *panel, int64_t height, int64_t width) {
    Fenced args = {0}, first = {0};
    make_arguments(&args, panel->skeleton, height, width, roll_inexact_value);
    REQUIRE(call_allocating(panel->programs[0], &args, &first) == PLICA_OK, "%s", plica_last_error());
    check_roughly(panel, &args, &first);
    for (Placement placement = PACKED; placement <= PACKED_SHIFTED; placement++)
        check_subjects(panel, &args, &first, placement);
    fenced_free(&args);
    fenced_free(&first);
}

START_TEST(reproducible) {
    static const int64_t shapes[][2] = {{7, 29}, {301, 1003}, {40009, 5}, {2, 150001}, {1, 60001}};
    Specimen skeleton = inexact.items[enter_processor(_i)];
    Panel panel = {skeleton, interpretable(skeleton)};
    for (int choice = 0; choice < THREAD_CHOICES; choice++)
        add_subject(&panel, _i % processor_count(), thread_choices[choice]);
    for (int i = 0; i < COUNT_OF(shapes); i++)
        check_reproducible(&panel, shapes[i][0], shapes[i][1]);
    free_subjects(&panel);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("edges");
    exact = exact_skeletons();
    inexact = inexact_skeletons();
    EACH (skeleton, exact)
        add_named_test(suite, skeleton.name, edges, skeleton_at);
    for (int i = 0; i < COUNT_OF(pairs); i++)
        add_named_test(suite, pairs[i].name, paired, i);
    EACH (skeleton, inexact)
        add_test_per_processor(suite, skeleton.name, reproducible, skeleton_at);
    return run_sharing_kernels(suite);
}
