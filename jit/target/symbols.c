#include "jit/target/symbols.h"

#include "lib/base/list.h"

#include <math.h>
#include <string.h>

// These names are in both SLEEF 3 and SLEEF 4, which has neither the suffix sse4 nor the prefixes finz_ and cinz_.
// clang-format off
#define SLEEF_FUNCTIONS(X, ...)                                           \
    X(CBRT, cbrt, u10, __VA_ARGS__)    X(EXP, exp, u10, __VA_ARGS__)      \
    X(EXP2, exp2, u10, __VA_ARGS__)    X(EXPM1, expm1, u10, __VA_ARGS__)  \
    X(LOG, log, u10, __VA_ARGS__)      X(LOG2, log2, u10, __VA_ARGS__)    \
    X(LOG10, log10, u10, __VA_ARGS__)  X(LOG1P, log1p, u10, __VA_ARGS__)  \
    X(POW, pow, u10, __VA_ARGS__)      X(SIN, sin, u10, __VA_ARGS__)      \
    X(COS, cos, u10, __VA_ARGS__)      X(TAN, tan, u10, __VA_ARGS__)      \
    X(ASIN, asin, u10, __VA_ARGS__)    X(ACOS, acos, u10, __VA_ARGS__)    \
    X(ATAN, atan, u10, __VA_ARGS__)    X(ATAN2, atan2, u10, __VA_ARGS__)  \
    X(SINH, sinh, u10, __VA_ARGS__)    X(COSH, cosh, u10, __VA_ARGS__)    \
    X(TANH, tanh, u10, __VA_ARGS__)    X(ASINH, asinh, u10, __VA_ARGS__)  \
    X(ACOSH, acosh, u10, __VA_ARGS__)  X(ATANH, atanh, u10, __VA_ARGS__)  \
    X(HYPOT, hypot, u05, __VA_ARGS__)  X(ERF, erf, u10, __VA_ARGS__)      \
    X(ERFC, erfc, u15, __VA_ARGS__)    X(LGAMMA, lgamma, u10, __VA_ARGS__)\
    X(MOD, fmod, , __VA_ARGS__)

#define SLEEF_TARGET(X, isa, suffix, singles, doubles) \
    SLEEF_FUNCTIONS(X, isa, suffix, F32, singles) SLEEF_FUNCTIONS(X, isa, suffix, F64, doubles)

#define SLEEF_FOR_X86(X)                \
    SLEEF_TARGET(X, SSE, sse2, f4, d2)  \
    SLEEF_TARGET(X, AVX2, avx2, f8, d4) \
    SLEEF_TARGET(X, AVX512, avx512f, f16, d8)
#define SLEEF_FOR_ARM(X) SLEEF_TARGET(X, NEON, advsimd, f4, d2)

#if defined(__x86_64__)
#define SLEEF_FOR_HOST SLEEF_FOR_X86
#else
#define SLEEF_FOR_HOST SLEEF_FOR_ARM
#endif

#define SLEEF_DECLARATION(op, name, accuracy, isa, suffix, type, shape) \
    void Sleef_##name##shape##_##accuracy##suffix(void);
#define SLEEF_SYMBOL(op, name, accuracy, isa, suffix, type, shape) SYMBOL(Sleef_##name##shape##_##accuracy##suffix)
#define SLEEF_ADDRESS(op, name, accuracy, isa, suffix, type, shape) \
    [ISA_##isa][PLICA_##type - PLICA_F32][OP_##op] = Sleef_##name##shape##_##accuracy##suffix,
#define SLEEF_NAME(op, name, accuracy, isa, suffix, type, shape) \
    [ISA_##isa][PLICA_##type - PLICA_F32][OP_##op] = "Sleef_" #name #shape "_" #accuracy #suffix,

// SLEEF's header declares a vector function only when the compiler targets its instruction set, and only their
// addresses are needed here.
SLEEF_FOR_HOST(SLEEF_DECLARATION)

__attribute__((used)) static double plica_evaluate(int32_t op, double x, double y) {
    return scalar_evaluate((Op)op, PLICA_F64, PLICA_F64, (Scalar[]){{.f64 = x}, {.f64 = y}}).f64;
}

// The last few are what LLVM itself may call.
#define SYMBOLS \
    SLEEF_FOR_HOST(SLEEF_SYMBOL) SYMBOL(plica_evaluate) SYMBOL(fma) SYMBOL(fmaf) SYMBOL(memcpy) SYMBOL(memmove) SYMBOL(memset)

#define SYMBOL(name) {#name, (void (*)(void))(name)},
const NativeSymbol symbols[] = {SYMBOLS};
#undef SYMBOL

// A stub is a landing pad for indirect branches and then a jump, which leaves arguments of any kind where they are.
#if defined(__x86_64__)
#define JUMP(name) "endbr64\n jmp *" name "@GOTPCREL(%rip)\n"
#else
#define JUMP(name) "hint 34\n b " name "\n"
#endif
#define STUB(stub, name) \
    __asm__(".pushsection .text\n .p2align 4\n .globl " stub "\n .type " stub ", %function\n" stub ":\n" JUMP(name) \
            ".size " stub ", . - " stub "\n .popsection");
#define SYMBOL(name) STUB(STUB_PREFIX #name, #name)
SYMBOLS
// clang-format on

const int symbol_count = COUNT_OF(symbols);

const char *sleef_name(Isa isa, Op op, Type type) {
    static const char *const names[ISA_PTX][2][OP_COUNT] = {SLEEF_FOR_X86(SLEEF_NAME) SLEEF_FOR_ARM(SLEEF_NAME)};
    return names[isa][type - PLICA_F32][op];
}

AnyFunction *sleef_address(Isa isa, Op op, Type type) {
    static AnyFunction *const addresses[ISA_PTX][2][OP_COUNT] = {SLEEF_FOR_HOST(SLEEF_ADDRESS)};
    return addresses[isa][type - PLICA_F32][op];
}
