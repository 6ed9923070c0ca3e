#include "lib/syntax/symbols.h"

#include <string.h>

// Room for the prelude and a small program.
enum { FIRST_TABLE_SIZE = 1024 };

#define TOKEN_ROW(name, spelling, precedence) [TOKEN_##name] = {spelling, precedence},
const TokenFacts token_facts[TOKEN_COUNT] = {FIXED_TOKENS(TOKEN_ROW)};

// FNV-1a, with its high bits folded into the low ones that pick a slot.
static uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return hash ^ hash >> 32;
}

// The slot that holds this spelling, or the empty one where it would go.
static Symbol **find_slot(const Symbols *symbols, const char *text, size_t length) {
    for (uint64_t hash = hash_text(text, length);; hash++) {
        Symbol **slot = &symbols->table.items[hash & (uint64_t)(symbols->table.count - 1)];
        if (!*slot || ((*slot)->length == length && !memcmp((*slot)->text, text, length)))
            return slot;
    }
}

static void grow_table(Symbols *symbols) {
    Symbols old = *symbols;
    symbols->table.count = old.table.count ? 4 * old.table.count : FIRST_TABLE_SIZE;
    symbols->table.items = NEW_ARRAY(symbols->arena, Symbol *, symbols->table.count);
    EACH (symbol, old.table)
        if (symbol)
            *find_slot(symbols, symbol->text, symbol->length) = symbol;
}

Symbol *symbols_find(const Symbols *symbols, const char *text, size_t length) {
    return *find_slot(symbols, text, length);
}

Symbol *symbols_intern(Symbols *symbols, const char *text, size_t length) {
    if (2 * symbols->used >= symbols->table.count)
        grow_table(symbols);
    Symbol **slot = find_slot(symbols, text, length);
    if (!*slot) {
        *slot = NEW(symbols->arena, Symbol);
        **slot = (Symbol){arena_copy(symbols->arena, text, length), length, TOKEN_NAME};
        symbols->used++;
    }
    return *slot;
}

Symbols *symbols_create(Arena *arena) {
    Symbols *symbols = NEW(arena, Symbols);
    symbols->arena = arena;
    for (TokenKind kind = TOKEN_END + 1; kind < TOKEN_COUNT; kind++)
        symbols_intern(symbols, token_facts[kind].spelling, strlen(token_facts[kind].spelling))->kind = kind;
    return symbols;
}
