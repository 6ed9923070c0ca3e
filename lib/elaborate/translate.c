#include "lib/elaborate/translate.h"

#include "lib/elaborate/elaborate.h"
#include "lib/prelude/prelude.h"

Symbols *library_symbols(Arena *arena) {
    Symbols *symbols = symbols_create(arena);
    declare_builtins(symbols);
    Sources sources = prelude_sources(arena);
    EACH (source, sources)
        index_library(symbols, source);
    return symbols;
}

Functions translate(Arena *arena, const Source *source, const Binding *bindings, const Maths *maths) {
    if (source->length > MAX_SOURCE_BYTES)
        arena_fail(arena, error_set(PLICA_ERROR_LIMIT, "%s: the source is longer than %d MiB", source->name,
                                    MAX_SOURCE_BYTES >> 20));
    Symbols *symbols = library_symbols(arena);
    Definitions definitions = parse_source(symbols, source, false);
    resolve_names(symbols, definitions);
    return elaborate_exports(arena, definitions, bindings, maths);
}
