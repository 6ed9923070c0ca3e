// Runs the formulas of lib/maths/ on known operands. Their operators are exactly rounded, so the scalar evaluator does
// those; this file supplies the rest of what a kernel would use.
#include "jit/scalar_maths.h"

#include "jit/target/symbols.h"
#include "jit/target/target.h"
#include "lib/base/processor.h"

#include <math.h>

typedef struct ProcessorMaths {
    Maths maths;
    Isa isa;
} ProcessorMaths;

typedef struct Evaluation {
    Formula formula;
    Isa isa;
} Evaluation;

static double as_double(Quantity x) {
    return scalar_convert(x.type, PLICA_F64, x.value).f64;
}

static Quantity rounded_to(Type type, double value) {
    return known_quantity(type, scalar_convert(PLICA_F64, type, (Scalar){.f64 = value}));
}

// ---- The library ----

// Defines a function that calls one of SLEEF's with a word repeated through each register, and returns the first word
// of its result. A register is passed in the same way whatever it holds, and a spare operand is ignored.
#define DEFINE_VECTOR_CALL(name, bytes, attribute)                                                   \
    __attribute__((attribute)) static uint64_t name(AnyFunction *function, uint64_t x, uint64_t y) { \
        typedef uint64_t Words __attribute__((vector_size(bytes)));                                  \
        return ((Words(*)(Words, Words))function)((Words){0} + x, (Words){0} + y)[0];                \
    }

DEFINE_VECTOR_CALL(call_with_16_bytes, 16, nothrow)
#if defined(__x86_64__)
DEFINE_VECTOR_CALL(call_with_32_bytes, 32, target("avx2"))
DEFINE_VECTOR_CALL(call_with_64_bytes, 64, target("avx512f"))
#endif

static uint64_t call_with_registers(Isa isa, AnyFunction *function, uint64_t x, uint64_t y) {
    switch (isa) {
#if defined(__x86_64__)
    case ISA_AVX512: return call_with_64_bytes(function, x, y);
    case ISA_AVX2: return call_with_32_bytes(function, x, y);
#endif
    default: return call_with_16_bytes(function, x, y);
    }
}

static uint64_t filled_word(Quantity x) {
    return x.type == PLICA_F32 ? x.value.u << 32 | x.value.u : x.value.u;
}

static Quantity call_sleef(Formula *f, const Application *a) {
    Isa isa = ((Evaluation *)f)->isa;
    Type type = a->x.type;
    uint64_t word = call_with_registers(isa, sleef_address(isa, a->op, type), filled_word(a->x), filled_word(a->y));
    return known_quantity(type, scalar_load(type, &word));
}

static Quantity evaluate_exactly(Formula *f, const Application *a) {
    (void)f;
    Type type = a->x.type;
    return known_quantity(type, scalar_evaluate(a->op, type, type, (Scalar[]){a->x.value, a->y.value}));
}

// ---- AVX-512's own instructions ----

static Quantity look_up(Formula *f, const double *table, Quantity index) {
    (void)f;
    return rounded_to(index.type, table[index.value.u % TABLE_LENGTH]);
}

static double scale(double x, double exponent) {
    enum { PAST_ANY_RANGE = 4096 };
    if (isnan(exponent))
        return exponent;
    return ldexp(x, exponent > PAST_ANY_RANGE ? PAST_ANY_RANGE : (int)floor(fmax(exponent, -PAST_ANY_RANGE)));
}

static double fraction(double x) {
    if (x < 0)
        return -NAN;
    return x == 0 || isinf(x) ? 1 : 2 * frexp(x, &(int){0});
}

static Quantity native(Formula *f, Native instruction, Quantity x, Quantity y) {
    (void)f;
    switch (instruction) {
    case NATIVE_SCALE: return rounded_to(x.type, scale(as_double(x), as_double(y)));
    case NATIVE_FRACTION: return rounded_to(x.type, fraction(as_double(x)));
    case NATIVE_EXPONENT: return rounded_to(x.type, logb(as_double(x)));
    default: return rounded_to(x.type, copysign(fmin(fabs(as_double(x)), as_double(y)), as_double(x)));
    }
}

// ---- Any function ----

static plica_status evaluate(const Maths *maths, Op op, Type type, Scalar x, Scalar y, Scalar *result) {
    const Emitter target = {.isa = ((const ProcessorMaths *)maths)->isa};
    Evaluation evaluation = {{instruction_sets[target.isa].has_fma, looks_up_natively(&target),
                              .call_library = call_sleef, .evaluate_exactly = evaluate_exactly, .look_up = look_up,
                              .native = native},
                             target.isa};
    *result = apply_formula(&evaluation.formula, op, known_quantity(type, x), known_quantity(type, y)).value;
    return PLICA_OK;
}

#if defined(__x86_64__)
// For a processor too old for SLEEF. It runs no kernel that a result could disagree with.
static plica_status evaluate_plainly(const Maths *maths, Op op, Type type, Scalar x, Scalar y, Scalar *result) {
    (void)maths;
    *result = scalar_evaluate(op, type, type, (Scalar[]){x, y});
    return PLICA_OK;
}
#endif

const Maths *processor_maths(const char *cpu) {
#if defined(__x86_64__)
    static const Maths plain = {evaluate_plainly};
    if (!processor_has(EXTENSIONS_SSE4))
        return &plain;
#endif
    static const ProcessorMaths all[] = {[ISA_SSE] = {{evaluate}, ISA_SSE},
                                         [ISA_AVX2] = {{evaluate}, ISA_AVX2},
                                         [ISA_AVX512] = {{evaluate}, ISA_AVX512},
                                         [ISA_NEON] = {{evaluate}, ISA_NEON}};
    Isa isa;
    find_level(cpu, &isa);
    return &all[isa].maths;
}
