// Sibling fusion. Kernels over one index space become one when the later reads what the earlier stores only at its own
// index. That gives several folds one pass, puts a map on the output of a scan, and computes a shared producer once.
#include "lib/opt/passes.h"

#include "lib/analysis/access.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// How far back a kernel looks for a partner, and how large a merged one may grow.
enum { WINDOW = 256, MOST_NODES = 2000, MOST_SINKS = 32 };

// A node of a region, with the kernels that have joined it.
typedef struct Group {
    Nodes members;
    Values uses;
    Accesses accesses; // of the first member, if that is a kernel
    Sinks sinks;
    int nodes;
    bool guards;  // it holds a CHECK, on which what follows may rely
    bool barrier; // no kernel moves across it
    bool waits;   // during a search: it must stay after the partner
    bool open;    // during the rewrite: its members are being copied
} Group;

typedef LIST(Group *) Groups;

typedef struct Merger {
    Rewriter r;
    Arena *arena;
    Switches *switches;
    FreeFinder finder;
    Group **groups; // by node
} Merger;

static Group *new_group(Merger *m, Node *node) {
    Group *group = m->groups[node->id] = NEW(m->arena, Group);
    Weight weight = weigh_node(node);
    PUSH(m->arena, group->members, node);
    group->uses = free_values(&m->finder, node);
    group->sinks = node->op == OP_KERNEL ? sinks_of(node) : (Sinks){0};
    group->accesses = node->op == OP_KERNEL ? list_accesses(m->arena, node) : (Accesses){0};
    group->nodes = weight.nodes;
    group->guards = node->op != OP_KERNEL && weight.checks;
    // Moving a reader past an update would make the update a copy.
    group->barrier = node->op == OP_TEST || weight.externs || group->sinks.permutes ||
                     ((node->op == OP_IF || is_loop(node)) && weight.arrays);
    return group;
}

// The group of `region` that makes `value`, or NULL.
static const Group *maker(const Merger *m, const Value *value, const Region *region) {
    if (!value->node || value->region != region)
        return NULL;
    return m->groups[is_sink(value->node) ? value->node->parent->owner->id : value->node->id];
}

static bool carries(Sinks sinks) {
    return sinks.scans || sinks.compacts;
}

static bool folds(Sinks sinks) {
    return sinks.folds_whole || sinks.folds_rows;
}

// A kernel has one skeleton, and what precedes a SCAN or COMPACT in it runs twice.
static bool skeletons_agree(Sinks first, Sinks second) {
    if (first.permutes || first.count + second.count > MOST_SINKS)
        return false;
    if (second.permutes)
        return first.scans && !carries(second) && second.collides && !second.tears;
    if (carries(first) || carries(second))
        return !folds(first) && !folds(second) && !first.stores_arrays && !(first.scans && carries(second)) &&
               !(first.compacts && second.scans);
    return !(first.folds_whole && second.folds_rows) && !(first.folds_rows && second.folds_whole);
}

static bool reads_target(const Group *reader, const Node *kernel) {
    EACH (node, kernel->body->nodes)
        EACH (target, node->op == OP_PERMUTE ? permute_targets(node) : NO_VALUES)
            if (values_find(reader->uses, target) >= 0)
                return true;
    return false;
}

static bool could_pair(const Group *first, const Group *second) {
    const Node *a = first->members.items[0], *b = second->members.items[0];
    return a->op == OP_KERNEL && values_equal(a->operands, b->operands) && !a->traits.segmented &&
           !b->traits.segmented && first->nodes + second->nodes <= MOST_NODES &&
           skeletons_agree(first->sinks, second->sinks) && !reads_target(first, b);
}

static bool can_forward(const Value *value, const Accesses *reader) {
    return made_by(value, OP_STORE) && value->rank == kernel_sizes(reader->kernel).count && value->rank &&
           !value->node->traits.kept && reads_in_step(reader, value);
}

// Whether `group` must stay after `partner`, given which of the groups between them must.
static bool must_wait(const Merger *m, const Group *group, const Group *partner, bool guarded, bool may_forward) {
    const Node *node = group->members.items[0];
    if (guarded && !is_scalar_op(node->op))
        return true;
    EACH (value, group->uses) {
        const Group *source = maker(m, value, node->parent);
        if (source == partner ? !(may_forward && can_forward(value, &group->accesses)) : source && source->waits)
            return true;
    }
    return false;
}

static void join(Merger *m, Group *partner, const Group *group) {
    Node *kernel = group->members.items[0];
    PUSH(m->arena, partner->members, kernel);
    EACH (value, group->uses)
        PUSH(m->arena, partner->uses, value);
    partner->nodes += group->nodes;
    partner->barrier |= group->barrier;
    partner->sinks = add_sinks(partner->sinks, kernel);
    m->groups[kernel->id] = partner;
}

// Moves the partner, which is first in `groups`, behind those that need not wait for it.
static void sink_partner(Groups groups) {
    for (int at = 1, partner = 0; at < groups.count; at++) {
        Group *group = groups.items[at];
        if (group->waits)
            continue;
        for (int place = at; place > partner; place--)
            groups.items[place] = groups.items[place - 1];
        groups.items[partner++] = group;
    }
}

// Tries to join `group` to the first of `groups`, which are the latest of its region.
static bool try_partner(Merger *m, Groups groups, const Group *group) {
    Group *partner = groups.items[0];
    bool guarded = false;
    EACH (between, groups) {
        between->waits = between != partner && must_wait(m, between, partner, guarded, false);
        guarded |= between->waits && between->guards;
    }
    bool joins = !must_wait(m, group, partner, guarded, true) && take_switch(m->switches, SWITCH_FUSE_SIBLINGS);
    if (joins) {
        join(m, partner, group);
        sink_partner(groups);
    }
    EACH (between, groups)
        between->waits = false;
    return joins;
}

static bool find_partner(Merger *m, Groups groups, const Group *group) {
    int tries = 0;
    EACH_REVERSED (earlier, groups) {
        if (earlier->barrier || earlier_at < groups.count - WINDOW || tries == 4)
            break;
        if (!could_pair(earlier, group))
            continue;
        if (try_partner(m, (Groups){groups.items + earlier_at, groups.count - earlier_at, 0}, group))
            return true;
        tries++;
    }
    return false;
}

// Reorders `region` in place, leaving in it only the first member of each group.
static void group_region(Merger *m, Region *region) {
    if (!region || !weigh_region(region).kernels)
        return;
    Groups groups = {0};
    EACH (node, region->nodes) {
        Group *group = new_group(m, node);
        if (node->op != OP_KERNEL || !find_partner(m, groups, group))
            PUSH(m->arena, groups, group);
    }
    EACH (node, region->nodes) {
        group_region(m, node->body);
        group_region(m, node->otherwise);
    }
    EACH (group, groups)
        region->nodes.items[group_at] = group->members.items[0];
    region->nodes.count = groups.count;
}

// ---- The rewrite ----

static void copy_members(Merger *m, Group *group) {
    Node *kernel = ir_begin_kernel(&m->r.b, copies_of(&m->r, kernel_sizes(group->members.items[0])), NULL);
    group->open = true;
    EACH (member, group->members)
        copy_region(&m->r, member->body, kernel->body->parameters);
    group->open = false;
    ir_end_kernel(&m->r.b, kernel);
}

static bool merge_node(Rewriter *r, const Node *node) {
    Merger *m = (Merger *)r;
    if (node->op == OP_KERNEL && m->groups[node->id]->members.count > 1) {
        copy_members(m, m->groups[node->id]);
        return true;
    }
    const Value *array = node->op == OP_READ ? operand(node, 0) : NULL;
    if (!array || !made_by(array, OP_STORE) || !maker(m, array, array->region)->open)
        return false;
    set_copies(r, node->results, VALUES(copy_of(r, operand(array->node, array->position))));
    return true;
}

Function *fuse_siblings(Arena *arena, Function *function) {
    Merger m = {
        .r.hook = merge_node, .arena = arena, .switches = function->switches, .finder = free_finder(arena, function)};
    m.groups = NEW_ARRAY(arena, Group *, function->node_count);
    group_region(&m, function->body);
    return rewrite(&m.r, arena, function);
}
