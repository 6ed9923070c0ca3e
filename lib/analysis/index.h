// What an integer inside a loop nest is, in terms of the nest's counters. Every question about an index starts here.
//
// The nest is named by its `scope`: its outermost region, most often a kernel's body. A value from outside the scope is
// invariant, and nothing is assumed of it but its range and the size that it stays below.
#ifndef PLICA_ANALYSIS_INDEX_H
#define PLICA_ANALYSIS_INDEX_H

#include "lib/ir/range.h"

// Whether `value` is an index of a kernel, or the counter of a FOR.
bool is_counter(const Value *value);

// The axis of `kernel` whose index `value` is, or -1.
int own_axis(const Node *kernel, const Value *value);

// Whether `value`, which must be in sight somewhere in `scope`, is the same throughout it.
static inline bool is_invariant(const Value *value, const Region *scope) {
    return !value->region || value->region->depth < scope->depth;
}

static inline bool are_invariant(Values values, const Region *scope) {
    EACH (value, values)
        if (!is_invariant(value, scope))
            return false;
    return true;
}

// ---- Affine forms ----

enum { MOST_SUMMANDS = 6 };

// factor * value * scale. The value is a counter, an invariant, or something that is not affine, such as an element
// that was read or a border (CLAMP, MIRROR or WRAP) whose operand has a form of its own.
typedef struct Summand {
    int64_t factor; // never 0
    const Value *value;
    const Value *scale; // a multiplier that is no constant, as `n` is in i * n + j; or NULL
} Summand;

// constant + summands[0] + summands[1] + ...
//
// Every i64 has such a form, if only with itself as the one summand. The two are equal modulo 2^64, as the IR's own
// arithmetic is. Anything that depends on their order must rule out wrapping first, as affine_range() does.
typedef struct Affine {
    int64_t constant;
    int count;
    Summand summands[MOST_SUMMANDS]; // no two have the same value and scale
} Affine;

// With no `scope`, invariants are taken apart too. A value of another type than i64 is never taken apart.
Affine affine_of(const Value *value, const Region *scope);

// `form` without the summand at that position.
Affine affine_without(Affine form, int position);

// Adds factor * form to `sum`, with invariants taken apart. Returns false if that needs too many summands.
bool add_affine(Affine *sum, int64_t factor, const Affine *form);

// The position of the summand that is just `value`, with a factor of 1 and no scale; or -1.
int find_summand(const Affine *form, const Value *value);

// Whether every summand is invariant in `scope`.
bool is_invariant_form(const Affine *form, const Region *scope);

// What the form lies within. This is ANY_INDEX if it might wrap.
Range affine_range(const Affine *form);

// The one number that x - y always is, modulo 2^64; or else ANY_INDEX. This takes invariants apart too.
Range constant_difference(const Affine *x, const Affine *y);

// Whether x - y, of two i64s, is a constant that lies within `amount`.
bool exceeds_by(const Value *x, const Value *y, Range amount);

// ---- Dependence ----

// What a scalar may change with. An element that is read is shared along every axis that it does not depend on.
typedef struct Dependence {
    uint64_t counters; // a counter_bit() for each
    bool on_data;      // on an element that is read in the scope, or on the result of a branch, a loop or a scan
    bool mixes;        // it combines different counters, other than into a row-major position
} Dependence;

Dependence dependence_of(const Value *value, const Region *scope);

// The counters around any place in a scope are numbered from the outside in. So axis k of a kernel whose body is
// the scope has the number k.
int counter_number(const Value *counter, const Region *scope);

// The bit for that number. All counters past the 63rd share the last bit.
uint64_t counter_bit(const Value *counter, const Region *scope);

// ---- Bounds ----

// For an INSIDE or a border operator: how far its operand may be from a counter that stays below its size. This is
// ANY_INDEX if there is no such counter.
Range offset_from_counter(const Node *guard);

// Whether 0 <= coordinate < size, whatever branches and checks surround it.
bool is_in_bounds(const Value *coordinate, const Value *size);

#endif
