// Says in a message which element was being computed. A check shows only the coordinates that its condition depends on,
// so that it can still be done as seldom as before.
#include "lib/elaborate/elaborator.h"

#include <string.h>

// The axes of the kernels around a place are numbered from the outermost, and the first few have a bit each.
enum { SHOWN_AXES = MAX_RANK, EVERY_AXIS = (1 << SHOWN_AXES) - 1, TRACED = 1 << SHOWN_AXES };

static int axes_around(const Region *region) {
    int count = 0;
    for (; region; region = region->parent)
        count += region->owner && region->owner->op == OP_KERNEL ? region->parameters.count : 0;
    return count;
}

static unsigned axis_bit(int axis) {
    return axis < SHOWN_AXES ? 1U << axis : 0;
}

// ---- Dependence ----

// What `value` is made from. A loop may not have ended yet, so its state counts as its first value.
static Values sources_of(Elaborator *e, const Value *value) {
    const Node *node = value->node, *owner = node ? NULL : value->region->owner;
    if (!node)
        return owner && !is_collective(owner) ? values_slice(owner->operands, value->position, 1) : NO_VALUES;
    Values sources = values_join(e->arena, node->operands, is_sink(node) ? node->parent->owner->operands : NO_VALUES);
    if (node->op == OP_IF || is_loop(node))
        PUSH(e->arena, sources, node->body->yields.items[value->position]);
    if (node->op == OP_IF)
        PUSH(e->arena, sources, node->otherwise->yields.items[value->position]);
    return sources;
}

static bool is_traced(const Elaborator *e, const Value *value) {
    return !value->region || !value->region->parent || e->axes.items[value->id] & TRACED;
}

static unsigned own_axes_of(const Elaborator *e, const Value *value, Values sources) {
    const Region *region = value->region;
    bool is_index = !value->node && region->owner && region->owner->op == OP_KERNEL;
    unsigned axes = is_index ? axis_bit(axes_around(region->parent) + value->position) : 0;
    EACH (source, sources)
        axes |= e->axes.items[source->id];
    if (value->node && is_sink(value->node))
        axes &= axis_bit(axes_around(region)) - 1;
    return axes;
}

// A list of what is pending stands in for recursion, since chains can be very long.
static unsigned axes_of(Elaborator *e, Value *wanted) {
    if (!axes_around(e->b->region))
        return 0;
    while (e->axes.count < e->b->function->value_count)
        PUSH(e->arena, e->axes, 0);
    Values pending = {0};
    for (PUSH(e->arena, pending, wanted); pending.count;) {
        const Value *value = values_last(pending);
        int waiting = pending.count;
        Values sources = is_traced(e, value) ? NO_VALUES : sources_of(e, value);
        EACH (source, sources)
            if (!is_traced(e, source))
                PUSH(e->arena, pending, source);
        if (pending.count > waiting)
            continue;
        if (!is_traced(e, value))
            e->axes.items[value->id] = own_axes_of(e, value, sources) | TRACED;
        pending.count--;
    }
    return e->axes.items[wanted->id] & EVERY_AXIS;
}

// ---- The message ----

// The size lets a launch join the axis to the one before. Any but a row's is shown as 0, which prevents that, since it
// may be the length of a stream, which no chunk knows.
static Value *size_to_show(Elaborator *e, const Value *index) {
    Value *size = counter_limit(index);
    bool is_of_row = is_constant(size) || (made_by(size, OP_DIM) && size->node->traits.axis > 0);
    return is_of_row ? size : ir_index(e->b, 0);
}

// Adds the coordinates of `axes` in the kernels around `region`, and returns the number of all their axes.
static int add_coordinates(Elaborator *e, const Region *region, unsigned axes, Fault *fault, Values *shown) {
    while (region && !(region->owner && region->owner->op == OP_KERNEL))
        region = region->parent;
    if (!region)
        return 0;
    int first = add_coordinates(e, region->parent, axes, fault, shown);
    if (first >= SHOWN_AXES || !(axes >> first))
        return SHOWN_AXES;
    EACH (index, region->parameters) {
        bool is_shown = axes & axis_bit(first + index_at);
        fault->element = phrase(e, "%s%s%s%s", fault->element ? fault->element : "", index_at ? ", " : "[",
                                is_shown ? "{}" : "_", index_at == region->parameters.count - 1 ? "]" : "");
        if (!is_shown)
            continue;
        if (fault->element_words)
            PUSH(e->arena, *shown, size_to_show(e, index));
        PUSH(e->arena, *shown, index);
        fault->element_words += fault->element_words ? 2 : 1;
    }
    return first + region->parameters.count;
}

static Values with_element(Elaborator *e, unsigned axes, Fault *fault, Values shown) {
    shown = values_join(e->arena, shown, NO_VALUES);
    add_coordinates(e, e->b->region, axes, fault, &shown);
    return shown;
}

void check_element(Elaborator *e, Value *holds, Fault fault, Values shown) {
    if (is_integer(holds, true))
        return;
    unsigned axes = axes_of(e, holds);
    if (fault.status == PLICA_ERROR_ASSERT) { // as in `if v < 0 { assert(false); }`
        for (const Region *region = e->b->region; region->parent; region = region->parent)
            axes |= region->owner && region->owner->op == OP_IF ? axes_of(e, operand(region->owner, 0)) : 0;
        EACH (value, shown)
            axes |= axes_of(e, value);
    }
    shown = with_element(e, axes, &fault, shown);
    ir_check(e->b, holds, fault, shown);
}

void print_element(Elaborator *e, Fault message, Values shown) {
    shown = with_element(e, EVERY_AXIS, &message, shown);
    ir_print_line(e->b, message, shown);
}

// ---- The array ----

static Value *first_value(const Object *object) {
    while (has_fields(object))
        object = object->fields.items[0];
    return object->value;
}

void note_name(Elaborator *e, const Object *object, const char *name) {
    if (is_array(object) && !e->frame->definition->in_prelude)
        first_value(object)->alias = name;
}

const char *array_in_message(Elaborator *e, const Object *array) {
    const Value *value = first_value(array);
    const char *passed = is_tuple(array) ? NULL : value->name, *name = value->alias ? value->alias : passed;
    if (passed && strcmp(name, passed) != 0)
        return phrase(e, " in `%s`, which is `%s`", name, passed);
    return name ? phrase(e, " in `%s`", name) : "";
}
