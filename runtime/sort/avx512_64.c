#define WORD_SIZE 8
#define INSTANCE sort_avx512_64
#include "runtime/sort/avx512.h"
