// Which x86-64 instructions this process may run. The compiler's __builtin_cpu_supports() is no use here: it reports
// nothing at all for a vendor that it does not know, such as Hygon or Zhaoxin.
#ifndef PLICA_BASE_PROCESSOR_H
#define PLICA_BASE_PROCESSOR_H

#include <stdbool.h>

// Each is a set of extensions, and includes the sets before it.
typedef enum Extensions {
    EXTENSIONS_NONE,         // as on any other architecture
    EXTENSIONS_SSE4,         // SSE4.2
    EXTENSIONS_AVX2,         // AVX2, FMA, BMI1 and BMI2
    EXTENSIONS_AVX512,       // AVX-512 F, BW, DQ and VL
    EXTENSIONS_AVX512_BYTES, // AVX-512 VBMI, VBMI2 and BITALG, and GFNI
} Extensions;

// Whether the processor has them, and the kernel saves their registers.
bool processor_has(Extensions extensions);

#endif
