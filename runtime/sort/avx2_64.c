#define WORD_SIZE 8
#define INSTANCE sort_avx2_64
#include "runtime/sort/avx2.h"
