// Random well-typed programs, with arguments to run them on.
//
// Every correct implementation gives the same bits for one of these, given the same maths functions. Floats are
// regrouped where their sums are exact, or else for a fact that holds under any rounding. No result depends on a NaN's
// sign. The exceptions are marked.
#ifndef PLICA_TESTS_RANDOM_PROGRAM_H
#define PLICA_TESTS_RANDOM_PROGRAM_H

#include "lib/base/list.h"
#include "tests/support/fenced.h"

typedef struct ProgramLine {
    const char *text; // NULL once dropped
    int span;         // the lines of the statement that starts here, or 0
} ProgramLine;

// A variable that the program could return.
typedef struct Offer {
    const char *name, *type;
    bool returned;
    bool rounded; // its bits depend on how a fold is grouped, though not on the number of threads
    bool doomed;  // it may have a bad index, and then every implementation must fail if it is returned
} Offer;

// In pieces, so that a program that fails can be cut down.
typedef struct RandomProgram {
    const char *parameters;
    LIST(ProgramLine) lines;
    LIST(Offer) offers;
    bool risky; // it may divide by zero or index out of range; any other program succeeds, unless doomed
    bool large; // its arrays span several tiles
} RandomProgram;

// These add the arguments, in random layouts, to `args`. The second also counts on what only a CPU promises: that a
// permute keeps the order of its input, and that `rounded` results can be repeated.
RandomProgram random_program(uint64_t seed, Fenced *args);
RandomProgram random_cpu_program(uint64_t seed, Fenced *args);

// A random_program() that often ends with an idiom for one of a GPU's shortcuts.
RandomProgram random_gpu_program(uint64_t seed, Fenced *args);

// A random_cpu_program() that cannot fail, and that prints integers here and there.
RandomProgram random_printing_program(uint64_t seed, Fenced *args);

// Whether the interpreter may give `status`, if the program is as it was meant to be.
bool may_end_with(const RandomProgram *program, plica_status status);

// What is wrong with the status of the latest compiled call, given the interpreter's; or NULL.
const char *status_difference(const RandomProgram *program, plica_status expected, plica_status found);

const char *random_program_text(const RandomProgram *program);

#endif
