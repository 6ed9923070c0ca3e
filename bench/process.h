// Runs measurements apart from each other.
#ifndef PLICA_BENCH_PROCESS_H
#define PLICA_BENCH_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

// Runs `action` in a forked process, which is ended if it hangs. Gives whether it succeeded; a crash is reported
// under `name`.
bool run_forked(const char *name, void (*action)(void *state), void *state);

// Shows what is running, on a line that the next output covers, if standard error is a terminal.
void show_progress(const char *name, size_t done, size_t total);

#endif
