// The floating-point mode. Plica computes in the default one, whatever its host has set. The vector mode is
// the part of it that plain arithmetic obeys, and is quicker to swap.
#ifndef PLICA_RUNTIME_FLOAT_MODE_H
#define PLICA_RUNTIME_FLOAT_MODE_H

#include <stdint.h>

// The control register is swapped directly, since fesetenv() costs twenty times as much.
#if defined(__x86_64__)
#include <xmmintrin.h>

enum { DEFAULT_SSE_MODE = 0x1f80, DEFAULT_X87_MODE = 0x37f, FLOAT_FLAGS = 0x3f };

typedef unsigned VectorMode;

// Rounds to nearest, keeps subnormals and masks traps. Returns the mode to restore.
static inline VectorMode vector_mode_enter(void) {
    VectorMode host = _mm_getcsr();
    if ((host & ~(unsigned)FLOAT_FLAGS) != DEFAULT_SSE_MODE)
        _mm_setcsr(DEFAULT_SSE_MODE);
    return host;
}

// Reading the register, to see whether it has changed, would take longer than writing it.
static inline void vector_mode_leave(VectorMode host) {
    _mm_setcsr(host);
}

// The x87 unit has a mode of its own, which governs `long double` in the evaluator, and the C library's conversions.
typedef struct X87Mode {
    uint16_t control, flags;
} X87Mode;

typedef struct FloatMode {
    VectorMode vector;
    X87Mode x87;
} FloatMode;

static inline X87Mode x87_mode_now(void) {
    uint16_t control, status;
    __asm__ volatile("fnstcw %0\n\tfnstsw %1" : "=m"(control), "=a"(status));
    return (X87Mode){control, status & FLOAT_FLAGS};
}

// The flags can be written only with the whole environment. One left raised would spring a trap that the host unmasks.
static inline void set_x87_mode(X87Mode mode) {
    struct {
        uint16_t control, unused, status, rest[11];
    } environment;
    __asm__ volatile("fnstenv %0" : "=m"(environment));
    environment.control = mode.control;
    environment.status = (environment.status & ~0xff) | mode.flags;
    __asm__ volatile("fldenv %0" : : "m"(environment) : "memory");
}

static inline FloatMode float_mode_enter(void) {
    FloatMode host = {vector_mode_enter(), x87_mode_now()};
    if (host.x87.control != DEFAULT_X87_MODE)
        set_x87_mode((X87Mode){DEFAULT_X87_MODE});
    return host;
}

static inline void float_mode_leave(FloatMode host) {
    vector_mode_leave(host.vector);
    X87Mode now = x87_mode_now();
    if (now.control != host.x87.control || now.flags != host.x87.flags)
        set_x87_mode(host.x87);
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

typedef FloatMode VectorMode;
#define vector_mode_enter float_mode_enter
#define vector_mode_leave float_mode_leave

#else
#error "Plica runs on x86-64 and AArch64"
#endif

#endif
