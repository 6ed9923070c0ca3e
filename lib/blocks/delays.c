// A stencil in a stream holds back the last rows of each chunk, until their neighbours have come or the stream ends.
// So does any kernel that reads its results, since its other inputs are ahead of those.
//
//     end = the rows that every input has so far, less the reach;
//     buffer = concat(carry, block);
//     kernel over the rows from `done` up to `end`, reading the buffers;
//     carry = buffer[end - reach:];  done = end;
#include "lib/blocks/splitter.h"

// The `count` rows from `first` on, of `earlier` and then `later`.
static Value *rows_of_both(Splitter *s, Value *earlier, Value *later, Value *first, Value *count) {
    Builder *b = &s->r.b;
    Node *kernel = ir_begin_kernel(b, replaced(s, later->shape, 0, count), NULL);
    Values index =
        replaced(s, kernel->body->parameters, 0, ir_binary(b, OP_ADD, kernel->body->parameters.items[0], first));
    Node *branch = ir_begin_if(b, ir_binary(b, OP_LT, index.items[0], length_of(earlier)));
    Value *early = ir_read(b, earlier, index);
    ir_else(b, branch);
    Value *late = read_excerpt(s, (Excerpt){later, VALUES(length_of(earlier))}, index);
    Values element = ir_end_if(b, branch, VALUES(early), VALUES(late));
    Value *rows = ir_store(b, element, NO_VALUES, (Traits){.kept = true}).items[0];
    ir_end_kernel(b, kernel);
    return rows;
}

static void buffer_input(Splitter *s, const Value *array, Value *next_needed) {
    Builder *b = &s->r.b;
    Value *block = copy_of(&s->r, array), *cuts = s->cuts[array->id], *end = total_rows(s, cuts);
    Value *carry = take_rows(s, block), *origin = ir_binary(b, OP_SUB, first_row(s, cuts), length_of(carry));
    Value *buffer = rows_of_both(s, carry, block, ir_index(b, 0), ir_binary(b, OP_SUB, end, origin));
    Value *kept = ir_binary(b, OP_MIN, ir_binary(b, OP_MAX, next_needed, origin), end);
    carry = rows_of_both(s, carry, block, ir_binary(b, OP_SUB, kept, origin), ir_binary(b, OP_SUB, end, kept));
    leave_carry(s, (Partial){ir_bool(b, true), VALUES(carry)});
    EACH (read, intake_of(s)->reads)
        if (operand(read, 0) == array)
            s->excerpts[read->id] = (Excerpt){buffer, values_join(b->arena, VALUES(origin), NO_VALUES)};
}

void delay_piece(Splitter *s, Values inputs) {
    Builder *b = &s->r.b;
    Piece *p = s->piece;
    Value *reach = ir_index(b, p->reach.rows), *end = copy_of(&s->r, operand(p->kernel, p->reach.axis));
    if (s->skips_late) {
        EACH (input, inputs)
            end = ir_binary(b, OP_MIN, end, total_rows(s, s->cuts[input->id]));
        end = ir_binary(b, OP_SUB, end, reach);
    }
    Value *done = take_carry(s, VALUES(ir_index(b, 0))).fields.items[0];
    end = ir_binary(b, OP_MAX, end, done);
    leave_carry(s, (Partial){ir_bool(b, true), VALUES(end)});
    p->cuts = ir_literal(b, VALUES(ir_index(b, 0), done, end));
    p->count = ir_binary(b, OP_SUB, end, done);
    p->reach.rows = 0;
    EACH (input, inputs)
        buffer_input(s, input, ir_binary(b, OP_SUB, end, reach));
}
