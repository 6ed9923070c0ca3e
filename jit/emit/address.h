// What loads, stores and prefetches share.
#ifndef PLICA_EMIT_ADDRESS_H
#define PLICA_EMIT_ADDRESS_H

#include "jit/emit/memory.h"

enum { LINE = 64 }; // bytes, in the cache

// That many elements past the base.
LLVMValueRef address_past(const Emitter *e, Address address, LLVMValueRef elements);

enum { ANY_STRIDE = INT8_MAX };

// The constant distance between the elements of neighbouring lanes, or ANY_STRIDE.
int lane_stride(Address address);

// For the second, offsets must have a home if there are any.
bool has_home(Term term);
LLVMValueRef nth_address(Emitter *e, Address address, int lane);

// `vector` may be NULL.
LLVMValueRef reverse_lanes(const Emitter *e, LLVMValueRef vector);

// Whether a whole vector from `start`, with that positive stride, lies between the first and the last byte of an array.
Term lies_within(Emitter *e, const View *view, LLVMValueRef start, int stride);

void prefetch_ahead(Emitter *e, Address address, int stride);

#endif
