#include "lib/plan/target.h"

#include "lib/base/processor.h"

#include <string.h>

const Target instruction_sets[ISA_COUNT] = {
    [ISA_SSE] = {.level = "x86-64-v2", .vector_bytes = 16, .vector_registers = 16},
    [ISA_AVX2] =
        {.level = "x86-64-v3", .vector_bytes = 32, .vector_registers = 16, .has_fma = true, .converts_halves = true},
    [ISA_AVX512] = {.level = "x86-64-v4",
                    .vector_bytes = 64,
                    .vector_registers = 32,
                    .has_mask_registers = true,
                    .has_fma = true,
                    .converts_halves = true,
                    .chains_ones = true},
    [ISA_NEON] = {.vector_bytes = 16, .vector_registers = 32, .has_fma = true, .converts_halves = true},
    [ISA_PTX] = {.vector_bytes = 16,
                 .vector_registers = 16,
                 .has_fma = true,
                 .converts_halves = true,
                 .longest_known_loop = 256},
};

static Isa host_isa(void) {
#if defined(__x86_64__)
    if (processor_has(EXTENSIONS_AVX512))
        return ISA_AVX512;
    return processor_has(EXTENSIONS_AVX2) ? ISA_AVX2 : ISA_SSE;
#else
    return ISA_NEON;
#endif
}

bool find_level(const char *level, Isa *isa) {
    *isa = host_isa();
    for (Isa lower = ISA_SSE; level && *isa != ISA_NEON && lower <= *isa; lower++)
        if (!strcmp(level, instruction_sets[lower].level)) {
            *isa = lower;
            return true;
        }
    return !level;
}
