// What any number of shares come to, when they are taken one after another.
//
// Adding floats one by one would make the error grow with the number of blocks. So a total keeps each float sum as two
// f64s: the rounded sum in the field's own place and, after all the fields, what that rounding lost. Adding x gives
//
//     (high, low) = two_sum(high, low + x);
//
// in which `high` moves only in the direction of x, and stays as it is if x is zero. An operator whose fields
// read each other is applied just as it is written, since it may count on how its additions round.
#include "lib/blocks/splitter.h"

typedef struct CompensatedSum {
    Value *high, *low;
} CompensatedSum;

static Value *real(Builder *b, double value) {
    return ir_constant(b, PLICA_F64, (Scalar){.f64 = value});
}

// Knuth's TwoSum. Where nothing is lost, or the sum is not finite, `low` is -0, which changes nothing that it joins.
static CompensatedSum two_sum(Builder *b, Value *x, Value *y) {
    Value *sum = ir_binary(b, OP_ADD, x, y);
    Value *y_share = ir_binary(b, OP_SUB, sum, x), *x_share = ir_binary(b, OP_SUB, sum, y_share);
    Value *x_lost = ir_binary(b, OP_SUB, x, x_share), *y_lost = ir_binary(b, OP_SUB, y, y_share);
    Value *lost = ir_binary(b, OP_ADD, x_lost, y_lost);
    Value *counts = ir_binary(b, OP_GT, ir_unary(b, OP_ABS, lost), real(b, 0));
    return (CompensatedSum){sum, ir_select(b, counts, lost, real(b, -0.0))};
}

// ---- On scalars ----

static Values begin_scalars(Splitter *s, const Node *sink, Values fields) {
    Builder *b = &s->r.b;
    Values highs = {0}, lows = {0};
    EACH (field, fields) {
        bool is_sum = sums_floats(sink->body, field_at);
        Value *high = is_sum ? ir_cast(b, PLICA_F64, field) : field;
        PUSH(b->arena, highs, high);
        if (is_sum)
            PUSH(b->arena, lows, real(b, -0.0));
    }
    return values_join(b->arena, highs, lows);
}

static Values round_scalars(Splitter *s, const Node *sink, Values total) {
    Values fields = {0};
    EACH (result, sink->results)
        PUSH(s->r.b.arena, fields, ir_cast(&s->r.b, result->type, total.items[result_at]));
    return fields;
}

// `operands` are a total and then the fields of a share.
static Values add_scalars(Splitter *s, const Node *sink, Values operands) {
    Builder *b = &s->r.b;
    int width = sink->results.count;
    Values total = values_slice(operands, 0, operands.count - width), share = values_from(operands, total.count);
    Values highs = operate(s, sink, round_scalars(s, sink, total), share), lows = {0};
    EACH (field, needs_compensation(sink->body) ? share : NO_VALUES) {
        if (!sums_floats(sink->body, field_at))
            continue;
        Value *addend = ir_binary(b, OP_ADD, total.items[width + lows.count], ir_cast(b, PLICA_F64, field));
        CompensatedSum sum = two_sum(b, total.items[field_at], addend);
        highs = replaced(s, highs, field_at, sum.high);
        PUSH(b->arena, lows, sum.low);
    }
    return values_join(b->arena, highs, lows);
}

// ---- On scalars or arrays ----

Values begin_total(Splitter *s, const Node *sink, Values fields) {
    return needs_compensation(sink->body) ? at_each_element(s, begin_scalars, sink, fields) : fields;
}

Values round_total(Splitter *s, const Node *sink, Values total) {
    return needs_compensation(sink->body) ? at_each_element(s, round_scalars, sink, total) : total;
}

Partial add_to_total(Splitter *s, const Node *sink, Partial total, Partial share) {
    Builder *b = &s->r.b;
    Node *has_total = ir_begin_if(b, total.present), *has_share = ir_begin_if(b, share.present);
    Values both = at_each_element(s, add_scalars, sink, values_join(b->arena, total.fields, share.fields));
    Values continued = ir_end_if(b, has_share, both, total.fields);
    ir_else(b, has_total);
    Values fields = ir_end_if(b, has_total, continued, begin_total(s, sink, share.fields));
    return (Partial){ir_binary(b, OP_OR, total.present, share.present), fields};
}
