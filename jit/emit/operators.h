// Every scalar operator of the IR, in the form that is best for its operands and the target.
#ifndef PLICA_EMIT_OPERATORS_H
#define PLICA_EMIT_OPERATORS_H

#include "jit/target/target.h"

// ---- operators.c ----

Term emit_operation(Emitter *e, Op op, Type type, const Term *operands);
Term unary(Emitter *e, Op op, Term x);
Term binary(Emitter *e, Op op, Term x, Term y);
Term cast_term(Emitter *e, Type type, Term x);

// `op` with a constant on the right.
Term with(Emitter *e, Op op, Term x, int64_t y);

// An AND of bools that is a constant wherever a constant operand decides it.
Term both(Emitter *e, Term x, Term y);

// An OR of bools that is a constant wherever a constant operand decides it.
Term either(Emitter *e, Term x, Term y);

// Emits an operation without the shortcuts of indices.c.
Term emit_plain_operation(Emitter *e, Op op, Type type, const Term *operands);

// ---- indices.c ----

// Whether the operation is on indices, or on i64s that may well be small. If so, it is emitted into `*result`.
bool emit_index_operation(Emitter *e, Op op, Type type, const Term *operands, Term *result);

// The lanes of an i64 with a step of 1 that are below the uniform `limit`.
Term lanes_below(Emitter *e, Term index, Term limit);

// The same for counter + `offset`, where the counter has a step of 1, and the offset is small. `limit` is at least -1.
// This takes one comparison for each offset, since the rest is shared.
Term neighbours_below(Emitter *e, Term counter, int offset, Term limit);

// ---- halves.c ----

// A CAST in which either type is f16.
Term convert_half(Emitter *e, Type type, Term x);

// ---- maths.c ----

// A LIBRARY operator, or MOD on floats. `x` and `y` are both scalars or both vectors.
LLVMValueRef emit_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);

// ---- tuples.c: operations on each of `width` terms, which give the current number of lanes ----

// The lanes `first`, `first + step`, and so on, of `low` followed by `high`, which may be NULL.
Term *pick_each(Emitter *e, const Term *low, const Term *high, int width, int first, int step);

// The given `lanes` of `low` followed by `high`, which may be NULL.
const Term *shuffle_each(Emitter *e, const Term *low, const Term *high, int width, const int *lanes);

Term *choose_each(Emitter *e, Term condition, const Term *yes, const Term *no, int width);
Term *as_vectors(Emitter *e, const Term *terms, int width);

// ---- spill.c ----

// A term that is laid out so that one lane can be picked cheaply at run time.
typedef struct Spilled {
    Term term;
    LLVMValueRef buffer;
} Spilled;

Spilled spill(const Emitter *e, Term term);
Term lane_of(Emitter *e, Spilled spilled, Term lane);

#endif
