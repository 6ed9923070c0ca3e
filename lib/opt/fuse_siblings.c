// Sibling fusion. Kernels over one index space become one when the later reads what the earlier stores only at its own
// index. That gives several folds one pass, puts a map on the output of a scan, and computes a shared producer once.
//
// A last round lets updates of boxes join in, where each can still be made in place.
#include "lib/opt/passes.h"

#include "lib/analysis/box.h"
#include "lib/analysis/combiners.h"
#include "lib/analysis/contraction.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

enum {
    WINDOW = 256,      // groups, that a kernel looks back over for a partner
    MOST_TRIES = 4,    // partners that one kernel tries
    MOST_NODES = 2000, // in a fused kernel
    MOST_SINKS = 32,   // results of a fused kernel
};

// A node of a region, with the kernels that have joined it.
typedef struct Group {
    Nodes members;
    Values uses;       // the free values of all members
    Accesses accesses; // of the first member, if that is a kernel
    Sinks sinks;
    int nodes;
    bool contracts;  // a member looks like a contraction
    bool is_product; // one is known to be, and is a step of the plan
    bool guards;     // it holds a CHECK, on which what follows may rely
    bool barrier;    // no kernel moves across it
    bool waits;      // during a search: it must stay after the partner
    bool open;       // during the rewrite: its members are being copied
} Group;

typedef LIST(Group *) Groups;

typedef struct SiblingFuser {
    Rewriter r;
    Arena *arena;
    Switches *switches;
    FreeFinder finder;
    Group **groups; // by node
    bool takes_updates, for_gpu;
} SiblingFuser;

static Group *new_group(SiblingFuser *f, Node *node) {
    Group *group = f->groups[node->id] = NEW(f->arena, Group);
    Weight weight = weigh_node(node);
    PUSH(f->arena, group->members, node);
    group->uses = free_values(&f->finder, node);
    group->sinks = node->op == OP_KERNEL ? sinks_of(node) : (Sinks){0};
    group->accesses = node->op == OP_KERNEL ? list_accesses(f->arena, node) : (Accesses){0};
    group->nodes = weight.nodes;
    group->contracts = node->op == OP_KERNEL && likeness_to_contraction(node) != UNLIKE_CONTRACTION;
    group->is_product =
        group->contracts && !enclosing_kernel(node->parent) && likeness_to_contraction(node) == KNOWN_CONTRACTION;
    group->guards = node->op != OP_KERNEL && weight.checks;
    // Moving a reader past an update would make the update a copy.
    bool may_update = group->sinks.permutes || ((node->op == OP_IF || is_loop(node)) && weight.arrays);
    group->barrier = may_update || node->op == OP_TEST || weight.externs || node->traits.prints;
    return group;
}

// The group of `region` that makes `value`, or NULL.
static const Group *maker(const SiblingFuser *f, const Value *value, const Region *region) {
    if (!value->node || value->region != region)
        return NULL;
    return f->groups[is_sink(value->node) ? value->node->parent->owner->id : value->node->id];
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
    if (second.permutes) {
        bool is_plain_scatter = second.collides && !second.tears && !carries(second);
        return first.scans && is_plain_scatter;
    }
    if (carries(first) || carries(second)) {
        bool follows_scan = first.scans && carries(second), scans_after_filter = first.compacts && second.scans;
        bool has_fold = folds(first) || folds(second);
        return !has_fold && !first.stores_arrays && !follows_scan && !scans_after_filter;
    }
    return !(first.folds_whole && second.folds_rows) && !(first.folds_rows && second.folds_whole);
}

// ---- Updates of boxes ----

// Whether the kernel goes over each element just once, and could not run faster for being without an update.
static bool suits_updates(const Node *kernel) {
    bool suits = kernel_sizes(kernel).count && !weigh_region(kernel->body).kernels;
    EACH (node, kernel->body->nodes) {
        bool is_plain_fold = node->op == OP_FOLD && node->traits.whole && is_known_operator(node->body);
        bool is_plain_store = node->op == OP_STORE && !store_inner_sizes(node).count;
        suits &= !is_collective(node) || is_plain_fold || is_plain_store || overwrites_box(node, &(Box){0});
    }
    return suits;
}

// Whether `update` could still be made in place beside `other`, which is another member of its fused kernel.
static bool is_undisturbed(const Node *update, const Accesses *other) {
    Box box;
    overwrites_box(update, &box);
    EACH (target, permute_targets(update))
        if (!only_reads(other, target) || !spares_box(other, target, &box))
            return false;
    return true;
}

static bool leaves_updates_in_place(const SiblingFuser *f, const Group *updater, const Group *other) {
    EACH (kernel, updater->members)
        EACH (node, kernel->body->nodes)
            EACH (member, node->op == OP_PERMUTE ? other->members : (Nodes){0}) {
                Accesses accesses = list_accesses(f->arena, member);
                if (!is_undisturbed(node, &accesses))
                    return false;
            }
    return true;
}

static bool updates_agree(const SiblingFuser *f, const Group *first, const Group *second) {
    bool suits = first->sinks.count + second->sinks.count <= MOST_SINKS && suits_updates(second->members.items[0]);
    EACH (member, first->members)
        suits = suits && suits_updates(member);
    return suits && leaves_updates_in_place(f, first, second) && leaves_updates_in_place(f, second, first);
}

// Whether each read of an update's result finds either the element's own new value or an old one.
static bool can_forward_update(const Value *array, const Accesses *reader) {
    Box box;
    bool can = overwrites_box(array->node, &box) && only_reads(reader, array);
    EACH (access, reader->list) {
        Overlap overlap = can && is_read_of(access, array) ? overlap_with_box(reader->kernel, access, &box) : DISJOINT;
        can &= overlap == SAME_PLACE || overlap == DISJOINT;
    }
    return can;
}

// ---- Finding partners ----

static bool reads_target(const Group *reader, const Node *kernel) {
    EACH (node, kernel->body->nodes)
        EACH (target, node->op == OP_PERMUTE ? permute_targets(node) : NO_VALUES)
            if (values_find(reader->uses, target) >= 0)
                return true;
    return false;
}

// A GPU has tiles only for a product that is a plain map.
static bool would_lose_tiles(const SiblingFuser *f, const Group *product, const Group *other) {
    if (f->for_gpu && product->is_product && folds(other->sinks))
        return true;
    return product->contracts && !takes_any_tiles(other->sinks);
}

static bool could_pair(const SiblingFuser *f, const Group *first, const Group *second) {
    const Node *a = first->members.items[0], *b = second->members.items[0];
    bool same_space = a->op == OP_KERNEL && values_equal(a->operands, b->operands);
    bool is_segmented = a->traits.segmented || b->traits.segmented;
    bool prints = a->traits.prints || b->traits.prints;
    if (!same_space || is_segmented || prints || first->nodes + second->nodes > MOST_NODES)
        return false;
    if (would_lose_tiles(f, first, second) || would_lose_tiles(f, second, first))
        return false;
    if (f->takes_updates)
        return (first->sinks.permutes || second->sinks.permutes) && updates_agree(f, first, second);
    return skeletons_agree(first->sinks, second->sinks) && !reads_target(first, b);
}

// Whether the reader, once fused with the kernel that stores `array`, could use the stored values without reading them.
static bool can_forward(const Value *array, const Accesses *reader) {
    if (made_by(array, OP_PERMUTE))
        return can_forward_update(array, reader);
    bool has_same_rank = array->rank && array->rank == kernel_sizes(reader->kernel).count;
    bool may_vanish = made_by(array, OP_STORE) && !array->node->traits.kept;
    return has_same_rank && may_vanish && reads_in_step(reader, array);
}

// Whether `group` must stay after `partner`, given which of the groups between them must.
static bool must_wait(const SiblingFuser *f, const Group *group, const Group *partner, bool guarded, bool may_forward) {
    const Node *node = group->members.items[0];
    if (guarded && !is_scalar_op(node->op))
        return true;
    EACH (value, group->uses) {
        const Group *source = maker(f, value, node->parent);
        if (source == partner ? !(may_forward && can_forward(value, &group->accesses)) : source && source->waits)
            return true;
    }
    return false;
}

static void join(SiblingFuser *f, Group *partner, const Group *group) {
    Node *kernel = group->members.items[0];
    PUSH(f->arena, partner->members, kernel);
    EACH (value, group->uses)
        PUSH(f->arena, partner->uses, value);
    partner->nodes += group->nodes;
    partner->contracts |= group->contracts;
    partner->is_product |= group->is_product;
    partner->barrier |= group->barrier;
    partner->sinks = add_sinks(partner->sinks, kernel);
    f->groups[kernel->id] = partner;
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
static bool try_partner(SiblingFuser *f, Groups groups, const Group *group) {
    Group *partner = groups.items[0];
    bool guarded = false, is_overtaken = false;
    EACH (between, groups) {
        between->waits = between != partner && must_wait(f, between, partner, guarded, false);
        guarded |= between->waits && between->guards;
        // An update that went ahead of a reader of its target would have to copy that.
        is_overtaken |= between->waits && reads_target(between, group->members.items[0]);
    }
    bool joins = !is_overtaken && !must_wait(f, group, partner, guarded, true) &&
                 take_switch(f->switches, f->takes_updates ? SWITCH_FUSE_UPDATES : SWITCH_FUSE_SIBLINGS);
    if (joins) {
        join(f, partner, group);
        sink_partner(groups);
    }
    EACH (between, groups)
        between->waits = false;
    return joins;
}

static bool find_partner(SiblingFuser *f, Groups groups, const Group *group) {
    int tries = 0;
    EACH_REVERSED (earlier, groups) {
        if (earlier_at < groups.count - WINDOW || tries == MOST_TRIES)
            break;
        bool is_candidate = could_pair(f, earlier, group);
        if (is_candidate && try_partner(f, (Groups){groups.items + earlier_at, groups.count - earlier_at, 0}, group))
            return true;
        if (earlier->barrier)
            break;
        tries += is_candidate;
    }
    return false;
}

// Reorders `region` in place, leaving in it only the first member of each group.
static void group_region(SiblingFuser *f, Region *region) {
    if (!region || !weigh_region(region).kernels)
        return;
    Groups groups = {0};
    EACH (node, region->nodes) {
        Group *group = new_group(f, node);
        if (node->op != OP_KERNEL || !find_partner(f, groups, group))
            PUSH(f->arena, groups, group);
    }
    EACH (node, region->nodes) {
        group_region(f, node->body);
        group_region(f, node->otherwise);
    }
    EACH (group, groups)
        region->nodes.items[group_at] = group->members.items[0];
    region->nodes.count = groups.count;
}

// ---- The rewrite ----

static void copy_members(SiblingFuser *f, Group *group) {
    Node *kernel = ir_begin_kernel(&f->r.b, copies_of(&f->r, kernel_sizes(group->members.items[0])), NULL);
    group->open = true;
    EACH (member, group->members)
        copy_region(&f->r, member->body, kernel->body->parameters);
    group->open = false;
    ir_end_kernel(&f->r.b, kernel);
}

// What `read` would find in `array`, which an earlier member of the same fused kernel makes.
static Value *forwarded_element(Rewriter *r, const Node *read, const Value *array) {
    const Node *sink = array->node, *reader = read->parent->owner;
    if (sink->op == OP_PERMUTE) {
        Box box;
        Affine forms[MAX_RANK];
        while (reader->parent != array->region)
            reader = reader->parent->owner;
        EACH (coordinate, read_index(read))
            forms[coordinate_at] = affine_of(coordinate, reader->body);
        overwrites_box(sink, &box);
        if (overlap_with_box(reader, (Access){read, array, read_index(read), forms}, &box) == DISJOINT)
            return ir_read(&r->b, copy_of(r, permute_targets(sink).items[array->position]),
                           copies_of(r, read_index(read)));
    }
    return copy_of(r, operand(sink, array->position));
}

static bool fuse_node(Rewriter *r, const Node *node) {
    SiblingFuser *f = (SiblingFuser *)r;
    if (node->op == OP_KERNEL && f->groups[node->id]->members.count > 1) {
        copy_members(f, f->groups[node->id]);
        return true;
    }
    const Value *array = node->op == OP_READ ? operand(node, 0) : NULL;
    bool is_sink_result = array && (made_by(array, OP_STORE) || made_by(array, OP_PERMUTE));
    if (!is_sink_result || !maker(f, array, array->region)->open)
        return false;
    set_copies(r, node->results, VALUES(forwarded_element(r, node, array)));
    return true;
}

static Function *fuse(Arena *arena, Function *function, bool takes_updates) {
    SiblingFuser f = {
        .r.hook = fuse_node, .arena = arena, .switches = function->switches, .finder = free_finder(arena, function)};
    f.takes_updates = takes_updates;
    f.for_gpu = function->for_gpu;
    f.groups = NEW_ARRAY(arena, Group *, function->node_count);
    group_region(&f, function->body);
    return rewrite(&f.r, arena, function);
}

Function *fuse_siblings(Arena *arena, Function *function) {
    return fuse(arena, function, false);
}

Function *fuse_sibling_updates(Arena *arena, Function *function) {
    return fuse(arena, function, true);
}
