// Tells Python's floor division, `x // 2`, from the comment that it is here.
#ifndef PLICA_SYNTAX_DIVISION_H
#define PLICA_SYNTAX_DIVISION_H

#include "lib/syntax/symbols.h"

// Whether a name stands for data where the comment is.
typedef bool NamesData(const Symbol *name, const void *scope);

// Whether the `//` comment at `comment` holds only an integer, or only arithmetic on numbers and such names.
bool reads_as_divisor(const Symbols *symbols, const char *comment, NamesData *names_data, const void *scope);

#endif
