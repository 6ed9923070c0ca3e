// Combines the blocks' shares in order, with the program's own operator. Among ranks:
//
//     for (distance = 1; distance < ranks; distance *= 2)
//         running = shift(distance, running) + running;
//     before = shift(1, running);
//     all = broadcast(running);
//
// Only the last rank works out the total, so every rank gets the same bits. Scalars take half those rounds: they are
// small enough for every rank to gather all the shares, and to combine them in the same order.
#include "lib/blocks/splitter.h"

static Values flatten(Splitter *s, Partial partial) {
    return values_join(s->r.b.arena, VALUES(partial.present), partial.fields);
}

static Partial unflatten(Values values) {
    return (Partial){values.items[0], values_from(values, 1)};
}

Value *zero_like(Splitter *s, const Value *value) {
    return ir_constant(&s->r.b, value->type, (Scalar){0});
}

Values identities(Splitter *s, const Node *sink) {
    Values fields = {0};
    EACH (result, sink->results) {
        Scalar identity = scalar_identity(field_operator(sink->body, result_at), result->type);
        PUSH(s->r.b.arena, fields, ir_constant(&s->r.b, result->type, identity));
    }
    return fields;
}

static Values end_storing(Builder *b, Node *kernel, Values elements) {
    Values arrays = ir_store(b, elements, NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return arrays;
}

Values filled(Splitter *s, Values scalars, Values shape) {
    return shape.count ? end_storing(&s->r.b, ir_begin_kernel(&s->r.b, shape, NULL), scalars) : scalars;
}

Values operate(Splitter *s, const Node *sink, Values left, Values right) {
    Builder *b = &s->r.b;
    Values operands = values_join(b->arena, left, right), shape = right.items[0]->shape;
    if (!shape.count)
        return sink->body ? copy_region(&s->r, sink->body, operands) : right;
    Node *kernel = ir_begin_kernel(b, shape, NULL);
    EACH (array, operands)
        operands.items[array_at] = ir_read(b, array, kernel->body->parameters);
    return end_storing(b, kernel, copy_region(&s->r, sink->body, operands));
}

// The operator must never see what is absent, since it might fail on that.
Partial combine_shares(Splitter *s, const Node *sink, Partial left, Partial right) {
    Builder *b = &s->r.b;
    Node *has_left = ir_begin_if(b, left.present), *has_right = ir_begin_if(b, right.present);
    Values both = operate(s, sink, left.fields, right.fields);
    Values fields = ir_end_if(b, has_left, ir_end_if(b, has_right, both, left.fields), right.fields);
    return (Partial){ir_binary(b, OP_OR, left.present, right.present), fields};
}

Partial after_seeds(Splitter *s, const Node *sink, Values seeds, Partial rest) {
    if (!seeds.count)
        return rest;
    Values fields = seeds.items[0]->rank ? seeds : filled(s, seeds, rest.fields.items[0]->shape);
    return combine_shares(s, sink, (Partial){ir_bool(&s->r.b, true), fields}, rest);
}

// ---- Across the blocks ----

static Partial shift_share(Splitter *s, Value *distance, Partial own) {
    Values values = flatten(s, own);
    return unflatten(exchange_like(s, s->exchange->shift, values_join(s->r.b.arena, VALUES(distance), values), values));
}

static Partial combine_so_far(Splitter *s, const Node *sink, Partial own) {
    Builder *b = &s->r.b;
    Value *leading_zeros = ir_unary(b, OP_CLZ, ir_binary(b, OP_SUB, s->ranks, ir_index(b, 1)));
    Node *loop = ir_begin_for(b, ir_binary(b, OP_SUB, ir_index(b, 64), leading_zeros), flatten(s, own));
    Value *distance = ir_binary(b, OP_SHL, ir_index(b, 1), loop->body->parameters.items[0]);
    Partial running = unflatten(loop_state(loop));
    return unflatten(
        ir_end_loop(b, loop, flatten(s, combine_shares(s, sink, shift_share(s, distance, running), running))));
}

Partial combine_before(Splitter *s, const Node *sink, Partial own) {
    if (!s->survey->streams)
        return shift_share(s, ir_index(&s->r.b, 1), combine_so_far(s, sink, own));
    Partial before = take_carry(s, own.fields);
    leave_carry(s, combine_shares(s, sink, before, own));
    return before;
}

static Value *to_word(Builder *b, Value *scalar) {
    return ir_cast(b, PLICA_I64,
                   type_in(scalar->type, FLOATS) ? ir_bitcast(b, integer_as_wide(scalar->type), scalar) : scalar);
}

static Value *from_word(Builder *b, Type type, Value *word) {
    return type_in(type, FLOATS) ? ir_bitcast(b, type, ir_cast(b, integer_as_wide(type), word))
                                 : ir_cast(b, type, word);
}

// As words, so that fields of any types travel in one message.
static Value *gather_shares(Splitter *s, Values own) {
    Builder *b = &s->r.b;
    Values words = {0};
    EACH (field, own)
        PUSH(b->arena, words, to_word(b, field));
    Value *cuts = even_cuts(s, ir_binary(b, OP_MUL, s->ranks, ir_index(b, own.count)));
    return s->gathered = join_blocks(s, ir_literal(b, words), cuts);
}

static Values share_of(Builder *b, Value *shares, Value *rank, Values own) {
    Values fields = {0};
    Value *first = ir_binary(b, OP_MUL, rank, ir_index(b, own.count));
    EACH (field, own) {
        Value *word = ir_read(b, shares, VALUES(ir_binary(b, OP_ADD, first, ir_index(b, field_at))));
        PUSH(b->arena, fields, from_word(b, field->type, word));
    }
    return fields;
}

// Starting from an absent share keeps every read inside the loop, which is compiled.
static Partial combine_gathered(Splitter *s, const Node *sink, Values own) {
    Builder *b = &s->r.b;
    Value *shares = gather_shares(s, own);
    Values none = {0};
    EACH (field, own)
        PUSH(b->arena, none, zero_like(s, field));
    Node *loop = ir_begin_for(b, s->ranks, none);
    Partial next = unflatten(share_of(b, shares, loop->body->parameters.items[0], own));
    return unflatten(ir_end_loop(b, loop, flatten(s, combine_shares(s, sink, unflatten(loop_state(loop)), next))));
}

Partial combine_all(Splitter *s, const Node *sink, Partial own) {
    if (!s->survey->streams && !own.fields.items[0]->rank)
        return combine_gathered(s, sink, flatten(s, own));
    if (!s->survey->streams) {
        Values values = flatten(s, combine_so_far(s, sink, own));
        return unflatten(exchange_like(s, s->exchange->broadcast, values, values));
    }
    Partial all = combine_shares(s, sink, take_carry(s, own.fields), own);
    leave_carry(s, all);
    return all;
}
