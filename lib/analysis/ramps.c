#include "lib/analysis/ramps.h"

static bool is_clip(const Summand *s) {
    bool bounds = made_by(s->value, OP_MIN) || made_by(s->value, OP_MAX) || made_by(s->value, OP_CLAMP);
    return bounds && (s->factor == 1 || s->factor == -1);
}

// The position of the form's clip, or its count if it has none; or -1 if anything but that and the counter moves.
static int find_clip(const Affine *form, const Value *counter, const Region *scope) {
    int found = form->count;
    for (int at = 0; at < form->count; at++) {
        const Summand *s = &form->summands[at];
        if (is_invariant(s->value, scope) && (!s->scale || is_invariant(s->scale, scope)))
            continue;
        bool is_the_counter = s->value == counter && (s->factor == 1 || s->factor == -1);
        if (s->scale || !(is_the_counter || (is_clip(s) && found == form->count)))
            return -1;
        found = is_the_counter ? found : at;
    }
    return found;
}

// Replaces the clip at `at` by its operand that rises. The other must leave the form invariant.
static bool open_clip(Ramp *ramp, int at, const Region *scope) {
    Summand clip = ramp->unclipped.summands[at];
    Affine ways[2];
    for (int side = 0; side < 2; side++) {
        Affine chosen = affine_of(operand(clip.value->node, side), scope);
        ways[side] = affine_without(ramp->unclipped, at);
        if (!add_affine(&ways[side], clip.factor, &chosen))
            return false;
    }
    int rising = is_invariant_form(&ways[0], scope);
    if (!is_invariant_form(&ways[!rising], scope) || (rising && made_by(clip.value, OP_CLAMP)))
        return false;
    ramp->clips[ramp->clip_count++] = (Clip){clip.value, rising};
    ramp->unclipped = ways[rising];
    return true;
}

bool find_ramp(Affine form, const Value *counter, const Region *scope, Ramp *ramp) {
    *ramp = (Ramp){form, form};
    for (int at; (at = find_clip(&ramp->unclipped, counter, scope)) != ramp->unclipped.count;)
        if (at < 0 || ramp->clip_count == MOST_CLIPS || !open_clip(ramp, at, scope))
            return false;
    return find_summand(&ramp->unclipped, counter) >= 0;
}
