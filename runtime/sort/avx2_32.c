#define WORD_SIZE 4
#define INSTANCE sort_avx2_32
#include "runtime/sort/avx2.h"
