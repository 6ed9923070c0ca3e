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

static _Noreturn void refuse_many_fields(Arena *arena, const Definition *declaration) {
    arena_fail(arena, error_at(PLICA_ERROR_LIMIT, declaration->site, "use an array",
                               "a named type cannot have more than %d fields once it is flattened", MOST_FIELDS));
}

void declare_fields(Arena *arena, Definition *declaration, Syntaxes fields) {
    Structure *structure = NEW(arena, Structure);
    *structure = (Structure){declaration->name->text, .type = declaration->result};
    if (fields.count > MOST_FIELDS)
        refuse_many_fields(arena, declaration);
    EACH (field, fields) {
        EACH (earlier, structure->fields)
            if (earlier == field->symbol->text)
                arena_fail(arena, error_at(PLICA_ERROR_COMPILE, (Site){declaration->site.source, field->offset}, NULL,
                                           "%s already has a field `%s`", structure->name, earlier));
        PUSH(arena, structure->fields, field->symbol->text);
        PUSH(arena, declaration->result->children, child(field, 0));
    }
    declaration->result->structure = structure;
}

static void define(Expansion x, Definition *declaration) {
    declaration->fields = -1;
    mark_dimensions(declaration->result);
    declaration->fields = expand((Expansion){x.arena, declaration, x.depth}, declaration->result);
    if (declaration->fields > MOST_FIELDS)
        refuse_many_fields(x.arena, declaration);
}

static int expand_name(Expansion x, Syntax *name) {
    Site site = {x.within->site.source, name->offset};
    const char *text = name->symbol->text;
    Definition *declaration = declared_type(x.arena, x.within, name);
    if (!declaration || declaration->kind != DEFINES_TYPE)
        arena_fail(x.arena, error_at(PLICA_ERROR_COMPILE, site,
                                     "the scalar types are bool, i8 to i64, u8 to u64, f16 to f64, c64 and c128",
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

const char *join_dimensions(Arena *arena, const char *outer, const char *inner) {
    return arena_format(arena, "%.*s, %s", (int)strlen(outer) - 1, outer, inner + 1);
}

// An array of a named array type has that type's axes after its own.
static int expand_array(Expansion x, Syntax *array) {
    Site site = {x.within->site.source, array->offset};
    int fields = expand(x, child(array, 0));
    const Syntax *element = child(array, 0);
    if (element->kind == SYNTAX_ARRAY_TYPE) {
        array->text = join_dimensions(x.arena, array->text, element->text);
        array->children.items[0] = child(element, 0);
        EACH (dimension, children_from(element, 1))
            PUSH(x.arena, array->children, dimension);
    }
    if (children_from(array, 1).count > PLICA_MAX_RANK)
        arena_fail(x.arena, error_at(PLICA_ERROR_COMPILE, site, NULL, "an array cannot have more than 8 axes"));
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
