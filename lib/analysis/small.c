#include "lib/analysis/small.h"

#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"

int small_volume(Values sizes) {
    int64_t volume = 1;
    EACH (size, sizes) {
        if (!is_constant(size) || constant_of(size).u > MOST_SMALL_ELEMENTS)
            return 0;
        volume *= constant_of(size).i;
        if (volume > MOST_SMALL_ELEMENTS)
            return 0;
    }
    return (int)volume;
}

Value *small_array(Builder *b, Values elements, Values sizes) {
    if (!sizes.count)
        return elements.items[0];
    Value *literal = ir_literal(b, elements);
    if (sizes.count == 1)
        return literal;
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    Value *element = ir_read(b, literal, VALUES(ir_flatten_index(b, kernel->body->parameters, sizes)));
    Values stored = ir_store(b, VALUES(element), NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return stored.items[0];
}

// Whether `position` is what ir_flatten_index() makes of the kernel's index, which leaves out later axes of size 1.
static bool flattens_index(const Value *position, const Node *kernel) {
    EACH_REVERSED (coordinate, kernel->body->parameters) {
        const Value *size = operand(kernel, coordinate_at);
        if (!coordinate_at)
            return position == coordinate;
        if (is_integer(size, 1))
            continue;
        if (!made_by(position, OP_LINEAR) || right_of(position) != size || operand(position->node, 2) != coordinate)
            return false;
        position = left_of(position);
    }
    return false;
}

const Value *reshaped_literal(const Node *kernel) {
    Nodes nodes = kernel->body->nodes;
    if (nodes.count < 2 || kernel->traits.segmented)
        return NULL;
    const Node *read = nodes.items[nodes.count - 2], *store = nodes.items[nodes.count - 1];
    if (read->op != OP_READ || store->op != OP_STORE || !values_equal(store->operands, read->results))
        return NULL;
    for (int at = 0; at < nodes.count - 2; at++)
        if (nodes.items[at]->op != OP_LINEAR)
            return NULL;
    const Value *literal = operand(read, 0);
    bool takes_all =
        made_by(literal, OP_LITERAL) && literal->node->operands.count == small_volume(kernel_sizes(kernel));
    return takes_all && flattens_index(operand(read, 1), kernel) ? literal : NULL;
}

const Value *literal_behind(const Value *array) {
    if (made_by(array, OP_LITERAL))
        return array;
    return made_by(array, OP_STORE) ? reshaped_literal(array->node->parent->owner) : NULL;
}

typedef struct Reshapes {
    const Value *literal;
    int count;
} Reshapes;

static void count_reshape(const Node *node, void *state) {
    Reshapes *reshapes = state;
    if (node->op == OP_KERNEL && reshaped_literal(node) == reshapes->literal)
        reshapes->count += enclosing_kernel(node->parent) == enclosing_kernel(reshapes->literal->region);
}

bool is_only_reshaped(const Node *literal) {
    Reshapes reshapes = {literal->results.items[0]};
    walk_region(literal->parent, count_reshape, &reshapes);
    return reshapes.count == count_uses(literal->parent->owner, reshapes.literal);
}

int record_axes(const Value *array, Values index) {
    int axes = 0;
    EACH_REVERSED (coordinate, index) {
        if (!is_constant(coordinate) || !is_constant(array->shape.items[coordinate_at]))
            break;
        axes++;
    }
    return axes;
}

bool records_lie_apart(Values earlier, Values later, int axes, int64_t *distance) {
    int axis = earlier.count - 1 - axes;
    if (axis < 0 || !values_equal(values_slice(earlier, 0, axis), values_slice(later, 0, axis)))
        return false;
    Affine from = affine_of(earlier.items[axis], NULL), to = affine_of(later.items[axis], NULL);
    Range difference = constant_difference(&to, &from);
    *distance = difference.low;
    return difference.low == difference.high;
}

bool carries_large_array(const Node *node) {
    const Node *kernel = node->parent->owner;
    if (node->op != OP_FOR || !kernel || kernel->op != OP_KERNEL || kernel_sizes(kernel).count)
        return false;
    EACH (initial, loop_initial(node))
        if (!small_volume(initial->shape) && !enclosing_kernel(initial->region))
            return true;
    return false;
}
