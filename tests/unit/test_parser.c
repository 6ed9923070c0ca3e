// The shape of syntax trees, syntax errors, and what resolving names learns.
#include "lib/syntax/tree.h"
#include "tests/support/harness.h"

#include <string.h>

typedef struct Parsing {
    Source source;
    bool resolves;
    Definitions definitions;
    plica_status status;
} Parsing;

static void parse_and_resolve(void *state) {
    Parsing *parsing = state;
    Symbols *symbols = symbols_create(&test_arena);
    parsing->definitions = parse_source(symbols, &parsing->source, false);
    if (parsing->resolves)
        resolve_names(symbols, parsing->definitions);
}

static Parsing parse(const char *text, bool resolves) {
    Parsing parsing = {{"test", text, strlen(text)}, resolves};
    parsing.status = arena_try(&test_arena, parse_and_resolve, &parsing);
    return parsing;
}

static const Definition *first_definition(const char *text, bool resolves) {
    Parsing parsing = parse(text, resolves);
    REQUIRE(parsing.status == PLICA_OK, "%s", error_message());
    return parsing.definitions.items[0];
}

// ---- Trees ----

static const char *tree_text(const Syntax *node);

static const char *list_text(Syntaxes nodes) {
    const char *text = "";
    EACH (node, nodes)
        text = FORMAT("%s%s%s", text, node_at ? " " : "", tree_text(node));
    return text;
}

// A chain is shown in <>, a block in {}, and a missing child as `?`.
static const char *tree_text(const Syntax *node) {
    if (!node)
        return "?";
    const char *children = list_text(node->children);
    switch (node->kind) {
    case SYNTAX_NUMBER:
        return FORMAT("%g", node->number->is_float ? node->number->real : (double)node->number->integer);
    case SYNTAX_STRING: return FORMAT("'%s'", node->text);
    case SYNTAX_FIELD: return FORMAT(".%d", node->field);
    case SYNTAX_CHAIN: return FORMAT("<%s>", children);
    case SYNTAX_BLOCK: return FORMAT("{%s}", children);
    case SYNTAX_LAMBDA:
        return FORMAT("|%s| %s", list_text(node->definition->parameters), tree_text(node->definition->body));
    case SYNTAX_CALL: return FORMAT("call(%s)", children);
    case SYNTAX_INDEX:
    case SYNTAX_ARRAY:
    case SYNTAX_ARRAY_TYPE: return FORMAT("[%s]", children);
    case SYNTAX_TUPLE:
    case SYNTAX_TUPLE_TYPE:
    case SYNTAX_PARAMETER:
    case SYNTAX_TEST: return FORMAT("(%s)", children);
    case SYNTAX_ASSIGN: return FORMAT("%s=(%s)", node->symbol ? node->symbol->text : "", children);
    default: return *children ? FORMAT("%s(%s)", node->symbol->text, children) : node->symbol->text;
    }
}

static const struct {
    const char *body, *tree;
} trees[] = {
    {"a - b - c", "<a -(b) -(c)>"},
    {"a + b * c - d", "<a +(<b *(c)>) -(d)>"},
    {"(a + b) * c", "<a +(b) *(c)>"},
    {"a || b && c == d | e ^ f & g << h", "<a ||(<b &&(<c ==(<d |(<e ^(<f &(<g <<(h)>)>)>)>)>)>)>"},
    {"(a < b) == c", "<a <(b) ==(c)>"},
    {"-a[0] * !b", "<-(<a [0]>) *(!(b))>"},
    {"t.0.1 + .5", "<t .0 .1 +(0.5)>"},
    {"t . 2", "<t .2>"},
    {"f(a, b,)()[i]", "<f call(a b) call() [i]>"},
    {"(a,)", "a"},
    {"([a, b,], true)", "([a b] true)"},
    {"a[:, i:, :j, ::k, i:j:k]", "<a [:(? ? ?) :(i ? ?) :(? j ?) :(? ? k) :(i j k)]>"},
    {"f(|, ||, |a| a | b, +)", "<f call(| || |(a ?)| <a |(b)> +)>"},
    {"|(a, _), b: f32[n]| a", "|((a _) ?) (b [f32 n])| a"},
    {"if a { 1 } else { 2 } + 3", "<if(a {1} {2}) +(3)>"},
    {"if a { b = 1; } -c", "if(a {=(b 1) ?} ?) -(c)"},
    {"if a { } else if b { } else { }", "if(a {?} if(b {?} {?})) ?"},
    {"let a: (i8, f64)[_, 2] = b; var (c, d) = e;", "let(a [(i8 f64) _ 2] b) var((c d) ? e) ?"},
    {"(a, _) = b; a <<= 1; a[i, :] += c;", "=((a _) b) <<=(a 1) +=(<a [i :(? ? ?)]> c) ?"},
    {"for by in by..by by by { }", "for(by by by by {?}) ?"},
    {"while a { } assert(b, \"c\",);", "while((a) {?}) assert(b 'c') ?"},
};

START_TEST(builds_the_tree) {
    const Definition *function = first_definition(FORMAT("fn f() { %s }", trees[_i].body), false);
    ck_assert_str_eq(list_text(function->body->children), trees[_i].tree);
}
END_TEST

START_TEST(reads_each_kind_of_declaration) {
    Parsing parsing =
        parse("const A = 1; extern fn b(x: f64) -> f64; export fn c() { } fn d(x, y,) -> i8 { 1 }", false);
    DefinitionKind kinds[] = {DEFINES_CONSTANT, DEFINES_EXTERN, DEFINES_EXPORT, DEFINES_FUNCTION};
    ck_assert_int_eq(parsing.definitions.count, COUNT_OF(kinds));
    EACH (definition, parsing.definitions)
        ck_assert_int_eq(definition->kind, kinds[definition_at]);
    ck_assert_int_eq(parsing.definitions.items[3]->parameters.count, 2);
}
END_TEST

// ---- Errors ----

static const struct {
    const char *text, *message;
} errors[] = {
    {"let a = 1;", "1:1: expected `fn`, `export fn`, `extern fn`, `const`, `type`, `struct` or `import`, found `let`"},
    {"fn f(a) { a \n", "1:12: expected `}`, found the end of the source"},
    {"fn f(a) { a < a < a }", "1:17: comparisons do not chain"},
    {"fn f(a) { a; }", "1:12: an expression is not a statement"},
    {"fn f(a) { |v| return a }", "^ this is a statement, which has a block round it"},
    {"fn f(a) { a(1 2) }", "1:15: expected `,` or `)`, found `2`"},
    {"fn f(a) { a(-) }", "1:13: this operator cannot be an argument"},
    {"fn f(a) { a[\"b\"] }", "1:13: expected an expression"},
    {"fn f(a) { a.1e2 }", "1:12: expected the name or number of a field"},
    {"fn f(a) { a(0)[1] = 2; }", "1:11: this cannot be assigned to"},
    {"fn f(a: int) { }", "1:9: unknown type `int`"},
    {"fn f(a: f64[1][2]) { }", "1:12: an array's elements cannot be arrays"},
    {"fn f(a: f64[1, 1, 1, 1, 1, 1, 1, 1, 1]) { }", "1:12: an array cannot have more than 8 axes"},
    {"fn type() { }", "^ this word is reserved"},
    {"fn f(a) {\n let b = a\n b\n}", "2:11: expected `;`, found `b`"},
    {"fn f(a) {\r // b\r c\r}", "3:2: unknown name `c`\n c\n ^"},
    {"fn f(a) { a[a // 2]\n}", "^ // starts a comment"},
    {"fn f(a) { if a = 1 { } }", "^ comparison is =="},
    {"fn f(a) { f(a, axis=0) }", "^ write axis(0)"},
    {"fn f(a) { f(v => v) }", "^ a lambda is"},
    {"fn f(a) { for v in a { } }", "^ a loop counts"},
    {"fn f(a) { if a and a { } }", "^ write &&"},
    {"fn f(a) { let mut b = 1; }", "^ make a variable"},
    {"fn f(a) { b = 1; }", "^ declare it first"},
    {"fn f(a) { zeros(a) }", "^ write fill(shape, 0)"},
    {"fn f(a: f64[:]) { }", "^ name each size"},
    {"# a note", "^ a comment starts with //"},
    {"\xff\xfe", "^ save the file as UTF-8"},
    {"fn f(total) { totla }", "^ did you mean `total`?"},
    {"fn f(a) { let b = { let c = a; c }; c }", "1:37: unknown name `c`"},
    {"fn f(a) { _ }", "1:11: `_` has no value"},
    {"fn f(a, (b, a)) { }", "1:13: `a` is named twice here"},
    {"fn f(a) { a = 1; }", "1:11: `a` cannot be rebound"},
    {"fn f() { var a = 0; |b| { a = b; } }", "1:27: a lambda cannot rebind the outer variable `a`"},
    {"fn f(a: f64[n]) -> f64[m] { a }", "1:24: unknown size `m`"},
    {"fn f(a) { }\nfn f(b) { }", "2:4: `f` is already declared on line 1"},
    {"export fn f() { } export fn f(a: i8) { }", "1:29: `f` is already declared"},
};

START_TEST(reports_the_error) {
    ck_assert_int_eq(parse(errors[_i].text, true).status, PLICA_ERROR_COMPILE);
    REQUIRE(strstr(error_message(), errors[_i].message), "%s", error_message());
}
END_TEST

static const struct {
    const char *open, *close;
} nestings[] = {{"(", ")"},
                {"[", "]"},
                {"{", "}"},
                {"f(", ")"},
                {"f[", "]"},
                {"-", ""},
                {"|v| ", ""},
                {"if f {", "}"},
                {"if ", " { f }"},
                {"while f {", "}"},
                {"for _ in f..f {", "}"}};

static plica_status parse_nested(const char *open, const char *close, int depth) {
    const char *text = "f";
    for (int level = 0; level < depth; level++)
        text = FORMAT("%s%s%s", open, text, close);
    return parse(FORMAT("fn f() { %s }", text), true).status;
}

START_TEST(nests_to_the_limit) {
    ck_assert_int_eq(parse_nested(nestings[_i].open, nestings[_i].close, MAX_NESTING), PLICA_OK);
    ck_assert_int_eq(parse_nested(nestings[_i].open, nestings[_i].close, MAX_NESTING + 1), PLICA_ERROR_LIMIT);
}
END_TEST

// ---- Names ----

START_TEST(a_lambda_captures_each_name_once_and_passes_it_on) {
    const Definition *outer =
        child(first_definition("fn f(a, b, c) { |d| |e| b + b + d + f }", true)->body, 0)->definition;
    const Definition *inner = outer->body->definition;
    ck_assert_int_eq(outer->captures.count, 1);
    ck_assert_int_eq(outer->captures.items[0].from, 1);
    ck_assert_int_eq(inner->captures.count, 2);
    ck_assert_int_eq(inner->captures.items[0].from, outer->captures.items[0].to);
}
END_TEST

START_TEST(a_loop_lists_only_the_outer_variables_that_it_rebinds) {
    const char *text = "fn f() { var (a, b, c) = f; while b { var d = a; if d { c = d; d = c; } c[0] = 1; a += 1; } }";
    Slots rebound = child(first_definition(text, true)->body, 1)->rebound;
    ck_assert_int_eq(rebound.count, 2);
    ck_assert_int_eq(rebound.items[0], 2);
    ck_assert_int_eq(rebound.items[1], 0);
}
END_TEST

static const Syntax *dimension_of(const Definition *function, int parameter) {
    return child(child(function->parameters.items[parameter], 1), 1);
}

START_TEST(bare_names_bind_sizes_first) {
    const char *text = "fn f(a: i8[n + 1], b: i8[n], c: i8[m - 2], d: i8[k], e: i8[N], k: i8) { } const N = 1;";
    const Definition *function = first_definition(text, true);
    SyntaxKind kinds[] = {SYNTAX_CHAIN, SYNTAX_NEW_SIZE, SYNTAX_NEW_SIZE, SYNTAX_NAME, SYNTAX_NAME};
    for (int parameter = 0; parameter < COUNT_OF(kinds); parameter++)
        ck_assert_int_eq(dimension_of(function, parameter)->kind, kinds[parameter]);
    const Syntax *excess = child(dimension_of(function, 2), 1); // 0 - 2
    ck_assert_uint_eq(child(excess, 0)->number->integer, 0);
    ck_assert_int_eq(child(excess, 1)->symbol->kind, TOKEN_MINUS);
    ck_assert_uint_eq(child(child(excess, 1), 0)->number->integer, 2);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("parser");
    for (int i = 0; i < COUNT_OF(trees); i++)
        add_named_test(suite, FORMAT("tree of %s", trees[i].body), builds_the_tree, i);
    for (int i = 0; i < COUNT_OF(errors); i++)
        add_named_test(suite, FORMAT("error %s", errors[i].message), reports_the_error, i);
    for (int i = 0; i < COUNT_OF(nestings); i++)
        add_named_test(suite, FORMAT("nesting of %s", nestings[i].open), nests_to_the_limit, i);
    ADD_TEST(suite, reads_each_kind_of_declaration);
    ADD_TEST(suite, a_lambda_captures_each_name_once_and_passes_it_on);
    ADD_TEST(suite, a_loop_lists_only_the_outer_variables_that_it_rebinds);
    ADD_TEST(suite, bare_names_bind_sizes_first);
    return run_named_tests(suite);
}
