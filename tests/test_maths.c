// Each maths function, in f32 and f64 and over its whole range: against libm's long double, and for equal bits wherever
// it is computed.
//
//     PLICA_COUNT=100 build/tests/test_maths      that many times the random samples
#include "tests/support/compiled.h"
#include "tests/support/dice.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_ULPS = 2, SAMPLES_PER_RANGE = 1500, LONE_SAMPLES = 200, CONSTANT_SAMPLES = 24 };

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
    const MathsFunction *function;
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
    static const double ranges[][2] = {{1e-38, 1.5e-38}, {0, 1},    {1, 4},     {4, 30},    {9.15, 9.25},
                                       {26.5, 26.6},     {85, 105}, {120, 152}, {700, 750}, {1015, 1080}};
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

// Whether a result rounds to zero, to a subnormal, to a normal number or to infinity.
static int class_of_result(const Sampler *s, double x) {
    long double exact = s->function->unary(x);
    return s->format.type == PLICA_F32 ? fpclassify((float)exact) : fpclassify((double)exact);
}

static double crossing_between(const Sampler *s, double near, double far) {
    for (int step = 0; step < s->format.digits; step++) {
        double middle = near + (far - near) / 2;
        *(class_of_result(s, middle) == class_of_result(s, near) ? &near : &far) = middle;
    }
    return near;
}

// The next point of a grid that is fine where results change quickly, and ends at the largest number.
static double next_grid_point(const Sampler *s, double x) {
    double largest = s->format.type == PLICA_F32 ? FLT_MAX : DBL_MAX;
    return fmin(x * (x < 2000 ? 1.01 : 2), largest);
}

// Closes in on each point where the result overflows, becomes subnormal or vanishes.
static void add_crossings(Sampler *s, int sign) {
    enum { SAMPLES_PER_DISTANCE = 8 };
    double near = 1, far = next_grid_point(s, near);
    while (near < far) {
        if (class_of_result(s, sign * near) != class_of_result(s, sign * far)) {
            double crossing = crossing_between(s, sign * near, sign * far);
            for (int i = 0; i < SAMPLES_PER_DISTANCE * s->format.digits; i++)
                add_pair(s, crossing * (1 + ldexp(2 * roll_fraction(s) - 1, -1 - i / SAMPLES_PER_DISTANCE)), 0);
        }
        near = far;
        far = next_grid_point(s, near);
    }
}

// The exponent that takes x to about 2^logarithm.
static double exponent_for(Sampler *s, double x, int logarithm) {
    double nearness = ldexp(2 * roll_fraction(s) - 1, -(int)roll_between(&s->dice, 4, s->format.digits));
    return logarithm * (1 + nearness) / log2(fabs(x));
}

// Unrelated; of a like size; a whole number or a half; or such that x^y is at an end of the range, or anywhere in it.
static double second_operand(Sampler *s, double x) {
    Format format = s->format;
    int ends[] = {format.exponent_limit, format.lowest_exponent + format.digits - 1, format.lowest_exponent - 1};
    switch (roll_between(&s->dice, 0, 5)) {
    case 0: return s->samples.items[roll_between(&s->dice, 0, s->samples.count - 1)].x;
    case 1: return x * (4 * roll_fraction(s) - 2);
    case 2: return (double)roll_between(&s->dice, -40, 40);
    case 3: return (double)roll_between(&s->dice, -4, 10) / 2;
    case 4: return exponent_for(s, x, ROLL_AMONG(&s->dice, ends));
    default: return (2.2 * roll_fraction(s) - 1.1) * s->format.exponent_limit / log2(fabs(x));
    }
}

static void add_edges(Sampler *s, bool binary) {
    EdgeValues edges = edge_values(s->format.type);
    EACH (x, edges)
        for (int i = 0; i < (binary ? edges.count : 1); i++)
            add_pair(s, as_double(s->format.type, x), as_double(s->format.type, edges.items[i]));
}

static void make_arguments(Fenced *args, const MathsFunction *function, Format format) {
    Sampler s = {function, format};
    bool binary = function->binary;
    for (int64_t round = integer_setting("PLICA_COUNT", 1); round > 0; round--) {
        add_every_exponent(&s);
        add_ranges(&s);
        add_delicate_points(&s);
        for (int sign = -1; sign <= 1 && !binary; sign += 2)
            add_crossings(&s, sign);
    }
    EACH (sample, s.samples)
        s.samples.items[sample_at].y = binary ? second_operand(&s, sample.x) : 0;
    add_pair(&s, 9.210691452026367, 0); // SLEEF's erfc of this f32 is 2.3 ULP out, which few of its neighbours are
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

// ---- Scalars ----

// Each takes one pair of samples: between kernels, and as a uniform value inside one.
static const char *const scalar_forms[] = {"$", "{ var r = x; for _ in 0..i64(x == x) + 1 { r = $; } r }"};

static void check_scalars(const char *call, const Fenced *args, const plica_array *results, const char *form) {
    Type type = results->type;
    const char *name = type_name(type), *hole = strchr(form, '$');
    plica_program *program = must_compile(1, FORMAT("export fn f(x: %s, y: %s) -> %s { %.*s%s%s }", name, name, name,
                                                    (int)(hole - form), form, call, hole + 1));
    for (int64_t i = 0; i < results->shape[0]; i++) {
        Scalar x = element_at(&args->items[0], i), y = element_at(&args->items[1], i), found = {0};
        plica_array operands[] = {plica_packed(&x, type, 0, NULL), plica_packed(&y, type, 0, NULL)};
        plica_array result = plica_packed(&found, type, 0, NULL);
        REQUIRE(plica_call(plica_function_at(program, 0), operands, 2, &result, 1) == PLICA_OK, "%s",
                plica_last_error());
        REQUIRE(same_scalar(type, found, element_at(results, i)), "%s of the scalars %s and %s is %s, not %s", form,
                scalar_text(type, x).text, scalar_text(type, y).text, scalar_text(type, found).text,
                scalar_text(type, element_at(results, i)).text);
    }
    plica_program_free(program);
}

// Untyped constants are computed in f64.
static const char *constant_text(Type type, Scalar value, bool typed) {
    const char *number = FORMAT("%.17e", as_double(type, value));
    return typed || type == PLICA_F32 ? FORMAT("%s(%s)", type_name(type), number) : number;
}

static void check_constants(const char *call, const Fenced *args, const plica_array *results) {
    Type type = results->type;
    Fenced expected = {0};
    const plica_array *wanted = fenced_add_vector(&expected, type, CONSTANT_SAMPLES);
    const char *items = "";
    Dice dice = {0};
    for (int count = 0; count < CONSTANT_SAMPLES;) {
        int64_t i = roll_between(&dice, 0, results->shape[0] - 1);
        Scalar x = element_at(&args->items[0], i), y = element_at(&args->items[1], i);
        if (!isfinite(as_double(type, x)) || !isfinite(as_double(type, y)))
            continue;
        items = FORMAT("%s%s%s({ let (x, y) = (%s, %s); %s })", items, count ? ", " : "", type_name(type),
                       constant_text(type, x, count % 2), constant_text(type, y, count % 2), call);
        set_element(wanted, count++, element_at(results, i));
    }
    plica_program *program =
        must_compile(1, FORMAT("export fn f() -> %s[%d] { [%s] }", type_name(type), CONSTANT_SAMPLES, items));
    const char *difference = call_difference(program, &(Fenced){0}, &expected, PACKED);
    REQUIRE(!difference, "constants gave other bits: %s\n%s", difference, items);
    plica_program_free(program);
    fenced_free(&expected);
}

static void check_function(const MathsFunction *function, Format format) {
    const char *type = type_name(format.type);
    const char *call = FORMAT("%s(%s)", function->name, function->unary ? "x" : "x, y");
    plica_program *program =
        must_compile(1, FORMAT("export fn f(x: %s[n], y: %s[n]) -> %s[n] { %s }", type, type, type, call));
    Fenced args = {0}, results = {0};
    make_arguments(&args, function, format);
    REQUIRE(call_allocating(program, &args, &results) == PLICA_OK, "%s", plica_last_error());
    check_accuracy(function, format, &args, results.items);
    check_positions(program, &args, results.items);
    for (int form = 0; form < COUNT_OF(scalar_forms); form++)
        check_scalars(call, &args, results.items, scalar_forms[form]);
    check_constants(call, &args, results.items);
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
