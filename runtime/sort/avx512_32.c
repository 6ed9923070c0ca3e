#define WORD_SIZE 4
#define INSTANCE sort_avx512_32
#include "runtime/sort/avx512.h"
