// Variables, branches and loops, so that no other file writes a phi or a basic block by hand.
#ifndef PLICA_LLVM_FLOW_H
#define PLICA_LLVM_FLOW_H

#include "jit/llvm/lanes.h"

// Adds a function to the module, and goes on at its start.
LLVMValueRef begin_function(const Emitter *e, const char *name, LLVMTypeRef type);

// ---- Variables ----

typedef struct Variable {
    LLVMValueRef address;
    Type type;
    int lanes; // 1 if it is uniform
} Variable;

// Room on the stack, of a size that is known at compile time.
LLVMValueRef stack_room(const Emitter *e, LLVMTypeRef type);

// Room on the stack that holds a copy of `value`.
LLVMValueRef on_stack(const Emitter *e, LLVMValueRef value);

// A new variable, with the current lanes if it `varies`.
Variable variable(const Emitter *e, Term initial, bool varies);

Variable variable_in_lanes(Emitter *e, Term initial, int lanes);
Term get(const Emitter *e, Variable variable);
void set(const Emitter *e, Variable variable, Term term);

// ---- Branches, on uniform conditions ----

typedef struct Branch {
    LLVMBasicBlockRef otherwise, end;
} Branch;

Branch if_begin(const Emitter *e, Term condition);
void if_else(const Emitter *e, Branch *branch);
void if_end(const Emitter *e, Branch branch);

// Like if_begin(), for code that seldom runs and is best kept out of the way.
Branch rarely_begin(const Emitter *e, Term condition);

// Like if_end(), but the branch makes the kernel return `status`.
void return_end(Emitter *e, Branch branch, int status);

// Goes on where `condition` holds, and to `exit` where it does not.
void continue_if(const Emitter *e, Term condition, LLVMBasicBlockRef exit);

// Ends the kernel if another thread has failed.
void poll_stop(Emitter *e);

// ---- Loops ----

// for (;;), which continue_if() leaves through `exit`.
typedef struct Cycle {
    LLVMBasicBlockRef head, exit;
} Cycle;

Cycle cycle_begin(Emitter *e);
void cycle_end(const Emitter *e, Cycle cycle);

// A tight loop would feel a poll in every trip, so it polls before each lap of this many, which is a power of two.
int64_t trips_per_lap(const Emitter *e);

// A cycle that never polls, since it lasts no longer than a lap or a tile.
Cycle short_cycle_begin(const Emitter *e);

// for (index = begin; index < end; index += step), from a uniform `begin`. A lane is masked off from its own `end`.
typedef struct Loop {
    Term index, end, step;
    Variable counter;
    LaneScope outer;
    Branch guard;
    Cycle cycle;
    LLVMBasicBlockRef lap; // where a long loop polls, and begins its next few trips; or NULL
    Term lap_end;
} Loop;

Loop loop_begin(Emitter *e, Term begin, Term end, int64_t step);
void loop_end(Emitter *e, Loop loop);

// Scalar code for each lane of a mask, in order.
typedef struct LaneLoop {
    Term lane;
    LaneScope outer;
    Cycle cycle;
} LaneLoop;

// `mask` is NULL for all the lanes.
LaneLoop lanes_begin(Emitter *e, LLVMValueRef mask);
void lanes_end(Emitter *e, LaneLoop loop);

#endif
