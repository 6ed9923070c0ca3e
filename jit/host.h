// This machine's processor, in LLVM's words.
#ifndef PLICA_JIT_HOST_H
#define PLICA_JIT_HOST_H

#include <stdbool.h>

// What the kernel lets a process use. LLVM goes by the processor's model and its own bits, and so may assume more.
typedef struct Permitted {
    bool avx512, sve, sve2, sha3;
} Permitted;

// `features`, which is a list as LLVMGetHostCPUFeatures() gives, with whatever may not run turned off. The caller
// gives the result to LLVMDisposeMessage().
char *filter_features(const char *features, bool is_x86, Permitted permitted);

// The same for this machine.
char *host_features(void);

#endif
