#define WORD_SIZE 4
#define INSTANCE sort_portable_32
#include "runtime/sort/portable.h"
