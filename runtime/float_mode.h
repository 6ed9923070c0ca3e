// The floating-point mode. Plica computes in the default one, whatever its host has set.
#ifndef PLICA_RUNTIME_FLOAT_MODE_H
#define PLICA_RUNTIME_FLOAT_MODE_H

#include <stdint.h>

// The control register is swapped directly, since fesetenv() costs twenty times as much.
#if defined(__x86_64__)
#include <xmmintrin.h>

// The x87 unit has a mode of its own, which governs `long double` in the evaluator and in libm.
typedef struct FloatMode {
    unsigned sse;
    uint16_t x87_control, x87_flags;
} FloatMode;

enum { DEFAULT_SSE_MODE = 0x1f80, DEFAULT_X87_MODE = 0x37f, FLOAT_FLAGS = 0x3f };

static inline FloatMode float_mode_now(void) {
    uint16_t control, status;
    __asm__ volatile("fnstcw %0\n\tfnstsw %1" : "=m"(control), "=a"(status));
    return (FloatMode){_mm_getcsr(), control, status & FLOAT_FLAGS};
}

// The flags can be written only with the whole environment. One left raised would spring a trap that the host unmasks.
static inline void set_x87_mode(uint16_t control, uint16_t flags) {
    struct {
        uint16_t control, unused, status, rest[11];
    } environment;
    __asm__ volatile("fnstenv %0" : "=m"(environment));
    environment.control = control;
    environment.status = (environment.status & ~0xff) | flags;
    __asm__ volatile("fldenv %0" : : "m"(environment) : "memory");
}

// Rounds to nearest, keeps subnormals and masks traps. Returns the mode to restore.
static inline FloatMode float_mode_enter(void) {
    FloatMode host = float_mode_now();
    if ((host.sse & ~(unsigned)FLOAT_FLAGS) != DEFAULT_SSE_MODE)
        _mm_setcsr(DEFAULT_SSE_MODE);
    if (host.x87_control != DEFAULT_X87_MODE)
        set_x87_mode(DEFAULT_X87_MODE, 0);
    return host;
}

static inline void float_mode_leave(FloatMode host) {
    FloatMode now = float_mode_now();
    if (now.sse != host.sse)
        _mm_setcsr(host.sse);
    if (now.x87_control != host.x87_control || now.x87_flags != host.x87_flags)
        set_x87_mode(host.x87_control, host.x87_flags);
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
