// The functions that generated code may call by name. It can reach no others.
#ifndef PLICA_TARGET_SYMBOLS_H
#define PLICA_TARGET_SYMBOLS_H

#include "lib/plan/target.h"
#include "lib/scalar/scalar.h"

typedef void AnyFunction(void);

typedef struct NativeSymbol {
    const char *name;
    AnyFunction *address;
} NativeSymbol;

// The library exports a stub for each, with this before its name, so that a built object needs no other library.
#define STUB_PREFIX "plica_stub_"

extern const NativeSymbol symbols[];
extern const int symbol_count;

// SLEEF's function of whole registers for a LIBRARY operator, or for MOD. Only this architecture's have addresses.
const char *sleef_name(Isa isa, Op op, Type type);
AnyFunction *sleef_address(Isa isa, Op op, Type type);

#endif
