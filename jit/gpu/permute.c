// Permutes and scatters whose indices may collide:
//
//     one field          atomic(target[index], value), or a loop of compare-and-swap
//     a tuple of sums    the same for each field
//     a small target     the same on the block's copy in shared memory, which is merged at the end
//     any other tuple    for (done = false; !done;) if (try_lock(index)) { update; unlock; done = true; }
//     a scatter of rows  P1: atomic_max(winner[index], i);   P2: if (winner[index] == i) target[index] = value;
//
// A lock is released in the branch that took it, so the lanes of a warp never wait for one of their own that cannot
// run. Those who lose a lock or a swap try again, which takes quadratic time under contention. So the lanes that have
// one place first combine their values (warp aggregation), and whoever loses a lock sleeps for longer each time.
#include "jit/gpu/traversal.h"
#include "jit/skeleton/update.h"

enum { SHORTEST_PAUSE = 64, LONGEST_PAUSE = 1 << 15 }; // nanoseconds

static bool adds_floats(const Node *permute, Type type) {
    return type_in(type, FLOATS) && is_known_operator(permute->body) && field_operator(permute->body, 0) == OP_ADD;
}

// The hardware's f32 addition flushes subnormals, which can only show when the value itself is tiny.
static void add_or_update_atomically(Emitter *e, const Node *permute, Address target, Term value) {
    if (!adds_floats(permute, value.type)) {
        update_atomically(e, (Update){permute, 1, &target, &value});
        return;
    }
    Branch tiny = rarely_begin(e, value.type == PLICA_F64
                                      ? truth(e, false)
                                      : binary(e, OP_LT, unary(e, OP_ABS, value), real(e, PLICA_F32, 0x1p-100)));
    update_atomically(e, (Update){permute, 1, &target, &value});
    if_else(e, &tiny);
    atomic_at(e, LLVMAtomicRMWBinOpFAdd, row_at(e, value.type, target.base), integer(e, 0), value);
    if_end(e, tiny);
}

static void update_field(Emitter *e, const Node *permute, Address target, Term value) {
    if (permute->results.count == 1)
        add_or_update_atomically(e, permute, target, value);
    else
        atomic_at(e, type_in(value.type, FLOATS) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd,
                  row_at(e, value.type, target.base), integer(e, 0), value);
}

// In shared memory a 64-bit addition is a loop of compare-and-swap, which takes quadratic time under contention.
static void add_by_words(Emitter *e, Address target, Term value) {
    const View *words = row_at(e, PLICA_U32, target.base);
    Term low = nth_word(e, value, 0), before = atomic_at(e, LLVMAtomicRMWBinOpAdd, words, integer(e, 0), low);
    Term carry = cast_term(e, PLICA_U32, binary(e, OP_LT, binary(e, OP_ADD, before, low), before));
    atomic_at(e, LLVMAtomicRMWBinOpAdd, words, integer(e, 1), binary(e, OP_ADD, nth_word(e, value, 1), carry));
}

static void back_off(Emitter *e, Variable pause) {
    instruction(e, 0, "nanosleep.u32 $0;", "r", REFS(get(e, pause).ref));
    set(e, pause, with(e, OP_MIN, with(e, OP_MUL, get(e, pause), 2), LONGEST_PAUSE));
}

static void update_under_lock(Gpu *gpu, const Node *permute, Address *targets, Term *values) {
    Emitter *e = &gpu->e;
    const View *locks = row_at(e, PLICA_I32, GRID_POINTER(gpu, locks));
    Term lock = lock_number(e, targets[0]), open = constant(e, PLICA_I32, (Scalar){0});
    Variable pause = variable(e, constant(e, PLICA_U32, (Scalar){.u = SHORTEST_PAUSE}), false);
    Cycle wait = cycle_begin(e);
    Term won = with(e, OP_EQ, atomic_at(e, LLVMAtomicRMWBinOpXchg, locks, lock, with(e, OP_ADD, open, 1)), 0);
    Branch held = if_begin(e, won);
    fence(e);
    update_plainly(e, (Update){permute, permute->results.count, targets, values});
    fence(e);
    atomic_at(e, LLVMAtomicRMWBinOpXchg, locks, lock, open);
    if_end(e, held);
    // The compiler must not see that the loop ends just when the branch was taken, or it moves the branch out.
    Term done = instruction(e, PLICA_U32, "mov.u32 $0, $1;", "=r,r", REFS(cast_term(e, PLICA_U32, won).ref));
    continue_if(e, with(e, OP_EQ, done, 0), wait.exit);
    back_off(e, pause);
    poll_stop(e);
    cycle_end(e, wait);
}

static Term flat_position(Emitter *e, const Term *index, const Term *sizes, int rank) {
    Term position = integer(e, 0);
    for (int axis = 0; axis < rank; axis++)
        position = binary(e, OP_ADD, binary(e, OP_MUL, position, sizes[axis]), index[axis]);
    return position;
}

// The latest element wins each place, and so one row wins all of its places.
static void update_if_latest(Traversal *t, const Node *permute, Address *targets, Term *values) {
    Emitter *e = t->e;
    const View *winners = row_at(e, PLICA_I64, GRID_POINTER(t->gpu, winners)), *view = targets->view;
    Term place = flat_position(e, terms_of(e, permute_index(permute)), view->sizes, view->rank);
    Term own = flat_position(e, current_index(t->e, t->kernel), terms_of(e, kernel_sizes(t->kernel->node)), t->rank);
    if (t->phase == PHASE_REDUCE) {
        atomic_at(e, LLVMAtomicRMWBinOpMax, winners, place, own);
        return;
    }
    Branch latest = if_begin(e, binary(e, OP_EQ, load_at(e, winners, place), own));
    update_plainly(e, (Update){permute, permute->results.count, targets, values});
    if_end(e, latest);
}

static void update_copy(Emitter *e, const Node *permute, View *const *copy, const View *target, const Term *values) {
    Term place = flat_position(e, terms_of(e, permute_index(permute)), target->sizes, target->rank);
    for (int field = 0; field < permute->results.count; field++) {
        Term value = cast_term(e, copy[field]->type, values[field]);
        bool is_wide_integer = type_in(value.type, INTEGERS) && word_count(value.type) == 2;
        if (is_wide_integer && field_operator(permute->body, field) == OP_ADD)
            add_by_words(e, address_of(e, copy[field], &place), value);
        else
            update_field(e, permute, address_of(e, copy[field], &place), value);
    }
}

static void update(Traversal *t, const Node *permute, Address *targets, Term *values) {
    Emitter *e = t->e;
    bool single = permute->results.count == 1;
    if (permute->traits.rows)
        update_if_latest(t, permute, targets, values);
    else if (permute->traits.distinct || (single && !permute->body))
        update_plainly(e, (Update){permute, permute->results.count, targets, values});
    else if (is_outermost(t) && t->gpu->private_copy)
        update_copy(e, permute, t->gpu->private_copy, targets->view, values);
    else if (updates_fields_apart(permute))
        for (int field = 0; field < permute->results.count; field++)
            update_field(e, permute, targets[field], values[field]);
    else
        update_under_lock(t->gpu, permute, targets, values);
}

static bool may_try_again(const Node *permute) {
    if (permute->traits.rows || permute->traits.distinct)
        return false;
    if (permute->results.count > 1)
        return !updates_fields_apart(permute);
    if (!is_known_operator(permute->body))
        return permute->body;
    Type type = permute->results.items[0]->type;
    bool is_plain_integer =
        type_in(type, INTEGERS) && type_size(type) >= 4 && field_operator(permute->body, 0) != OP_MUL;
    return !is_plain_integer && !adds_floats(permute, type);
}

// The first of the `peers` gets the combination of all their values.
static void combine_peers(Emitter *e, const Node *permute, Term peers, Term *values) {
    int width = permute->results.count;
    Term *own = NEW_ARRAY(e->arena, Term, width), *next = NEW_ARRAY(e->arena, Term, width);
    Variable *total = NEW_ARRAY(e->arena, Variable, width);
    for (int field = 0; field < width; field++)
        total[field] = variable(e, values[field], false);
    Variable left = variable(e, peers, false);
    Cycle cycle = cycle_begin(e);
    set(e, left, binary(e, OP_AND, get(e, left), with(e, OP_SUB, get(e, left), 1)));
    continue_if(e, with(e, OP_NE, get(e, left), 0), cycle.exit);
    for (int field = 0; field < width; field++) {
        next[field] = from_peer(e, peers, values[field], unary(e, OP_CTZ, get(e, left)));
        own[field] = get(e, total[field]);
    }
    Term leads = with(e, OP_EQ, lanes_before(e, peers), 0);
    const Term *combined = emit_combine(e, permute->body, own, next, leads);
    for (int field = 0; field < width; field++)
        set(e, total[field], combined[field]);
    cycle_end(e, cycle);
    for (int field = 0; field < width; field++)
        values[field] = get(e, total[field]);
}

static void update_together(Traversal *t, const Node *permute, Address *targets, Term *values) {
    Emitter *e = t->e;
    Term peers = lanes_with(e, targets->base);
    if (permute->body)
        combine_peers(e, permute, peers, values);
    Branch leader = if_begin(e, with(e, OP_EQ, lanes_before(e, peers), 0));
    update(t, permute, targets, values);
    if_end(e, leader);
}

void emit_gpu_permute(Traversal *t, const Node *permute) {
    Emitter *e = t->e;
    Branch kept = if_begin(e, term_of(e, sink_keep(permute)));
    Update found = find_update(e, permute);
    (may_try_again(permute) ? update_together : update)(t, permute, found.targets, found.values);
    if_end(e, kept);
}

// ---- The block's copy ----

static const View *target_of(const Gpu *gpu, int field) {
    return gpu->e.views[gpu->e.root->permute->results.items[field]->id];
}

static Term place_count(Gpu *gpu) {
    return view_elements(&gpu->e, target_of(gpu, 0));
}

static Loop places_begin(Gpu *gpu) {
    Emitter *e = &gpu->e;
    return stride_begin(e, team_in_block(e, TEAM_THREAD), place_count(gpu), teams_per_block(e, TEAM_THREAD));
}

void begin_private_copy(Gpu *gpu) {
    Emitter *e = &gpu->e;
    const Node *permute = gpu->e.root->permute;
    if (gpu->e.schedule->strategy != STRATEGY_PRIVATE)
        return;
    gpu->private_copy = NEW_ARRAY(e->arena, View *, permute->results.count);
    Term pairs = with(e, OP_SHR, with(e, OP_ADD, place_count(gpu), 1), 1);
    for (int field = 0; field < permute->results.count; field++) {
        Type type = private_type(permute, field);
        Term start = with(e, OP_MUL, pairs, private_pair_bytes(permute, field));
        gpu->private_copy[field] = row_at(e, type, address_of(e, shared_row(e, PLICA_U8, 0), &start).base);
        Loop places = places_begin(gpu);
        store_at(e, gpu->private_copy[field], places.index,
                 constant(e, type, scalar_identity(field_operator(permute->body, field), type)));
        loop_end(e, places);
    }
    barrier(e, TEAM_BLOCK);
}

void merge_private_copy(Gpu *gpu) {
    Emitter *e = &gpu->e;
    const Node *permute = gpu->e.root->permute;
    if (!gpu->private_copy)
        return;
    barrier(e, TEAM_BLOCK);
    Loop places = places_begin(gpu);
    for (int field = 0; field < permute->results.count; field++) {
        const View *target = row_at(e, target_of(gpu, field)->type, target_of(gpu, field)->data);
        Term value = cast_term(e, target->type, load_at(e, gpu->private_copy[field], places.index));
        update_field(e, permute, address_of(e, target, &places.index), value);
    }
    loop_end(e, places);
}
