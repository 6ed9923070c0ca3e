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

Functions translate(Arena *arena, const Source *source, HostSettings settings, const Binding *bindings,
                    const Maths *maths) {
    Symbols *symbols = library_symbols(arena);
    Definitions definitions = parse_program(symbols, source, settings);
    resolve_names(symbols, definitions);
    return elaborate_exports(symbols, definitions, bindings, maths, settings.for_gpu);
}
