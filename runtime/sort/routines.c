#include "runtime/sort/routines.h"

int sort_instruction_sets(InstructionSet sets[MAX_INSTRUCTION_SETS]) {
    int count = 0;
    sets[count++] = (InstructionSet){&sort_portable_32, &sort_portable_64};
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return count;
    sets[count++] = (InstructionSet){&sort_avx2_32, &sort_avx2_64};
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        sets[count++] = (InstructionSet){&sort_avx512_32, &sort_avx512_64};
#endif
    return count;
}
