// The scalar types: one row for each, with all that the library and its bindings know of it.
#ifndef PLICA_SCALAR_TYPES_H
#define PLICA_SCALAR_TYPES_H

#include "plica.h"

typedef plica_type Type;

// The IR has no complex numbers. It moves and converts an f16, but computes in f32, so that type has a class of its
// own.
typedef enum TypeClass { CLASS_BOOL, CLASS_SIGNED, CLASS_UNSIGNED, CLASS_FLOAT, CLASS_COMPLEX, CLASS_HALF } TypeClass;

// `fraction` counts the stored bits of an IEEE 754 significand. The libffi column follows "ffi_type_", and the NumPy
// column "NPY_". `kind` is the letter in a .npy file's dtype, and `dlpack` a DLDataTypeCode.
//
//    name  spelling  size  class  fraction  libffi  NumPy  kind  dlpack
// clang-format off
#define SCALAR_TYPES(X)                                                         \
    X(BOOL, "bool", 1,  CLASS_BOOL,     0,  uint8,          BOOL,       'b', 6) \
    X(I8,   "i8",   1,  CLASS_SIGNED,   0,  sint8,          INT8,       'i', 0) \
    X(I16,  "i16",  2,  CLASS_SIGNED,   0,  sint16,         INT16,      'i', 0) \
    X(I32,  "i32",  4,  CLASS_SIGNED,   0,  sint32,         INT32,      'i', 0) \
    X(I64,  "i64",  8,  CLASS_SIGNED,   0,  sint64,         INT64,      'i', 0) \
    X(U8,   "u8",   1,  CLASS_UNSIGNED, 0,  uint8,          UINT8,      'u', 1) \
    X(U16,  "u16",  2,  CLASS_UNSIGNED, 0,  uint16,         UINT16,     'u', 1) \
    X(U32,  "u32",  4,  CLASS_UNSIGNED, 0,  uint32,         UINT32,     'u', 1) \
    X(U64,  "u64",  8,  CLASS_UNSIGNED, 0,  uint64,         UINT64,     'u', 1) \
    X(F32,  "f32",  4,  CLASS_FLOAT,    23, float,          FLOAT32,    'f', 2) \
    X(F64,  "f64",  8,  CLASS_FLOAT,    52, double,         FLOAT64,    'f', 2) \
    X(C64,  "c64",  8,  CLASS_COMPLEX,  23, complex_float,  COMPLEX64,  'c', 5) \
    X(C128, "c128", 16, CLASS_COMPLEX,  52, complex_double, COMPLEX128, 'c', 5) \
    X(F16,  "f16",  2,  CLASS_HALF,     10, uint16,         FLOAT16,    'f', 2)
// clang-format on

typedef struct TypeRow {
    const char *spelling;
    int size;
    TypeClass class;
    int fraction_bits;
    char numpy_kind;
    uint8_t dlpack_code;
} TypeRow;

// Each file has its own copy, so that the compiler can look a constant type up.
#define TYPE_ROW(name, spelling, size, class, fraction, libffi, numpy, kind, dlpack) \
    [PLICA_##name] = {spelling, size, class, fraction, kind, dlpack},
static const TypeRow type_rows[] = {SCALAR_TYPES(TYPE_ROW)};
#undef TYPE_ROW

// Types are numbered from FIRST_TYPE to below TYPE_END.
#define FIRST_TYPE PLICA_BOOL
#define TYPE_END ((int)(sizeof type_rows / sizeof *type_rows))

static inline bool is_type(int32_t number) {
    return number >= FIRST_TYPE && number < TYPE_END;
}

static inline const char *type_name(Type type) {
    return type_rows[type].spelling;
}

static inline int type_size(Type type) {
    return type_rows[type].size;
}

static inline int fraction_bits(Type type) {
    return type_rows[type].fraction_bits;
}

// The type of that class and size, or 0.
static inline Type type_with(TypeClass class, int size) {
    for (Type type = FIRST_TYPE; is_type(type); type++)
        if (type_rows[type].class == class && type_rows[type].size == size)
            return type;
    return 0;
}

// The type that arithmetic is done in.
static inline Type working_type(Type type) {
    return type == PLICA_F16 ? PLICA_F32 : type;
}

// ---- Complex numbers ----
//
// To the IR and the runtime, a host's complex array is an array of its parts, with a last axis of size 2.

static inline bool is_complex_type(Type type) {
    return type_rows[type].class == CLASS_COMPLEX;
}

static inline Type complex_type(Type part) {
    return part == PLICA_F32 ? PLICA_C64 : PLICA_C128;
}

// Any other type is its own one part.
static inline Type part_type(Type type) {
    return type == PLICA_C64 ? PLICA_F32 : type == PLICA_C128 ? PLICA_F64 : type;
}

static inline int parts_in(Type type) {
    return 1 + is_complex_type(type);
}

static inline int rank_of_parts(Type type, int rank) {
    return rank + is_complex_type(type);
}

#endif
