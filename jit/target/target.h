// The idioms of each instruction set: operations whose best form depends on the target. lib/plan/target.h has the
// facts.
#ifndef PLICA_TARGET_TARGET_H
#define PLICA_TARGET_TARGET_H

#include "jit/llvm/flow.h"
#include "lib/maths/formula.h"

// ---- Registers, masks and shuffles ----

int vector_bytes(const Emitter *e);
int vector_registers(const Emitter *e);

bool has_mask_registers(const Emitter *e);
bool has_fma(const Emitter *e);

// How many registers a vector of the current lanes takes.
int register_count(const Emitter *e, Type type);

// One whole register of such a vector. A vector that is shorter than a register is repeated to fill it.
LLVMValueRef nth_register(const Emitter *e, Type type, LLVMValueRef vector, int piece);

// The vector that these registers make.
LLVMValueRef join_registers(const Emitter *e, Type type, const LLVMValueRef *pieces);

// The lanes whose bit is set in the constant `bits`.
LLVMValueRef fixed_mask(Emitter *e, uint64_t bits);

// Whether a shift across two registers of this many lanes is cheaper than a load that straddles cache lines.
bool shifts_cheaply(const Emitter *e, int lanes);

// A shuffle into the current lanes. `high` may be NULL.
LLVMValueRef shuffle_terms(const Emitter *e, Term low, const Term *high, const int *order);

// A shuffle of one vector in which no lane leaves its run of `run` lanes.
LLVMValueRef permute_lanes(Emitter *e, Term vector, const int *order, int run);

// How many entries of U16, U32 or U64 one shuffle can choose from, which may be none.
int shuffled_entries(const Emitter *e, Type type);

// The entries at `places` of a table of that many.
LLVMValueRef shuffle_entries(const Emitter *e, LLVMValueRef table, Term places);

// The same vector, whose shuffle LLVM will not merge with the next into something dearer than the two.
Term seal_shuffle(Emitter *e, Term vector);

// The same vector of bools, in a form that does not wait for the mask that it is ANDed with.
Term unchained(const Emitter *e, Term mask);

// Whether vectors convert between floats and 64-bit integers.
bool converts_long_integers(const Emitter *e);

// How the maths library's vector functions are named on this target.
const char *maths_suffix(Isa isa);

// The lanes below the uniform `count`, which is from 0 to 127.
LLVMValueRef first_lanes(const Emitter *e, Term count, int lanes);

// ---- Memory ----

// Whether a load or a store of this type takes a mask, or else goes lane by lane.
bool masks_natively(const Emitter *e, Type type);

// A value or a vector in the form that it has in memory, where a bool is a byte.
LLVMValueRef to_memory(const Emitter *e, Type type, LLVMValueRef value);
LLVMValueRef from_memory(const Emitter *e, Type type, LLVMValueRef value);

// Copies `count` elements, which is less than twice the power of two `lanes`.
void copy_first_lanes(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, Term count, int lanes);

// Neighbouring elements in their memory form. `mask` may be NULL, and may have no lane set.
LLVMValueRef load_vector(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef mask);
void store_vector(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, LLVMValueRef mask);

// The elements at the i64 `offsets` from `base`, in the active lanes.
LLVMValueRef gather(Emitter *e, Type type, LLVMValueRef base, LLVMValueRef offsets);

// Stores the lanes of `mask` side by side, and touches nothing past them unless there is room for all the lanes.
void store_compressed(Emitter *e, Type type, LLVMValueRef address, LLVMValueRef vector, LLVMValueRef mask, bool roomy);

// Starts to fetch the cache line at `address`, which need not be valid.
void prefetch(const Emitter *e, LLVMValueRef address);

// Makes streaming stores visible to other threads.
void fence_streams(const Emitter *e);

// ---- Arithmetic ----

// Whether a right shift of these operands is best left to shift_bytes().
bool shifts_by_words(const Emitter *e, Operands in);

// Shifts a vector of signed bytes right, each by its own count.
LLVMValueRef shift_bytes(const Emitter *e, Operands in);

// Converts integers to floats, with only one rounding.
LLVMValueRef integer_to_float(const Emitter *e, Type from, Type to, LLVMValueRef x);

// MIN or MAX on floats, as the language defines them.
LLVMValueRef float_extreme(const Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);

// Whether the target has quiet_extreme().
bool has_quiet_extremes(const Emitter *e);

// Whether quiet_extreme() takes -0 to be below +0.
bool quietly_orders_zeros(const Emitter *e);

// The target's own MIN or MAX of vectors of floats. It is quicker than float_extreme(), but may pass over a NaN.
Term quiet_extreme(const Emitter *e, Op op, Term x, Term y);

// Whether minima and maxima compete with additions for the processor's adders, and leave its multipliers free.
bool adders_take_extremes(const Emitter *e);

// x + y, of floats, by a fused multiply-add.
Term add_on_multipliers(Emitter *e, Term x, Term y);

// ---- Steps of maths functions, on varying floats ----

// Whether each of the functions in this section is one instruction. They are not to be called otherwise.
static inline bool looks_up_natively(const Emitter *e) {
    return e->isa == ISA_AVX512;
}

// The entries that the lowest bits of `index` name.
Term look_up_natively(const Emitter *e, const double *table, Term index);

// x * 2^floor(exponent).
Term scale_natively(const Emitter *e, Term x, Term exponent);

// The fraction in [1, 2) for which x = fraction * 2^exponent. It is 1 for 0 or infinity, and a NaN for a negative x.
Term native_fraction(const Emitter *e, Term x);

// The exponent that goes with that fraction.
Term native_exponent(const Emitter *e, Term x);

// The nearest value within `limit` of 0. A quiet NaN also gives a number.
Term confine_natively(const Emitter *e, Term x, double limit);

#endif
