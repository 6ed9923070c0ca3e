// A kernel over segments gives each rank whole ones, so that no fold or scan crosses from one block to the next:
//
//     own = offsets[segment_cuts[rank] : segment_cuts[rank + 1] + 1];
//     cuts = the lengths own[last] - own[0] of all the ranks, added up;
//     kernel over this rank's elements, with the offsets own - own[0];
//
// Its inputs then move to those cuts, unless they are there already.
#include "lib/blocks/splitter.h"

static Value *cut_segments(Splitter *s, const Value *offsets) {
    Builder *b = &s->r.b;
    Value *like = holds_block(s, offsets) ? s->cuts[offsets->id] : NULL;
    Value *entries = like ? total_rows(s, like) : length_of(copy_of(&s->r, offsets));
    Value *segments = ir_binary(b, OP_MAX, ir_binary(b, OP_SUB, entries, ir_index(b, 1)), ir_index(b, 0));
    EACH (node, s->piece->kernel->body->nodes)
        if (node->op == OP_FOLD)
            return cuts_for(s, length_of(node->results.items[0]), segments, like);
    return like ? clipped_cuts(s, like, segments) : even_cuts(s, segments);
}

static Excerpt own_offsets(Splitter *s, const Value *offsets, Value *segment_cuts) {
    Value *copy = copy_of(&s->r, offsets);
    if (!holds_block(s, offsets))
        return (Excerpt){copy};
    Value *rows = fetch_rows(s, copy, s->cuts[offsets->id], segment_cuts, 1);
    return (Excerpt){rows, values_join(s->r.b.arena, VALUES(first_row(s, segment_cuts)), NO_VALUES)};
}

// Outside a loop the offsets have yet to be checked, so this begins a branch that is taken if there are any.
static Region *leave_loops_with_guard(Splitter *s, const Value *offsets, Value *segment_cuts) {
    Builder *b = &s->r.b;
    Value *copy = copy_of(&s->r, offsets), *cuts = holds_block(s, offsets) ? s->cuts[offsets->id] : NULL;
    Region *region = leave_loops(s, VALUES(copy, segment_cuts, cuts ? cuts : copy));
    Value *entries = cuts ? total_rows(s, cuts) : length_of(copy);
    ir_begin_if(b, ir_binary(b, OP_GT, entries, total_rows(s, segment_cuts)));
    return region;
}

void cut_by_segments(Splitter *s) {
    Builder *b = &s->r.b;
    Piece *p = s->piece;
    const Value *offsets = kernel_offsets(p->kernel);
    p->segment_cuts = cut_segments(s, offsets);
    Region *region = leave_loops_with_guard(s, offsets, p->segment_cuts);
    Node *branch = b->region->owner;
    Excerpt own = own_offsets(s, offsets, p->segment_cuts);
    Value *first = first_row(s, p->segment_cuts), *count = row_count(s, p->segment_cuts);
    Value *start = read_excerpt(s, own, VALUES(first));
    Node *kernel = ir_begin_kernel(b, VALUES(ir_binary(b, OP_ADD, count, ir_index(b, 1))), NULL);
    Value *offset = read_excerpt(s, own, VALUES(ir_binary(b, OP_ADD, kernel->body->parameters.items[0], first)));
    Value *local = end_storing(b, kernel, VALUES(ir_binary(b, OP_SUB, offset, start))).items[0];
    Value *rows = ir_read(b, local, VALUES(count));
    ir_else(b, branch);
    Values results = ir_end_if(b, branch, VALUES(local, rows), placeholders_like(b, VALUES(local, rows)));
    p->offsets = results.items[0];
    p->cuts = measure_cuts(
        s, ir_binary(b, OP_CLAMP, results.items[1], ir_binary(b, OP_DIV, ir_index(b, INT64_MAX), s->ranks)));
    ir_resume(b, region);
}
