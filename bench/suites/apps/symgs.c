// A symmetric Gauss-Seidel sweep in eight colours, in place, for a 27-point operator in compressed rows.
#include "bench/suites/apps/app.h"

static long n, entries, *first;
static int *column;
static double *value;
static long colours[9];
static double *diagonal, *b, *want, *got;

// The rows are ordered by colour.
static long row_of(long side, long x, long y, long z) {
    long half = side / 2, colour = x % 2 + 2 * (y % 2) + 4 * (z % 2);
    return ((colour * half + z / 2) * half + y / 2) * half + x / 2;
}

// Makes the operator on a cube.
static void assemble(long side) {
    n = side * side * side;
    first = NEW(long, n + 1);
    column = NEW(int, 27 * n);
    value = NEW(double, 27 * n);
    long *point = NEW(long, n);
    for (long p = 0; p < n; p++)
        point[row_of(side, p % side, p / side % side, p / side / side)] = p;
    for (long i = 0; i < n; first[++i] = entries)
        for (int near = 0; near < 27; near++) {
            long p = point[i], x = p % side + near % 3 - 1, y = p / side % side + near / 3 % 3 - 1,
                 z = p / side / side + near / 9 - 1;
            if (x >= 0 && y >= 0 && z >= 0 && x < side && y < side && z < side) {
                column[entries] = row_of(side, x, y, z);
                value[entries++] = near == 13 ? 26 : -1;
            }
        }
}

static void openmp(void) {
#pragma omp parallel
    for (int pass = 0; pass < 16; pass++) {
        int colour = pass < 8 ? pass : 15 - pass;
#pragma omp for schedule(static)
        for (long i = colours[colour]; i < colours[colour + 1]; i++) {
            double residual = b[i];
            for (long k = first[i]; k < first[i + 1]; k++)
                residual -= value[k] * want[column[k]];
            want[i] += residual / diagonal[i];
        }
    }
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(first, n + 1), PLICA_ARRAY(column, entries), PLICA_ARRAY(value, entries),
                          PLICA_ARRAY(diagonal, n),  PLICA_ARRAY(colours, 9),      PLICA_ARRAY(b, n),
                          PLICA_ARRAY(got, n)};
    plica_array results[] = {PLICA_ARRAY(got, n)};
    CALL(args, results);
}

static void pose(bool large) {
    assemble(large ? 96 : 16);
    diagonal = NEW(double, n);
    b = NEW(double, n);
    want = NEW(double, n);
    got = NEW(double, n);
    for (int c = 0; c <= 8; c++)
        colours[c] = c * n / 8;
    for (long i = 0; i < n; i++) {
        diagonal[i] = 26;
        b[i] = random_unit();
        want[i] = got[i] = random_unit();
    }
}

static void check(void) {
    EXPECT(want, got, n, 1e-13);
}

const App symgs_app = {"symgs", pose, openmp, plica, check};
