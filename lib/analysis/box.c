#include "lib/analysis/box.h"

#include "lib/analysis/measure.h"

static const Node *lone_update(const Node *kernel) {
    const Node *update = NULL;
    EACH (node, kernel->body->nodes) {
        if (is_collective(node) && (update || node->op != OP_PERMUTE))
            return NULL;
        update = node->op == OP_PERMUTE ? node : update;
    }
    return update && update->traits.distinct && !update->body && is_integer(sink_keep(update), true) ? update : NULL;
}

static bool is_counter_of(const Node *kernel, const Value *value) {
    return !value->node && value->region == kernel->body;
}

// Returns false if the coordinate has another form.
static bool take_apart(const Node *kernel, const Value *coordinate, const Value **start, const Value **counter) {
    *start = is_within(coordinate, kernel->body) ? NULL : coordinate;
    *counter = is_counter_of(kernel, coordinate) ? coordinate : NULL;
    for (int side = 0; side < 2 && !*start && made_by(coordinate, OP_ADD); side++) {
        const Value *term = operand(coordinate->node, side), *other = operand(coordinate->node, !side);
        if (is_counter_of(kernel, term) && !is_within(other, kernel->body))
            *counter = term, *start = other;
    }
    return *start || *counter;
}

const Node *box_update(const Node *kernel, Box *box) {
    const Node *update = kernel->op == OP_KERNEL ? lone_update(kernel) : NULL;
    int counters = 0;
    EACH (coordinate, update ? permute_index(update) : NO_VALUES) {
        const Value **counter = &box->counters[coordinate_at];
        if (!take_apart(kernel, coordinate, &box->starts[coordinate_at], counter) ||
            (*counter && (*counter)->position != counters++))
            return NULL;
    }
    return update && counters == kernel_sizes(kernel).count ? update : NULL;
}

// ---- Reads of the target ----

// `*start` without its constant term, which is returned.
static int64_t split_start(const Value **start) {
    const Value *term = *start && made_by(*start, OP_ADD) ? operand((*start)->node, 1) : *start;
    if (!term || !is_constant(term) || term->range.low < INT32_MIN || term->range.low > INT32_MAX)
        return 0;
    *start = term == *start ? NULL : operand((*start)->node, 0);
    return term->range.low;
}

typedef enum Relation { UNKNOWN, SAME, APART } Relation;

static Relation relate(const Node *reader, const Value *coordinate, const Value *box_start, const Value *box_counter) {
    const Value *start, *counter;
    if (!take_apart(reader, coordinate, &start, &counter))
        return UNKNOWN;
    int64_t ahead = split_start(&start) - split_start(&box_start);
    if (start != box_start)
        return UNKNOWN;
    if (counter && box_counter)
        return !ahead && counter->position == box_counter->position ? SAME : UNKNOWN;
    if (ahead < 0 ? !counter : ahead > 0 && !box_counter)
        return APART;
    return !counter && !box_counter ? SAME : UNKNOWN;
}

typedef struct Inspection {
    const Node *reader;
    const Value *target;
    const Box *box;
    int harmless; // uses
} Inspection;

static void inspect(const Node *node, void *state) {
    Inspection *i = state;
    if (node->op == OP_PERMUTE && node->parent == i->reader->body)
        i->harmless += values_find(permute_targets(node), i->target) >= 0;
    if (node->op != OP_READ || operand(node, 0) != i->target)
        return;
    bool same = true, apart = false;
    EACH (coordinate, read_index(node)) {
        Relation relation =
            relate(i->reader, coordinate, i->box->starts[coordinate_at], i->box->counters[coordinate_at]);
        same &= relation == SAME;
        apart |= relation == APART;
    }
    i->harmless += same || apart;
}

bool spares_box(const Node *reader, const Value *target, const Box *box) {
    Inspection i = {reader, target, box};
    walk_region(reader->body, inspect, &i);
    return i.harmless == count_uses(reader, target);
}
