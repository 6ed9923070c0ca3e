// Where each lane walks along a row of its own, memory is taken a square at a time and transposed in registers:
//
//     for (first = begin; first < end; first += SQUARE_SIDE) {
//         square = transpose(x[lanes, first:first + SQUARE_SIDE]);            for each such READ
//         for (j = first; j < min(first + SQUARE_SIDE, end); j++) body;       on the squares
//         y[lanes, first:first + SQUARE_SIDE] = transpose(square);            for each such STORE
//     }
//
// That serves transposes, mixed row- and column-major arrays, and folds and scans of fairly short rows.
#include "jit/cpu/sweep.h"

#include "lib/analysis/box.h"

typedef struct Square {
    const Value *value; // a READ's result or a sink's
    View *view;
    Values index;
    int axis; // of the view, along which the rows run
    LLVMValueRef buffer;
} Square;

typedef struct Squares {
    const Sweep *s;
    LIST(Square) found;
} Squares;

// Whether lanes are further apart than shuffles of whole vectors could bring together.
static bool parts_lanes(const Sweep *s, const Square *square) {
    const View *view = square->view;
    const Value *lanes = s->lane_axis == NO_LANES ? NULL : s->kernel->node->body->parameters.items[s->lane_axis];
    bool parts = false;
    for (int axis = 0; axis < view->rank; axis++) {
        const Value *coordinate = axis < view->fixed ? NULL : square->index.items[axis - view->fixed];
        bool own = coordinate && coordinate->region == s->kernel->node->body;
        Term term = own ? integer(s->e, 0) : coordinate ? term_of(s->e, coordinate) : view->at[axis];
        if (term.varying)
            return false;
        parts |= (term.step || (own && coordinate == lanes)) && !LLVMIsConstant(view->strides[axis]);
    }
    return parts;
}

static void consider(Squares *squares, const Value *value, const Value *array, Values index) {
    const Sweep *s = squares->s;
    Square square = {value, s->e->views[array->id], index, swept_axis(s->kernel->node, array, index)};
    if (square.axis < 0 || square.view->per_lane || squares->found.count == s->nest->squares)
        return;
    square.axis += square.view->fixed;
    if (has_unit_stride(square.view, square.axis) && parts_lanes(s, &square))
        PUSH(s->e->arena, squares->found, square);
}

static Squares find_squares(const Sweep *s) {
    Squares squares = {s};
    EACH (node, s->kernel->node->body->nodes) {
        if (node->op == OP_READ)
            consider(&squares, node->results.items[0], operand(node, 0), read_index(node));
        if (node->op == OP_STORE && s->phase == PHASE_MAIN && !store_inner_sizes(node).count)
            EACH (result, node->results)
                consider(&squares, result, result, node->parent->parameters);
        if (node->op == OP_PERMUTE && !is_outermost(s) && box_update(s->kernel->node, &(Box){0}))
            EACH (result, node->results)
                consider(&squares, result, result, permute_index(node));
    }
    return squares;
}

bool has_squares(const Sweep *s) {
    return find_squares(s).found.count;
}

// ---- The loop ----

// The buffer, seen as the part of the array from column `first` on.
static View *buffer_view(Emitter *e, const Square *square, Term first) {
    View *view = NEW(e->arena, View);
    *view = (View){.type = square->view->type, .rank = square->index.count, .per_lane = true};
    view->data = nth_element(e, view->type, square->buffer, with(e, OP_MUL, first, -e->lanes).ref);
    for (int axis = 0; axis < view->rank; axis++)
        view->strides[axis] = integer(e, axis + square->view->fixed == square->axis ? e->lanes : 0).ref;
    return view;
}

static void move_each(Sweep *s, Squares squares, bool stores, Term first, Term count) {
    set_index(s->e, s->kernel, s->rank - 1, first);
    EACH (square, squares.found) {
        bool is_stored = is_sink(square.value->node);
        if (is_stored == stores)
            move_squares(s->e, address_of(s->e, square.view, terms_of(s->e, square.index)), square.buffer, count,
                         stores);
        // Between the loads and the stores, the body finds each buffer under the result of its READ or sink.
        View *unbuffered = is_stored ? square.view : NULL;
        s->e->views[square.value->id] = stores ? unbuffered : buffer_view(s->e, &square, first);
    }
}

void emit_in_squares(Sweep *s, Term begin, Term end) {
    Emitter *e = s->e;
    Squares squares = find_squares(s);
    EACH (square, squares.found) {
        LLVMTypeRef column = LLVMVectorType(memory_type(e, square.view->type), (unsigned)e->lanes);
        squares.found.items[square_at].buffer = stack_room(e, LLVMArrayType2(column, SQUARE_SIDE));
    }
    Loop outer = loop_begin(e, begin, end, SQUARE_SIDE);
    Term count = with(e, OP_MIN, binary(e, OP_SUB, end, outer.index), SQUARE_SIDE);
    move_each(s, squares, false, outer.index, count);
    Loop inner = loop_begin(e, outer.index, binary(e, OP_ADD, outer.index, count), 1);
    set_index(s->e, s->kernel, s->rank - 1, inner.index);
    emit_body(s);
    loop_end(e, inner);
    move_each(s, squares, true, outer.index, count);
    loop_end(e, outer);
}
