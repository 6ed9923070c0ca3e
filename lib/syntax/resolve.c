// Ties each name to a global or to a slot, so that elaboration never searches for one. On the way it learns what each
// lambda captures, which variables each branch and loop rebinds, and which dimensions bind a name.
#include "lib/syntax/division.h"
#include "lib/syntax/globals.h"
#include "lib/syntax/hints.h"

#include <string.h>

typedef struct Local {
    Symbol *symbol;
    const Definition *function;
    int slot;
    bool is_variable;
    struct Local *shadowed;  // what `symbol` meant before
    struct Local *copy;      // in the latest lambda that captured it
    const Syntax *listed_by; // the latest node to count it among its `rebound`
} Local;

// A [...] whose subscripts are being resolved.
typedef struct Brackets {
    Syntax *index;
    Definition *function;
    Local *end; // NULL until END is used
} Brackets;

typedef struct Resolver {
    Arena *arena;
    Symbols *symbols;
    Definition *function;
    Brackets *brackets; // the innermost, or NULL
    bool in_parameters; // whether the sizes of parameters are being resolved
    LIST(Local *) scope;
    LIST(Local *) rebound; // by the statements so far
} Resolver;

static void resolve(Resolver *r, Syntax *node);

// `format` has one %s, for the name.
static _Noreturn void refuse(const Resolver *r, uint32_t offset, const char *hint, const char *format,
                             const Symbol *name) {
    Site site = {r->function->site.source, offset};
    arena_fail(r->arena, error_at(PLICA_ERROR_COMPILE, site, hint, format, name->text));
}

// ---- Locals ----

static Local *new_local(Resolver *r, Definition *function, Symbol *symbol) {
    Local *local = NEW(r->arena, Local);
    *local = (Local){symbol, function, function->slot_count++};
    return local;
}

static void declare_name(Resolver *r, Syntax *name, bool is_variable) {
    Local *local = new_local(r, r->function, name->symbol);
    local->is_variable = is_variable;
    local->shadowed = name->symbol->local;
    name->symbol->local = local;
    name->slot = local->slot;
    PUSH(r->arena, r->scope, local);
}

// The names from `first_slot` on are declared together, and must differ.
static void declare_pattern(Resolver *r, Syntax *pattern, bool is_variable, int first_slot) {
    EACH (field, pattern->children)
        declare_pattern(r, field, is_variable, first_slot);
    if (pattern->kind != SYNTAX_NAME)
        return;
    const Local *other = pattern->symbol->local;
    if (other && other->function == r->function && other->slot >= first_slot)
        refuse(r, pattern->offset, "give one another name, or `_`", "`%s` is named twice here", pattern->symbol);
    declare_name(r, pattern, is_variable);
}

static void close_scope(Resolver *r, int kept) {
    while (r->scope.count > kept) {
        const Local *local = r->scope.items[--r->scope.count];
        local->symbol->local = local->shadowed;
    }
}

// `local` as `function` sees it, captured by each lambda on the way.
static Local *reach(Resolver *r, Definition *function, Local *local) {
    if (local->function == function)
        return local;
    Local *outer = reach(r, function->outer, local);
    if (!outer->copy || outer->copy->function != function) {
        outer->copy = new_local(r, function, local->symbol);
        PUSH(r->arena, function->captures, ((Capture){outer->slot, outer->copy->slot}));
    }
    return outer->copy;
}

// ---- Names ----

// A name that starts with `_` is private to the prelude.
static Global *visible_global(const Resolver *r, const Symbol *symbol) {
    if (r->function->in_prelude)
        return library_global(r->symbols, symbol);
    Global *global = program_global(symbol, r->function);
    return global || symbol->text[0] == '_' ? global : library_global(r->symbols, symbol);
}

// A name from an imported file, `m.f`, has been given its global already.
static Global *global_of(const Resolver *r, const Syntax *name) {
    return name->global ? name->global : visible_global(r, name->symbol);
}

static const char *suggestion(const Resolver *r, const Symbol *unknown) {
    if (name_hint(unknown->text))
        return name_hint(unknown->text);
    if (import_hint(r->arena, unknown))
        return import_hint(r->arena, unknown);
    if (r->in_parameters)
        return "a size binds a new name only by itself or with constants added, as in f64[n] or f64[n + 2]";
    EACH (symbol, r->symbols->table)
        if (symbol && unknown->length > 2 && is_near(unknown->text, symbol->text) &&
            (symbol->local || visible_global(r, symbol)))
            return arena_format(r->arena, "did you mean `%s`?", symbol->text);
    return NULL;
}

// The name of a scalar type converts, as that type's own name does.
static Global *conversion_to(const Resolver *r, const Syntax *name, const Syntax *type) {
    if (type->kind != SYNTAX_SCALAR_TYPE)
        refuse(r, name->offset, "a tuple is written (a, b)", "`%s` is a type, not a value", name->symbol);
    return symbols_find(r->symbols, type_name(type->type), strlen(type_name(type->type)))->library;
}

// END is a local of the innermost [...], which sets it before each subscript.
static void resolve_end(Resolver *r, Syntax *name) {
    Brackets *brackets = r->brackets;
    if (!brackets)
        refuse(r, name->offset, "elsewhere, write len(a) or shape(a)", "`%s` has a meaning only inside a[...]",
               name->symbol);
    if (!brackets->end) {
        brackets->end = new_local(r, brackets->function, name->symbol);
        brackets->index->slot = brackets->end->slot;
        brackets->index->has_end = true;
    }
    name->slot = reach(r, r->function, brackets->end)->slot;
}

static void resolve_index(Resolver *r, Syntax *index) {
    Brackets *outer = r->brackets;
    r->brackets = &(Brackets){index, r->function};
    EACH (subscript, index->children)
        resolve(r, subscript);
    r->brackets = outer;
}

// END and NEW are no keywords, so a program may have its own.
static void resolve_undeclared(Resolver *r, Syntax *name) {
    if (!strcmp(name->symbol->text, "END"))
        resolve_end(r, name);
    else if (!strcmp(name->symbol->text, "NEW"))
        name->kind = SYNTAX_SLICE;
    else
        refuse(r, name->offset, suggestion(r, name->symbol), "unknown name `%s`", name->symbol);
}

static void resolve_global(Resolver *r, Syntax *name) {
    const Definition *definition = name->global->definition;
    if (!definition || definition->in_prelude)
        return;
    refuse_ambiguous(r->arena, name->symbol, r->function, name->offset);
    if (definition->kind == DEFINES_IMPORT)
        refuse(r, name->offset, "name one of its declarations after a dot", "`%s` is an imported file, not a value",
               name->symbol);
    if (definition->kind == DEFINES_TYPE && !is_struct_type(definition->result))
        name->global = conversion_to(r, name, definition->result);
}

static void resolve_name(Resolver *r, Syntax *name) {
    if (name->symbol->local)
        name->slot = reach(r, r->function, name->symbol->local)->slot;
    else if ((name->global = global_of(r, name)))
        resolve_global(r, name);
    else
        resolve_undeclared(r, name);
}

static void resolve_target(Resolver *r, Syntax *target) {
    EACH (part, target->children)
        (target->kind == SYNTAX_CHAIN && part_at ? resolve : resolve_target)(r, part);
    if (target->kind != SYNTAX_NAME)
        return;
    if (!target->symbol->local && !visible_global(r, target->symbol))
        refuse(r, target->offset, "declare it first, with `var`", "unknown name `%s`", target->symbol);
    resolve_name(r, target);
    Local *local = target->symbol->local;
    if (!local || !local->is_variable)
        refuse(r, target->offset, "make a variable with `var`, or a parameter `inout`", "`%s` cannot be rebound",
               target->symbol);
    if (local->function != r->function)
        refuse(r, target->offset, "return the value, or use a fold or a `for` loop",
               "a lambda cannot rebind the outer variable `%s`", target->symbol);
    PUSH(r->arena, r->rebound, local);
}

// ---- Comments ----

static bool names_data(const Symbol *name, const void *resolver) {
    const Global *global = visible_global(resolver, name);
    return name->local || (global && global->definition && global->definition->kind == DEFINES_CONSTANT);
}

static void refuse_floor_division(const Resolver *r, uint32_t comment) {
    const Source *source = r->function->site.source;
    if (reads_as_divisor(r->symbols, source->text + comment, names_data, r))
        arena_fail(r->arena, error_at(PLICA_ERROR_COMPILE, (Site){source, comment},
                                      "to divide and round down, use floor_div(a, b); for a comment, write /* ... */",
                                      "`//` starts a comment, but this one reads as a division"));
}

// ---- Types ----

// A function's name may serve as a size, as `count` and `size` often do. So may that of a constant of the prelude, such
// as `I`, since none is an integer.
static bool is_new_name(const Resolver *r, const Syntax *node) {
    if (node->kind != SYNTAX_NAME || node->symbol->local)
        return false;
    const Global *global = global_of(r, node);
    const Definition *definition = global ? global->definition : NULL;
    return !definition || definition->in_prelude || definition->kind != DEFINES_CONSTANT;
}

// Whether it is made of literals and declared constants, by operators, subscripts and calls. It then needs no frame.
static bool is_constant_expression(const Resolver *r, const Syntax *node) {
    bool is_call = node->kind == SYNTAX_CHAIN && child(node, 1)->kind == SYNTAX_CALL;
    EACH (part, node->children) {
        bool is_callee = is_call && !part_at && part->kind == SYNTAX_NAME && !part->symbol->local;
        if (part && !is_callee && !is_constant_expression(r, part))
            return false;
    }
    if (node->kind == SYNTAX_NAME)
        return !node->symbol->local && !is_new_name(r, node);
    return node->kind != SYNTAX_LAMBDA && node->kind != SYNTAX_BLOCK && node->kind != SYNTAX_WILDCARD;
}

// `excess` may be NULL.
static void bind_size(Resolver *r, Syntax *dimension, Syntax *bound, Syntax *excess) {
    resolve(r, excess);
    declare_name(r, bound, false);
    *dimension = (Syntax){SYNTAX_NEW_SIZE, dimension->offset};
    PUSH(r->arena, dimension->children, bound);
    PUSH(r->arena, dimension->children, excess);
}

// n
static void bind_bare_size(Resolver *r, Syntax *dimension) {
    if (is_new_name(r, dimension))
        bind_size(r, dimension, arena_copy(r->arena, dimension, sizeof *dimension), NULL);
}

// The term of a sum that is a new name and is added, if all the other terms are constants; otherwise NULL.
static Syntax *shifted_name(const Resolver *r, const Syntax *sum) {
    Syntax *name = NULL;
    EACH (part, sum->children) {
        bool adds = !part_at || (part->kind == SYNTAX_BINARY && part->symbol->kind == TOKEN_PLUS);
        bool subtracts = part->kind == SYNTAX_BINARY && part->symbol->kind == TOKEN_MINUS;
        Syntax *term = part_at && adds ? child(part, 0) : part;
        bool is_callee = !part_at && child(sum, 1)->kind == SYNTAX_CALL && part->kind == SYNTAX_NAME;
        if (name && !adds && !subtracts)
            return NULL;
        if (is_callee ? !part->symbol->local : is_constant_expression(r, term))
            continue;
        if (name || !adds || !is_new_name(r, term))
            return NULL;
        name = term;
    }
    return name;
}

// n + G, G + n, n - G and the like. The excess is the same sum with 0 in place of the name.
static void bind_shifted_size(Resolver *r, Syntax *dimension) {
    static const Number zero;
    Syntax *name = dimension->kind == SYNTAX_CHAIN ? shifted_name(r, dimension) : NULL;
    if (!name)
        return;
    Syntax *bound = arena_copy(r->arena, name, sizeof *name);
    *name = (Syntax){SYNTAX_NUMBER, name->offset, .number = &zero};
    bind_size(r, dimension, bound, arena_copy(r->arena, dimension, sizeof *dimension));
}

// Which names are new is decided before they are resolved, and must take `m.G` for one name.
static void qualify_names(Resolver *r, Syntax *node) {
    if (!node || node->kind == SYNTAX_BLOCK)
        return;
    qualify_name(r->symbols, r->function, node);
    EACH (part, node->children)
        qualify_names(r, part);
}

// In `n + G`, the first name was probably meant to be new, and the second to be a constant.
static void refuse_second_new_name(const Resolver *r, const Syntax *sum) {
    EACH (link, is_new_name(r, child(sum, 0)) ? children_from(sum, 1) : (Syntaxes){0}) {
        const Syntax *term = link->kind == SYNTAX_BINARY ? child(link, 0) : NULL;
        if (term && is_new_name(r, term) && !global_of(r, term))
            refuse(r, term->offset, "a size binds one new name, with constants added; declare this one with `const`",
                   "unknown name `%s`", term->symbol);
    }
}

static void resolve_dimension(Resolver *r, Syntax *dimension) {
    if (r->in_parameters && dimension->kind == SYNTAX_CHAIN)
        refuse_second_new_name(r, dimension);
    if (dimension->kind == SYNTAX_NAME && is_new_name(r, dimension))
        refuse(r, dimension->offset, "only a parameter's type can name a new size; write `_` for one that is not known",
               "unknown size `%s`", dimension->symbol);
    if (dimension->kind != SYNTAX_WILDCARD && dimension->kind != SYNTAX_NEW_SIZE)
        resolve(r, dimension);
}

typedef void DimensionVisitor(Resolver *r, Syntax *dimension);

// Leaves out those that come from a named type, unless it is that type's declaration which is being resolved.
static void visit_dimensions(Resolver *r, const Syntax *type, DimensionVisitor *visit) {
    if (type && type->kind == SYNTAX_ARRAY_TYPE) {
        EACH (dimension, children_from(type, 1))
            if (!dimension->is_declared || r->function->kind == DEFINES_TYPE)
                visit(r, dimension);
        visit_dimensions(r, child(type, 0), visit);
    } else if (type && type->symbol->kind != TOKEN_NAME) {
        EACH (field, type->children)
            visit_dimensions(r, field, visit);
    }
}

static void resolve_declared_dimension(Resolver *r, Syntax *dimension) {
    bool in_struct = is_struct_type(r->function->result);
    if (in_struct && dimension->kind == SYNTAX_WILDCARD)
        return;
    qualify_names(r, dimension);
    if (!is_constant_expression(r, dimension))
        refuse(r, dimension->offset,
               in_struct ? "write `_` for a size that may be any"
                         : "name the element's type, and give such a size where it is used",
               "the sizes in `%s` must be constants", r->function->name);
    resolve(r, dimension);
}

// ---- Functions and statements ----

static void declare_parameter(Resolver *r, Definition *function, const Syntax *parameter) {
    Syntax *pattern = child(parameter, 0);
    declare_pattern(r, pattern, parameter->is_inout, 0);
    if (!parameter->is_inout)
        return;
    if (function->kind == DEFINES_EXTERN)
        refuse(r, parameter->offset, "have it return the new value", "an extern function's `%s` cannot be inout",
               pattern->symbol);
    PUSH(r->arena, function->inouts, pattern->slot);
}

static void resolve_signature(Resolver *r, Definition *function) {
    static DimensionVisitor *const passes[] = {qualify_names, bind_bare_size, bind_shifted_size, resolve_dimension};
    EACH (parameter, function->parameters) {
        declare_parameter(r, function, parameter);
        expand_type(r->arena, function, child(parameter, 1));
    }
    expand_type(r->arena, function, function->result);
    r->in_parameters = true;
    for (int pass = 0; pass < COUNT_OF(passes); pass++)
        EACH (parameter, function->parameters)
            visit_dimensions(r, child(parameter, 1), passes[pass]);
    r->in_parameters = false;
    visit_dimensions(r, function->result, resolve_dimension);
}

static void resolve_function(Resolver *r, Definition *function) {
    int kept = r->scope.count, rebound = r->rebound.count;
    function->outer = r->function;
    if (function->outer)
        function->sees = function->outer->sees;
    r->function = function;
    resolve_signature(r, function);
    resolve(r, function->body);
    find_jumps(r->arena, function);
    close_scope(r, kept);
    r->rebound.count = rebound;
    r->function = function->outer;
}

static void resolve_each(Resolver *r, Syntaxes nodes) {
    EACH (node, nodes)
        resolve(r, node);
}

static void resolve_block(Resolver *r, const Syntax *block) {
    int kept = r->scope.count;
    resolve_each(r, block->children);
    close_scope(r, kept);
}

static void resolve_binding(Resolver *r, const Syntax *binding) {
    expand_type(r->arena, r->function, child(binding, 1));
    visit_dimensions(r, child(binding, 1), resolve_dimension);
    resolve(r, child(binding, 2));
    declare_pattern(r, child(binding, 0), binding->kind == SYNTAX_VAR, r->function->slot_count);
}

static void resolve_assignment(Resolver *r, const Syntax *assignment) {
    resolve_target(r, child(assignment, 0));
    resolve_each(r, children_from(assignment, 1));
}

static void resolve_for(Resolver *r, const Syntax *loop) {
    int kept = r->scope.count;
    for (int bound = 1; bound <= 3; bound++)
        resolve(r, child(loop, bound));
    declare_pattern(r, child(loop, 0), false, r->function->slot_count);
    resolve(r, last_child(loop));
    close_scope(r, kept);
}

// Resolves a node that may run its parts any number of times, and lists once each older variable that they rebind.
static void resolve_control(Resolver *r, Syntax *node) {
    int first = r->rebound.count, first_own_slot = r->function->slot_count;
    if (node->kind == SYNTAX_FOR)
        resolve_for(r, node);
    else
        resolve_each(r, node->children);
    for (int i = first; i < r->rebound.count; i++) {
        Local *local = r->rebound.items[i];
        if (local->slot < first_own_slot && local->listed_by != node) {
            local->listed_by = node;
            r->rebound.items[first + node->rebound.count] = local;
            PUSH(r->arena, node->rebound, local->slot);
        }
    }
    r->rebound.count = first + node->rebound.count;
}

static void resolve(Resolver *r, Syntax *node) {
    if (!node)
        return;
    if (node->comment)
        refuse_floor_division(r, node->comment);
    qualify_name(r->symbols, r->function, node);
    switch (node->kind) {
    case SYNTAX_NAME: resolve_name(r, node); break;
    case SYNTAX_WILDCARD: refuse(r, node->offset, NULL, "`%s` has no value", node->symbol);
    case SYNTAX_INDEX: resolve_index(r, node); break;
    case SYNTAX_LAMBDA: resolve_function(r, node->definition); break;
    case SYNTAX_BLOCK: resolve_block(r, node); break;
    case SYNTAX_LET:
    case SYNTAX_VAR: resolve_binding(r, node); break;
    case SYNTAX_INOUT:
    case SYNTAX_ASSIGN: resolve_assignment(r, node); break;
    case SYNTAX_IF:
    case SYNTAX_LOGICAL:
    case SYNTAX_TEST:
    case SYNTAX_FOR:
    case SYNTAX_WHILE: resolve_control(r, node); break;
    default: resolve_each(r, node->children);
    }
}

void resolve_names(Symbols *symbols, Definitions definitions) {
    Resolver r = {symbols->arena, symbols};
    EACH (definition, definitions)
        declare_global(r.arena, definition);
    EACH (definition, definitions)
        if (definition->kind == DEFINES_TYPE)
            expand_declared_type(r.arena, definition);
    EACH (definition, definitions) {
        r.function = definition->kind == DEFINES_TYPE ? definition : NULL;
        if (r.function)
            visit_dimensions(&r, definition->result, resolve_declared_dimension);
        else if (definition->kind != DEFINES_IMPORT)
            resolve_function(&r, definition);
    }
    r.function = NULL;
    while (symbols->unresolved.count)
        resolve_function(&r, symbols->unresolved.items[--symbols->unresolved.count]);
}
