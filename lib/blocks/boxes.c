// Reads whose coordinates are built from the kernel's index by sums, products and quotients, as in a shift, a stride,
// a reshape or a transpose. Interval arithmetic on the cuts tells every rank which box of the array each one needs:
//
//     for (r = 0; r < ranks; r++)
//         (low[r], high[r]) = the coordinates' bounds for an index from cuts[r] up to cuts[r + 1];
//     box = fetch_box(block, low, high);
//     ... box[coordinates - low[rank]] ...
//
// The bounds are f64s, which cannot wrap. One that is too large to be exact stands for the whole axis.
#include "lib/blocks/splitter.h"

enum { MOST_DEPTH = 10, NEAR = 64 };

// ---- Which coordinates have bounds ----

typedef struct Bounding {
    Arena *arena;
    const Node *kernel;
    int axis;
    Values inputs;
} Bounding;

// Steps of a length that is not constant leave gaps, which only the block's own index makes up for.
static bool leaves_gaps(const Bounding *c, const Value *scaled, const Value *scale) {
    Dependence dependence = dependence_of(scaled, c->kernel->body);
    bool follows_block = c->axis != UNCUT && dependence.counters >> c->axis & 1;
    return dependence.counters && !follows_block && !is_constant(scale);
}

static bool suits_intervals(const Bounding *c, const Value *value) {
    switch (value->node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_MIN:
    case OP_MAX: return true;
    case OP_MUL:
        return !leaves_gaps(c, left_of(value), right_of(value)) && !leaves_gaps(c, right_of(value), left_of(value));
    case OP_LINEAR: return !leaves_gaps(c, left_of(value), right_of(value));
    case OP_DIV:
    case OP_QUOTIENT:
    case OP_CLAMP: return is_invariant(right_of(value), c->kernel->body);
    case OP_SHR: return is_constant(right_of(value)) && constant_of(right_of(value)).u < 63;
    default: return false;
    }
}

static bool is_bounded(Bounding *c, Value *value, int depth) {
    if (is_invariant(value, c->kernel->body)) {
        PUSH(c->arena, c->inputs, value);
        return true;
    }
    if (depth == MOST_DEPTH)
        return false;
    if (!value->node)
        return is_counter(value) && is_bounded(c, counter_limit(value), depth + 1);
    if (!suits_intervals(c, value))
        return false;
    EACH (part, value->node->operands)
        if (!is_bounded(c, part, depth + 1))
            return false;
    return true;
}

bool has_bounds(Arena *arena, const Node *kernel, int axis, Value *coordinate, Values *inputs) {
    Bounding c = {arena, kernel, axis};
    if (!is_bounded(&c, coordinate, 0))
        return false;
    *inputs = values_join(arena, *inputs, c.inputs);
    return true;
}

// ---- The bounds ----

typedef struct RealBounds {
    Value *low, *high; // both included
} RealBounds;

typedef struct BoundsEstimate {
    Splitter *s;
    RealBounds block; // of the index along the cut axis
    Value *is_exact;
} BoundsEstimate;

static Value *real(Builder *b, double value) {
    return ir_constant(b, PLICA_F64, (Scalar){.f64 = value});
}

static RealBounds point(Value *value) {
    return (RealBounds){value, value};
}

// For an operator that never turns back as either operand grows, its extremes are at the corners.
static RealBounds at_corners(Builder *b, Op op, RealBounds x, RealBounds y) {
    RealBounds all = point(ir_binary(b, op, x.low, y.low));
    Values others =
        VALUES(ir_binary(b, op, x.low, y.high), ir_binary(b, op, x.high, y.low), ir_binary(b, op, x.high, y.high));
    EACH (corner, others)
        all = (RealBounds){ir_binary(b, OP_MIN, all.low, corner), ir_binary(b, OP_MAX, all.high, corner)};
    return all;
}

static RealBounds rounded(Builder *b, Op op, RealBounds x) {
    return (RealBounds){ir_unary(b, op, x.low), ir_unary(b, op, x.high)};
}

static RealBounds below(Builder *b, RealBounds size) {
    return (RealBounds){real(b, 0), ir_binary(b, OP_SUB, size.high, real(b, 1))};
}

static RealBounds bounds_of(BoundsEstimate *e, Value *value);

static RealBounds bounds_of_operation(BoundsEstimate *e, const Node *node) {
    Builder *b = &e->s->r.b;
    RealBounds x = bounds_of(e, operand(node, 0));
    if (node->op == OP_NEG)
        return at_corners(b, OP_SUB, point(real(b, 0)), x);
    RealBounds y = bounds_of(e, operand(node, 1));
    switch (node->op) {
    case OP_LINEAR: return at_corners(b, OP_ADD, at_corners(b, OP_MUL, x, y), bounds_of(e, operand(node, 2)));
    case OP_DIV:
    case OP_QUOTIENT: return rounded(b, OP_TRUNC, at_corners(b, OP_DIV, x, y));
    case OP_CLAMP: return at_corners(b, OP_MAX, at_corners(b, OP_MIN, x, point(below(b, y).high)), point(real(b, 0)));
    case OP_SHR:
        y = point(real(b, (double)(INT64_C(1) << constant_of(operand(node, 1)).u)));
        return rounded(b, OP_FLOOR, at_corners(b, OP_DIV, x, y));
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MIN:
    case OP_MAX: return at_corners(b, node->op, x, y);
    default: UNEXPECTED(node->op);
    }
}

static RealBounds bounds_of(BoundsEstimate *e, Value *value) {
    Builder *b = &e->s->r.b;
    const Piece *p = e->s->piece;
    RealBounds bounds;
    if (is_invariant(value, p->kernel->body))
        bounds = point(ir_cast(b, PLICA_F64, copy_of(&e->s->r, value)));
    else if (value->node)
        bounds = bounds_of_operation(e, value->node);
    else if (p->cuts && own_axis(p->kernel, value) == p->reach.axis)
        bounds = e->block;
    else
        bounds = below(b, bounds_of(e, counter_limit(value)));
    Value *largest = ir_binary(b, OP_MAX, ir_unary(b, OP_ABS, bounds.low), ir_unary(b, OP_ABS, bounds.high));
    e->is_exact = ir_binary(b, OP_AND, e->is_exact, ir_binary(b, OP_LT, largest, real(b, 0x1p52)));
    return bounds;
}

// ---- Boxes ----

// Reads of one array at nearly the same place, which share a box.
typedef struct ReadGroup {
    Nodes reads;
    unsigned bounded_axes;
    Values inputs;
} ReadGroup;

static bool is_near(const Node *read, const Node *other) {
    bool found = operand(read, 0) == operand(other, 0);
    EACH (coordinate, found ? read_index(read) : NO_VALUES)
        found &= exceeds_by(coordinate, read_index(other).items[coordinate_at], (Range){-NEAR, NEAR});
    return found;
}

static ReadGroup gather_reads(Splitter *s, const Node *first) {
    const Piece *p = s->piece;
    ReadGroup box = {.bounded_axes = ~0U};
    EACH (read, intake_of(s)->reads) {
        if (fetch_of(s, read) != FETCH_BOX || s->excerpts[read->id].array || (read != first && !is_near(first, read)))
            continue;
        PUSH(s->r.b.arena, box.reads, read);
        EACH (coordinate, read_index(read))
            if (!has_bounds(s->r.b.arena, p->kernel, p->reach.axis, coordinate, &box.inputs))
                box.bounded_axes &= ~(1U << coordinate_at);
    }
    return box;
}

// Where the box begins and ends along one axis, of that size.
static RealBounds box_extent(BoundsEstimate e, const ReadGroup *box, int axis, Value *size) {
    Builder *b = &e.s->r.b;
    Value *zero = ir_index(b, 0), *low = size, *high = zero;
    if (!(box->bounded_axes >> axis & 1))
        return (RealBounds){zero, size};
    EACH (read, box->reads) {
        RealBounds bounds = bounds_of(&e, read_index(read).items[axis]);
        low = ir_binary(b, OP_MIN, low, ir_cast(b, PLICA_I64, bounds.low));
        high = ir_binary(b, OP_MAX, high, ir_binary(b, OP_ADD, ir_cast(b, PLICA_I64, bounds.high), ir_index(b, 1)));
    }
    low = ir_select(b, e.is_exact, ir_binary(b, OP_MAX, low, zero), zero);
    high = ir_select(b, e.is_exact, ir_binary(b, OP_MAX, low, ir_binary(b, OP_MIN, high, size)), size);
    return (RealBounds){low, high};
}

// Gives, by rank, whether a box is needed at all, and then where it begins and ends along each axis.
static Values find_extents(Splitter *s, const ReadGroup *box, Value *cuts, Values shape) {
    Builder *b = &s->r.b;
    Value *rank = begin_by_rank(s), *is_needed = ir_bool(b, true);
    BoundsEstimate e = {s, .is_exact = ir_bool(b, true)};
    if (s->piece->cuts) {
        Value *first = cut_at(s, s->piece->cuts, rank), *end = cut_after(s, s->piece->cuts, rank);
        e.block = (RealBounds){ir_cast(b, PLICA_F64, first), below(b, point(ir_cast(b, PLICA_F64, end))).high};
        is_needed = ir_binary(b, OP_LT, first, end);
    }
    RealBounds rows = box_extent(e, box, 0, total_rows(s, cuts));
    Value *begins_before = ir_binary(b, OP_LT, rows.low, cut_at(s, cuts, rank));
    Value *ends_after = ir_binary(b, OP_GT, rows.high, cut_after(s, cuts, rank));
    is_needed = ir_binary(b, OP_AND, is_needed, ir_binary(b, OP_OR, begins_before, ends_after));
    Values extents = VALUES(is_needed, rows.low, ir_select(b, is_needed, rows.high, rows.low));
    for (int axis = 1; axis < shape.count; axis++) {
        RealBounds extent = box_extent(e, box, axis, shape.items[axis]);
        extents = values_join(b->arena, extents, VALUES(extent.low, extent.high));
    }
    return end_by_rank(s, extents);
}

Excerpt exchange_box(Splitter *s, Value *block, Value *cuts, Values extents) {
    Builder *b = &s->r.b;
    Values own = read_each(s, extents, VALUES(s->rank)), shape = block->shape, origin = {0};
    for (int at = 0; at < own.count; at += 2) {
        PUSH(b->arena, origin, own.items[at]);
        shape = replaced(s, shape, at / 2, ir_binary(b, OP_SUB, own.items[at + 1], own.items[at]));
    }
    Values terms = values_join(b->arena, VALUES(cuts), extents);
    Values box = exchange_values(s, s->exchange->fetch_box, terms, VALUES(block), VALUES(EXAMPLE(block->type, shape)));
    return (Excerpt){box.items[0], origin};
}

Values share_out_axis(Splitter *s, const Value *block, Value *cuts, int axis) {
    Value *shares = even_cuts(s, block->shape.items[axis]), *rank = begin_by_rank(s);
    Values extents = {0};
    for (int before = 0; before < axis; before++) {
        Value *size = before ? block->shape.items[before] : total_rows(s, cuts);
        extents = values_join(s->r.b.arena, extents, VALUES(ir_index(&s->r.b, 0), size));
    }
    return end_by_rank(s,
                       values_join(s->r.b.arena, extents, VALUES(cut_at(s, shares, rank), cut_after(s, shares, rank))));
}

Value *fetch_rows(Splitter *s, Value *block, Value *cuts, Value *wanted, int extra) {
    Builder *b = &s->r.b;
    Value *rank = begin_by_rank(s), *end = ir_binary(b, OP_ADD, cut_after(s, wanted, rank), ir_index(b, extra));
    return exchange_box(s, block, cuts, end_by_rank(s, VALUES(cut_at(s, wanted, rank), end))).array;
}

// A rank whose box lies in its own block reads that, with no copy.
static Excerpt fetch_box(Splitter *s, const ReadGroup *box, const Value *array) {
    Builder *b = &s->r.b;
    Value *block = copy_of(&s->r, array), *cuts = s->cuts[array->id];
    Values inputs = VALUES(block, cuts, s->piece->cuts ? s->piece->cuts : cuts);
    Region *region = leave_loops(s, values_join(b->arena, inputs, copies_of(&s->r, box->inputs)));
    Values extents = find_extents(s, box, cuts, block->shape), own = VALUES(block, first_row(s, cuts));
    Excerpt fetched = exchange_box(s, block, cuts, values_from(extents, 1));
    while (own.count <= block->rank)
        own = values_join(b->arena, own, VALUES(ir_index(b, 0)));
    Node *branch = ir_begin_if(b, ir_read(b, extents.items[0], VALUES(s->rank)));
    Values chosen = ir_end_if(b, branch, values_join(b->arena, VALUES(fetched.array), fetched.origin), own);
    ir_resume(b, region);
    return (Excerpt){chosen.items[0], values_from(chosen, 1)};
}

void fetch_boxes(Splitter *s) {
    EACH (first, intake_of(s)->reads) {
        if (fetch_of(s, first) != FETCH_BOX || s->excerpts[first->id].array)
            continue;
        ReadGroup box = gather_reads(s, first);
        Excerpt excerpt = fetch_box(s, &box, operand(first, 0));
        EACH (read, box.reads)
            s->excerpts[read->id] = excerpt;
    }
}

Value *read_excerpt(Splitter *s, Excerpt excerpt, Values index) {
    EACH (first, excerpt.origin)
        index = replaced(s, index, first_at, ir_binary(&s->r.b, OP_SUB, index.items[first_at], first));
    return ir_read(&s->r.b, excerpt.array, index);
}
