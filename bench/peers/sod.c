// One pass over memory: each block of cells goes through every stage while it is in the first cache.
#include "bench/peers/peers.h"

enum { BLOCK = 256, HALO = 2, ROOM = BLOCK + 8 };
static const double GAMMA = 1.4;

typedef struct Gas {
    double density, velocity, pressure;
} Gas;

typedef struct Gases {
    APART double density[ROOM], velocity[ROOM], pressure[ROOM];
} Gases;

typedef struct Fluxes {
    APART double mass[ROOM], momentum[ROOM], energy[ROOM];
} Fluxes;

static struct {
    APART double speed;
} fastest[MOST_PARTS];

static inline Gas get(const Gases *gases, int64_t i) {
    return (Gas){gases->density[i], gases->velocity[i], gases->pressure[i]};
}

static inline void put(Gases *gases, int64_t i, Gas gas) {
    gases->density[i] = gas.density;
    gases->velocity[i] = gas.velocity;
    gases->pressure[i] = gas.pressure;
}

static inline Gas gas_in(double density, double momentum, double energy) {
    double velocity = momentum / density;
    return (Gas){density, velocity, (GAMMA - 1) * (energy - 0.5 * momentum * velocity)};
}

static inline double sound_speed(Gas gas) {
    return sqrt(GAMMA * gas.pressure / gas.density);
}

static inline double energy_of(Gas gas) {
    return gas.pressure / (GAMMA - 1) + 0.5 * gas.density * gas.velocity * gas.velocity;
}

// gases[HALO] is cell `begin`.
static inline void read_cells(const Problem *problem, int64_t begin, int64_t count, Gases *restrict gases) {
    const double *density = input(problem, 0), *momentum = input(problem, 1), *energy = input(problem, 2);
    int64_t first = begin - HALO, low = first < 0 ? -first : 0;
    int64_t high = smaller(count + 2 * HALO, length(problem, 0) - first);
#pragma omp simd
    for (int64_t i = low; i < high; i++)
        put(gases, i, gas_in(density[first + i], momentum[first + i], energy[first + i]));
    for (int64_t i = 0; i < low; i++)
        put(gases, i, get(gases, low));
    for (int64_t i = high; i < count + 2 * HALO; i++)
        put(gases, i, get(gases, high - 1));
}

static inline double half_slope(const double *at) {
    double a = at[0] - at[-1], b = at[1] - at[0];
    return 0.5 * fmax(fmin(a, b), fmin(fmax(a, b), 0));
}

static inline void find_ends(const Gases *gases, int64_t count, double ratio, Gases *restrict left,
                             Gases *restrict right) {
    for (int64_t i = 0; i < count; i++) {
        Gas gas = get(gases, i + 1);
        double d = half_slope(&gases->density[i + 1]), u = half_slope(&gases->velocity[i + 1]);
        double p = half_slope(&gases->pressure[i + 1]);
        Gas middle = {gas.density - ratio * (gas.velocity * d + gas.density * u),
                      gas.velocity - ratio * (gas.velocity * u + p / gas.density),
                      gas.pressure - ratio * (gas.velocity * p + GAMMA * gas.pressure * u)};
        put(left, i, (Gas){middle.density - d, middle.velocity - u, middle.pressure - p});
        put(right, i, (Gas){middle.density + d, middle.velocity + u, middle.pressure + p});
    }
}

static inline void find_flux(Gas a, Gas b, Fluxes *fluxes, int64_t i) {
    double low = fmin(fmin(a.velocity - sound_speed(a), b.velocity - sound_speed(b)), 0);
    double high = fmax(fmax(a.velocity + sound_speed(a), b.velocity + sound_speed(b)), 0);
    double of_a = high / (high - low), of_b = 1 - of_a;
    double a_rate = of_a * (a.velocity - low), b_rate = of_b * (b.velocity - high);
    fluxes->mass[i] = a_rate * a.density + b_rate * b.density;
    fluxes->momentum[i] =
        a_rate * a.density * a.velocity + b_rate * b.density * b.velocity + of_a * a.pressure + of_b * b.pressure;
    fluxes->energy[i] =
        a_rate * energy_of(a) + b_rate * energy_of(b) + of_a * a.pressure * a.velocity + of_b * b.pressure * b.velocity;
}

static inline double update(Problem *problem, int64_t begin, int64_t count, double ratio, const Fluxes *fluxes) {
    const double *density = input(problem, 0), *momentum = input(problem, 1), *energy = input(problem, 2);
    double *new_density = result(problem, 0), *new_momentum = result(problem, 1), *new_energy = result(problem, 2);
    double speed = 0;
#pragma omp simd reduction(max : speed)
    for (int64_t i = 0; i < count; i++) {
        double d = new_density[begin + i] = density[begin + i] - ratio * (fluxes->mass[i + 1] - fluxes->mass[i]);
        double m = new_momentum[begin + i] =
            momentum[begin + i] - ratio * (fluxes->momentum[i + 1] - fluxes->momentum[i]);
        double e = new_energy[begin + i] = energy[begin + i] - ratio * (fluxes->energy[i + 1] - fluxes->energy[i]);
        speed = fmax(speed, fabs(m / d) + sound_speed(gas_in(d, m, e)));
    }
    return speed;
}

static double step_block(Problem *problem, int64_t begin, int64_t count) {
    double ratio = *(const double *)input(problem, 3);
    Gases gases, left, right;
    Fluxes fluxes;
    read_cells(problem, begin, count, &gases);
    find_ends(&gases, count + 2, ratio, &left, &right);
    for (int64_t i = 0; i <= count; i++)
        find_flux(get(&right, i), get(&left, i + 1), &fluxes, i);
    return update(problem, begin, count, ratio, &fluxes);
}

static void step_cells(Problem *problem, Range range) {
    double speed = 0;
    for (int64_t begin = range.begin; begin < range.end; begin += BLOCK)
        speed = fmax(speed, step_block(problem, begin, smaller(BLOCK, range.end - begin)));
    fastest[range.part].speed = speed;
}

static void sod(Problem *problem) {
    parallel_for(problem, length(problem, 0), step_cells);
    double speed = 0;
    for (int part = 0; part < part_count(); part++)
        speed = fmax(speed, fastest[part].speed);
    *(double *)result(problem, 3) = speed;
}

const Method sod_methods[] = {{"blocks", sod}, {0}};
