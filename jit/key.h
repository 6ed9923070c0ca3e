// The hash that names a kernel's machine code.
#ifndef PLICA_JIT_KEY_H
#define PLICA_JIT_KEY_H

#include "lib/plan/frame.h"

// 128 bits of BLAKE3.
typedef struct Key {
    uint64_t words[2];
} Key;

typedef struct KeyText {
    char text[2 * sizeof(Key) + 1];
} KeyText;

KeyText key_text(Key key);

// The hash of `key` followed by these bytes.
Key key_extend(Key key, const void *bytes, size_t count);

// Kernels with one key can run the same code.
Key kernel_key(const Kernel *kernel, const Schedule *schedule);

#endif
