// The host's constants and types. Each value is parsed by itself, so that it cannot add anything else to a program.
#include "lib/syntax/files.h"

#include <string.h>

enum { LONGEST_DEFINE = 1 << 16 };

// The name then has the library's meaning, even in a program that declares its own.
static bool take_library_name(Symbols *symbols, Syntax *node, const char *name) {
    bool matches = node->kind == SYNTAX_NAME && !strcmp(node->symbol->text, name);
    if (matches)
        node->global = library_global(symbols, node->symbol);
    return matches;
}

static bool is_literal(Symbols *symbols, Syntax *node);

// The right side of a chain that is one use of this operator, or NULL.
static Syntax *right_side(const Syntax *node, TokenKind operator) {
    bool is_pair = node->kind == SYNTAX_CHAIN && node->children.count == 2 && child(node, 1)->kind == SYNTAX_BINARY;
    return is_pair && child(node, 1)->symbol->kind == operator? child(child(node, 1), 0) : NULL;
}

// I, or b * I
static bool is_imaginary(Symbols *symbols, Syntax *node) {
    Syntax *unit = right_side(node, TOKEN_STAR);
    return take_library_name(symbols, unit ? unit : node, "I") && (!unit || is_literal(symbols, child(node, 0)));
}

static bool are_literals(Symbols *symbols, Syntaxes nodes) {
    EACH (node, nodes)
        if (!node || !is_literal(symbols, node))
            return false;
    return true;
}

// b * I, a + b * I, a - b * I, or complex(a, b)
static bool is_complex_literal(Symbols *symbols, Syntax *chain) {
    Syntax *first = child(chain, 0), *link = child(chain, 1);
    if (chain->children.count == 2 && link->kind == SYNTAX_CALL)
        return take_library_name(symbols, first, "complex") && are_literals(symbols, link->children);
    Syntax *term = right_side(chain, TOKEN_PLUS) ? right_side(chain, TOKEN_PLUS) : right_side(chain, TOKEN_MINUS);
    return term ? is_literal(symbols, first) && is_imaginary(symbols, term) : is_imaginary(symbols, chain);
}

// A real or complex number, `true`, `false`, INF or NAN, perhaps with a minus sign; or an array or tuple of literals.
static bool is_literal(Symbols *symbols, Syntax *node) {
    if (node->kind == SYNTAX_CHAIN)
        return is_complex_literal(symbols, node);
    if (!are_literals(symbols, node->children))
        return false;
    switch (node->kind) {
    case SYNTAX_NAME:
        return take_library_name(symbols, node, "INF") || take_library_name(symbols, node, "NAN") ||
               is_imaginary(symbols, node);
    case SYNTAX_UNARY: return node->symbol->kind == TOKEN_MINUS;
    case SYNTAX_NUMBER:
    case SYNTAX_BOOL:
    case SYNTAX_TUPLE:
    case SYNTAX_ARRAY: return true;
    default: return false;
    }
}

// The definition then points into the host's text, but stays in the scope of its own file.
static void replace(Symbols *symbols, Definition *definition, const char *value) {
    Arena *arena = symbols->arena;
    Source text = {arena_format(arena, "<the value for %s>", definition->name->text), arena_format(arena, "%s", value),
                   strlen(value), definition->site.source->number};
    definition->site = (Site){arena_copy(arena, &text, sizeof text), 0};
    if (definition->kind == DEFINES_TYPE) {
        definition->result = parse_lone_type(symbols, definition->site.source);
        return;
    }
    definition->body = parse_lone_expression(symbols, definition->site.source);
    if (!is_literal(symbols, definition->body))
        arena_fail(arena, error_at(PLICA_ERROR_COMPILE, definition->site, "such as 8, -0.5, true, 1 + 2 * I or [1, 2]",
                                   "`%s` is a constant, so its value must be a literal", definition->name->text));
}

static bool is_replaceable(const Definition *definition) {
    return definition->kind == DEFINES_CONSTANT || definition->kind == DEFINES_TYPE;
}

static _Noreturn void refuse_unknown(Arena *arena, Definitions definitions, const char *name) {
    const char *known = NULL;
    EACH (definition, definitions)
        if (is_replaceable(definition) && (!known || strlen(known) < MESSAGE_CAPACITY / 4))
            known = arena_format(arena, "%s%s%s", known ? known : "", known ? ", " : "", definition->name->text);
    arena_fail(arena, error_set(PLICA_ERROR_COMPILE, "the program has no `const` or `type` named `%s`; it has %s", name,
                                known ? known : "none"));
}

void apply_define(Symbols *symbols, Definitions definitions, const char *define) {
    Arena *arena = symbols->arena;
    const char *equals = define ? strchr(define, '=') : NULL;
    if (!equals)
        arena_fail(arena,
                   error_set(PLICA_ERROR_ARGUMENT, "`%s` should have the form NAME=VALUE", define ? define : ""));
    if (strlen(define) > LONGEST_DEFINE)
        arena_fail(arena,
                   error_set(PLICA_ERROR_LIMIT, "`%.40s...` is longer than %d KiB", define, LONGEST_DEFINE >> 10));
    const Symbol *name = symbols_intern(symbols, define, (size_t)(equals - define));
    int last_file = -1;
    EACH (definition, definitions)
        if (definition->name == name && is_replaceable(definition) && definition->site.source->number != last_file) {
            replace(symbols, definition, equals + 1);
            last_file = definition->site.source->number;
        }
    if (last_file < 0)
        refuse_unknown(arena, definitions, name->text);
}
