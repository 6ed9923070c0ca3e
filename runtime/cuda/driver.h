// The CUDA driver, loaded on first use, and the primary context of one device, which other libraries share.
#ifndef PLICA_CUDA_DRIVER_H
#define PLICA_CUDA_DRIVER_H

#include "jit/jit.h"

enum { CUDA_OUT_OF_MEMORY = 2, CUDA_NOT_READY = 600, CUDA_NON_BLOCKING = 1, CUDA_UNTIMED = 2 };
enum { CUDA_STREAM_PER_THREAD = 2 };
enum { MOST_SHARED_BYTES = 96 * 1024 }; // that a launch asks for, in each block

// Handles and device addresses are pointers here, which is how they are passed.
//    member  symbol  parameters
// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                              \
    X(start,          "cuInit",                   unsigned)                                              \
    X(describe_error, "cuGetErrorString",         int, const char **)                                    \
    X(count_devices,  "cuDeviceGetCount",         int *)                                                 \
    X(device,         "cuDeviceGet",              int *, int)                                            \
    X(attribute,      "cuDeviceGetAttribute",     int *, int, int)                                       \
    X(total_memory,   "cuDeviceTotalMem_v2",      size_t *, int)                                         \
    X(retain_context, "cuDevicePrimaryCtxRetain", void **, int)                                          \
    X(own_context,    "cuCtxGetCurrent",          void **)                                               \
    X(push_context,   "cuCtxPushCurrent_v2",      void *)                                                \
    X(pop_context,    "cuCtxPopCurrent_v2",       void **)                                               \
    X(load_module,    "cuModuleLoadDataEx",       void **, const void *, unsigned, int *, void **)       \
    X(unload_module,  "cuModuleUnload",           void *)                                                \
    X(find_function,  "cuModuleGetFunction",      void *, void *, const char *)                          \
    X(get_attribute,  "cuFuncGetAttribute",       int *, int, Entrance *)                                \
    X(set_attribute,  "cuFuncSetAttribute",       Entrance *, int, int)                                  \
    X(occupancy,      "cuOccupancyMaxActiveBlocksPerMultiprocessor", int *, Entrance *, int, size_t)     \
    X(launch,         "cuLaunchKernel",           Entrance *, unsigned, unsigned, unsigned, unsigned,    \
                                                  unsigned, unsigned, unsigned, void *, void **, void **) \
    X(allocate,       "cuMemAlloc_v2",            void **, size_t)                                       \
    X(release,        "cuMemFree_v2",             void *)                                                \
    X(allocate_host,  "cuMemAllocHost_v2",        void **, size_t)                                       \
    X(release_host,   "cuMemFreeHost",            void *)                                                \
    X(host_flags,     "cuMemHostGetFlags",        unsigned *, void *)                                    \
    X(create_event,   "cuEventCreate",            void **, unsigned)                                     \
    X(destroy_event,  "cuEventDestroy_v2",        void *)                                                \
    X(record,         "cuEventRecord",            void *, void *)                                        \
    X(query_event,    "cuEventQuery",             void *)                                                \
    X(await_event,    "cuEventSynchronize",       void *)                                                \
    X(elapsed,        "cuEventElapsedTime",       float *, void *, void *)                               \
    X(copy,           "cuMemcpyAsync",            void *, const void *, size_t, void *)                  \
    X(fill,           "cuMemsetD8Async",          void *, unsigned char, size_t, void *)                 \
    X(create_graph,   "cuGraphCreate",            void **, unsigned)                                     \
    X(add_launch,     "cuGraphAddKernelNode_v2",  void **, void *, void **, size_t, const GraphLaunch *) \
    X(instantiate,    "cuGraphInstantiateWithFlags", void **, void *, unsigned long long)                \
    X(destroy_graph,  "cuGraphDestroy",           void *)                                                \
    X(replay,         "cuGraphLaunch",            void *, void *)                                        \
    X(destroy_replay, "cuGraphExecDestroy",       void *)                                                \
    X(create_stream,  "cuStreamCreate",           void **, unsigned)                                     \
    X(destroy_stream, "cuStreamDestroy_v2",       void *)                                                \
    X(query_stream,   "cuStreamQuery",            void *)                                                \
    X(await_stream,   "cuStreamSynchronize",      void *)
// clang-format on

typedef void Entrance(void); // a kernel's handle, as Code keeps it

// The driver's CUDA_KERNEL_NODE_PARAMS_v2.
typedef struct GraphLaunch {
    Entrance *entrance;
    unsigned blocks[3], threads[3], shared_bytes;
    void **parameters, **extra;
    void *kernel, *context;
} GraphLaunch;

#define DRIVER_MEMBER(member, symbol, ...) int (*member)(__VA_ARGS__);
typedef struct Driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    int device_count, device_number;
    void *context;
    int multiprocessors;
    int cache_bytes;  // of the second level
    int shared_bytes; // that one block can have, static and dynamic together
    size_t memory;
} Driver;
#undef DRIVER_MEMBER

// Written once, by the first driver_start().
extern Driver cuda;

// PLICA_ERROR_DEVICE, with the cause, unless there is a driver and a device that is new enough. `gpu` is that
// of plica_options.
plica_status driver_start(uint32_t gpu);

// The driver's functions are called between these, which leave the thread's own context as it was. They nest.
void driver_enter(void);
void driver_leave(void);

// The status for a driver function's result, where `doing` is as in "cannot copy an array".
plica_status driver_status(int result, const char *doing);

// The shared memory that a launch of a loaded kernel may ask for: MOST_SHARED_BYTES, or on a small card what the
// kernel's static shared memory leaves, in whole KiB.
int shared_room(Entrance *entrance);

// NULL is ignored.
void end_event(void *event);

extern const Loader driver_loader;
extern const plica_host driver_allocator;

#endif
