#include "lib/scalar/scalar.h"

#include "lib/base/arena.h"
#include "lib/scalar/half.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCALAR_ROW(name, spelling, arity, types, cost, flags) [OP_##name] = {spelling, arity, types, cost, flags},
#define STRUCTURAL_ROW(name, spelling, flags) [OP_##name] = {spelling, 0, 0, 0, PRIVATE | (flags)},
const Operator operators[OP_COUNT] = {SCALAR_OPERATORS(SCALAR_ROW) STRUCTURAL_OPERATORS(STRUCTURAL_ROW)};

// Cuts `bits` to the width of an integer type, and extends them again.
static Scalar wrap(Type type, uint64_t bits) {
    int spare = 64 - 8 * type_size(type);
    if (type_in(type, SIGNED))
        return (Scalar){.i = (int64_t)(bits << spare) >> spare};
    return (Scalar){.u = bits << spare >> spare};
}

static Scalar from_float(float value) {
    Scalar scalar = {0};
    scalar.f32 = value;
    return scalar;
}

static Scalar integer_extreme(Type type, bool highest) {
    uint64_t top = UINT64_C(1) << (8 * type_size(type) - 1);
    return wrap(type, (type_in(type, SIGNED) ? top : 0) - highest);
}

static Scalar saturate(Type to, double value) {
    Scalar lowest = integer_extreme(to, false), highest = integer_extreme(to, true);
    if (isnan(value))
        return (Scalar){0};
    if (value <= (double)lowest.i)
        return lowest;
    if (value >= (double)highest.u)
        return highest;
    return type_in(to, SIGNED) ? (Scalar){.i = (int64_t)value} : (Scalar){.u = (uint64_t)value};
}

static Scalar convert_real(Type to, double value) {
    switch (to) {
    case PLICA_BOOL: return (Scalar){.u = value != 0};
    case PLICA_F16: return (Scalar){.u = half_from_double(value)};
    case PLICA_F32: return from_float((float)value);
    case PLICA_F64: return (Scalar){.f64 = value};
    default: return saturate(to, value);
    }
}

Scalar scalar_convert(Type from, Type to, Scalar value) {
    if (from == PLICA_F16)
        return convert_real(to, half_to_double((uint16_t)value.u));
    if (type_in(from, FLOATS))
        return convert_real(to, from == PLICA_F32 ? value.f32 : value.f64);
    switch (to) {
    case PLICA_BOOL: return (Scalar){.u = value.u != 0};
    case PLICA_F16: return convert_real(to, scalar_convert(from, PLICA_F64, value).f64);
    case PLICA_F32: return from_float(from == PLICA_U64 ? (float)value.u : (float)value.i);
    case PLICA_F64: return (Scalar){.f64 = from == PLICA_U64 ? (double)value.u : (double)value.i};
    default: return wrap(to, value.u);
    }
}

Scalar scalar_of(Type type, int64_t value) {
    return scalar_convert(PLICA_I64, type, (Scalar){.i = value});
}

static Scalar extreme(Type type, bool highest) {
    if (type == PLICA_BOOL)
        return (Scalar){.u = highest};
    return type_in(type, REALS) ? convert_real(type, highest ? INFINITY : -INFINITY) : integer_extreme(type, highest);
}

Scalar scalar_identity(Op op, Type type) {
    switch (op) {
    case OP_ADD: return convert_real(type, -0.0);
    case OP_MUL: return scalar_of(type, 1);
    case OP_AND: return scalar_of(type, -1);
    case OP_MIN: return extreme(type, true);
    case OP_MAX: return extreme(type, false);
    case OP_OR:
    case OP_XOR: return (Scalar){0};
    default: UNEXPECTED(op);
    }
}

Scalar scalar_load(Type type, const void *address) {
    switch (type_size(type)) {
    case 1: return scalar_of(type, *(const uint8_t *)address);
    case 2: return wrap(type, *(const uint16_t *)address);
    case 4: return wrap(type, *(const uint32_t __attribute__((may_alias)) *)address);
    default: return (Scalar){.u = *(const uint64_t __attribute__((may_alias)) *)address};
    }
}

void scalar_store(Type type, void *address, Scalar value) {
    switch (type_size(type)) {
    case 1: memcpy(address, &value, 1); break;
    case 2: memcpy(address, &value, 2); break;
    case 4: memcpy(address, &value, 4); break;
    default: memcpy(address, &value, 8); break;
    }
}

static double read_real(Type type, const char *text) {
    if (type == PLICA_F16)
        return half_to_double(half_from_double(strtod(text, NULL)));
    return type == PLICA_F32 ? strtof(text, NULL) : strtod(text, NULL);
}

static ScalarText real_text(Type type, double value) {
    ScalarText result;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), host = uselocale(plain);
    // Starting at six digits keeps round numbers out of exponent form.
    for (int digits = type == PLICA_F16 && fabs(value) < 1000 ? 3 : 6; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (read_real(type, result.text) == value)
            break;
    }
    uselocale(host);
    freelocale(plain);
    return result;
}

ScalarText scalar_text(Type type, Scalar value) {
    ScalarText result;
    if (type_in(type, REALS))
        return real_text(type, scalar_convert(type, PLICA_F64, value).f64);
    if (type == PLICA_BOOL)
        snprintf(result.text, sizeof result.text, "%s", value.u ? "true" : "false");
    else if (type_in(type, SIGNED))
        snprintf(result.text, sizeof result.text, "%" PRId64, value.i);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64, value.u);
    return result;
}
