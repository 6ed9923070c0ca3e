// READ, with the forms of index that have a better way than a gather.
#include "jit/emit/read.h"

#include "jit/emit/speculate.h"
#include "lib/analysis/small.h"
#include "lib/base/numbers.h"

#include <math.h>

// In a flat array, (p / n, p % n) on an axis of size n is just (0, p).
static void undo_unflattening(const Emitter *e, const Node *read, Term *index) {
    Values coordinates = read_index(read);
    const Value *before = coordinates.items[0];
    for (int axis = 1; axis < coordinates.count; axis++) {
        const Value *here = coordinates.items[axis];
        // The position p has a term only if it is computed in the same kernel as the read.
        bool own = enclosing_kernel(here->region) == enclosing_kernel(read->parent);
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

Term load_along(Emitter *e, const View *view, Term *index, int axis, Term coordinate) {
    index[axis] = coordinate;
    return emit_load(e, address_of(e, view, index));
}

// Whether all the lanes read in one row, along which their elements are adjacent.
static bool reads_along_row(const View *view, const Term *index) {
    int last = view->rank - 1;
    for (int axis = 0; axis < last; axis++)
        if (!is_uniform(index[axis]))
            return false;
    return index[last].step == 1 && !view->per_lane && has_unit_stride(view, last);
}

// How far from the lanes' own elements a READ lies, if it is best shifted out of two whole vectors. Otherwise 0.
static int read_shift(const Emitter *e, const Node *read, const View *view, const Term *index) {
    const Node *guard = e->lanes > 1 && !e->mask ? e->guards[values_last(read->operands)->id] : NULL;
    bool is_guarded = guard && operand(guard, 1) == values_last(operand(read, 0)->shape);
    bool fits = is_guarded && type_size(view->type) >= 4 && reads_along_row(view, index);
    return fits ? neighbour_shift(e, guard, e->lanes) : 0;
}

// The row's other neighbours make the same two loads, so LLVM shares them.
static Term read_shifted(Emitter *e, const View *view, Term *index, int shift) {
    int last = view->rank - 1, first = shift < 0 ? e->lanes + shift : shift;
    Term start = with(e, OP_SUB, index[last], first);
    Term low = load_along(e, view, index, last, start),
         high = load_along(e, view, index, last, with(e, OP_ADD, start, e->lanes));
    return varying(view->type, pick_lanes(e, low.ref, high.ref, e->lanes, first, 1));
}

// Whether each lane reads a fixed member of a short row, and the rows are adjacent.
static bool reads_members(const View *view, const Term *index, int64_t *member) {
    int last = view->rank - 1;
    int64_t length;
    for (int axis = 0; axis < last - 1; axis++)
        if (!is_uniform(index[axis]))
            return false;
    if (!view->argument || !last || index[last - 1].step != 1)
        return false;
    bool is_short = known_integer(view->sizes[last].ref, &length) && length > 1;
    bool is_fixed = is_uniform(index[last]) && known_integer(index[last].ref, member);
    if (!is_short || !is_fixed || *member < 0 || *member >= length)
        return false;
    return has_unit_stride(view, last) && is_known(uniform(PLICA_I64, view->strides[last - 1]), length);
}

// Reads elements that lie close together in a fixed pattern, as those of x[i / 2] do. Two loads cover them between
// them, and take in nothing outside them.
static Term read_in_pattern(Emitter *e, const View *view, Term *index) {
    Term last = index[view->rank - 1];
    Range rises = lane_rises(e, last);
    int lanes = e->lanes, span = (int)(rises.high - rises.low + 1), order[MOST_LANES];
    int width = (int)smaller(lanes, 1 << ilogb(span));
    for (int lane = 0; lane < lanes; lane++) {
        int place = (int)(lane_rise(last, lane) - rises.low);
        order[lane] = place < width ? place : place + 2 * width - span;
    }
    LLVMValueRef first = nth_element(e, view->type, address_of(e, view, index).base, integer(e, rises.low).ref);
    LaneScope outer = enter_lanes(e, width);
    LLVMValueRef low = load_vector(e, view->type, first, NULL);
    LLVMValueRef high =
        load_vector(e, view->type, nth_element(e, view->type, first, integer(e, span - width).ref), NULL);
    leave_lanes(e, outer);
    return varying(view->type, from_memory(e, view->type, shuffle(e, low, high, lanes, order)));
}

// Whether the guessed index has no rises, or only those that read_in_pattern() can take. That function uses no mask,
// so `*holds` then also requires all its elements to be in range.
static bool allow_pattern(Emitter *e, const View *view, const Term *index, Term *holds) {
    int last = view->rank - 1, patterns = 0, moving = 0;
    for (int axis = 0; axis <= last; axis++) {
        patterns += index[axis].rises != NULL;
        moving += index[axis].step != 0;
    }
    if (!patterns)
        return true;
    Range rises = lane_rises(e, index[last]);
    Term low = with(e, OP_ADD, uniform(PLICA_I64, index[last].ref), rises.low);
    Term room = with(e, OP_SUB, view->sizes[last], rises.high - rises.low);
    *holds = binary(e, OP_AND, *holds, binary(e, OP_AND, with(e, OP_GE, low, 0), binary(e, OP_LT, low, room)));
    bool is_close = rises.high - rises.low < 2 * (int64_t)e->lanes;
    return moving == 1 && index[last].rises && is_close && view->argument && has_unit_stride(view, last);
}

static Term read_speculatively(Emitter *e, const Node *read, Term *guesses, Term holds) {
    const View *view = e->views[operand(read, 0)->id];
    Variable element = variable(e, constant(e, view->type, (Scalar){0}), true);
    Branch wrong = rarely_begin(e, unary(e, OP_NOT, holds));
    Term index[MAX_RANK];
    EACH (coordinate, read_index(read))
        index[coordinate_at] = emit_again(e, coordinate);
    set(e, element, emit_load(e, address_of(e, view, index)));
    if_else(e, &wrong);
    set(e, element,
        guesses[view->rank - 1].rises ? read_in_pattern(e, view, guesses) : emit_load(e, address_of(e, view, guesses)));
    if_end(e, wrong);
    return get(e, element);
}

// Takes out of a varying sum a term that all lanes share, or gives 0. What is left is often the same for neighbouring
// elements, or in every trip of a loop, so that each lane's address is found once.
static Term take_shared_term(const Emitter *e, const Node *read, const Value *coordinate, Term *rest) {
    if (!rest->varying || !made_by(coordinate, OP_ADD) ||
        enclosing_kernel(coordinate->region) != enclosing_kernel(read->parent))
        return integer(e, 0);
    for (int side = 0; side < 2; side++)
        if (is_uniform(term_of(e, operand(coordinate->node, side)))) {
            *rest = term_of(e, operand(coordinate->node, !side));
            rest->narrower = NULL; // nth_address() takes those for indices, which are not negative
            return term_of(e, operand(coordinate->node, side));
        }
    return integer(e, 0);
}

// Neighbours such as a[k] and a[k + 1], at a gathered k, then have the same offsets in their lanes.
static Address gathered_address(Emitter *e, const Node *read, const View *view, const Term *index) {
    Term own[MAX_RANK], shared[MAX_RANK];
    bool shares = false;
    EACH (coordinate, read_index(read)) {
        own[coordinate_at] = index[coordinate_at];
        shared[coordinate_at] = take_shared_term(e, read, coordinate, &own[coordinate_at]);
        shares |= !is_known(shared[coordinate_at], 0);
    }
    if (!shares || !view->argument || view->table || view->flat || !take_shortcut(e, SWITCH_SHARE_OFFSETS))
        return address_of(e, view, index);
    return shift_address(e, address_of(e, view, own), shared);
}

// Reads a constant member of each lane's record if its members are adjacent, and otherwise gives no term.
static Term read_record(Emitter *e, const Node *read, const View *view, const Term *index) {
    const Value *array = operand(read, 0);
    int axes = record_axes(array, read_index(read)), members = adjacent_members(view, array, axes);
    if (members == 1 || !view->argument || view->table)
        return (Term){0};
    bool may_run_on = are_records_packed(view, axes, members) && index[view->rank - 1 - axes].step != 1;
    RecordRun run = may_run_on ? find_record_run(read, axes) : (RecordRun){1};
    Term first[MAX_RANK], shared[MAX_RANK];
    int member = run.place * members, stride = 1;
    bool moves = false;
    EACH_REVERSED (coordinate, read_index(read)) {
        moves |= !is_uniform(index[coordinate_at]);
        first[coordinate_at] = stride < members ? integer(e, 0) : index[coordinate_at];
        const Value *leading = coordinate;
        if (run.place && coordinate_at == view->rank - 1 - axes) {
            leading = left_of(coordinate);
            first[coordinate_at] = term_of(e, leading);
        }
        shared[coordinate_at] = take_shared_term(e, read, leading, &first[coordinate_at]);
        if (stride == members)
            continue;
        int64_t size = constant_of(array->shape.items[coordinate_at]).i;
        if (constant_of(coordinate).u >= (uint64_t)size)
            return (Term){0};
        member += stride * (int)constant_of(coordinate).i;
        stride *= (int)size;
    }
    return moves && take_shortcut(e, SWITCH_SHORT_ROWS)
               ? load_from_records(e, view, first, shared, member, run.count * members)
               : (Term){0};
}

static Term read_apart(Emitter *e, const Node *read, const View *view, const Term *index) {
    Term element = read_record(e, read, view, index);
    return element.ref ? element : emit_load(e, gathered_address(e, read, view, index));
}

// Adjacent rows are loaded whole, if every lane has one.
static Term read_member(Emitter *e, const Node *read, const View *view, const Term *index, int member) {
    Term first[MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++)
        first[axis] = axis < view->rank - 1 ? index[axis] : integer(e, 0);
    if (member == 0)
        prefetch_next_trips(e, read, address_of(e, view, first));
    if (!e->mask)
        return load_member(e, address_of(e, view, first), member);
    Variable element = variable(e, constant(e, view->type, (Scalar){0}), true);
    Branch full = if_begin(e, every_lane(e, e->mask));
    LaneScope outer = enter_mask(e, NULL);
    set(e, element, load_member(e, address_of(e, view, first), member));
    leave_lanes(e, outer);
    if_else(e, &full);
    set(e, element, read_apart(e, read, view, index));
    if_end(e, full);
    return get(e, element);
}

static Term read_in_lanes(Emitter *e, const Node *read) {
    const View *view = e->views[operand(read, 0)->id];
    Term *index = terms_of(e, read_index(read));
    const View *transposed = e->views[read->results.items[0]->id];
    if (transposed)
        return emit_load(e, address_of(e, transposed, index));
    if (view->flat)
        undo_unflattening(e, read, index);
    int axis = crossed_axis(e, read, view, index);
    if (axis >= 0)
        return read_across_border(e, view, index, axis, read);
    Term guesses[MAX_RANK], holds;
    if (!view->table && speculate(e, read_index(read), guesses, &holds) && allow_pattern(e, view, guesses, &holds))
        return read_speculatively(e, read, guesses, holds);
    int shift = read_shift(e, read, view, index);
    if (shift && take_shortcut(e, SWITCH_SHIFT_NEIGHBOURS))
        return read_shifted(e, view, index, shift);
    int64_t member;
    bool may_be_full = !e->mask || e->schedule->nests[0].only_masked;
    if (may_be_full && reads_members(view, index, &member) && take_shortcut(e, SWITCH_SHORT_ROWS))
        return read_member(e, read, view, index, (int)member);
    return read_apart(e, read, view, index);
}

static bool is_in_range(const Emitter *e, const Value *coordinate, const Value *size) {
    const Node *guard = e->guards[coordinate->id];
    return is_in_bounds(coordinate, size) || (guard && operand(guard, 1) == size);
}

// With `some_lane_reads`, a coordinate that all the lanes share is known to be in range.
static bool suits_all_lanes(const Emitter *e, const Node *read, bool some_lane_reads) {
    const Value *array = operand(read, 0);
    bool safe = e->full && !enclosing_kernel(array->region);
    EACH (coordinate, read_index(read)) {
        bool is_shared = some_lane_reads && is_uniform(term_of(e, coordinate));
        safe = safe && (is_shared || is_in_range(e, coordinate, array->shape.items[coordinate_at]));
    }
    return safe;
}

bool is_safe_read(const Emitter *e, const Node *read) {
    return suits_all_lanes(e, read, false);
}

Term emit_read(Emitter *e, const Node *read) {
    LaneScope outer = enter_mask(e, suits_all_lanes(e, read, true) ? NULL : e->mask);
    Term element = read_in_lanes(e, read);
    leave_lanes(e, outer);
    return element;
}

bool loads_one_vector(const Emitter *e, const Node *read) {
    const View *view = e->views[operand(read, 0)->id];
    return view->argument && masks_natively(e, view->type) && reads_along_row(view, terms_of(e, read_index(read)));
}

// A masked load takes hundreds of cycles if its address is not mapped, even with no lane active. So a row that is out
// of range gives way to the nearest one, which is found outside the loop along it.
Term read_where(Emitter *e, const Node *read, Term wanted) {
    const View *view = e->views[operand(read, 0)->id];
    Term *index = terms_of(e, read_index(read));
    for (int axis = 0; axis < view->rank - 1; axis++)
        if (!is_in_range(e, read_index(read).items[axis], operand(read, 0)->shape.items[axis]))
            index[axis] = binary(e, OP_CLAMP, index[axis], view->sizes[axis]);
    LaneScope outer = enter_mask(e, mask_where(e, wanted));
    Term loaded = emit_load(e, address_of(e, view, index));
    leave_lanes(e, outer);
    return loaded;
}
