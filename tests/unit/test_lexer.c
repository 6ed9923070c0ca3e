// Tokens, numbers and strings, and where malformed ones are reported.
#include "lib/syntax/lexer.h"
#include "tests/support/harness.h"

#include <string.h>

typedef struct Lexing {
    Source source;
    LIST(Token) tokens; // without the end
    plica_status status;
} Lexing;

static void read_all(void *state) {
    Lexing *lexing = state;
    Lexer lexer = lexer_start(symbols_create(&test_arena), &lexing->source);
    for (Token token = lexer_next(&lexer); token.kind != TOKEN_END; token = lexer_next(&lexer))
        PUSH(&test_arena, lexing->tokens, token);
}

static Lexing lex_bytes(const char *text, size_t length) {
    Lexing lexing = {{"test", text, length}};
    lexing.status = arena_try(&test_arena, read_all, &lexing);
    return lexing;
}

static Lexing lex(const char *text) {
    Lexing lexing = lex_bytes(text, strlen(text));
    REQUIRE(lexing.status == PLICA_OK, "%s", error_message());
    return lexing;
}

static Token only_token(const char *text) {
    Lexing lexing = lex(text);
    ck_assert_int_eq(lexing.tokens.count, 1);
    return lexing.tokens.items[0];
}

// The text of each token, with spaces between.
static const struct {
    const char *text, *tokens;
} splits[] = {
    {"a+b*-c", "a + b * - c"},
    {"a<<=1>>=b<=c<<d", "a <<= 1 >>= b <= c << d"},
    {"a&&b&=c&d||e|=f", "a && b &= c & d || e |= f"},
    {"a==b!=c=!d", "a == b != c = ! d"},
    {")->x-=y", ") -> x -= y"},
    {"0..n", "0 .. n"},
    {"1..2", "1 .. 2"},
    {"t.0.1", "t .0 .1"},
    {"t.0..t.1", "t .0 .. t .1"},
    {"1.+2.5e-3-1", "1. + 2.5e-3 - 1"},
    {"0xe+1", "0xe + 1"},
    {"a[::2]", "a [ : : 2 ]"},
    {"a// b\nc/* d\n*e */f/**/g//", "a c f g"},
    {"a/*/ b */c", "a c"},
    {"\xef\xbb\xbf"
     "a\r\n\tb // caf\xc3\xa9\r\nc",
     "a b c"},
    {"", ""},
};

START_TEST(splits_text) {
    Lexing lexing = lex(splits[_i].text);
    const char *joined = "";
    EACH (token, lexing.tokens)
        joined = FORMAT("%s%s%.*s", joined, token_at ? " " : "", (int)token.length, splits[_i].text + token.offset);
    ck_assert_str_eq(joined, splits[_i].tokens);
}
END_TEST

START_TEST(knows_every_fixed_token) {
    for (TokenKind kind = TOKEN_END + 1; kind < TOKEN_COUNT; kind++)
        ck_assert_int_eq(only_token(token_facts[kind].spelling).kind, kind);
    ck_assert_int_eq(only_token("by").kind, TOKEN_NAME);
    ck_assert_int_eq(only_token("iffy").kind, TOKEN_NAME);
    ck_assert_int_eq(only_token("_1").kind, TOKEN_NAME);
}
END_TEST

START_TEST(compound_assignments_carry_their_operator) {
    Token token = only_token(">>=");
    ck_assert_int_eq(token.kind, TOKEN_COMPOUND);
    ck_assert_int_eq(token.symbol->kind, TOKEN_SHIFT_RIGHT);
}
END_TEST

static bool reads_as_integer(const char *text, Wide expected) {
    const Number *number = only_token(text).number;
    return !number->is_float && number->integer == expected;
}

START_TEST(reads_integers_exactly) {
    ck_assert(reads_as_integer("0", 0));
    ck_assert(reads_as_integer("0XfF", 255));
    ck_assert(reads_as_integer("0x1e5", 0x1e5));
    ck_assert(reads_as_integer("18446744073709551617", ((Wide)1 << 64) + 1));
    ck_assert(reads_as_integer("0x40000000000000000000000000000000", (Wide)1 << 126));
}
END_TEST

static bool reads_as_float(const char *text, double expected) {
    const Number *number = only_token(text).number;
    return number->is_float && number->real == expected;
}

START_TEST(reads_floats_as_c_does) {
    ck_assert(reads_as_float("0.1", 0.1));
    ck_assert(reads_as_float(".5", .5));
    ck_assert(reads_as_float("2.", 2.));
    ck_assert(reads_as_float("1E3", 1E3));
    ck_assert(reads_as_float("010.5", 010.5));
    ck_assert(reads_as_float("0x1.8p1", 0x1.8p1));
    ck_assert(reads_as_float("4.9e-324", 4.9e-324));
}
END_TEST

START_TEST(replaces_escapes) {
    ck_assert_str_eq(only_token("\"a \\\"b\\\" \\\\ \\n\\t // caf\xc3\xa9\"").text, "a \"b\" \\ \n\t // caf\xc3\xa9");
    ck_assert_str_eq(only_token("\"\"").text, "");
}
END_TEST

static const struct {
    const char *text, *message;
} malformed[] = {
    {"x 010", "test:1:3: an integer cannot start with 0"},
    {"1f", "test:1:2: a number cannot have a suffix"},
    {"1e", "test:1:2: a number cannot have a suffix"},
    {"0x", "test:1:2: a number cannot have a suffix"},
    {"1_000", "test:1:2: a number cannot have a suffix"},
    {"1e999", "test:1:1: this number does not fit in f64"},
    {"0x80000000000000000000000000000000", "test:1:1: this integer does not fit in 128 bits"},
    {"a\n /* b", "test:2:2: this comment never ends"},
    {"\"a\nb\"", "test:1:1: this string never ends"},
    {"\"a", "test:1:1: this string never ends"},
    {"\"a\\", "test:1:3: unknown escape"},
    {"a $", "test:1:3: unexpected character"},
    {"caf\xc3\xa9", "test:1:4: unexpected character"},
};

START_TEST(reports_what_is_malformed) {
    ck_assert_int_eq(lex_bytes(malformed[_i].text, strlen(malformed[_i].text)).status, PLICA_ERROR_COMPILE);
    REQUIRE(strstr(error_message(), malformed[_i].message), "%s", error_message());
}
END_TEST

START_TEST(a_zero_byte_does_not_end_the_source) {
    ck_assert_int_eq(lex_bytes("a\0b", 3).status, PLICA_ERROR_COMPILE);
}
END_TEST

START_TEST(symbols_survive_growth) {
    enum { NAMES = 5000 };
    Symbols *symbols = symbols_create(&test_arena);
    Symbol **seen = NEW_ARRAY(&test_arena, Symbol *, NAMES);
    for (int i = 0; i < 2 * NAMES; i++) {
        const char *name = FORMAT("name%d", i % NAMES);
        Symbol *symbol = symbols_intern(symbols, name, strlen(name));
        REQUIRE(!strcmp(symbol->text, name) && (i < NAMES || symbol == seen[i - NAMES]), "%s", name);
        seen[i % NAMES] = symbol;
    }
    ck_assert_ptr_null(symbols_find(symbols, "name", 4));
}
END_TEST

int main(void) {
    Suite *suite = suite_create("lexer");
    for (int i = 0; i < COUNT_OF(splits); i++)
        add_named_test(suite, FORMAT("splits into `%s`", splits[i].tokens), splits_text, i);
    for (int i = 0; i < COUNT_OF(malformed); i++)
        add_named_test(suite, FORMAT("malformed %d", i), reports_what_is_malformed, i);
    ADD_TEST(suite, knows_every_fixed_token);
    ADD_TEST(suite, compound_assignments_carry_their_operator);
    ADD_TEST(suite, reads_integers_exactly);
    ADD_TEST(suite, reads_floats_as_c_does);
    ADD_TEST(suite, replaces_escapes);
    ADD_TEST(suite, a_zero_byte_does_not_end_the_source);
    ADD_TEST(suite, symbols_survive_growth);
    return run_named_tests(suite);
}
