// Orders a row that one team has, by a bitonic network. An entry holds the top of a key above its element's place,
// which breaks ties and so makes the sort stable. Every exchange is upwards, so the row can have any length:
//
//     for (size = 2; size / 2 < length; size *= 2)
//         for (gap = size / 2; gap; gap /= 2, barrier)
//             for (each low with no bit `gap`)  exchange(low, gap == size / 2 ? low ^ (size - 1) : low + gap);
#include "jit/gpu/sorting.h"

enum { PLACE_BITS = 32 };

Term sort_key(Emitter *e, Term value) {
    Type type = type_with(CLASS_UNSIGNED, type_size(value.type));
    int64_t top = (int64_t)(UINT64_C(1) << (8 * type_size(type) - 1));
    if (!type_in(value.type, FLOATS))
        return with(e, OP_XOR, cast_term(e, type, value), type_in(value.type, SIGNED) ? top : 0);
    Term bits = reinterpret(e, type, value), last = constant(e, type, scalar_of(type, -1));
    Term key = choose(e, with(e, OP_LT, value, 0), unary(e, OP_NOT, bits), with(e, OP_OR, bits, top));
    return choose(e, binary(e, OP_NE, value, value), last, key);
}

static Term key_at(const Network *n, int field, Term place) {
    return sort_key(n->e, n->field_at(n->state, field, place));
}

// An entry is arbitrary if the thread that was to write it has left.
static Term place_in(const Network *n, Term entry) {
    Emitter *e = n->e;
    return binary(e, OP_MIN, cast_term(e, PLICA_I64, cast_term(e, PLICA_U32, entry)), with(e, OP_SUB, n->length, 1));
}

Term place_of_rank(const Network *n, Term rank) {
    return place_in(n, load_at(n->e, n->entries, rank));
}

// Returns whether the entries hold the whole keys.
static bool fill_entries(const Network *n) {
    Emitter *e = n->e;
    Loop places = loop_begin(e, member_number(e, n->team), n->length, team_threads(n->team));
    Term key = key_at(n, 0, places.index), wide = cast_term(e, PLICA_U64, key);
    bool fits = word_count(key.type) == 1;
    Term top = with(e, OP_SHL, fits ? wide : with(e, OP_SHR, wide, PLACE_BITS), PLACE_BITS);
    store_at(e, n->entries, places.index, binary(e, OP_OR, top, cast_term(e, PLICA_U64, places.index)));
    loop_end(e, places);
    barrier(e, n->team);
    return fits && n->field_count == 1;
}

static Term goes_before(const Network *n, Term one, Term other, bool whole_keys) {
    Emitter *e = n->e;
    Term before = binary(e, OP_LT, one, other);
    if (whole_keys)
        return before;
    Variable outcome = variable(e, before, false);
    Branch tied = if_begin(e, binary(e, OP_EQ, nth_word(e, one, 1), nth_word(e, other, 1)));
    for (int field = n->field_count - 1; field >= 0; field--) {
        Term x = key_at(n, field, place_in(n, one)), y = key_at(n, field, place_in(n, other));
        before = choose(e, binary(e, OP_EQ, x, y), before, binary(e, OP_LT, x, y));
    }
    set(e, outcome, before);
    if_end(e, tied);
    return get(e, outcome);
}

static void exchange(const Network *n, Term low, Term high, bool whole_keys) {
    Emitter *e = n->e;
    Term lower = load_at(e, n->entries, low), higher = load_at(e, n->entries, high);
    Branch wrong = if_begin(e, goes_before(n, higher, lower, whole_keys));
    store_at(e, n->entries, low, higher);
    store_at(e, n->entries, high, lower);
    if_end(e, wrong);
}

static void exchange_all(const Network *n, Term gap, Term flipped, bool whole_keys) {
    Emitter *e = n->e;
    Term length = cast_term(e, PLICA_U32, n->length);
    Variable pair = variable(e, cast_term(e, PLICA_U32, member_number(e, n->team)), false);
    Cycle pairs = cycle_begin(e);
    Term low = binary(e, OP_ADD, get(e, pair), binary(e, OP_AND, get(e, pair), unary(e, OP_NEG, gap)));
    Term high = binary(e, OP_XOR, low, flipped);
    continue_if(e, binary(e, OP_LT, low, length), pairs.exit);
    Branch both_exist = if_begin(e, binary(e, OP_LT, high, length));
    exchange(n, low, high, whole_keys);
    if_end(e, both_exist);
    set(e, pair, with(e, OP_ADD, get(e, pair), team_threads(n->team)));
    cycle_end(e, pairs);
    barrier(e, n->team);
}

void order_row(const Network *n) {
    Emitter *e = n->e;
    bool whole_keys = fill_entries(n);
    Term one = constant(e, PLICA_U32, (Scalar){.u = 1});
    Variable half = variable(e, one, false), gap = variable(e, one, false);
    Cycle stages = cycle_begin(e);
    Term top = get(e, half), now = get(e, gap), size = with(e, OP_MUL, top, 2), merged = with(e, OP_EQ, now, 1);
    continue_if(e, binary(e, OP_LT, top, cast_term(e, PLICA_U32, n->length)), stages.exit);
    exchange_all(n, now, choose(e, binary(e, OP_EQ, now, top), with(e, OP_SUB, size, 1), now), whole_keys);
    set(e, half, choose(e, merged, size, top));
    set(e, gap, choose(e, merged, size, with(e, OP_SHR, now, 1)));
    cycle_end(e, stages);
}

// ---- Inside a lambda ----

typedef struct LocalRow {
    Emitter *e;
    const Node *sort;
    Term start;
} LocalRow;

static Term local_field(const void *state, int field, Term place) {
    const LocalRow *row = state;
    const Value *array = operand(row->sort, field);
    Emitter *e = row->e;
    return load_at(e, row_at(e, array->type, e->views[array->id]->data), binary(e, OP_ADD, row->start, place));
}

void sort_locally(Emitter *e, const Node *sort) {
    Team team = ((Gpu *)e)->inner_team;
    const View *result = e->views[sort->results.items[0]->id], *flat = row_at(e, result->type, result->data);
    Term length = result->sizes[result->rank - 1], all = integer(e, 1);
    for (int axis = 0; axis < result->rank; axis++)
        all = binary(e, OP_MUL, all, result->sizes[axis]);
    return_end(e, rarely_begin(e, with(e, OP_GT, length, INT32_MAX)), KERNEL_OUT_OF_MEMORY);
    LLVMValueRef entries = reserve_local(e, e->root->slot_count, with(e, OP_MUL, length, sizeof(uint64_t)));
    barrier(e, team);
    Loop rows = stride_begin(e, integer(e, 0), all, length);
    LocalRow row = {e, sort, rows.index};
    Network n = {e, team, row_at(e, PLICA_U64, entries), length, sort_arrays(sort).count, local_field, &row};
    order_row(&n);
    Loop ranks = loop_begin(e, member_number(e, team), length, team_threads(team));
    Term place = place_of_rank(&n, ranks.index);
    store_at(e, flat, binary(e, OP_ADD, rows.index, ranks.index),
             sort->op == OP_SORT ? local_field(&row, 0, place) : place);
    loop_end(e, ranks);
    barrier(e, team);
    loop_end(e, rows);
    if (team)
        leave_if_team_broke((Gpu *)e);
}
