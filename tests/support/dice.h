// Random choices that a seed repeats on any machine.
#ifndef PLICA_TESTS_DICE_H
#define PLICA_TESTS_DICE_H

#include "lib/base/list.h"
#include "lib/scalar/scalar.h"

// Starts as the seed.
typedef struct Dice {
    uint64_t state;
} Dice;

uint64_t roll_bits(Dice *dice);

// From `low` to `high`, both included.
int64_t roll_between(Dice *dice, int64_t low, int64_t high);

bool one_in(Dice *dice, int odds);

#define ROLL_AMONG(dice, array) ((array)[roll_between(dice, 0, COUNT_OF(array) - 1)])

// One of a set of types, such as INTEGERS.
Type roll_type(Dice *dice, int types);

// Any bit pattern of the type.
Scalar roll_any_value(Dice *dice, Type type);

// A whole number, or for floats a number of quarters, near zero.
Scalar roll_small_value(Dice *dice, Type type);

// The values at which operators change their behaviour: zeros, ends of types, shift widths, ties and the like.
typedef LIST(Scalar) EdgeValues;
EdgeValues edge_values(Type type);

#endif
