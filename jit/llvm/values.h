// Types, constants, vectors and calls.
#ifndef PLICA_LLVM_VALUES_H
#define PLICA_LLVM_VALUES_H

#include "jit/llvm/emitter.h"

// ---- Types ----

// The type of a value in a register, where a bool is an i1.
LLVMTypeRef scalar_type(const Emitter *e, Type type);

// The type of a value in memory, where a bool is an i8.
LLVMTypeRef memory_type(const Emitter *e, Type type);

LLVMTypeRef pointer_type(const Emitter *e);
bool is_vector(LLVMValueRef ref);

// `type`, with as many lanes as `model` has.
LLVMTypeRef shaped_like(LLVMTypeRef type, LLVMValueRef model);

// ---- Constants ----

Term constant(const Emitter *e, Type type, Scalar value);
LLVMValueRef constant_like(const Emitter *e, Type type, Scalar value, LLVMValueRef model);
Term integer(const Emitter *e, int64_t value);
Term real(const Emitter *e, Type type, double value);
Term truth(const Emitter *e, bool value);
LLVMValueRef int32(const Emitter *e, int value);

// Whether an LLVM integer is a constant. If so, `*value` is set to it.
bool known_integer(LLVMValueRef ref, int64_t *value);

// Whether a term is this constant in every lane.
bool is_known(Term term, int64_t value);

// The same uniform integer, in a form whose value LLVM cannot see.
Term opaque(const Emitter *e, Term term);

// ---- The values of the IR ----

Term term_of(const Emitter *e, const Value *value);
Term *terms_of(const Emitter *e, Values values);
void bind_terms(Emitter *e, Values values, const Term *terms);

// ---- Vectors ----

LLVMValueRef splat(const Emitter *e, LLVMValueRef scalar, int lanes);
LLVMValueRef vector_of(const Emitter *e, Term term);

// <0, step, 2 * step, ...>
LLVMValueRef lane_numbers(LLVMTypeRef type, int lanes, int64_t step);

// <0, 1, 2, ...> as i32s, for the current lanes.
Term lane_ids(const Emitter *e);

// The given `lanes` of the vector `low` followed by `high`, which may be NULL.
LLVMValueRef shuffle(const Emitter *e, LLVMValueRef low, LLVMValueRef high, int count, const int *lanes);

// A shuffle() of the lanes `first`, `first + step`, and so on.
LLVMValueRef pick_lanes(const Emitter *e, LLVMValueRef low, LLVMValueRef high, int count, int first, int step);

// The current number of lanes of a wider vector, from lane `first` on. One lane is a uniform term.
Term lanes_from(const Emitter *e, Term vector, int first);

// Joins vectors of one length end to end. `count` is a power of two.
LLVMValueRef concatenate(const Emitter *e, const LLVMValueRef *pieces, int count);

// ---- Calls ----

#define REFS(...) (LLVMValueRef[]){__VA_ARGS__}, COUNT_OF(((LLVMValueRef[]){__VA_ARGS__}))
#define TYPES(...) (LLVMTypeRef[]){__VA_ARGS__}, COUNT_OF(((LLVMTypeRef[]){__VA_ARGS__}))

LLVMTypeRef function_type(const Emitter *e, LLVMTypeRef result, const LLVMValueRef *arguments, int count);
LLVMValueRef call_address(const Emitter *e, LLVMValueRef address, LLVMTypeRef result, LLVMValueRef *arguments,
                          int count);
LLVMValueRef call_intrinsic(const Emitter *e, const char *name, const LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *arguments, int count);

// Calls an intrinsic that is overloaded on its first argument alone.
LLVMValueRef call_simple(const Emitter *e, const char *name, LLVMValueRef *arguments, int count);

// Calls a function that has no effects, by name.
LLVMValueRef call_pure(const Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count);

// ---- Addresses ----

LLVMValueRef nth_element(const Emitter *e, Type type, LLVMValueRef base, LLVMValueRef offset);

// The member of a C struct at `offset` bytes.
LLVMValueRef member_address(const Emitter *e, LLVMValueRef base, size_t offset);
LLVMValueRef load_pointer(const Emitter *e, LLVMValueRef base, size_t offset);
Term load_integer(const Emitter *e, LLVMValueRef base, size_t offset);

void set_metadata(const Emitter *e, LLVMValueRef instruction, const char *name, LLVMValueRef *operands, int count);

#endif
