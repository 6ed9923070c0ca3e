// The nodes of a kernel's body, other than skeletons, in any number of lanes.
#ifndef PLICA_EMIT_BODY_H
#define PLICA_EMIT_BODY_H

#include "jit/emit/memory.h"

// ---- control.c ----

// Any node but a sink, a SCAN or a TEST, which the kernel or the loop around it emits.
void emit_node(Emitter *e, const Node *node);

// Applies the operator of a sink, in the lanes where `wanted` holds. It cannot fail in the others.
Term *emit_combine(Emitter *e, const Region *combine, const Term *left, const Term *right, Term wanted);

// Whether a loop over [begin, end), whose body has this many nodes, is short enough to unroll. If so, `*count` is set
// to its length.
bool is_short_loop(const Emitter *e, Term begin, Term end, int nodes, int64_t *count);

// Whether the node orders the lanes' own counter against a uniform limit.
bool compares_counter(const Emitter *e, const Node *node);

// ---- varying.c ----

// Predicts `varying` in the terms of the values that a branch or a loop makes. Returns whether lanes may diverge in it.
bool predict_varying(Emitter *e, const Node *node);

// ---- record_updates.c ----

// Whether the inner kernel is one of several that set a whole record between them. If so, it has been emitted.
bool emit_record_update(Emitter *e, const Node *kernel);

// ---- check.c, foreign.c ----

// Leaves a uniform term in the worker's `shown`.
void show_operand(Emitter *e, int position, Term shown);

void emit_check(Emitter *e, const Node *check);
Term emit_call(Emitter *e, const Node *call);

// ---- locals.c: arrays inside a kernel ----

// The memory of a scratch slot, which is first made to hold `bytes`.
LLVMValueRef reserve_local(Emitter *e, int slot, Term bytes);

// Makes room for `array` in its scratch slot, and binds its view.
View *allocate_local(Emitter *e, const Value *array, const Term *sizes);

// Binds `array` to what its slot holds now.
View *view_slot(Emitter *e, const Value *array, const Term *sizes);

// Moves the memory of each array in `from` into the slot of its counterpart in `to`.
void trade_slots(Emitter *e, Values from, Values to);

void emit_literal(Emitter *e, const Node *node);

// A SORT or an ARGSORT.
void emit_sort(Emitter *e, const Node *node);

#endif
