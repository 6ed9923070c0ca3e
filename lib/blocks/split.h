// Turns a function into its form for one block. The outcome is ordinary IR, so nothing after this knows of blocks.
#ifndef PLICA_BLOCKS_SPLIT_H
#define PLICA_BLOCKS_SPLIT_H

#include "lib/blocks/survey.h"

// The function that plica_split() describes.
Function *split_for_ranks(Arena *arena, const Survey *survey, const plica_exchange *exchange);

// The same for PLICA_GRID, which takes no cuts.
Function *split_for_grid(Arena *arena, const Survey *survey, const plica_exchange *exchange);

// Gives its one argument as its result, both of the kind of `result`.
Function *copy_of_result(Arena *arena, const plica_parameter *result);

// A stream is two ranks, of which the first is the past. So these take what plica_split()'s function does, but no cuts
// for results, and then the carries: zeros and empty arrays at first, and afterwards what the last chunk gave.
//
// The first gives the block results and then the new carries; the second, for an empty block, the whole results. If
// the stream holds rows back, the second gives all the results.
Function *split_for_chunk(Arena *arena, const Survey *survey);
Function *split_for_finish(Arena *arena, const Survey *survey);

#endif
