// A GPU's kernels cannot call the exchange, nor can that go through a block row by row. So the exchange keeps the lists
// as it does for a CPU, and lends them to the kernels as arrays:
//
//     run = count_below(run_ends, row + 1);
//     place = row >= run_firsts[run] ? run_places[run] + row - run_firsts[run] : -1;
//     if (place < 0)
//         for (at = hash(row); notes[at] is neither free nor this row's, and at is not too far on; at++)
//         notes[at] = row + 1;
#include "lib/blocks/splitter.h"

enum { MOST_PROBES = 32 };
static const uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15;

Value *search_runs(Splitter *s, const GhostList *list, Value *row) {
    Builder *b = &s->r.b;
    Value *run = count_below(s, list->run_ends, ir_with(b, OP_ADD, row, 1)), *missing = ir_index(b, -1);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_LT, run, length_of(list->run_ends)));
    Value *offset = ir_binary(b, OP_SUB, row, ir_read(b, list->run_firsts, VALUES(run)));
    Value *place = ir_binary(b, OP_ADD, ir_read(b, list->run_places, VALUES(run)), offset);
    place = ir_select(b, ir_with(b, OP_LT, offset, 0), missing, place);
    return ir_end_if(b, branch, VALUES(place), VALUES(missing)).items[0];
}

// After its last probe a row takes the first word, which tells the exchange that there are too few.
Value *note_row(Splitter *s, const GhostList *list, Value *row) {
    Builder *b = &s->r.b;
    Value *zero = ir_index(b, 0), *note = ir_with(b, OP_ADD, row, 1);
    Value *hash = ir_with(b, OP_SHR, ir_with(b, OP_MUL, row, (int64_t)GOLDEN_RATIO), 32);
    Node *loop = ir_begin_while(b, VALUES(zero, ir_bool(b, true)));
    Value *probes = loop_state(loop).items[0];
    ir_test(b, loop_state(loop).items[1]);
    Value *may_go_on = ir_with(b, OP_LT, probes, MOST_PROBES);
    Value *at = ir_binary(b, OP_AND, ir_binary(b, OP_ADD, hash, probes), ir_with(b, OP_SUB, list->notes_size, 1));
    at = ir_select(b, may_go_on, ir_with(b, OP_ADD, at, 1), zero);
    Value *found = ir_claim(b, ir_binary(b, OP_ADD, list->notes, ir_with(b, OP_MUL, at, sizeof(int64_t))), note);
    Value *is_taken = ir_binary(b, OP_AND, ir_binary(b, OP_NE, found, zero), ir_binary(b, OP_NE, found, note));
    Values next = VALUES(ir_with(b, OP_ADD, probes, 1), ir_binary(b, OP_AND, may_go_on, is_taken));
    return ir_with(b, OP_MIN, ir_end_loop(b, loop, next).items[0], -1); // so that the loop is needed
}

Value *pack_served(Splitter *s, const GhostList *list, Value *block) {
    Builder *b = &s->r.b;
    int axes = 1 + list->sizes.count;
    Values shape = replaced(s, block->shape, 0, list->served);
    for (int axis = 1; axis < axes; axis++)
        shape.items[axis] = ir_index(b, 1);
    Node *kernel = ir_begin_kernel(b, shape, NULL);
    Values index = kernel->body->parameters;
    Value *row = ir_binary(b, OP_SUB, ir_read(b, list->served_rows, values_slice(index, 0, 1)), list->first);
    index = values_join(b->arena, unravel(s, row, values_slice(block->shape, 0, axes)), values_from(index, axes));
    return end_storing(b, kernel, VALUES(ir_read(b, block, index))).items[0];
}
