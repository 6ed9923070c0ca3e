// The lanes that are still in a loop. Where the loop tests several registers of floats, each has a mask of its own:
// LLVM would pack them into one, and take that apart again, on every trip.
#include "jit/emit/loop_masks.h"

// The type of the floats that some part of the condition compares, or else PLICA_BOOL.
static Type compared_floats(const Value *condition, int depth) {
    enum { MOST_DEPTH = 8 };
    if (type_in(condition->type, FLOATS))
        return condition->type;
    bool has_parts = condition->type == PLICA_BOOL && condition->node && is_scalar_op(condition->node->op);
    Type type = PLICA_BOOL;
    EACH (part, has_parts && depth < MOST_DEPTH ? condition->node->operands : NO_VALUES)
        type = type == PLICA_BOOL ? compared_floats(part, depth + 1) : type;
    return type;
}

static Term piece_of(const Emitter *e, const Crowd *crowd, Term term, int piece) {
    int width = e->lanes / crowd->count;
    return varying(term.type, pick_lanes(e, vector_of(e, term), NULL, width, piece * width, 1));
}

Crowd gather_crowd(Emitter *e, const Value *condition) {
    Type type = condition ? compared_floats(condition, 0) : PLICA_BOOL;
    Crowd crowd = {.count = has_mask_registers(e) && type_in(type, FLOATS) ? register_count(e, type) : 1};
    crowd.masks = NEW_ARRAY(e->arena, Variable, crowd.count);
    Term active = varying(PLICA_BOOL, mask_where(e, truth(e, true)));
    for (int piece = 0; piece < crowd.count; piece++) {
        Term mask = piece_of(e, &crowd, active, piece);
        crowd.masks[piece] = variable_in_lanes(e, mask, e->lanes / crowd.count);
    }
    return crowd;
}

LLVMValueRef crowd_mask(const Emitter *e, const Crowd *crowd) {
    LLVMValueRef masks[MOST_LANES];
    for (int piece = 0; piece < crowd->count; piece++)
        masks[piece] = get(e, crowd->masks[piece]).ref;
    return concatenate(e, masks, crowd->count);
}

Term choose_in_crowd(Emitter *e, const Crowd *crowd, Term yes, Term no) {
    LLVMValueRef chosen[MOST_LANES];
    for (int piece = 0; piece < crowd->count; piece++)
        chosen[piece] =
            choose(e, get(e, crowd->masks[piece]), piece_of(e, crowd, yes, piece), piece_of(e, crowd, no, piece)).ref;
    return varying(yes.type, concatenate(e, chosen, crowd->count));
}

Term thin_crowd(Emitter *e, const Crowd *crowd, Term condition) {
    Term any = {0};
    for (int piece = 0; piece < crowd->count; piece++) {
        Term stays = binary(e, OP_AND, get(e, crowd->masks[piece]), piece_of(e, crowd, condition, piece));
        set(e, crowd->masks[piece], stays);
        any = piece ? binary(e, OP_OR, any, stays) : stays;
    }
    return any_lane(e, any.ref);
}
