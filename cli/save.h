// Results that go to .npy files.
#ifndef PLICA_CLI_SAVE_H
#define PLICA_CLI_SAVE_H

#include "plica.h"

// Saves each packed array to its path. No file is replaced until all are written in full.
bool save_npy(const char *const *paths, const plica_array *arrays, int count);

// The same in steps: each output gets rows one or more times and is then closed. save_end() always follows
// save_begin(), and replaces the files if they are `complete`.
void save_begin(const char *const *paths, int count);
bool save_rows(int index, const plica_array *rows);
bool save_close(int index);
bool save_end(bool complete);

#endif
