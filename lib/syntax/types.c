// Replaces the names of declared types with what they stand for, so that later stages never meet one.
#include "lib/syntax/tree.h"

// Names within names could double a type at each step.
enum { MOST_FIELDS = 256 };

typedef struct Expansion {
    Arena *arena;
    const Definition *within; // the declaration that holds the type
    int depth;
} Expansion;

static int expand(Expansion x, Syntax *type);

static void define(Expansion x, Definition *declaration) {
    declaration->fields = -1;
    declaration->fields = expand((Expansion){x.arena, declaration, x.depth}, declaration->result);
    if (declaration->fields > MOST_FIELDS)
        arena_fail(x.arena, error_at(PLICA_ERROR_LIMIT, declaration->site, "use an array",
                                     "a named type cannot have more than %d fields once it is flattened", MOST_FIELDS));
}

static int expand_name(Expansion x, Syntax *name) {
    Site site = {x.within->site.source, name->offset};
    const char *text = name->symbol->text;
    Definition *declaration = name->symbol->program ? name->symbol->program->definition : NULL;
    if (!declaration || declaration->kind != DEFINES_TYPE)
        arena_fail(x.arena,
                   error_at(PLICA_ERROR_COMPILE, site, "the scalar types are bool, i8 to i64, u8 to u64, f32 and f64",
                            "unknown type `%s`", text));
    if (declaration->fields < 0)
        arena_fail(x.arena, error_at(PLICA_ERROR_COMPILE, site, NULL, "`%s` is defined in terms of itself", text));
    if (x.depth > MAX_NESTING)
        arena_fail(x.arena, error_at(PLICA_ERROR_LIMIT, site, NULL, "types are nested more than %d deep", MAX_NESTING));
    if (!declaration->fields)
        define(x, declaration);
    const Syntax *meaning = declaration->result;
    *name = (Syntax){meaning->kind, name->offset, meaning->children, name->symbol, .type = meaning->type};
    return declaration->fields;
}

// Gives the number of fields, or for many at least one more than the most.
static int expand(Expansion x, Syntax *type) {
    x.depth++;
    if (type->kind == SYNTAX_NAMED_TYPE)
        return expand_name(x, type);
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return expand(x, child(type, 0));
    int fields = type->kind == SYNTAX_SCALAR_TYPE;
    EACH (field, type->children) {
        int more = expand(x, field);
        fields += fields > MOST_FIELDS ? 0 : more;
    }
    return fields;
}

void expand_type(Arena *arena, const Definition *within, Syntax *type) {
    if (type)
        expand((Expansion){arena, within}, type);
}

void expand_declared_type(Arena *arena, Definition *declaration) {
    if (!declaration->fields)
        define((Expansion){arena}, declaration);
}
