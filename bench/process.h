// Runs measurements apart from each other.
#ifndef PLICA_BENCH_PROCESS_H
#define PLICA_BENCH_PROCESS_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

// As fork(), but the child ends with its parent, and an error ends the process.
pid_t fork_dependent(void);

// Runs `action` in a forked process, which is ended if it hangs. Gives whether it succeeded; a crash is reported
// under `name`.
bool run_forked(const char *name, void (*action)(void *state), void *state);

// Of the cores that this process may use, up to `count` from the `first` on.
cpu_set_t usable_cores(int first, int count);

// Lets an OpenBLAS that is loaded later choose its own kernels, whatever the environment says.
void free_openblas(void);

// Shows what is running, on a line that the next output covers, if standard error is a terminal.
void show_progress(const char *name, size_t done, size_t total);

#endif
