// Parses each of the prelude's declarations when its name is first used, so that a program pays only for what it calls.
#include "lib/syntax/globals.h"

#include <string.h>

// The name that `line` declares, or NULL.
static Symbol *declared_name(Symbols *symbols, const char *line) {
    if (strncmp(line, "fn ", strlen("fn ")) != 0 && strncmp(line, "const ", strlen("const ")) != 0)
        return NULL;
    const char *name = strchr(line, ' ') + 1;
    return symbols_intern(symbols, name, strcspn(name, "( "));
}

void index_library(Symbols *symbols, const Source *source) {
    for (const char *line = source->text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        Symbol *name = declared_name(symbols, line);
        if (!name)
            continue;
        if (!name->library)
            name->library = NEW(symbols->arena, Global);
        PUSH(symbols->arena, name->library->unparsed, ((Site){source, (uint32_t)(line - source->text)}));
    }
}

Global *library_global(Symbols *symbols, const Symbol *name) {
    Global *global = name->library;
    if (!global)
        return NULL;
    EACH (site, global->unparsed) {
        Definition *definition = parse_library_declaration(symbols, site);
        declare_global(symbols->arena, definition);
        PUSH(symbols->arena, symbols->unresolved, definition);
    }
    global->unparsed.count = 0;
    return global;
}
