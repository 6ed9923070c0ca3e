// Where a loop tests several registers of floats, each register has a mask of its own. LLVM would otherwise pack the
// masks into one, and take that apart again, on every trip.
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

static Term piece_of(const Emitter *e, const LoopMasks *staying, Term term, int piece) {
    int width = e->lanes / staying->count;
    return varying(term.type, pick_lanes(e, vector_of(e, term), NULL, width, piece * width, 1));
}

LoopMasks new_loop_masks(Emitter *e, const Value *condition) {
    Type type = condition ? compared_floats(condition, 0) : PLICA_BOOL;
    bool splits = has_mask_registers(e) && type_in(type, FLOATS) && register_count(e, type) > 1;
    LoopMasks staying = {.count = splits && take_shortcut(e, SWITCH_LOOP_MASKS) ? register_count(e, type) : 1};
    staying.masks = NEW_ARRAY(e->arena, Variable, staying.count);
    Term active = varying(PLICA_BOOL, mask_where(e, truth(e, true)));
    for (int piece = 0; piece < staying.count; piece++) {
        Term mask = piece_of(e, &staying, active, piece);
        staying.masks[piece] = variable_in_lanes(e, mask, e->lanes / staying.count);
    }
    return staying;
}

LLVMValueRef whole_mask(const Emitter *e, const LoopMasks *staying) {
    LLVMValueRef masks[MOST_LANES];
    for (int piece = 0; piece < staying->count; piece++)
        masks[piece] = get(e, staying->masks[piece]).ref;
    return concatenate(e, masks, staying->count);
}

Term choose_by_masks(Emitter *e, const LoopMasks *staying, Term yes, Term no) {
    LLVMValueRef chosen[MOST_LANES];
    for (int piece = 0; piece < staying->count; piece++)
        chosen[piece] =
            choose(e, get(e, staying->masks[piece]), piece_of(e, staying, yes, piece), piece_of(e, staying, no, piece))
                .ref;
    return varying(yes.type, concatenate(e, chosen, staying->count));
}

Term keep_lanes(Emitter *e, const LoopMasks *staying, Term condition) {
    Term any = {0};
    for (int piece = 0; piece < staying->count; piece++) {
        Term stays = binary(e, OP_AND, get(e, staying->masks[piece]), piece_of(e, staying, condition, piece));
        set(e, staying->masks[piece], stays);
        any = piece ? binary(e, OP_OR, any, stays) : stays;
    }
    return any_lane(e, any.ref);
}
