// A fold that may be settled early. Threads take its tiles in order, and stop once a tile's partial settles the rest.
// The result is the same as if all had run.
#ifndef PLICA_CPU_SEARCH_H
#define PLICA_CPU_SEARCH_H

#include "runtime/cpu/launch.h"

bool may_search(const Launch *launch);
void run_search(Launch *launch, int64_t tile_cost);

#endif
