// Each maths function is written once, as a formula of exactly rounded operations and calls of a vector library. Run on
// unknown operands, a formula emits a kernel's code. Run on known ones, it computes the very bits that this code would.
#ifndef PLICA_MATHS_FORMULA_H
#define PLICA_MATHS_FORMULA_H

#include "lib/scalar/scalar.h"

// A scalar that is known now, or else a back end's handle for one, in any number of lanes.
typedef struct Quantity {
    Type type;
    bool known;
    union {
        Scalar value;
        void *handle;
    };
} Quantity;

// A LIBRARY operator, or MOD on floats, with its operands. `y` repeats `x` if there is one.
typedef struct Application {
    Op op;
    Quantity x, y;
    Quantity usual; // for a method that replaces the result in a few lanes: what the others have
} Application;

// The instructions of a processor that has tables; jit/target/target.h defines each. CONFINE's limit is known.
typedef enum Native { NATIVE_SCALE, NATIVE_FRACTION, NATIVE_EXPONENT, NATIVE_CONFINE } Native;

enum { TABLE_LENGTH = 16 };

typedef struct Formula Formula;
typedef Quantity Method(Formula *f, const Application *a);

// A back end, which puts this first in its own state.
struct Formula {
    bool has_fma, has_tables;

    // A scalar operator, of which at least one operand is unknown. There are always three, the last repeated.
    Quantity (*operate)(Formula *f, Op op, Type type, const Quantity *operands);

    // What `method` gives where `condition` holds, which is seldom, and `a->usual` elsewhere.
    Quantity (*rarely)(Formula *f, Quantity condition, Method *method, const Application *a);

    Method *call_library;
    Method *evaluate_exactly; // slowly, by scalar_evaluate(); NULL if the library is not SLEEF, whose faults this mends

    // Only if it `has_tables`. The lowest bits of `index` name the entry.
    Quantity (*look_up)(Formula *f, const double *table, Quantity index);
    Quantity (*native)(Formula *f, Native instruction, Quantity x, Quantity y);
};

static inline Quantity known_quantity(Type type, Scalar value) {
    return (Quantity){type, true, .value = value};
}

static inline Quantity unknown_quantity(Type type, void *handle) {
    return (Quantity){type, false, .handle = handle};
}

Quantity apply_formula(Formula *f, Op op, Quantity x, Quantity y);

// Whether pow() of this exponent is a few multiplications, divisions and roots; and if so, those. They need only
// `operate`.
bool is_short_exponent(double exponent);
Quantity short_power(Formula *f, Quantity x, double exponent);

#endif
