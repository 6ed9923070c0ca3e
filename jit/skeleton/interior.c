#include "jit/skeleton/interior.h"
#include "jit/emit/read.h"

#include <stdlib.h>

enum { MOST_DEPTH = 8, MOST_CUTS = 8, MOST_STEP = 1 << 12, MOST_SPREAD = 1 << 20 };

// The axis whose interior is sought.
typedef struct SweptAxis {
    Emitter *e;
    const Kernel *kernel;
    int lane_axis;
    int wide; // the lanes in an unmasked vector
} SweptAxis;

// Far enough from overflow for the sums below. An index space beyond it runs in the general copy.
static const int64_t FAR = INT64_C(1) << 60;

// An affine form as the lane axis sees it: step * i + offset + something within `spread`, where i is that axis's index.
typedef struct Line {
    bool found;
    int64_t step;
    Term offset;
    Range spread;
} Line;

static bool is_fixed(Line form) {
    return form.found && !form.step && form.spread.low == 0 && form.spread.high == 0;
}

static Line scaled(Emitter *e, Line form, int64_t factor) {
    if (!form.found || factor < -MOST_SPREAD || factor > MOST_SPREAD)
        return (Line){0};
    Range spread = {form.spread.low * factor, form.spread.high * factor};
    form = (Line){true, form.step * factor, with(e, OP_MUL, form.offset, factor), spread};
    form.spread = factor < 0 ? (Range){spread.high, spread.low} : spread;
    form.found = llabs(form.step) <= MOST_STEP && llabs(spread.low) <= MOST_SPREAD && llabs(spread.high) <= MOST_SPREAD;
    return form;
}

static Line summed(Emitter *e, Line x, Line y) {
    if (!x.found || !y.found)
        return (Line){0};
    return (Line){true,
                  x.step + y.step,
                  binary(e, OP_ADD, x.offset, y.offset),
                  {x.spread.low + y.spread.low, x.spread.high + y.spread.high}};
}

static Line multiplied(Emitter *e, Line x, Line y) {
    int64_t factor;
    if (is_fixed(x) && is_fixed(y))
        return (Line){true, 0, binary(e, OP_MUL, x.offset, y.offset)};
    return is_fixed(y) && known_integer(y.offset.ref, &factor) ? scaled(e, x, factor) : (Line){0};
}

// Computes an integer ahead of the loop, if it follows from invariants and the indices of outer axes alone.
static bool compute_ahead(SweptAxis *s, const Value *value, int depth, Term *term) {
    int axis = own_axis(s->kernel->node, value);
    if (is_invariant(value, s->kernel->node->body) || (axis >= 0 && axis != s->lane_axis && term_of(s->e, value).ref)) {
        *term = term_of(s->e, value);
        return true;
    }
    if (!value->node || !is_scalar_op(value->node->op) || type_in(value->type, FLOATS) || depth >= MOST_DEPTH)
        return false;
    Term operands[3];
    EACH (part, value->node->operands)
        if (!compute_ahead(s, part, depth + 1, &operands[part_at]))
            return false;
    *term = emit_operation(s->e, value->node->op, value->type, operands);
    return true;
}

static Line line_of(SweptAxis *s, const Value *value, int depth);

// For the value or the scale of a summand. A border that has been assumed to change nothing is its own operand.
static Line factor_line(SweptAxis *s, const Value *value, int depth) {
    Term offset;
    if (own_axis(s->kernel->node, value) == s->lane_axis)
        return (Line){true, 1, integer(s->e, 0)};
    if (compute_ahead(s, value, 0, &offset))
        return (Line){true, 0, offset};
    bool is_idle_border = value->node && is_border_op(value->node->op) && s->e->assumed[value->node->id];
    return is_idle_border && depth < MOST_DEPTH ? line_of(s, left_of(value), depth + 1) : (Line){0};
}

// A summand that is not linear in the lane axis's index may still have a small range.
static Line summand_line(SweptAxis *s, Summand summand, int depth) {
    Line line = factor_line(s, summand.value, depth);
    if (summand.scale)
        line = multiplied(s->e, line, factor_line(s, summand.scale, depth));
    line = multiplied(s->e, line, (Line){true, 0, integer(s->e, summand.factor)});
    Range range = affine_range(&(Affine){0, 1, {summand}});
    return !line.found && is_near_zero(range, MOST_SPREAD) ? (Line){true, 0, integer(s->e, 0), range} : line;
}

static Line line_of(SweptAxis *s, const Value *value, int depth) {
    Affine form = affine_of(value, s->kernel->node->body);
    Line line = {true, 0, integer(s->e, form.constant)};
    for (int at = 0; line.found && at < form.count; at++)
        line = summed(s->e, line, summand_line(s, form.summands[at], depth));
    return line;
}

// The least i >= 0 with step * i >= bound.
static Term first_reaching(Emitter *e, Term bound, int64_t step) {
    return with(e, OP_DIV, with(e, OP_ADD, with(e, OP_MAX, bound, 0), step - 1), step);
}

static void narrow_interior(Emitter *e, Interior *interior, Line index, Term size) {
    if (is_fixed(index)) {
        interior->end = choose(e, binary(e, OP_INSIDE, index.offset, size), interior->end, integer(e, 0));
        return;
    }
    if (index.step < 0) // size - 1 - index is in range just when index is
        index = summed(e, scaled(e, index, -1), (Line){true, 0, with(e, OP_SUB, size, 1)});
    Term offset = with(e, OP_MAX, with(e, OP_MIN, index.offset, 2 * FAR), -2 * FAR);
    Term below = unary(e, OP_NEG, with(e, OP_ADD, offset, index.spread.low));
    Term room = binary(e, OP_SUB, with(e, OP_MIN, size, FAR), with(e, OP_ADD, offset, index.spread.high));
    Term usable = with(e, OP_GT, offset, -FAR);
    if (index.step) {
        interior->begin = binary(e, OP_MAX, interior->begin, first_reaching(e, below, index.step));
        interior->end = binary(e, OP_MIN, interior->end, first_reaching(e, room, index.step));
    } else {
        usable = binary(e, OP_AND, with(e, OP_LE, below, 0), with(e, OP_GT, room, 0));
    }
    interior->end = choose(e, usable, interior->end, integer(e, 0));
}

typedef struct InteriorSearch {
    SweptAxis *s;
    Interior interior;
} InteriorSearch;

static bool is_comparison(const Node *node) {
    return node && op_has(node->op, EQUATES | ORDERS);
}

// Whether that side of the test is the lane axis's index plus `*offset`.
static bool tests_index(const SweptAxis *s, const Node *test, int side, int64_t *offset) {
    const Node *kernel = s->kernel->node;
    Affine form = affine_of(operand(test, side), kernel->body);
    *offset = form.constant;
    bool is_index = form.count == 1 && find_summand(&form, kernel->body->parameters.items[s->lane_axis]) == 0;
    return is_index && *offset >= -MOST_LANES && *offset <= MOST_LANES;
}

static Term meeting_point(Emitter *e, Term limit, int64_t offset) {
    return with(e, OP_SUB, with(e, OP_MAX, with(e, OP_MIN, limit, FAR), -FAR), offset);
}

static bool is_near_start(const Value *limit) {
    return is_near_zero(limit->range, MOST_LANES);
}

static bool is_near_an_end(const SweptAxis *s, const Value *limit) {
    const Value *size = operand(s->kernel->node, s->lane_axis);
    if (!is_invariant(limit, s->kernel->node->body))
        return false;
    if (is_constant(limit) && is_constant(size))
        return is_near_start(limit) || limit->range.low > size->range.low / 2;
    return is_near_start(limit) || exceeds_by(limit, size, (Range){-2 * MOST_LANES, 2 * MOST_LANES});
}

// A test such as i == 0 or i + 1 < n has one outcome all along the middle of the axis.
static void consider_ends(InteriorSearch *search, const Node *test, int side) {
    SweptAxis *s = search->s;
    const Value *limit = operand(test, !side);
    int64_t offset = 0;
    if (!tests_index(s, test, side, &offset) || !is_near_an_end(s, limit))
        return;
    bool starts = is_near_start(limit);
    Term meets = meeting_point(s->e, term_of(s->e, limit), offset);
    Interior *interior = &search->interior;
    interior->begin = starts ? binary(s->e, OP_MAX, interior->begin, with(s->e, OP_ADD, meets, 1)) : interior->begin;
    interior->end = binary(s->e, OP_MIN, interior->end, starts ? integer(s->e, FAR) : meets);
    if (scalar_evaluate(test->op, PLICA_I64, PLICA_BOOL, (Scalar[]){{.i = starts != side}, {.i = starts == side}}).u)
        PUSH(s->e->arena, interior->holding, test);
    else
        PUSH(s->e->arena, interior->failing, test);
}

// Any other, such as a concat()'s, has one outcome on each side of a cut.
static void consider_cut(InteriorSearch *search, const Node *test, int side) {
    SweptAxis *s = search->s;
    Interior *interior = &search->interior;
    int64_t offset = 0;
    if (interior->cuts.count >= MOST_CUTS || !tests_index(s, test, side, &offset) ||
        is_near_an_end(s, operand(test, !side)))
        return;
    Line limit = line_of(s, operand(test, !side), 0);
    if (!is_fixed(limit))
        return;
    Term meets = meeting_point(s->e, limit.offset, offset);
    bool above = test->op == OP_LE || test->op == OP_GT, equates = test->op == OP_EQ || test->op == OP_NE;
    PUSH(s->e->arena, interior->cuts, with(s->e, OP_ADD, meets, !equates && above != side));
    if (equates)
        PUSH(s->e->arena, interior->cuts, with(s->e, OP_ADD, meets, 1));
    PUSH(s->e->arena, interior->parting, test);
}

static void consider_condition(InteriorSearch *search, const Value *condition, int depth) {
    const Node *node = condition->node;
    for (int side = 0; is_comparison(node) && side < 2; side++)
        consider_cut(search, node, side);
    if (depth < MOST_DEPTH && node && (node->op == OP_AND || node->op == OP_OR || node->op == OP_NOT))
        EACH (part, node->operands)
            consider_condition(search, part, depth + 1);
}

static void consider_branch(const Node *node, void *search) {
    if (node->op == OP_IF)
        consider_condition(search, operand(node, 0), 0);
}

// Each side of a cut has indices of its own, which need not be in range on the other.
static bool cut_range(InteriorSearch *search, const Node *test, Line index, Term size) {
    Emitter *e = search->s->e;
    Interior *interior = &search->interior;
    bool has_room = interior->cuts.count && interior->cuts.count < 2 * MOST_CUTS;
    bool follows_index = index.step == 1 && !index.spread.low && !index.spread.high;
    if (!has_room || !follows_index || test->op != OP_INSIDE || offset_from_counter(test).low >= -MOST_LANES)
        return false;
    Term start = meeting_point(e, unary(e, OP_NEG, with(e, OP_MAX, index.offset, -2 * FAR)), 0);
    PUSH(e->arena, interior->cuts, start);
    PUSH(e->arena, interior->cuts, binary(e, OP_ADD, start, with(e, OP_MIN, size, FAR)));
    PUSH(e->arena, interior->parting, test);
    Term usable = binary(e, OP_AND, with(e, OP_LT, size, FAR / 2), with(e, OP_LT, start, FAR));
    interior->end = choose(e, binary(e, OP_AND, usable, with(e, OP_GT, start, -FAR)), interior->end, integer(e, 0));
    return true;
}

typedef struct Splicing {
    const SweptAxis *s;
    const Node *border;
    int reads;
} Splicing;

static void note_splice(const Node *node, void *state) {
    Splicing *splicing = state;
    splicing->reads += node->op == OP_READ && splices(splicing->s->e, node, splicing->border, splicing->s->wide);
}

static bool is_only_spliced(const SweptAxis *s, const Node *border) {
    Splicing splicing = {s, border};
    if (neighbour_shift(s->e, border, s->wide))
        walk_region(s->kernel->node->body, note_splice, &splicing);
    return splicing.reads && splicing.reads == count_uses(s->kernel->node, border->results.items[0]);
}

static void consider(const Node *node, void *state) {
    InteriorSearch *search = state;
    for (int side = 0; is_comparison(node) && side < 2; side++)
        consider_ends(search, node, side);
    if ((node->op != OP_INSIDE && !is_border_op(node->op)) ||
        !region_encloses(search->s->kernel->node->body, node->parent))
        return;
    Line index = line_of(search->s, operand(node, 0), 0), size = line_of(search->s, operand(node, 1), 0);
    // A border on another axis costs the loop nothing, and would send whole rows to the general copy.
    if (!scaled(search->s->e, index, 1).found || !is_fixed(size) || (is_border_op(node->op) && !index.step))
        return;
    if (cut_range(search, node, index, size.offset) || is_only_spliced(search->s, node))
        return;
    search->s->e->assumed[node->id] = HOLDS; // for the indices that follow from it
    int shift = index.step ? neighbour_shift(search->s->e, node, search->s->wide) : 0;
    if (shift)
        index.offset = integer(search->s->e, shift < 0 ? -search->s->wide : search->s->wide);
    narrow_interior(search->s->e, &search->interior, index, size.offset);
    PUSH(search->s->e->arena, search->interior.nodes, node);
}

Interior find_interior(Emitter *e, const Kernel *kernel, int axis, int lanes, Term begin, Term end) {
    SweptAxis swept = {e, kernel, axis, lanes};
    InteriorSearch search = {&swept, {begin, end}};
    if (lanes && may_take_shortcut(e, SWITCH_CUT_LOOPS))
        walk_region(kernel->node->body, consider_branch, &search);
    if (may_take_shortcut(e, SWITCH_INTERIOR))
        walk_region(kernel->node->body, consider, &search);
    Interior interior = search.interior;
    assume(e, interior, false);
    if (interior.cuts.count)
        take_shortcut(e, SWITCH_CUT_LOOPS);
    if (interior.nodes.count + interior.holding.count + interior.failing.count)
        take_shortcut(e, SWITCH_INTERIOR);
    return interior;
}

void assume(Emitter *e, Interior interior, bool assumed) {
    EACH (node, interior.nodes) {
        e->assumed[node->id] = assumed ? HOLDS : NOT_ASSUMED;
        e->guards[(node->op == OP_INSIDE ? operand(node, 0) : node->results.items[0])->id] = assumed ? node : NULL;
    }
    EACH (node, interior.holding)
        e->assumed[node->id] = assumed ? HOLDS : NOT_ASSUMED;
    EACH (node, interior.failing)
        e->assumed[node->id] = assumed ? FAILS : NOT_ASSUMED;
    EACH (node, interior.parting)
        e->assumed[node->id] = assumed ? LANES_AGREE : NOT_ASSUMED;
}
