// Each maths function, in f32 and f64 and over its whole range, against libm's long double.
#include "tests/support/compiled.h"
#include "tests/support/dice.h"

#include <float.h>
#include <math.h>

enum { MOST_ULPS = 2, SAMPLES_PER_RANGE = 1500, LONE_SAMPLES = 200 };

// glibc's powl(-inf, -2^63) is inf, where C says 0. A power of an infinity is exact in a double.
static long double power(long double x, long double y) {
    return isinf(x) ? pow((double)x, (double)y) : powl(x, y);
}

// The powers that the compiler writes out.
#define FIXED_POWERS(X) \
    X(inverse, -1) X(inverse_root, -0.5) X(root, 0.5) X(root_cubed, 1.5) X(square, 2) X(cube, 3) X(fourth, 4)
#define POWER_FUNCTION(name, exponent)       \
    static long double name(long double x) { \
        return power(x, exponent);           \
    }
#define POWER_ROW(name, exponent) {"(|v| pow(v, " #exponent "))", name},
FIXED_POWERS(POWER_FUNCTION)

static const struct MathsFunction {
    const char *name;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
} functions[] = {{"sqrt", sqrtl},      {"cbrt", cbrtl},         {"exp", expl},           {"exp2", exp2l},
                 {"expm1", expm1l},    {"log", logl},           {"log2", log2l},         {"log10", log10l},
                 {"log1p", log1pl},    {"sin", sinl},           {"cos", cosl},           {"tan", tanl},
                 {"asin", asinl},      {"acos", acosl},         {"atan", atanl},         {"sinh", sinhl},
                 {"cosh", coshl},      {"tanh", tanhl},         {"asinh", asinhl},       {"acosh", acoshl},
                 {"atanh", atanhl},    {"erf", erfl},           {"erfc", erfcl},         {"lgamma", lgammal},
                 {"pow", NULL, power}, {"atan2", NULL, atan2l}, {"hypot", NULL, hypotl}, FIXED_POWERS(POWER_ROW)};

typedef struct MathsFunction MathsFunction;

typedef struct Format {
    Type type;
    int digits, lowest_exponent, exponent_limit; // the smallest value is 2^lowest_exponent; 2^exponent_limit overflows
} Format;

static const Format formats[] = {
    {PLICA_F32, FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG, FLT_MAX_EXP},
    {PLICA_F64, DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG, DBL_MAX_EXP},
};

// ---- Samples ----

typedef struct Sample {
    double x, y;
} Sample;

typedef struct Sampler {
    Format format;
    Dice dice;
    LIST(Sample) samples;
} Sampler;

static double roll_fraction(Sampler *s) {
    return ldexp((double)(roll_bits(&s->dice) >> 11), -53);
}

static void add_pair(Sampler *s, double x, double y) {
    PUSH(&test_arena, s->samples, ((Sample){x, y}));
}

static void add_both_signs(Sampler *s, double x) {
    add_pair(s, x, 0);
    add_pair(s, -x, 0);
}

static void add_every_exponent(Sampler *s) {
    int each = s->format.type == PLICA_F32 ? 16 : 3;
    for (int exponent = s->format.lowest_exponent; exponent < s->format.exponent_limit; exponent++)
        for (int i = 0; i < each; i++)
            add_both_signs(s, ldexp(1 + (i ? roll_fraction(s) : 0), exponent));
}

// The ranges where results are ordinary, and those where they overflow or become subnormal in either type.
static void add_ranges(Sampler *s) {
    static const double ranges[][2] = {{0, 1}, {1, 4}, {4, 30}, {85, 105}, {120, 152}, {700, 750}, {1015, 1080}};
    for (int range = 0; range < COUNT_OF(ranges); range++)
        for (int i = 0; i < SAMPLES_PER_RANGE; i++)
            add_both_signs(s, ranges[range][0] + (ranges[range][1] - ranges[range][0]) * roll_fraction(s));
}

// Closing in on zeros and poles, where cancellation ruins a careless method. Two are zeros of lgamma, at negative x.
static void add_delicate_points(Sampler *s) {
    static const double points[] = {1,          2,      3,      M_PI_2, M_PI,   3 * M_PI_2,         1e6 * M_PI,
                                    1e4 * M_PI, 0x1p17, 0x1p36, 0.625,  M_PI_4, 2.4570247382208006, 2.7476826467274127};
    for (int point = 0; point < COUNT_OF(points); point++)
        for (int exponent = 1; exponent <= s->format.digits; exponent++) {
            add_both_signs(s, points[point] * (1 + ldexp(roll_fraction(s), -exponent)));
            add_both_signs(s, points[point] * (1 - ldexp(roll_fraction(s), -exponent)));
        }
}

// Unrelated; of a like size; a whole number; or such that x^y is somewhere in range.
static double second_operand(Sampler *s, double x) {
    switch (roll_between(&s->dice, 0, 3)) {
    case 0: return s->samples.items[roll_between(&s->dice, 0, s->samples.count - 1)].x;
    case 1: return x * (4 * roll_fraction(s) - 2);
    case 2: return (double)roll_between(&s->dice, -40, 40);
    default: return (2.2 * roll_fraction(s) - 1.1) * s->format.exponent_limit / log2(fabs(x));
    }
}

static void add_edges(Sampler *s, bool binary) {
    EdgeValues edges = edge_values(s->format.type);
    EACH (x, edges)
        for (int i = 0; i < (binary ? edges.count : 1); i++)
            add_pair(s, as_double(s->format.type, x), as_double(s->format.type, edges.items[i]));
}

static void make_arguments(Fenced *args, Format format, bool binary) {
    Sampler s = {format};
    add_every_exponent(&s);
    add_ranges(&s);
    add_delicate_points(&s);
    EACH (sample, s.samples)
        s.samples.items[sample_at].y = binary ? second_operand(&s, sample.x) : 0;
    add_edges(&s, binary);
    plica_array doubles[] = {PLICA_FIELD(s.samples.items, x, s.samples.count),
                             PLICA_FIELD(s.samples.items, y, s.samples.count)};
    for (const plica_array *from = doubles; from < doubles + 2; from++) {
        const plica_array *to = fenced_add_vector(args, format.type, s.samples.count);
        for (int i = 0; i < s.samples.count; i++)
            set_element(to, i, scalar_convert(PLICA_F64, format.type, element_at(from, i)));
    }
}

// ---- Accuracy ----

// Infinity counts as the next value after the largest, so that an error across the edge is measured like any other.
static long double ulps_apart(Format format, long double exact, long double found) {
    if (isnan(exact) || isnan(found))
        return isnan(exact) && isnan(found) ? 0 : INFINITY;
    if (exact == 0 || isinf(exact))
        return found == exact && !signbit(found) == !signbit(exact) ? 0 : INFINITY;
    long double limit = ldexpl(1, format.exponent_limit);
    exact = fminl(fmaxl(exact, -limit), limit);
    found = fminl(fmaxl(found, -limit), limit);
    int exponent = ilogbl(exact) + 1 - format.digits;
    return ldexpl(fabsl(found - exact), exponent < format.lowest_exponent ? -format.lowest_exponent : -exponent);
}

static void check_accuracy(const MathsFunction *function, Format format, const Fenced *args,
                           const plica_array *results) {
    for (int64_t i = 0; i < results->shape[0]; i++) {
        double x = as_double(format.type, element_at(&args->items[0], i));
        double y = as_double(format.type, element_at(&args->items[1], i));
        double found = as_double(format.type, element_at(results, i));
        long double exact = function->unary ? function->unary(x) : function->binary(x, y);
        long double error = ulps_apart(format, exact, found);
        REQUIRE(error <= MOST_ULPS, "in %s, %s(%.17g%s) is %.17g, which is %.3Lg ULP from %.20Lg",
                type_name(format.type), function->name, x, function->unary ? "" : FORMAT(", %.17g", y), found, error,
                exact);
    }
}

// ---- Position ----

// Calls on `count` of the samples, drawn at random, so that each has another lane and other neighbours than before.
static void check_elsewhere(const plica_program *program, const Fenced *args, const plica_array *results, Dice *dice,
                            int64_t count) {
    Fenced drawn = {0}, expected = {0};
    const plica_array *from[] = {&args->items[0], &args->items[1], results}, *to[3];
    for (int i = 0; i < 3; i++)
        to[i] = fenced_add_vector(i < 2 ? &drawn : &expected, results->type, count);
    for (int64_t position = 0; position < count; position++) {
        int64_t sample = roll_between(dice, 0, results->shape[0] - 1);
        for (int i = 0; i < 3; i++)
            set_element(to[i], position, element_at(from[i], sample));
    }
    const char *difference = call_difference(program, &drawn, &expected, PACKED);
    REQUIRE(!difference, "the same operands gave other bits in another place: %s", difference);
    fenced_free(&drawn);
    fenced_free(&expected);
}

static void check_positions(const plica_program *program, const Fenced *args, const plica_array *results) {
    Dice dice = {0};
    check_elsewhere(program, args, results, &dice, 2 * results->shape[0] + 1);
    for (int i = 0; i < LONE_SAMPLES; i++)
        check_elsewhere(program, args, results, &dice, 1 + i % 35);
}

static void check_function(const MathsFunction *function, Format format) {
    const char *type = type_name(format.type);
    plica_program *program = must_compile(1, FORMAT("export fn f(x: %s[n], y: %s[n]) -> %s[n] { %s(%s) }", type, type,
                                                    type, function->name, function->unary ? "x" : "x, y"));
    Fenced args = {0}, results = {0};
    make_arguments(&args, format, function->binary != NULL);
    REQUIRE(call_allocating(program, &args, &results) == PLICA_OK, "%s", plica_last_error());
    check_accuracy(function, format, &args, results.items);
    check_positions(program, &args, results.items);
    fenced_free(&args);
    fenced_free(&results);
    plica_program_free(program);
}

START_TEST(accurate_anywhere) {
    int index = enter_processor(_i);
    check_function(&functions[index / COUNT_OF(formats)], formats[index % COUNT_OF(formats)]);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("maths");
    for (int i = 0; i < COUNT_OF(functions) * COUNT_OF(formats); i++) {
        const char *name = functions[i / COUNT_OF(formats)].name,
                   *type = type_name(formats[i % COUNT_OF(formats)].type);
        add_test_per_processor(suite, FORMAT("%s in %s", name, type), accurate_anywhere, i);
    }
    return run_named_tests(suite);
}
