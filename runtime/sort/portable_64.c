#define WORD_SIZE 8
#define INSTANCE sort_portable_64
#include "runtime/sort/portable.h"
