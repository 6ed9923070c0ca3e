// Programs that are made from another's function, to run it in blocks.
#ifndef PLICA_API_SPLIT_H
#define PLICA_API_SPLIT_H

#include "lib/api/program.h"
#include "plica_blocks.h"

// With an `exchange`, as plica_split(). Without, the exports are those of split_for_chunk() and split_for_finish().
// After an error `*program` is NULL.
typedef plica_status Split(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                           const plica_exchange *exchange, plica_program **program);
Split split_program;

// What that and plica_stream_parts() do once they have checked their arguments: for a function that was compiled, and
// for one that was loaded.
typedef plica_status StreamParts(const plica_function *function, const plica_part *arg_parts, plica_part *result_parts);
Split compile_split, load_split;
StreamParts survey_stream_parts, built_stream_parts;

#endif
