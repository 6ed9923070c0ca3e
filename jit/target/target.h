// The operations whose best form depends on the instruction set. No other folder knows one target from another.
#ifndef PLICA_TARGET_TARGET_H
#define PLICA_TARGET_TARGET_H

#include "jit/llvm/flow.h"
#include "lib/maths/formula.h"

int vector_bytes(const Emitter *e);
int vector_registers(const Emitter *e);

bool has_mask_registers(const Emitter *e);
bool has_fma(const Emitter *e);

// A vector of the current lanes as whole registers, and back. One that is shorter than a register is repeated.
int register_count(const Emitter *e, Type type);
LLVMValueRef nth_register(const Emitter *e, Type type, LLVMValueRef vector, int piece);
LLVMValueRef join_registers(const Emitter *e, Type type, const LLVMValueRef *pieces);

// The lanes whose bit is set in the constant `bits`.
LLVMValueRef fixed_mask(Emitter *e, uint64_t bits);

// Whether a shift across two registers of this many lanes is cheaper than a load that straddles cache lines.
bool shifts_cheaply(const Emitter *e, int lanes);

// A shuffle of one vector in which no lane leaves its run of `run` lanes.
LLVMValueRef permute_lanes(Emitter *e, Term vector, const int *order, int run);

// How many entries of U32 or U64 one shuffle chooses from, which may be none; and the entries at `places`.
int shuffled_entries(const Emitter *e, Type type);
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

// Whether a right shift of these operands is best left to shift_bytes().
bool shifts_by_words(const Emitter *e, Operands in);

// Shifts a vector of signed bytes right, each by its own count.
LLVMValueRef shift_bytes(const Emitter *e, LLVMValueRef x, LLVMValueRef counts);

// Rounds only once.
LLVMValueRef integer_to_float(const Emitter *e, Type from, Type to, LLVMValueRef x);

// MIN or MAX on floats, as the language defines them.
LLVMValueRef float_extreme(const Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y);

// A quicker MIN or MAX on vectors, if there is one, which may be wrong for NaNs and may not tell the zeros apart.
bool has_quiet_extremes(const Emitter *e);
bool quietly_orders_zeros(const Emitter *e);
Term quiet_extreme(const Emitter *e, Op op, Term x, Term y);

// The sum of floats, by a unit that minima and maxima leave free.
Term add_beside_extremes(Emitter *e, Term x, Term y);

// Whether each of the next five, on varying floats, is one instruction.
bool looks_up_natively(const Emitter *e);

// The entries that the lowest bits of `index` name.
Term look_up_natively(const Emitter *e, const double *table, Term index);

// x * 2^floor(exponent).
Term scale_natively(const Emitter *e, Term x, Term exponent);

// x = fraction * 2^exponent, with a fraction in [1, 2). That of 0 or infinity is 1, and that of a negative x is a NaN.
Term native_fraction(const Emitter *e, Term x);
Term native_exponent(const Emitter *e, Term x);

// The nearest value within `limit` of 0. A quiet NaN also gives a number.
Term confine_natively(const Emitter *e, Term x, double limit);

// Starts to fetch the cache line at `address`, which need not be valid.
void prefetch(const Emitter *e, LLVMValueRef address);

// Makes streaming stores visible to other threads.
void fence_streams(const Emitter *e);

#endif
