#include "lib/analysis/box.h"

// The kernel's only sink, if that overwrites a different place for every element.
static const Node *lone_update(const Node *kernel) {
    const Node *update = NULL;
    EACH (node, kernel->body->nodes) {
        if (!is_collective(node))
            continue;
        if (update || node->op != OP_PERMUTE)
            return NULL;
        update = node;
    }
    bool overwrites_all = update && !update->body && is_integer(sink_keep(update), true);
    return overwrites_all && update->traits.distinct ? update : NULL;
}

bool is_single_write(const Node *permute) {
    const Node *kernel = permute->parent->owner;
    return !kernel_sizes(kernel).count && kernel->body->nodes.count == 1 && lone_update(kernel);
}

// Returns false if the coordinate is not invariants plus at most one of the kernel's indices.
static bool find_side(const Node *kernel, Affine coordinate, BoxSide *side) {
    *side = (BoxSide){coordinate};
    EACH (counter, kernel->body->parameters) {
        int at = find_summand(&coordinate, counter);
        if (at >= 0)
            *side = (BoxSide){affine_without(coordinate, at), counter};
    }
    return is_invariant_form(&side->start, kernel->body);
}

const Node *box_update(const Node *kernel, Box *box) {
    const Node *update = kernel->op == OP_KERNEL ? lone_update(kernel) : NULL;
    if (!update)
        return NULL;
    int counters = 0;
    EACH (coordinate, permute_index(update)) {
        BoxSide *side = &box->sides[coordinate_at];
        if (!find_side(kernel, affine_of(coordinate, kernel->body), side))
            return NULL;
        if (side->counter && side->counter->position != counters++)
            return NULL;
    }
    return counters == kernel_sizes(kernel).count ? update : NULL;
}

// ---- Reads of the target ----

typedef enum Overlap {
    MAY_OVERLAP,
    SAME_PLACE, // each element has the same coordinate on both sides
    DISJOINT,   // no two elements have
} Overlap;

// A counter is never negative and is below 2^63, so no sum here can wrap round to meet the other side.
static Overlap compare_sides(const BoxSide *one, const BoxSide *other) {
    Range ahead = constant_difference(&one->start, &other->start);
    if ((ahead.high < 0 && !one->counter) || (ahead.low > 0 && !other->counter))
        return DISJOINT;
    int axis = one->counter ? one->counter->position : -1, other_axis = other->counter ? other->counter->position : -1;
    return is_near_zero(ahead, 0) && axis == other_axis ? SAME_PLACE : MAY_OVERLAP;
}

static bool read_spares_box(const Node *reader, Access read, const Box *box) {
    bool is_same = true;
    for (int axis = 0; axis < read.index.count; axis++) {
        BoxSide side;
        Overlap overlap =
            find_side(reader, read.forms[axis], &side) ? compare_sides(&side, &box->sides[axis]) : MAY_OVERLAP;
        if (overlap == DISJOINT)
            return true;
        is_same &= overlap == SAME_PLACE;
    }
    return is_same;
}

bool spares_box(const Accesses *reader, const Value *target, const Box *box) {
    int updates = 0;
    EACH (access, reader->list) {
        updates += is_update_of(access, target);
        if (is_read_of(access, target) && !read_spares_box(reader->kernel, access, box))
            return false;
    }
    return updates <= 1 && values_find(reader->whole, target) < 0;
}
