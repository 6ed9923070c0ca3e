// Runs programs with some optimisations turned off.
#ifndef PLICA_TESTS_SWITCHES_H
#define PLICA_TESTS_SWITCHES_H

#include "lib/base/list.h"
#include "lib/base/switches.h"

typedef LIST(SwitchSet) SwitchSets;

// For contexts made from now on, in addition to those that PLICA_DISABLE named at first.
void disable_switches(SwitchSet set);

// Those that the first export has taken so far.
SwitchSet switches_taken_by(const plica_program *program);

bool all_keep_bits(SwitchSet set);

const char *switch_names(SwitchSet set);

// Whether PLICA_EACH_SWITCH asks for the slow, complete trial of switches.
bool tries_each_switch(void);

// Most often none, and otherwise a few or all.
SwitchSet random_switches(int seed);

// The sets to turn off for a program that has taken these. The seed picks one: all the switches, all that keep bits,
// any mixture, or one alone. The complete trial has all together, and each that was taken alone.
SwitchSets sets_to_disable(SwitchSet taken, int seed);

#endif
