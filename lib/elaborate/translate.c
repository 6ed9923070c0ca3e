#include "lib/elaborate/translate.h"

#include "lib/elaborate/elaborate.h"
#include "lib/prelude/prelude.h"

static Definitions load(Symbols *symbols, const Source *source, bool is_prelude) {
    Definitions definitions = parse_source(symbols, source, is_prelude);
    resolve_names(symbols, definitions);
    return definitions;
}

Symbols *library_symbols(Arena *arena) {
    Symbols *symbols = symbols_create(arena);
    declare_builtins(symbols);
    load(symbols, prelude_source(arena), true);
    return symbols;
}

Functions translate(Arena *arena, const Source *source, const Binding *bindings, const Maths *maths) {
    if (source->length > MAX_SOURCE_BYTES)
        arena_fail(arena, error_set(PLICA_ERROR_LIMIT, "%s: the source is longer than %d MiB", source->name,
                                    MAX_SOURCE_BYTES >> 20));
    return elaborate_exports(arena, load(library_symbols(arena), source, false), bindings, maths);
}
