// What the files that lay out a launch share.
#ifndef PLICA_CUDA_PLACING_H
#define PLICA_CUDA_PLACING_H

#include "lib/base/numbers.h"
#include "runtime/cuda/session.h"

enum {
    PLENTY = 1 << 16,      // threads, with which a card is well used
    MOST_SERIAL = 1 << 16, // elements that one thread folds, where more threads could share them
};

// The largest power of two that is at most `count`, or else 1.
static inline int64_t power_within(int64_t count) {
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)larger(count, 1)));
}

// ---- survey.c ----

// What a kernel's reads, and the kernels and arrays inside it, are like at one launch.
typedef struct Space {
    int64_t rows, length, elements;

    bool along, across; // some array is contiguous along the last axis; along the one before
    bool crosses;       // some array is far from contiguous along the last axis
    int crossed;        // an axis along which the last such is, or -1
    bool gathers;       // an array is read other than in step, but where the index says

    bool inner_by_outer; // an inner kernel reads an array that is contiguous from one element to the next
    bool inner_rows;     // an array of several rows
    bool inner_columns;  // an array at the last index, which the elements of a column so have in common
    bool inner_own;      // an array at both of the last two, which no elements have in common
    int64_t inner;       // the longest row of a kernel directly inside
    int64_t inner_elements, inner_kernels; // the most that one of those has, and how many there are
    int64_t total_bytes;                   // of registers, for the totals of one

    int64_t local_bytes, largest_slot; // for one element's local arrays
    bool guesses;                      // a size of theirs is unknown, or may change without a new survey
} Space;

// Also fills in the frame's sizes.
Space survey_launch(Launch *launch);

// ---- steps.c ----

// Of a body, in one step.
int64_t most_copies(Weight weight);
int64_t elements_per_thread(const Kernel *kernel);

// These set the variant's runs, and return the elements in a step of the outermost kernel.
int64_t choose_runs(const Launch *launch, const Space *space, Team team);
int64_t choose_inner_runs(const Launch *launch, const Space *space, Team team);

// ---- patches.c, groups.c ----

bool takes_patches(const Launch *launch, const Space *space);
void place_patches(Launch *launch, const Space *space, Placing *placing);

bool takes_groups(const Launch *launch, const Space *space);
void place_groups(Launch *launch, const Space *space, Placing *placing);

#endif
