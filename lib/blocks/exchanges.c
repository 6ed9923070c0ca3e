// How a block hears from the others: among ranks through bound steps, and in a stream through parameters and results.
#include "lib/blocks/splitter.h"

Node *begin_exchange(Splitter *s, plica_callback *step, Values arguments) {
    if (!step)
        arena_fail(s->r.b.arena, error_at(PLICA_ERROR_COMPILE, s->r.b.site, "pass that array whole",
                                          "`%s` cannot run in blocks: this needs a step that the exchange lacks",
                                          s->survey->function->signature.name));
    Binding *binding = NEW(s->r.b.arena, Binding);
    *binding = (Binding){"exchange", step, s->exchange->user};
    return ir_begin_extern(&s->r.b, binding, arguments);
}

Values exchange_like(Splitter *s, plica_callback *step, Values arguments, Values examples) {
    Node *node = begin_exchange(s, step, arguments);
    EACH (example, examples)
        ir_extern_result(&s->r.b, node, example->type, example->shape);
    ir_end_extern(&s->r.b, node);
    return node->results;
}

Values exchange_values(Splitter *s, plica_callback *step, Values terms, Values values, Values examples) {
    Values results = exchange_like(s, step, values_join(s->r.b.arena, terms, values), examples);
    Binding *binding = (Binding *)results.items[0]->node->traits.binding;
    binding->takes_device_memory = s->exchange->takes_device_memory;
    binding->host_arguments = terms.count;
    return results;
}

Values with_rows(Splitter *s, Values arrays, Value *rows) {
    Values examples = {0};
    EACH (array, arrays) {
        Value *example = NEW(s->r.b.arena, Value);
        *example = *EXAMPLE(array->type, replaced(s, array->shape, 0, rows));
        PUSH(s->r.b.arena, examples, example);
    }
    return examples;
}

Value *join_blocks(Splitter *s, Value *block, Value *cuts) {
    Values whole = with_rows(s, VALUES(block), total_rows(s, cuts));
    return exchange_values(s, s->exchange->join, VALUES(cuts), VALUES(block), whole).items[0];
}

static Value *carry_count(Splitter *s, Value *rows) {
    Builder *b = &s->r.b;
    Value *before = take_carry(s, VALUES(ir_index(b, 0))).fields.items[0], *after = ir_binary(b, OP_ADD, before, rows);
    leave_carry(s, (Partial){ir_bool(b, true), VALUES(after)});
    return ir_literal(b, VALUES(ir_index(b, 0), before, after));
}

Value *measure_cuts(Splitter *s, Value *rows) {
    if (s->survey->streams)
        return carry_count(s, rows);
    Value *entries = ir_binary(&s->r.b, OP_ADD, s->ranks, ir_index(&s->r.b, 1));
    return exchange_like(s, s->exchange->measure, VALUES(rows), VALUES(EXAMPLE(PLICA_I64, VALUES(entries)))).items[0];
}

// ---- The ends of a call ----

static void note_lasting_step(const Node *node, void *found) {
    *(bool *)found |= node->op == OP_EXTERN || node->op == OP_CALL || node->op == OP_WHILE;
}

void await_all_ranks(Splitter *s) {
    bool found = false;
    walk_region(s->survey->function->body, note_lasting_step, &found);
    if (found)
        measure_cuts(s, ir_index(&s->r.b, 0));
}

// A loop of scalars becomes a kernel, but one that needs no memory, and whose code the first call leaves compiled.
static bool may_fail(const Node *node) {
    Weight weight = weigh_node(node);
    return weight.checks || weight.kernels || weight.arrays || weight.calls || weight.externs;
}

void mark_if_settled(Splitter *s, Values yields) {
    bool settled = false;
    EACH (node, s->r.b.region->nodes)
        settled = (s->gathered && node == s->gathered->node) || (settled && !may_fail(node));
    EACH (result, yields)
        settled &= !result->rank;
    if (settled && !s->survey->on_device)
        exchange_like(s, s->exchange->broadcast, NO_VALUES, NO_VALUES);
}

// ---- Carries ----

// A carry's shape may depend on whole arguments, which nothing else keeps from changing.
static void check_carry(Builder *b, Value *present, const Value *carry, const Value *example) {
    EACH (size, example->shape) {
        Value *before = carry->shape.items[size_at];
        ir_check(b, ir_binary(b, OP_OR, ir_binary(b, OP_EQ, before, size), ir_unary(b, OP_NOT, present)),
                 (Fault){PLICA_ERROR_SHAPE, "a size that was {} for earlier chunks is {} for this one"},
                 VALUES(before, size));
    }
}

Partial take_carry(Splitter *s, Values otherwise) {
    Partial carry = {ir_parameter(&s->r.b, PLICA_BOOL, 0, "carried")};
    EACH (example, otherwise) {
        Value *field = ir_parameter(&s->r.b, example->type, example->rank, "carry");
        check_carry(&s->r.b, carry.present, field, example);
        PUSH(s->r.b.arena, carry.fields, field);
    }
    carry.fields = ir_end_if(&s->r.b, ir_begin_if(&s->r.b, carry.present), carry.fields, otherwise);
    return carry;
}

// Before the first chunk it is empty, and the shape of its rows means nothing.
Value *take_rows(Splitter *s, const Value *like) {
    ir_parameter(&s->r.b, PLICA_BOOL, 0, "carried");
    return ir_parameter(&s->r.b, like->type, like->rank, "carry");
}

void leave_carry(Splitter *s, Partial carry) {
    PUSH(s->r.b.arena, s->carries, carry.present);
    EACH (field, carry.fields)
        PUSH(s->r.b.arena, s->carries, field);
}
