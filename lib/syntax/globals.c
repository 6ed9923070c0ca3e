#include "lib/syntax/globals.h"

#include <string.h>

static int file_of(const Definition *definition) {
    return definition->site.source ? definition->site.source->number : 0;
}

static bool declares_function(const Definition *definition) {
    return definition->kind == DEFINES_FUNCTION || definition->kind == DEFINES_EXPORT ||
           definition->kind == DEFINES_EXTERN;
}

// The host finds an export by its name alone, so two cannot share one.
static bool can_overload(const Definition *a, const Definition *b) {
    bool both_exported = a->kind == DEFINES_EXPORT && b->kind == DEFINES_EXPORT;
    return declares_function(a) && declares_function(b) && !both_exported && a->parameters.count != b->parameters.count;
}

// Where the file's global of that name is in the list, or would be.
static Global **place_in_file(Symbol *name, int file) {
    Global **global = &name->program;
    while (*global && file_of((*global)->definition) != file)
        global = &(*global)->next;
    return global;
}

void declare_global(Arena *arena, Definition *definition) {
    Symbol *name = definition->name;
    Global **global = definition->in_prelude ? &name->library : place_in_file(name, file_of(definition));
    if (!*global)
        *global = NEW(arena, Global);
    Definition **end = &(*global)->definition;
    for (; *end; end = &(*end)->overload)
        if (!can_overload(*end, definition))
            arena_fail(arena, error_at(PLICA_ERROR_COMPILE, definition->site,
                                       "functions may share a name if they differ in their number of parameters, and "
                                       "at most one is exported",
                                       "`%s` is already declared on line %d", name->text, site_line((*end)->site)));
    *end = definition;
}

// The name that an import gives to a file is not passed on.
static bool is_visible(const Definition *declared, const Definition *user) {
    if (file_of(declared) == file_of(user))
        return true;
    return user->sees[file_of(declared)] && declared->kind != DEFINES_IMPORT;
}

static Global *first_visible(Global *global, const Definition *user) {
    while (global && !is_visible(global->definition, user))
        global = global->next;
    return global;
}

Global *program_global(const Symbol *name, const Definition *user) {
    return first_visible(name->program, user);
}

void refuse_ambiguous(Arena *arena, const Symbol *name, const Definition *user, uint32_t offset) {
    const Global *first = program_global(name, user), *second = first ? first_visible(first->next, user) : NULL;
    if (!second)
        return;
    Site one = first->definition->site, other = second->definition->site;
    arena_fail(arena, error_at(PLICA_ERROR_COMPILE, (Site){user->site.source, offset},
                               "rename one, or import with `as` and write the file's name before it",
                               "`%s` is declared both at %s:%d and at %s:%d", name->text, one.source->name,
                               site_line(one), other.source->name, site_line(other)));
}

static Global *imported_global(Arena *arena, const Definition *import, Symbol *name, Site site) {
    Global *global = *place_in_file(name, import->imported);
    if (!global || global->definition->kind == DEFINES_IMPORT)
        arena_fail(arena, error_at(PLICA_ERROR_COMPILE, site, import_hint(arena, name), "\"%s\" does not declare `%s`",
                                   import->file, name->text));
    return global;
}

// NULL unless `name` stands for an imported file.
static const Definition *import_named(const Symbol *name, const Definition *user) {
    for (const Global *global = name->program; global && !user->in_prelude; global = global->next)
        if (file_of(global->definition) == file_of(user) && global->definition->kind == DEFINES_IMPORT)
            return global->definition;
    return NULL;
}

void qualify_name(Symbols *symbols, const Definition *user, Syntax *node) {
    if (node->kind != SYNTAX_CHAIN)
        return;
    Syntax *name = child(node, 0), *field = child(node, 1);
    if (name->kind != SYNTAX_NAME || name->symbol->local || field->kind != SYNTAX_FIELD || !field->symbol)
        return;
    const Definition *import = import_named(name->symbol, user);
    if (!import)
        return;
    name->global = imported_global(symbols->arena, import, field->symbol, (Site){user->site.source, field->offset});
    const char *whole = arena_format(symbols->arena, "%s.%s", name->symbol->text, field->symbol->text);
    name->symbol = symbols_intern(symbols, whole, strlen(whole));
    node->children = children_from(node, 1);
    node->children.items[0] = name;
    if (node->children.count == 1)
        *node = (Syntax){SYNTAX_NAME,
                         name->offset,
                         .symbol = name->symbol,
                         .comment = node->comment,
                         .is_declared = node->is_declared,
                         .global = name->global};
    else if (child(node, 1)->kind == SYNTAX_CALL)
        child(node, 1)->offset = name->offset;
}

Definition *declared_type(Arena *arena, const Definition *user, const Syntax *name) {
    Site site = {user->site.source, name->offset};
    if (!name->qualifier) {
        refuse_ambiguous(arena, name->symbol, user, name->offset);
        const Global *global = program_global(name->symbol, user);
        return global ? global->definition : NULL;
    }
    const Definition *import = import_named(name->qualifier, user);
    if (!import)
        arena_fail(arena, error_at(PLICA_ERROR_COMPILE, site, "an import names a file with `as`",
                                   "no imported file is named `%s`", name->qualifier->text));
    return imported_global(arena, import, name->symbol, site)->definition;
}

const char *import_hint(Arena *arena, const Symbol *name) {
    for (const Global *global = name->program; global; global = global->next)
        if (global->definition->kind != DEFINES_IMPORT)
            return arena_format(arena, "%s declares one; import that file here, or put its `as` name first",
                                global->definition->site.source->name);
    return NULL;
}
