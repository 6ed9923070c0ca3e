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

// A NaN goes after any number.
static void order_pair(Builder *b, Value **first, Value **second) {
    Value *x = *first, *y = *second;
    if (!type_in(x->type, FLOATS)) {
        *first = ir_binary(b, OP_MIN, x, y);
        *second = ir_binary(b, OP_MAX, x, y);
        return;
    }
    Value *swaps = ir_binary(b, OP_AND, ir_unary(b, OP_NOT, ir_binary(b, OP_LE, x, y)), ir_binary(b, OP_EQ, y, y));
    *first = ir_select(b, swaps, y, x);
    *second = ir_select(b, swaps, x, y);
}

// Odd-even transposition sort. Only neighbours meet, so the two zeros keep their order.
static void sort_stably(Builder *b, Values elements) {
    for (int round = 0; round < elements.count; round++)
        for (int at = round % 2; at + 1 < elements.count; at += 2)
            order_pair(b, &elements.items[at], &elements.items[at + 1]);
}

// Batcher's odd-even merge sort.
static void sort_by_merging(Builder *b, Values elements) {
    for (int run = 1; run < elements.count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int at = gap % run; at + gap < elements.count; at++)
                if ((at - gap % run) / gap % 2 == 0 && at / (2 * run) == (at + gap) / (2 * run))
                    order_pair(b, &elements.items[at], &elements.items[at + gap]);
}

Value *sort_by_network(Builder *b, Value *array) {
    Values elements = {0};
    for (int64_t at = 0; at < array->shape.items[0]->range.low; at++)
        PUSH(b->arena, elements, ir_read(b, array, VALUES(ir_index(b, at))));
    (type_in(array->type, FLOATS) ? sort_stably : sort_by_merging)(b, elements);
    return ir_literal(b, elements);
}
