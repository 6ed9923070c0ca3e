// Updates that follow one another and set every member of one record, such as both parts of a complex number, or of a
// few records that lie side by side. The last of them stores all, in each lane.
#include "jit/emit/body.h"

#include "lib/analysis/small.h"

#include <stdlib.h>

enum { MOST_MEMBERS = 4, MOST_UPDATES = 16, MOST_NODES_BETWEEN = 64 };

// The PERMUTE of a kernel that does nothing but set one element, whose last coordinate is constant; or NULL.
static const Node *member_update(const Node *kernel) {
    bool is_single = kernel->op == OP_KERNEL && !kernel_sizes(kernel).count && kernel->body->nodes.count == 1;
    const Node *update = is_single ? kernel->body->nodes.items[0] : NULL;
    if (!update || update->op != OP_PERMUTE || update->body || update->results.count != 1)
        return NULL;
    bool is_member = record_axes(update->results.items[0], permute_index(update));
    return is_member && is_integer(sink_keep(update), true) ? update : NULL;
}

static int64_t member_of(const Node *update) {
    return constant_of(values_last(permute_index(update))).i;
}

// Updates of an array whose records have this many members.
typedef struct UpdateChain {
    Nodes nodes; // of their region
    int members;
    bool crosses_records;
} UpdateChain;

static bool continues(const UpdateChain *chain, const Node *earlier, const Node *later) {
    int64_t distance;
    if (permute_targets(later).items[0] != earlier->results.items[0] ||
        !records_lie_apart(permute_index(earlier), permute_index(later), 1, &distance))
        return false;
    if (distance == 0)
        return member_of(later) == member_of(earlier) + 1;
    return chain->crosses_records && distance == 1 && member_of(earlier) == chain->members - 1 && member_of(later) == 0;
}

// Whether it cannot tell that a store before it has been put off.
static bool lets_stores_pass(const Node *node) {
    if (node->op != OP_READ)
        return is_scalar_op(node->op);
    const Value *array = operand(node, 0);
    return !made_by(array, OP_PERMUTE) || array->region != node->parent;
}

// Moves to the update that comes just before or after the one at `*position`, if the later continues the earlier.
static bool follow(const UpdateChain *chain, int *position, int direction) {
    Nodes nodes = chain->nodes;
    const Node *own = member_update(nodes.items[*position]);
    for (int at = *position + direction; at >= 0 && at < nodes.count && abs(at - *position) <= MOST_NODES_BETWEEN;
         at += direction) {
        if (lets_stores_pass(nodes.items[at]))
            continue;
        const Node *other = member_update(nodes.items[at]);
        if (!other || !(direction > 0 ? continues(chain, own, other) : continues(chain, other, own)))
            return false;
        *position = at;
        return true;
    }
    return false;
}

// Fills in the updates of whole records that are stored together with the one that `kernel` makes, and returns their
// number, which may be 0. Every update of a chain cuts it in the same places.
static int find_updates(const UpdateChain *chain, const Node *kernel, const Node **updates) {
    int position = 0, own = 0, count = 0;
    while (chain->nodes.items[position] != kernel)
        position++;
    for (int at = position; follow(chain, &at, -1);)
        own++;
    int skipped = (int)(own - member_of(member_update(kernel))) % chain->members; // the end of a record, at the start
    int most = MOST_UPDATES / chain->members * chain->members;
    if (skipped < 0)
        return 0;
    own = (own - skipped) % most;
    for (int back = 0; back < own; back++)
        follow(chain, &position, -1);
    do
        updates[count++] = member_update(chain->nodes.items[position]);
    while (count < most && follow(chain, &position, 1));
    count -= count % chain->members;
    return own < count ? count : 0;
}

bool emit_record_update(Emitter *e, const Node *kernel) {
    const Node *update = e->lanes > 1 ? member_update(kernel) : NULL, *updates[MOST_UPDATES];
    if (!update)
        return false;
    const Value *result = update->results.items[0];
    View *view = e->views[permute_targets(update).items[0]->id];
    UpdateChain chain = {kernel->parent->nodes, adjacent_members(view, result, 1)};
    chain.crosses_records = are_records_packed(view, 1, chain.members);
    bool is_record =
        chain.members > 1 && chain.members <= MOST_MEMBERS && (uint64_t)member_of(update) < (uint64_t)chain.members;
    int count = is_record ? find_updates(&chain, kernel, updates) : 0;
    if (!count || !take_shortcut(e, SWITCH_SHORT_ROWS))
        return false;
    e->views[result->id] = view;
    if (update != updates[count - 1])
        return true;
    Term members[MOST_UPDATES];
    for (int member = 0; member < count; member++)
        members[member] = term_of(e, sink_values(updates[member]).items[0]);
    Address first = address_of(e, view, terms_of(e, permute_index(updates[0])));
    store_records(e, first, members, count);
    return true;
}
