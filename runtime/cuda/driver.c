#include "runtime/cuda/driver.h"

#include "lib/base/numbers.h"
#include "runtime/cuda/session.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// The driver's own numbers.
enum { MULTIPROCESSORS = 16, CACHE_BYTES = 38, CAPABILITY_MAJOR = 75, BLOCK_SHARED_BYTES = 97 };
enum { STATIC_SHARED_BYTES = 1, DYNAMIC_SHARED_BYTES = 8 };
enum { ERROR_LOG = 5, ERROR_LOG_BYTES = 6 };

enum { LEAST_CAPABILITY = 8 };

Driver cuda;
static char refusal[MESSAGE_CAPACITY]; // why it did not start; written once

plica_status driver_status(int result, const char *doing) {
    if (!result)
        return PLICA_OK;
    const char *text = NULL;
    cuda.describe_error(result, &text);
    return error_set(result == CUDA_OUT_OF_MEMORY ? PLICA_ERROR_MEMORY : PLICA_ERROR_DEVICE,
                     "cannot %s: %s (CUDA error %d)", doing, text ? text : "the driver gives no reason", result);
}

static plica_status load_functions(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(member, symbol, ...) found = found && (*(void **)&cuda.member = dlsym(library, symbol));
    DRIVER_FUNCTIONS(FIND)
#undef FIND
    return found ? PLICA_OK : error_set(PLICA_ERROR_DEVICE, "cannot load the CUDA driver: %s", dlerror());
}

static int number_of(uint32_t gpu) {
    return (int)(gpu % (uint32_t)larger(cuda.device_count, 1));
}

static plica_status open_device(uint32_t gpu) {
    int device, major = 0, result = cuda.start(0);
    result = result ? result : cuda.count_devices(&cuda.device_count);
    cuda.device_number = number_of(gpu);
    result = result ? result : cuda.device(&device, cuda.device_number);
    result = result ? result : cuda.attribute(&major, CAPABILITY_MAJOR, device);
    result = result ? result : cuda.attribute(&cuda.multiprocessors, MULTIPROCESSORS, device);
    result = result ? result : cuda.attribute(&cuda.cache_bytes, CACHE_BYTES, device);
    result = result ? result : cuda.attribute(&cuda.shared_bytes, BLOCK_SHARED_BYTES, device);
    result = result ? result : cuda.total_memory(&cuda.memory, device);
    if (!result && major < LEAST_CAPABILITY)
        return error_set(PLICA_ERROR_DEVICE, "the CUDA device has compute capability %d, and Plica needs %d or later",
                         major, LEAST_CAPABILITY);
    return driver_status(result ? result : cuda.retain_context(&cuda.context, device), "open a CUDA device");
}

static _Thread_local uint32_t wanted_gpu; // the argument that pthread_once() cannot pass
static atomic_int opened_gpu = -1;        // stored by start(), for plica_gpu_in_use() on any thread

static void start(void) {
    if (load_functions() || open_device(wanted_gpu))
        snprintf(refusal, sizeof refusal, "%s", error_message());
    else
        atomic_store(&opened_gpu, cuda.device_number);
}

int plica_gpu_in_use(void) {
    return atomic_load(&opened_gpu);
}

plica_status driver_start(uint32_t gpu) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    wanted_gpu = gpu;
    pthread_once(&once, start);
    if (*refusal)
        return error_set(PLICA_ERROR_DEVICE, "%s", refusal);
    if (gpu && number_of(gpu) != cuda.device_number)
        return error_set(PLICA_ERROR_DEVICE, "this process uses GPU %d already, and so cannot use GPU %d",
                         cuda.device_number, number_of(gpu));
    return PLICA_OK;
}

void driver_enter(void) {
    cuda.push_context(cuda.context);
}

void driver_leave(void) {
    cuda.pop_context(&(void *){NULL});
}

void end_event(void *event) {
    if (event)
        cuda.destroy_event(event);
}

// ---- Code ----

static void unload(void *module) {
    driver_enter();
    cuda.unload_module(module);
    driver_leave();
}

static plica_status assemble(const char *ptx, void **module) {
    char log[512] = "", doing[sizeof log + 32];
    int result =
        cuda.load_module(module, ptx, 2, (int[]){ERROR_LOG, ERROR_LOG_BYTES}, (void *[]){log, (void *)sizeof log});
    snprintf(doing, sizeof doing, "load a kernel%s%s", *log ? ": " : "", log);
    return driver_status(result, doing);
}

int shared_room(Entrance *entrance) {
    enum { KIBIBYTE = 1024 };
    int static_bytes = 0;
    cuda.get_attribute(&static_bytes, STATIC_SHARED_BYTES, entrance);
    return (int)smaller(MOST_SHARED_BYTES, (cuda.shared_bytes - static_bytes) & -KIBIBYTE);
}

static plica_status find_entrance(void *module, const char *name, Entrance **entrance) {
    int result = cuda.find_function(entrance, module, name);
    if (result)
        return driver_status(result, "find a kernel");
    return driver_status(cuda.set_attribute(*entrance, DYNAMIC_SHARED_BYTES, shared_room(*entrance)),
                         "give a kernel its shared memory");
}

static plica_status load(const char *ptx, unsigned phases, const char *const *names, Code *code, void **module) {
    driver_enter();
    plica_status status = assemble(ptx, module);
    bool loaded = !status;
    for (Phase phase = 0; phase < PHASE_COUNT && !status; phase++)
        if (phases >> phase & 1)
            status = find_entrance(*module, names[phase], &code->phases[phase]);
    if (status && loaded)
        unload(*module);
    driver_leave();
    return status;
}

const Loader driver_loader = {load, unload};

// ---- Memory ----

static void *allocate(void *user, size_t bytes, size_t alignment) {
    (void)user, (void)alignment; // the driver's is 256
    void *memory;
    driver_enter();
    int result = cuda.allocate(&memory, bytes);
    driver_leave();
    return result ? NULL : memory;
}

// The driver first waits for the kernels that may be using it, so it must have been given them all.
static void release(void *user, void *memory, size_t bytes) {
    (void)user, (void)bytes;
    driver_enter();
    send_held_launches(NULL);
    cuda.release(memory);
    driver_leave();
}

const plica_host driver_allocator = {NULL, allocate, release, NULL};
