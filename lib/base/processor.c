#include "lib/base/processor.h"

#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>

// The registers that the kernel saves, as bits of XCR0.
enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xe0 };

typedef struct Leaf {
    unsigned eax, ebx, ecx, edx;
} Leaf;

// Zero if the processor has no such leaf.
static Leaf read_leaf(unsigned number) {
    Leaf leaf = {0};
    __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

static Extensions find_extensions(void) {
    Leaf basic = read_leaf(1), extended = read_leaf(7);
    if (!has_all(basic.ecx, bit_SSE4_2))
        return EXTENSIONS_NONE;
    unsigned saved = has_all(basic.ecx, bit_OSXSAVE) ? saved_registers() : 0;
    bool has_avx2 =
        has_all(basic.ecx, bit_AVX | bit_FMA | bit_F16C) && has_all(extended.ebx, bit_AVX2 | bit_BMI | bit_BMI2);
    if (!has_avx2 || !has_all(saved, SAVES_AVX))
        return EXTENSIONS_SSE4;
    bool has_avx512 = has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    if (!has_avx512 || !has_all(saved, SAVES_AVX512))
        return EXTENSIONS_AVX2;
    bool has_bytes = has_all(extended.ecx, bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG | bit_GFNI);
    return has_bytes ? EXTENSIONS_AVX512_BYTES : EXTENSIONS_AVX512;
}
#else
static Extensions find_extensions(void) {
    return EXTENSIONS_NONE;
}
#endif

// The answer is kept, since asking traps in a virtual machine.
bool processor_has(Extensions extensions) {
    enum { UNKNOWN = -1 };
    static atomic_int kept = UNKNOWN; // relaxed: any thread may write it, and all write the same
    int found = atomic_load_explicit(&kept, memory_order_relaxed);
    if (found == UNKNOWN) {
        found = (int)find_extensions();
        atomic_store_explicit(&kept, found, memory_order_relaxed);
    }
    return found >= (int)extensions;
}
