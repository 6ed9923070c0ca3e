// Random well-typed programs, with arguments to run them on.
//
// Every correct implementation gives the same bits for one of these: floats are regrouped only where their sums are
// exact, no result depends on a maths library or a NaN's sign, and duplicates in a scatter carry equal values.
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
} Offer;

// In pieces, so that a program that fails can be cut down.
typedef struct RandomProgram {
    const char *parameters;
    LIST(ProgramLine) lines;
    LIST(Offer) offers;
    bool risky; // it may divide by zero or index out of range; any other program succeeds
    bool large; // its arrays span several tiles
} RandomProgram;

// Adds the arguments, in random layouts, to `args`.
RandomProgram random_program(uint64_t seed, Fenced *args);

const char *random_program_text(const RandomProgram *program);

#endif
