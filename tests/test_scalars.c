// Every scalar operator and conversion on every type, against the language's rules restated in plain C.
//
// Each is tried compiled, with operands that vary, are uniform or are constants, since each takes other instructions;
// and in scalar_evaluate(), which the interpreter relies on.
#include "tests/support/compiled.h"
#include "tests/support/dice.h"

#include <tgmath.h>

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

enum { OPERANDS = 3, RANDOM_SAMPLES = 4001 };

// ---- Integers: exact arithmetic on their values, cut down at the end ----

static int width_of(Type type) {
    return type == PLICA_BOOL ? 1 : 8 * type_size(type);
}

static Wide value_of(Type type, Scalar x) {
    return type_in(type, SIGNED) ? (Wide)x.i : (Wide)x.u;
}

static Scalar cut_to(Type type, Wide value) {
    Wide range = (Wide)1 << width_of(type), low = value & (range - 1);
    return (Scalar){.u = (uint64_t)(type_in(type, SIGNED) && low >= range / 2 ? low - range : low)};
}

static Wide times(Wide x, Wide y) {
    return (Wide)((UnsignedWide)x * (UnsignedWide)y);
}

static Wide floored_quotient(Wide x, Wide y) {
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

static Wide shifted_left(Wide x, Wide count, int width) {
    return count < 0 || count >= width ? 0 : times(x, (Wide)1 << count);
}

static Wide shifted_right(Wide x, Wide count, int width) {
    return count < 0 || count >= width ? -(x < 0) : floored_quotient(x, (Wide)1 << count);
}

static Wide rotated_left(Wide x, Wide count, int width) {
    Wide result = 0;
    for (int bit = 0; bit < width; bit++)
        result |= (x >> bit & 1) << ((bit + count) % width + width) % width;
    return result;
}

static int ones(Wide x, int width) {
    return width == 0 ? 0 : (int)(x & 1) + ones(x >> 1, width - 1);
}

static int zeros_from(Wide x, int first, int step, int width) {
    int count = 0;
    while (count < width && !(x >> (first + count * step) & 1))
        count++;
    return count;
}

enum { SAME = 0, COMPOUND = OP_COUNT };

//    name  Plica  types  result  operator  C
// clang-format off
#define COMPARISONS(X, types)                                \
    X(equal,     "x == y", types, PLICA_BOOL, OP_EQ, x == y) \
    X(unequal,   "x != y", types, PLICA_BOOL, OP_NE, x != y) \
    X(less,      "x < y",  types, PLICA_BOOL, OP_LT, x < y)  \
    X(at_most,   "x <= y", types, PLICA_BOOL, OP_LE, x <= y) \
    X(greater,   "x > y",  types, PLICA_BOOL, OP_GT, x > y)  \
    X(at_least,  "x >= y", types, PLICA_BOOL, OP_GE, x >= y)

#define UNLESS_ZERO(text) "if y == 0 { y } else { " text " }"

#define INTEGER_RULES(X)                                                                                              \
    COMPARISONS(X, LOGICAL)                                                                                           \
    X(add,        "x + y",                        INTEGERS, SAME, OP_ADD,      x + y)                                 \
    X(subtract,   "x - y",                        INTEGERS, SAME, OP_SUB,      x - y)                                 \
    X(multiply,   "x * y",                        INTEGERS, SAME, OP_MUL,      times(x, y))                           \
    X(divide,     UNLESS_ZERO("x / y"),           INTEGERS, SAME, OP_DIV,      y ? x / y : 0)                         \
    X(remainder,  UNLESS_ZERO("x % y"),           INTEGERS, SAME, OP_MOD,      y ? x % y : 0)                         \
    X(unguarded,  "x / (y | 1)",                  INTEGERS, SAME, COMPOUND,    x / (y | 1))                           \
    X(floor_div,  UNLESS_ZERO("floor_div(x, y)"), INTEGERS, SAME, COMPOUND,    y ? floored_quotient(x, y) : 0)        \
    X(floor_mod,  UNLESS_ZERO("floor_mod(x, y)"), INTEGERS, SAME, COMPOUND,    y ? x - y * floored_quotient(x, y) : 0) \
    X(negate,     "-x",                           INTEGERS, SAME, OP_NEG,      -x)                                    \
    X(abs,        "abs(x)",                       INTEGERS, SAME, OP_ABS,      x < 0 ? -x : x)                        \
    X(sign,       "sign(x)",                      INTEGERS, SAME, COMPOUND,    (x > 0) - (x < 0))                     \
    X(min,        "min(x, y)",                    LOGICAL,  SAME, OP_MIN,      x < y ? x : y)                         \
    X(max,        "max(x, y)",                    LOGICAL,  SAME, OP_MAX,      x < y ? y : x)                         \
    X(and,        "x & y",                        LOGICAL,  SAME, OP_AND,      x & y)                                 \
    X(or,         "x | y",                        LOGICAL,  SAME, OP_OR,       x | y)                                 \
    X(xor,        "x ^ y",                        LOGICAL,  SAME, OP_XOR,      x ^ y)                                 \
    X(complement, "~x",                           INTEGERS, SAME, OP_NOT,      ~x)                                    \
    X(not,        "!x",                           BOOLS,    SAME, OP_NOT,      !x)                                    \
    X(both,       "x && y",                       BOOLS,    SAME, COMPOUND,    x && y)                                \
    X(either,     "x || y",                       BOOLS,    SAME, COMPOUND,    x || y)                                \
    X(choose,     "if x < y { z } else { x }",    LOGICAL,  SAME, COMPOUND,    x < y ? z : x)                         \
    X(left,       "x << y",                       INTEGERS, SAME, OP_SHL,      shifted_left(x, y, width))             \
    X(right,      "x >> y",                       INTEGERS, SAME, OP_SHR,      shifted_right(x, y, width))            \
    X(by_i8,      "x << i8(y)",                   INTEGERS, SAME, COMPOUND,    shifted_left(x, (int8_t)y, width))     \
    X(by_u64,     "x >> u64(y) * 8",              INTEGERS, SAME, COMPOUND,                                           \
      shifted_right(x, (uint64_t)y * 8, width))                                                                       \
    X(rotate,     "rotate_left(x, y)",            INTEGERS, SAME, OP_ROTL,     rotated_left(x, y, width))             \
    X(unrotate,   "rotate_right(x, y)",           INTEGERS, SAME, OP_ROTR,     rotated_left(x, -y, width))            \
    X(popcount,   "popcount(x)",                  INTEGERS, SAME, OP_POPCOUNT, ones(x, width))                        \
    X(leading,    "leading_zeros(x)",             INTEGERS, SAME, OP_CLZ,      zeros_from(x, width - 1, -1, width))   \
    X(trailing,   "trailing_zeros(x)",            INTEGERS, SAME, OP_CTZ,      zeros_from(x, 0, 1, width))            \
    X(mul_high,   "mul_high(x, y)",               INTEGERS, SAME, OP_MUL_HIGH, times(x, y) >> width)

// ---- Floats: C's own operators, at the operands' precision ----

#define EITHER_NAN (isnan(x) || isnan(y))
#define OVERSHOOTS (fmod(x, y) != 0 && (fmod(x, y) < 0) != (y < 0))

// Python divides what is left once the remainder is taken off, and rounds that to the nearest whole number.
#define WHOLE_QUOTIENT ((x - fmod(x, y)) / y - OVERSHOOTS)
#define PYTHON_QUOTIENT (floor(WHOLE_QUOTIENT) + (WHOLE_QUOTIENT - floor(WHOLE_QUOTIENT) > 0.5))

// Adding zero hides the sign of a zero, where the language does not say what it is.
#define FLOAT_RULES(X)                                                                                                \
    COMPARISONS(X, FLOATS)                                                                                            \
    X(add,       "x + y",                     FLOATS, SAME,       OP_ADD,      x + y)                                 \
    X(subtract,  "x - y",                     FLOATS, SAME,       OP_SUB,      x - y)                                 \
    X(multiply,  "x * y",                     FLOATS, SAME,       OP_MUL,      x * y)                                 \
    X(divide,    "x / y",                     FLOATS, SAME,       OP_DIV,      x / y)                                 \
    X(remainder, "x % y",                     FLOATS, SAME,       OP_MOD,      fmod(x, y))                            \
    X(floor_div, "floor_div(x, y) + 0",       FLOATS, SAME,       COMPOUND,    (y == 0 ? x / y : PYTHON_QUOTIENT) + 0) \
    X(floor_mod, "floor_mod(x, y)",           FLOATS, SAME,       COMPOUND,                                           \
      fmod(x, y) == 0 ? copysign(x - x, y) : OVERSHOOTS ? fmod(x, y) + y : fmod(x, y))                                \
    X(unfused,   "x * y + z",                 FLOATS, SAME,       COMPOUND,    x * y + z)                             \
    X(fused,     "fma(x, y, z)",              FLOATS, SAME,       OP_FMA,      fma(x, y, z))                          \
    X(residue,   "fma(x, y, -(x * y))",       FLOATS, SAME,       COMPOUND,    fma(x, y, -(x * y)))                   \
    X(negate,    "-x",                        FLOATS, SAME,       OP_NEG,      -x)                                    \
    X(abs,       "abs(x)",                    FLOATS, SAME,       OP_ABS,      fabs(x))                               \
    X(sign,      "sign(x) + 0",               FLOATS, SAME,       COMPOUND,    isnan(x) ? x : (x > 0) - (x < 0))      \
    X(min,       "min(x, y)",                 FLOATS, SAME,       OP_MIN,                                             \
      EITHER_NAN ? NAN : x == y ? (signbit(x) ? x : y) : fmin(x, y))                                                  \
    X(max,       "max(x, y)",                 FLOATS, SAME,       OP_MAX,                                             \
      EITHER_NAN ? NAN : x == y ? (signbit(x) ? y : x) : fmax(x, y))                                                  \
    X(floor,     "floor(x)",                  FLOATS, SAME,       OP_FLOOR,    floor(x))                              \
    X(ceil,      "ceil(x)",                   FLOATS, SAME,       OP_CEIL,     ceil(x))                               \
    X(trunc,     "trunc(x)",                  FLOATS, SAME,       OP_TRUNC,    trunc(x))                              \
    X(round,     "round(x)",                  FLOATS, SAME,       OP_ROUND,    rint(x))                               \
    X(sqrt,      "sqrt(x)",                   FLOATS, SAME,       OP_SQRT,     sqrt(x))                               \
    X(copysign,  "copysign(x, y)",            FLOATS, SAME,       OP_COPYSIGN, copysign(x, y))                        \
    X(bits,      "from_bits(to_bits(x) << 1 >> 1)", FLOATS, SAME, COMPOUND,    fabs(x))                               \
    X(choose,    "if x < y { z } else { x }", FLOATS, SAME,       COMPOUND,    x < y ? z : x)                         \
    X(is_nan,    "is_nan(x)",                 FLOATS, PLICA_BOOL, COMPOUND,    isnan(x) != 0)                         \
    X(is_inf,    "is_inf(x)",                 FLOATS, PLICA_BOOL, COMPOUND,    isinf(x) != 0)                         \
    X(is_finite, "is_finite(x)",              FLOATS, PLICA_BOOL, COMPOUND,    isfinite(x) != 0)
// clang-format on

// A long double holds every value of every type exactly, so this rounds only once.
static Scalar from_exact(Type type, long double value) {
    Scalar result = {0};
    long double top = ldexpl(1, width_of(type) - type_in(type, SIGNED)), bottom = type_in(type, SIGNED) ? -top : 0;
    if (type == PLICA_F32)
        result.f32 = (float)value;
    else if (type == PLICA_F64)
        result.f64 = (double)value;
    else if (type == PLICA_BOOL)
        result.u = value != 0;
    else if (!isnan(value))
        result = cut_to(type, (Wide)fminl(fmaxl(value, bottom), top - 1));
    return result;
}

static Scalar conversion(Type type, Type result, const Scalar *x) {
    if (type_in(type, FLOATS))
        return from_exact(result, type == PLICA_F32 ? x->f32 : x->f64);
    Wide value = value_of(type, *x);
    return type_in(result, INTEGERS) ? cut_to(result, value) : from_exact(result, (long double)value);
}

// ---- The rules as a table ----

typedef struct Rule {
    const char *text;
    int types;
    Type result;
    int op;
    Scalar (*apply)(Type type, Type result, const Scalar *operands);
} Rule;

typedef LIST(Rule) Rules;

#define MAYBE_UNUSED __attribute__((unused))

#define INTEGER_FUNCTION(name, text, types, result_type, op, expression)                                   \
    static Scalar integer_##name(Type type, Type result, const Scalar *in) {                               \
        MAYBE_UNUSED Wide x = value_of(type, in[0]), y = value_of(type, in[1]), z = value_of(type, in[2]); \
        MAYBE_UNUSED int width = width_of(type);                                                           \
        return cut_to(result, expression);                                                                 \
    }

#define FLOAT_FUNCTION(name, text, types, result_type, op, expression)      \
    static Scalar float_##name(Type type, Type result, const Scalar *in) {  \
        if (type == PLICA_F32) {                                            \
            MAYBE_UNUSED float x = in[0].f32, y = in[1].f32, z = in[2].f32; \
            return from_exact(result, expression);                          \
        }                                                                   \
        MAYBE_UNUSED double x = in[0].f64, y = in[1].f64, z = in[2].f64;    \
        return from_exact(result, expression);                              \
    }

#define INTEGER_ROW(name, text, types, result, op, expression) {text, types, (Type)result, op, integer_##name},
#define FLOAT_ROW(name, text, types, result, op, expression) {text, types, (Type)result, op, float_##name},

INTEGER_RULES(INTEGER_FUNCTION)
FLOAT_RULES(FLOAT_FUNCTION)
static const Rule all_rules[] = {INTEGER_RULES(INTEGER_ROW) FLOAT_RULES(FLOAT_ROW)};

static Rules rules_for(Type type) {
    Rules rules = {0};
    for (int i = 0; i < COUNT_OF(all_rules); i++) {
        Rule rule = all_rules[i];
        rule.result = rule.result ? rule.result : type;
        if (type_in(type, rule.types))
            PUSH(&test_arena, rules, rule);
    }
    for (Type to = PLICA_BOOL; to <= PLICA_F64; to++)
        PUSH(&test_arena, rules, ((Rule){FORMAT("%s(x)", type_name(to)), ANY_TYPE, to, OP_CAST, conversion}));
    return rules;
}

// ---- Samples ----

static void add_operands(Fenced *args, Type type, int64_t count) {
    for (int i = 0; i < OPERANDS; i++)
        fenced_add_vector(args, type, count);
}

static void operands_at(const Fenced *args, int64_t position, Scalar *operands) {
    for (int i = 0; i < OPERANDS; i++)
        operands[i] = element_at(&args->items[i], position);
}

// Of every magnitude, so that quotients and shifts are not nearly all trivial.
static Scalar roll_operand(Dice *dice, Type type) {
    if (one_in(dice, 3))
        return roll_any_value(dice, type);
    Wide value = (int64_t)roll_bits(dice);
    value >>= roll_between(dice, 0, 63);
    return type_in(type, FLOATS) ? from_exact(type, (long double)value / 1024) : cut_to(type, value);
}

static void fill_randomly(const Fenced *args) {
    Dice dice = {1};
    for (const plica_array *array = args->items; array < args->items + args->count; array++)
        for (int64_t i = 0; i < array->shape[0]; i++)
            set_element(array, i, roll_operand(&dice, array->type));
}

// Every pair of edge values, and then random ones.
static void make_pairs(Fenced *args, Type type) {
    EdgeValues edges = edge_values(type);
    add_operands(args, type, edges.count * edges.count + RANDOM_SAMPLES);
    fill_randomly(args);
    for (int i = 0; i < edges.count * edges.count; i++) {
        set_element(&args->items[0], i, edges.items[i % edges.count]);
        set_element(&args->items[1], i, edges.items[i / edges.count]);
    }
}

// One of x and y is `value` throughout, and the other is every edge value and a few random ones.
static void make_fixed(Fenced *args, Type type, EdgeValues edges, int fixed, Scalar value) {
    add_operands(args, type, edges.count + 37);
    fill_randomly(args);
    for (int i = 0; i < args->items[fixed].shape[0]; i++)
        set_element(&args->items[fixed], i, value);
    EACH (edge, edges)
        set_element(&args->items[1 - fixed], edge_at, edge);
}

// ---- Checking ----

static void check_value(const Rule *rule, Type type, const Scalar *operands, Scalar found) {
    Scalar expected = rule->apply(type, rule->result, operands);
    REQUIRE(same_scalar(rule->result, expected, found), "%s is %s, not %s, for %s x = %s, y = %s, z = %s", rule->text,
            scalar_text(rule->result, found).text, scalar_text(rule->result, expected).text, type_name(type),
            scalar_text(type, operands[0]).text, scalar_text(type, operands[1]).text,
            scalar_text(type, operands[2]).text);
}

// One program for all the rules, with x and y as given.
static plica_program *compile_rules(Rules rules, Type type, const char *x, const char *y) {
    const char *types = "", *values = "", *name = type_name(type);
    EACH (rule, rules) {
        types = FORMAT("%s%s, ", types, type_name(rule.result));
        values = FORMAT("%s%s, ", values, rule.text);
    }
    return must_compile(1, FORMAT("export fn rules(a: %s[n], b: %s[n], c: %s[n]) -> (%s)[n] {\n"
                                  "    generate(n, |i| { let (x, y, z) = (%s, %s, c[i]); (%s) })\n"
                                  "}",
                                  name, name, name, types, x, y, values));
}

// Frees `args`.
static void check_compiled(const plica_program *program, Rules rules, Fenced *args) {
    Fenced results = {0};
    REQUIRE(call_allocating(program, args, &results) == PLICA_OK, "%s", plica_last_error());
    for (int64_t i = 0; i < args->items[0].shape[0]; i++) {
        Scalar operands[OPERANDS];
        operands_at(args, i, operands);
        EACH (rule, rules)
            check_value(&rule, args->items[0].type, operands, element_at(&results.items[rule_at], i));
    }
    fenced_free(&results);
    fenced_free(args);
}

START_TEST(varying_operands) {
    Type type = (Type)enter_processor(_i);
    Rules rules = rules_for(type);
    plica_program *program = compile_rules(rules, type, "a[i]", "b[i]");
    Fenced args = {0};
    make_pairs(&args, type);
    check_compiled(program, rules, &args);
    plica_program_free(program);
}
END_TEST

// Operand `fixed` is `text`, which stands for each of `values` in turn.
static void check_fixed(Type type, int fixed, const char *text, EdgeValues values) {
    Rules rules = rules_for(type);
    EdgeValues edges = edge_values(type);
    plica_program *program = compile_rules(rules, type, fixed == 0 ? text : "a[i]", fixed == 1 ? text : "b[i]");
    EACH (value, values) {
        Fenced args = {0};
        make_fixed(&args, type, edges, fixed, value);
        check_compiled(program, rules, &args);
    }
    plica_program_free(program);
}

START_TEST(uniform_operands) {
    Type type = (Type)enter_processor(_i);
    check_fixed(type, 0, "a[0]", edge_values(type));
    check_fixed(type, 1, "b[0]", edge_values(type));
}
END_TEST

static void check_constant(Type type, int fixed, int constant) {
    Scalar value = conversion(PLICA_I64, type, &(Scalar){.i = constant});
    check_fixed(type, fixed, FORMAT("%s(%d)", type_name(type), constant), (EdgeValues){&value, 1});
}

// These are the constants that tempt a simplifier.
START_TEST(constant_operands) {
    static const int constants[] = {0, 1, -1, 7, 8};
    for (int i = 0; i < COUNT_OF(constants); i++)
        check_constant((Type)_i, 1, constants[i]);
    check_constant((Type)_i, 0, 0);
    check_constant((Type)_i, 0, 1);
}
END_TEST

// The IR leaves division by an integer zero to a CHECK.
static bool is_evaluated(const Rule *rule, Type type, const Scalar *operands) {
    bool divides = rule->op == OP_DIV || rule->op == OP_MOD;
    return rule->op != COMPOUND && !(divides && type_in(type, INTEGERS) && operands[1].u == 0);
}

START_TEST(evaluator) {
    Type type = (Type)_i;
    Rules rules = rules_for(type);
    Fenced args = {0};
    make_pairs(&args, type);
    for (int64_t i = 0; i < args.items[0].shape[0]; i++) {
        Scalar operands[OPERANDS];
        operands_at(&args, i, operands);
        EACH (rule, rules)
            if (is_evaluated(&rule, type, operands))
                check_value(&rule, type, operands, scalar_evaluate((Op)rule.op, type, rule.result, operands));
    }
    fenced_free(&args);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("scalars");
    for (Type type = PLICA_BOOL; type <= PLICA_F64; type++) {
        add_named_test(suite, FORMAT("%s evaluated", type_name(type)), evaluator, type);
        add_test_per_processor(suite, FORMAT("%s varying", type_name(type)), varying_operands, type);
        add_test_per_processor(suite, FORMAT("%s uniform", type_name(type)), uniform_operands, type);
        add_named_test(suite, FORMAT("%s constant", type_name(type)), constant_operands, type);
    }
    return run_named_tests(suite);
}
