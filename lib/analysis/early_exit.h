// Folds whose result can be settled before their last element.
#ifndef PLICA_ANALYSIS_EARLY_EXIT_H
#define PLICA_ANALYSIS_EARLY_EXIT_H

#include "lib/ir/ir.h"

// When the total of a row's first elements is that of them all.
typedef enum EarlyExit {
    EXIT_NEVER,
    EXIT_IF_TRUE,
    EXIT_IF_FALSE,
    EXIT_IF_PASSED, // a position that is less than the number of those elements
} EarlyExit;

// EXIT_NEVER unless the kernel does nothing but that one fold, and no element can fail.
EarlyExit find_early_exit(const Node *kernel);

#endif
