// Where the blocks begin. Arrays of one length are cut at the same rows if they can be, so that few rows must move.
#include "lib/blocks/splitter.h"

Value *cut_at(Splitter *s, Value *cuts, Value *rank) {
    return ir_read(&s->r.b, cuts, VALUES(rank));
}

static Value *plus_one(Builder *b, Value *value) {
    return ir_binary(b, OP_ADD, value, ir_index(b, 1));
}

Value *cut_after(Splitter *s, Value *cuts, Value *rank) {
    return cut_at(s, cuts, plus_one(&s->r.b, rank));
}

Value *first_row(Splitter *s, Value *cuts) {
    return cut_at(s, cuts, s->rank);
}

Value *row_count(Splitter *s, Value *cuts) {
    return ir_binary(&s->r.b, OP_SUB, cut_after(s, cuts, s->rank), first_row(s, cuts));
}

Value *total_rows(Splitter *s, Value *cuts) {
    return cut_at(s, cuts, s->ranks);
}

BlockSpan span_of_block(Splitter *s, Value *cuts) {
    Builder *b = &s->r.b;
    Region *region = leave_loops(s, VALUES(cuts));
    Node *loop = ir_begin_for(b, s->ranks, VALUES(ir_index(b, 0)));
    Value *rank = loop->body->parameters.items[0];
    Value *rows = ir_binary(b, OP_SUB, cut_after(s, cuts, rank), cut_at(s, cuts, rank));
    Value *most = ir_end_loop(b, loop, VALUES(ir_binary(b, OP_MAX, loop_state(loop).items[0], rows))).items[0];
    ir_resume(b, region);
    return (BlockSpan){0, cuts, first_row(s, cuts), row_count(s, cuts), total_rows(s, cuts), most};
}

Values replaced(Splitter *s, Values values, int place, Value *value) {
    Values copy = values_join(s->r.b.arena, values, NO_VALUES);
    copy.items[place] = value;
    return copy;
}

Region *leave_loops(Splitter *s, Values inputs) {
    Region *current = s->r.b.region;
    int depth = 0;
    EACH (input, inputs)
        depth = input->region && input->region->depth > depth ? input->region->depth : depth;
    for (Region *region = current; region->depth > depth; region = region->parent)
        if (is_loop(region->owner))
            ir_resume(&s->r.b, region->parent);
    return current;
}

// ---- New cuts ----

Value *begin_cuts(Splitter *s) {
    return ir_begin_kernel(&s->r.b, VALUES(plus_one(&s->r.b, s->ranks)), NULL)->body->parameters.items[0];
}

Value *begin_by_rank(Splitter *s) {
    return ir_begin_kernel(&s->r.b, VALUES(s->ranks), NULL)->body->parameters.items[0];
}

Values end_by_rank(Splitter *s, Values elements) {
    Builder *b = &s->r.b;
    Values arrays = ir_store(b, elements, NO_VALUES, (Traits){.kept = true});
    ir_end_kernel(b, b->region->owner);
    return arrays;
}

static Value *end_cuts(Splitter *s, Value *row) {
    return end_by_rank(s, VALUES(row)).items[0];
}

// The first ranks take a row more than the rest.
static Value *even_cut(Splitter *s, Value *length, Value *rank) {
    Builder *b = &s->r.b;
    Value *each = ir_binary(b, OP_DIV, length, s->ranks), *spare = ir_binary(b, OP_MOD, length, s->ranks);
    return ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, each, rank), ir_binary(b, OP_MIN, rank, spare));
}

Value *even_cuts(Splitter *s, Value *length) {
    return end_cuts(s, even_cut(s, length, begin_cuts(s)));
}

Value *wished_cuts(Splitter *s, Value *wish, Value *cuts) {
    Builder *b = &s->r.b;
    Value *fits = ir_binary(b, OP_EQ, total_rows(s, wish), total_rows(s, cuts));
    return ir_end_if(b, ir_begin_if(b, fits), VALUES(wish), VALUES(cuts)).items[0];
}

static Value *clipped_cut(Splitter *s, Value *cuts, Value *length, Value *rank) {
    Builder *b = &s->r.b;
    Value *clipped = ir_binary(b, OP_MIN, cut_at(s, cuts, rank), length);
    return ir_select(b, ir_binary(b, OP_EQ, rank, s->ranks), length, clipped);
}

Value *clipped_cuts(Splitter *s, Value *cuts, Value *length) {
    return end_cuts(s, clipped_cut(s, cuts, length, begin_cuts(s)));
}

// As after padding, the last rank takes the new rows if they are few. Otherwise, as after concat(), all take a share.
static Value *cuts_following(Splitter *s, Value *like, Value *length) {
    enum { FEW_ROWS = 128 };
    Builder *b = &s->r.b;
    Value *added = ir_binary(b, OP_SUB, length, total_rows(s, like));
    Value *follows = ir_binary(b, OP_LE, added, ir_index(b, s->survey->streams ? INT64_MAX : FEW_ROWS));
    Value *rank = begin_cuts(s);
    return end_cuts(s, ir_select(b, follows, clipped_cut(s, like, length, rank), even_cut(s, length, rank)));
}

Value *known_cuts(const Splitter *s, const Value *length) {
    Value *cuts = s->cuts[length->id];
    return cuts && region_encloses(cuts->region, s->r.b.region) ? cuts : NULL;
}

// Outside its loop, a length has yet to be checked.
Value *cuts_for(Splitter *s, const Value *length, Value *rows, Value *like) {
    Builder *b = &s->r.b;
    if (known_cuts(s, length))
        return known_cuts(s, length);
    Region *region = leave_loops(s, VALUES(rows, like ? like : rows));
    rows = ir_binary(b, OP_MAX, rows, ir_index(b, 0));
    Value *cuts = like ? cuts_following(s, like, rows) : even_cuts(s, rows), *wish = s->wishes[length->id];
    s->cuts[length->id] = wish ? wished_cuts(s, wish, cuts) : cuts;
    ir_resume(b, region);
    return s->cuts[length->id];
}

Value *cuts_to_suit(Splitter *s, const Value *array) {
    if (holds_block(s, array))
        return s->cuts[array->id];
    return cuts_for(s, length_of(array), length_of(copy_of(&s->r, array)), NULL);
}

void set_cuts(Splitter *s, const Value *array, Value *cuts) {
    s->cuts[array->id] = cuts;
    if (!known_cuts(s, length_of(array)))
        s->cuts[length_of(array)->id] = cuts;
}
