// The simulations in examples/, against what is published or known of their physics.
#include "tests/support/harness.h"

#include <math.h>
#include <plica.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Gives the numbers that an example prints.
static void run_example(const char *command, double *numbers, int count) {
    FILE *output = popen(command, "r");
    ck_assert_ptr_nonnull(output);
    int found = 0;
    for (char word[64]; fscanf(output, "%63s", word) == 1;)
        if (found < count && strchr("0123456789", *word))
            numbers[found++] = strtod(word, NULL);
    ck_assert_int_eq(pclose(output), 0);
    ck_assert_int_eq(found, count);
}

START_TEST(cg_finds_the_published_zeta) {
    double zeta = 0;
    run_example(BUILD_FOLDER "/examples/cg/main", &zeta, 1);
    ck_assert_double_eq_tol(zeta, 8.5971775078648, 1e-10);
}

// The example fails unless every checksum is right. Its first line starts with the step and then the real part.
START_TEST(ft_finds_the_published_checksums) {
    double first[2] = {0};
    run_example(BUILD_FOLDER "/examples/ft/main", first, 2);
    ck_assert_double_eq_tol(first[1], 554.6087004964, 1e-9);
}

// At a shock the error falls with the cells' width, and at a contact with its power 2/3.
START_TEST(sod_converges_to_the_exact_solution) {
    enum { GRIDS = 3, COLUMNS = 4 };
    double errors[GRIDS * COLUMNS] = {0};
    run_example(BUILD_FOLDER "/examples/sod/main", errors, GRIDS * COLUMNS);
    for (int column = 1; column < COLUMNS; column++) {
        ck_assert_double_lt(errors[(GRIDS - 1) * COLUMNS + column], 1e-3);
        for (int grid = 1; grid < GRIDS; grid++)
            ck_assert_double_lt(errors[grid * COLUMNS + column], errors[(grid - 1) * COLUMNS + column] / 2.5);
    }
}

START_TEST(plasma_oscillates_at_the_plasma_frequency) {
    double period = 0;
    run_example(BUILD_FOLDER "/examples/plasma/main", &period, 1);
    ck_assert_double_eq_tol(period, 2 * M_PI, 0.005);
}

// ---- The lattice ----

enum { HEIGHT = 22, WIDTH = 19, SITES = HEIGHT * WIDTH, DIRECTIONS = 9, DENSITY = 0, ALONG, ACROSS, MOMENTS };
static const double VISCOSITY = 0.1, FORCE = 1e-5;
static bool solid[SITES];
static double flow[MOMENTS][SITES];

static void call(const plica_program *program, const char *name, const plica_array *args, int arg_count,
                 plica_array *results, int result_count) {
    REQUIRE(plica_call(plica_find(program, name), args, arg_count, results, result_count) == PLICA_OK, "%s",
            plica_last_error());
}

static void settle_channel(bool obstructed) {
    static double sites[DIRECTIONS][SITES];
    for (int i = 0; i < SITES; i++)
        solid[i] = i < WIDTH || i >= SITES - WIDTH || (obstructed && i % 37 == 0);
    int64_t height = HEIGHT, width = WIDTH, steps = 8000;
    plica_array size[] = {PLICA_SCALAR(&height), PLICA_SCALAR(&width)}, moments[MOMENTS];
    plica_array args[] = {[DIRECTIONS] = PLICA_ARRAY(solid, HEIGHT, WIDTH),
                          PLICA_SCALAR(&VISCOSITY),
                          PLICA_SCALAR(&FORCE),
                          PLICA_SCALAR(&steps)};
    for (int k = 0; k < DIRECTIONS; k++)
        args[k] = PLICA_ARRAY(sites[k], HEIGHT, WIDTH);
    for (int k = 0; k < MOMENTS; k++)
        moments[k] = PLICA_ARRAY(flow[k], HEIGHT, WIDTH);
    plica_program *program;
    ck_assert_int_eq(plica_compile_file(NULL, "examples/lattice/lattice.plica", &program), PLICA_OK);
    call(program, "at_rest", size, 2, args, DIRECTIONS);
    call(program, "advance", args, DIRECTIONS + 4, NULL, 0);
    call(program, "flow", args, DIRECTIONS, moments, MOMENTS);
    plica_program_free(program);
}

// Each wall lies half way between a solid row and the fluid.
START_TEST(lattice_settles_to_poiseuille_flow) {
    settle_channel(false);
    double gap = HEIGHT - 2, peak = FORCE * gap * gap / (8 * VISCOSITY);
    for (int i = WIDTH; i < SITES - WIDTH; i++) {
        int row = i / WIDTH;
        double y = (row - 0.5) / gap;
        ck_assert_double_eq_tol(flow[ALONG][i], 4 * peak * y * (1 - y), 0.002 * peak);
        ck_assert_double_eq_tol(flow[ACROSS][i], 0, 1e-12);
    }
}

START_TEST(lattice_keeps_its_mass_among_obstacles) {
    settle_channel(true);
    double gained = 0, moved = 0;
    for (int i = 0; i < SITES; i++) {
        gained += flow[DENSITY][i] - 1;
        moved += fabs(flow[DENSITY][i] - 1);
    }
    ck_assert_double_eq_tol(gained, 0, 1e-8);
    ck_assert_double_gt(moved, 1e-3);
}

int main(void) {
    Suite *suite = suite_create("simulations");
    ADD_TEST(suite, cg_finds_the_published_zeta);
    ADD_TEST(suite, ft_finds_the_published_checksums);
    ADD_TEST(suite, sod_converges_to_the_exact_solution);
    ADD_TEST(suite, plasma_oscillates_at_the_plasma_frequency);
    ADD_TEST(suite, lattice_settles_to_poiseuille_flow);
    ADD_TEST(suite, lattice_keeps_its_mass_among_obstacles);
    return run_named_tests(suite);
}
