// Programs that are made from another's function, to run it in blocks.
#ifndef PLICA_API_SPLIT_H
#define PLICA_API_SPLIT_H

#include "lib/api/program.h"
#include "plica_blocks.h"

// Its exports are those of split_for_chunk() and split_for_finish(). After an error `*program` is NULL.
plica_status split_for_stream(const plica_function *function, const plica_part *arg_parts,
                              const plica_part *result_parts, plica_program **program);

#endif
