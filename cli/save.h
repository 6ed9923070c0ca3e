// Results that go to .npy files.
#ifndef PLICA_CLI_SAVE_H
#define PLICA_CLI_SAVE_H

#include "plica.h"

// Saves each packed array to its path. No file is replaced until all are written in full.
bool save_npy(const char *const *paths, const plica_array *arrays, int count);

#endif
