#include "runtime/cuda/cublas.h"

#include <dlfcn.h>
#include <pthread.h>

// The library's own numbers.
enum { AS_IT_IS, TRANSPOSED };
enum { CUBLAS_OUT_OF_MEMORY = 3 };

typedef int Multiply(void *handle, int, int, int rows, int columns, int depth, const void *alpha, const void *, int,
                     long long, const void *, int, long long, const void *beta, void *, int, long long, int batch);

// Written once, by load().
static struct {
    int (*set_stream)(void *handle, void *stream);
    int (*set_workspace)(void *handle, void *memory, size_t bytes);
    Multiply *multiply_f32, *multiply_f64;
    void *handle;
} cublas;

// Held while the handle has a caller's stream and workspace.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void load(void) {
    void *library = dlopen("libcublas.so.13", RTLD_LAZY | RTLD_LOCAL);
    library = library ? library : dlopen("libcublas.so.12", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    int (*create)(void **handle);
    *(void **)&create = dlsym(library, "cublasCreate_v2");
    *(void **)&cublas.set_stream = dlsym(library, "cublasSetStream_v2");
    *(void **)&cublas.set_workspace = dlsym(library, "cublasSetWorkspace_v2");
    *(void **)&cublas.multiply_f32 = dlsym(library, "cublasSgemmStridedBatched");
    *(void **)&cublas.multiply_f64 = dlsym(library, "cublasDgemmStridedBatched");
    driver_enter();
    if (create(&cublas.handle))
        cublas.handle = NULL;
    driver_leave();
}

bool has_cublas(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (cuda.context) // code can be made without a device
        pthread_once(&once, load);
    return cublas.handle;
}

static bool has_packed_rows(StridedMatrices matrices, int64_t columns) {
    return matrices.column_stride == 1 && matrices.row_stride >= columns && matrices.row_stride <= INT32_MAX;
}

static StridedMatrices transposed(StridedMatrices matrices) {
    return (StridedMatrices){matrices.data, matrices.column_stride, matrices.row_stride, matrices.batch_stride};
}

bool suits_cublas(StridedMatrices matrices, int64_t rows, int64_t columns) {
    bool is_dense = has_packed_rows(matrices, columns) || has_packed_rows(transposed(matrices), rows);
    return is_dense && matrices.batch_stride >= 0 && rows <= INT32_MAX && columns <= INT32_MAX;
}

// cuBLAS goes by columns, so it sees each matrix transposed and multiplies them in the other order.
static int multiply(const MatrixProducts *p) {
    StridedMatrices left = p->left, right = p->right;
    bool left_by_rows = has_packed_rows(left, p->depth), right_by_rows = has_packed_rows(right, p->columns);
    Scalar one = scalar_evaluate(OP_CAST, PLICA_I64, p->type, &(Scalar){.i = 1}), alpha = {0}, zero = {0};
    scalar_store(p->type, &alpha, one);
    return (p->type == PLICA_F32 ? cublas.multiply_f32 : cublas.multiply_f64)(
        cublas.handle, right_by_rows ? AS_IT_IS : TRANSPOSED, left_by_rows ? AS_IT_IS : TRANSPOSED, (int)p->columns,
        (int)p->rows, (int)p->depth, &alpha, right.data, (int)(right_by_rows ? right.row_stride : right.column_stride),
        right.batch_stride, left.data, (int)(left_by_rows ? left.row_stride : left.column_stride), left.batch_stride,
        p->accumulates ? &alpha : &zero, p->result.data, (int)p->columns, p->result.batch_stride, (int)p->batch);
}

plica_status queue_cublas(const MatrixProducts *products, void *stream, void *workspace) {
    pthread_mutex_lock(&lock);
    int result = cublas.set_stream(cublas.handle, stream);
    result = result ? result : cublas.set_workspace(cublas.handle, workspace, CUBLAS_WORKSPACE_BYTES);
    result = result ? result : multiply(products);
    pthread_mutex_unlock(&lock);
    if (!result)
        return PLICA_OK;
    return error_set(result == CUBLAS_OUT_OF_MEMORY ? PLICA_ERROR_MEMORY : PLICA_ERROR_DEVICE,
                     "cannot multiply matrices (cuBLAS error %d)", result);
}
