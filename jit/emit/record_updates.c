// Updates that follow one another and set every member of one record, such as both parts of a complex number. The last
// of them stores the whole record, in each lane.
#include "jit/emit/body.h"

#include "lib/analysis/small.h"

enum { MOST_MEMBERS = 4, MOST_NODES_BETWEEN = 64 };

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

static bool continues(const Node *earlier, const Node *later) {
    Values one = permute_index(earlier), other = permute_index(later);
    return permute_targets(later).items[0] == earlier->results.items[0] && member_of(later) == member_of(earlier) + 1 &&
           values_equal(values_slice(one, 0, one.count - 1), values_slice(other, 0, other.count - 1));
}

// The nearest update before or after the node at `*position`, if only arithmetic lies between them. Moves to it.
static const Node *neighbour(Nodes nodes, int *position, int direction) {
    for (int passed = 0; passed < MOST_NODES_BETWEEN; passed++) {
        *position += direction;
        if (*position < 0 || *position >= nodes.count)
            break;
        if (!is_scalar_op(nodes.items[*position]->op))
            return member_update(nodes.items[*position]);
    }
    return NULL;
}

// Fills in the updates of all the members, of which `kernel` makes one, or returns false.
static bool find_updates(const Node *kernel, const Node **updates, int count) {
    Nodes nodes = kernel->parent->nodes;
    int position = 0, own = (int)member_of(member_update(kernel));
    while (nodes.items[position] != kernel)
        position++;
    updates[own] = member_update(kernel);
    for (int member = own - 1, at = position; member >= 0; member--)
        if (!(updates[member] = neighbour(nodes, &at, -1)) || !continues(updates[member], updates[member + 1]))
            return false;
    for (int member = own + 1, at = position; member < count; member++)
        if (!(updates[member] = neighbour(nodes, &at, 1)) || !continues(updates[member - 1], updates[member]))
            return false;
    return true;
}

bool emit_record_update(Emitter *e, const Node *kernel) {
    const Node *update = e->lanes > 1 ? member_update(kernel) : NULL, *updates[MOST_MEMBERS];
    if (!update)
        return false;
    const Value *result = update->results.items[0];
    View *view = e->views[permute_targets(update).items[0]->id];
    int count = adjacent_members(view, result, 1);
    bool is_record = count > 1 && count <= MOST_MEMBERS && member_of(update) >= 0 && member_of(update) < count;
    if (!is_record || !find_updates(kernel, updates, count) || !take_shortcut(e, SWITCH_SHORT_ROWS))
        return false;
    e->views[result->id] = view;
    if (member_of(update) < count - 1)
        return true;
    Term members[MOST_MEMBERS];
    for (int member = 0; member < count; member++)
        members[member] = term_of(e, sink_values(updates[member]).items[0]);
    Address first = address_of(e, view, terms_of(e, permute_index(updates[0])));
    if (are_adjacent_rows(first, count))
        prefetch_next_trips(e, kernel, first);
    store_records(e, first, members, count);
    return true;
}
