// What loads, stores and prefetches share.
#ifndef PLICA_EMIT_ADDRESS_H
#define PLICA_EMIT_ADDRESS_H

#include "jit/emit/memory.h"

enum { LINE = 64 }; // bytes, in the cache

// The address that is that many elements past the base.
LLVMValueRef address_past(const Emitter *e, Address address, LLVMValueRef elements);

enum { ANY_STRIDE = INT8_MAX };

// The constant distance between the elements of neighbouring lanes, or ANY_STRIDE.
int lane_stride(Address address);

// Whether the term, or the integers that it was widened from, lie in memory.
bool has_home(Term term);

// The address in one lane. Offsets that vary must have a home.
LLVMValueRef nth_address(Emitter *e, Address address, int lane);

// The lanes in the opposite order, or NULL if `vector` is.
LLVMValueRef reverse_lanes(const Emitter *e, LLVMValueRef vector);

// Whether a whole vector from `start`, with that positive stride, lies between the first and the last byte of an array.
Term lies_within(Emitter *e, const View *view, LLVMValueRef start, int stride);

// Starts to fetch what later lanes will load in order, if the view prefetches.
void prefetch_ahead(Emitter *e, Address address, int stride);

#endif
