// Runs scalar IR while compiling, for the trial of an operator.
#ifndef PLICA_ELABORATE_INTERPRET_H
#define PLICA_ELABORATE_INTERPRET_H

#include "lib/ir/ir.h"

typedef struct Interpreter {
    const Region *region;
    Scalar *values; // by id, counting from the region's first parameter
    int first_id;
    int most_trips, most_work; // after which a run gives up
    int trips;                 // of loops, in this run
    int work;                  // nodes, in all the runs
    bool wrapped;              // set when an integer overflows
} Interpreter;

// Whether `region` has only scalars, and no value from outside but constants.
bool can_interpret(const Region *region);

// `region` is the last thing that was added to `function`.
Interpreter new_interpreter(Arena *arena, const Function *function, const Region *region);

// Gives false, and no results, if a CHECK fails or a limit is reached.
bool run_interpreter(Interpreter *in, const Scalar *arguments, Scalar *results);

#endif
