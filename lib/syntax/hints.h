// The way out of the habits of other languages. Each of these gives NULL if it knows none.
#ifndef PLICA_SYNTAX_HINTS_H
#define PLICA_SYNTAX_HINTS_H

#include "lib/syntax/lexer.h"

// For text that starts no token.
const char *character_hint(const char *text);

// For a parser that has read `before` and finds `found`, where the message says that it expected `wanted`.
const char *syntax_hint(const Source *source, Token before, Token found, const char *wanted);

// Whether one character added, dropped or changed, or two swapped, turns one name into the other.
bool is_near(const char *a, const char *b);

// For a name that means nothing here.
const char *name_hint(const char *name);

#endif
