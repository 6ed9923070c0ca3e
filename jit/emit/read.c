// READ, with the forms of index that have a better way than a gather.
#include "jit/emit/target.h"

// In a packed array, (p / n, p % n) on an axis of size n is just (0, p).
static void undo_unflattening(const Emitter *e, const Node *read, Term *index) {
    Values coordinates = read_index(read);
    const Value *before = coordinates.items[0];
    for (int axis = 1; axis < coordinates.count; axis++) {
        const Value *here = coordinates.items[axis];
        bool own = enclosing_kernel(here->region) == enclosing_kernel(read->parent); // else p is not in the frame
        if (own && made_by(before, OP_QUOTIENT) && made_by(here, OP_REMAINDER) &&
            values_equal(before->node->operands, here->node->operands) &&
            operand(here->node, 1) == operand(read, 0)->shape.items[axis]) {
            here = operand(here->node, 0);
            index[axis - 1] = integer(e, 0);
            index[axis] = term_of(e, here);
        }
        before = here;
    }
}

// The axis along which lanes cross a border, if that is all that they do; or -1.
static int border_axis(const Emitter *e, const Node *read, const Term *index) {
    int found = -1;
    EACH (coordinate, read_index(read)) {
        if (is_uniform(index[coordinate_at]))
            continue;
        const Node *node = coordinate->node;
        if (found >= 0 || !node || !is_border_op(node->op) || !index[coordinate_at].varying ||
            !term_of(e, operand(node, 0)).step || !is_uniform(term_of(e, operand(node, 1))))
            return -1;
        found = coordinate_at;
    }
    return found;
}

static Term load_at(Emitter *e, const View *view, Term *index, int axis, Term coordinate) {
    index[axis] = coordinate;
    return emit_load(e, address_of(e, view, index));
}

static Term load_outside_lanes(Emitter *e, const View *view, Term *index, int axis, const Node *border, Term loaded) {
    Term wanted = term_of(e, operand(border, 0)), size = term_of(e, operand(border, 1));
    Variable result = variable(e, loaded, true);
    LaneLoop loop = lanes_begin(e, mask_where(e, unary(e, OP_NOT, binary(e, OP_INSIDE, wanted, size))));
    Term element = load_at(e, view, index, axis, binary(e, border->op, lane_of(e, spill(e, wanted), loop.lane), size));
    e->lanes = loop.lanes;
    set(e, result,
        choose(e, binary(e, OP_EQ, lane_ids(e), cast_term(e, PLICA_I32, loop.lane)), element, get(e, result)));
    lanes_end(e, loop);
    return get(e, result);
}

// How far a border's operand may be from a counter that is itself inside.
static Range offset_from_counter(const Node *border) {
    const Value *wanted = operand(border, 0);
    for (int side = 0; made_by(wanted, OP_ADD) && side < 2; side++)
        if (counter_limit(operand(wanted->node, side)) == operand(border, 1))
            return operand(wanted->node, !side)->range;
    return (Range){INT64_MIN, INT64_MAX};
}

// Loads the lanes that are inside as a vector. The few that are not take an edge, or else are loaded one by one.
static Term read_across_border(Emitter *e, const View *view, Term *index, int axis, const Node *border) {
    Term wanted = term_of(e, operand(border, 0)), size = term_of(e, operand(border, 1));
    Range offset = offset_from_counter(border);
    bool below = offset.low < 0, above = offset.high > 0;
    Term inside = binary(e, OP_INSIDE, wanted, size);
    LLVMValueRef mask = e->mask;
    e->mask = mask_where(e, inside);
    Term loaded = load_at(e, view, index, axis, wanted);
    e->mask = mask;
    if (border->op != OP_CLAMP)
        return load_outside_lanes(e, view, index, axis, border, loaded);
    Term first = load_at(e, view, index, axis, integer(e, 0)),
         last = load_at(e, view, index, axis, with(e, OP_SUB, size, 1));
    return choose(e, inside, loaded,
                  below ? (above ? choose(e, with(e, OP_LT, wanted, 0), first, last) : first) : last);
}

static bool crosses_border(const Emitter *e, const Node *read, const View *view, int axis) {
    int64_t stride;
    return axis >= 0 && !view->per_lane && known_integer(view->strides[axis], &stride) &&
           (stride == 1 || stride == -1) && term_of(e, operand(read_index(read).items[axis]->node, 0)).step == 1;
}

int neighbour_shift(const Emitter *e, const Node *guard, int lanes) {
    Range offset = offset_from_counter(guard);
    bool near = offset.low == offset.high && offset.low > -lanes && offset.low < lanes;
    return near && shifts_cheaply(e, lanes) ? (int)offset.low : 0;
}

static int read_shift(const Emitter *e, const Node *read, const View *view, const Term *index) {
    int last = view->rank - 1;
    const Node *guard = e->lanes > 1 && !e->mask ? e->guards[values_last(read->operands)->id] : NULL;
    for (int axis = 0; axis < last; axis++)
        guard = is_uniform(index[axis]) ? guard : NULL;
    bool fits = guard && index[last].step == 1 && operand(guard, 1) == values_last(operand(read, 0)->shape) &&
                !view->per_lane && type_size(view->type) >= 4 && is_known(uniform(PLICA_I64, view->strides[last]), 1);
    return fits ? neighbour_shift(e, guard, e->lanes) : 0;
}

// The two loads are those that the other neighbours in this row need too.
static Term read_shifted(Emitter *e, const View *view, Term *index, int shift) {
    int last = view->rank - 1, first = shift < 0 ? e->lanes + shift : shift;
    Term start = with(e, OP_SUB, index[last], first);
    Term low = load_at(e, view, index, last, start),
         high = load_at(e, view, index, last, with(e, OP_ADD, start, e->lanes));
    return varying(view->type, pick_lanes(e, low.ref, high.ref, e->lanes, first, 1));
}

// Whether each lane reads a fixed member of a short row, and the rows are adjacent.
static bool reads_members(const Emitter *e, const View *view, const Term *index, int64_t *member) {
    int last = view->rank - 1;
    int64_t length;
    for (int axis = 0; axis < last - 1; axis++)
        if (!is_uniform(index[axis]))
            return false;
    return view->argument && !e->mask && last > 0 && index[last - 1].step == 1 && is_uniform(index[last]) &&
           known_integer(index[last].ref, member) && known_integer(view->sizes[last].ref, &length) && length > 1 &&
           *member >= 0 && *member < length && is_known(uniform(PLICA_I64, view->strides[last]), 1) &&
           is_known(uniform(PLICA_I64, view->strides[last - 1]), length);
}

Term emit_read(Emitter *e, const Node *read) {
    const View *view = e->views[operand(read, 0)->id];
    Term *index = terms_of(e, read_index(read));
    if (view->packed)
        undo_unflattening(e, read, index);
    int axis = border_axis(e, read, index);
    if (crosses_border(e, read, view, axis))
        return read_across_border(e, view, index, axis, read_index(read).items[axis]->node);
    int shift = read_shift(e, read, view, index);
    if (shift)
        return read_shifted(e, view, index, shift);
    int64_t member;
    if (!reads_members(e, view, index, &member))
        return emit_load(e, address_of(e, view, index));
    index[view->rank - 1] = integer(e, 0);
    return load_member(e, address_of(e, view, index), (int)member);
}
