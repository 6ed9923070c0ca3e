// Workloads that compute each element apart from the others.
#include "bench/memory.h"
#include "bench/workloads/random.h"
#include "bench/workloads/workloads.h"

#include <math.h>
#include <string.h>

void pose_copy(Problem *problem, int64_t n) {
    const float *x = uniform_floats(problem, n);
    float *y = ANSWER(problem, float, n);
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] + 1;
}

// By erfc(), where the contestants use a polynomial that is within 1e-7 of it.
static double normal_below(double x) {
    return 0.5 * erfc(-x * M_SQRT1_2);
}

static double call_price(double spot, double strike, double years) {
    const double rate = 0.02, volatility = 0.3;
    double spread = volatility * sqrt(years), discounted = strike * exp(-rate * years);
    double middle = log(spot / discounted) / spread;
    return spot * normal_below(middle + spread / 2) - discounted * normal_below(middle - spread / 2);
}

void pose_blackscholes(Problem *problem, int64_t n) {
    const float *spot = random_floats(INPUT(problem, float, n), n, 5, 30);
    const float *strike = random_floats(INPUT(problem, float, n), n, 1, 100);
    const float *years = random_floats(INPUT(problem, float, n), n, 0.25F, 10);
    float *price = ANSWER(problem, float, n);
    for (int64_t i = 0; i < n; i++)
        price[i] = (float)call_price(spot[i], strike[i], years[i]);
    problem->tolerance = 1e-5;
}

static const float *evenly_spaced(Problem *problem, int64_t count, double first, double last) {
    float *values = INPUT(problem, float, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(first + (last - first) * (double)i / (double)(count - 1));
    return values;
}

static int32_t escape_time(float real, float imaginary) {
    float x = 0, y = 0;
    for (int32_t time = 0; time < 255; time++) {
        if (x * x + y * y >= 4)
            return time;
        float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return 255;
}

void pose_mandelbrot(Problem *problem, int64_t n) {
    int64_t side = (int64_t)sqrt((double)n / 16);
    const float *real = evenly_spaced(problem, side, -2, 1);
    const float *imaginary = evenly_spaced(problem, side, -1.2, 1.2);
    int32_t *times = ANSWER(problem, int32_t, side, side);
    for (int64_t i = 0; i < side * side; i++)
        times[i] = escape_time(real[i % side], imaginary[i / side]);
    problem->fast_math_slips = 0.005; // orbits near the set's edge are chaotic
}

static void diffuse(const float *old, float *next, int64_t side) {
    for (int64_t row = 0; row < side; row++)
        for (int64_t column = 0; column < side; column++) {
            const float *here = &old[row * side + column];
            float up = here[row > 0 ? -side : 0], down = here[row < side - 1 ? side : 0];
            float left = here[column > 0 ? -1 : 0], right = here[column < side - 1 ? 1 : 0];
            next[row * side + column] = 0.2F * (*here + up + down + left + right);
        }
}

void pose_heat(Problem *problem, int64_t n) {
    int64_t side = (int64_t)sqrt((double)n);
    const float *start = random_floats(INPUT(problem, float, side, side), side * side, 0, 1);
    float *even = memcpy(ANSWER(problem, float, side, side), start, side * side * sizeof *start);
    float *odd = memory_allocate(side * side * sizeof *odd);
    for (int step = 0; step < 32; step += 2) {
        diffuse(even, odd, side);
        diffuse(odd, even, side);
    }
    memory_free(odd);
    problem->tolerance = 1e-5;
}

static void add_pull(const float *const position[3], const float *mass, int64_t on, int64_t from, double pull[3]) {
    double gap[3], square = 0.01;
    for (int axis = 0; axis < 3; axis++) {
        gap[axis] = (double)position[axis][from] - position[axis][on];
        square += gap[axis] * gap[axis];
    }
    for (int axis = 0; axis < 3; axis++)
        pull[axis] += mass[from] * gap[axis] / (square * sqrt(square));
}

void pose_nbody(Problem *problem, int64_t n) {
    int64_t bodies = (int64_t)sqrt((double)n);
    const float *position[3];
    float *pulls[3];
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = uniform_floats(problem, bodies);
        pulls[axis] = ANSWER(problem, float, bodies);
    }
    const float *mass = uniform_floats(problem, bodies);
    for (int64_t on = 0; on < bodies; on++) {
        double pull[3] = {0};
        for (int64_t from = 0; from < bodies; from++)
            add_pull(position, mass, on, from, pull);
        for (int axis = 0; axis < 3; axis++)
            pulls[axis][on] = (float)pull[axis];
    }
    problem->tolerance = 2e-5;
}
