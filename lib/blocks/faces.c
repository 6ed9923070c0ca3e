// The faces of a block are its first and last few places along one axis. Kernels copy them out and in, so the step that
// trades them sees nothing else, which on a GPU is all that need leave the device.
#include "lib/blocks/splitter.h"

// Faces and halos have the axis first, in exchange for the array's first, so that each of their places is packed.
static Values swapped(Splitter *s, Values values, int axis) {
    return replaced(s, replaced(s, values, 0, values.items[axis]), axis, values.items[0]);
}

static Values begin_faces(Splitter *s, const Value *array, int axis, Value *places) {
    Values sizes = replaced(s, swapped(s, array->shape, axis), 0, places);
    return ir_begin_kernel(&s->r.b, sizes, NULL)->body->parameters;
}

static Value *copy_faces(Splitter *s, Value *array, const BlockSpan *span) {
    Builder *b = &s->r.b;
    Value *both = ir_with(b, OP_MUL, span->depth, 2);
    Values index = begin_faces(s, array, span->axis, both);
    Value *is_first = ir_binary(b, OP_LT, index.items[0], span->depth);
    Value *skipped = ir_select(b, is_first, ir_index(b, 0), ir_binary(b, OP_SUB, span->count, both));
    Value *place = ir_binary(b, OP_ADD, index.items[0], skipped);
    Node *kernel = b->region->owner, *branch = ir_begin_if(b, ir_binary(b, OP_INSIDE, place, span->count));
    index = replaced(s, index, 0, ir_binary(b, OP_ADD, place, span->before));
    Value *element = ir_read(b, array, swapped(s, index, span->axis));
    return end_storing(b, kernel, ir_end_if(b, branch, VALUES(element), VALUES(zero_like(s, element)))).items[0];
}

Value *trade_faces(Splitter *s, Value *array, const BlockSpan *span) {
    Builder *b = &s->r.b;
    Value *faces = copy_faces(s, array, span);
    Values terms = VALUES(span->depth, ir_bool(b, span->wraps), span->cuts ? span->cuts : ir_index(b, span->axis));
    return exchange_values(s, s->exchange->trade_faces, terms, VALUES(faces), VALUES(faces)).items[0];
}

Value *renew_rim(Splitter *s, Value *array, const BlockSpan *span) {
    Builder *b = &s->r.b;
    Value *halo = trade_faces(s, array, span);
    Values index = begin_faces(s, array, span->axis, ir_binary(b, OP_ADD, span->before, span->after));
    Value *place = index.items[0], *unused = ir_binary(b, OP_SUB, span->depth, span->before);
    Value *element = ir_read(b, halo, replaced(s, index, 0, ir_binary(b, OP_ADD, place, unused)));
    Value *skipped = ir_select(b, ir_binary(b, OP_LT, place, span->before), ir_index(b, 0), span->count);
    index = swapped(s, replaced(s, index, 0, ir_binary(b, OP_ADD, place, skipped)), span->axis);
    Value *renewed =
        ir_permute(b, VALUES(element), VALUES(array), ir_bool(b, true), index, NULL, (Traits){.distinct = true})
            .items[0];
    ir_end_kernel(b, b->region->owner);
    return renewed;
}
