// The descriptor that gfortran, since version 8, gives an ordinary procedure for an array or an assumed-rank scalar.
// This is a part of descriptor.h. Fields that the standard C descriptor has too bear its names.
//
// plica_call does not use Fortran's standard C descriptors, because gfortran builds them wrongly. For `particles%x` in
// a bind(c) call, it adds the component's offset to the address of the caller's own allocatable array. Converting
// inside an ordinary procedure is no better: that takes an empty array for an absent one, and trusts an unset `span`.
#ifndef PLICA_FORTRAN_GFORTRAN_H
#define PLICA_FORTRAN_GFORTRAN_H

#define MODULE_PROCEDURE(module, name) __##module##_MOD_##name

// An assumed-rank argument is present even if it has no memory.
#define ABSENCE_HINT ""

typedef struct Dimension {
    ptrdiff_t stride; // in elements
    ptrdiff_t lower, upper;
} Dimension;

typedef struct Descriptor {
    void *base_addr; // the first element
    ptrdiff_t offset;
    size_t elem_len;
    int version;
    signed char rank, category;
    short attribute;
    ptrdiff_t span; // for a pointer to a component, the size of the whole derived type
    Dimension dimensions[];
} Descriptor;

static inline Category category_of(const Descriptor *given) {
    return (Category)given->category;
}

static inline ptrdiff_t extent_of(const Descriptor *given, int axis) {
    Dimension along = given->dimensions[axis];
    return along.upper < along.lower ? 0 : along.upper - along.lower + 1;
}

static inline ptrdiff_t byte_stride_of(const Descriptor *given, int axis) {
    return given->dimensions[axis].stride * (ptrdiff_t)given->elem_len;
}

// The compiler's temporary arrays count from 0, and every variable but an assumed-size one is renumbered from 1.
static inline bool is_temporary(const Descriptor *given) {
    for (int axis = 0; axis < given->rank; axis++)
        if (given->dimensions[axis].lower)
            return false;
    return given->rank > 0;
}

// An empty temporary array may have no address either.
static inline bool is_unallocated(const Descriptor *given) {
    return !given->base_addr && !is_temporary(given);
}

// The mark of x(*) is a last upper bound of -1, which an empty temporary array has too.
static inline bool is_assumed_size(const Descriptor *given) {
    return given->rank && given->dimensions[given->rank - 1].upper == -1 && !is_temporary(given);
}

// Whether this is a pointer to a component that the compiler did not copy, having seen no pointer assignment. It gives
// a section of such a pointer the wrong address, and nothing tells a section from the whole.
//
// gfortran 16 leaves `span` unset in an array that an intrinsic allocated, so only a likely size of a type counts.
static inline bool may_be_misplaced(const Descriptor *given) {
    const ptrdiff_t size = (ptrdiff_t)given->elem_len, largest_type = 1 << 24;
    return given->rank && given->span > size && given->span <= largest_type && given->span % size == 0;
}

#endif
