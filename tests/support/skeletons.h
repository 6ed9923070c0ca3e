// A small program for each skeleton, at a few types.
#ifndef PLICA_TESTS_SKELETONS_H
#define PLICA_TESTS_SKELETONS_H

#include "lib/scalar/scalar.h"
#include "tests/support/harness.h"

// The program takes two arrays of this type and rank.
typedef struct Specimen {
    const char *name, *text;
    Type type;
    int rank;
} Specimen;

typedef LIST(Specimen) Specimens;

// On small numbers, these have one right answer.
Specimens exact_skeletons(void);

// Sums whose last bits depend on how they are grouped.
Specimens inexact_skeletons(void);

#endif
