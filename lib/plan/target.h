// What a schedule and the emitter need to know of each instruction set. None of it needs LLVM.
#ifndef PLICA_PLAN_TARGET_H
#define PLICA_PLAN_TARGET_H

#include <stdbool.h>

typedef enum Isa { ISA_SSE, ISA_AVX2, ISA_AVX512, ISA_NEON, ISA_PTX, ISA_COUNT } Isa;

typedef struct Target {
    const char *level; // its name in PLICA_CPU, or NULL
    int vector_bytes;
    int vector_registers;
    bool has_mask_registers;
    bool has_fma;
    bool converts_halves;   // between f16 and f32
    bool chains_ones;       // LLVM fills a register with ones by an instruction that waits for what the register held
    int longest_known_loop; // unless zero, the assembler can spend minutes on a longer loop whose count it knows
} Target;

extern const Target instruction_sets[ISA_COUNT];

// Finds the instruction set of a level, or with NULL this machine's best. Returns false for a level that this machine
// cannot run.
bool find_level(const char *level, Isa *isa);

#endif
