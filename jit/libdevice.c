// The CUDA toolkit's maths functions, which come as bitcode.
#include "jit/libdevice.h"

#include "jit/jit.h"
#include "lib/base/setting.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

// Where the file may be: in a folder that a variable names, or else from the root. The last two are for NVIDIA's
// packages from pip, in a virtual environment or a conda one.
static const struct {
    const char *variable, *pattern;
} PLACES[] = {
    {"CUDA_HOME", "/nvvm/libdevice"},
    {"CUDA_PATH", "/nvvm/libdevice"},
    {"CONDA_PREFIX", "/nvvm/libdevice"},
    {NULL, "/usr/local/cuda/nvvm/libdevice"},
    {NULL, "/usr/lib/nvidia-cuda-toolkit/libdevice"},
    {"VIRTUAL_ENV", "/lib/python3*/site-packages/nvidia/*/nvvm/libdevice"},
    {"CONDA_PREFIX", "/lib/python3*/site-packages/nvidia/*/nvvm/libdevice"},
};

// `folder` is taken as it is spelled.
static bool find_below(const char *folder, const char *pattern, char path[PATH_MAX]) {
    char whole[3 * PATH_MAX], *end = whole;
    for (const char *letter = folder; *letter && letter < folder + PATH_MAX; *end++ = *letter++)
        if (strchr("*?[\\", *letter))
            *end++ = '\\';
    snprintf(end, PATH_MAX, "%s/libdevice.10.bc", pattern);
    glob_t found = {0};
    bool exists = !glob(whole, 0, NULL, &found);
    if (exists)
        snprintf(path, PATH_MAX, "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return exists;
}

// The Python package has this library in site-packages/plica/lib, whether or not its environment has been activated.
static bool find_beside_package(char path[PATH_MAX]) {
    Dl_info own;
    const char *slash = dladdr(PLACES, &own) ? strrchr(own.dli_fname, '/') : NULL;
    char folder[PATH_MAX];
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - own.dli_fname), own.dli_fname);
    return slash && find_below(folder, "/../../nvidia/*/nvvm/libdevice", path);
}

// NULL if there is none.
static const char *libdevice_path(char path[PATH_MAX]) {
    if (setting("PLICA_LIBDEVICE"))
        return setting("PLICA_LIBDEVICE");
    for (int at = 0; at < COUNT_OF(PLACES); at++) {
        const char *folder = PLACES[at].variable ? setting(PLACES[at].variable) : "";
        if (folder && find_below(folder, PLACES[at].pattern, path))
            return path;
    }
    return find_beside_package(path) ? path : NULL;
}

static plica_status unusable(const char *path, const char *why) {
    return error_set(PLICA_ERROR_DEVICE, "cannot use libdevice at %s: %s (set CUDA_HOME or PLICA_LIBDEVICE)", path,
                     why);
}

static bool calls_libdevice(LLVMModuleRef module) {
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
        if (!strncmp(LLVMGetValueName2(function, &(size_t){0}), "__nv_", strlen("__nv_")))
            return true;
    return false;
}

static void relink(LLVMModuleRef module, LLVMLinkage from, LLVMLinkage to) {
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == from)
            LLVMSetLinkage(function, to);
}

// The bitcode is read lazily, and the linker asks for a `linkonce` function only if it is called.
plica_status link_libdevice(LLVMModuleRef module) {
    if (!calls_libdevice(module))
        return PLICA_OK;
    char room[PATH_MAX], *message;
    const char *path = libdevice_path(room);
    if (!path)
        return error_set(PLICA_ERROR_DEVICE,
                         "maths functions on a GPU need the CUDA toolkit's libdevice.10.bc, which was "
                         "not found (set CUDA_HOME or PLICA_LIBDEVICE)");
    LLVMMemoryBufferRef bytes;
    LLVMModuleRef library;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bytes, &message)) {
        plica_status status = unusable(path, message);
        LLVMDisposeMessage(message);
        return status;
    }
    if (LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), bytes, &library))
        return unusable(path, "it is not bitcode that this LLVM reads");
    LLVMSetTarget(library, LLVMGetTarget(module));
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module));
    relink(library, LLVMExternalLinkage, LLVMLinkOnceODRLinkage);
    bool failed = LLVMLinkModules2(module, library);
    relink(module, LLVMLinkOnceODRLinkage, LLVMInternalLinkage);
    return failed ? unusable(path, "it does not link") : PLICA_OK;
}
