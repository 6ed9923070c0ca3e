// The part of scheduling that depends on the instruction set, and on no size but those that the schedule has fixed.
#ifndef PLICA_CPU_LOOPS_H
#define PLICA_CPU_LOOPS_H

#include "lib/plan/schedule.h"
#include "lib/plan/target.h"
#include "runtime/cpu/tuning.h"

// Fills in each NestSchedule from its lane axis and the rest of `schedule`, and sets the distance of prefetches.
void schedule_loops(Schedule *schedule, const Kernel *root, const Target *target, const Tuning *tuning,
                    Switches *switches);

#endif
