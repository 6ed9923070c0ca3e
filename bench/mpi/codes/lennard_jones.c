// Lennard-Jones forces on a jiggled face-centred cubic crystal, in slabs, from neighbour lists that last 20 steps.
// The peer knows that its ghosts are two layers of cells on each side, and receives them beside its own atoms.
#include "bench/mpi/codes/codes.h"

#include <math.h>

enum { SIDE = 24, LAYER = 4 * SIDE * SIDE, REACH = 2, GHOSTS = REACH * LAYER, MOST = 96, STEPS = 20 };

static double cut2 = 2.5 * 2.5;
static int64_t first, atoms;
static double *positions, *forces_by_hand, *forces_in_plica; // `positions` has room for ghosts on each side
static int32_t *counts, *neighbours;

static double coordinate(int64_t atom, int axis) {
    int64_t cell[] = {atom / 4 % SIDE, atom / 4 / SIDE % SIDE, atom / LAYER};
    bool is_on_face = atom % 4 && atom % 4 != axis + 1;
    return 1.68 * ((double)cell[axis] + 0.5 * is_on_face) + 0.2 * (noise(3 * atom + axis) - 0.5);
}

static void list_neighbours(int64_t i, int64_t layers) {
    int64_t atom = first + i;
    for (int near = 0; near < 125; near++) {
        int64_t x = atom / 4 % SIDE + near % 5 - 2, y = atom / 4 / SIDE % SIDE + near / 5 % 5 - 2;
        int64_t z = atom / LAYER + near / 25 - 2, base = z * LAYER + 4 * (y * SIDE + x);
        bool is_inside = x >= 0 && y >= 0 && z >= 0 && x < SIDE && y < SIDE && z < layers;
        for (int64_t other = base; is_inside && other < base + 4; other++) {
            const double *p = positions + 3 * i, *q = positions + 3 * (other - first);
            double r2 = pow(p[0] - q[0], 2) + pow(p[1] - q[1], 2) + pow(p[2] - q[2], 2);
            if (other != atom && r2 < 2.8 * 2.8 && counts[i] < MOST)
                neighbours[i * MOST + counts[i]++] = (int32_t)other;
        }
    }
}

static void pose(int scale) {
    int64_t layers = (int64_t)SIDE * scale;
    first = LAYER * even_cut(layers, rank);
    atoms = LAYER * even_cut(layers, rank + 1) - first;
    positions = NEW(double, 3 * (atoms + 2 * (int64_t)GHOSTS)) + 3 * (int64_t)GHOSTS;
    forces_by_hand = NEW(double, 3 * atoms);
    forces_in_plica = NEW(double, 3 * atoms);
    counts = NEW(int32_t, atoms);
    neighbours = NEW(int32_t, MOST *atoms);
    for (int64_t i = first ? -GHOSTS : 0; i < atoms + GHOSTS; i++)
        for (int axis = 0; axis < 3; axis++)
            positions[3 * i + axis] = coordinate(first + i, axis);
    for (int64_t i = 0; i < atoms; i++)
        list_neighbours(i, layers);
}

static void in_plica(plica_mpi_job *job) {
    plica_array args[] = {PLICA_ARRAY(positions, atoms, 3), PLICA_ARRAY(counts, atoms),
                          PLICA_ARRAY(neighbours, atoms, MOST), PLICA_SCALAR(&cut2)};
    plica_array forces = PLICA_ARRAY(forces_in_plica, atoms, 3);
    for (int step = 0; step < STEPS; step++) {
        for (int position = 1; step && position <= 2; position++)
            must(plica_mpi_unchanged(job, position));
        must(plica_mpi_call(job, args, 4, &forces, 1));
    }
}

static void find_force(int64_t i, const double *restrict all, double *restrict force) {
    const int32_t *list = neighbours + i * MOST;
    double x = positions[3 * i], y = positions[3 * i + 1], z = positions[3 * i + 2], fx = 0, fy = 0, fz = 0;
    double limit = cut2;
#pragma omp simd reduction(+ : fx, fy, fz)
    for (int k = 0; k < counts[i]; k++) {
        int64_t at = 3 * (int64_t)list[k];
        double dx = x - all[at], dy = y - all[at + 1], dz = z - all[at + 2], r2 = dx * dx + dy * dy + dz * dz;
        double s2 = 1 / r2, s6 = s2 * s2 * s2, f = 48 * s6 * (s6 - 0.5) * s2 * (r2 < limit);
        fx += f * dx;
        fy += f * dy;
        fz += f * dz;
    }
    force[0] = fx;
    force[1] = fy;
    force[2] = fz;
}

static void by_hand(void) {
    int count = 3 * GHOSTS, up = rank_or_none(rank - 1), down = rank_or_none(rank + 1);
    double *end = positions + 3 * atoms;
    for (int step = 0; step < STEPS; step++) {
        MPI_Sendrecv(positions, count, MPI_DOUBLE, up, 0, end, count, MPI_DOUBLE, down, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv(end - count, count, MPI_DOUBLE, down, 0, positions - count, count, MPI_DOUBLE, up, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int64_t i = 0; i < atoms; i++)
            find_force(i, positions - 3 * first, forces_by_hand + 3 * i);
    }
}

static double difference(void) {
    double gap = 0, size = 0;
    for (int64_t at = 0; at < 3 * atoms; at++) {
        gap += fabs(forces_by_hand[at] - forces_in_plica[at]);
        size += fabs(forces_by_hand[at]);
    }
    return gap / size;
}

const Code LENNARD_JONES = {"lj",          "bench/suites/apps/lj.plica",
                            "natural",     {PLICA_BLOCK, PLICA_BLOCK, PLICA_BLOCK},
                            {PLICA_BLOCK}, pose,
                            in_plica,      by_hand,
                            difference,    1e-12};
