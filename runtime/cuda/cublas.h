// NVIDIA's cuBLAS, which is loaded when a large matrix product is first met. Plica also works without it.
#ifndef PLICA_CUDA_CUBLAS_H
#define PLICA_CUDA_CUBLAS_H

#include "runtime/cuda/driver.h"

// Distances are in elements. Either the rows' or the columns' is 1, and the other spans a whole row or column.
typedef struct StridedMatrices {
    char *data;
    int64_t row_stride, column_stride, batch_stride;
} StridedMatrices;

// result = left * right for each of a batch, added to what is there if it `accumulates`. The result's rows are packed.
typedef struct MatrixProducts {
    Type type;
    int64_t batch, rows, columns, depth;
    StridedMatrices left, right, result;
    bool accumulates;
} MatrixProducts;

enum { CUBLAS_WORKSPACE_BYTES = 4 << 20 };

bool has_cublas(void);

// Whether cuBLAS can take matrices of that many rows and columns as they lie.
bool suits_cublas(StridedMatrices matrices, int64_t rows, int64_t columns);

// With a workspace of its own, a product has the same bits whatever other streams are doing.
plica_status queue_cublas(const MatrixProducts *products, void *stream, void *workspace);

#endif
