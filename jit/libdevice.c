// The CUDA toolkit's maths functions, which come as bitcode.
#include "jit/libdevice.h"

#include "jit/jit.h"
#include "lib/base/setting.h"

#include <errno.h>
#include <limits.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <unistd.h>

static const char *libdevice_path(char path[PATH_MAX]) {
    const char *toolkit = setting("CUDA_HOME") ? setting("CUDA_HOME") : "/usr/local/cuda";
    snprintf(path, PATH_MAX, "%s/nvvm/libdevice/libdevice.10.bc", toolkit);
    return setting("PLICA_LIBDEVICE") ? setting("PLICA_LIBDEVICE") : path;
}

static plica_status unusable(const char *path, const char *why) {
    return error_set(PLICA_ERROR_DEVICE, "cannot use libdevice at %s: %s (set CUDA_HOME or PLICA_LIBDEVICE)", path,
                     why);
}

plica_status jit_find_libdevice(void) {
    char room[PATH_MAX];
    const char *path = libdevice_path(room);
    return access(path, R_OK) ? unusable(path, strerror(errno)) : PLICA_OK;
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
