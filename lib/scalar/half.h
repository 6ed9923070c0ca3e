// IEEE 754 binary16, whatever the compiler knows of it. The tool uses this too.
#ifndef PLICA_SCALAR_HALF_H
#define PLICA_SCALAR_HALF_H

#include <math.h>
#include <stdint.h>

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00 };

static inline double half_to_double(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double finite = exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24);
    double magnitude = exponent < 31 ? finite : fraction ? NAN : INFINITY;
    return half & HALF_SIGN ? -magnitude : magnitude;
}

// Rounds to the nearest. A significand that rounds up to 2,048 carries into the exponent, as it should.
static inline uint16_t half_from_double(double value) {
    int sign = signbit(value) ? HALF_SIGN : 0;
    if (!(fabs(value) < 65520))
        return (uint16_t)(sign | (isnan(value) ? HALF_NAN : HALF_INFINITY));
    int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)nearbyint(ldexp(fabs(value), 10 - exponent))));
}

#endif
