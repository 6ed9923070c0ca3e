// A short sort inside a kernel becomes a network of comparisons, which runs in every lane at once. What its readers
// do not need, as for a median, is then pruned.
#include "lib/opt/sorting_network.h"

#include "lib/analysis/uses.h"

enum { MOST_ELEMENTS = 27 };

bool is_short_sort(const Builder *b, const Value *array) {
    const Value *length = array->shape.items[0];
    bool is_fixed = length->range.low == length->range.high;
    bool is_short = is_fixed && length->range.low > 0 && length->range.low <= MOST_ELEMENTS;
    return array->rank == 1 && is_short && enclosing_kernel(b->region);
}

// For floats, these selections are the processor's own minimum and maximum.
static void order_pair(Builder *b, Value **first, Value **second) {
    Value *x = *first, *y = *second;
    bool is_float = type_in(x->type, FLOATS);
    *first = is_float ? ir_select(b, ir_binary(b, OP_LT, x, y), x, y) : ir_binary(b, OP_MIN, x, y);
    *second = is_float ? ir_select(b, ir_binary(b, OP_GT, x, y), x, y) : ir_binary(b, OP_MAX, x, y);
}

// A NaN goes after any number.
static void order_stably(Builder *b, Value **first, Value **second) {
    Value *x = *first, *y = *second;
    Value *swaps = ir_binary(b, OP_AND, ir_unary(b, OP_NOT, ir_binary(b, OP_LE, x, y)), ir_binary(b, OP_EQ, y, y));
    *first = ir_select(b, swaps, y, x);
    *second = ir_select(b, swaps, x, y);
}

// Odd-even transposition sort. Only neighbours meet, so the two zeros keep their order.
static void sort_stably(Builder *b, Values elements) {
    for (int round = 0; round < elements.count; round++)
        for (int at = round % 2; at + 1 < elements.count; at += 2)
            order_stably(b, &elements.items[at], &elements.items[at + 1]);
}

// Batcher's odd-even merge sort.
static void sort_by_merging(Builder *b, Values elements) {
    for (int run = 1; run < elements.count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int at = gap % run; at + gap < elements.count; at++)
                if ((at - gap % run) / gap % 2 == 0 && at / (2 * run) == (at + gap) / (2 * run))
                    order_pair(b, &elements.items[at], &elements.items[at + gap]);
}

// Whether there is a NaN or a -0. Without those, floats that tie have the same bits.
static Value *needs_stability(Builder *b, Values floats) {
    Type type = floats.items[0]->type == PLICA_F32 ? PLICA_I32 : PLICA_I64;
    Value *least = ir_constant(b, type, (Scalar){0}), *has_nan = ir_bool(b, false);
    EACH (element, floats) {
        least = ir_binary(b, OP_MIN, least, ir_bitcast(b, type, element));
        has_nan = ir_binary(b, OP_OR, has_nan, ir_binary(b, OP_NE, element, element));
    }
    Value *negative_zero = ir_constant(b, type, scalar_identity(OP_MAX, type));
    return ir_binary(b, OP_OR, has_nan, ir_binary(b, OP_EQ, least, negative_zero));
}

static Values sort_floats(Builder *b, Values elements) {
    Values stable = values_join(b->arena, elements, NO_VALUES);
    Node *branch = ir_begin_if(b, needs_stability(b, elements));
    sort_stably(b, stable);
    ir_else(b, branch);
    sort_by_merging(b, elements);
    return ir_end_if(b, branch, stable, elements);
}

Value *sort_by_network(Builder *b, Value *array) {
    Values elements = {0};
    for (int64_t at = 0; at < array->shape.items[0]->range.low; at++)
        PUSH(b->arena, elements, ir_read(b, array, VALUES(ir_index(b, at))));
    if (type_in(array->type, FLOATS))
        return ir_literal(b, sort_floats(b, elements));
    sort_by_merging(b, elements);
    return ir_literal(b, elements);
}
