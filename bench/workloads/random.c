#include "bench/workloads/random.h"

static uint64_t state;

void random_restart(void) {
    state = 0;
}

// SplitMix64.
uint64_t random_bits(void) {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double random_unit(void) {
    return (double)(random_bits() >> 11) * 0x1p-53;
}

int64_t random_integer(int64_t low, int64_t high) {
    return low + (int64_t)(random_unit() * (double)(high - low));
}

// From 24 bits, because rounding a double could give 1.
float *random_floats(float *values, int64_t count, float low, float high) {
    for (int64_t i = 0; i < count; i++)
        values[i] = low + (high - low) * ((float)(random_bits() >> 40) * 0x1p-24F);
    return values;
}

double *random_doubles(double *values, int64_t count, double low, double high) {
    for (int64_t i = 0; i < count; i++)
        values[i] = low + (high - low) * random_unit();
    return values;
}

int32_t *random_integers(int32_t *values, int64_t count, int64_t low, int64_t high) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (int32_t)random_integer(low, high);
    return values;
}

float *uniform_floats(Problem *problem, int64_t n) {
    return random_floats(INPUT(problem, float, n), n, 0, 1);
}

double *uniform_doubles(Problem *problem, int64_t n) {
    return random_doubles(INPUT(problem, double, n), n, 0, 1);
}
