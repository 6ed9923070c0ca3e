#include "tests/support/dice.h"

#include "tests/support/harness.h"

#include <float.h>
#include <math.h>

// SplitMix64, whose neighbouring seeds give unrelated streams.
uint64_t roll_bits(Dice *dice) {
    uint64_t bits = dice->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int64_t roll_between(Dice *dice, int64_t low, int64_t high) {
    return low + (int64_t)(roll_bits(dice) % (uint64_t)(high - low + 1));
}

bool one_in(Dice *dice, int odds) {
    return roll_between(dice, 1, odds) == 1;
}

Type roll_type(Dice *dice, int types) {
    Type type = (Type)roll_between(dice, PLICA_BOOL, PLICA_F64);
    return type_in(type, types) ? type : roll_type(dice, types);
}

Scalar roll_any_value(Dice *dice, Type type) {
    uint64_t bits = roll_bits(dice) & (type == PLICA_BOOL ? 1 : UINT64_MAX);
    return scalar_load(type, &bits);
}

static Scalar from_double(Type type, double value) {
    return scalar_convert(PLICA_F64, type, (Scalar){.f64 = value});
}

Scalar roll_small_value(Dice *dice, Type type) {
    if (type_in(type, FLOATS))
        return from_double(type, (double)roll_between(dice, -40, 40) / 4);
    return scalar_of(type, roll_between(dice, type_in(type, SIGNED) ? -9 : 0, type == PLICA_BOOL ? 1 : 9));
}

static void add_edge(EdgeValues *edges, Scalar value) {
    EACH (edge, *edges)
        if (edge.u == value.u)
            return;
    PUSH(&test_arena, *edges, value);
}

// Each power of two here is the width or the limit of some type.
static const int edge_powers[] = {0, 1, 3, 4, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63};

static void add_integer_edges(EdgeValues *edges, Type type) {
    for (int i = 0; i < COUNT_OF(edge_powers); i++)
        for (int step = -1; step <= 1; step++) {
            uint64_t bits = (UINT64_C(1) << edge_powers[i]) + (uint64_t)step;
            add_edge(edges, scalar_of(type, (int64_t)bits));
            add_edge(edges, scalar_of(type, (int64_t)-bits));
        }
    // Rounded to f64 first, this lands on a tie of f32's and goes the wrong way.
    add_edge(edges, scalar_of(type, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1));
}

static void add_float_edge(EdgeValues *edges, Type type, double magnitude) {
    add_edge(edges, from_double(type, magnitude));
    add_edge(edges, from_double(type, -magnitude));
}

static void add_float_edges(EdgeValues *edges, Type type) {
    static const double magnitudes[] = {0,       0.1,          0.5,     1.5,     2.5,          3,
                                        0x1p64,  FLT_TRUE_MIN, FLT_MIN, FLT_MAX, DBL_TRUE_MIN, DBL_MIN,
                                        DBL_MAX, INFINITY,     NAN};
    for (int i = 0; i < COUNT_OF(magnitudes); i++)
        add_float_edge(edges, type, magnitudes[i]);
    for (int i = -1; i < COUNT_OF(edge_powers); i++) {
        double power = ldexp(1, i < 0 ? -1 : edge_powers[i]);
        add_float_edge(edges, type, power);
        add_float_edge(edges, type, type == PLICA_F32 ? nextafterf((float)power, 0) : nextafter(power, 0));
    }
}

EdgeValues edge_values(Type type) {
    EdgeValues edges = {0};
    (type_in(type, FLOATS) ? add_float_edges : add_integer_edges)(&edges, type);
    return edges;
}
