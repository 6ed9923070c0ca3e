// Complex arithmetic with OpenMP, for each precision.
#include <complex.h>
#include <tgmath.h>

#define EACH_ELEMENT(name, Complex, expression)                                                      \
    void name(long n, const Complex *restrict z, const Complex *restrict w, Complex *restrict out) { \
        _Pragma("omp parallel for simd") for (long i = 0; i < n; i++) out[i] = expression;           \
    }

// GCC vectorises sums of the parts, and not of complex numbers.
#define INNER_PRODUCT(name, Real)                                                                          \
    void name(long n, const Real complex *restrict z, const Real complex *restrict w, Real complex *out) { \
        Real re = 0, im = 0;                                                                               \
        _Pragma("omp parallel for simd reduction(+ : re, im)") for (long i = 0; i < n; i++) {              \
            Real complex product = conj(z[i]) * w[i];                                                      \
            re += creal(product);                                                                          \
            im += cimag(product);                                                                          \
        }                                                                                                  \
        *out = re + im * I;                                                                                \
    }

#define OPERATIONS(type, Real)                                                                       \
    EACH_ELEMENT(multiply_##type, Real complex, z[i] * w[i])                                         \
    EACH_ELEMENT(divide_##type, Real complex, z[i] / w[i])                                           \
    EACH_ELEMENT(horner_##type, Real complex, (((z[i] + w[i]) * z[i] + 2) * z[i] + w[i]) * z[i] - 1) \
    EACH_ELEMENT(phase_##type, Real complex, z[i] * exp(I * creal(w[i])))                            \
    INNER_PRODUCT(inner_##type, Real)

OPERATIONS(c64, float)
OPERATIONS(c128, double)
