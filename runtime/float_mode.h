// The floating-point mode. Plica computes in the default one, whatever its host has set.
#ifndef PLICA_RUNTIME_FLOAT_MODE_H
#define PLICA_RUNTIME_FLOAT_MODE_H

#include <stdint.h>

// The control register is swapped directly, since fesetenv() costs twenty times as much.
#if defined(__x86_64__)
#include <xmmintrin.h>

typedef unsigned FloatMode;

// Rounds to nearest, keeps subnormals and masks traps. Returns the mode to restore.
static inline FloatMode float_mode_enter(void) {
    enum { DEFAULT_MODE = 0x1f80, STATUS_FLAGS = 0x3f };
    FloatMode host = _mm_getcsr();
    if ((host & ~(FloatMode)STATUS_FLAGS) != DEFAULT_MODE)
        _mm_setcsr(DEFAULT_MODE);
    return host;
}

static inline void float_mode_leave(FloatMode host) {
    if (_mm_getcsr() != host)
        _mm_setcsr(host);
}

#elif defined(__aarch64__)

typedef struct FloatMode {
    uint64_t control, status;
} FloatMode;

static inline void float_mode_leave(FloatMode host) {
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(host.control), "r"(host.status) : "memory");
}

static inline FloatMode float_mode_enter(void) {
    FloatMode host;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(host.control), "=r"(host.status));
    float_mode_leave((FloatMode){0, 0});
    return host;
}

#else
#error "Plica runs on x86-64 and AArch64"
#endif

#endif
