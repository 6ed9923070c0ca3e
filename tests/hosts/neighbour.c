// Puts another version of LLVM in the process's global scope before loading Plica, and has both make machine code.
#include "tests/hosts/host.h"

#include <string.h>

// That version's headers need not be installed.
#define LLVM(name, result, ...) ((result(*)(__VA_ARGS__))dlsym(llvm, name))

#ifdef __x86_64__
#define TARGET "X86"
#else
#define TARGET "AArch64"
#endif

static void *parse_module(void *llvm, const char *text) {
    void *module, *context = LLVM("LLVMContextCreate", void *, void)();
    void *buffer = LLVM("LLVMCreateMemoryBufferWithMemoryRangeCopy", void *, const char *, size_t,
                        const char *)(text, strlen(text), "");
    MUST(!LLVM("LLVMParseIRInContext", int, void *, void *, void **, char **)(context, buffer, &module, NULL));
    return module;
}

static void use_llvm(void *llvm) {
    LLVM("LLVMInitialize" TARGET "TargetInfo", void, void)();
    LLVM("LLVMInitialize" TARGET "Target", void, void)();
    LLVM("LLVMInitialize" TARGET "TargetMC", void, void)();
    LLVM("LLVMInitialize" TARGET "AsmPrinter", void, void)();
    void *engine, *module = parse_module(llvm, "define i32 @answer() { ret i32 42 }");
    MUST(!LLVM("LLVMCreateJITCompilerForModule", int, void **, void *, unsigned, char **)(&engine, module, 2,
                                                                                          &(char *){NULL}));
    int (*answer)(void) = (int (*)(void))LLVM("LLVMGetFunctionAddress", void *, void *, const char *)(engine, "answer");
    MUST(answer() == 42);
}

int main(int count, char **words) {
    MUST(count == 3);
    void *llvm = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL), *library = dlopen(words[2], RTLD_NOW | RTLD_GLOBAL);
    MUST(llvm);
    for (int round = 0; round < 2; round++) {
        use_llvm(llvm);
        use_loaded(library);
    }
}
