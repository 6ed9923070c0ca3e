// A small program for each skeleton, at a few types.
#ifndef PLICA_TESTS_SKELETONS_H
#define PLICA_TESTS_SKELETONS_H

#include "lib/scalar/scalar.h"
#include "tests/support/harness.h"

// The program takes two arrays of this type and rank.
typedef struct Skeleton {
    const char *name, *text;
    Type type;
    int rank;
} Skeleton;

typedef LIST(Skeleton) Skeletons;

// On small numbers, these have one right answer.
Skeletons exact_skeletons(void);

// Sums whose last bits depend on how they are grouped.
Skeletons inexact_skeletons(void);

#endif
