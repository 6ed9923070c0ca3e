// What `plica bench` measures.
#ifndef PLICA_CLI_TIMING_H
#define PLICA_CLI_TIMING_H

#include "cli/call.h"

double seconds_now(void);

// Makes machine code, calls for about a second, and prints the time that each stage took.
bool print_timings(Call *call, double planning_seconds);

#endif
