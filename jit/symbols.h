// The functions that generated code may call by name. It can reach no others.
#ifndef PLICA_JIT_SYMBOLS_H
#define PLICA_JIT_SYMBOLS_H

typedef struct Symbol {
    const char *name;
    void (*address)(void);
} Symbol;

extern const Symbol symbols[];
extern const int symbol_count;

#endif
