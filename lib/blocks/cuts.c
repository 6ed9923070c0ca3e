// Where the blocks begin. Arrays of one length are cut at the same rows, so that a kernel finds all its inputs at hand.
#include "lib/blocks/splitter.h"

static Value *cut_at(Splitter *s, Value *cuts, Value *rank) {
    return ir_read(&s->r.b, cuts, VALUES(rank));
}

static Value *plus_one(Builder *b, Value *value) {
    return ir_binary(b, OP_ADD, value, ir_index(b, 1));
}

static Value *end_row(Splitter *s, Value *cuts) {
    return cut_at(s, cuts, plus_one(&s->r.b, s->rank));
}

Value *first_row(Splitter *s, Value *cuts) {
    return cut_at(s, cuts, s->rank);
}

Value *row_count(Splitter *s, Value *cuts) {
    return ir_binary(&s->r.b, OP_SUB, end_row(s, cuts), first_row(s, cuts));
}

Value *total_rows(Splitter *s, Value *cuts) {
    return cut_at(s, cuts, s->ranks);
}

Values replaced(Splitter *s, Values values, int place, Value *value) {
    Values copy = values_join(s->r.b.arena, values, NO_VALUES);
    copy.items[place] = value;
    return copy;
}

// ---- New cuts ----

static Value *begin_cuts(Splitter *s) {
    return ir_begin_kernel(&s->r.b, VALUES(plus_one(&s->r.b, s->ranks)), NULL)->body->parameters.items[0];
}

static Value *end_cuts(Builder *b, Value *row) {
    Value *cuts = ir_store(b, VALUES(row), NO_VALUES, (Traits){.kept = true}).items[0];
    ir_end_kernel(b, b->region->owner);
    return cuts;
}

// The first ranks take a row more than the rest.
static Value *even_cut(Splitter *s, Value *length, Value *rank) {
    Builder *b = &s->r.b;
    Value *each = ir_binary(b, OP_DIV, length, s->ranks), *spare = ir_binary(b, OP_MOD, length, s->ranks);
    return ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, each, rank), ir_binary(b, OP_MIN, rank, spare));
}

Value *even_cuts(Splitter *s, Value *length) {
    return end_cuts(&s->r.b, even_cut(s, length, begin_cuts(s)));
}

static Value *wished_cuts(Splitter *s, Value *length, Value *wish) {
    Builder *b = &s->r.b;
    Value *fits = ir_binary(b, OP_EQ, total_rows(s, wish), length), *rank = begin_cuts(s);
    return end_cuts(b, ir_select(b, fits, cut_at(s, wish, rank), even_cut(s, length, rank)));
}

// Rows past `length` are dropped, and the last rank takes any that are new.
static Value *clipped_cut(Splitter *s, Value *cuts, Value *length, Value *rank) {
    Builder *b = &s->r.b;
    Value *clipped = ir_binary(b, OP_MIN, cut_at(s, cuts, rank), length);
    return ir_select(b, ir_binary(b, OP_EQ, rank, s->ranks), length, clipped);
}

// A DIM that only a shape names has been pruned, and so has no copy.
static Value *copy_length(Splitter *s, const Value *length) {
    Value *copy = copy_of(&s->r, length);
    return copy ? copy : ir_dim(&s->r.b, copy_of(&s->r, operand(length->node, 0)), length->node->traits.axis);
}

static bool is_in_sight(const Splitter *s, const Value *cuts) {
    return cuts && region_encloses(cuts->region, s->r.b.region);
}

Value *cuts_for(Splitter *s, const Value *length, Value *like) {
    Value **known = &s->cuts[length->id], *wish = s->wishes[length->id];
    if (is_in_sight(s, *known))
        return *known;
    Value *rows = copy_length(s, length);
    if (like)
        return *known = end_cuts(&s->r.b, clipped_cut(s, like, rows, begin_cuts(s)));
    return *known = wish ? wished_cuts(s, rows, wish) : even_cuts(s, rows);
}

void set_cuts(Splitter *s, const Value *array, Value *cuts) {
    s->cuts[array->id] = cuts;
    if (!is_in_sight(s, s->cuts[length_of(array)->id]))
        s->cuts[length_of(array)->id] = cuts;
}

// ---- Bringing arrays together ----

static Value *same_up_to(Builder *b, Value *limit, Value *row, Value *other) {
    return ir_binary(b, OP_EQ, ir_binary(b, OP_MIN, row, limit), ir_binary(b, OP_MIN, other, limit));
}

static void check_up_to(Splitter *s, Value *limit, Value *cuts, Value *other) {
    static const char FORMAT[] = "arrays that meet must be cut alike, but these blocks hold rows {}:{} and {}:{}";
    Builder *b = &s->r.b;
    Value *first = first_row(s, cuts), *end = end_row(s, cuts);
    Value *other_first = first_row(s, other), *other_end = end_row(s, other);
    Value *begins_alike = same_up_to(b, limit, first, other_first), *ends_alike = same_up_to(b, limit, end, other_end);
    ir_check(b, ir_binary(b, OP_AND, begins_alike, ends_alike), (Fault){PLICA_ERROR_SHAPE, FORMAT},
             VALUES(first, end, other_first, other_end));
}

void check_alike(Splitter *s, Value *cuts, Value *other) {
    check_up_to(s, ir_index(&s->r.b, INT64_MAX), cuts, other);
}

// A stream does not know either length yet.
void check_within(Splitter *s, Value *cuts, Value *array_cuts) {
    if (s->survey->streams)
        check_alike(s, cuts, array_cuts);
    else
        check_up_to(s, ir_binary(&s->r.b, OP_MIN, total_rows(s, cuts), total_rows(s, array_cuts)), cuts, array_cuts);
}

static Value *slice(Splitter *s, Value *whole, Value *cuts) {
    Builder *b = &s->r.b;
    Value *first = first_row(s, cuts);
    Node *kernel = ir_begin_kernel(b, replaced(s, whole->shape, 0, row_count(s, cuts)), NULL);
    Values index = kernel->body->parameters;
    index = replaced(s, index, 0, ir_binary(b, OP_ADD, index.items[0], first));
    guard_index(s, whole, index, ir_bool(b, true));
    Value *block = ir_store(b, VALUES(ir_read(b, whole, index)), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(b, kernel);
    return block;
}

Value *block_of(Splitter *s, const Value *array, Value *cuts) {
    if (!is_cut(s->survey, array))
        return slice(s, copy_of(&s->r, array), cuts);
    check_alike(s, cuts, s->cuts[array->id]);
    return copy_of(&s->r, array);
}

void guard_index(Splitter *s, const Value *array, Values index, Value *matters) {
    Builder *b = &s->r.b;
    if (!s->survey->streams)
        return;
    EACH (size, array->shape)
        ir_check(b,
                 ir_binary(b, OP_OR, ir_binary(b, OP_INSIDE, index.items[size_at], size), ir_unary(b, OP_NOT, matters)),
                 (Fault){PLICA_ERROR_SHAPE, "the stream has come to index {} of an array of size {}"},
                 VALUES(index.items[size_at], size));
}
