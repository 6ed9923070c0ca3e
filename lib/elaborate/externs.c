// Calls of an `extern fn`, which become a step or a scalar call according to what the host has bound.
#include "lib/elaborate/complex.h"

#include <string.h>

// The runtime describes them all on its stack.
enum { MOST_VALUES = 256 };

static const Binding *find_binding(Elaborator *e, const char *name) {
    for (const Binding *binding = e->bindings; binding; binding = binding->earlier)
        if (!strcmp(binding->name, name))
            return binding;
    fail_with(e, PLICA_ERROR_EXTERN, "call plica_bind() or plica_bind_scalar() before compiling",
              "the extern function `%s` is not bound", name);
}

static void require_few(Elaborator *e, Values values) {
    if (values.count > MOST_VALUES)
        fail_with(e, PLICA_ERROR_LIMIT, "pass arrays instead",
                  "an extern function cannot have more than %d parameters or results once its tuples are flattened",
                  MOST_VALUES);
}

static Values flatten_arguments(Elaborator *e, const Binding *binding, Objects arguments) {
    Values values = {0};
    EACH (parameter, e->frame->definition->parameters) {
        if (!child(parameter, 1))
            REJECT(e, NULL, "each parameter of the extern function `%s` needs a type", binding->name);
        values = values_join(e->arena, values, for_host(e, arguments.items[parameter_at]));
        require_few(e, values);
    }
    return values;
}

static Object *call_scalar(Elaborator *e, const Binding *binding, Values arguments, const Syntax *result) {
    bool all_scalars = result->kind == SYNTAX_SCALAR_TYPE && type_in(result->type, ANY_TYPE);
    EACH (argument, arguments)
        all_scalars &= !argument->rank && type_in(argument->type, ANY_TYPE);
    if (!all_scalars)
        fail_with(
            e, PLICA_ERROR_EXTERN, "bind it with plica_bind()",
            "`%s` is bound as a scalar function, so it must take scalars and give one, none of them complex or f16",
            binding->name);
    Value *address = ir_address(e->b, (Scalar){.u = (uintptr_t)binding->scalar});
    address->name = binding->name;
    return typed(e, ir_call(e->b, result->type, values_join(e->arena, VALUES(address), arguments)));
}

// ---- Steps ----

// An operator has no owner until its kernel is made.
static bool runs_per_element(const Region *region) {
    for (; region->parent; region = region->parent)
        if (!region->owner || region->owner->op == OP_KERNEL || is_collective(region->owner))
            return true;
    return false;
}

static Values result_shape(Elaborator *e, const Node *step, const Syntax *array, Values outer) {
    Values shape = values_join(e->arena, outer, NO_VALUES);
    EACH (dimension, children_from(array, 1)) {
        if (dimension->kind == SYNTAX_WILDCARD)
            REJECT(e, "its memory is allocated before the call",
                   "the result of the extern function `%s` cannot have a `_` size", step->traits.binding->name);
        PUSH(e->arena, shape, index_of(e, evaluate(e, dimension), "a size"));
    }
    check_new_shape(e, shape);
    return shape;
}

static Object *add_result(Elaborator *e, Node *step, Type type, Values shape) {
    require_host_rank(e, type, shape.count);
    shape = is_complex_type(type) ? with_inserted(e, shape, shape.count, ir_index(e->b, 2)) : shape;
    return typed(e, ir_extern_result(e->b, step, part_type(type), shape));
}

// Within an array type, `shape` is the array's. A complex result comes interleaved.
static Object *add_results(Elaborator *e, Node *step, const Syntax *type, Values shape) {
    if (type->kind == SYNTAX_ARRAY_TYPE)
        return add_results(e, step, child(type, 0), result_shape(e, step, type, shape));
    if (type->kind == SYNTAX_SCALAR_TYPE)
        return add_result(e, step, type->type, shape);
    Objects fields = {0};
    EACH (field, type->children) {
        PUSH(e->arena, fields, add_results(e, step, field, shape));
        require_few(e, step->results);
    }
    return make_struct(e, type->structure, fields, shape.count);
}

typedef LIST(Type) Types;

static void list_types(Elaborator *e, const Syntax *type, Types *types) {
    if (type->kind == SYNTAX_SCALAR_TYPE)
        PUSH(e->arena, *types, type->type);
    else if (type->kind == SYNTAX_ARRAY_TYPE)
        list_types(e, child(type, 0), types);
    else
        EACH (field, type->children)
            list_types(e, field, types);
}

static Object *take_result(Elaborator *e, Object *result, void *cursor) {
    const Type **next = cursor;
    return from_host(e, *(*next)++, result->value);
}

static Object *call_step(Elaborator *e, const Binding *binding, Values arguments, const Syntax *result) {
    if (runs_per_element(e->b->region))
        fail_with(e, PLICA_ERROR_EXTERN, "call it on whole arrays, or bind it with plica_bind_scalar()",
                  "`%s` is bound as a step, so it cannot run for each element", binding->name);
    Binding *use = arena_copy(e->arena, binding, sizeof *binding);
    Node *step = ir_begin_extern(e->b, use, arguments);
    Object *results = add_results(e, step, result, NO_VALUES);
    ir_end_extern(e->b, step);
    Types types = {0};
    EACH (parameter, e->frame->definition->parameters)
        list_types(e, child(parameter, 1), &types);
    list_types(e, result, &types);
    use->types = types.items;
    return map_leaves(e, results, take_result, &(const Type *){types.items + arguments.count});
}

Object *call_extern(Elaborator *e, Objects arguments) {
    const Definition *declaration = e->frame->definition;
    const Binding *binding = find_binding(e, declaration->name->text);
    Values values = flatten_arguments(e, binding, arguments);
    return (binding->step ? call_step : call_scalar)(e, binding, values, declaration->result);
}
