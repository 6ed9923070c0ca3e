// Brings together arrays that meet element by element. Rows move between ranks if their cuts differ, which every rank
// can tell for itself. A stream can only fail.
#include "lib/blocks/splitter.h"

static bool can_move_rows(const Splitter *s) {
    return s->exchange && s->exchange->fetch_box;
}

static Value *same_up_to(Builder *b, Value *limit, Value *row, Value *other) {
    return ir_binary(b, OP_EQ, ir_binary(b, OP_MIN, row, limit), ir_binary(b, OP_MIN, other, limit));
}

static void check_up_to(Splitter *s, Value *limit, Value *cuts, Value *other) {
    static const char FORMAT[] = "arrays that meet must be cut alike, but these blocks hold rows {}:{} and {}:{}";
    Builder *b = &s->r.b;
    Value *first = first_row(s, cuts), *end = cut_after(s, cuts, s->rank);
    Value *other_first = first_row(s, other), *other_end = cut_after(s, other, s->rank);
    Value *begins_alike = same_up_to(b, limit, first, other_first), *ends_alike = same_up_to(b, limit, end, other_end);
    ir_check(b, ir_binary(b, OP_AND, begins_alike, ends_alike), (Fault){PLICA_ERROR_SHAPE, FORMAT},
             VALUES(first, end, other_first, other_end));
}

void check_alike(Splitter *s, Value *cuts, Value *other) {
    check_up_to(s, ir_index(&s->r.b, INT64_MAX), cuts, other);
}

static Value *shorter_length(Splitter *s, Value *cuts, Value *other) {
    return ir_binary(&s->r.b, OP_MIN, total_rows(s, cuts), total_rows(s, other));
}

// Whether every rank has the same rows under both, as far as the shorter goes.
static Value *agree(Splitter *s, Value *cuts, Value *other) {
    Builder *b = &s->r.b;
    Region *region = leave_loops(s, VALUES(cuts, other));
    Value *limit = shorter_length(s, cuts, other);
    Node *loop = ir_begin_for(b, s->ranks, VALUES(ir_bool(b, true)));
    Value *rank = loop->body->parameters.items[0];
    Value *same = same_up_to(b, limit, cut_at(s, cuts, rank), cut_at(s, other, rank));
    Value *all = ir_end_loop(b, loop, VALUES(ir_binary(b, OP_AND, loop_state(loop).items[0], same))).items[0];
    ir_resume(b, region);
    return all;
}

static Value *moved_unless(Splitter *s, Value *agrees, Value *block, Value *from, Value *to) {
    Builder *b = &s->r.b;
    Region *region = leave_loops(s, VALUES(agrees, block, to));
    Node *branch = ir_begin_if(b, agrees);
    ir_else(b, branch);
    Value *moved = fetch_rows(s, block, from, clipped_cuts(s, to, shorter_length(s, from, to)), 0);
    moved = ir_end_if(b, branch, VALUES(block), VALUES(moved)).items[0];
    ir_resume(b, region);
    return moved;
}

Value *recut(Splitter *s, Value *block, Value *from, Value *to) {
    if (from != to && can_move_rows(s))
        return moved_unless(s, agree(s, from, to), block, from, to);
    check_alike(s, to, from);
    return block;
}

static Value *slice(Splitter *s, Value *whole, Value *cuts) {
    Builder *b = &s->r.b;
    Value *first = first_row(s, cuts);
    Node *kernel = ir_begin_kernel(b, replaced(s, whole->shape, 0, row_count(s, cuts)), NULL);
    Values index = kernel->body->parameters;
    index = replaced(s, index, 0, ir_binary(b, OP_ADD, index.items[0], first));
    guard_index(s, whole, index, ir_bool(b, true));
    return end_storing(b, kernel, VALUES(ir_read(b, whole, index))).items[0];
}

Value *block_of(Splitter *s, const Value *array, Value *cuts) {
    Value *copy = copy_of(&s->r, array);
    return holds_block(s, array) ? recut(s, copy, s->cuts[array->id], cuts) : slice(s, copy, cuts);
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

// ---- For the length of one step ----

static void replace_array(Splitter *s, Replacements *replacements, const Value *array, Value *copy, Value *cuts) {
    PUSH(s->r.b.arena, *replacements, ((Replaced){array, copy_of(&s->r, array), s->cuts[array->id]}));
    s->r.copies[array->id] = copy;
    s->cuts[array->id] = cuts;
}

void restore_arrays(Splitter *s, Replacements replacements) {
    EACH_REVERSED (earlier, replacements) {
        s->r.copies[earlier.array->id] = earlier.copy;
        s->cuts[earlier.array->id] = earlier.cuts;
    }
}

void take_whole(Splitter *s, Replacements *replacements, const Value *array) {
    if (!holds_block(s, array))
        return;
    Value *block = copy_of(&s->r, array), *cuts = s->cuts[array->id];
    Region *region = leave_loops(s, VALUES(block, cuts));
    replace_array(s, replacements, array, join_blocks(s, block, cuts), NULL);
    ir_resume(&s->r.b, region);
}

// Rows that the piece cannot reach would all fall to the last rank, so they are left behind if nothing else needs them.
static Value *rows_in_use(Splitter *s, const Value *array) {
    Builder *b = &s->r.b;
    const Piece *p = s->piece;
    int near_reads = 0;
    EACH (read, intake_of(s)->reads)
        near_reads += operand(read, 0) == array && fetch_of(s, read) == FETCH_HALO;
    Value *length = total_rows(s, s->cuts[array->id]);
    if (p->reach.wraps || count_uses(p->kernel, array) > near_reads)
        return length;
    return ir_binary(b, OP_MIN, length, ir_binary(b, OP_ADD, total_rows(s, p->cuts), ir_index(b, p->reach.rows)));
}

void take_aligned(Splitter *s, Replacements *replacements, const Value *array) {
    Builder *b = &s->r.b;
    Value *from = s->cuts[array->id], *piece_cuts = s->piece->cuts;
    if (from == piece_cuts)
        return;
    if (!can_move_rows(s)) { // a stream does not know either length yet
        check_up_to(s, s->exchange ? shorter_length(s, piece_cuts, from) : ir_index(b, INT64_MAX), piece_cuts, from);
        return;
    }
    Region *region = leave_loops(s, VALUES(from, piece_cuts));
    Value *agrees = agree(s, from, piece_cuts), *clipped = clipped_cuts(s, piece_cuts, rows_in_use(s, array));
    Value *to = ir_end_if(b, ir_begin_if(b, agrees), VALUES(from), VALUES(clipped)).items[0];
    ir_resume(b, region);
    replace_array(s, replacements, array, moved_unless(s, agrees, copy_of(&s->r, array), from, to), to);
}
