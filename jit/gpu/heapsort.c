// A sort inside a lambda, on that element's thread. Positions break ties, which makes a heapsort stable:
//
//     order = 0, 1, 2, ...;
//     for (turn = 0; turn < n / 2 + n - 1; turn++)
//         if (turn < n / 2) sift(n / 2 - 1 - turn, n);  else { end--; swap(order[0], order[end]); sift(0, end); }
#include "jit/gpu/march.h"

Term sort_key(Emitter *e, Term value) {
    static const Type keys[] = {[1] = PLICA_U8, [2] = PLICA_U16, [4] = PLICA_U32, [8] = PLICA_U64};
    Type type = keys[type_size(value.type)];
    int64_t top = (int64_t)(UINT64_C(1) << (8 * type_size(type) - 1));
    if (!type_in(value.type, FLOATS))
        return with(e, OP_XOR, cast_term(e, type, value), type_in(value.type, SIGNED) ? top : 0);
    Term bits = reinterpret(e, type, value), last = constant(e, type, scalar_of(type, -1));
    Term key = choose(e, with(e, OP_LT, value, 0), unary(e, OP_NOT, bits), with(e, OP_OR, bits, top));
    return choose(e, binary(e, OP_NE, value, value), last, key);
}

typedef struct Heap {
    Emitter *e;
    const Node *sort;
    Term start; // of the row
    const View *order;
} Heap;

static Term element_of(const Heap *h, const Value *field, Term position) {
    Emitter *e = h->e;
    return load_at(e, row_at(e, field->type, e->views[field->id]->data), binary(e, OP_ADD, h->start, position));
}

static Term goes_before(const Heap *h, Term one, Term other) {
    Emitter *e = h->e;
    Term before = binary(e, OP_LT, one, other);
    EACH_REVERSED (value, h->sort->operands) {
        Term x = sort_key(e, element_of(h, value, one)), y = sort_key(e, element_of(h, value, other));
        before = choose(e, binary(e, OP_EQ, x, y), before, binary(e, OP_LT, x, y));
    }
    return before;
}

static Term is_lower(const Heap *h, Term one, Term other) {
    return goes_before(h, load_at(h->e, h->order, one), load_at(h->e, h->order, other));
}

static void swap(const Heap *h, Term one, Term other) {
    Term held = load_at(h->e, h->order, one);
    store_at(h->e, h->order, one, load_at(h->e, h->order, other));
    store_at(h->e, h->order, other, held);
}

static void sift(const Heap *h, Term root, Term end) {
    Emitter *e = h->e;
    Variable place = variable(e, root, false);
    Cycle cycle = cycle_begin(e);
    Term parent = get(e, place), left = with(e, OP_ADD, with(e, OP_MUL, parent, 2), 1);
    continue_if(e, binary(e, OP_LT, left, end), cycle.exit);
    Term right = binary(e, OP_MIN, with(e, OP_ADD, left, 1), with(e, OP_SUB, end, 1));
    Term child = choose(e, is_lower(h, left, right), right, left);
    continue_if(e, is_lower(h, parent, child), cycle.exit);
    swap(h, parent, child);
    set(e, place, child);
    cycle_end(e, cycle);
}

static void order_row(const Heap *h, Term length) {
    Emitter *e = h->e;
    Term zero = integer(e, 0);
    Loop places = loop_begin(e, zero, length, 1);
    store_at(e, h->order, places.index, places.index);
    loop_end(e, places);
    Loop turns = loop_begin(e, unary(e, OP_NEG, with(e, OP_SHR, length, 1)), with(e, OP_SUB, length, 1), 1);
    Term builds = with(e, OP_LT, turns.index, 0), back = unary(e, OP_NOT, turns.index);
    Term end = choose(e, builds, length, binary(e, OP_ADD, length, back));
    swap(h, zero, choose(e, builds, zero, end));
    sift(h, choose(e, builds, back, zero), end);
    loop_end(e, turns);
}

void sort_on_thread(Emitter *e, const Node *sort) {
    const View *result = e->views[sort->results.items[0]->id], *flat = row_at(e, result->type, result->data);
    Term length = result->sizes[result->rank - 1], all = integer(e, 1);
    for (int axis = 0; axis < result->rank; axis++)
        all = binary(e, OP_MUL, all, result->sizes[axis]);
    LLVMValueRef order = reserve_local(e, e->plan->slot_count, with(e, OP_MUL, length, sizeof(int64_t)));
    Loop rows = stride_begin(e, integer(e, 0), all, length);
    Heap heap = {e, sort, rows.index, row_at(e, PLICA_I64, order)};
    order_row(&heap, length);
    Loop places = loop_begin(e, integer(e, 0), length, 1);
    Term position = load_at(e, heap.order, places.index);
    store_at(e, flat, binary(e, OP_ADD, rows.index, places.index),
             sort->op == OP_SORT ? element_of(&heap, operand(sort, 0), position) : position);
    loop_end(e, places);
    loop_end(e, rows);
}
