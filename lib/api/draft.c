#include "lib/api/draft.h"

#include "lib/elaborate/translate.h"

#include <stdlib.h>
#include <string.h>

// A block that is being made: the body of a function, or a part of a branch or a loop.
typedef struct Scope {
    const Draft *draft;
    Definition *function;
    Syntax *block;
    const plica_value *loop; // the nearest one in the function whose body this is or lies in, or NULL
    struct Scope *outer;
    int depth;
    bool has_jumped, ended;
} Scope;

struct plica_value {
    Symbol *symbol;
    const Scope *scope;
    Syntax *control; // the branch or the loop that gives it
    bool is_state;   // it is the variable that a loop rebinds
    bool takes_end;  // it is held as a function of END, since only a subscript can give that a meaning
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

// A name, or the `m.f` of an imported file.
static Syntax *reference(Draft *d, Symbol *symbol) {
    const char *dot = strchr(symbol->text, '.');
    if (!dot)
        return name_node(d, symbol);
    Symbol *file = new_name(d, arena_format(d->arena, "%.*s", (int)(dot - symbol->text), symbol->text));
    return chain(d, name_node(d, file), node(d, (Syntax){SYNTAX_FIELD, .symbol = new_name(d, dot + 1)}));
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

static const char *label_of(const plica_value *value) {
    return value ? value->symbol->text : "NULL";
}

// let value = expression;  or  var value = expression;
static plica_value *bind_value(Draft *d, SyntaxKind kind, plica_value *value, Syntax *expression) {
    Syntax *binding = add(d, node(d, (Syntax){kind}), name_node(d, value->symbol));
    add(d, d->scope->block, add(d, add(d, binding, NULL), expression));
    return value;
}

static Definition *new_definition(Draft *d, DefinitionKind kind, Syntax *body) {
    return arena_copy(d->arena, &(Definition){kind, .site = {d->transcript, d->line_start}, .body = body},
                      sizeof(Definition));
}

static void add_parameter(Draft *d, Definition *function, Symbol *name, Syntax *type) {
    Syntax *parameter = add(d, add(d, node(d, (Syntax){SYNTAX_PARAMETER}), name_node(d, name)), type);
    PUSH(d->arena, function->parameters, parameter);
}

// Whether it has an END outside any brackets of its own.
static bool mentions_end(const Syntax *expression) {
    EACH (part, expression->children)
        if (part && part->kind != SYNTAX_INDEX && mentions_end(part))
            return true;
    return expression->kind == SYNTAX_NAME && !strcmp(expression->symbol->text, "END");
}

// let value = expression;  or  let value = |END| expression;
static plica_value *define(Draft *d, plica_value *value, Syntax *expression) {
    value->takes_end = mentions_end(expression);
    if (!value->takes_end)
        return bind_value(d, SYNTAX_LET, value, expression);
    Definition *lambda = new_definition(d, DEFINES_FUNCTION, expression);
    add_parameter(d, lambda, intern(d, "END"), NULL);
    return bind_value(d, SYNTAX_LET, value, node(d, (Syntax){SYNTAX_LAMBDA, .definition = lambda}));
}

static Syntax *use(Draft *d, const plica_value *value) {
    if (!value)
        REFUSE(d, "line %d of the program needs a value, not NULL", d->lines);
    if (value->scope->draft != d)
        REFUSE(d, "`%s` belongs to another builder", value->symbol->text);
    if (value->scope->ended)
        REFUSE(d, "`%s` is used after the end of the callback or export that made it", value->symbol->text);
    Syntax *name = name_node(d, value->symbol);
    if (!value->takes_end)
        return name;
    return chain(d, name, add(d, node(d, (Syntax){SYNTAX_CALL}), name_node(d, intern(d, "END"))));
}

// target = value;
static Syntax *assignment(Draft *d, Syntax *target, const plica_value *value) {
    return add(d, add(d, node(d, (Syntax){SYNTAX_ASSIGN}), target), use(d, value));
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
                  is_bool ? node(d, (Syntax){SYNTAX_BOOL, .truth = symbol->kind == TOKEN_TRUE}) : reference(d, symbol));
}

plica_value *draft_field(Draft *d, plica_value *tuple, int field) {
    if (field < 0)
        REFUSE(d, "fields count from 0, so there is no field %d", field);
    plica_value *value = new_value(d, arena_format(d->arena, "%s.%d", label_of(tuple), field));
    return define(d, value, chain(d, use(d, tuple), node(d, (Syntax){SYNTAX_FIELD, .field = field})));
}

// ---- Applying ----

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
        {"[]", SYNTAX_INDEX, true, 2, INT32_MAX},   {"()", SYNTAX_CALL, true, 1, INT32_MAX},
        {"[]=", SYNTAX_ASSIGN, true, 3, INT32_MAX}};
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

// { var copy = whole; copy link = value; copy }
static Syntax *update(Draft *d, const plica_value *whole, Syntax *link, const plica_value *value) {
    Symbol *copy = intern(d, "#copy");
    Syntax *block = node(d, (Syntax){SYNTAX_BLOCK}),
           *binding = add(d, node(d, (Syntax){SYNTAX_VAR}), name_node(d, copy));
    add(d, block, add(d, add(d, binding, NULL), use(d, whole)));
    add(d, block, assignment(d, chain(d, name_node(d, copy), link), value));
    return add(d, block, name_node(d, copy));
}

// ".x" and ".x="
static Syntax *field_application(Draft *d, const Symbol *spelling, DraftOperands operands) {
    int assigns = spelling->text[spelling->length - 1] == '=';
    Syntax *link =
        field_link(d, arena_format(d->arena, "%.*s", (int)spelling->length - 1 - assigns, spelling->text + 1));
    if (operands.count != 1 + assigns)
        REFUSE(d, "`%s` takes %s, not %d", spelling->text, assigns ? "2 arguments" : "1 argument", operands.count);
    return assigns ? update(d, operands.items[0], link, operands.items[1]) : chain(d, use(d, operands.items[0]), link);
}

static Syntax *application(Draft *d, Symbol *symbol, DraftOperands operands) {
    if (symbol->text[0] == '.')
        return field_application(d, symbol, operands);
    const Form *form = find_form(symbol->text);
    if (!form)
        return chain(d, reference(d, symbol), list_node(d, SYNTAX_CALL, operands, 0));
    if (operands.count < form->fewest || operands.count > form->most)
        REFUSE(d, "`%s` takes %d%s arguments, not %d", form->name, form->fewest,
               form->most > form->fewest ? " or more" : "", operands.count);
    if (form->kind == SYNTAX_ASSIGN) {
        DraftOperands path = {operands.items, operands.count - 1};
        return update(d, operands.items[0], list_node(d, SYNTAX_INDEX, path, 1), operands.items[path.count]);
    }
    Syntax *list = list_node(d, form->kind, operands, form->is_link);
    if (form->kind == SYNTAX_ASSERT)
        return add(d, add(d, node(d, (Syntax){SYNTAX_BLOCK}), list), NULL);
    return form->is_link ? chain(d, use(d, operands.items[0]), list) : list;
}

static plica_value *new_application(Draft *d, const char *name, DraftOperands operands) {
    plica_value *value = new_value(d, name);
    EACH (operand, operands)
        transcribe(d, arena_format(d->arena, " %s", label_of(operand)));
    return value;
}

plica_value *draft_apply(Draft *d, const char *name, DraftOperands operands) {
    Symbol *symbol = intern(d, name);
    if (operands.count < 0 || (operands.count && !operands.items))
        REFUSE(d, "the arguments of `%s` are NULL, or their count is negative", name);
    plica_value *value = new_application(d, name, operands);
    Syntax *expression = application(d, symbol, operands);
    bool is_statement = !strcmp(name, "assert") || !strcmp(name, "print");
    return is_statement ? bind_value(d, SYNTAX_LET, value, expression) : define(d, value, expression);
}

// ---- Scopes and lambdas ----

static void open_scope(Draft *d, Definition *function, Syntax *block, const plica_value *loop) {
    Scope scope = {d, function, block, loop, d->scope, d->scope ? d->scope->depth + 1 : 0};
    if (scope.depth > MAX_NESTING)
        arena_fail(d->arena,
                   error_set(PLICA_ERROR_LIMIT, "plica_build: callbacks are nested over %d deep", MAX_NESTING));
    d->scope = arena_copy(d->arena, &scope, sizeof scope);
}

static void open_function(Draft *d, DefinitionKind kind) {
    Definition *function = new_definition(d, kind, node(d, (Syntax){SYNTAX_BLOCK}));
    open_scope(d, function, function->body, NULL);
}

// Gives the function that the scope belonged to.
static Definition *close_scope(Draft *d, const plica_value *result) {
    Scope *scope = d->scope;
    add(d, scope->block, result ? use(d, result) : NULL);
    scope->ended = true;
    d->scope = scope->outer;
    return scope->function;
}

DraftOperands draft_open_lambda(Draft *d, int count) {
    if (count < 0)
        REFUSE(d, "a lambda cannot take %d arguments", count);
    open_function(d, DEFINES_FUNCTION);
    LIST(plica_value *) arguments = {0};
    while (arguments.count < count) {
        plica_value *argument = new_value(d, "argument");
        add_parameter(d, d->scope->function, argument->symbol, NULL);
        PUSH(d->arena, arguments, argument);
    }
    return (DraftOperands){arguments.items, count};
}

plica_value *draft_close_lambda(Draft *d, plica_value *result) {
    Definition *lambda = close_scope(d, result);
    plica_value *value = new_value(d, arena_format(d->arena, "lambda giving %s", result ? label_of(result) : "none"));
    return define(d, value, node(d, (Syntax){SYNTAX_LAMBDA, .definition = lambda}));
}

// ---- Branches, loops and jumps ----

// let value = if condition ...;
plica_value *draft_if(Draft *d, plica_value *condition) {
    plica_value *value = new_application(d, "if", (DraftOperands){&condition, 1});
    value->control = add(d, node(d, (Syntax){SYNTAX_IF}), use(d, condition));
    return bind_value(d, SYNTAX_LET, value, value->control);
}

// var value = state;  and then the loop, which has yet to get its parts. The state is the last operand.
static plica_value *begin_loop(Draft *d, SyntaxKind kind, const char *keyword, DraftOperands operands) {
    plica_value *value = new_application(d, keyword, operands), *state = operands.items[operands.count - 1];
    value->is_state = state;
    if (state)
        bind_value(d, SYNTAX_VAR, value, use(d, state));
    value->control = node(d, (Syntax){kind});
    add(d, d->scope->block, value->control);
    return value;
}

plica_value *draft_for(Draft *d, plica_value *low, plica_value *high, plica_value *state) {
    plica_value *value = begin_loop(d, SYNTAX_FOR, "for", (DraftOperands){(plica_value *[]){low, high, state}, 3});
    add(d, value->control, node(d, (Syntax){SYNTAX_NAME})); // the counter, which is named with the body
    add(d, add(d, add(d, value->control, use(d, low)), use(d, high)), NULL);
    return value;
}

plica_value *draft_while(Draft *d, plica_value *state) {
    return begin_loop(d, SYNTAX_WHILE, "while", (DraftOperands){&state, 1});
}

DraftOperands draft_open_part(Draft *d, const plica_value *whole) {
    Syntax *control = whole->control, *block = node(d, (Syntax){SYNTAX_BLOCK});
    bool is_test = control->kind == SYNTAX_WHILE && !control->children.count;
    const plica_value *loop = control->kind == SYNTAX_IF ? d->scope->loop : whole;
    add(d, control, is_test ? add(d, node(d, (Syntax){SYNTAX_TEST}), block) : block);
    open_scope(d, d->scope->function, block, is_test ? NULL : loop);
    LIST(plica_value *) arguments = {0};
    if (control->kind == SYNTAX_FOR) {
        plica_value *counter = new_value(d, "counter");
        child(control, 0)->symbol = counter->symbol;
        PUSH(d->arena, arguments, counter);
    }
    plica_value *state = whole->is_state ? new_value(d, "state") : NULL;
    PUSH(d->arena, arguments, state ? define(d, state, use(d, whole)) : NULL);
    return (DraftOperands){arguments.items, arguments.count};
}

static void set_state(Draft *d, const plica_value *state) {
    const plica_value *loop = d->scope->loop;
    if (!loop->is_state)
        REFUSE(d, "the loop `%s` has no state, so it cannot take `%s`", label_of(loop), label_of(state));
    add(d, d->scope->block, assignment(d, name_node(d, loop->symbol), state));
}

void draft_close_part(Draft *d, const plica_value *whole, plica_value *result) {
    bool is_trip = d->scope->loop == whole, needs_state = whole->is_state && !d->scope->has_jumped;
    begin_line(d, arena_format(d->arena, "end of a part of %s, giving %s", label_of(whole), label_of(result)));
    if (is_trip && (result || needs_state))
        set_state(d, result);
    close_scope(d, is_trip ? NULL : result);
}

// A `break` or `continue` that has no loop is refused later, as in text.
void draft_jump(Draft *d, uint8_t jump, const char *keyword, plica_value *value) {
    begin_line(d, arena_format(d->arena, "%s %s", keyword, value ? label_of(value) : ""));
    if (value && jump != JUMP_RETURN && d->scope->loop)
        set_state(d, value);
    Syntax *statement = node(d, (Syntax){SYNTAX_JUMP, .symbol = intern(d, keyword), .jumps = jump});
    add(d, d->scope->block, add(d, statement, value && jump == JUMP_RETURN ? use(d, value) : NULL));
    d->scope->has_jumped = true;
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
    add_parameter(d, d->scope->function, value->symbol, type_node(d, type, ": "));
    return value;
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
    if (d->scope->function->kind != DEFINES_EXPORT)
        REFUSE(d, "a lambda cannot assign; have it give the value");
    Symbol *symbol = intern(d, name);
    bool is_inout = false;
    EACH (parameter, d->scope->function->parameters)
        is_inout |= parameter->is_inout && child(parameter, 0)->symbol == symbol;
    if (!is_inout)
        REFUSE(d, "`%s` is no inout parameter of this export", name);
    begin_line(d, arena_format(d->arena, "%s = %s", name, label_of(value)));
    add(d, d->scope->block, assignment(d, name_node(d, symbol), value));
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
    open_function(d, DEFINES_EXPORT);
    return function;
}

// A declaration on a line of its own, which need not stand between exports.
static Definition *declare_name(Draft *d, DefinitionKind kind, const char *keyword, Symbol *name) {
    require_top_level(d, arena_format(d->arena, "`%s`", keyword));
    if (name && scalar_type_named(name))
        REFUSE(d, "`%s` is a scalar type", name->text);
    begin_line(d, arena_format(d->arena, "%s %s", keyword, name ? name->text : ""));
    Definition *declaration = new_definition(d, kind, NULL);
    declaration->name = name;
    PUSH(d->arena, d->declarations, declaration);
    return declaration;
}

void draft_import(Draft *d, const char *file, const char *name) {
    if (!file)
        REFUSE(d, "an import's file is NULL");
    Definition *import = declare_name(d, DEFINES_IMPORT, "import", name ? new_name(d, name) : NULL);
    import->file = arena_format(d->arena, "%s", file);
}

void draft_type(Draft *d, const char *name, const char *type) {
    Definition *declaration = declare_name(d, DEFINES_TYPE, "type", new_name(d, name));
    declaration->result = type_node(d, type, " = ");
}

void draft_struct(Draft *d, const char *name, const char *const *fields, const char *const *types, int count) {
    Definition *declaration = declare_name(d, DEFINES_TYPE, "struct", new_name(d, name));
    if (count < 1 || !fields || !types)
        REFUSE(d, "the struct `%s` needs at least one field, with a name and a type", name);
    Syntaxes list = {0};
    for (int at = 0; at < count; at++) {
        Syntax *field = name_node(d, new_name(d, fields[at]));
        const char *label = arena_format(d->arena, "%s %s: ", at ? "," : "", fields[at]);
        PUSH(d->arena, list, add(d, field, type_node(d, types[at], label)));
    }
    declaration->result = node(d, (Syntax){SYNTAX_TUPLE_TYPE, .symbol = intern(d, "{")});
    point_transcript(d);
    declare_fields(d->arena, declaration, list);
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
    open_function(d, DEFINES_EXPORT);
    return d;
}

Symbols *draft_symbols(const Draft *d) {
    return d->symbols;
}

Definitions draft_end(Draft *d, const char *path) {
    if (d->scope->function->parameters.count || d->scope->function->body->children.count)
        REFUSE(d, "the last values belong to no export; call plica_build_export()");
    point_transcript(d);
    Definitions program = follow_imports(d->symbols, d->transcript, d->declarations, (HostSettings){.path = path});
    resolve_names(d->symbols, program);
    return program;
}
