// Each `export fn` becomes an IR function, with the flattened signature that the host sees.
#include "lib/elaborate/elaborate.h"

#include "lib/elaborate/complex.h"
#include "lib/elaborate/jumps.h"

enum { MAX_FLATTENED = 256 };

typedef LIST(plica_parameter) Interface;

// A part of a parameter or result. `pattern` names it, or is NULL; the rest describes the array types around it.
typedef struct Part {
    const Syntax *type, *pattern;
    const char *name, *dimensions;
    int rank;
    bool is_open;
} Part;

static bool has_open_size(const Syntax *array) {
    EACH (dimension, children_from(array, 1))
        if (dimension->kind == SYNTAX_WILDCARD)
            return true;
    return false;
}

static void list_leaf(Elaborator *e, Interface *interface, Part leaf) {
    if (interface->count == MAX_FLATTENED)
        fail_with(e, PLICA_ERROR_LIMIT, "pass arrays instead",
                  "an export cannot have more than %d parameters or results once its tuples are flattened",
                  MAX_FLATTENED);
    require_rank_limit(e, leaf.rank);
    require_host_rank(e, leaf.type->type, leaf.rank);
    const char *text = phrase(e, "%s%s", type_name(leaf.type->type), leaf.rank ? leaf.dimensions : "");
    PUSH(e->arena, *interface, ((plica_parameter){leaf.name, text, leaf.type->type, leaf.rank, leaf.is_open}));
}

static Part field_of(Elaborator *e, Part tuple, int field) {
    const Syntax *pattern = tuple.pattern && field < tuple.pattern->children.count ? child(tuple.pattern, field) : NULL;
    const Structure *structure = tuple.type->structure;
    const char *name = structure ? phrase(e, "%s.%s", tuple.name, structure->fields.items[field])
                                 : phrase(e, "%s.%d", tuple.name, field);
    return (Part){child(tuple.type, field), pattern, name, tuple.dimensions, tuple.rank, tuple.is_open};
}

static Part element_of(Elaborator *e, Part array) {
    const Syntax *type = array.type;
    const char *dimensions = array.rank ? join_dimensions(e->arena, array.dimensions, type->text) : type->text;
    return (Part){child(type, 0),
                  NULL,
                  array.name,
                  dimensions,
                  array.rank + declared_rank(type),
                  array.is_open || has_open_size(type)};
}

static void list_part(Elaborator *e, Interface *interface, Part part) {
    if (part.pattern && part.pattern->kind == SYNTAX_NAME)
        part.name = part.pattern->symbol->text;
    if (part.type->kind == SYNTAX_SCALAR_TYPE)
        list_leaf(e, interface, part);
    else if (part.type->kind == SYNTAX_ARRAY_TYPE)
        list_part(e, interface, element_of(e, part));
    else
        for (int field = 0; field < part.type->children.count; field++)
            list_part(e, interface, field_of(e, part, field));
}

static plica_signature signature_of(Elaborator *e, const Definition *export) {
    Interface parameters = {0}, results = {0};
    EACH (parameter, export->parameters) {
        locate(e, parameter);
        if (!child(parameter, 1))
            REJECT(e, "write one, as in x: f64[n]", "an export's parameter needs a type");
        int first = parameters.count;
        list_part(e, &parameters, (Part){child(parameter, 1), child(parameter, 0), "_"});
        while (first < parameters.count)
            parameters.items[first++].inout = parameter->is_inout;
    }
    e->b->site = export->site;
    if (export->result)
        list_part(e, &results, (Part){export->result, NULL, "result"});
    int result_count = results.count;
    EACH (parameter, parameters) {
        parameter.open = false; // its final value has the shape of its argument
        if (parameter.inout)
            PUSH(e->arena, results, parameter);
    }
    return (plica_signature){export->name->text, parameters.items, results.items,
                             parameters.count,   result_count,     results.count - result_count};
}

// An argument of `type`, made of the next IR parameters.
static Object *receive(Elaborator *e, const Syntax *type, int rank) {
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return receive(e, child(type, 0), rank + declared_rank(type));
    if (type->kind == SYNTAX_SCALAR_TYPE) {
        const Function *function = e->b->function;
        plica_parameter next = function->signature.parameters[function->body->parameters.count];
        return from_host(e, next.type,
                         ir_parameter(e->b, part_type(next.type), rank_of_parts(next.type, next.rank), next.name));
    }
    Objects fields = {0};
    EACH (field, type->children)
        PUSH(e->arena, fields, receive(e, field, rank));
    return make_struct(e, type->structure, fields, rank);
}

static Values results_of(Elaborator *e, const Definition *export) {
    Object *result = evaluate_body(e);
    if (export->result)
        return for_host(e, result);
    e->b->site = export->site;
    if (result->kind != OBJECT_NOTHING)
        REJECT(e, phrase(e, "add -> %s", describe(e, settle(e, result))),
               "an export with a result must declare its type");
    return NO_VALUES;
}

static Function *elaborate_export(Elaborator *e, const Definition *export, const Maths *maths, bool for_gpu) {
    Activation frame;
    *e->b = ir_begin_function(e->arena);
    e->b->function->maths = maths;
    e->b->function->for_gpu = for_gpu;
    e->axes.count = 0;
    e->b->site = export->site;
    enter_frame(e, &frame, export);
    e->b->function->signature = signature_of(e, export);
    Objects arguments = {0};
    EACH (parameter, export->parameters)
        PUSH(e->arena, arguments, receive(e, child(parameter, 1), 0));
    bind_parameters(e, arguments, true);
    Values results = results_of(e, export);
    results = values_join(e->arena, results, for_host(e, variables_of(e, export->inouts)));
    leave_frame(e);
    e->earlier_nodes += e->b->function->node_count;
    return ir_end_function(e->b, results);
}

Functions elaborate_exports(Symbols *symbols, Definitions program, const Binding *bindings, const Maths *maths,
                            bool for_gpu) {
    Arena *arena = symbols->arena;
    Elaborator e = {arena, NEW(arena, Builder), symbols, .bindings = bindings};
    Functions functions = {0};
    EACH (definition, program)
        if (definition->kind == DEFINES_EXPORT)
            PUSH(arena, functions, elaborate_export(&e, definition, maths, for_gpu));
    return functions;
}
