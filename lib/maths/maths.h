// The maths functions as one kind of processor computes them. Constants and the scalars between kernels take their bits
// from here, so that they agree with the elements of kernels.
#ifndef PLICA_MATHS_MATHS_H
#define PLICA_MATHS_MATHS_H

#include "lib/scalar/scalar.h"

typedef struct Maths Maths;

// An implementation puts this first in its own state. Any number of threads may use one.
struct Maths {
    // `op` is a LIBRARY operator, and `y` repeats `x` if it has one operand. Only a GPU can fail.
    plica_status (*evaluate)(const Maths *maths, Op op, Type type, Scalar x, Scalar y, Scalar *result);
};

#endif
