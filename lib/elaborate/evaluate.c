// Expressions.
#include "lib/elaborate/elaborator.h"

void locate(Elaborator *e, const Syntax *node) {
    const Definition *function = e->frame->definition;
    if (!function->in_prelude)
        e->b->site = (Site){function->site.source, node->offset};
}

Objects evaluate_each(Elaborator *e, Syntaxes nodes) {
    Objects objects = {NEW_ARRAY(e->arena, Object *, nodes.count), nodes.count};
    EACH (node, nodes)
        objects.items[node_at] = node ? evaluate(e, node) : NULL;
    return objects;
}

// Beyond the last axis, any size will do, since the subscripts are then refused.
static Object *end_of_axis(Elaborator *e, const Object *indexed, int axis) {
    if (indexed->kind == OBJECT_WINDOW)
        REJECT(e, window_hint(indexed), "a window has no END");
    if (is_tuple(indexed) && !indexed->zipped)
        return size_object(e, ir_index(e->b, indexed->fields.count));
    return size_object(e, axis < rank_of(indexed) ? shape_of(indexed).items[axis] : ir_index(e->b, 0));
}

Objects evaluate_subscripts(Elaborator *e, const Object *indexed, const Syntax *index) {
    if (!index->has_end)
        return evaluate_each(e, index->children);
    Objects subscripts = {0};
    int axis = 0;
    EACH (node, index->children) {
        e->frame->slots[index->slot] = end_of_axis(e, indexed, axis);
        Object *subscript = evaluate(e, node);
        if (is_tuple(subscript))
            REJECT(e, "give each axis a subscript of its own, as in a[i, END - 1]",
                   "END is the size of one axis, but this tuple indexes several");
        axis += !is_new_axis(subscript);
        PUSH(e->arena, subscripts, subscript);
    }
    return subscripts;
}

// Each operator is the built-in of its spelling, which a program cannot hide.
Object *apply_operator(Elaborator *e, const Symbol *spelling, Objects operands) {
    return apply(e, spelling->library->object, operands);
}

// The parts of a slice that are left out count as constants.
static bool are_constant(Objects subscripts) {
    EACH (part, subscripts) {
        bool has_parts = part && (part->kind == OBJECT_SLICE || is_tuple(part));
        if (has_parts ? !are_constant(part->fields) : part && !is_known(part))
            return false;
    }
    return true;
}

// Where the prelude indexes, it means an array, and a tuple is its caller's mistake.
static Object *subscript(Elaborator *e, Object *object, Objects subscripts) {
    if (is_tuple(object) && !object->zipped && subscripts.count == 1 && !e->frame->definition->in_prelude)
        return object->fields
            .items[numbered_field(e, object, constant_integer(e, subscripts.items[0], "a tuple's index"))];
    if (object->kind == OBJECT_WINDOW)
        return read_window(e, object->window, subscripts);
    bool stays_untyped = are_constant(subscripts) && !e->frame->definition->in_prelude;
    return index_array(e, stays_untyped ? object : settle(e, object), subscripts);
}

static Object *select_field(Elaborator *e, const Object *object, const Syntax *link) {
    int field = linked_field(e, object, link);
    return object->fields.items[field];
}

static Object *follow_link(Elaborator *e, Object *left, const Syntax *link) {
    locate(e, link);
    switch (link->kind) {
    case SYNTAX_BINARY: return apply_operator(e, link->symbol, OBJECTS(left, evaluate(e, child(link, 0))));
    case SYNTAX_LOGICAL: return evaluate_logical(e, left, link);
    case SYNTAX_CALL:
        return has_inout_arguments(link) ? call_with_inouts(e, left, link)
                                         : apply(e, left, evaluate_each(e, link->children));
    case SYNTAX_INDEX: return subscript(e, left, evaluate_subscripts(e, left, link));
    default: return select_field(e, left, link);
    }
}

static Object *evaluate_name(Elaborator *e, const Syntax *name) {
    Object *value = name->global ? global_value(e, name->global) : e->frame->slots[name->slot];
    note_name(e, value, name->symbol->text);
    return value;
}

static Object *evaluate_chain(Elaborator *e, const Syntax *chain) {
    Object *value = evaluate(e, child(chain, 0));
    const char *path = child(chain, 0)->kind == SYNTAX_NAME ? child(chain, 0)->symbol->text : NULL;
    EACH (link, children_from(chain, 1)) {
        value = follow_link(e, value, link);
        if (path && link->kind == SYNTAX_FIELD) {
            path = link->symbol ? phrase(e, "%s.%s", path, link->symbol->text) : phrase(e, "%s.%d", path, link->field);
            note_name(e, value, path);
        } else {
            path = NULL;
        }
    }
    return value;
}

static Object *evaluate_node(Elaborator *e, const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_NUMBER: return new_object(e, (Object){OBJECT_LITERAL, .number = node->number});
    case SYNTAX_BOOL: return typed_constant(e, ir_bool(e->b, node->truth));
    case SYNTAX_STRING: return new_object(e, (Object){OBJECT_STRING, .text = node->text});
    case SYNTAX_NAME: return evaluate_name(e, node);
    case SYNTAX_TUPLE: return make_tuple(e, evaluate_each(e, node->children), false);
    case SYNTAX_ARRAY: return stack_items(e, evaluate_each(e, node->children));
    case SYNTAX_SLICE: return new_object(e, (Object){OBJECT_SLICE, .fields = evaluate_each(e, node->children)});
    case SYNTAX_LAMBDA: return make_closure(e, node->definition);
    case SYNTAX_UNARY: return apply_operator(e, node->symbol, evaluate_each(e, node->children));
    case SYNTAX_BLOCK: return evaluate_block(e, node);
    case SYNTAX_IF: return evaluate_if(e, node);
    case SYNTAX_CHAIN: return evaluate_chain(e, node);
    default: REJECT(e, NULL, "this has no value");
    }
}

// The site is put back afterwards, so that whatever uses the value points at itself.
Object *evaluate(Elaborator *e, const Syntax *node) {
    Site outer = e->b->site;
    locate(e, node);
    descend(e);
    Object *value = evaluate_node(e, node);
    ascend(e);
    e->b->site = outer;
    return value;
}
