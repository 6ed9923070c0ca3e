// Recursive descent, with one token of look-ahead. Any list may end with a comma.
#include "lib/syntax/hints.h"
#include "lib/syntax/tree.h"

#include <stdlib.h>
#include <string.h>

typedef struct Parser {
    Arena *arena;
    Lexer lexer;
    Token token, before; // the next one, and the one before it
    int depth;
    bool is_prelude;
} Parser;

typedef Syntax *Rule(Parser *p);

static Rule parse_expression, parse_pattern, parse_type, parse_block, parse_if, parse_unary;

// ---- Tokens and errors ----

static Site site_at(const Parser *p, uint32_t offset) {
    return (Site){p->lexer.source, offset};
}

static const char *text_at(const Parser *p, uint32_t offset) {
    return p->lexer.source->text + offset;
}

static _Noreturn void refuse(const Parser *p, uint32_t offset, const char *hint, const char *message) {
    arena_fail(p->arena, error_at(PLICA_ERROR_COMPILE, site_at(p, offset), hint, "%s", message));
}

static uint32_t last_end(const Parser *p) {
    return p->before.offset + p->before.length;
}

// The offset of a `//` that follows the last token on its line, or 0.
static uint32_t next_comment(const Parser *p) {
    uint32_t offset = last_end(p) + (uint32_t)strspn(text_at(p, last_end(p)), " \t");
    return strncmp(text_at(p, offset), "//", 2) ? 0 : offset;
}

// Whether it is at the brace of `Name { field: `, as other languages make a struct.
static bool at_named_fields(const Parser *p) {
    Lexer ahead = p->lexer;
    if (p->before.kind != TOKEN_NAME || p->token.kind != TOKEN_OPEN_BRACE)
        return false;
    Token name = lexer_next(&ahead);
    return name.kind == TOKEN_NAME && lexer_next(&ahead).kind == TOKEN_COLON;
}

// A `;` or a closing bracket is missed where it belongs, which may be lines before the next token.
static _Noreturn void unexpected(const Parser *p, const char *wanted) {
    Token token = p->token;
    const char *found = token.kind == TOKEN_END
                            ? "the end of the source"
                            : arena_format(p->arena, "`%.*s`", (int)token.length, text_at(p, token.offset));
    const char *gap = text_at(p, last_end(p));
    bool is_below = strcspn(gap, "\r\n") < token.offset - last_end(p);
    bool points_back = token.kind == TOKEN_END || (is_below && strpbrk(wanted, ";)]"));
    const char *hint = syntax_hint(p->lexer.source, p->before, token, wanted);
    if (!hint && points_back && next_comment(p))
        hint = "// starts a comment; to divide and round down, use floor_div";
    if (!hint && at_named_fields(p))
        hint = "a struct is made from its fields in order, as in Point(1, 2)";
    refuse(p, points_back ? last_end(p) : token.offset, hint,
           arena_format(p->arena, "expected %s, found %s", wanted, found));
}

static Token advance(Parser *p) {
    p->before = p->token;
    p->token = lexer_next(&p->lexer);
    return p->before;
}

static bool at(const Parser *p, TokenKind kind) {
    return p->token.kind == kind;
}

static bool accept(Parser *p, TokenKind kind) {
    if (!at(p, kind))
        return false;
    advance(p);
    return true;
}

// A word that is a keyword here, and a name elsewhere.
static bool accept_word(Parser *p, const char *word) {
    return at(p, TOKEN_NAME) && !strcmp(p->token.symbol->text, word) && accept(p, TOKEN_NAME);
}

static Token expect(Parser *p, TokenKind kind) {
    if (!at(p, kind))
        unexpected(p, kind == TOKEN_NAME ? "a name" : arena_format(p->arena, "`%s`", token_facts[kind].spelling));
    return advance(p);
}

// Every cycle of rules passes through here, which bounds the stack of this stage and of those after it.
static Syntax *nested(Parser *p, Rule *rule) {
    if (++p->depth > MAX_NESTING)
        arena_fail(p->arena, error_at(PLICA_ERROR_LIMIT, site_at(p, p->token.offset), "name some parts with `let`",
                                      "this is nested more than %d deep", MAX_NESTING));
    Syntax *node = rule(p);
    p->depth--;
    return node;
}

// ---- Nodes ----

static Syntax *node_at(Parser *p, SyntaxKind kind, uint32_t offset) {
    Syntax *node = NEW(p->arena, Syntax);
    node->kind = kind;
    node->offset = offset;
    return node;
}

// A node that starts with the next token, which is consumed.
static Syntax *take(Parser *p, SyntaxKind kind) {
    Token token = advance(p);
    Syntax *node = node_at(p, kind, token.offset);
    if (token.kind == TOKEN_NUMBER)
        node->number = token.number;
    else if (token.kind == TOKEN_STRING)
        node->text = token.text;
    else
        node->symbol = token.symbol;
    return node;
}

static Syntax *add(Parser *p, Syntax *parent, Syntax *item) {
    PUSH(p->arena, parent->children, item);
    return parent;
}

// item { "," item } closer
static Syntax *parse_items(Parser *p, Syntax *list, Rule *item, TokenKind closer) {
    do
        add(p, list, nested(p, item));
    while (accept(p, TOKEN_COMMA) && !at(p, closer));
    if (!accept(p, closer))
        unexpected(p, arena_format(p->arena, "`,` or `%s`", token_facts[closer].spelling));
    return list;
}

// [ item { "," item } ] ")"
static Syntax *parse_optional_items(Parser *p, Syntax *list, Rule *item) {
    return accept(p, TOKEN_CLOSE_PAREN) ? list : parse_items(p, list, item, TOKEN_CLOSE_PAREN);
}

// "(" item { "," item } ")", where one item is just itself
static Syntax *parse_group(Parser *p, SyntaxKind kind, Rule *item) {
    Syntax *group = parse_items(p, take(p, kind), item, TOKEN_CLOSE_PAREN);
    return group->children.count == 1 ? child(group, 0) : group;
}

// ---- Patterns and types ----

// pattern = NAME | "_" | "(" pattern "," pattern { "," pattern } ")"
static Syntax *parse_pattern(Parser *p) {
    switch (p->token.kind) {
    case TOKEN_NAME: return take(p, SYNTAX_NAME);
    case TOKEN_WILDCARD: return take(p, SYNTAX_WILDCARD);
    case TOKEN_OPEN_PAREN: return parse_group(p, SYNTAX_TUPLE, parse_pattern);
    default: unexpected(p, "a name");
    }
}

Type scalar_type_named(const Symbol *name) {
    for (Type type = FIRST_TYPE; is_type(type); type++)
        if (!strcmp(name->text, type_name(type)))
            return type;
    return 0;
}

// SCALAR | [ NAME "." ] NAME
static Syntax *parse_type_name(Parser *p) {
    if (!at(p, TOKEN_NAME))
        unexpected(p, "a type");
    Type type = scalar_type_named(p->token.symbol);
    Syntax *node = take(p, type ? SYNTAX_SCALAR_TYPE : SYNTAX_NAMED_TYPE);
    if (type) {
        node->type = type;
    } else if (accept(p, TOKEN_DOT)) {
        node->qualifier = node->symbol;
        node->symbol = expect(p, TOKEN_NAME).symbol;
    }
    return node;
}

// dim = "_" | expr
static Syntax *parse_dimension(Parser *p) {
    if (at(p, TOKEN_COLON) || at(p, TOKEN_CLOSE_BRACKET))
        unexpected(p, "a size");
    return at(p, TOKEN_WILDCARD) ? take(p, SYNTAX_WILDCARD) : parse_expression(p);
}

// "[" dim { "," dim } "]"
static Syntax *parse_array_type(Parser *p, Syntax *element) {
    if (element->kind == SYNTAX_ARRAY_TYPE)
        refuse(p, element->offset, "add an axis instead, as in f64[m, n]", "an array's elements cannot be arrays");
    Syntax *array = parse_items(p, add(p, take(p, SYNTAX_ARRAY_TYPE), element), parse_dimension, TOKEN_CLOSE_BRACKET);
    array->text = arena_copy(p->arena, text_at(p, array->offset), last_end(p) - array->offset);
    if (children_from(array, 1).count > PLICA_MAX_RANK)
        refuse(p, array->offset, NULL, "an array cannot have more than 8 axes");
    return array;
}

// type = ( SCALAR | NAME | "(" type "," type { "," type } ")" ) [ "[" dim { "," dim } "]" ]
static Syntax *parse_type(Parser *p) {
    Syntax *type = at(p, TOKEN_OPEN_PAREN) ? parse_group(p, SYNTAX_TUPLE_TYPE, parse_type) : parse_type_name(p);
    while (at(p, TOKEN_OPEN_BRACKET))
        type = parse_array_type(p, type);
    return type;
}

// pattern [ ":" type ]
static Syntax *parse_typed_pattern(Parser *p, Syntax *parent) {
    add(p, parent, parse_pattern(p));
    return add(p, parent, accept(p, TOKEN_COLON) ? parse_type(p) : NULL);
}

// `inout` is a keyword only before a name.
static bool at_inout(const Parser *p) {
    Lexer ahead = p->lexer;
    return at(p, TOKEN_NAME) && !strcmp(p->token.symbol->text, "inout") && lexer_next(&ahead).kind == TOKEN_NAME;
}

// param = ( pattern | "inout" NAME ) [ ":" type ]
static Syntax *parse_parameter(Parser *p) {
    Syntax *parameter = node_at(p, SYNTAX_PARAMETER, p->token.offset);
    parameter->is_inout = at_inout(p);
    if (parameter->is_inout)
        advance(p);
    return parse_typed_pattern(p, parameter);
}

// ---- Expressions ----

static Definition *new_definition(Parser *p, DefinitionKind kind, Symbol *name, uint32_t offset) {
    Definition *definition = NEW(p->arena, Definition);
    *definition = (Definition){kind, name, site_at(p, offset), p->is_prelude};
    return definition;
}

// ( "|" param { "," param } "|" | "||" ) expr
static Syntax *parse_lambda(Parser *p) {
    Syntax *lambda = take(p, SYNTAX_LAMBDA);
    lambda->definition = new_definition(p, DEFINES_FUNCTION, NULL, lambda->offset);
    if (lambda->symbol->kind == TOKEN_BAR)
        lambda->definition->parameters = parse_items(p, &(Syntax){0}, parse_parameter, TOKEN_BAR)->children;
    lambda->definition->body = nested(p, parse_expression);
    return lambda;
}

static Syntax *parse_bool(Parser *p) {
    Syntax *node = take(p, SYNTAX_BOOL);
    node->truth = node->symbol->kind == TOKEN_TRUE;
    return node;
}

// primary = NUMBER | "true" | "false" | NAME | "(" expr { "," expr } ")" | "[" expr { "," expr } "]" | block | if
//
// A `_` passes too, since the target of an assignment is first read as an expression.
static Syntax *parse_primary(Parser *p) {
    switch (p->token.kind) {
    case TOKEN_NUMBER: return take(p, SYNTAX_NUMBER);
    case TOKEN_TRUE:
    case TOKEN_FALSE: return parse_bool(p);
    case TOKEN_NAME:
    case TOKEN_WILDCARD: return parse_pattern(p);
    case TOKEN_OPEN_PAREN: return parse_group(p, SYNTAX_TUPLE, parse_expression);
    case TOKEN_OPEN_BRACKET: return parse_items(p, take(p, SYNTAX_ARRAY), parse_expression, TOKEN_CLOSE_BRACKET);
    case TOKEN_OPEN_BRACE: return nested(p, parse_block);
    case TOKEN_IF: return nested(p, parse_if);
    default: unexpected(p, "an expression");
    }
}

static bool at_operator_argument(const Parser *p) {
    if (!token_facts[p->token.kind].precedence)
        return false;
    Lexer ahead = p->lexer;
    TokenKind after = lexer_next(&ahead).kind;
    return after == TOKEN_COMMA || after == TOKEN_CLOSE_PAREN;
}

// An operator names the built-in of the same spelling.
static Syntax *parse_operator_argument(Parser *p) {
    if (!strchr("+*&|^", p->token.symbol->text[0]) || at(p, TOKEN_POWER))
        refuse(p, p->token.offset, "write a lambda; the operators that can are + * & | ^ && and ||",
               "this operator cannot be an argument");
    return take(p, SYNTAX_NAME);
}

static void require_target(const Parser *p, const Syntax *target);

static Syntax *parse_inout_argument(Parser *p) {
    Syntax *argument = take(p, SYNTAX_INOUT), *target = parse_expression(p);
    require_target(p, target);
    return add(p, argument, target);
}

// arg = expr | "inout" target | "+" | "*" | "&" | "|" | "^" | "&&" | "||"
static Syntax *parse_argument(Parser *p) {
    if (at_inout(p))
        return parse_inout_argument(p);
    if (at(p, TOKEN_STRING))
        return take(p, SYNTAX_STRING);
    return at_operator_argument(p) ? parse_operator_argument(p) : parse_expression(p);
}

static Syntax *parse_slice_bound(Parser *p) {
    return at(p, TOKEN_COLON) || at(p, TOKEN_COMMA) || at(p, TOKEN_CLOSE_BRACKET) ? NULL : parse_expression(p);
}

// index = expr | [ expr ] ":" [ expr ] [ ":" expr ]
static Syntax *parse_subscript(Parser *p) {
    Syntax *low = at(p, TOKEN_COLON) ? NULL : parse_expression(p);
    if (!at(p, TOKEN_COLON))
        return low;
    Syntax *slice = add(p, take(p, SYNTAX_SLICE), low);
    add(p, slice, parse_slice_bound(p));
    return add(p, slice, accept(p, TOKEN_COLON) ? parse_expression(p) : NULL);
}

static bool at_field(const Parser *p) {
    return at(p, TOKEN_DOT) || (at(p, TOKEN_NUMBER) && *text_at(p, p->token.offset) == '.');
}

// "." ( NAME | INT ), of which the latter comes as one number unless there is a space in it
static Syntax *parse_field(Parser *p) {
    Syntax *link = node_at(p, SYNTAX_FIELD, p->token.offset);
    const char *digits = accept(p, TOKEN_DOT) ? text_at(p, p->token.offset) : text_at(p, p->token.offset + 1);
    if (at(p, TOKEN_NAME)) {
        link->symbol = advance(p).symbol;
        return link;
    }
    size_t length = strspn(digits, "0123456789");
    if (!at(p, TOKEN_NUMBER) || length > 9 || digits + length != text_at(p, p->token.offset + p->token.length))
        unexpected(p, "the name or number of a field");
    link->field = (int)strtol(digits, NULL, 10);
    advance(p);
    return link;
}

// STRING { "," item } ")"
static Syntax *parse_text_and_items(Parser *p, Syntax *list, Rule *item) {
    add(p, list, take(p, SYNTAX_STRING));
    if (accept(p, TOKEN_COMMA))
        return parse_optional_items(p, list, item);
    expect(p, TOKEN_CLOSE_PAREN);
    return list;
}

// An error in a call points at the function's name.
static Syntax *parse_call(Parser *p, const Syntax *callee) {
    Syntax *call = take(p, SYNTAX_CALL);
    if (callee->kind == SYNTAX_NAME)
        call->offset = callee->offset;
    bool has_text = callee->kind == SYNTAX_NAME && !strcmp(callee->symbol->text, "print") && at(p, TOKEN_STRING);
    return (has_text ? parse_text_and_items : parse_optional_items)(p, call, parse_argument);
}

static Syntax *extend(Parser *p, Syntax *left, Syntax *link) {
    return add(p, left->kind == SYNTAX_CHAIN ? left : add(p, node_at(p, SYNTAX_CHAIN, left->offset), left), link);
}

// { "(" [ arg { "," arg } ] ")" | "[" index { "," index } "]" | "." INT }
static Syntax *parse_postfixes(Parser *p, Syntax *left) {
    for (;;) {
        if (at(p, TOKEN_OPEN_PAREN))
            left = extend(p, left, parse_call(p, left));
        else if (at(p, TOKEN_OPEN_BRACKET))
            left = extend(p, left, parse_items(p, take(p, SYNTAX_INDEX), parse_subscript, TOKEN_CLOSE_BRACKET));
        else if (at_field(p))
            left = extend(p, left, parse_field(p));
        else
            return left;
    }
}

// operand = primary postfixes
static Syntax *parse_operand(Parser *p) {
    Syntax *operand = parse_postfixes(p, parse_primary(p));
    if (next_comment(p) && p->before.kind != TOKEN_CLOSE_BRACE)
        operand->comment = next_comment(p);
    return operand;
}

// power = operand [ "**" unary ]
static Syntax *parse_power(Parser *p) {
    Syntax *base = parse_operand(p);
    if (!at(p, TOKEN_POWER))
        return base;
    Syntax *link = take(p, SYNTAX_BINARY);
    return extend(p, base, add(p, link, nested(p, parse_unary)));
}

// unary = ( "-" | "!" | "~" ) unary | power
static Syntax *parse_unary(Parser *p) {
    if (!at(p, TOKEN_MINUS) && !at(p, TOKEN_BANG) && !at(p, TOKEN_TILDE))
        return parse_power(p);
    Syntax *unary = take(p, SYNTAX_UNARY);
    return add(p, unary, nested(p, parse_unary));
}

// { OPERATOR unary }, for operators of precedence `loosest` or above
static Syntax *parse_operators(Parser *p, Syntax *left, int loosest) {
    int comparison = token_facts[TOKEN_EQUAL].precedence;
    for (int level, previous = 0; (level = token_facts[p->token.kind].precedence) >= loosest; previous = level) {
        if (level == comparison && previous == comparison)
            refuse(p, p->token.offset, "join them with &&", "comparisons do not chain");
        Syntax *link = take(p, level < comparison ? SYNTAX_LOGICAL : SYNTAX_BINARY);
        left = extend(p, left, add(p, link, parse_operators(p, parse_unary(p), level + 1)));
    }
    return left;
}

// expr = lambda | unary { OPERATOR unary }
static Syntax *parse_expression(Parser *p) {
    return at(p, TOKEN_BAR) || at(p, TOKEN_OR_ELSE) ? parse_lambda(p) : parse_operators(p, parse_unary(p), 1);
}

// if = "if" expr block [ "else" ( block | if ) ]
static Syntax *parse_if(Parser *p) {
    Syntax *node = take(p, SYNTAX_IF);
    add(p, node, parse_expression(p));
    add(p, node, parse_block(p));
    if (!accept(p, TOKEN_ELSE))
        return add(p, node, NULL);
    return add(p, node, at(p, TOKEN_IF) ? nested(p, parse_if) : parse_block(p));
}

// ---- Statements ----

// ( "let" | "var" ) pattern [ ":" type ] "=" expr ";"
static Syntax *parse_binding(Parser *p, SyntaxKind kind) {
    Syntax *node = parse_typed_pattern(p, take(p, kind));
    expect(p, TOKEN_ASSIGN);
    add(p, node, parse_expression(p));
    expect(p, TOKEN_SEMICOLON);
    return node;
}

// "for" ( NAME | "_" ) "in" expr ".." expr [ "by" expr ] block
static Syntax *parse_for(Parser *p) {
    Syntax *node = take(p, SYNTAX_FOR);
    if (at(p, TOKEN_OPEN_PAREN))
        unexpected(p, "the counter's name");
    add(p, node, parse_pattern(p));
    expect(p, TOKEN_IN);
    add(p, node, parse_expression(p));
    expect(p, TOKEN_RANGE);
    add(p, node, parse_expression(p));
    add(p, node, accept_word(p, "by") ? parse_expression(p) : NULL);
    return add(p, node, parse_block(p));
}

// "while" expr block
static Syntax *parse_while(Parser *p) {
    Syntax *node = take(p, SYNTAX_WHILE), *test = node_at(p, SYNTAX_TEST, p->token.offset);
    add(p, node, add(p, test, parse_expression(p)));
    return add(p, node, parse_block(p));
}

// ( "break" | "continue" | "return" [ expr ] ) ";", where the `;` may be left out at the end of a block
static Syntax *parse_jump(Parser *p, uint8_t jump) {
    Syntax *node = take(p, SYNTAX_JUMP);
    node->jumps = jump;
    bool has_value = jump == JUMP_RETURN && !at(p, TOKEN_SEMICOLON) && !at(p, TOKEN_CLOSE_BRACE);
    add(p, node, has_value ? parse_expression(p) : NULL);
    if (!at(p, TOKEN_CLOSE_BRACE))
        expect(p, TOKEN_SEMICOLON);
    return node;
}

static Syntax *parse_shown_value(Parser *p) {
    Syntax *value = parse_expression(p);
    if (has_statements(value))
        refuse(p, value->offset, "name it first, with `let`",
               "a value in an assertion's message cannot have statements");
    return value;
}

// "assert" "(" expr [ "," STRING { "," expr } ] ")" ";"
static Syntax *parse_assert(Parser *p) {
    Syntax *node = take(p, SYNTAX_ASSERT);
    expect(p, TOKEN_OPEN_PAREN);
    add(p, node, parse_expression(p));
    if (accept(p, TOKEN_COMMA) && at(p, TOKEN_STRING))
        parse_text_and_items(p, node, parse_shown_value);
    else
        expect(p, TOKEN_CLOSE_PAREN);
    expect(p, TOKEN_SEMICOLON);
    return node;
}

static void require_target(const Parser *p, const Syntax *target) {
    bool is_path = target->kind == SYNTAX_CHAIN && child(target, 0)->kind == SYNTAX_NAME;
    EACH (link, is_path ? children_from(target, 1) : (Syntaxes){0})
        is_path &= link->kind == SYNTAX_INDEX || link->kind == SYNTAX_FIELD;
    if (!is_path && target->kind != SYNTAX_NAME && target->kind != SYNTAX_WILDCARD && target->kind != SYNTAX_TUPLE)
        refuse(p, target->offset, "a target is a variable with any fields and subscripts, or a tuple of targets",
               "this cannot be assigned to");
    EACH (field, is_path ? (Syntaxes){0} : target->children)
        require_target(p, field);
}

// target ( "=" | "+=" | "-=" | ... ) expr ";"
// target = NAME { "[" index { "," index } "]" | "." ( NAME | INT ) } | "_" | "(" target "," target { "," target } ")"
static Syntax *parse_assignment(Parser *p, Syntax *target) {
    bool is_compound = at(p, TOKEN_COMPOUND);
    Syntax *node = take(p, SYNTAX_ASSIGN);
    node->symbol = is_compound ? node->symbol : NULL;
    require_target(p, target);
    add(p, add(p, node, target), parse_expression(p));
    expect(p, TOKEN_SEMICOLON);
    return node;
}

// The first block of an `if` decides, unless it jumps away.
static bool has_value(const Syntax *arm) {
    if (arm->kind == SYNTAX_BLOCK)
        return last_child(arm);
    if (!ends_in_jump(child(arm, 1)))
        return has_value(child(arm, 1));
    return child(arm, 2) && has_value(child(arm, 2));
}

static bool is_statement(const Syntax *node) {
    return node->kind >= SYNTAX_LET || (node->kind == SYNTAX_IF && !has_value(node));
}

static Syntax *parse_leading_if(Parser *p) {
    Syntax *node = nested(p, parse_if);
    return is_statement(node) ? node : parse_operators(p, parse_postfixes(p, node), 1);
}

static Syntax *parse_leading_expression(Parser *p) {
    Syntax *node = parse_expression(p);
    if (node->kind == SYNTAX_CHAIN && last_child(node)->kind == SYNTAX_CALL && at(p, TOKEN_SEMICOLON))
        return add(p, take(p, SYNTAX_EFFECT), node);
    return at(p, TOKEN_ASSIGN) || at(p, TOKEN_COMPOUND) ? parse_assignment(p, node) : node;
}

// statement | expr
static Syntax *parse_block_item(Parser *p) {
    switch (p->token.kind) {
    case TOKEN_LET: return parse_binding(p, SYNTAX_LET);
    case TOKEN_VAR: return parse_binding(p, SYNTAX_VAR);
    case TOKEN_FOR: return nested(p, parse_for);
    case TOKEN_WHILE: return nested(p, parse_while);
    case TOKEN_BREAK: return parse_jump(p, JUMP_BREAK);
    case TOKEN_CONTINUE: return parse_jump(p, JUMP_CONTINUE);
    case TOKEN_RETURN: return parse_jump(p, JUMP_RETURN);
    case TOKEN_ASSERT: return parse_assert(p);
    case TOKEN_IF: return parse_leading_if(p);
    case TOKEN_END: unexpected(p, "`}`");
    default: return parse_leading_expression(p);
    }
}

// block = "{" { statement } [ expr ] "}"
static Syntax *parse_block(Parser *p) {
    Syntax *block = node_at(p, SYNTAX_BLOCK, expect(p, TOKEN_OPEN_BRACE).offset), *value = NULL;
    while (!value && !at(p, TOKEN_CLOSE_BRACE)) {
        Syntax *item = parse_block_item(p);
        if (is_statement(item))
            add(p, block, item);
        else
            value = item;
    }
    if (at(p, TOKEN_SEMICOLON))
        refuse(p, p->token.offset, "drop the `;` to make it the block's value, or name it with `let`",
               "an expression is not a statement");
    expect(p, TOKEN_CLOSE_BRACE);
    return add(p, block, value);
}

// ---- Declarations ----

static Definition *parse_declared_name(Parser *p, DefinitionKind kind) {
    Token name = expect(p, TOKEN_NAME);
    return new_definition(p, kind, name.symbol, name.offset);
}

// "fn" NAME "(" [ param { "," param } ] ")"
static Definition *parse_heading(Parser *p, DefinitionKind kind) {
    expect(p, TOKEN_FN);
    Definition *function = parse_declared_name(p, kind);
    expect(p, TOKEN_OPEN_PAREN);
    function->parameters = parse_optional_items(p, &(Syntax){0}, parse_parameter)->children;
    return function;
}

// heading [ "->" type ] block
static Definition *parse_function(Parser *p, DefinitionKind kind) {
    Definition *function = parse_heading(p, kind);
    function->result = accept(p, TOKEN_ARROW) ? parse_type(p) : NULL;
    function->body = parse_block(p);
    return function;
}

// heading "->" type ";"
static Definition *parse_extern(Parser *p) {
    Definition *function = parse_heading(p, DEFINES_EXTERN);
    expect(p, TOKEN_ARROW);
    function->result = parse_type(p);
    expect(p, TOKEN_SEMICOLON);
    return function;
}

// NAME "=" expr ";"
static Definition *parse_constant(Parser *p) {
    Definition *constant = parse_declared_name(p, DEFINES_CONSTANT);
    expect(p, TOKEN_ASSIGN);
    constant->body = parse_expression(p);
    expect(p, TOKEN_SEMICOLON);
    return constant;
}

static Definition *parse_new_type_name(Parser *p) {
    Definition *declaration = parse_declared_name(p, DEFINES_TYPE);
    if (scalar_type_named(declaration->name))
        refuse(p, declaration->site.offset, NULL, "a scalar type cannot be declared again");
    return declaration;
}

// NAME "=" type ";"
static Definition *parse_type_declaration(Parser *p) {
    Definition *declaration = parse_new_type_name(p);
    expect(p, TOKEN_ASSIGN);
    declaration->result = parse_type(p);
    expect(p, TOKEN_SEMICOLON);
    return declaration;
}

// field = NAME ":" type
static Syntax *parse_field_declaration(Parser *p) {
    if (!at(p, TOKEN_NAME))
        unexpected(p, "a field's name");
    Syntax *name = take(p, SYNTAX_NAME);
    if (!accept(p, TOKEN_COLON))
        unexpected(p, "`:` and the field's type");
    return add(p, name, parse_type(p));
}

// NAME "{" field { "," field } "}"
static Definition *parse_struct(Parser *p) {
    Definition *declaration = parse_new_type_name(p);
    if (!at(p, TOKEN_OPEN_BRACE))
        unexpected(p, "`{` and the fields");
    declaration->result = take(p, SYNTAX_TUPLE_TYPE);
    declare_fields(p->arena, declaration,
                   parse_items(p, &(Syntax){0}, parse_field_declaration, TOKEN_CLOSE_BRACE)->children);
    return declaration;
}

// STRING [ "as" NAME ] ";"
static Definition *parse_import(Parser *p) {
    if (!at(p, TOKEN_STRING))
        unexpected(p, "a file's name");
    Definition *import = new_definition(p, DEFINES_IMPORT, NULL, p->token.offset);
    import->file = advance(p).text;
    import->name = accept_word(p, "as") ? expect(p, TOKEN_NAME).symbol : NULL;
    expect(p, TOKEN_SEMICOLON);
    return import;
}

// decl = [ "export" ] function | "extern" extern | "const" constant | "type" type_declaration | "struct" struct
//      | "import" import
static Definition *parse_declaration(Parser *p) {
    if (accept(p, TOKEN_IMPORT))
        return parse_import(p);
    if (accept(p, TOKEN_EXPORT))
        return parse_function(p, DEFINES_EXPORT);
    if (accept(p, TOKEN_EXTERN))
        return parse_extern(p);
    if (accept(p, TOKEN_CONST))
        return parse_constant(p);
    if (accept(p, TOKEN_TYPE))
        return parse_type_declaration(p);
    if (accept(p, TOKEN_STRUCT))
        return parse_struct(p);
    if (!at(p, TOKEN_FN))
        unexpected(p, "`fn`, `export fn`, `extern fn`, `const`, `type`, `struct` or `import`");
    return parse_function(p, DEFINES_FUNCTION);
}

// program = { decl }
Definitions parse_source(Symbols *symbols, const Source *source, bool is_prelude) {
    Parser p = {symbols->arena, lexer_start(symbols, source), .is_prelude = is_prelude};
    Definitions definitions = {0};
    for (advance(&p); !at(&p, TOKEN_END);)
        PUSH(p.arena, definitions, parse_declaration(&p));
    return definitions;
}

Definition *parse_library_declaration(Symbols *symbols, Site start) {
    Parser p = {symbols->arena, {symbols, start.source, start.source->text + start.offset}, .is_prelude = true};
    advance(&p);
    return parse_declaration(&p);
}

static Syntax *parse_lone(Symbols *symbols, const Source *source, Rule *rule, const char *end) {
    Parser p = {symbols->arena, lexer_start(symbols, source)};
    advance(&p);
    Syntax *node = rule(&p);
    if (!at(&p, TOKEN_END))
        unexpected(&p, end);
    return node;
}

Syntax *parse_lone_type(Symbols *symbols, const Source *source) {
    return parse_lone(symbols, source, parse_type, "the end of the type");
}

Syntax *parse_lone_expression(Symbols *symbols, const Source *source) {
    return parse_lone(symbols, source, parse_expression, "the end of the value");
}
