// A copy of a kernel's slice that does nothing but tell the exchange which rows it wants.
//
// A row may depend on a ghost that has not come yet, as in x[p[p[i]]]. So each value has a flag that says whether it is
// *sound*. Only scalar operations, which cannot fail, ever see a value that is not. Each round of inspection gets
// further, and the first that wants nothing new has seen just what the kernel will.
#include "lib/blocks/splitter.h"

typedef struct Inspector {
    Splitter *s;
    Builder *b;
    Slice slice;
    Value **sound; // by old value; NULL if it always is
    Value **held;  // by old READ: whether its row is at hand
} Inspector;

// The progress through one region.
typedef struct Trail {
    Value *guard;  // the kernel is known to get this far
    Value *misses; // how many rows were not at hand
} Trail;

static Value *both(const Inspector *in, Value *flag, Value *other) {
    return other ? ir_binary(in->b, OP_AND, flag, other) : flag;
}

static Value *all_sound(const Inspector *in, Value *flag, Values values) {
    EACH (value, values)
        flag = both(in, flag, in->sound[value->id]);
    return flag;
}

static void set_sound(const Inspector *in, Values values, Value *flag) {
    EACH (value, values)
        in->sound[value->id] = flag;
}

static void add_misses(const Inspector *in, Trail *trail, Value *misses) {
    trail->misses = ir_binary(in->b, OP_ADD, trail->misses, misses);
}

// A row that is out of range is never read, since a check or a branch comes first.
static Value *want_row(const Inspector *in, Trail *trail, const GhostList *list, Values old_index) {
    Builder *b = in->b;
    Value *row = ghost_number(in->s, list, copies_of(&in->s->r, old_index));
    Value *is_ghost =
        both(in, ir_unary(b, OP_NOT, is_own_row(in->s, list, row)), ir_binary(b, OP_INSIDE, row, list->length));
    Value *place = want_ghost(in->s, list, row, all_sound(in, both(in, trail->guard, is_ghost), old_index));
    Value *is_missing = ir_binary(b, OP_LT, place, ir_index(b, 0));
    add_misses(in, trail, ir_cast(b, PLICA_I64, is_missing));
    return all_sound(in, both(in, trail->guard, ir_unary(b, OP_NOT, is_missing)), old_index);
}

// The flag of an earlier node that has the same ghost, or NULL.
static Value *shared_flag(const Inspector *in, const Node *node) {
    const Survey *survey = in->s->survey;
    EACH (other, intake_of(in->s)->listed)
        if (values_equal(ghost_index(survey, other), ghost_index(survey, node)) && in->held[other->id] &&
            list_for(in->s, other) == list_for(in->s, node))
            return in->held[other->id];
    return NULL;
}

static void want_rows(const Inspector *in, Trail *trail, Values made) {
    const Survey *survey = in->s->survey;
    EACH (node, intake_of(in->s)->listed) {
        if (values_find(made, last_coordinate(survey, node)) < 0)
            continue;
        Value *held = shared_flag(in, node);
        in->held[node->id] = held ? held : want_row(in, trail, list_for(in->s, node), ghost_index(survey, node));
    }
}

// ---- Values that are needed ----

typedef struct Readiness {
    const Inspector *in;
    const Node *outer;
    Value *flag;
} Readiness;

static void require_row(const Node *node, void *state) {
    Readiness *r = state;
    if (node->op != OP_READ || fetch_of(r->in->s, node) != FETCH_GHOSTS)
        return;
    if (last_coordinate(r->in->s->survey, node)->region->depth <= r->outer->parent->depth)
        r->flag = both(r->in, r->flag, r->in->held[node->id]);
}

// Copies the node as the kernel will run it, if all that it uses is sound and at hand.
static void compute(const Inspector *in, Trail *trail, const Node *node, Value *inner_misses) {
    Builder *b = in->b;
    Rewriter *r = &in->s->r;
    Values results = results_of(b->arena, node), used = free_values(&in->s->finder, node);
    if (is_scalar_op(node->op) || node->op == OP_DIM) {
        copy_node(r, node);
        set_sound(in, results, all_sound(in, ir_bool(b, true), used));
        return;
    }
    Readiness ready = {in, node, all_sound(in, trail->guard, used)};
    walk_node(node, require_row, &ready);
    ready.flag = both(in, ready.flag, ir_binary(b, OP_EQ, inner_misses, ir_index(b, 0)));
    Node *branch = is_integer(ready.flag, true) ? NULL : ir_begin_if(b, ready.flag);
    rewrite_node(r, node);
    if (branch) {
        Values made = copies_of(r, results);
        ir_else(b, branch);
        set_copies(r, results, ir_end_if(b, branch, made, placeholders_like(b, made)));
    }
    set_sound(in, results, ready.flag);
    if (node->op == OP_CHECK)
        trail->guard = ready.flag;
}

// ---- Regions in which rows are worked out ----

static Value *enter(const Inspector *in, const Node *node, Value *guard);

static void inspect_node(const Inspector *in, Trail *trail, const Node *node) {
    bool is_entered = in->slice.entered[node->id];
    Value *inner_misses = is_entered ? enter(in, node, trail->guard) : ir_index(in->b, 0);
    add_misses(in, trail, inner_misses);
    in->b->site = node->site;
    if (!in->slice.computed[node->id])
        return;
    compute(in, trail, node, inner_misses);
    want_rows(in, trail, results_of(in->b->arena, node));
}

static Trail begin_trail(const Inspector *in, const Region *region, Value *guard) {
    Trail trail = {guard, ir_index(in->b, 0)};
    want_rows(in, &trail, region->parameters);
    return trail;
}

static Value *inspect_region(const Inspector *in, const Region *region, Value *guard) {
    Trail trail = begin_trail(in, region, guard);
    EACH (node, region->nodes)
        inspect_node(in, &trail, node);
    return trail.misses;
}

static Value *inspect_branch(const Inspector *in, const Node *node, Value *guard) {
    guard = all_sound(in, guard, node->operands);
    Node *branch = ir_begin_if(in->b, copy_of(&in->s->r, operand(node, 0)));
    Value *yes = inspect_region(in, node->body, guard);
    ir_else(in->b, branch);
    return ir_end_if(in->b, branch, VALUES(yes), VALUES(inspect_region(in, node->otherwise, guard))).items[0];
}

// Ends a new `kernel` over the elements of an old one, for which it has that `index`.
static Value *inspect_elements(const Inspector *in, const Node *old, Node *kernel, Values index) {
    Builder *b = in->b;
    set_copies(&in->s->r, old->body->parameters, index);
    Value *misses = inspect_region(in, old->body, ir_bool(b, true));
    ir_resume(b, kernel->parent);
    Region *add = ir_begin_operator(b, VALUES(misses));
    ir_end_operator(b, add, VALUES(ir_apply(b, OP_ADD, add->parameters)));
    ir_resume(b, kernel->body);
    misses = ir_fold(b, VALUES(misses), VALUES(ir_index(b, 0)), add, (Traits){.whole = true}).items[0];
    ir_end_kernel(b, kernel);
    return misses;
}

static Value *inspect_kernel(const Inspector *in, const Node *old, Value *guard) {
    Builder *b = in->b;
    Node *branch = ir_begin_if(b, all_sound(in, guard, kernel_sizes(old)));
    Node *kernel = ir_begin_kernel(b, copies_of(&in->s->r, kernel_sizes(old)), NULL);
    Value *misses = inspect_elements(in, old, kernel, kernel->body->parameters);
    return ir_end_if(b, branch, VALUES(misses), VALUES(ir_index(b, 0))).items[0];
}

// Of these values, one for each field of the loop's state: the copy of each that is needed, and its flag.
static Values flagged_state(const Inspector *in, const Node *loop, Values values) {
    Values state = {0};
    EACH (value, values) {
        if (!in->slice.needed[loop_state(loop).items[value_at]->id])
            continue;
        Value *flag = all_sound(in, ir_bool(in->b, true), VALUES(value));
        state = values_join(in->b->arena, state, VALUES(copy_of(&in->s->r, value), flag));
    }
    return state;
}

static void take_state(const Inspector *in, const Node *loop, Values state) {
    EACH (value, loop_state(loop)) {
        if (!in->slice.needed[value->id])
            continue;
        set_copies(&in->s->r, VALUES(value), state);
        in->sound[value->id] = state.items[1];
        state = values_from(state, 2);
    }
}

// A WHILE finishes the trip on which its test fails, with nothing left to do, so that the misses of that trip count.
static Value *inspect_loop(const Inspector *in, const Node *old, Value *guard) {
    Builder *b = in->b;
    Rewriter *r = &in->s->r;
    Value *zero = ir_index(b, 0), *going = all_sound(in, guard, values_slice(old->operands, 0, old->op == OP_FOR));
    Values initial = values_join(b->arena, VALUES(zero, going), flagged_state(in, old, loop_initial(old)));
    Value *count = old->op == OP_FOR ? ir_select(b, going, copy_of(r, operand(old, 0)), zero) : NULL;
    Node *loop = ir_begin_loop(b, count, initial, NULL);
    if (count)
        set_copies(r, values_slice(old->body->parameters, 0, 1), loop->body->parameters);
    else
        ir_test(b, loop_state(loop).items[1]);
    take_state(in, old, values_from(loop_state(loop), 2));
    Trail trail = begin_trail(in, old->body, ir_bool(b, true));
    EACH (node, old->body->nodes) {
        if (node->op == OP_TEST)
            going = trail.guard =
                all_sound(in, both(in, trail.guard, copy_of(r, operand(node, 0))), VALUES(operand(node, 0)));
        inspect_node(in, &trail, node);
    }
    add_misses(in, &trail, loop_state(loop).items[0]);
    Values next = values_join(b->arena, VALUES(trail.misses, going), flagged_state(in, old, old->body->yields));
    return ir_end_loop(b, loop, next).items[0];
}

static Value *enter(const Inspector *in, const Node *node, Value *guard) {
    if (node->op == OP_IF)
        return inspect_branch(in, node, guard);
    return (node->op == OP_KERNEL ? inspect_kernel : inspect_loop)(in, node, guard);
}

Value *inspect_piece(Splitter *s) {
    Builder *b = &s->r.b;
    const Function *function = s->survey->function;
    Inspector in = {s, b, s->survey->slice, NEW_ARRAY(b->arena, Value *, function->value_count),
                    NEW_ARRAY(b->arena, Value *, function->node_count)};
    Values sizes = piece_sizes(s);
    Node *kernel = ir_begin_kernel(b, sizes.count ? sizes : VALUES(ir_index(b, 1)), NULL);
    return inspect_elements(&in, s->piece->kernel, kernel, piece_index(s));
}
