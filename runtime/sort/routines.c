#include "runtime/sort/routines.h"

#include "lib/base/processor.h"

int sort_instruction_sets(InstructionSet sets[MAX_INSTRUCTION_SETS]) {
    int count = 0;
    sets[count++] = (InstructionSet){&sort_portable_32, &sort_portable_64};
#if defined(__x86_64__)
    if (!processor_has(EXTENSIONS_AVX2))
        return count;
    sets[count++] = (InstructionSet){&sort_avx2_32, &sort_avx2_64};
    if (processor_has(EXTENSIONS_AVX512))
        sets[count++] = (InstructionSet){&sort_avx512_32, &sort_avx512_64};
#endif
    return count;
}
