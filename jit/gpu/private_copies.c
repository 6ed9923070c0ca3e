// A block's own copies of a small target, in shared memory, as in a privatised histogram:
//
//     copy[every place] = identity;  elements: atomic(copy[index], value);  atomic(target[every place], copy[place]);
//
// An operator that no instruction applies has locks instead, and places that start empty. Its warps are spread over
// several copies, so that few wait for one lock; those are joined before the target is updated.
#include "jit/gpu/permute.h"

static const Node *permute_of(const Gpu *gpu) {
    return gpu->e.root->permute;
}

static const View *target_of(const Gpu *gpu, int field) {
    return gpu->e.views[permute_of(gpu)->results.items[field]->id];
}

static Term place_count(Gpu *gpu) {
    return view_elements(&gpu->e, target_of(gpu, 0));
}

static Term places_in_all_copies(Gpu *gpu) {
    return with(&gpu->e, OP_MUL, place_count(gpu), gpu->e.schedule->gpu.copies);
}

static const View *states_of(const Gpu *gpu) {
    return gpu->private_copy[permute_of(gpu)->results.count];
}

static Loop places_begin(Emitter *e, Term count) {
    return stride_begin(e, team_in_block(e, TEAM_THREAD), count, teams_per_block(e, TEAM_THREAD));
}

static void fill_field(Gpu *gpu, int field, Scalar value) {
    Emitter *e = &gpu->e;
    Loop places = places_begin(e, places_in_all_copies(gpu));
    store_at(e, gpu->private_copy[field], places.index, constant(e, gpu->private_copy[field]->type, value));
    loop_end(e, places);
}

void begin_private_copy(Gpu *gpu) {
    Emitter *e = &gpu->e;
    const Node *permute = permute_of(gpu);
    if (e->schedule->strategy != STRATEGY_PRIVATE)
        return;
    gpu->private_copy = NEW_ARRAY(e->arena, View *, private_fields(permute));
    Term pairs = with(e, OP_SHR, with(e, OP_ADD, places_in_all_copies(gpu), 1), 1);
    for (int field = 0; field < private_fields(permute); field++) {
        Type type = private_type(permute, field);
        Term start = with(e, OP_MUL, pairs, private_pair_bytes(permute, field));
        gpu->private_copy[field] = row_at(e, type, address_of(e, shared_row(e, PLICA_U8, 0), &start).base);
        if (!locks_copies(permute))
            fill_field(gpu, field, scalar_identity(field_operator(permute->body, field), type));
        else if (field == permute->results.count)
            fill_field(gpu, field, (Scalar){.i = PLACE_EMPTY});
    }
    barrier(e, TEAM_BLOCK);
}

// ---- Updates ----

// In shared memory a 64-bit addition is a loop of compare-and-swap, which takes quadratic time under contention.
static void add_by_words(Emitter *e, Address target, Term value) {
    const View *words = row_at(e, PLICA_U32, target.base);
    Term low = nth_word(e, value, 0), before = atomic_at(e, LLVMAtomicRMWBinOpAdd, words, integer(e, 0), low);
    Term carry = cast_term(e, PLICA_U32, binary(e, OP_LT, binary(e, OP_ADD, before, low), before));
    atomic_at(e, LLVMAtomicRMWBinOpAdd, words, integer(e, 1), binary(e, OP_ADD, nth_word(e, value, 1), carry));
}

static void update_atomically_in_copy(Gpu *gpu, Term place, const Term *values) {
    Emitter *e = &gpu->e;
    const Node *permute = permute_of(gpu);
    for (int field = 0; field < permute->results.count; field++) {
        Address target = address_of(e, gpu->private_copy[field], &place);
        Term value = cast_term(e, target.view->type, values[field]);
        bool is_wide_integer = type_in(value.type, INTEGERS) && word_count(value.type) == 2;
        if (is_wide_integer && field_operator(permute->body, field) == OP_ADD)
            add_by_words(e, target, value);
        else
            update_field(e, permute, target, value);
    }
}

// No other thread may be using the place, which has that `state`.
static void fill_or_update(Gpu *gpu, Term place, Term state, Term *values) {
    Emitter *e = &gpu->e;
    int width = permute_of(gpu)->results.count;
    Update update = {permute_of(gpu), width, NEW_ARRAY(e->arena, Address, width), values};
    for (int field = 0; field < width; field++)
        update.targets[field] = address_of(e, gpu->private_copy[field], &place);
    Branch filled = if_begin(e, with(e, OP_EQ, state, PLACE_FILLED));
    update_plainly(e, update);
    if_else(e, &filled);
    for (int field = 0; field < width; field++)
        emit_store(e, update.targets[field], values[field]);
    if_end(e, filled);
}

void update_private_copy(Gpu *gpu, Term *values) {
    Emitter *e = &gpu->e;
    const View *target = target_of(gpu, 0);
    Term place = flat_position(e, terms_of(e, permute_index(permute_of(gpu))), target->sizes, target->rank);
    if (!locks_copies(permute_of(gpu))) {
        update_atomically_in_copy(gpu, place, values);
        return;
    }
    Term copy = with(e, OP_AND, team_in_block(e, TEAM_WARP), e->schedule->gpu.copies - 1);
    place = binary(e, OP_ADD, binary(e, OP_MUL, copy, place_count(gpu)), place);
    HeldLock lock = lock_begin(e, states_of(gpu), place, THREADS_OF_BLOCK);
    fill_or_update(gpu, place, lock.before, values);
    lock_end(e, lock, PLACE_FILLED);
}

// ---- The merge ----

static Term *values_at(Gpu *gpu, Term place) {
    Emitter *e = &gpu->e;
    Term *values = NEW_ARRAY(e->arena, Term, permute_of(gpu)->results.count);
    EACH (result, permute_of(gpu)->results)
        values[result_at] = cast_term(e, result->type, load_at(e, gpu->private_copy[result_at], place));
    return values;
}

static Term is_filled(Gpu *gpu, Term place) {
    Emitter *e = &gpu->e;
    return locks_copies(permute_of(gpu)) ? with(e, OP_EQ, load_at(e, states_of(gpu), place), PLACE_FILLED)
                                         : truth(e, true);
}

static void join_into_first_copy(Gpu *gpu, Term place) {
    Emitter *e = &gpu->e;
    Loop others =
        stride_begin(e, binary(e, OP_ADD, place, place_count(gpu)), places_in_all_copies(gpu), place_count(gpu));
    Branch filled = if_begin(e, is_filled(gpu, others.index));
    fill_or_update(gpu, place, load_at(e, states_of(gpu), place), values_at(gpu, others.index));
    store_at(e, states_of(gpu), place, constant(e, PLICA_I32, (Scalar){.i = PLACE_FILLED}));
    if_end(e, filled);
    loop_end(e, others);
}

void merge_private_copy(Gpu *gpu) {
    Emitter *e = &gpu->e;
    if (!gpu->private_copy)
        return;
    int width = permute_of(gpu)->results.count;
    barrier(e, TEAM_BLOCK);
    Loop places = places_begin(e, place_count(gpu));
    if (e->schedule->gpu.copies > 1)
        join_into_first_copy(gpu, places.index);
    Branch filled = if_begin(e, is_filled(gpu, places.index));
    Update update = {permute_of(gpu), width, NEW_ARRAY(e->arena, Address, width), values_at(gpu, places.index)};
    for (int field = 0; field < width; field++)
        update.targets[field] =
            address_of(e, row_at(e, target_of(gpu, field)->type, target_of(gpu, field)->data), &places.index);
    update_shared_target(gpu, update, ONE_THREAD_PER_BLOCK);
    if_end(e, filled);
    loop_end(e, places);
}
