// Results that go to .npy files. No file is replaced until all are written in full.
#ifndef PLICA_CLI_SAVE_H
#define PLICA_CLI_SAVE_H

#include "cli/options.h"

// Checks, before any work is done, that each output can be written and that none would destroy another or the source.
// Call it once, and save_end() after it whether or not it succeeds.
bool save_begin(const Options *options);

// Checks likewise that the output can take its rows in several pieces, which means going back to its header.
bool save_allows_pieces(int index);

// Each output gets packed rows one or more times, and is then closed.
bool save_rows(int index, const plica_array *rows);
bool save_close(int index);

// Replaces the files if they are `complete`.
bool save_end(bool complete);

#endif
