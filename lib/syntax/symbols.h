// Every word and sign of the language, and one Symbol for each distinct spelling, so that names compare as pointers.
#ifndef PLICA_SYNTAX_SYMBOLS_H
#define PLICA_SYNTAX_SYMBOLS_H

#include "lib/base/list.h"

// A precedence of 0 is no binary operator; higher binds tighter.
//
//    name  spelling  precedence
// clang-format off
#define FIXED_TOKENS(X)                                                                                          \
    X(OR_ELSE, "||", 1) X(AND_ALSO, "&&", 2)                                                                     \
    X(EQUAL, "==", 3) X(UNEQUAL, "!=", 3) X(LESS, "<", 3) X(AT_MOST, "<=", 3) X(GREATER, ">", 3)                 \
    X(AT_LEAST, ">=", 3) X(BAR, "|", 4) X(CARET, "^", 5) X(AMPERSAND, "&", 6)                                    \
    X(SHIFT_LEFT, "<<", 7) X(SHIFT_RIGHT, ">>", 7) X(PLUS, "+", 8) X(MINUS, "-", 8)                              \
    X(STAR, "*", 9) X(SLASH, "/", 9) X(PERCENT, "%", 9) X(AT, "@", 9) X(POWER, "**", 10)                         \
    X(BANG, "!", 0) X(TILDE, "~", 0) X(ASSIGN, "=", 0)                                                           \
    X(OPEN_PAREN, "(", 0) X(CLOSE_PAREN, ")", 0) X(OPEN_BRACKET, "[", 0) X(CLOSE_BRACKET, "]", 0)                \
    X(OPEN_BRACE, "{", 0) X(CLOSE_BRACE, "}", 0) X(COMMA, ",", 0) X(COLON, ":", 0) X(SEMICOLON, ";", 0)          \
    X(DOT, ".", 0) X(RANGE, "..", 0) X(ARROW, "->", 0) X(WILDCARD, "_", 0)                                       \
    X(EXPORT, "export", 0) X(EXTERN, "extern", 0) X(FN, "fn", 0) X(CONST, "const", 0) X(LET, "let", 0)           \
    X(VAR, "var", 0) X(FOR, "for", 0) X(IN, "in", 0) X(WHILE, "while", 0) X(IF, "if", 0) X(ELSE, "else", 0)      \
    X(ASSERT, "assert", 0) X(TRUE, "true", 0) X(FALSE, "false", 0) X(BREAK, "break", 0)                          \
    X(CONTINUE, "continue", 0) X(RETURN, "return", 0) X(STRUCT, "struct", 0) X(IMPORT, "import", 0)              \
    X(TYPE, "type", 0)
// clang-format on

#define TOKEN_KIND(name, ...) TOKEN_##name,
typedef enum TokenKind {
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_COMPOUND, // `+=` and its like; the symbol is the operator's
    TOKEN_END,
    FIXED_TOKENS(TOKEN_KIND) TOKEN_COUNT
} TokenKind;
#undef TOKEN_KIND

typedef struct TokenFacts {
    const char *spelling;
    int precedence;
} TokenFacts;

extern const TokenFacts token_facts[TOKEN_COUNT];

typedef struct Symbol {
    const char *text;
    size_t length;
    TokenKind kind;
    struct Global *library; // the built-in or the prelude's declaration of this name
    struct Global *program; // the program's, which hides it from the program alone
    struct Local *local;    // while names are being resolved, the innermost one in scope
} Symbol;

typedef struct Symbols {
    Arena *arena;
    LIST(Symbol *) table; // open addressing; `count` is its size
    int used;
    LIST(struct Definition *) unresolved; // declarations of the prelude that have only been parsed
} Symbols;

// A table that knows the fixed tokens.
Symbols *symbols_create(Arena *arena);

// NULL if that spelling has not been seen.
Symbol *symbols_find(const Symbols *symbols, const char *text, size_t length);

Symbol *symbols_intern(Symbols *symbols, const char *text, size_t length);

#endif
