// The scalar operators that take the same instructions on every target. They serve loops, masks and each target's
// idioms. Any other code calls jit/emit/operators.h, which has all the operators and picks the best form of each.
#ifndef PLICA_LLVM_ARITHMETIC_H
#define PLICA_LLVM_ARITHMETIC_H

#include "jit/llvm/values.h"

// Operands that are all scalars or all vectors.
typedef struct Operands {
    Type type; // of the last operand
    LLVMValueRef x, y, z;
} Operands;

// Emits the instructions of an operator, whose result has `type`.
typedef LLVMValueRef Instructions(Emitter *e, Op op, Type type, Operands in);

// Any operator but a maths function, an operator on indices, or MIN, MAX and MOD on floats.
Instructions portable_instructions;

// Applies an operator to terms: to scalars if the result is uniform or linear, and otherwise to vectors.
Term apply_to_terms(Emitter *e, Instructions *instructions, Op op, Type type, const Term *operands);

Term portable_binary(Emitter *e, Op op, Term x, Term y);

// `op` with a constant on the right.
Term portable_with(Emitter *e, Op op, Term x, int64_t y);

Term portable_cast(Emitter *e, Type type, Term x);
Term reinterpret(Emitter *e, Type type, Term x);
Term choose(Emitter *e, Term condition, Term yes, Term no);

#endif
