// From source text to tokens, one at a time.
#ifndef PLICA_SYNTAX_LEXER_H
#define PLICA_SYNTAX_LEXER_H

#include "lib/base/error.h"
#include "lib/syntax/symbols.h"

typedef __int128 Wide;

// A literal, or what is computed from literals alone.
typedef struct Number {
    bool is_float;
    double real;
    Wide integer;
} Number;

typedef struct Token {
    TokenKind kind;
    uint32_t offset, length;
    union {
        Symbol *symbol;
        const Number *number;
        const char *text; // a string's, with its escapes replaced
    };
} Token;

// A copy of a lexer reads on from the same place, which is how to look ahead.
typedef struct Lexer {
    Symbols *symbols;
    const Source *source;
    const char *next;
} Lexer;

Lexer lexer_start(Symbols *symbols, const Source *source);

// Fails through the arena on a malformed token. The `.0` of `t.0` comes as a number; only the parser can tell.
Token lexer_next(Lexer *lexer);

#endif
