// Names the built-ins: the tables of the other files, and one for each public row of the IR's tables.
#include "lib/elaborate/elaborate.h"

#include "lib/elaborate/complex.h"
#include "lib/elaborate/library.h"

#include <string.h>

// The first to claim a name keeps it.
static void declare(Symbols *symbols, const char *name, Object object) {
    Symbol *symbol = symbols_intern(symbols, name, strlen(name));
    if (symbol->library)
        return;
    symbol->library = NEW(symbols->arena, Global);
    symbol->library->object = arena_copy(symbols->arena, &object, sizeof object);
}

static void declare_function(Symbols *symbols, Builtin builtin) {
    declare(symbols, builtin.name,
            (Object){OBJECT_BUILTIN, .builtin = arena_copy(symbols->arena, &builtin, sizeof builtin)});
}

void declare_builtins(Symbols *symbols) {
    static const Builtin *const tables[] = {scalar_builtins,    shape_builtins,   fold_builtins,    permute_builtins,
                                            stencil_builtins,   message_builtins, prelude_builtins, complex_builtins,
                                            arranging_builtins, einsum_builtins};
    for (int table = 0; table < COUNT_OF(tables); table++)
        for (const Builtin *builtin = tables[table]; builtin->name; builtin++)
            declare_function(symbols, *builtin);
    for (Op op = 0; is_scalar_op(op); op++) {
        Operator row = operators[op];
        if (!(row.flags & PRIVATE))
            declare_function(symbols, (Builtin){row.spelling, row.arity, row.arity, run_operator, (int)op});
    }
    for (Type type = FIRST_TYPE; is_type(type); type++)
        declare_function(symbols, (Builtin){type_name(type), 1, 1, run_conversion, (int)type});
    declare(symbols, "CLAMP", (Object){OBJECT_MODE, .mode = OP_CLAMP});
    declare(symbols, "MIRROR", (Object){OBJECT_MODE, .mode = OP_MIRROR});
    declare(symbols, "WRAP", (Object){OBJECT_MODE, .mode = OP_WRAP});
}
