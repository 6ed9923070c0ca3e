// Peers in Python. Each runs in a process of its own, which is stopped between its turns.
#ifndef PLICA_BENCH_PYTHON_H
#define PLICA_BENCH_PYTHON_H

#include "bench/race.h"

// Gives contestant `index` a turn of about `seconds`, and checks its results. The first turn sends it the problem.
void python_take_turn(Race *race, int index, const Problem *problem, double seconds);

#endif
