// Between a host's complex arrays, whose parts are interleaved, and the pairs of arrays that programs work on. The
// kernels that part and join them fuse with their neighbours, and so cost no pass over memory.
#include "lib/elaborate/complex.h"

#include "lib/analysis/uses.h"

void require_host_rank(Elaborator *e, Type type, int rank) {
    if (rank_of_parts(type, rank) > MAX_RANK)
        REJECT(e, NULL, "a complex array that the host sees cannot have more than %d axes", MAX_RANK - 1);
}

// ---- From the host ----

static Object *read_parts(Elaborator *e, Values index, const void *source) {
    Object *parts[2];
    for (int part = 0; part < 2; part++)
        parts[part] =
            typed(e, ir_read(e->b, (Value *)source, with_inserted(e, index, index.count, ir_index(e->b, part))));
    return make_complex(e, parts[0], parts[1]);
}

Object *from_host(Elaborator *e, Type type, Value *value) {
    if (!is_complex_type(type))
        return typed(e, value);
    Object *z = tabulate(e, values_slice(value->shape, 0, value->rank - 1), read_parts, value);
    EACH (part, z->fields)
        part->value->name = value->name;
    return z;
}

// A kernel may not read a parameter before the check of its sizes, unless a size itself depends on the elements.
static void drop_unless_used(const Node *kernel, const Node *store) {
    Nodes *nodes = &kernel->parent->nodes;
    int position = nodes->count - 1;
    for (; nodes->items[position] != kernel; position--)
        EACH (part, store->results)
            if (count_uses(nodes->items[position], part))
                return;
    for (nodes->count--; position < nodes->count; position++)
        nodes->items[position] = nodes->items[position + 1];
}

// The parts are made anew, so that they have the declared sizes too.
void declare_shape(Elaborator *e, Object *parameter, Values shape) {
    if (!is_complex(parameter)) {
        ir_declare_shape(e->b, parameter->value, shape);
        return;
    }
    const Node *store = real_part(parameter)->value->node;
    Value *source = left_of(operand(store, 0));
    drop_unless_used(store->parent->owner, store);
    ir_declare_shape(e->b, source, with_inserted(e, shape, shape.count, ir_index(e->b, 2)));
    parameter->fields = from_host(e, type_of(parameter), source)->fields;
}

// ---- For the host ----

static Object *join_parts(Elaborator *e, Values index, const void *z) {
    return typed(e, ir_literal(e->b, values_of(e, read_element(e, (Object *)z, index))));
}

// The array that `part` was taken from, as the part at that position, or NULL.
static Value *source_of(const Value *part, int position) {
    const Value *element = made_by(part, OP_STORE) ? operand(part->node, part->position) : NULL;
    if (!element || !made_by(element, OP_READ) || element->rank)
        return NULL;
    Values index = read_index(element->node), own = kernel_index(part->node->parent->owner);
    Value *source = left_of(element);
    bool is_in_step = index.count == own.count + 1 && values_equal(values_slice(index, 0, own.count), own);
    if (!is_in_step || !is_integer(values_last(index), position) || is_within(source, part->node->parent))
        return NULL;
    bool is_all = values_equal(values_slice(source->shape, 0, own.count), part->shape) &&
                  is_integer(values_last(source->shape), 2);
    return is_all ? source : NULL;
}

Value *interleaved_source(const Object *object) {
    Value *source = is_complex(object) && is_array(object) ? source_of(real_part(object)->value, 0) : NULL;
    return source && source == source_of(imaginary_part(object)->value, 1) ? source : NULL;
}

// Parts that have not changed since they were parted need not be joined.
static Value *interleaved(Elaborator *e, Object *z) {
    require_host_rank(e, type_of(z), rank_of(z));
    return interleaved_source(z) ? interleaved_source(z) : tabulate(e, shape_of(z), join_parts, z)->value;
}

Values for_host(Elaborator *e, Object *object) {
    Objects numbers = numbers_of(e, object);
    Values values = {0};
    EACH (number, numbers)
        PUSH(e->arena, values, is_complex(number) ? interleaved(e, number) : value_of(e, number));
    return values;
}
