// Chooses the axis along which a kernel is cut, and how each of its reads comes by the rows of other blocks.
#include "lib/blocks/survey.h"

#include "lib/base/numbers.h"

typedef struct Reading {
    Surveyor *s;
    const Node *kernel;
    Intake *intake;
} Reading;

// ---- What it uses ----

static void need_whole(const Reading *r, Values values) {
    EACH (value, values)
        if (is_cut(r->s->survey, value) && !is_within(value, r->kernel->body) &&
            values_find(r->intake->wholes, value) < 0)
            PUSH(r->s->arena, r->intake->wholes, value);
}

// An operator also runs outside its kernel, on the shares of other blocks.
static bool is_in_operator(const Node *kernel, const Node *node) {
    for (const Node *owner = node->parent->owner; owner != kernel; owner = owner->parent->owner)
        if (is_collective(owner))
            return true;
    return false;
}

static void note_use(const Node *node, void *state) {
    const Reading *r = state;
    if (node->op == OP_READ && is_cut(r->s->survey, operand(node, 0)))
        PUSH(r->s->arena, r->intake->reads, (Node *)node);
    bool takes_elements = node->op == OP_READ ? !is_in_operator(r->kernel, node)
                                              : node->op == OP_PERMUTE && node->parent == r->kernel->body;
    if (!takes_elements)
        need_whole(r, node->operands);
    need_whole(r, node->body ? node->body->yields : NO_VALUES);
    need_whole(r, node->otherwise ? node->otherwise->yields : NO_VALUES);
}

static bool is_read_from_whole(const Reading *r, const Node *read) {
    return values_find(r->intake->wholes, operand(read, 0)) >= 0;
}

// ---- The axis ----

// Whether the kernel's results would still be whole, or cut along their first axis.
static bool may_cut_along(const Reading *r, int axis) {
    if (axis == 0)
        return true;
    if (r->kernel->traits.segmented)
        return false;
    EACH (node, r->kernel->body->nodes) {
        if (!is_collective(node) || node->op == OP_PERMUTE)
            continue;
        bool is_share =
            node->op == OP_FOLD && is_cut_across(node, axis) && !is_cut(r->s->survey, node->results.items[0]);
        bool has_seed_for_columns = node->op == OP_SCAN && is_cut_across(node, axis) && sink_seeds(node).count;
        if ((is_sink(node) && !is_share) || has_seed_for_columns)
            return false;
    }
    return true;
}

// The first axis of the kernel that a read's row changes along, or 0.
static int leading_axis(const Node *kernel, const Node *read) {
    uint64_t counters = dependence_of(row_touched(read), kernel->body).counters;
    int axis = counters ? __builtin_ctzll(counters) : 0;
    return axis < kernel_sizes(kernel).count ? axis : 0;
}

static bool makes_cut_rows(const Reading *r) {
    Value *offsets = kernel_offsets(r->kernel);
    bool found = offsets && kernel_sizes(r->kernel).count == 1 && is_cut(r->s->survey, offsets);
    EACH (node, r->kernel->body->nodes)
        found |= is_sink(node) && node->op != OP_PERMUTE && is_cut(r->s->survey, node->results.items[0]);
    return found;
}

// The best axis is one that needs only halos. A kernel that reads no more than some fixed rows need not be cut at all.
static int choose_axis(const Reading *r) {
    int near = MAX_RANK, far = UNCUT;
    if (!kernel_sizes(r->kernel).count)
        return UNCUT;
    EACH (read, r->intake->reads) {
        if (is_read_from_whole(r, read) || is_invariant(row_touched(read), r->kernel->body))
            continue;
        int axis = read_reach(r->kernel, read).axis, leading = leading_axis(r->kernel, read);
        if (axis != UNCUT && axis < near && may_cut_along(r, axis))
            near = axis;
        if (far == UNCUT)
            far = may_cut_along(r, leading) ? leading : 0;
    }
    if (near < MAX_RANK)
        return near;
    return far == UNCUT && makes_cut_rows(r) ? 0 : far;
}

// ---- The fetches ----

// A list has whole rows, so a box is better wherever it has only this block's share of some axis.
static bool suits_box(const Reading *r, const Node *read, int axis) {
    const Region *body = r->kernel->body;
    EACH (coordinate, read_index(read)) {
        bool follows_block = axis != UNCUT && dependence_of(coordinate, body).counters >> axis & 1;
        if ((coordinate_at == 0 || follows_block) && has_bounds(r->s->arena, r->kernel, axis, coordinate, &(Values){0}))
            return true;
    }
    return false;
}

void survey_reads(Surveyor *s, const Node *kernel) {
    Survey *survey = s->survey;
    Reading r = {s, kernel, &survey->intakes[kernel->id]};
    r.intake->reads.count = r.intake->wholes.count = 0;
    walk_region(kernel->body, note_use, &r);
    if (kernel->traits.segmented && kernel_sizes(kernel).count > 1)
        need_whole(&r, VALUES(kernel_offsets(kernel)));
    Reach all = {choose_axis(&r)};
    EACH (read, r.intake->reads) {
        Reach reach = read_reach(kernel, read);
        Fetch *fetch = &survey->fetches[read->id];
        if (is_read_from_whole(&r, read)) {
            *fetch = FETCH_WHOLE;
        } else if (reach.axis == UNCUT || reach.axis != all.axis) {
            *fetch = suits_box(&r, read, all.axis) ? FETCH_BOX : FETCH_GHOSTS;
        } else {
            *fetch = FETCH_HALO;
            all = (Reach){all.axis, (int)larger(all.rows, reach.rows), all.wraps || reach.wraps};
        }
    }
    survey->reaches[kernel->id] = all;
    s->burdens += r.intake->wholes.count;
}
