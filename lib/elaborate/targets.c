// Assignments. A target is a path of fields and subscripts from a variable, or a tuple of targets.
//
// An array of tuples is a tuple of arrays, so the fields of a path can all be taken before its subscripts:
// ps[i].pos[2] = v is ps.pos[i, 2] = v. That is one update of one array, which can be made in place.
#include "lib/elaborate/complex.h"
#include "lib/elaborate/selection.h"

struct Lvalue {
    const Syntax *syntax;
    LIST(struct Lvalue) parts; // of a tuple
    LIST(int) fields;          // from the variable to the array or the value that changes
    const Subarray *part;      // of that array; NULL for the whole
    const Syntax *last_index;  // the link that errors point at; may be NULL
};

static const Syntax *variable_of(const Lvalue *target) {
    return target->syntax->kind == SYNTAX_CHAIN ? child(target->syntax, 0) : target->syntax;
}

// ---- Reading ----

Object *present_value(Elaborator *e, const Lvalue *target) {
    if (target->syntax->kind == SYNTAX_WILDCARD)
        return evaluate(e, target->syntax);
    Objects values = {0};
    for (int at = 0; at < target->parts.count; at++)
        PUSH(e->arena, values, present_value(e, &target->parts.items[at]));
    if (values.count)
        return make_tuple(e, values, 0);
    Object *object = e->frame->slots[variable_of(target)->slot];
    EACH (field, target->fields)
        object = object->fields.items[field];
    return target->part ? read_part(e, target->part, object) : object;
}

static void follow_subscripts(Elaborator *e, Lvalue *target, const Object *so_far, const Syntax *link) {
    Objects subscripts = evaluate_subscripts(e, so_far, link);
    if (is_tuple(so_far) && !is_array(so_far) && subscripts.count == 1) {
        PUSH(e->arena, target->fields,
             numbered_field(e, so_far, constant_integer(e, subscripts.items[0], "a tuple's index")));
        return;
    }
    if (target->part && target->part->mask)
        REJECT(e, "put the mask in the last [...], as in a.field[mask, 0]", "what a mask selects cannot be indexed");
    note_name(e, so_far, variable_of(target)->symbol->text);
    Subarray part = select_part(e, so_far, subscripts, target->part);
    target->part = arena_copy(e->arena, &part, sizeof part);
    target->last_index = link;
}

// All the subscripts are evaluated before anything changes. The values on the way are read only for their shapes.
static Lvalue find_target(Elaborator *e, const Syntax *syntax) {
    Lvalue target = {syntax};
    if (syntax->kind == SYNTAX_TUPLE)
        EACH (field, syntax->children)
            PUSH(e->arena, target.parts, find_target(e, field));
    else if (syntax->kind == SYNTAX_CHAIN)
        EACH (link, children_from(syntax, 1)) {
            locate(e, link);
            spend(e, (int64_t)link_at * link_at);
            Object *so_far = present_value(e, &target);
            if (link->kind == SYNTAX_FIELD)
                PUSH(e->arena, target.fields, linked_field(e, so_far, link));
            else
                follow_subscripts(e, &target, so_far, link);
        }
    return target;
}

const Lvalue *find_inout_target(Elaborator *e, const Syntax *syntax) {
    Lvalue target = find_target(e, syntax);
    if (target.part && target.part->mask)
        REJECT(e, "pass the mask as another argument", "what a mask selects cannot be inout");
    return arena_copy(e->arena, &target, sizeof target);
}

// ---- Parts of arrays ----

static bool may_repeat_places(const Subarray *part) {
    return part && (part->lookups || may_repeat_places(part->outer));
}

// The indices of a part that is a[ix] or a[ix, jx], as scatter() takes them; otherwise NULL.
static Object *scattered_places(Elaborator *e, const Subarray *part) {
    Objects lookups = {0};
    EACH (coordinate, part->coordinates) {
        bool is_whole = coordinate.step && part->sizes.items[coordinate.own_axis] == part->whole.items[coordinate_at];
        if (coordinate_at < part->lookups ? !coordinate.lookup || coordinate.own_axis : !is_whole)
            return NULL;
        if (coordinate.lookup)
            PUSH(e->arena, lookups, coordinate.lookup);
    }
    if (!lookups.count || part->outer ||
        part->sizes.count != rank_of(lookups.items[0]) + part->whole.count - lookups.count)
        return NULL;
    return lookups.count == 1 ? lookups.items[0] : make_tuple(e, lookups, rank_of(lookups.items[0]));
}

// A complex array that is still as the host has it stays so, since an update of its two parts would copy all of both.
static Object *write_interleaved(Elaborator *e, const Subarray *part, Object *array, Object *values) {
    Value *given = for_host(e, values).items[0];
    Values sizes = part_shape(e, part, array);
    Node *kernel = ir_begin_kernel(e->b, with_inserted(e, sizes, sizes.count, ir_index(e->b, 2)), NULL);
    Values index = array_index(e, part, values_slice(kernel_index(kernel), 0, sizes.count));
    index = with_inserted(e, index, index.count, values_last(kernel_index(kernel)));
    Values element = VALUES(read_leaf(e, given, kernel_index(kernel)));
    return from_host(e, type_of(array),
                     end_with_placing(e, kernel, element, VALUES(interleaved_source(array)), index).items[0]);
}

static Object *write_fields(Elaborator *e, const Subarray *part, Object *array, Object *values) {
    if (interleaved_source(array) && !may_repeat_places(part) && part_shape(e, part, array).count < MAX_RANK)
        return write_interleaved(e, part, array, values);
    if (holds_arrays(array)) {
        Objects fields = {0};
        EACH (field, array->fields)
            PUSH(e->arena, fields, write_fields(e, part, field, values->fields.items[field_at]));
        return with_fields(e, array, fields);
    }
    Node *kernel = ir_begin_kernel(e->b, part_shape(e, part, array), NULL);
    Values fields = values_of(e, read_value(e, values, kernel_index(kernel)));
    Values index = array_index(e, part, kernel_index(kernel));
    Traits traits = {.distinct = !may_repeat_places(part)};
    Values updated = ir_permute(e->b, fields, values_of(e, array), ir_bool(e->b, true), index, NULL, traits);
    ir_end_kernel(e->b, kernel);
    return rebuild(e, array, updated);
}

static Object *write_part(Elaborator *e, const Subarray *part, Object *array, Object *values) {
    Object *places = scattered_places(e, part);
    if (places)
        return scatter_values(e, OBJECTS(array, places, values));
    return write_fields(e, part, array, conform_values(e, values, array, part_shape(e, part, array)));
}

// Whether it has every element of the array, in the same place.
static bool is_everything(const Subarray *part) {
    return !part->outer && !part->lookups && values_equal(part->sizes, part->whole) &&
           part->coordinates.count == part->sizes.count;
}

// ---- Masks ----

typedef struct Masking {
    const Subarray *part;
    const Symbol *operation; // of a compound assignment, or NULL
    Object *old, *value;
} Masking;

// The operator is applied only where the mask holds, since it may fail elsewhere.
static Object *masked_element(Elaborator *e, Values index, const void *state) {
    const Masking *m = state;
    Values at = values_slice(index, m->part->mask_axis, rank_of(m->part->mask));
    Object *old = read_element(e, m->old, index), *value = read_value(e, m->value, index);
    Node *branch = ir_begin_if(e->b, read_element(e, m->part->mask, at)->value);
    if (m->operation)
        value = coerce(e, apply_operator(e, m->operation, OBJECTS(old, value)), old, "the new value");
    ir_else(e->b, branch);
    return end_branch(e, branch, value, old);
}

static Object *masked_fields(Elaborator *e, Masking m) {
    if (!holds_arrays(m.old))
        return tabulate(e, shape_of(m.old), masked_element, &m);
    Objects fields = {0};
    EACH (field, m.old->fields) {
        Object *value = is_tuple(m.value) ? m.value->fields.items[field_at] : m.value;
        PUSH(e->arena, fields, masked_fields(e, (Masking){m.part, m.operation, field, value}));
    }
    return with_fields(e, m.old, fields);
}

static bool stretches_along_mask(Elaborator *e, Masking m) {
    if (rank_of(m.value) != rank_of(m.old))
        return false;
    EACH (size, values_slice(shape_of(m.value), m.part->mask_axis, rank_of(m.part->mask)))
        if (!stretches(e, size))
            return false;
    return true;
}

static const char *mask_hint(Masking m) {
    bool may_be_a_row = rank_of(m.value) < rank_of(m.old) && rank_of(m.part->mask) < rank_of(m.old);
    return may_be_a_row ? "repeat a row with NEW, as in a[mask] = row[NEW, :]"
                        : "choose among arrays with a = where(mask, b, a)";
}

// The whole part, with those of its elements changed that the mask selects.
static Object *under_mask(Elaborator *e, Masking m) {
    if (is_array(m.value) && !stretches_along_mask(e, m))
        REJECT(e, mask_hint(m), "a mask takes one value for all its places, not %s", describe(e, m.value));
    if (!m.operation || is_tuple(m.value) || is_array(m.value))
        m.value = conform_values(e, m.value, m.old, shape_of(m.old));
    return masked_fields(e, m);
}

// ---- Whole values ----

static Object *filling_element(Elaborator *e, Values index, const void *values) {
    return read_value(e, (Object *)values, index);
}

// `values`, which conform to the array `old`, with all its axes.
static Object *filled_fields(Elaborator *e, Object *old, Object *values) {
    if (!holds_arrays(old))
        return rank_of(values) == rank_of(old) ? values : tabulate(e, shape_of(old), filling_element, values);
    Objects fields = {0};
    EACH (field, old->fields)
        PUSH(e->arena, fields, filled_fields(e, field, values->fields.items[field_at]));
    return with_fields(e, old, fields);
}

// The field of an array keeps its shape, and that of a struct its declared sizes. Any other is like a variable.
static Object *new_field(Elaborator *e, const Object *tuple, int position, Object *value) {
    Object *old = tuple->fields.items[position];
    const Structure *structure = tuple->structure;
    if (is_array(tuple) || (structure && is_array(old) && !is_array(value)))
        return filled_fields(e, old, conform_values(e, value, old, shape_of(old)));
    const char *what =
        structure ? phrase(e, "the field `%s`", structure->fields.items[position]) : phrase(e, "field %d", position);
    value = coerce(e, value, old, what);
    return structure && has_declared_types(e, tuple) ? match_declared(e, value, child(structure->type, position), what)
                                                     : value;
}

// ---- Assigning ----

static Object *with_field(Elaborator *e, const Object *tuple, int position, Object *value) {
    Objects fields = {0};
    EACH (field, tuple->fields)
        PUSH(e->arena, fields, field_at == position ? value : field);
    return with_fields(e, tuple, fields);
}

// `object` is what the first `depth` fields of the target lead to.
static Object *replaced(Elaborator *e, const Lvalue *target, int depth, Object *object, Object *value) {
    if (depth == target->fields.count) {
        bool is_whole = target->part->mask && is_everything(target->part);
        return is_whole ? value : write_part(e, target->part, object, value);
    }
    int field = target->fields.items[depth];
    bool is_last = depth + 1 == target->fields.count && !target->part;
    value = is_last ? new_field(e, object, field, value)
                    : replaced(e, target, depth + 1, object->fields.items[field], value);
    object = with_field(e, object, field, value);
    return is_last ? with_declared_sizes(e, object) : object;
}

static void assign_path(Elaborator *e, const Lvalue *target, const Symbol *operation, Object *value) {
    const Syntax *name = variable_of(target);
    Object **slot = &e->frame->slots[name->slot];
    if (target->last_index)
        locate(e, target->last_index);
    if (target->part && target->part->mask)
        value = under_mask(e, (Masking){target->part, operation, present_value(e, target), value});
    else if (operation)
        value = apply_operator(e, operation, OBJECTS(present_value(e, target), value));
    if (target->syntax == name)
        value = coerce(e, value, *slot, phrase(e, "a new value for `%s`", name->symbol->text));
    else
        value = replaced(e, target, 0, *slot, value);
    keep_inout_sizes(e, name, *slot, value);
    *slot = as_variable(e, value);
}

void assign_target(Elaborator *e, const Lvalue *target, Object *value) {
    if (target->parts.count)
        require_fields(e, target->syntax, value);
    for (int at = 0; at < target->parts.count; at++)
        assign_target(e, &target->parts.items[at], value->fields.items[at]);
    if (!target->parts.count && target->syntax->kind != SYNTAX_WILDCARD)
        assign_path(e, target, NULL, value);
}

void run_assignment(Elaborator *e, const Syntax *assignment) {
    Lvalue target = find_target(e, child(assignment, 0));
    locate(e, assignment);
    const Symbol *operation = assignment->symbol;
    Object *old = operation && !target.part ? present_value(e, &target) : NULL,
           *value = evaluate(e, child(assignment, 1));
    if (target.part)
        assign_path(e, &target, operation, value);
    else
        assign_target(e, &target, old ? apply_operator(e, operation, OBJECTS(old, value)) : value);
}
