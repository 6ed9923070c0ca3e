// A stand-in for libcuda.so.1, with which the runtime's own code runs where there is no GPU. The device's memory is the
// host's, and kernels do nothing. A launch that an H100 would refuse is refused.
//
// A function that only has to succeed ignores its arguments, as the C calling convention lets it.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY };
enum { MULTIPROCESSORS = 16, CACHE_BYTES = 38, CAPABILITY_MAJOR = 75, BLOCK_SHARED_BYTES = 97 };
enum { DEVICES = 2 };
enum { WARP = 32, BLOCK_THREADS = 1024, RESIDENT_THREADS = 2048, SHARED_BYTES = 227 << 10, ALIGNMENT = 256 };

#define SUCCEEDS(function) \
    int function(void) {   \
        return SUCCESS;    \
    }

// Modules, functions, events, streams and graphs need only not be NULL.
#define GIVES_HANDLE(function)    \
    int function(void **handle) { \
        *handle = handle;         \
        return SUCCESS;           \
    }

SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuMemHostGetFlags)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventQuery)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuGraphExecDestroy)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamQuery)
SUCCEEDS(cuStreamSynchronize)
GIVES_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_HANDLE(cuCtxGetCurrent)
GIVES_HANDLE(cuModuleLoadDataEx)
GIVES_HANDLE(cuModuleGetFunction)
GIVES_HANDLE(cuEventCreate)
GIVES_HANDLE(cuStreamCreate)
GIVES_HANDLE(cuGraphCreate)
GIVES_HANDLE(cuGraphAddKernelNode_v2)
GIVES_HANDLE(cuGraphInstantiateWithFlags)

int cuDeviceGetCount(int *count) {
    *count = DEVICES;
    return SUCCESS;
}

int cuDeviceGet(int *device, int number) {
    *device = number;
    return number >= 0 && number < DEVICES ? SUCCESS : INVALID_VALUE;
}

int cuDeviceGetAttribute(int *value, int attribute) {
    switch (attribute) {
    case MULTIPROCESSORS: *value = 132; return SUCCESS;
    case CACHE_BYTES: *value = 50 << 20; return SUCCESS;
    case CAPABILITY_MAJOR: *value = 9; return SUCCESS;
    case BLOCK_SHARED_BYTES: *value = SHARED_BYTES; return SUCCESS;
    default: return INVALID_VALUE;
    }
}

int cuDeviceTotalMem_v2(size_t *bytes) {
    *bytes = (size_t)1 << 30;
    return SUCCESS;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *function, int threads) {
    (void)function;
    *blocks = RESIDENT_THREADS / threads;
    return SUCCESS;
}

int cuLaunchKernel(void *function, unsigned blocks, unsigned grid_height, unsigned grid_depth, unsigned threads,
                   unsigned height, unsigned depth, unsigned shared_bytes) {
    int is_flat = grid_height * grid_depth * height * depth == 1;
    int has_blocks = blocks >= 1 && blocks <= INT32_MAX && shared_bytes <= SHARED_BYTES;
    int has_threads = threads == 1 || (threads % WARP == 0 && threads - 1 < BLOCK_THREADS);
    return function && is_flat && has_blocks && has_threads ? SUCCESS : INVALID_VALUE;
}

// The memory is zeroed, so that what a kernel should have left there is the same on every run.
int cuMemAlloc_v2(void **memory, size_t bytes) {
    if (posix_memalign(memory, ALIGNMENT, bytes))
        return OUT_OF_MEMORY;
    memset(*memory, 0, bytes);
    return SUCCESS;
}

int cuMemFree_v2(void *memory) {
    free(memory);
    return SUCCESS;
}

int cuMemAllocHost_v2(void **memory, size_t bytes) {
    return cuMemAlloc_v2(memory, bytes);
}

int cuMemFreeHost(void *memory) {
    return cuMemFree_v2(memory);
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes) {
    memmove(to, from, bytes);
    return SUCCESS;
}

int cuMemsetD8Async(void *to, unsigned char value, size_t bytes) {
    memset(to, value, bytes);
    return SUCCESS;
}

// The same file stands in for cuBLAS.
GIVES_HANDLE(cublasCreate_v2)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasSgemmStridedBatched)
SUCCEEDS(cublasDgemmStridedBatched)
