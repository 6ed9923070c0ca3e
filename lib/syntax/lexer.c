#include "lib/syntax/lexer.h"

#include "lib/syntax/hints.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static Arena *arena_of(const Lexer *lexer) {
    return lexer->symbols->arena;
}

static const char *end_of(const Lexer *lexer) {
    return lexer->source->text + lexer->source->length;
}

static _Noreturn void malformed(const Lexer *lexer, const char *at, const char *hint, const char *message) {
    Site site = {lexer->source, (uint32_t)(at - lexer->source->text)};
    arena_fail(arena_of(lexer), error_at(PLICA_ERROR_COMPILE, site, hint, "%s", message));
}

// The host's locale must not change what these accept, so <ctype.h> will not do.
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static char lowered(char c) {
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static bool is_word_character(char c) {
    return is_digit(c) || (lowered(c) >= 'a' && lowered(c) <= 'z') || c == '_';
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

// ---- Between tokens ----

static void skip_line(Lexer *lexer) {
    while (lexer->next < end_of(lexer) && !ends_line(*lexer->next))
        lexer->next++;
}

static void skip_block_comment(Lexer *lexer) {
    const char *inside = lexer->next + 2, *closer = memmem(inside, (size_t)(end_of(lexer) - inside), "*/", 2);
    if (!closer)
        malformed(lexer, lexer->next, "end it with */", "this comment never ends");
    lexer->next = closer + 2;
}

static bool skip_comment(Lexer *lexer) {
    const char *start = lexer->next;
    if (start[0] != '/' || (start[1] != '/' && start[1] != '*'))
        return false;
    (start[1] == '/' ? skip_line : skip_block_comment)(lexer);
    return true;
}

static void skip_blanks(Lexer *lexer) {
    do {
        while (is_space(*lexer->next))
            lexer->next++;
    } while (skip_comment(lexer));
}

// ---- Numbers ----

// 16 for a character that is no digit in any base.
static int digit_value(char c) {
    return is_digit(c) ? c - '0' : lowered(c) >= 'a' && lowered(c) <= 'f' ? lowered(c) - 'a' + 10 : 16;
}

static Number read_integer(Lexer *lexer, const char *digits, int base) {
    const char *start = lexer->next;
    if (base == 10 && start[0] == '0' && is_digit(start[1]))
        malformed(lexer, start, "drop the zero; there is no octal", "an integer cannot start with 0");
    Wide value = 0;
    for (lexer->next = digits; digit_value(*lexer->next) < base; lexer->next++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*lexer->next), &value))
            malformed(lexer, start, "write it as a float", "this integer does not fit in 128 bits");
    return (Number){.integer = value};
}

static Number read_float(Lexer *lexer) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        arena_fail(arena_of(lexer), error_set(PLICA_ERROR_MEMORY, "out of memory while compiling"));
    char *end;
    double value = strtod_l(lexer->next, &end, plain);
    freelocale(plain);
    if (isinf(value))
        malformed(lexer, lexer->next, "infinity is INF", "this number does not fit in f64");
    lexer->next = end;
    return (Number){.is_float = true, .real = value};
}

// The dots of `0..n` are no decimal point.
static bool is_float_text(const char *digits, int base) {
    while (digit_value(*digits) < base)
        digits++;
    return (digits[0] == '.' && digits[1] != '.') || lowered(*digits) == (base == 16 ? 'p' : 'e');
}

static const char *suffix_hint(const char *suffix) {
    bool is_imaginary = (*suffix == 'i' || *suffix == 'j') && !is_word_character(suffix[1]);
    return is_imaginary ? "an imaginary number is written 2 * I"
                        : "a number takes the type that it meets, or a conversion such as f32(1)";
}

static Token read_number(Lexer *lexer) {
    const char *start = lexer->next;
    int base = start[0] == '0' && lowered(start[1]) == 'x' && digit_value(start[2]) < 16 ? 16 : 10;
    const char *digits = base == 16 ? start + 2 : start;
    Number *number = NEW(arena_of(lexer), Number);
    *number = is_float_text(digits, base) ? read_float(lexer) : read_integer(lexer, digits, base);
    if (is_word_character(*lexer->next))
        malformed(lexer, lexer->next, suffix_hint(lexer->next), "a number cannot have a suffix");
    return (Token){TOKEN_NUMBER, .number = number};
}

// ---- Strings ----

static char unescape(const Lexer *lexer, const char *backslash) {
    switch (backslash[1]) {
    case 'n': return '\n';
    case 't': return '\t';
    case '"':
    case '\\': return backslash[1];
    default: malformed(lexer, backslash, "the escapes are \\n, \\t, \\\" and \\\\", "unknown escape");
    }
}

static Token read_string(Lexer *lexer) {
    const char *start = lexer->next++;
    LIST(char) text = {0};
    for (; *lexer->next != '"'; lexer->next++) {
        if (ends_line(*lexer->next) || *lexer->next == '\0')
            malformed(lexer, start, "end it with \" on the same line", "this string never ends");
        PUSH(arena_of(lexer), text, *lexer->next == '\\' ? unescape(lexer, lexer->next++) : *lexer->next);
    }
    lexer->next++;
    PUSH(arena_of(lexer), text, '\0');
    return (Token){TOKEN_STRING, .text = text.items};
}

// ---- Words and signs ----

static Token read_word(Lexer *lexer) {
    const char *start = lexer->next;
    while (is_word_character(*lexer->next))
        lexer->next++;
    Symbol *symbol = symbols_intern(lexer->symbols, start, (size_t)(lexer->next - start));
    return (Token){symbol->kind, .symbol = symbol};
}

static Symbol *longest_sign(const Lexer *lexer) {
    Symbol *sign = symbols_find(lexer->symbols, lexer->next, 2);
    if (sign || (sign = symbols_find(lexer->symbols, lexer->next, 1)))
        return sign;
    malformed(lexer, lexer->next, character_hint(lexer->next), "unexpected character");
}

// Every operator from `|` up has an assigning form.
static Token read_sign(Lexer *lexer) {
    Symbol *sign = longest_sign(lexer);
    lexer->next += sign->length;
    bool assigns = *lexer->next == '=' && token_facts[sign->kind].precedence >= token_facts[TOKEN_BAR].precedence;
    lexer->next += assigns;
    return (Token){assigns ? TOKEN_COMPOUND : sign->kind, .symbol = sign};
}

static Token read_token(Lexer *lexer) {
    const char *next = lexer->next;
    if (next == end_of(lexer))
        return (Token){TOKEN_END};
    if (is_digit(next[0]) || (next[0] == '.' && is_digit(next[1])))
        return read_number(lexer);
    if (*next == '"')
        return read_string(lexer);
    return is_word_character(*next) ? read_word(lexer) : read_sign(lexer);
}

Lexer lexer_start(Symbols *symbols, const Source *source) {
    return (Lexer){symbols, source, source_start(source)};
}

Token lexer_next(Lexer *lexer) {
    skip_blanks(lexer);
    const char *start = lexer->next;
    Token token = read_token(lexer);
    token.offset = (uint32_t)(start - lexer->source->text);
    token.length = (uint32_t)(lexer->next - start);
    return token;
}
