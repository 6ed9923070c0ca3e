// Random statements that make one array from others without a lambda of any size: lifted operators, rearrangements,
// selections and sorts.
#include "tests/support/writer.h"

#include "lib/base/numbers.h"

static const char *number(int64_t value) {
    return FORMAT("%d", (int)value);
}

bool write_lifted(Writer *w) {
    static const char *const forms[] = {"$1", "compute($1)", "where($2, $1, $x)", "max($1, $x)"};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return false;
    Type type = one_in(&w->dice, 2) ? array->type : roll_type(&w->dice, ANY_TYPE);
    const char *other = converted(pick_sibling(w, array), type), *mask = converted(pick_sibling(w, array), PLICA_BOOL);
    const char *mixed = TEXT(w, mixing_form(w, type), converted(array, type), other);
    return write_let(w, type, array->shape, FILL(w, type, ROLL_AMONG(&w->dice, forms), mixed, mask));
}

// Long enough to be cut in two, along with whatever it fuses with.
bool write_chain(Writer *w) {
    static const char form[] = "map($1, $2, |x, y| { var s = $T(x); for t in 0..$3 { s = (s * 77) ^ (s >> 3); "
                               "s += where(t == $4, $T(y), 5); } s })";
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array || !can_afford(w, 3 * most_elements(array->shape)))
        return false;
    Type type = roll_type(&w->dice, INTEGERS);
    const char *other = pick_sibling(w, array)->name, *steps = number(roll_between(&w->dice, 10, 18));
    const char *joining = number(roll_between(&w->dice, 0, 17));
    return write_let(w, type, array->shape, FILL(w, type, form, array->name, other, steps, joining));
}

// ---- Rearrangements ----

// Slices of an axis of size $1, and the size that each leaves.
static const struct {
    const char *slice, *size;
    int divisor; // of the bound
    bool keeps_elements;
} slicings[] = {
    {":", "$1", 1, true},
    {"min(1, $1):", "max($1 - 1, 0)", 1, false},
    {":max($1 - 1, 0)", "max($1 - 1, 0)", 1, false},
    {"$1 / 2:", "(($1 + 1) / 2)", 2, true},
    {"::2", "(($1 + 1) / 2)", 2, true},
    {"min(1, $1)::3", "(($1 + 1) / 3)", 3, false},
};

// Returns what to write in the brackets, and adds what is left of the axis to `shape`.
static const char *slice_axis(Writer *w, Extent extent, Extents *shape) {
    if (extent.nonempty && one_in(&w->dice, 4))
        return index_within(w, extent);
    int64_t i = roll_between(&w->dice, 0, COUNT_OF(slicings) - 1), bound = divide_up(extent.bound, slicings[i].divisor);
    Extent left = derived_extent(w, extent, slicings[i].size, bound, extent.nonempty && slicings[i].keeps_elements);
    *shape = with_axis(*shape, shape->rank, left);
    return TEXT(w, slicings[i].slice, extent.text);
}

bool write_slice(Writer *w) {
    const Local *array = pick_readable(w);
    if (!array)
        return false;
    Extents shape = {0}, rest = array->shape;
    const char *index = NULL;
    for (int axes = pick_axis(w, array) + 1; axes > 0; axes--, rest = without_axis(rest, 0))
        index = listed(index, ", ", slice_axis(w, rest.axes[0], &shape));
    shape = followed_by(shape, rest);
    return can_afford(w, most_elements(shape)) &&
           write_let(w, array->type, shape, TEXT(w, "$1[$2]", array->name, index));
}

bool write_backpermute(Writer *w) {
    const Local *array = pick_readable(w);
    if (!array || !has_elements(array->shape))
        return false;
    Extents shape = pick_extents(w, TOP_RANK);
    Surroundings outer = enter_lambda(w, shape);
    const char *parameters = add_indices(w, shape), *index = indices_within(w, array->shape);
    leave_block(w, outer);
    const char *value = TEXT(w, "backpermute($1, $2, |$3| ($4))", array->name, extents_text(shape), parameters, index);
    return write_let(w, array->type, shape, value);
}

static Extent product_extent(Extent a, Extent b) {
    return (Extent){FORMAT("(%s * %s)", a.text, b.text), a.bound * b.bound, a.nonempty && b.nonempty,
                    (int)larger(a.depth, b.depth)};
}

// Cuts a vector into rows, dropping the elements that do not fill one.
static bool write_rows(Writer *w, const Local *vector) {
    int64_t length = roll_between(&w->dice, 1, 9);
    Extent whole = vector->shape.axes[0];
    Extent rows = derived_extent(w, whole, FORMAT("($1 / %d)", (int)length), whole.bound / length, false);
    Extents shape = {2, {rows, literal_extent(length)}};
    const char *value =
        TEXT(w, "reshape($1[:$2 * $3], $4)", vector->name, rows.text, number(length), extents_text(shape));
    return can_afford(w, most_elements(shape)) && write_let(w, vector->type, shape, value);
}

// Merges two neighbouring axes, or deals the elements into the same extents in another order.
bool write_reshape(Writer *w) {
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array || array->shape.rank == 1)
        return array && write_rows(w, array);
    int axis = (int)roll_between(&w->dice, 0, array->shape.rank - 2);
    Extent removed = array->shape.axes[axis];
    Extents shape = without_axis(array->shape, axis);
    if (one_in(&w->dice, 3))
        shape = with_axis(shape, shape.rank, removed);
    else
        shape.axes[axis] = product_extent(removed, shape.axes[axis]);
    return write_let(w, array->type, shape, TEXT(w, "reshape($1, $2)", array->name, extents_text(shape)));
}

bool write_rearrangement(Writer *w) {
    static const char *const forms[] = {"reverse($1, axis($2))", "roll($1, $k, axis($2))", "move_axis($1, $2, $3)"};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return false;
    int from = pick_axis(w, array), to = pick_axis(w, array);
    Extents shape = with_axis(without_axis(array->shape, from), to, array->shape.axes[from]);
    const char *form = from == to ? ROLL_AMONG(&w->dice, forms) : forms[2];
    return write_let(w, array->type, shape, TEXT(w, form, array->name, number(from), number(to)));
}

bool write_replicate(Writer *w) {
    const Local *array = pick_array(w, 1, TOP_RANK - 1);
    if (!array)
        return false;
    int axis = (int)roll_between(&w->dice, 0, array->shape.rank);
    Extent count = pick_extents(w, 1).axes[0];
    Extents shape = with_axis(array->shape, axis, count);
    const char *value = TEXT(w, "replicate($1, $2, axis($3))", array->name, count.text, number(axis));
    return can_afford(w, most_elements(shape)) && write_let(w, array->type, shape, value);
}

bool write_concat(Writer *w) {
    const Local *first = pick_array(w, 1, TOP_RANK);
    if (!first)
        return false;
    const Local *second = first->shape.rank == 1 ? pick_array(w, 1, 1) : pick_sibling(w, first);
    int axis = pick_axis(w, first);
    Extents shape = first->shape;
    Extent a = shape.axes[axis], b = second->shape.axes[axis];
    shape.axes[axis] = (Extent){FORMAT("(%s + %s)", a.text, b.text), a.bound + b.bound, a.nonempty || b.nonempty,
                                (int)larger(a.depth, b.depth)};
    const char *value = TEXT(w, "concat($1, $2, axis($3))", first->name, converted(second, first->type), number(axis));
    return can_afford(w, most_elements(shape)) && write_let(w, first->type, shape, value);
}

// Stacks scalars, or arrays of one shape.
bool write_literal(Writer *w) {
    const Local *array = one_in(&w->dice, 2) ? pick_array(w, 1, TOP_RANK - 1) : NULL;
    Type type = roll_type(&w->dice, ANY_TYPE);
    Extents shape = with_axis(array ? array->shape : (Extents){0}, 0, literal_extent(roll_between(&w->dice, 1, 3)));
    const char *items = NULL;
    for (int i = 0; i < shape.axes[0].bound; i++)
        items = listed(items, ", ", array ? converted(pick_sibling(w, array), type) : random_scalar(w, type));
    return can_afford(w, most_elements(shape)) && write_let(w, type, shape, FORMAT("[%s]", items));
}

// Elements of a vector, or rows of anything else.
bool write_gather(Writer *w) {
    const Local *table = pick_readable(w), *keys = table ? pick_array(w, 1, TOP_RANK + 1 - table->shape.rank) : NULL;
    if (!keys || !table->shape.axes[0].nonempty || (table->shape.rank > 1 && !has_elements(keys->shape)))
        return false;
    Extents shape = followed_by(keys->shape, without_axis(table->shape, 0));
    const char *value = TEXT(w, "gather($1, floor_mod(i64($2), len($1)))", table->name, keys->name);
    return can_afford(w, most_elements(shape)) && write_let(w, table->type, shape, value);
}

// ---- Selections and sorts ----

static const char *random_predicate(Writer *w, const Local *array) {
    Surroundings outer = enter_lambda(w, array->shape);
    const Local *element = add_scalar_local(w, array->type);
    const char *text = TEXT(w, "|$1| $2 != $p", element->name, converted(element, PLICA_BOOL));
    leave_block(w, outer);
    return text;
}

bool write_filter(Writer *w) {
    static const char *const forms[] = {"filter($1, $2)",           "filter($1, $2)",
                                        "partition($1, $2).1",      "dedup($1)",
                                        "compact($1, map($3, $2))", "expand($1, |v| i64(v) & 1, |v, k| v)"};
    const Local *array = pick_array(w, 1, one_in(&w->dice, 2) ? 1 : TOP_RANK);
    if (!array)
        return false;
    const char *form = array->shape.rank == 1 ? ROLL_AMONG(&w->dice, forms) : "compact($1, iota(len($1)) % 3 != $k)";
    const char *other = converted(pick_sibling(w, array), array->type), *predicate = random_predicate(w, array);
    Local *kept = write_let(w, array->type, array->shape, TEXT(w, form, array->name, predicate, other));
    measure_axis(w, kept, 0, array->shape.axes[0].bound);
    return true;
}

bool write_sort(Writer *w) {
    static const char *const values[] = {"sort($1)", "unzip(sort(zip($2, $1))).1"};
    static const char *const orders[] = {"argsort($1)", "argsort(zip($1, $2))"};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return false;
    bool order = one_in(&w->dice, 2);
    const char *form = order ? ROLL_AMONG(&w->dice, orders) : ROLL_AMONG(&w->dice, values);
    if (order && array->shape.rank == 1 && one_in(&w->dice, 3))
        form = "group(u8($1) % 5, 5).0";
    const char *value = TEXT(w, form, array->name, pick_sibling(w, array)->name);
    return write_let(w, order ? PLICA_I64 : array->type, array->shape, value);
}
