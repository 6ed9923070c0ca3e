// The cost of one trip of a Plica loop: of a kernel on small arrays, and of a small update to a large one.
#ifndef PLICA_BENCH_LOOPS_H
#define PLICA_BENCH_LOOPS_H

#include <stdbool.h>

// Prints the table, and gives whether all went well.
bool run_loops(void);

#endif
