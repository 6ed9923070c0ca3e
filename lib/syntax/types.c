// Replaces the names of declared types with what they stand for, so that later stages never meet one.
#include "lib/syntax/globals.h"

#include <string.h>

// Names within names could double a type at each step.
enum { MOST_FIELDS = 256 };

typedef struct Expansion {
    Arena *arena;
    const Definition *within; // the declaration that holds the type
    int depth;
} Expansion;

static int expand(Expansion x, Syntax *type);

static void mark_dimensions(const Syntax *type) {
    EACH (part, type->children) {
        if (type->kind == SYNTAX_ARRAY_TYPE && part_at)
            part->is_declared = true;
        else
            mark_dimensions(part);
    }
}

static void define(Expansion x, Definition *declaration) {
    declaration->fields = -1;
    mark_dimensions(declaration->result);
    declaration->fields = expand((Expansion){x.arena, declaration, x.depth}, declaration->result);
    if (declaration->fields > MOST_FIELDS)
        arena_fail(x.arena, error_at(PLICA_ERROR_LIMIT, declaration->site, "use an array",
                                     "a named type cannot have more than %d fields once it is flattened", MOST_FIELDS));
}

static int expand_name(Expansion x, Syntax *name) {
    Site site = {x.within->site.source, name->offset};
    const char *text = name->symbol->text;
    Definition *declaration = declared_type(x.arena, x.within, name);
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
    Syntax meaning = *declaration->result;
    meaning.offset = name->offset;
    meaning.symbol = name->symbol;
    *name = meaning;
    return declaration->fields;
}

static bool holds_arrays(const Syntax *type) {
    EACH (field, type->kind == SYNTAX_TUPLE_TYPE ? type->children : (Syntaxes){0})
        if (holds_arrays(field))
            return true;
    return type->kind == SYNTAX_ARRAY_TYPE;
}

// An array of a named array type has that type's axes after its own.
static int expand_array(Expansion x, Syntax *array) {
    Site site = {x.within->site.source, array->offset};
    int fields = expand(x, child(array, 0));
    const Syntax *element = child(array, 0);
    if (element->kind == SYNTAX_ARRAY_TYPE) {
        array->text = arena_format(x.arena, "%.*s, %s", (int)strlen(array->text) - 1, array->text, element->text + 1);
        array->children.items[0] = child(element, 0);
        EACH (dimension, children_from(element, 1))
            PUSH(x.arena, array->children, dimension);
    }
    if (children_from(array, 1).count > PLICA_MAX_RANK)
        arena_fail(x.arena, error_at(PLICA_ERROR_COMPILE, site, NULL, "an array cannot have more than 8 axes"));
    if (fields <= MOST_FIELDS && holds_arrays(child(array, 0)))
        arena_fail(x.arena, error_at(PLICA_ERROR_COMPILE, site, "use a tuple of arrays instead",
                                     "an array's elements cannot hold arrays"));
    return fields;
}

// Gives the number of fields, or for many at least one more than the most.
static int expand(Expansion x, Syntax *type) {
    x.depth++;
    if (type->kind == SYNTAX_NAMED_TYPE)
        return expand_name(x, type);
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return expand_array(x, type);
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
