#include "lib/api/draft.h"

#include "lib/elaborate/translate.h"

#include <stdlib.h>
#include <string.h>

// A function whose body is being made.
typedef struct Scope {
    const Draft *draft;
    Definition *function;
    struct Scope *outer;
    int depth;
    bool ended;
} Scope;

struct plica_value {
    Symbol *symbol;
    const Scope *scope;
};

struct Draft {
    Arena *arena;
    Symbols *symbols;
    Scope *scope;
    Definitions declarations;
    Source *transcript;
    LIST(char) letters; // of the transcript
    int lines;
    uint32_t line_start; // of the latest line, where new nodes point
};

#define REFUSE(d, ...) arena_fail((d)->arena, error_set(PLICA_ERROR_ARGUMENT, "plica_build: " __VA_ARGS__))

// ---- The transcript ----

static void transcribe(Draft *d, const char *text) {
    for (; *text; text++) {
        if (d->letters.count == MAX_SOURCE_BYTES)
            arena_fail(d->arena, error_set(PLICA_ERROR_LIMIT, "plica_build: the program would be over %d MiB as text",
                                           MAX_SOURCE_BYTES >> 20));
        PUSH(d->arena, d->letters, *text);
    }
}

static void begin_line(Draft *d, const char *text) {
    transcribe(d, d->lines++ ? "\n" : "");
    d->line_start = (uint32_t)d->letters.count;
    transcribe(d, text);
}

// Lets messages quote the lines so far, until more are added.
static void point_transcript(Draft *d) {
    PUSH(d->arena, d->letters, '\0');
    *d->transcript = (Source){"<builder>", d->letters.items, (size_t)--d->letters.count};
}

// ---- Nodes ----

static Syntax *add(Draft *d, Syntax *parent, Syntax *item) {
    PUSH(d->arena, parent->children, item);
    return parent;
}

static Syntax *node(Draft *d, Syntax fields) {
    fields.offset = d->line_start;
    return arena_copy(d->arena, &fields, sizeof fields);
}

static Syntax *chain(Draft *d, Syntax *first, Syntax *link) {
    return add(d, add(d, node(d, (Syntax){SYNTAX_CHAIN}), first), link);
}

static Syntax *name_node(Draft *d, Symbol *symbol) {
    return node(d, (Syntax){SYNTAX_NAME, .symbol = symbol});
}

// ---- The caller's strings ----

static Symbol *intern(Draft *d, const char *name) {
    if (!name)
        REFUSE(d, "a name is NULL");
    return symbols_intern(d->symbols, name, strlen(name));
}

static Symbol *new_name(Draft *d, const char *name) {
    Symbol *symbol = intern(d, name);
    Lexer lexer = lexer_start(d->symbols, &(Source){"<name>", symbol->text, symbol->length});
    Token first = lexer_next(&lexer);
    if (first.kind != TOKEN_NAME || first.symbol != symbol)
        REFUSE(d, "`%s` cannot be a name", name);
    return symbol;
}

static void point_at_line(Draft *d, Syntax *tree) {
    tree->offset = d->line_start;
    EACH (part, tree->children)
        if (part)
            point_at_line(d, part);
}

static Syntax *type_node(Draft *d, const char *type, const char *separator) {
    if (!type)
        REFUSE(d, "a type is NULL");
    transcribe(d, separator);
    transcribe(d, type);
    Source source = {"<type>", arena_format(d->arena, "%s", type), strlen(type)};
    Syntax *tree = parse_lone_type(d->symbols, arena_copy(d->arena, &source, sizeof source));
    point_at_line(d, tree);
    return tree;
}

// ---- Values ----

static plica_value *value_named(Draft *d, Symbol *symbol) {
    return arena_copy(d->arena, &(plica_value){symbol, d->scope}, sizeof(plica_value));
}

// A value on a line of its own, and named after that.
static plica_value *new_value(Draft *d, const char *meaning) {
    const char *name = arena_format(d->arena, "#%d", d->lines + 1);
    begin_line(d, arena_format(d->arena, "%s = %s", name, meaning));
    return value_named(d, arena_copy(d->arena, &(Symbol){name, strlen(name), TOKEN_NAME}, sizeof(Symbol)));
}

// let value = expression;
static plica_value *define(Draft *d, plica_value *value, Syntax *expression) {
    Syntax *binding = add(d, node(d, (Syntax){SYNTAX_LET}), name_node(d, value->symbol));
    add(d, d->scope->function->body, add(d, add(d, binding, NULL), expression));
    return value;
}

static Syntax *use(Draft *d, const plica_value *value) {
    if (!value)
        REFUSE(d, "line %d of the program needs a value, not NULL", d->lines);
    if (value->scope->draft != d)
        REFUSE(d, "`%s` belongs to another builder", value->symbol->text);
    if (value->scope->ended)
        REFUSE(d, "`%s` is used after the end of the callback or export that made it", value->symbol->text);
    return name_node(d, value->symbol);
}

plica_value *draft_number(Draft *d, Number number) {
    ScalarText text = number.is_float ? scalar_text(PLICA_F64, (Scalar){.f64 = number.real})
                                      : scalar_text(PLICA_I64, (Scalar){.i = (int64_t)number.integer});
    plica_value *value = new_value(d, text.text);
    return define(d, value, node(d, (Syntax){SYNTAX_NUMBER, .number = arena_copy(d->arena, &number, sizeof number)}));
}

// The transcript leaves the text out, since it may have several lines.
plica_value *draft_text(Draft *d, const char *text) {
    if (!text)
        REFUSE(d, "a text is NULL");
    plica_value *value = new_value(d, "text");
    return define(d, value, node(d, (Syntax){SYNTAX_STRING, .text = arena_format(d->arena, "%s", text)}));
}

plica_value *draft_name(Draft *d, const char *name) {
    Symbol *symbol = intern(d, name);
    plica_value *value = new_value(d, name);
    bool is_bool = symbol->kind == TOKEN_TRUE || symbol->kind == TOKEN_FALSE;
    return define(d, value,
                  is_bool ? node(d, (Syntax){SYNTAX_BOOL, .truth = symbol->kind == TOKEN_TRUE}) : name_node(d, symbol));
}

plica_value *draft_field(Draft *d, plica_value *tuple, int field) {
    if (field < 0)
        REFUSE(d, "fields count from 0, so there is no field %d", field);
    plica_value *value = new_value(d, arena_format(d->arena, "%s.%d", tuple ? tuple->symbol->text : "", field));
    return define(d, value, chain(d, use(d, tuple), node(d, (Syntax){SYNTAX_FIELD, .field = field})));
}

// ---- Applying ----

// Statements are functions here, so that they need no nodes of their own.
static const char STATEMENTS[] = "fn _if(holds, yes, no) { if holds { yes() } else { no() } }"
                                 "fn _for(low, high, first, f) { var s = first; for i in low..high { s = f(i, s); } s }"
                                 "fn _while(first, test, f) { var s = first; while test(s) { s = f(s); } s }"
                                 "fn _update(array, at, value) { var a = array; a[at] = value; a }";

static void declare_statements(Draft *d) {
    static const Source source = {"<statements>", STATEMENTS, sizeof STATEMENTS - 1};
    static const char *const spellings[] = {"if", "for", "while", "[]="};
    Definitions statements = parse_source(d->symbols, &source, true);
    EACH (statement, statements)
        statement->name = intern(d, spellings[statement_at]);
    resolve_names(d->symbols, statements);
}

// Syntax that takes any number of operands. A link acts on the first.
typedef struct Form {
    const char *name;
    SyntaxKind kind;
    bool is_link;
    int fewest, most;
} Form;

static const Form *find_form(const char *name) {
    static const Form forms[] = {
        {"(,)", SYNTAX_TUPLE, false, 2, INT32_MAX}, {"[,]", SYNTAX_ARRAY, false, 1, INT32_MAX},
        {":", SYNTAX_SLICE, false, 3, 3},           {"assert", SYNTAX_ASSERT, false, 1, INT32_MAX},
        {"[]", SYNTAX_INDEX, true, 2, INT32_MAX},   {"()", SYNTAX_CALL, true, 1, INT32_MAX}};
    for (int at = 0; at < COUNT_OF(forms); at++)
        if (!strcmp(name, forms[at].name))
            return &forms[at];
    return NULL;
}

static Syntax *list_node(Draft *d, SyntaxKind kind, DraftOperands operands, int first) {
    Syntax *list = node(d, (Syntax){kind});
    for (int at = first; at < operands.count; at++)
        add(d, list, kind == SYNTAX_SLICE && !operands.items[at] ? NULL : use(d, operands.items[at]));
    return list;
}

static Syntax *field_link(Draft *d, const char *name) {
    size_t digits = strspn(name, "0123456789");
    if (digits && digits < 10 && !name[digits])
        return node(d, (Syntax){SYNTAX_FIELD, .field = (int)strtol(name, NULL, 10)});
    return node(d, (Syntax){SYNTAX_FIELD, .symbol = new_name(d, name)});
}

// ".x" is a.x, and ".x=" is { var copy = a; copy.x = b; copy }.
static Syntax *field_application(Draft *d, const Symbol *spelling, DraftOperands operands) {
    int assigns = spelling->text[spelling->length - 1] == '=';
    Syntax *link =
        field_link(d, arena_format(d->arena, "%.*s", (int)spelling->length - 1 - assigns, spelling->text + 1));
    if (operands.count != 1 + assigns)
        REFUSE(d, "`%s` takes %s, not %d", spelling->text, assigns ? "2 arguments" : "1 argument", operands.count);
    if (!assigns)
        return chain(d, use(d, operands.items[0]), link);
    Symbol *copy = intern(d, "#copy");
    Syntax *block = node(d, (Syntax){SYNTAX_BLOCK}),
           *binding = add(d, node(d, (Syntax){SYNTAX_VAR}), name_node(d, copy));
    Syntax *assignment = add(d, node(d, (Syntax){SYNTAX_ASSIGN}), chain(d, name_node(d, copy), link));
    add(d, block, add(d, add(d, binding, NULL), use(d, operands.items[0])));
    add(d, block, add(d, assignment, use(d, operands.items[1])));
    return add(d, block, name_node(d, copy));
}

static Syntax *application(Draft *d, Symbol *symbol, DraftOperands operands) {
    if (symbol->text[0] == '.')
        return field_application(d, symbol, operands);
    const Form *form = find_form(symbol->text);
    if (!form)
        return chain(d, name_node(d, symbol), list_node(d, SYNTAX_CALL, operands, 0));
    if (operands.count < form->fewest || operands.count > form->most)
        REFUSE(d, "`%s` takes %d%s arguments, not %d", form->name, form->fewest,
               form->most > form->fewest ? " or more" : "", operands.count);
    Syntax *list = list_node(d, form->kind, operands, form->is_link);
    if (form->kind == SYNTAX_ASSERT)
        return add(d, add(d, node(d, (Syntax){SYNTAX_BLOCK}), list), NULL);
    return form->is_link ? chain(d, use(d, operands.items[0]), list) : list;
}

plica_value *draft_apply(Draft *d, const char *name, DraftOperands operands) {
    Symbol *symbol = intern(d, name);
    if (operands.count < 0 || (operands.count && !operands.items))
        REFUSE(d, "the arguments of `%s` are NULL, or their count is negative", name);
    plica_value *value = new_value(d, name);
    EACH (operand, operands)
        transcribe(d, arena_format(d->arena, " %s", operand ? operand->symbol->text : "NULL"));
    return define(d, value, application(d, symbol, operands));
}

// ---- Functions ----

static void open_scope(Draft *d, DefinitionKind kind) {
    Definition function = {kind, .site = {d->transcript, d->line_start}, .body = node(d, (Syntax){SYNTAX_BLOCK})};
    Scope scope = {d, arena_copy(d->arena, &function, sizeof function), d->scope, d->scope ? d->scope->depth + 1 : 0};
    if (scope.depth > MAX_NESTING)
        arena_fail(d->arena,
                   error_set(PLICA_ERROR_LIMIT, "plica_build: callbacks are nested over %d deep", MAX_NESTING));
    d->scope = arena_copy(d->arena, &scope, sizeof scope);
}

static Definition *close_scope(Draft *d, const plica_value *result) {
    Definition *function = d->scope->function;
    add(d, function->body, result ? use(d, result) : NULL);
    d->scope->ended = true;
    d->scope = d->scope->outer;
    return function;
}

static plica_value *add_parameter(Draft *d, plica_value *value, Syntax *type) {
    Syntax *parameter = add(d, add(d, node(d, (Syntax){SYNTAX_PARAMETER}), name_node(d, value->symbol)), type);
    PUSH(d->arena, d->scope->function->parameters, parameter);
    return value;
}

DraftOperands draft_open_lambda(Draft *d, int count) {
    if (count < 0)
        REFUSE(d, "a lambda cannot take %d arguments", count);
    open_scope(d, DEFINES_FUNCTION);
    LIST(plica_value *) arguments = {0};
    while (arguments.count < count)
        PUSH(d->arena, arguments, add_parameter(d, new_value(d, "argument"), NULL));
    return (DraftOperands){arguments.items, count};
}

plica_value *draft_close_lambda(Draft *d, plica_value *result) {
    Definition *lambda = close_scope(d, result);
    plica_value *value =
        new_value(d, arena_format(d->arena, "lambda giving %s", result ? result->symbol->text : "none"));
    return define(d, value, node(d, (Syntax){SYNTAX_LAMBDA, .definition = lambda}));
}

// ---- Declarations ----

static void require_top_level(Draft *d, const char *what) {
    if (d->scope->outer)
        REFUSE(d, "%s cannot be made in a callback", what);
}

plica_value *draft_parameter(Draft *d, const char *name, const char *type) {
    require_top_level(d, "a parameter");
    plica_value *value = value_named(d, new_name(d, name));
    begin_line(d, name);
    return add_parameter(d, value, type_node(d, type, ": "));
}

// A value never changes, so the variable's first gets a name of its own.
plica_value *draft_inout(Draft *d, const char *name, const char *type) {
    draft_parameter(d, name, type);
    transcribe(d, " (inout)");
    Syntaxes parameters = d->scope->function->parameters;
    parameters.items[parameters.count - 1]->is_inout = true;
    return draft_name(d, name);
}

void draft_assign(Draft *d, const char *name, plica_value *value) {
    require_top_level(d, "an assignment");
    Symbol *symbol = intern(d, name);
    bool is_inout = false;
    EACH (parameter, d->scope->function->parameters)
        is_inout |= parameter->is_inout && child(parameter, 0)->symbol == symbol;
    if (!is_inout)
        REFUSE(d, "`%s` is no inout parameter of this export", name);
    begin_line(d, arena_format(d->arena, "%s = %s", name, value ? value->symbol->text : "NULL"));
    Syntax *assignment = add(d, node(d, (Syntax){SYNTAX_ASSIGN}), name_node(d, symbol));
    add(d, d->scope->function->body, add(d, assignment, use(d, value)));
}

// Makes a declaration of what was built since the one before.
static Definition *declare(Draft *d, const char *keyword, const char *name, const char *type,
                           const plica_value *result) {
    require_top_level(d, arena_format(d->arena, "an %s", keyword));
    Symbol *symbol = new_name(d, name);
    begin_line(d, arena_format(d->arena, "%s %s", keyword, name));
    Definition *function = close_scope(d, result);
    function->name = symbol;
    function->site.offset = d->line_start;
    function->result = type ? type_node(d, type, " -> ") : NULL;
    PUSH(d->arena, d->declarations, function);
    open_scope(d, DEFINES_EXPORT);
    return function;
}

void draft_struct(Draft *d, const char *name, const char *const *fields, const char *const *types, int count) {
    require_top_level(d, "a struct");
    Definition declaration = {DEFINES_TYPE, new_name(d, name)};
    if (count < 1 || !fields || !types)
        REFUSE(d, "the struct `%s` needs at least one field, with a name and a type", name);
    if (scalar_type_named(declaration.name))
        REFUSE(d, "`%s` is a scalar type", name);
    begin_line(d, arena_format(d->arena, "struct %s", name));
    Syntaxes list = {0};
    for (int at = 0; at < count; at++) {
        Syntax *field = name_node(d, new_name(d, fields[at]));
        const char *label = arena_format(d->arena, "%s %s: ", at ? "," : "", fields[at]);
        PUSH(d->arena, list, add(d, field, type_node(d, types[at], label)));
    }
    declaration.site = (Site){d->transcript, d->line_start};
    declaration.result = node(d, (Syntax){SYNTAX_TUPLE_TYPE, .symbol = intern(d, "{")});
    PUSH(d->arena, d->declarations, arena_copy(d->arena, &declaration, sizeof declaration));
    point_transcript(d);
    declare_fields(d->arena, d->declarations.items[d->declarations.count - 1], list);
}

void draft_export(Draft *d, const char *name, const char *type, plica_value *result) {
    declare(d, "export", name, type, result);
}

void draft_extern(Draft *d, const char *name, const char *type) {
    bool has_values = d->scope->function->body->children.count;
    Definition *function = declare(d, "extern", name, type, NULL);
    if (!type)
        REFUSE(d, "the extern `%s` needs a result type", name);
    if (has_values)
        REFUSE(d, "only its parameters may come before the extern `%s`; declare it before the export's", name);
    function->kind = DEFINES_EXTERN;
    function->body = NULL;
}

Draft *draft_begin(Arena *arena, Source *transcript) {
    Draft *d = NEW(arena, Draft);
    *d = (Draft){arena, library_symbols(arena), .transcript = transcript};
    declare_statements(d);
    open_scope(d, DEFINES_EXPORT);
    return d;
}

Symbols *draft_symbols(const Draft *d) {
    return d->symbols;
}

Definitions draft_end(Draft *d) {
    if (d->scope->function->parameters.count || d->scope->function->body->children.count)
        REFUSE(d, "the last values belong to no export; call plica_build_export()");
    point_transcript(d);
    resolve_names(d->symbols, d->declarations);
    return d->declarations;
}
