// Scalar values, and the operators on them: one row of one table each.
#ifndef PLICA_SCALAR_SCALAR_H
#define PLICA_SCALAR_SCALAR_H

#include "lib/scalar/types.h"

// A value whose type is known from elsewhere. Integers and bools are extended to 64 bits by their own signedness, and
// the bits above an f32 or an f16 are zero, so equal `u` means the same value.
typedef union Scalar {
    int64_t i;
    uint64_t u;
    float f32;
    double f64;
} Scalar;

// Sets of types, with a bit for each.
#define TYPE_BIT_IF(wanted, name, class) | ((class) == (wanted)) << PLICA_##name
#define SIGNED_BIT(name, spelling, size, class, ...) TYPE_BIT_IF(CLASS_SIGNED, name, class)
#define UNSIGNED_BIT(name, spelling, size, class, ...) TYPE_BIT_IF(CLASS_UNSIGNED, name, class)
#define FLOAT_BIT(name, spelling, size, class, ...) TYPE_BIT_IF(CLASS_FLOAT, name, class)
enum {
    BOOLS = 1 << PLICA_BOOL,
    SIGNED = 0 SCALAR_TYPES(SIGNED_BIT),
    UNSIGNED = 0 SCALAR_TYPES(UNSIGNED_BIT),
    FLOATS = 0 SCALAR_TYPES(FLOAT_BIT),
    INDICES = 1 << PLICA_I64,
    INTEGERS = SIGNED | UNSIGNED,
    NUMBERS = INTEGERS | FLOATS,
    LOGICAL = INTEGERS | BOOLS,
    ANY_TYPE = NUMBERS | BOOLS, // that the IR computes in
    HALVES = 1 << PLICA_F16,
    STORED = ANY_TYPE | HALVES,
    REALS = FLOATS | HALVES,
    COMPLEXES = 1 << PLICA_C64 | 1 << PLICA_C128,
};

static inline bool type_in(Type type, int set) {
    return set >> type & 1;
}

// The signed integer that is as wide as a float.
static inline Type integer_as_wide(Type type) {
    return type_with(CLASS_SIGNED, type_size(type));
}

enum {
    COMMUTES = 1 << 0,    // the operands may change places
    ASSOCIATES = 1 << 1,  // it may be regrouped, and has an identity
    COMPARES = 1 << 2,    // the result is a bool
    EQUATES = 1 << 3,     // it is == or !=
    ORDERS = 1 << 4,      // it is <, <=, > or >=
    BORDER = 1 << 5,      // it brings any index into range
    WIDTH_BOUND = 1 << 6, // it has no meaning for an integer of no particular width
    LIBRARY = 1 << 7,     // a maths library supplies it, under its spelling
    PRIVATE = 1 << 8,     // programs cannot name it
    LOOP = 1 << 9,        // it runs its body serially, with a state
    COLLECTIVE = 1 << 10, // it stands directly in a kernel's body, and works on all the kernel's elements together
    SINK = 1 << 11,       // it is collective, and its results belong to the region around the kernel
    CARRIES = 1 << 12,    // it is collective, and keeps a total from one element to the next
};

// Every operator is total: none can fail, so all may move freely. Operands have one type, save SELECT's condition.
// - DIV and MOD by an integer zero give an arbitrary value; a CHECK before them reports the error.
// - SHL and SHR read their count as unsigned, and shift everything out from the width up. ROTL and ROTR wrap it.
// - CAST converts and BITCAST reinterprets, to the type of their result.
// - INSIDE(i, n) is 0 <= i < n. CLAMP, MIRROR and WRAP bring any i into that range, when n > 0.
// - LINEAR(i, n, j) is i * n + j for 0 <= j < n, and QUOTIENT(k, n) and REMAINDER(k, n) undo it, for k >= 0.
//
//    name  spelling  operands  types  cost  flags
// clang-format off
#define SCALAR_OPERATORS(X)                                                        \
    X(ADD,       "+",              2, NUMBERS,  1,  COMMUTES | ASSOCIATES)         \
    X(SUB,       "-",              2, NUMBERS,  1,  0)                             \
    X(MUL,       "*",              2, NUMBERS,  1,  COMMUTES | ASSOCIATES)         \
    X(DIV,       "/",              2, NUMBERS,  8,  0)                             \
    X(MOD,       "%",              2, NUMBERS,  12, 0)                             \
    X(AND,       "&",              2, LOGICAL,  1,  COMMUTES | ASSOCIATES)         \
    X(OR,        "|",              2, LOGICAL,  1,  COMMUTES | ASSOCIATES)         \
    X(XOR,       "^",              2, LOGICAL,  1,  COMMUTES | ASSOCIATES)         \
    X(SHL,       "<<",             2, INTEGERS, 1,  0)                             \
    X(SHR,       ">>",             2, INTEGERS, 1,  0)                             \
    X(EQ,        "==",             2, ANY_TYPE, 1,  COMPARES | COMMUTES | EQUATES) \
    X(NE,        "!=",             2, ANY_TYPE, 1,  COMPARES | COMMUTES | EQUATES) \
    X(LT,        "<",              2, ANY_TYPE, 1,  COMPARES | ORDERS)             \
    X(LE,        "<=",             2, ANY_TYPE, 1,  COMPARES | ORDERS)             \
    X(GT,        ">",              2, ANY_TYPE, 1,  COMPARES | ORDERS)             \
    X(GE,        ">=",             2, ANY_TYPE, 1,  COMPARES | ORDERS)             \
    X(NEG,       "negate",         1, NUMBERS,  1,  PRIVATE)                       \
    X(NOT,       "not",            1, LOGICAL,  1,  PRIVATE)                       \
    X(ABS,       "abs",            1, NUMBERS,  1,  0)                             \
    X(MIN,       "min",            2, ANY_TYPE, 2,  COMMUTES | ASSOCIATES)         \
    X(MAX,       "max",            2, ANY_TYPE, 2,  COMMUTES | ASSOCIATES)         \
    X(POPCOUNT,  "popcount",       1, INTEGERS, 2,  WIDTH_BOUND)                   \
    X(CLZ,       "leading_zeros",  1, INTEGERS, 2,  WIDTH_BOUND)                   \
    X(CTZ,       "trailing_zeros", 1, INTEGERS, 4,  WIDTH_BOUND)                   \
    X(ROTL,      "rotate_left",    2, INTEGERS, 1,  WIDTH_BOUND)                   \
    X(ROTR,      "rotate_right",   2, INTEGERS, 1,  WIDTH_BOUND)                   \
    X(MUL_HIGH,  "mul_high",       2, INTEGERS, 6,  COMMUTES | WIDTH_BOUND)        \
    X(FLOOR,     "floor",          1, FLOATS,   1,  0)                             \
    X(CEIL,      "ceil",           1, FLOATS,   1,  0)                             \
    X(TRUNC,     "trunc",          1, FLOATS,   1,  0)                             \
    X(ROUND,     "round",          1, FLOATS,   1,  0)                             \
    X(SQRT,      "sqrt",           1, FLOATS,   10, 0)                             \
    X(COPYSIGN,  "copysign",       2, FLOATS,   1,  0)                             \
    X(FMA,       "fma",            3, FLOATS,   1,  0)                             \
    X(CBRT,      "cbrt",           1, FLOATS,   60, LIBRARY)                       \
    X(EXP,       "exp",            1, FLOATS,   25, LIBRARY)                       \
    X(EXP2,      "exp2",           1, FLOATS,   25, LIBRARY)                       \
    X(EXPM1,     "expm1",          1, FLOATS,   60, LIBRARY)                       \
    X(LOG,       "log",            1, FLOATS,   40, LIBRARY)                       \
    X(LOG2,      "log2",           1, FLOATS,   40, LIBRARY)                       \
    X(LOG10,     "log10",          1, FLOATS,   40, LIBRARY)                       \
    X(LOG1P,     "log1p",          1, FLOATS,   50, LIBRARY)                       \
    X(POW,       "pow",            2, FLOATS,   99, LIBRARY)                       \
    X(SIN,       "sin",            1, FLOATS,   50, LIBRARY)                       \
    X(COS,       "cos",            1, FLOATS,   50, LIBRARY)                       \
    X(TAN,       "tan",            1, FLOATS,   60, LIBRARY)                       \
    X(ASIN,      "asin",           1, FLOATS,   60, LIBRARY)                       \
    X(ACOS,      "acos",           1, FLOATS,   60, LIBRARY)                       \
    X(ATAN,      "atan",           1, FLOATS,   60, LIBRARY)                       \
    X(ATAN2,     "atan2",          2, FLOATS,   80, LIBRARY)                       \
    X(SINH,      "sinh",           1, FLOATS,   80, LIBRARY)                       \
    X(COSH,      "cosh",           1, FLOATS,   80, LIBRARY)                       \
    X(TANH,      "tanh",           1, FLOATS,   80, LIBRARY)                       \
    X(ASINH,     "asinh",          1, FLOATS,   99, LIBRARY)                       \
    X(ACOSH,     "acosh",          1, FLOATS,   99, LIBRARY)                       \
    X(ATANH,     "atanh",          1, FLOATS,   80, LIBRARY)                       \
    X(HYPOT,     "hypot",          2, FLOATS,   40, LIBRARY)                       \
    X(ERF,       "erf",            1, FLOATS,   99, LIBRARY)                       \
    X(ERFC,      "erfc",           1, FLOATS,   99, LIBRARY)                       \
    X(LGAMMA,    "lgamma",         1, FLOATS,   99, LIBRARY)                       \
    X(SELECT,    "select",         3, STORED,   1,  PRIVATE)                       \
    X(CAST,      "cast",           1, STORED,   1,  PRIVATE)                       \
    X(BITCAST,   "bitcast",        1, STORED,   0,  PRIVATE)                       \
    X(INSIDE,    "inside",         2, INDICES,  0,  PRIVATE | COMPARES)            \
    X(CLAMP,     "clamp",          2, INDICES,  0,  PRIVATE | BORDER)              \
    X(MIRROR,    "mirror",         2, INDICES,  0,  PRIVATE | BORDER)              \
    X(WRAP,      "wrap",           2, INDICES,  0,  PRIVATE | BORDER)              \
    X(LINEAR,    "linear",         3, INDICES,  0,  PRIVATE)                       \
    X(QUOTIENT,  "quotient",       2, INDICES,  0,  PRIVATE)                       \
    X(REMAINDER, "remainder",      2, INDICES,  0,  PRIVATE)

// The rest of the IR; ir.h describes them.
//    name  spelling  flags
#define STRUCTURAL_OPERATORS(X)                            \
    X(CONSTANT, "constant", 0)                             \
    X(DIM,      "dim",      0)                             \
    X(DECLARE,  "declare",  0)                             \
    X(READ,     "read",     0)                             \
    X(CHECK,    "check",    0)                             \
    X(PRINT,    "print",    0)                             \
    X(IF,       "if",       0)                             \
    X(FOR,      "for",      LOOP)                          \
    X(WHILE,    "while",    LOOP)                          \
    X(TEST,     "test",     0)                             \
    X(ADDRESS,  "address",  0)                             \
    X(CALL,     "call",     0)                             \
    X(EXTERN,   "extern",   0)                             \
    X(LITERAL,  "literal",  0)                             \
    X(BLANK,    "blank",    0)                             \
    X(BORROW,   "borrow",   0)                             \
    X(SORT,     "sort",     0)                             \
    X(ARGSORT,  "argsort",  0)                             \
    X(KERNEL,   "kernel",   0)                             \
    X(SCAN,     "scan",     COLLECTIVE | CARRIES)          \
    X(STORE,    "store",    COLLECTIVE | SINK)             \
    X(FOLD,     "fold",     COLLECTIVE | SINK | CARRIES)   \
    X(PERMUTE,  "permute",  COLLECTIVE | SINK)             \
    X(COMPACT,  "compact",  COLLECTIVE | SINK | CARRIES)
// clang-format on

#define OPERATOR_NAME(name, ...) OP_##name,
typedef enum Op { SCALAR_OPERATORS(OPERATOR_NAME) STRUCTURAL_OPERATORS(OPERATOR_NAME) OP_COUNT } Op;
#undef OPERATOR_NAME

typedef struct Operator {
    const char *spelling;
    int arity; // 0 for a structural operator
    int types; // of the operands
    int cost;  // in simple vector instructions, roughly
    int flags;
} Operator;

extern const Operator operators[OP_COUNT];

// Whether it has any of these flags.
static inline bool op_has(Op op, int flags) {
    return operators[op].flags & flags;
}

static inline bool is_scalar_op(Op op) {
    return operators[op].arity;
}

static inline bool is_border_op(Op op) {
    return op_has(op, BORDER);
}

// The meaning of every scalar operator. `type` is that of the last operand.
Scalar scalar_evaluate(Op op, Type type, Type result_type, const Scalar *operands);

// As the language's conversions do.
Scalar scalar_convert(Type from, Type to, Scalar value);

// `value` converted to `type`.
Scalar scalar_of(Type type, int64_t value);

// For an operator that ASSOCIATES: the value that changes no other, not even the sign of a zero.
Scalar scalar_identity(Op op, Type type);

Scalar scalar_load(Type type, const void *address);
void scalar_store(Type type, void *address, Scalar value);

typedef struct ScalarText {
    char text[32];
} ScalarText;

// The shortest text that reads back as `value`.
ScalarText scalar_text(Type type, Scalar value);

#endif
