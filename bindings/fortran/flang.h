// LLVM's flang gives every procedure the standard C descriptor. This is a part of descriptor.h.
#ifndef PLICA_FORTRAN_FLANG_H
#define PLICA_FORTRAN_FLANG_H

#define MODULE_PROCEDURE(module, name) _QM##module##P##name

#define ABSENCE_HINT "; one that is not allocated or not associated ends the list"

typedef CFI_cdesc_t Descriptor;

// The codes of the "least" integers stand for the wider kinds of logical.
static inline Category category_of(const Descriptor *given) {
    switch (given->type) {
    case CFI_type_int8_t:
    case CFI_type_int16_t:
    case CFI_type_int32_t:
    case CFI_type_int64_t: return CATEGORY_INTEGER;
    case CFI_type_Bool:
    case CFI_type_int_least16_t:
    case CFI_type_int_least32_t:
    case CFI_type_int_least64_t: return CATEGORY_LOGICAL;
    case CFI_type_float:
    case CFI_type_double: return CATEGORY_REAL;
    case CFI_type_float_Complex:
    case CFI_type_double_Complex: return CATEGORY_COMPLEX;
    default: return CATEGORY_OTHER;
    }
}

static inline ptrdiff_t extent_of(const Descriptor *given, int axis) {
    return given->dim[axis].extent;
}

static inline ptrdiff_t byte_stride_of(const Descriptor *given, int axis) {
    return given->dim[axis].sm;
}

static inline bool is_unallocated(const Descriptor *given) {
    return !given->base_addr;
}

static inline bool is_assumed_size(const Descriptor *given) {
    return given->rank && extent_of(given, given->rank - 1) == -1;
}

static inline bool may_be_misplaced(const Descriptor *given) {
    (void)given;
    return false;
}

#endif
