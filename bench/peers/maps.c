#include "bench/peers/peers.h"

#include <math.h>

// ---- copy ----

static void add_one(Problem *problem, Range range) {
    const float *x = input(problem, 0);
    float *y = result(problem, 0);
#pragma omp simd
    for (int64_t i = range.begin; i < range.end; i++)
        y[i] = x[i] + 1;
}

static void copy(Problem *problem) {
    parallel_for(problem, length(problem, 0), add_one);
}

const Method copy_methods[] = {{"loop", copy}, {0}};

// ---- blackscholes ----

static inline float normal_below(float x) {
    float k = 1 / (1 + 0.2316419F * fabsf(x));
    float series = 0.31938153F + k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F)));
    float tail = 0.39894228F * expf(-0.5F * x * x) * k * series;
    return x > 0 ? 1 - tail : tail;
}

static void price_options(Problem *problem, Range range) {
    const float *spot = input(problem, 0), *strike = input(problem, 1), *years = input(problem, 2);
    float *price = result(problem, 0);
#pragma omp simd
    for (int64_t i = range.begin; i < range.end; i++) {
        float spread = 0.3F * sqrtf(years[i]);
        float upper = (logf(spot[i] / strike[i]) + 0.065F * years[i]) / spread;
        price[i] = spot[i] * normal_below(upper) - strike[i] * expf(-0.02F * years[i]) * normal_below(upper - spread);
    }
}

static void blackscholes(Problem *problem) {
    parallel_for(problem, length(problem, 0), price_options);
}

const Method blackscholes_methods[] = {{"loop", blackscholes}, {0}};

// ---- mandelbrot ----

enum { MOST_ITERATIONS = 255, LANES = 32 };

static inline int32_t escape_time(float real, float imaginary) {
    float x = 0, y = 0;
    int32_t time = 0;
    for (; time < MOST_ITERATIONS && x * x + y * y < 4; time++) {
        float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return time;
}

static void draw_rows(Problem *problem, Range range) {
    const float *real = input(problem, 0), *imaginary = input(problem, 1);
    int32_t *times = result(problem, 0);
    int64_t columns = length(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++)
        for (int64_t column = 0; column < columns; column++)
            times[row * columns + column] = escape_time(real[column], imaginary[row]);
}

// No compiler vectorises the loop above, so this steps a block of pixels until the last escapes.
static inline void escape_times(const float *restrict real, float imaginary, int32_t *restrict times) {
    float x[LANES] = {0}, y[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++)
        times[lane] = 0;
    for (int time = 0, busy = 1; time < MOST_ITERATIONS && busy; time++) {
        busy = 0;
#pragma omp simd reduction(| : busy)
        for (int lane = 0; lane < LANES; lane++) {
            float xx = x[lane] * x[lane], yy = y[lane] * y[lane];
            int inside = (xx + yy < 4) & (times[lane] == time);
            y[lane] = 2 * x[lane] * y[lane] + imaginary;
            x[lane] = xx - yy + real[lane];
            times[lane] += inside;
            busy |= inside;
        }
    }
}

// A row's last block overlaps the one before it.
static void draw_rows_in_lanes(Problem *problem, Range range) {
    const float *real = input(problem, 0), *imaginary = input(problem, 1);
    int32_t *times = result(problem, 0);
    int64_t columns = length(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++)
        for (int64_t next = 0; next < columns; next += LANES) {
            int64_t column = smaller(next, columns - LANES);
            escape_times(real + column, imaginary[row], times + row * columns + column);
        }
}

static void mandelbrot(Problem *problem) {
    parallel_uneven(problem, length(problem, 1), 1, draw_rows);
}

static void mandelbrot_in_lanes(Problem *problem) {
    parallel_uneven(problem, length(problem, 1), 2, length(problem, 0) >= LANES ? draw_rows_in_lanes : draw_rows);
}

const Method mandelbrot_methods[] = {{"loop", mandelbrot}, {"lanes", mandelbrot_in_lanes, BY_HAND}, {0}};

// ---- heat ----

enum { HEAT_STEPS = 32 };
static float *spare_field;

static inline void diffuse_row(const float *up, const float *row, const float *down, float *restrict next, int64_t n) {
    next[0] = 0.2F * (2 * row[0] + up[0] + down[0] + row[1]);
#pragma omp simd
    for (int64_t i = 1; i < n - 1; i++)
        next[i] = 0.2F * (row[i] + up[i] + down[i] + row[i - 1] + row[i + 1]);
    next[n - 1] = 0.2F * (2 * row[n - 1] + up[n - 1] + down[n - 1] + row[n - 2]);
}

// The first step reads the input and the last writes the result, so nothing is copied.
static void diffuse(Problem *problem, Range range) {
    float *fields[] = {result(problem, 0), spare_field}, *next = fields[(range.step + 1) % 2];
    const float *old = range.step == 0 ? input(problem, 0) : fields[range.step % 2];
    int64_t last = length(problem, 0) - 1, n = width(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++)
        diffuse_row(old + (row - (row > 0)) * n, old + row * n, old + (row + (row < last)) * n, next + row * n, n);
}

static void heat(Problem *problem) {
    spare_field = scratch(0, length(problem, 0) * width(problem, 0) * sizeof *spare_field);
    parallel_steps(problem, HEAT_STEPS, length(problem, 0), diffuse);
}

const Method heat_methods[] = {{"two buffers", heat}, {0}};

// ---- nbody ----

// Cubing the reciprocal root lets -ffast-math use the estimate instruction, with no division.
static inline void pull_on(Problem *problem, int64_t body) {
    const float *x = input(problem, 0), *y = input(problem, 1), *z = input(problem, 2), *mass = input(problem, 3);
    float along_x = 0, along_y = 0, along_z = 0;
    int64_t n = length(problem, 0);
    for (int64_t other = 0; other < n; other++) {
        float dx = x[other] - x[body], dy = y[other] - y[body], dz = z[other] - z[body];
        float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
        float force = mass[other] * inverse * inverse * inverse;
        along_x += force * dx;
        along_y += force * dy;
        along_z += force * dz;
    }
    ((float *)result(problem, 0))[body] = along_x;
    ((float *)result(problem, 1))[body] = along_y;
    ((float *)result(problem, 2))[body] = along_z;
}

static void pull_bodies(Problem *problem, Range range) {
    for (int64_t body = range.begin; body < range.end; body++)
        pull_on(problem, body);
}

static void nbody(Problem *problem) {
    parallel_for(problem, length(problem, 0), pull_bodies);
}

const Method nbody_methods[] = {{"loop", nbody}, {0}};
