// CLAMP, MIRROR and WRAP on a counter's neighbours, and the reads that cross them.
#include "jit/emit/read.h"
#include "lib/base/numbers.h"

#include <stdlib.h>

enum { FEW = 4 }; // places past an end

// With FEW more, and the lanes' own numbers, this fits an i8.
enum { MOST_NEIGHBOUR_OFFSET = 32 };

// Applies a border operator without a division, by one step back for each place that `x` may be past an end.
static Term bring_back(Emitter *e, Op op, Term x, Term size, Range offset) {
    Term last = with(e, OP_SUB, size, 1);
    for (int64_t past = 1; op != OP_CLAMP && past <= larger(-offset.low, offset.high); past++) {
        Term raised = op == OP_WRAP ? binary(e, OP_ADD, x, size) : unary(e, OP_NEG, x);
        x = offset.low < 0 || past > 1 ? choose(e, with(e, OP_LT, x, 0), raised, x) : x;
        Term lowered = op == OP_WRAP ? binary(e, OP_SUB, x, size) : binary(e, OP_SUB, with(e, OP_MUL, last, 2), x);
        x = offset.high > 0 || past > 1 ? choose(e, binary(e, OP_GT, x, last), lowered, x) : x;
    }
    return op == OP_WRAP ? x : binary(e, OP_CLAMP, x, size);
}

// The one constant by which the guard's operand differs from a counter that the lanes run along, if that is small.
static bool find_neighbour(const Emitter *e, const Node *guard, int *offset) {
    Range range = offset_from_counter(guard);
    *offset = (int)range.low;
    bool is_linear = term_of(e, operand(guard, 0)).step == 1 && is_uniform(term_of(e, operand(guard, 1)));
    return is_linear && range.low == range.high && is_near_zero(range, MOST_NEIGHBOUR_OFFSET);
}

// The lanes in which the guard's operand is below `limit` + `beyond`, where `limit` is 0 or the guard's size.
static Term operand_below(Emitter *e, const Node *guard, Term limit, int beyond) {
    Term wanted = term_of(e, operand(guard, 0));
    int offset;
    if (!find_neighbour(e, guard, &offset))
        return lanes_below(e, wanted, with(e, OP_ADD, limit, beyond));
    return neighbours_below(e, with(e, OP_SUB, wanted, offset), offset - beyond, limit);
}

// An index that is ahead of its counter can leave only by the far end, and one that is behind only by the start.
Term emit_inside(Emitter *e, const Node *guard) {
    Term wanted = term_of(e, operand(guard, 0)), size = term_of(e, operand(guard, 1));
    Range offset = offset_from_counter(guard);
    if (wanted.step != 1 || !is_uniform(size) || (offset.low < 0 && offset.high > 0))
        return binary(e, OP_INSIDE, wanted, size);
    return offset.low >= 0 ? operand_below(e, guard, size, 0)
                           : unary(e, OP_NOT, operand_below(e, guard, integer(e, 0), 0));
}

Term emit_border(Emitter *e, const Node *border) {
    Term wanted = term_of(e, operand(border, 0)), size = term_of(e, operand(border, 1));
    Range offset = offset_from_counter(border);
    return is_near_zero(offset, FEW) ? bring_back(e, border->op, wanted, size, offset)
                                     : binary(e, border->op, wanted, size);
}

// ---- Reads ----

// The one axis along which lanes differ, if its coordinate is a border operator on a linear index. Otherwise -1.
static int border_axis(const Emitter *e, const Node *read, const Term *index) {
    int found = -1;
    EACH (coordinate, read_index(read)) {
        if (is_uniform(index[coordinate_at]))
            continue;
        const Node *node = coordinate->node;
        if (found >= 0 || !node || !is_border_op(node->op))
            return -1;
        bool borders_linear = term_of(e, operand(node, 0)).step && is_uniform(term_of(e, operand(node, 1)));
        if (!index[coordinate_at].varying || !borders_linear)
            return -1;
        found = coordinate_at;
    }
    return found;
}

static Term load_outside_lanes(Emitter *e, const View *view, Term *index, int axis, const Node *border, Term loaded) {
    Term wanted = term_of(e, operand(border, 0)), size = term_of(e, operand(border, 1));
    Variable result = variable(e, loaded, true);
    LaneLoop loop = lanes_begin(e, mask_where(e, unary(e, OP_NOT, binary(e, OP_INSIDE, wanted, size))));
    Term element =
        load_along(e, view, index, axis, binary(e, border->op, lane_of(e, spill(e, wanted), loop.lane), size));
    LaneScope scalar = enter_lanes(e, loop.outer.lanes);
    set(e, result,
        choose(e, binary(e, OP_EQ, lane_ids(e), cast_term(e, PLICA_I32, loop.lane)), element, get(e, result)));
    leave_lanes(e, scalar);
    lanes_end(e, loop);
    return get(e, result);
}

// Gives the lanes that are up to `reach` places past one end their elements, by broadcasts.
static void load_edge(Emitter *e, const View *view, Term *index, int axis, const Node *border, int reach,
                      Variable loaded) {
    Term size = term_of(e, operand(border, 1));
    for (int past = 0; past < abs(reach); past++) {
        Range offset = reach < 0 ? (Range){-1 - past, 0} : (Range){0, 1 + past};
        Term place = reach < 0 ? integer(e, -1 - past) : with(e, OP_ADD, size, past);
        Term beyond = reach < 0 ? operand_below(e, border, integer(e, 0), -past)
                                : unary(e, OP_NOT, operand_below(e, border, size, past));
        // A strip holds only some rows, so an edge of axis 0 is loaded only if a lane needs it. The buffers of a strip
        // have a margin for the edges of the other axes.
        Branch needed = if_begin(e, axis ? truth(e, true) : any_lane(e, beyond.ref));
        Term element = load_along(e, view, index, axis, bring_back(e, border->op, place, size, offset));
        set(e, loaded, choose(e, beyond, element, get(e, loaded)));
        if_end(e, needed);
    }
}

bool splices(const Emitter *e, const Node *read, const Node *border, int lanes) {
    if (!is_border_op(border->op) || abs(neighbour_shift(e, border, lanes)) != 1)
        return false;
    const Value *array = operand(read, 0);
    const View *view = e->views[array->id];
    bool bounds_row = values_last(read->operands)->node == border && values_last(array->shape) == operand(border, 1);
    bool is_argument = !enclosing_kernel(array->region);
    bool has_plain_rows = is_argument && type_size(array->type) >= 4 && has_unit_stride(view, view->rank - 1);
    return bounds_row && has_plain_rows && may_take_shortcut(e, SWITCH_SPLICE_BORDERS);
}

// Loads the lanes' own elements, and moves them along by one lane to let in the element beyond them.
static Term read_spliced(Emitter *e, const View *view, Term *index, int axis, const Node *border) {
    Term wanted = term_of(e, operand(border, 0)), size = term_of(e, operand(border, 1));
    Range offset = offset_from_counter(border);
    Term beyond = with(e, OP_ADD, uniform(PLICA_I64, wanted.ref), offset.low < 0 ? 0 : e->lanes - 1);
    Term crosses = offset.low < 0 ? with(e, OP_LT, beyond, 0) : binary(e, OP_GE, beyond, size);
    Term edge = bring_back(e, border->op, offset.low < 0 ? integer(e, -1) : size, size, offset);
    LLVMValueRef other = vector_of(e, load_along(e, view, index, axis, choose(e, crosses, edge, beyond)));
    LLVMValueRef own = load_along(e, view, index, axis, with(e, OP_SUB, wanted, offset.low)).ref;
    return varying(view->type, offset.low < 0 ? pick_lanes(e, other, own, e->lanes, e->lanes - 1, 1)
                                              : pick_lanes(e, own, other, e->lanes, 1, 1));
}

Term read_across_border(Emitter *e, const View *view, Term *index, int axis, const Node *read) {
    const Node *border = read_index(read).items[axis]->node;
    if (!e->mask && splices(e, read, border, e->lanes) && take_shortcut(e, SWITCH_SPLICE_BORDERS))
        return read_spliced(e, view, index, axis, border);
    Term wanted = term_of(e, operand(border, 0));
    Range offset = offset_from_counter(border);
    LaneScope outer = enter_mask(e, mask_where(e, emit_inside(e, border)));
    Term loaded = load_along(e, view, index, axis, wanted);
    leave_lanes(e, outer);
    // The array may be shorter than the border's size, as one side of a concat() is.
    if (operand(border, 1) != operand(read, 0)->shape.items[axis] ||
        (border->op != OP_CLAMP && !is_near_zero(offset, FEW)))
        return load_outside_lanes(e, view, index, axis, border, loaded);
    int most = border->op == OP_CLAMP ? 1 : FEW;
    Variable result = variable(e, loaded, true);
    load_edge(e, view, index, axis, border, (int)larger(smaller(offset.low, 0), -most), result);
    load_edge(e, view, index, axis, border, (int)smaller(larger(offset.high, 0), most), result);
    return get(e, result);
}

int crossed_axis(const Emitter *e, const Node *read, const View *view, const Term *index) {
    int axis = border_axis(e, read, index);
    if (axis < 0 || view->per_lane || term_of(e, left_of(read_index(read).items[axis])).step != 1)
        return -1;
    int64_t stride;
    bool has_short_stride = known_integer(view->strides[axis], &stride) && loads_under_any_mask(view, stride);
    return has_short_stride && take_shortcut(e, SWITCH_BORDER_LOADS) ? axis : -1;
}

int neighbour_shift(const Emitter *e, const Node *guard, int lanes) {
    Range offset = offset_from_counter(guard);
    bool near = offset.low == offset.high && offset.low > -lanes && offset.low < lanes;
    return near && shifts_cheaply(e, lanes) && may_take_shortcut(e, SWITCH_SHIFT_NEIGHBOURS) ? (int)offset.low : 0;
}
