#include "jit/host.h"

#include "lib/base/list.h"
#include "lib/base/processor.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

// Before version 22, LLVM does not ask whether the kernel has enabled APX.
static bool is_unchecked_apx(const char *name, size_t length) {
    static const char *const parts[] = {"egpr", "push2pop2", "ppx", "ndd", "ccmp", "nf", "cf", "zu"};
    for (int at = 0; at < COUNT_OF(parts); at++)
        if (strlen(parts[at]) == length && !strncmp(name, parts[at], length))
            return LLVM_VERSION_MAJOR < 22;
    return false;
}

// The list has every feature that LLVM knows, each after a + or a -. AVX10 would bring AVX-512 back with it.
static char *filter_x86(const char *features, Permitted permitted) {
    char *filtered = LLVMCreateMessage(features);
    for (char *sign = strchr(filtered, '+'); sign; sign = strchr(sign + 1, '+')) {
        const char *name = sign + 1;
        bool is_avx10 = !strncmp(name, "avx10", strlen("avx10"));
        if (is_unchecked_apx(name, strcspn(name, ",")) || (is_avx10 && !permitted.avx512))
            *sign = '-';
    }
    return filtered;
}

// The list leaves out what the kernel hides, and the model's name would then supply it. A later entry overrides both.
static char *filter_aarch64(const char *features, Permitted permitted) {
    char text[strlen(features) + sizeof ",-sve,-sve2,-sha3"];
    snprintf(text, sizeof text, "%s%s%s%s", features, permitted.sve ? "" : ",-sve", permitted.sve2 ? "" : ",-sve2",
             permitted.sha3 ? "" : ",-sha3");
    return LLVMCreateMessage(text + (*text == ','));
}

char *filter_features(const char *features, bool is_x86, Permitted permitted) {
    return is_x86 ? filter_x86(features, permitted) : filter_aarch64(features, permitted);
}

char *host_features(void) {
    char *features = LLVMGetHostCPUFeatures();
#if defined(__x86_64__)
    char *filtered = filter_features(features, true, (Permitted){.avx512 = processor_has(EXTENSIONS_AVX512)});
#else
    unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    Permitted permitted = {.sve = first & HWCAP_SVE, .sve2 = second & HWCAP2_SVE2, .sha3 = first & HWCAP_SHA3};
    char *filtered = filter_features(features, false, permitted);
#endif
    LLVMDisposeMessage(features);
    return filtered;
}
