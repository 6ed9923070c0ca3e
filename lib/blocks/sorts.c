// A sort of a cut vector, by regular sampling (Shi and Schaeffer, 1992):
//
//     sorted = sort(block);
//     pivots = evenly spaced among every rank's evenly spaced samples of `sorted`;
//     send each rank the run of `sorted` between its pivots;
//     sort what has come, and move it to the cuts of the input;
//
// Equal keys are told apart by their places, so the sort is stable and no rank gets much over twice an even share.
#include "lib/blocks/splitter.h"

enum { LEAST_SAMPLES = 32 }; // for each rank, on average

static Values reordered(Splitter *s, Values arrays, Value *order) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, order->shape, NULL);
    return end_storing(b, kernel, read_each(s, arrays, VALUES(ir_read(b, order, kernel->body->parameters))));
}

static Value *is_less(Builder *b, Value *x, Value *y) {
    Value *precedes_nan = ir_binary(b, OP_AND, ir_binary(b, OP_EQ, x, x), ir_binary(b, OP_NE, y, y));
    return ir_binary(b, OP_OR, ir_binary(b, OP_LT, x, y), precedes_nan);
}

static Value *sorts_before(Builder *b, Values key, Values other) {
    Value *before = ir_bool(b, false);
    EACH_REVERSED (x, key) {
        Value *y = other.items[x_at], *is_tied = ir_unary(b, OP_NOT, is_less(b, y, x));
        before = ir_binary(b, OP_OR, is_less(b, x, y), ir_binary(b, OP_AND, is_tied, before));
    }
    return before;
}

// The fields at `place`, and then that place among all the ranks' rows.
static Values key_at(Splitter *s, Values sorted, Value *first, Value *place) {
    Builder *b = &s->r.b;
    return values_join(b->arena, read_each(s, sorted, VALUES(place)), VALUES(ir_binary(b, OP_ADD, first, place)));
}

// The keys of all the ranks' samples, in order.
static Values gather_samples(Splitter *s, Values sorted, Value *cuts) {
    Builder *b = &s->r.b;
    Value *wanted = ir_binary(b, OP_MUL, s->ranks, ir_binary(b, OP_MAX, s->ranks, ir_index(b, LEAST_SAMPLES)));
    Value *stride = ir_binary(b, OP_MAX, ir_binary(b, OP_DIV, total_rows(s, cuts), wanted), ir_index(b, 1));
    Value *count = ir_binary(b, OP_DIV, row_count(s, cuts), stride), *first = first_row(s, cuts);
    Value *sample_cuts = measure_cuts(s, count);
    Node *kernel = ir_begin_kernel(b, VALUES(count), NULL);
    Value *place = ir_binary(b, OP_MUL, kernel->body->parameters.items[0], stride);
    Values own = end_storing(b, kernel, key_at(s, sorted, first, place)), all = {0};
    EACH (field, own) {
        Value *joined = join_blocks(s, field, sample_cuts);
        PUSH(b->arena, all, joined);
    }
    return reordered(s, all, ir_argsort(b, all));
}

static Value *count_before(Splitter *s, Values sorted, Value *first, Values pivot) {
    Builder *b = &s->r.b;
    Node *loop = ir_begin_while(b, VALUES(ir_index(b, 0), length_of(sorted.items[0])));
    Value *low = loop_state(loop).items[0], *high = loop_state(loop).items[1];
    ir_test(b, ir_binary(b, OP_LT, low, high));
    Value *middle = ir_binary(b, OP_SHR, ir_binary(b, OP_ADD, low, high), ir_index(b, 1));
    Value *before = sorts_before(b, key_at(s, sorted, first, middle), pivot);
    low = ir_select(b, before, ir_binary(b, OP_ADD, middle, ir_index(b, 1)), low);
    return ir_end_loop(b, loop, VALUES(low, ir_select(b, before, high, middle))).items[0];
}

Value *count_below(Splitter *s, Value *sorted, Value *value) {
    Value *zero = ir_index(&s->r.b, 0);
    return count_before(s, VALUES(sorted), zero, VALUES(value, zero));
}

// Where each rank's run begins in `sorted`.
static Value *find_runs(Splitter *s, Values sorted, Value *cuts) {
    Builder *b = &s->r.b;
    Values samples = gather_samples(s, sorted, cuts);
    Value *count = length_of(samples.items[0]), *first = first_row(s, cuts), *rank = begin_cuts(s);
    Value *sample = ir_binary(b, OP_DIV, ir_binary(b, OP_MUL, rank, count), s->ranks);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_LT, sample, count));
    Value *found = count_before(s, sorted, first, read_each(s, samples, VALUES(sample)));
    found = ir_end_if(b, branch, VALUES(found), VALUES(length_of(sorted.items[0]))).items[0];
    return end_by_rank(s, VALUES(ir_select(b, ir_binary(b, OP_EQ, rank, ir_index(b, 0)), rank, found))).items[0];
}

static Values trade_runs(Splitter *s, Value *runs, Values arrays) {
    Value *count = exchange_like(s, s->exchange->count_runs, VALUES(runs), VALUES(s->rank)).items[0];
    return exchange_values(s, s->exchange->trade_runs, NO_VALUES, arrays, with_rows(s, arrays, count));
}

static Value *sort_across(Splitter *s, Value *block, Value *cuts) {
    Values sorted = VALUES(ir_sort(&s->r.b, block));
    return ir_sort(&s->r.b, trade_runs(s, find_runs(s, sorted, cuts), sorted).items[0]);
}

static Value *argsort_across(Splitter *s, Values fields, Value *cuts) {
    Builder *b = &s->r.b;
    Value *order = ir_argsort(b, fields), *first = first_row(s, cuts);
    Node *kernel = ir_begin_kernel(b, order->shape, NULL);
    Values sorted = end_storing(b, kernel, key_at(s, fields, first, ir_read(b, order, kernel->body->parameters)));
    Values received = trade_runs(s, find_runs(s, values_slice(sorted, 0, fields.count), cuts), sorted);
    return reordered(s, VALUES(values_last(received)), ir_argsort(b, values_slice(received, 0, fields.count))).items[0];
}

void sort_blocks(Splitter *s, const Node *sort) {
    Value *cuts = NULL;
    Values fields = {0};
    EACH (field, sort->operands)
        cuts = !cuts && holds_block(s, field) ? s->cuts[field->id] : cuts;
    EACH (field, sort->operands) {
        Value *block = block_of(s, field, cuts);
        PUSH(s->r.b.arena, fields, block);
    }
    set_cuts(s, sort->results.items[0], cuts);
    if (fields.items[0]->rank > 1) {
        copy_node_with(&s->r, sort, fields);
        return;
    }
    Value *sorted = sort->op == OP_SORT ? sort_across(s, fields.items[0], cuts) : argsort_across(s, fields, cuts);
    set_copies(&s->r, sort->results, VALUES(recut(s, sorted, measure_cuts(s, length_of(sorted)), cuts)));
}

// ---- Updates on a GPU, where the exchange cannot sort them ----

// Those that are not kept sort last, and go to no rank.
static Value *find_holders(Splitter *s, Value *cuts, Value *keep, Value *rows) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, VALUES(ir_product(b, keep->shape)), NULL);
    Values index = unravel(s, kernel->body->parameters.items[0], keep->shape);
    Value *holder = ir_with(b, OP_SUB, count_below(s, cuts, ir_with(b, OP_ADD, ir_read(b, rows, index), 1)), 1);
    return end_storing(b, kernel, VALUES(ir_select(b, ir_read(b, keep, index), holder, s->ranks))).items[0];
}

Values trade_by_sorting(Splitter *s, Value *cuts, Value *keep, Values fields) {
    Builder *b = &s->r.b;
    Value *holders = find_holders(s, cuts, keep, fields.items[0]), *order = ir_argsort(b, VALUES(holders));
    Node *kernel = ir_begin_kernel(b, order->shape, NULL);
    Value *place = ir_read(b, order, kernel->body->parameters), *holder = ir_read(b, holders, VALUES(place));
    Values elements = values_join(b->arena, VALUES(holder), read_each(s, fields, unravel(s, place, keep->shape)));
    Values sorted = end_storing(b, kernel, elements);
    Value *runs = end_by_rank(s, VALUES(count_below(s, sorted.items[0], begin_cuts(s)))).items[0];
    return trade_runs(s, runs, values_from(sorted, 1));
}
