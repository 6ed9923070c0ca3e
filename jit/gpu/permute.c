// Permutes and scatters whose indices may collide:
//
//     one field          atomic(target[index], value), or a loop of compare-and-swap
//     a tuple of sums    the same for each field
//     any other tuple    lock(index); update; unlock(index);
//     a small target     the same on the block's copy in shared memory, which is merged at the end
//     a large target     the same in several launches, each of which leaves out the places beyond its window
//     a scatter of rows  P1: atomic_max(winner[index], i);   P2: if (winner[index] == i) target[index] = value;
//
// Those who lose a lock or a swap try again, which takes quadratic time under contention. So the lanes that have one
// place first combine their values (warp aggregation).
#include "jit/gpu/permute.h"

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

void update_field(Emitter *e, const Node *permute, Address target, Term value) {
    if (permute->results.count == 1)
        add_or_update_atomically(e, permute, target, value);
    else
        atomic_at(e, type_in(value.type, FLOATS) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd,
                  row_at(e, value.type, target.base), integer(e, 0), value);
}

Term flat_position(Emitter *e, const Term *index, const Term *sizes, int rank) {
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

void update_shared_target(Gpu *gpu, Update update, Rivals rivals) {
    Emitter *e = &gpu->e;
    if (updates_fields_apart(update.permute)) {
        for (int field = 0; field < update.width; field++)
            update_field(e, update.permute, update.targets[field], update.values[field]);
        return;
    }
    HeldLock lock =
        lock_begin(e, row_at(e, PLICA_I32, GRID_POINTER(gpu, locks)), lock_number(e, update.targets[0]), rivals);
    update_plainly(e, update);
    lock_end(e, lock, PLACE_EMPTY);
}

static void update(Traversal *t, const Node *permute, Address *targets, Term *values) {
    Emitter *e = t->e;
    bool single = permute->results.count == 1;
    if (permute->traits.rows)
        update_if_latest(t, permute, targets, values);
    else if (permute->traits.distinct || (single && !permute->body))
        update_plainly(e, (Update){permute, permute->results.count, targets, values});
    else if (is_outermost(t) && t->gpu->private_copy)
        update_private_copy(t->gpu, values);
    else
        update_shared_target(t->gpu, (Update){permute, permute->results.count, targets, values}, ALL_THREADS);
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

// ---- Windows ----

static const View *regions_of(Gpu *gpu) {
    return row_at(&gpu->e, PLICA_U32, GRID_POINTER(gpu, regions));
}

void begin_window(Gpu *gpu) {
    Emitter *e = &gpu->e;
    Term regions = unary(e, OP_POPCOUNT, load_at(e, regions_of(gpu), integer(e, 0)));
    Term are_near = with(e, OP_LE, regions, REGIONS_PER_WINDOW), window = GRID_INTEGER(gpu, window);
    Branch is_done = if_begin(e, both(e, are_near, with(e, OP_GT, window, 0)));
    instruction(e, 0, "exit;", "", NULL, 0);
    if_end(e, is_done);
    gpu->window_start = binary(e, OP_MUL, window, GRID_INTEGER(gpu, window_places));
    gpu->window_length = choose(e, are_near, integer(e, INT64_MAX), GRID_INTEGER(gpu, window_places));
}

// Whether this launch is to make the update.
static Term is_in_window(Traversal *t, const Node *permute) {
    Emitter *e = t->e;
    const View *view = e->views[permute->results.items[0]->id];
    Term place = flat_position(e, terms_of(e, permute_index(permute)), view->sizes, view->rank);
    if (t->phase == PHASE_MAIN)
        return binary(e, OP_INSIDE, binary(e, OP_SUB, place, t->gpu->window_start), t->gpu->window_length);
    split_off(e, &place, with(e, OP_DIV, GRID_INTEGER(t->gpu, window_places), REGIONS_PER_WINDOW));
    atomic_at(e, LLVMAtomicRMWBinOpOr, regions_of(t->gpu), integer(e, 0),
              cast_term(e, PLICA_U32, binary(e, OP_SHL, integer(e, 1), place)));
    return truth(e, false);
}

void emit_gpu_permute(Traversal *t, const Node *permute) {
    Emitter *e = t->e;
    Branch kept = if_begin(e, term_of(e, sink_keep(permute)));
    Branch due = if_begin(e, e->schedule->gpu.in_windows ? is_in_window(t, permute) : truth(e, true));
    Update found = find_update(e, permute);
    (may_try_again(permute) ? update_together : update)(t, permute, found.targets, found.values);
    if_end(e, due);
    if_end(e, kept);
}
