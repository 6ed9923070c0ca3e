// Finds the reads that take records side by side, as a loop along a row of complex numbers does once it is written out.
#include "jit/emit/memory.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/small.h"

enum { MOST_RECORDS = 8, MOST_NODES_APART = 256 };

// A read relies on the checks before it, and need not be reached after a loop or its test.
static bool lets_loads_pass(const Node *node) {
    Weight weight = weigh_node(node);
    return !weight.checks && !weight.loops && node->op != OP_TEST;
}

// A bit for each record, from `place` before that of `own`, which is read on that side of it.
static unsigned neighbours_read(const Node *own, int axes, int place, int direction) {
    Nodes nodes = own->parent->nodes;
    unsigned records = 0;
    int position = 0;
    while (nodes.items[position] != own)
        position++;
    for (int passed = 0; passed < MOST_NODES_APART; passed++) {
        position += direction;
        if (position < 0 || position >= nodes.count || !lets_loads_pass(nodes.items[position]))
            break;
        const Node *other = nodes.items[position];
        int64_t distance;
        bool is_neighbour = other->op == OP_READ && operand(other, 0) == operand(own, 0) &&
                            records_lie_apart(read_index(own), read_index(other), axes, &distance);
        if (is_neighbour && distance >= -place && distance < MOST_RECORDS - place)
            records |= 1U << (place + distance);
    }
    return records;
}

RecordRun find_record_run(const Node *read, int axes) {
    const Value *coordinate = read_index(read).items[read_index(read).count - 1 - axes];
    if (read->parent->owner->op != OP_FOR || coordinate->region != read->parent)
        return (RecordRun){1};
    bool is_later = made_by(coordinate, OP_ADD) && is_constant(right_of(coordinate)) &&
                    constant_of(right_of(coordinate)).u < MOST_RECORDS;
    int place = is_later ? (int)constant_of(right_of(coordinate)).i : 0;
    unsigned records = 1U << place | neighbours_read(read, axes, place, -1) | neighbours_read(read, axes, place, 1);
    int count = __builtin_ctz(~records);
    return place < count ? (RecordRun){count, place} : (RecordRun){1};
}
