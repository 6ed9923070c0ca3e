// Workloads for the simulations in examples/.
#include "bench/memory.h"
#include "bench/workloads/random.h"
#include "bench/workloads/workloads.h"
#include "examples/cg/matrix.h"

#include <math.h>
#include <string.h>

// ---- cg: class A from n = 2^20, and class S below that ----

void pose_cg(Problem *problem, int64_t n) {
    const NasClass *class = n >= 1 << 20 ? &NAS_CLASS_A : &NAS_CLASS_S;
    Matrix matrix = nas_matrix(class);
    int64_t entries = matrix.first[class->order];
    memcpy(INPUT(problem, int64_t, class->order + 1), matrix.first, (class->order + 1) * sizeof *matrix.first);
    memcpy(INPUT(problem, int32_t, entries), matrix.columns, entries * sizeof *matrix.columns);
    memcpy(INPUT(problem, double, entries), matrix.values, entries * sizeof *matrix.values);
    matrix_free(&matrix);
    *SCALAR_INPUT(problem, double) = class->shift;
    *SCALAR_INPUT(problem, int64_t) = class->rounds;
    *SCALAR_ANSWER(problem, double) = class->zeta;
    problem->tolerance = NAS_TOLERANCE / class->zeta;
}

// ---- sod: one step of n / 4 cells, with noise so that no two are alike ----

enum { DENSITY, VELOCITY, PRESSURE, QUANTITIES };
static const double GAMMA = 1.4, STEP_RATIO = 0.3;

typedef struct Gas {
    double of[QUANTITIES];
} Gas;

typedef struct Tube {
    double *conserved[QUANTITIES];
    int64_t length;
} Tube;

static Gas gas_at(const Tube *tube, int64_t i) {
    i = i < 0 ? 0 : i < tube->length ? i : tube->length - 1;
    double density = tube->conserved[0][i], momentum = tube->conserved[1][i], energy = tube->conserved[2][i];
    return (Gas){{density, momentum / density, (GAMMA - 1) * (energy - momentum * momentum / (2 * density))}};
}

static double conserved(Gas gas, int k) {
    double momentum = gas.of[DENSITY] * gas.of[VELOCITY];
    return (double[]){gas.of[DENSITY], momentum, gas.of[PRESSURE] / (GAMMA - 1) + momentum * gas.of[VELOCITY] / 2}[k];
}

static double flux(Gas gas, int k) {
    return conserved(gas, k) * gas.of[VELOCITY] + gas.of[PRESSURE] * (double[]){0, 1, gas.of[VELOCITY]}[k];
}

static double wave_speed(Gas gas, int side) {
    return gas.of[VELOCITY] + side * sqrt(GAMMA * gas.of[PRESSURE] / gas.of[DENSITY]);
}

static double limited_slope(const Tube *tube, int64_t i, int k) {
    double a = gas_at(tube, i).of[k] - gas_at(tube, i - 1).of[k], b = gas_at(tube, i + 1).of[k] - gas_at(tube, i).of[k];
    return a * b <= 0 ? 0 : fabs(a) < fabs(b) ? a : b;
}

static Gas end_of(const Tube *tube, int64_t i, int side) {
    Gas gas = gas_at(tube, i), end = gas;
    double density = gas.of[DENSITY], u = gas.of[VELOCITY];
    double jacobian[][QUANTITIES] = {{u, density, 0}, {0, u, 1 / density}, {0, GAMMA * gas.of[PRESSURE], u}};
    for (int k = 0; k < QUANTITIES; k++) {
        double slope = limited_slope(tube, i, k);
        for (int row = 0; row < QUANTITIES; row++)
            end.of[row] += ((row == k) * side - STEP_RATIO * jacobian[row][k]) * slope / 2;
    }
    return end;
}

// Takes what crosses the face before cell i from one neighbour, and gives it to the other.
static void cross_face(const Tube *tube, int64_t i, const Tube *next) {
    Gas left = end_of(tube, i - 1, 1), right = end_of(tube, i, -1);
    double low = fmin(wave_speed(left, -1), wave_speed(right, -1));
    double high = fmax(wave_speed(left, 1), wave_speed(right, 1));
    for (int k = 0; k < QUANTITIES; k++) {
        double jump = conserved(right, k) - conserved(left, k);
        double between = (high * flux(left, k) - low * flux(right, k) + low * high * jump) / (high - low);
        double moved = STEP_RATIO * (low >= 0 ? flux(left, k) : high <= 0 ? flux(right, k) : between);
        if (i > 0)
            next->conserved[k][i - 1] -= moved;
        if (i < tube->length)
            next->conserved[k][i] = tube->conserved[k][i] + moved;
    }
}

static Gas noisy_gas(bool dense) {
    double density = (dense ? 1 : 0.125) * (1 + random_unit() / 10), velocity = random_unit() - 0.5;
    return (Gas){{density, velocity, (dense ? 1 : 0.1) * (1 + random_unit() / 10)}};
}

void pose_sod(Problem *problem, int64_t n) {
    Tube tube = {.length = n / 4}, next = tube;
    for (int k = 0; k < QUANTITIES; k++) {
        tube.conserved[k] = INPUT(problem, double, tube.length);
        next.conserved[k] = ANSWER(problem, double, tube.length);
    }
    *SCALAR_INPUT(problem, double) = STEP_RATIO;
    for (int64_t i = 0; i < tube.length; i++) {
        Gas gas = noisy_gas(i < tube.length / 2);
        for (int k = 0; k < QUANTITIES; k++)
            tube.conserved[k][i] = conserved(gas, k);
    }
    for (int64_t face = 0; face <= tube.length; face++)
        cross_face(&tube, face, &next);
    double *fastest = SCALAR_ANSWER(problem, double);
    for (int64_t i = 0; i < tube.length; i++)
        *fastest = fmax(*fastest, fmax(wave_speed(gas_at(&next, i), 1), -wave_speed(gas_at(&next, i), -1)));
    problem->tolerance = 1e-13;
}

// ---- lattice: 10 steps of about n / 8 sites, four times as wide as high, with walls and scattered obstacles ----

enum { DIRECTIONS = 9, LATTICE_STEPS = 10 };
static const int X[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, Y[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int OPPOSITE[] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const double VISCOSITY = 0.02, FORCE = 1e-4;

typedef double Site[DIRECTIONS];

static double weight_of(int k) {
    return 4.0 / 9 / (X[k] ? 4 : 1) / (Y[k] ? 4 : 1);
}

static void collide(const Site arrived, bool solid, Site leaving) {
    double density = 0, u = 0, v = 0;
    for (int k = 0; k < DIRECTIONS; k++) {
        density += arrived[k];
        u += X[k] * arrived[k];
        v += Y[k] * arrived[k];
    }
    for (int k = 0; k < DIRECTIONS; k++) {
        double along = X[k] * u + Y[k] * v;
        double settled = weight_of(k) * (density + 3 * along + (4.5 * along * along - 1.5 * (u * u + v * v)) / density);
        double relaxed = arrived[k] + (settled - arrived[k]) / (3 * VISCOSITY + 0.5);
        leaving[k] = solid ? weight_of(k) : relaxed + 3 * weight_of(k) * X[k] * FORCE;
    }
}

// Sends populations on, where the contestants fetch them.
static void stream(Site *leaving, const bool *solid, int64_t height, int64_t width, Site *arrived) {
    for (int64_t from = 0; from < height * width; from++)
        for (int k = 0; k < DIRECTIONS && !solid[from]; k++) {
            int64_t to = (from / width + Y[k] + height) % height * width + (from % width + X[k] + width) % width;
            *(solid[to] ? &arrived[from][OPPOSITE[k]] : &arrived[to][k]) = leaving[from][k];
        }
}

static void flow(Site *sites, const bool *solid, int64_t height, int64_t width) {
    Site *arrived = memory_allocate(height * width * sizeof *arrived);
    for (int step = 0; step < LATTICE_STEPS; step++) {
        stream(sites, solid, height, width, arrived);
        for (int64_t i = 0; i < height * width; i++)
            collide(arrived[i], solid[i], sites[i]);
    }
    memory_free(arrived);
}

void pose_lattice(Problem *problem, int64_t n) {
    int64_t height = lround(sqrt((double)n / 32)), width = n / 8 / height, count = height * width;
    Site *sites = memory_allocate(count * sizeof *sites);
    for (int k = 0; k < DIRECTIONS; k++) {
        double *start = INPUT(problem, double, height, width);
        for (int64_t i = 0; i < count; i++)
            start[i] = sites[i][k] = weight_of(k) * (0.95 + random_unit() / 10);
    }
    bool *solid = INPUT(problem, bool, height, width);
    for (int64_t i = 0; i < count; i++)
        solid[i] = i < width || random_unit() < 0.01;
    *SCALAR_INPUT(problem, double) = VISCOSITY;
    *SCALAR_INPUT(problem, double) = FORCE;
    *SCALAR_INPUT(problem, int64_t) = LATTICE_STEPS;
    flow(sites, solid, height, width);
    for (int k = 0; k < DIRECTIONS; k++) {
        double *answer = ANSWER(problem, double, height, width);
        for (int64_t i = 0; i < count; i++)
            answer[i] = sites[i][k];
    }
    memory_free(sites);
    problem->tolerance = 1e-13;
}

// ---- plasma: one step of n / 4 particles in no order, about 64 to a cell ----

static const double TIME_STEP = 0.1;

typedef struct Particle {
    double position, velocity, weight;
} Particle;

// The share of a particle that belongs to the grid point on its left, for `side` 0, or on its right.
static double share(const Particle *particle, int side) {
    return 1 - fabs(floor(particle->position) + side - particle->position);
}

static int64_t point_beside(const Particle *particle, int side, int64_t cells) {
    return ((int64_t)particle->position + side) % cells;
}

// Integrates by the trapezium rule, where the contestants take a running sum.
static void find_field(const Particle *particles, int64_t count, double *field, int64_t cells) {
    double *density = memory_allocate(cells * sizeof *density), ions = 0, mean = 0;
    for (const Particle *particle = particles; particle < particles + count; particle++)
        for (int side = 0; side < 2; side++)
            density[point_beside(particle, side, cells)] += particle->weight * share(particle, side);
    for (int64_t i = 0; i < cells; i++)
        ions += (density[i] - ions) / (double)(i + 1);
    for (int64_t i = 1; i < cells; i++) {
        field[i] = field[i - 1] + ions - (density[i - 1] + density[i]) / 2;
        mean += field[i] / (double)cells;
    }
    for (int64_t i = 0; i < cells; i++)
        field[i] -= mean;
    memory_free(density);
}

void pose_plasma(Problem *problem, int64_t n) {
    int64_t count = n / 4, cells = count / 64 + 1;
    Particle *particles = problem_add_structs(problem, count, sizeof *particles / sizeof(double));
    for (Particle *particle = particles; particle < particles + count; particle++) {
        particle->position = random_unit() * (double)cells;
        particle->velocity = 8 * random_unit() - 4;
        particle->weight = (0.5 + random_unit()) / 64;
    }
    *SCALAR_INPUT(problem, int64_t) = cells;
    *SCALAR_INPUT(problem, double) = TIME_STEP;
    double *positions = ANSWER(problem, double, count), *velocities = ANSWER(problem, double, count);
    double *field = memory_allocate(cells * sizeof *field);
    find_field(particles, count, field, cells);
    for (int64_t i = 0; i < count; i++) {
        velocities[i] = particles[i].velocity;
        for (int side = 0; side < 2; side++)
            velocities[i] -= TIME_STEP * share(&particles[i], side) * field[point_beside(&particles[i], side, cells)];
        positions[i] = fmod(particles[i].position + TIME_STEP * velocities[i] + (double)cells, (double)cells);
    }
    memory_free(field);
    problem->tolerance = 1e-10;
}
