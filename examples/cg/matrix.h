// The problems of the NAS CG benchmark.
#ifndef PLICA_EXAMPLES_CG_MATRIX_H
#define PLICA_EXAMPLES_CG_MATRIX_H

#include <stdint.h>

typedef struct NasClass {
    int order, vector_entries;
    int64_t rounds;
    double shift;
    double zeta; // the published answer
} NasClass;

extern const NasClass NAS_CLASS_S, NAS_CLASS_A;

// How near to `zeta` the benchmark requires a result to be.
#define NAS_TOLERANCE 1e-10

// Row i has values[first[i]] up to values[first[i + 1]], in rising columns.
typedef struct Matrix {
    int64_t *first;
    int32_t *columns;
    double *values;
} Matrix;

// Ends the process if there is no memory for it.
Matrix nas_matrix(const NasClass *class);
void matrix_free(Matrix *matrix);

#endif
