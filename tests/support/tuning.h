// Gives an engine the thresholds of a far smaller machine, so that small arrays take the paths of large ones.
#ifndef PLICA_TESTS_TUNING_H
#define PLICA_TESTS_TUNING_H

#include "runtime/call/executable.h"

// The seed chooses which thresholds are lowered, and may force a strategy on permutes. One seed in four lowers none.
// Call this before the engine's first launch.
void vary_engine(Engine *engine, int seed);

// Has every contraction run in register tiles, however small, and in blocks and parts of a few terms.
void force_contractions(Engine *engine, int seed);

#endif
