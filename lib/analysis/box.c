#include "lib/analysis/box.h"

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

bool overwrites_box(const Node *sink, Box *box) {
    if (!overwrites_distinctly(sink))
        return false;
    const Node *kernel = sink->parent->owner;
    int counters = 0;
    EACH (coordinate, permute_index(sink)) {
        BoxSide *side = &box->sides[coordinate_at];
        if (!find_side(kernel, affine_of(coordinate, kernel->body), side))
            return false;
        if (side->counter && side->counter->position != counters++)
            return false;
    }
    return counters == kernel_sizes(kernel).count;
}

bool updates_boxes(const Node *kernel) {
    Box box;
    int updates = 0;
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_PERMUTE && !overwrites_box(node, &box))
            return false;
        updates += node->op == OP_PERMUTE;
    }
    return updates;
}

const Node *lone_update(const Node *kernel) {
    const Node *update = NULL;
    EACH (node, kernel->op == OP_KERNEL ? kernel->body->nodes : (Nodes){0}) {
        if (is_collective(node) && update)
            return NULL;
        update = is_collective(node) ? node : update;
    }
    return update && overwrites_distinctly(update) ? update : NULL;
}

const Node *box_update(const Node *kernel, Box *box) {
    const Node *update = lone_update(kernel);
    return update && overwrites_box(update, box) ? update : NULL;
}

bool is_single_write(const Node *permute) {
    const Node *kernel = permute->parent->owner;
    return !kernel_sizes(kernel).count && kernel->body->nodes.count == 1 && overwrites_box(permute, &(Box){0});
}

// ---- Reads of the target ----

// A counter is never negative and is below 2^63, so no sum here can wrap round to meet the other side.
static Overlap compare_sides(const BoxSide *one, const BoxSide *other) {
    Range ahead = constant_difference(&one->start, &other->start);
    if ((ahead.high < 0 && !one->counter) || (ahead.low > 0 && !other->counter))
        return DISJOINT;
    int axis = one->counter ? one->counter->position : -1, other_axis = other->counter ? other->counter->position : -1;
    if (axis != other_axis)
        return MAY_OVERLAP;
    if (is_near_zero(ahead, 0))
        return SAME_PLACE;
    return axis < 0 ? SAME_OR_DISJOINT : MAY_OVERLAP;
}

Overlap overlap_with_box(const Node *reader, Access read, const Box *box) {
    Overlap all = SAME_PLACE;
    for (int axis = 0; axis < read.index.count; axis++) {
        BoxSide side;
        Overlap overlap =
            find_side(reader, read.forms[axis], &side) ? compare_sides(&side, &box->sides[axis]) : MAY_OVERLAP;
        if (overlap == DISJOINT)
            return DISJOINT;
        all = overlap == SAME_PLACE || all == MAY_OVERLAP ? all : overlap;
    }
    return all;
}

bool spares_box(const Accesses *reader, const Value *target, const Box *box) {
    int updates = 0;
    EACH (access, reader->list) {
        updates += is_update_of(access, target);
        if (is_read_of(access, target) && overlap_with_box(reader->kernel, access, box) == MAY_OVERLAP)
            return false;
    }
    return updates <= 1 && values_find(reader->whole, target) < 0;
}

// ---- Slices with steps ----

// The coordinates start + step * counter.
typedef struct SteppedSide {
    BoxSide side;
    int64_t step;
} SteppedSide;

static bool find_stepped_side(const Node *kernel, Affine coordinate, SteppedSide *found) {
    found->step = 0;
    for (Summand *s = coordinate.summands; s < coordinate.summands + coordinate.count; s++) {
        if (found->step || s->scale || own_axis(kernel, s->value) < 0)
            continue;
        found->step = s->factor;
        s->factor = 1;
    }
    return find_side(kernel, coordinate, &found->side) && found->step >= 0 && found->step <= INT32_MAX;
}

// Both indices are in range, so neither has wrapped round.
static bool spares_others(const Node *reader, Access read, const Node *update) {
    const Node *writer = update->parent->owner;
    bool is_own_place = true;
    EACH (coordinate, permute_index(update)) {
        SteppedSide from, to;
        bool are_alike = find_stepped_side(reader, read.forms[coordinate_at], &from) &&
                         find_stepped_side(writer, affine_of(coordinate, writer->body), &to) && from.step == to.step;
        Range ahead = are_alike ? constant_difference(&from.side.start, &to.side.start) : ANY_INDEX;
        if (!is_near_zero(ahead, INT32_MAX)) {
            is_own_place = false;
            continue;
        }
        if (to.step ? ahead.low % to.step : ahead.low)
            return true;
        is_own_place &= !ahead.low && (!to.step || from.side.counter->position == to.side.counter->position);
    }
    return is_own_place;
}

bool overwrites_distinctly(const Node *sink) {
    return sink->op == OP_PERMUTE && !sink->body && sink->traits.distinct && is_integer(sink_keep(sink), true);
}

bool spares_update(const Accesses *reader, const Value *target, const Node *update) {
    Box box;
    if (overwrites_box(update, &box))
        return spares_box(reader, target, &box);
    int updates = 0;
    EACH (access, reader->list) {
        updates += is_update_of(access, target);
        if (is_read_of(access, target) && !spares_others(reader->kernel, access, update))
            return false;
    }
    return overwrites_distinctly(update) && updates <= 1 && values_find(reader->whole, target) < 0;
}
