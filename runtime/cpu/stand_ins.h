// A built program has few variants, and must still give the bits that the JIT would. A stand-in is a variant that can
// run in place of a launch's own.
#ifndef PLICA_CPU_STAND_INS_H
#define PLICA_CPU_STAND_INS_H

#include "lib/plan/schedule.h"

typedef enum Resemblance {
    ALIKE_IN_BITS,
    ALIKE_IN_SPEED, // in addition, contractions have the same register tiles and packing
} Resemblance;

// Whether the kernel's schedule can change the bits of its results.
bool groups_floats(const Kernel *root);

// Whether `variant` is right for every launch that has the schedule `own`, on the tiles that were cut for that.
bool can_stand_in(const Kernel *root, const Schedule *variant, const Schedule *own, Resemblance resemblance);

// Turns a schedule into a stand-in for itself that serves many more sizes.
void loosen_schedule(const Kernel *root, Schedule *schedule);

#endif
