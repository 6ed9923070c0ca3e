// `plica run --chunk N`: files pass through a stream, and so need not fit in memory.
#ifndef PLICA_CLI_CHUNKS_H
#define PLICA_CLI_CHUNKS_H

#include "cli/call.h"

// Prints the results, or gives them to the outputs that save_begin() has checked.
bool run_in_chunks(Call *call, const Options *options);

#endif
