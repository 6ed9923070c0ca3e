// Shorthand for the tests of Plica as a guest: contexts, child processes and scratch folders.
#ifndef PLICA_TESTS_GUEST_H
#define PLICA_TESTS_GUEST_H

#include "tests/support/calling.h"

#include <sys/types.h>

plica_context *must_create(plica_options options);
plica_program *must_compile_in(plica_context *context, const char *text);

// The sum of squares, as `squares`: large enough a call to use every thread.
extern const char SQUARES[];
enum { SQUARES_COUNT = 1 << 20 };

// Whether the program's first export, which is SQUARES or as good, gives the right answer. Any thread may call.
bool squares_are_right(const plica_program *program);

// Runs `work` in a child process, which succeeds if it returns true.
pid_t start_child(bool (*work)(void *state), void *state);
bool child_succeeded(pid_t child);

// An empty private folder, which is removed when the test ends.
const char *scratch_folder(void);

// This process's threads.
int thread_count(void);

#endif
