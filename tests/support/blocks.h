// Compares a function that runs in blocks with the same function on whole arrays.
#ifndef PLICA_TESTS_BLOCKS_H
#define PLICA_TESTS_BLOCKS_H

#include "plica_blocks.h"
#include "tests/support/fenced.h"

// Whole arguments, how to pass them, and what an ordinary call makes of them.
typedef struct Trial {
    const plica_function *function;
    const plica_signature *signature;
    Fenced args, expected;
    plica_part arg_parts[MAX_FENCED], result_parts[MAX_FENCED];
    plica_status status;
} Trial;

// Chooses the parts of the arguments by their names, as tests/blocks/one_pass.plica says.
Trial trial_of(const plica_function *function);

// Replaces the arguments with small numbers, whose sums are exact, and then does the following.
void trial_roll(Trial *trial, int64_t rows, Placement placement);
void trial_expect(Trial *trial);
void trial_free(Trial *trial);

// A view of the rows from `first` up to `end`.
plica_array rows_between(const plica_array *array, int64_t first, int64_t end);

#endif
