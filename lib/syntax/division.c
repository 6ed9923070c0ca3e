// A comment may hold anything, so this reads characters and never fails, as the lexer would.
#include "lib/syntax/division.h"

#include "lib/base/error.h"

#include <string.h>

static const char DIGITS[] = "0123456789";
static const char WORD[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

typedef struct Reader {
    const Symbols *symbols;
    NamesData *names_data;
    const void *scope;
    const char *next;
    int open; // brackets
    int operands;
    bool has_float;
} Reader;

static void skip_any(Reader *r, const char *characters) {
    r->next += strspn(r->next, characters);
}

static bool accept(Reader *r, const char *text) {
    skip_any(r, " \t");
    bool found = !strncmp(r->next, text, strlen(text));
    r->next += found ? strlen(text) : 0;
    return found;
}

static bool accept_one_of(Reader *r, const char *const *texts) {
    while (*texts && !accept(r, *texts))
        texts++;
    return *texts;
}

static bool accept_digits(Reader *r, const char *digits) {
    const char *start = r->next;
    skip_any(r, digits);
    return r->next > start;
}

// A word that only starts as a number does, as `2nd` and `3d`, leaves letters that no operator follows from.
static bool accept_number(Reader *r) {
    if (accept(r, "0x"))
        return accept_digits(r, "0123456789abcdefABCDEF");
    if (!accept_digits(r, DIGITS))
        return false;
    if (r->next[0] == '.' && strspn(r->next + 1, DIGITS)) {
        r->next++;
        r->has_float = accept_digits(r, DIGITS);
    }
    return true;
}

static bool accept_name(Reader *r) {
    size_t length = strspn(r->next, WORD);
    const Symbol *name = length ? symbols_find(r->symbols, r->next, length) : NULL;
    r->next += length;
    return name && r->names_data(name, r->scope);
}

// operand = { "-" | "(" | "len(" | "size(" | "shape(" } ( NUMBER | NAME ) { ")" | "]" | "." INT }
static bool accept_operand(Reader *r) {
    static const char *const openers[] = {"(", "len(", "size(", "shape(", NULL}, *const closers[] = {")", "]", NULL};
    do
        skip_any(r, " \t-");
    while (accept_one_of(r, openers) && ++r->open);
    if (!accept_number(r) && !accept_name(r))
        return false;
    r->operands++;
    for (;;) {
        if (r->open && accept_one_of(r, closers))
            r->open--;
        else if (r->next[0] == '.' && strspn(r->next + 1, DIGITS))
            r->next += 1 + strspn(r->next + 1, DIGITS);
        else
            return true;
    }
}

// What may stand between two operands.
static bool accept_joint(Reader *r) {
    static const char *const signs[] = {"**", "<<", ">>", "+", "-", "*", "/", "%", NULL};
    if (accept(r, "[")) {
        r->open++;
        return true;
    }
    return accept_one_of(r, signs) || (r->open && accept(r, ","));
}

// The expression may be followed by what would have ended it, and by a true comment.
static bool at_end(Reader *r) {
    skip_any(r, " \t,;)]}");
    return !*r->next || ends_line(*r->next) || accept(r, "//");
}

bool reads_as_divisor(const Symbols *symbols, const char *comment, NamesData *names_data, const void *scope) {
    Reader r = {symbols, names_data, scope, comment + 2};
    while (accept_operand(&r)) {
        Reader rest = r;
        if (!r.open && at_end(&rest))
            return r.operands > 1 || !r.has_float;
        if (!accept_joint(&r))
            break;
    }
    return false;
}
