// The same operation on each field of a tuple.
#include "jit/emit/operators.h"

Term *pick_each(Emitter *e, const Term *low, const Term *high, int width, int first, int step) {
    Term *picked = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++) {
        LLVMValueRef ref = e->lanes == 1
                               ? LLVMBuildExtractElement(e->builder, low[field].ref, int32(e, first), "")
                               : pick_lanes(e, low[field].ref, high ? high[field].ref : NULL, e->lanes, first, step);
        picked[field] = (Term){ref, low[field].type, e->lanes > 1, 0};
    }
    return picked;
}

const Term *shuffle_each(Emitter *e, const Term *low, const Term *high, int width, const int *lanes) {
    if (e->lanes == 1)
        return pick_each(e, low, high, width, lanes[0], 1);
    Term *terms = NEW_ARRAY(e->arena, Term, width);
    for (int at = 0; at < width; at++)
        terms[at] = varying(low[at].type, shuffle_terms(e, low[at], high ? &high[at] : NULL, lanes));
    return terms;
}

Term *as_vectors(Emitter *e, const Term *terms, int width) {
    Term *vectors = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++)
        vectors[field] = varying(terms[field].type, vector_of(e, terms[field]));
    return vectors;
}

Term *choose_each(Emitter *e, Term condition, const Term *yes, const Term *no, int width) {
    Term *chosen = NEW_ARRAY(e->arena, Term, width);
    for (int field = 0; field < width; field++)
        chosen[field] = choose(e, condition, yes[field], no[field]);
    return chosen;
}
