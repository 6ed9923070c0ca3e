// Lennard-Jones forces on a jiggled face-centred cubic crystal, from full neighbour lists.
#include "bench/suites/apps/app.h"

enum { MOST = 96 };
static long n;
static double *pos, *want, *got, cut2 = 2.5 * 2.5;
static int *count, *neighbours;

static void openmp(void) {
#pragma omp parallel for schedule(static)
    for (long i = 0; i < n; i++) {
        const int *list = neighbours + i * MOST;
        double x = pos[3 * i], y = pos[3 * i + 1], z = pos[3 * i + 2], fx = 0, fy = 0, fz = 0;
        for (int k = 0; k < count[i]; k++) {
            const double *other = pos + 3L * list[k];
            double dx = x - other[0], dy = y - other[1], dz = z - other[2], r2 = dx * dx + dy * dy + dz * dz;
            if (r2 < cut2) {
                double s2 = 1 / r2, s6 = s2 * s2 * s2, f = 48 * s6 * (s6 - 0.5) * s2;
                fx += f * dx;
                fy += f * dy;
                fz += f * dz;
            }
        }
        want[3 * i] = fx;
        want[3 * i + 1] = fy;
        want[3 * i + 2] = fz;
    }
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(pos, n, 3), PLICA_ARRAY(count, n), PLICA_ARRAY(neighbours, n, MOST),
                          PLICA_SCALAR(&cut2)};
    plica_array results[] = {PLICA_ARRAY(got, n, 3)};
    CALL(args, results);
}

static void pose(bool large) {
    int side = large ? 44 : 10;
    n = 4L * side * side * side;
    pos = NEW(double, 3 * n);
    want = NEW(double, 3 * n);
    got = NEW(double, 3 * n);
    count = NEW(int, n);
    neighbours = NEW(int, n *MOST);
    for (long i = 0; i < n; i++) {
        long cell[] = {i / 4 % side, i / 4 / side % side, i / 4 / side / side};
        for (int d = 0; d < 3; d++)
            pos[3 * i + d] = 1.68 * (cell[d] + 0.5 * (i % 4 && i % 4 != d + 1)) + 0.2 * (random_unit() - 0.5);
    }
#pragma omp parallel for
    for (long i = 0; i < n; i++)
        for (int near = 0; near < 125; near++) {
            long x = i / 4 % side + near % 5 - 2, y = i / 4 / side % side + near / 5 % 5 - 2,
                 z = i / 4 / side / side + near / 25 - 2;
            if (x < 0 || y < 0 || z < 0 || x >= side || y >= side || z >= side)
                continue;
            for (long base = 4 * ((z * side + y) * side + x), j = base; j < base + 4; j++) {
                double r2 = 0;
                for (int d = 0; d < 3; d++)
                    r2 += (pos[3 * i + d] - pos[3 * j + d]) * (pos[3 * i + d] - pos[3 * j + d]);
                if (j != i && r2 < 2.8 * 2.8 && count[i] < MOST)
                    neighbours[i * MOST + count[i]++] = j;
            }
        }
}

static void check(void) {
    EXPECT(want, got, 3 * n, 1e-12);
}

const App lj_app = {"lj", pose, openmp, plica, check};
