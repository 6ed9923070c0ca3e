#include "jit/symbols.h"

#include "lib/base/list.h"
#include "lib/ir/scalar.h"

#include <math.h>
#include <string.h>

// SLEEF's header declares a vector function only when the compiler targets its instruction set, and only their
// addresses are needed here.
// clang-format off
#define SLEEF_FUNCTIONS(X, shape, isa, family)                                                                 \
    X(cbrt, shape, u10, isa) X(exp, shape, u10, isa) X(exp2, shape, u10, isa) X(expm1, shape, u10, isa)        \
    X(log, shape, u10, isa) X(log2, shape, u10, isa) X(log10, shape, u10, isa) X(log1p, shape, u10, isa)       \
    X(pow, shape, u10, isa) X(family##sin, shape, u10, isa) X(family##cos, shape, u10, isa)                    \
    X(family##tan, shape, u10, isa) X(asin, shape, u10, isa) X(acos, shape, u10, isa) X(atan, shape, u10, isa) \
    X(atan2, shape, u10, isa) X(sinh, shape, u10, isa) X(cosh, shape, u10, isa) X(tanh, shape, u10, isa)       \
    X(asinh, shape, u10, isa) X(acosh, shape, u10, isa) X(atanh, shape, u10, isa) X(hypot, shape, u05, isa)    \
    X(erf, shape, u10, isa) X(erfc, shape, u15, isa) X(lgamma, shape, u10, isa) X(fmod, shape, , isa)

#if defined(__x86_64__)
#define SLEEF_SYMBOLS(X)                                                    \
    SLEEF_FUNCTIONS(X, f4, sse4, cinz_) SLEEF_FUNCTIONS(X, d2, sse4, cinz_) \
    SLEEF_FUNCTIONS(X, f8, avx2, finz_) SLEEF_FUNCTIONS(X, d4, avx2, finz_) \
    SLEEF_FUNCTIONS(X, f16, avx512f, finz_) SLEEF_FUNCTIONS(X, d8, avx512f, finz_)
#else
#define SLEEF_SYMBOLS(X) SLEEF_FUNCTIONS(X, f4, advsimd, finz_) SLEEF_FUNCTIONS(X, d2, advsimd, finz_)
#endif

#define SYMBOL(name) {#name, (void (*)(void))(name)},
#define SLEEF_DECLARATION(name, shape, accuracy, isa) void Sleef_##name##shape##_##accuracy##isa(void);
#define SLEEF_SYMBOL(name, shape, accuracy, isa) SYMBOL(Sleef_##name##shape##_##accuracy##isa)

SLEEF_SYMBOLS(SLEEF_DECLARATION)

static double plica_evaluate(int32_t op, double x, double y) {
    return scalar_evaluate((Op)op, PLICA_F64, PLICA_F64, (Scalar[]){{.f64 = x}, {.f64 = y}}).f64;
}

const Symbol symbols[] = {
    SLEEF_SYMBOLS(SLEEF_SYMBOL)
    SYMBOL(plica_evaluate)
    // What LLVM itself may call.
    SYMBOL(fma) SYMBOL(fmaf) SYMBOL(memcpy) SYMBOL(memmove) SYMBOL(memset)
};
// clang-format on

const int symbol_count = COUNT_OF(symbols);
