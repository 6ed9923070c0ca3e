// Combines the blocks' shares in order, with the program's own operator. Among ranks:
//
//     for (distance = 1; distance < ranks; distance *= 2)
//         running = shift(distance, running) + running;
//     before = shift(1, running);
//     all = broadcast(running);
//
// Only the last rank works out the total, so every rank gets the same bits. Scalars take half those rounds: they are
// small enough for every rank to gather all the shares, and to combine them in the same order. A running sum
// of floats is gathered too, even if it has columns, since each rank must add just what the one before it has added.
#include "lib/blocks/splitter.h"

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

Values end_storing(Builder *b, Node *kernel, Values elements) {
    Values arrays = ir_store(b, elements, NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return arrays;
}

Values filled(Splitter *s, Values scalars, Values shape) {
    return shape.count ? end_storing(&s->r.b, ir_begin_kernel(&s->r.b, shape, NULL), scalars) : scalars;
}

Values read_each(Splitter *s, Values arrays, Values index) {
    Values elements = {0};
    EACH (array, arrays) {
        Value *element = array->rank ? ir_read(&s->r.b, array, index) : array;
        PUSH(s->r.b.arena, elements, element);
    }
    return elements;
}

Value *row_of(Splitter *s, Value *array, Value *row) {
    Builder *b = &s->r.b;
    if (array->rank == 1)
        return ir_read(b, array, VALUES(row));
    Node *kernel = ir_begin_kernel(b, values_from(array->shape, 1), NULL);
    Value *element = ir_read(b, array, values_join(b->arena, VALUES(row), kernel->body->parameters));
    return end_storing(b, kernel, VALUES(element)).items[0];
}

Values unravel(Splitter *s, Value *place, Values shape) {
    Values index = values_join(s->r.b.arena, shape, NO_VALUES);
    for (int axis = shape.count - 1; axis > 0; axis--) {
        index.items[axis] = ir_binary(&s->r.b, OP_MOD, place, shape.items[axis]);
        place = ir_binary(&s->r.b, OP_DIV, place, shape.items[axis]);
    }
    index.items[0] = place;
    return index;
}

Values at_each_element(Splitter *s, ElementStep *step, const Node *sink, Values operands) {
    Values shape = values_last(operands)->shape;
    if (!shape.count)
        return step(s, sink, operands);
    Node *kernel = ir_begin_kernel(&s->r.b, shape, NULL);
    return end_storing(&s->r.b, kernel, step(s, sink, read_each(s, operands, kernel->body->parameters)));
}

static Values apply_operator(Splitter *s, const Node *sink, Values operands) {
    return sink->body ? copy_region(&s->r, sink->body, operands) : values_from(operands, sink->results.count);
}

Values operate(Splitter *s, const Node *sink, Values left, Values right) {
    return at_each_element(s, apply_operator, sink, values_join(s->r.b.arena, left, right));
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
    Values values = flatten_partial(s, own);
    return unflatten_partial(exchange_values(s, s->exchange->shift, VALUES(distance), values, values));
}

static Partial combine_so_far(Splitter *s, ShareStep *combine, const Node *sink, Partial own) {
    Builder *b = &s->r.b;
    Value *leading_zeros = ir_unary(b, OP_CLZ, ir_binary(b, OP_SUB, s->ranks, ir_index(b, 1)));
    Node *loop = ir_begin_for(b, ir_binary(b, OP_SUB, ir_index(b, 64), leading_zeros), flatten_partial(s, own));
    Value *distance = ir_binary(b, OP_SHL, ir_index(b, 1), loop->body->parameters.items[0]);
    Partial running = unflatten_partial(loop_state(loop));
    return unflatten_partial(
        ir_end_loop(b, loop, flatten_partial(s, combine(s, sink, shift_share(s, distance, running), running))));
}

Partial combine_among_ranks(Splitter *s, ShareStep *combine, const Node *sink, Partial own) {
    Values values = flatten_partial(s, combine_so_far(s, combine, sink, own));
    return unflatten_partial(exchange_values(s, s->exchange->broadcast, NO_VALUES, values, values));
}

// ---- Gathering every share ----

static Value *to_word(Builder *b, Value *scalar) {
    return ir_cast(b, PLICA_I64,
                   type_in(scalar->type, FLOATS) ? ir_bitcast(b, integer_as_wide(scalar->type), scalar) : scalar);
}

static Value *from_word(Builder *b, Type type, Value *word) {
    return type_in(type, FLOATS) ? ir_bitcast(b, type, ir_cast(b, integer_as_wide(type), word))
                                 : ir_cast(b, type, word);
}

// The scalars go as words, so that fields of any types travel in one message.
static Value *gather_scalars(Splitter *s, Values scalars) {
    Builder *b = &s->r.b;
    Values words = {0};
    EACH (scalar, scalars)
        PUSH(b->arena, words, to_word(b, scalar));
    Value *length = ir_with(b, OP_MUL, s->ranks, scalars.count);
    if (!s->exchange->gather)
        return s->gathered = join_blocks(s, ir_literal(b, words), even_cuts(s, length));
    Values gathered = exchange_like(s, s->exchange->gather, words, VALUES(EXAMPLE(PLICA_I64, VALUES(length))));
    return s->gathered = gathered.items[0];
}

static Values scalars_of_rank(Builder *b, Value *words, Value *rank, Values examples) {
    Values scalars = {0};
    Value *first = ir_binary(b, OP_MUL, rank, ir_index(b, examples.count));
    EACH (example, examples) {
        Value *word = ir_read(b, words, VALUES(ir_binary(b, OP_ADD, first, ir_index(b, example_at))));
        PUSH(b->arena, scalars, from_word(b, example->type, word));
    }
    return scalars;
}

// Gives an array with a row for each rank.
static Value *gather_array(Splitter *s, Value *array) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, values_join(b->arena, VALUES(ir_index(b, 1)), array->shape), NULL);
    Value *element = ir_read(b, array, values_from(kernel->body->parameters, 1));
    Value *row = end_storing(b, kernel, VALUES(element)).items[0];
    return join_blocks(s, row, even_cuts(s, s->ranks));
}

// Adds the shares of the first `count` ranks to `total`. Every read stays inside the loop, which for scalars is
// compiled.
static Partial add_gathered(Splitter *s, const Node *sink, Partial total, Partial own, Value *count) {
    Builder *b = &s->r.b;
    bool has_arrays = own.fields.items[0]->rank;
    Values scalars = has_arrays ? VALUES(own.present) : flatten_partial(s, own), arrays = {0};
    Value *words = gather_scalars(s, scalars);
    EACH (field, has_arrays ? own.fields : NO_VALUES) {
        Value *rows = gather_array(s, field);
        PUSH(b->arena, arrays, rows);
    }
    Node *loop = ir_begin_for(b, count, flatten_partial(s, total));
    Value *rank = loop->body->parameters.items[0];
    Values share = scalars_of_rank(b, words, rank, scalars);
    EACH (rows, arrays) {
        Value *field = row_of(s, rows, rank);
        PUSH(b->arena, share, field);
    }
    Partial next = add_to_total(s, sink, unflatten_partial(loop_state(loop)), unflatten_partial(share));
    return unflatten_partial(ir_end_loop(b, loop, flatten_partial(s, next)));
}

// ---- What the blocks come to ----

// The total of the seeds, which may be none.
static Partial first_total(Splitter *s, const Node *sink, Values seeds, Partial own) {
    Values stand_ins = {0};
    EACH (field, own.fields)
        PUSH(s->r.b.arena, stand_ins, zero_like(s, field));
    Values fields = filled(s, begin_total(s, sink, seeds.count ? seeds : stand_ins), own.fields.items[0]->shape);
    return (Partial){ir_bool(&s->r.b, seeds.count > 0), fields};
}

static Partial total_of_earlier_chunks(Splitter *s, Partial first) {
    Partial carry = take_carry(s, first.fields);
    return (Partial){ir_binary(&s->r.b, OP_OR, carry.present, first.present), carry.fields};
}

Partial combine_before(Splitter *s, const Node *scan, Values seeds, Partial own) {
    if (s->survey->streams) {
        Partial before = total_of_earlier_chunks(s, first_total(s, scan, seeds, own));
        leave_carry(s, add_to_total(s, scan, before, own));
        return before;
    }
    if (needs_compensation(scan->body))
        return add_gathered(s, scan, first_total(s, scan, seeds, own), own, s->rank);
    return after_seeds(s, scan, seeds,
                       shift_share(s, ir_index(&s->r.b, 1), combine_so_far(s, combine_shares, scan, own)));
}

Partial combine_all(Splitter *s, const Node *sink, Partial own) {
    if (!s->survey->streams && own.fields.items[0]->rank)
        return combine_among_ranks(s, combine_shares, sink, own);
    Partial total = first_total(s, sink, NO_VALUES, own);
    if (s->survey->streams) {
        total = add_to_total(s, sink, total_of_earlier_chunks(s, total), own);
        leave_carry(s, total);
    } else {
        total = add_gathered(s, sink, total, own, s->ranks);
    }
    return (Partial){total.present, round_total(s, sink, total.fields)};
}

void share_element(Splitter *s, const Node *read, Values index, Value *is_held) {
    Builder *b = &s->r.b;
    Node *branch = ir_begin_if(b, is_held);
    Value *element = ir_read(b, copy_of(&s->r, operand(read, 0)), index);
    Partial own = {is_held, ir_end_if(b, branch, VALUES(element), VALUES(zero_like(s, element)))};
    set_copies(&s->r, read->results, combine_all(s, read, own).fields);
}
