// One pass of a stable radix sort, on eight bits. A block has one part of a row, and thread d looks after digit d:
//
//     count   counts[row][part][d] = how many of the part's items have digit d;
//     move    next[d] = (all items with lower digits) + (those with digit d in earlier parts);
//             for (each tile)  rank its items in each warp, sort them in shared memory, and write each digit's at
//             next[d];
//
// In a short row each item simply counts those that go before it.
#include "jit/gpu/march.h"

enum { DIGITS = 1 << DIGIT_BITS, REGISTERS = 80 }; // with which three blocks run side by side
_Static_assert((int)DIGITS == (int)BLOCK_THREADS, "each thread has a digit");

#define PASS_INTEGER(r, member) load_integer((r)->e, (r)->e->frame, offsetof(SortPass, member))
#define PASS_ROW(r, member, type) row_at((r)->e, type, load_pointer((r)->e, (r)->e->frame, offsetof(SortPass, member)))

typedef struct Radix {
    Emitter *e;
    Routine routine;
    Type item;
    Term thread, start;    // the start of the row
    Term part, begin, end; // within the row
} Radix;

static Term word(const Emitter *e, int value) {
    return constant(e, PLICA_U32, (Scalar){.u = (uint64_t)value});
}

static Term item_at(const Radix *r, Term place) {
    Emitter *e = r->e;
    if (r->routine.task == TASK_SORT)
        return load_at(e, PASS_ROW(r, from, r->item), binary(e, OP_ADD, r->start, place));
    Variable item = variable(e, place, false);
    Branch given = if_begin(e, with(e, OP_NE, PASS_INTEGER(r, from), 0));
    set(e, item, load_at(e, PASS_ROW(r, from, r->item), binary(e, OP_ADD, r->start, place)));
    if_end(e, given);
    return get(e, item);
}

static Term key_of(const Radix *r, Term item) {
    if (r->routine.task == TASK_ARGSORT)
        item = load_at(r->e, PASS_ROW(r, keys, r->routine.type), binary(r->e, OP_ADD, r->start, item));
    return sort_key(r->e, item);
}

static Term digit_of(const Radix *r, Term item) {
    Emitter *e = r->e;
    Term key = key_of(r, item),
         shift = with(e, OP_AND, cast_term(e, key.type, PASS_INTEGER(r, shift)), 8 * type_size(key.type) - 1);
    return with(e, OP_AND, cast_term(e, PLICA_U32, binary(e, OP_SHR, key, shift)), DIGITS - 1);
}

// A warp has a stretch of the tile. Places past the end repeat the last item, and take the last digit.
static void load_tile(const Radix *r, Term tile, Term *items, Term *digits, Term *real) {
    Emitter *e = r->e;
    Term last =
        cast_term(e, PLICA_U32, with(e, OP_SUB, with(e, OP_MIN, binary(e, OP_SUB, r->end, tile), SORT_TILE), 1));
    Term first = binary(e, OP_ADD, with(e, OP_MUL, team_in_block(e, TEAM_WARP), SORT_RUNS * WARP_THREADS),
                        member_number(e, TEAM_WARP));
    for (int run = 0; run < SORT_RUNS; run++) {
        Term place = with(e, OP_ADD, cast_term(e, PLICA_U32, first), run * WARP_THREADS);
        real[run] = binary(e, OP_LE, place, last);
        items[run] = item_at(r, binary(e, OP_ADD, tile, cast_term(e, PLICA_I64, binary(e, OP_MIN, place, last))));
    }
    for (int run = 0; run < SORT_RUNS; run++)
        digits[run] = choose(e, real[run], digit_of(r, items[run]), word(e, DIGITS - 1));
}

static Term count_place(const Radix *r, Term block) {
    return binary(r->e, OP_ADD, with(r->e, OP_MUL, block, DIGITS), r->thread);
}

static void count_digits(const Radix *r) {
    Emitter *e = r->e;
    const View *counts = shared_row(e, PLICA_U32, DIGITS);
    Term items[SORT_RUNS], digits[SORT_RUNS], real[SORT_RUNS];
    store_at(e, counts, r->thread, word(e, 0));
    barrier(e, TEAM_BLOCK);
    Loop tiles = loop_begin(e, r->begin, r->end, SORT_TILE);
    load_tile(r, tiles.index, items, digits, real);
    for (int run = 0; run < SORT_RUNS; run++)
        atomic_at(e, LLVMAtomicRMWBinOpAdd, counts, digits[run], cast_term(e, PLICA_U32, real[run]));
    loop_end(e, tiles);
    barrier(e, TEAM_BLOCK);
    store_at(e, PASS_ROW(r, counts, PLICA_I64), count_place(r, team_number(e, TEAM_BLOCK)),
             cast_term(e, PLICA_I64, load_at(e, counts, r->thread)));
}

// ---- Moving ----

// The sum of `own` over the earlier threads of the block.
static Term sum_before(Emitter *e, Term own) {
    const View *board = shared_row(e, own.type, BLOCK_WARPS);
    Term lane = member_number(e, TEAM_WARP), warp = team_in_block(e, TEAM_WARP), sum = own;
    for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        sum = choose(e, with(e, OP_GE, lane, distance), binary(e, OP_ADD, sum, from_below(e, sum, distance)), sum);
    Branch last = if_begin(e, with(e, OP_EQ, lane, WARP_THREADS - 1));
    store_at(e, board, warp, sum);
    if_end(e, last);
    barrier(e, TEAM_BLOCK);
    for (int other = 0; other < BLOCK_WARPS - 1; other++)
        sum = choose(e, with(e, OP_GT, warp, other), binary(e, OP_ADD, sum, load_at(e, board, integer(e, other))), sum);
    return binary(e, OP_SUB, sum, own);
}

static Term first_place(const Radix *r) {
    Emitter *e = r->e;
    Variable all = variable(e, integer(e, 0), false), earlier = variable(e, r->start, false);
    Term first = binary(e, OP_SUB, team_number(e, TEAM_BLOCK), r->part);
    Loop parts = loop_begin(e, integer(e, 0), PASS_INTEGER(r, parts), 1);
    Term count = load_at(e, PASS_ROW(r, counts, PLICA_I64), count_place(r, binary(e, OP_ADD, first, parts.index)));
    set(e, all, binary(e, OP_ADD, get(e, all), count));
    set(e, earlier,
        binary(e, OP_ADD, get(e, earlier), choose(e, binary(e, OP_LT, parts.index, r->part), count, integer(e, 0))));
    loop_end(e, parts);
    return binary(e, OP_ADD, sum_before(e, get(e, all)), get(e, earlier));
}

typedef struct Tile {
    const View *counts, *signatures; // by warp and digit
    const View *shifts;              // by digit: from a place in the sorted tile to one in the result
    const View *items, *digits;
    Variable next;
} Tile;

static Term warp_place(Emitter *e, Term digit) {
    return binary(e, OP_ADD, with(e, OP_MUL, cast_term(e, PLICA_U32, team_in_block(e, TEAM_WARP)), DIGITS), digit);
}

// Each lane signs under its digit, and the signatures are then wiped for the next run.
static Term lanes_like(Emitter *e, const Tile *tile, Term digit) {
    Term place = warp_place(e, digit), lane = cast_term(e, PLICA_U32, member_number(e, TEAM_WARP));
    atomic_at(e, LLVMAtomicRMWBinOpOr, tile->signatures, place, binary(e, OP_SHL, word(e, 1), lane));
    barrier(e, TEAM_WARP);
    return load_at(e, tile->signatures, place);
}

// How many earlier items of this warp have the same digit.
static Term rank_in_warp(Emitter *e, const Tile *tile, Term digit) {
    Term peers = lanes_like(e, tile, digit), counted = load_at(e, tile->counts, warp_place(e, digit)),
         before = lanes_before(e, peers);
    barrier(e, TEAM_WARP);
    Branch first = if_begin(e, with(e, OP_EQ, before, 0));
    store_at(e, tile->counts, warp_place(e, digit), binary(e, OP_ADD, counted, unary(e, OP_POPCOUNT, peers)));
    store_at(e, tile->signatures, warp_place(e, digit), word(e, 0));
    if_end(e, first);
    barrier(e, TEAM_WARP);
    return binary(e, OP_ADD, counted, before);
}

// Turns each count into the place in the sorted tile of that warp's first item with that digit.
static void place_digits(const Radix *r, const Tile *tile) {
    Emitter *e = r->e;
    Term before[BLOCK_WARPS], total = word(e, 0);
    for (int warp = 0; warp < BLOCK_WARPS; warp++) {
        before[warp] = total;
        total = binary(e, OP_ADD, total, load_at(e, tile->counts, count_place(r, integer(e, warp))));
    }
    Term start = sum_before(e, total), next = get(e, tile->next);
    for (int warp = 0; warp < BLOCK_WARPS; warp++)
        store_at(e, tile->counts, count_place(r, integer(e, warp)), binary(e, OP_ADD, start, before[warp]));
    store_at(e, tile->shifts, r->thread, binary(e, OP_SUB, next, cast_term(e, PLICA_I64, start)));
    set(e, tile->next, binary(e, OP_ADD, next, cast_term(e, PLICA_I64, total)));
}

// The signatures are done with before the items arrive, and there is no room for both.
static Tile new_tile(const Radix *r) {
    Emitter *e = r->e;
    LLVMValueRef room = shared_row(e, type_size(r->item) == 8 ? PLICA_U64 : PLICA_U32, SORT_TILE)->data;
    return (Tile){shared_row(e, PLICA_U32, BLOCK_WARPS * DIGITS),
                  row_at(e, PLICA_U32, room),
                  shared_row(e, PLICA_I64, DIGITS),
                  row_at(e, r->item, room),
                  r->routine.task == TASK_ARGSORT ? shared_row(e, PLICA_U8, SORT_TILE) : NULL,
                  variable(e, first_place(r), false)};
}

static void clear_counts(const Radix *r, const Tile *tile) {
    Emitter *e = r->e;
    barrier(e, TEAM_BLOCK);
    for (int warp = 0; warp < BLOCK_WARPS; warp++) {
        store_at(e, tile->counts, count_place(r, integer(e, warp)), word(e, 0));
        store_at(e, tile->signatures, count_place(r, integer(e, warp)), word(e, 0));
    }
    barrier(e, TEAM_BLOCK);
}

static void sort_tile(const Radix *r, const Tile *tile, Term first) {
    Emitter *e = r->e;
    Term items[SORT_RUNS], digits[SORT_RUNS], real[SORT_RUNS], ranks[SORT_RUNS];
    load_tile(r, first, items, digits, real);
    clear_counts(r, tile);
    for (int run = 0; run < SORT_RUNS; run++)
        ranks[run] = rank_in_warp(e, tile, digits[run]);
    barrier(e, TEAM_BLOCK);
    place_digits(r, tile);
    barrier(e, TEAM_BLOCK);
    for (int run = 0; run < SORT_RUNS; run++) {
        Term place = binary(e, OP_ADD, load_at(e, tile->counts, warp_place(e, digits[run])), ranks[run]);
        store_at(e, tile->items, place, items[run]);
        if (tile->digits)
            store_at(e, tile->digits, place, cast_term(e, PLICA_U8, digits[run]));
    }
    barrier(e, TEAM_BLOCK);
}

static void move_items(const Radix *r) {
    Emitter *e = r->e;
    Tile tile = new_tile(r);
    Loop tiles = loop_begin(e, r->begin, r->end, SORT_TILE);
    sort_tile(r, &tile, tiles.index);
    Loop places =
        loop_begin(e, r->thread, with(e, OP_MIN, binary(e, OP_SUB, r->end, tiles.index), SORT_TILE), BLOCK_THREADS);
    Term item = load_at(e, tile.items, places.index);
    Term digit = tile.digits ? load_at(e, tile.digits, places.index) : digit_of(r, item);
    store_at(e, PASS_ROW(r, to, r->item), binary(e, OP_ADD, load_at(e, tile.shifts, digit), places.index), item);
    loop_end(e, places);
    loop_end(e, tiles);
}

// ---- Short rows ----

static void rank_items(Radix *r) {
    Emitter *e = r->e;
    Term length = PASS_INTEGER(r, length), all = binary(e, OP_MUL, PASS_INTEGER(r, rows), length);
    Loop elements = stride_begin(e, team_number(e, TEAM_THREAD), all, team_count(e, TEAM_THREAD));
    Term row = elements.index, place = split_off(e, &row, length);
    r->start = binary(e, OP_MUL, row, length);
    Term item = item_at(r, place), key = key_of(r, item);
    Variable rank = variable(e, r->start, false);
    Loop others = loop_begin(e, integer(e, 0), length, 1);
    Term other = key_of(r, item_at(r, others.index));
    Term before =
        choose(e, binary(e, OP_EQ, other, key), binary(e, OP_LT, others.index, place), binary(e, OP_LT, other, key));
    set(e, rank, binary(e, OP_ADD, get(e, rank), cast_term(e, PLICA_I64, before)));
    loop_end(e, others);
    store_at(e, PASS_ROW(r, to, r->item), get(e, rank), item);
    loop_end(e, elements);
}

void emit_sort_phase(Emitter *e, Routine routine, Phase phase) {
    Radix r = {e, routine, routine.task == TASK_SORT ? routine.type : PLICA_I64, member_number(e, TEAM_BLOCK)};
    if (phase == PHASE_COMBINE) {
        rank_items(&r);
        return;
    }
    limit_registers(e, REGISTERS);
    Term row = team_number(e, TEAM_BLOCK), length = PASS_INTEGER(&r, length), extent = PASS_INTEGER(&r, extent);
    r.part = split_off(e, &row, PASS_INTEGER(&r, parts));
    r.start = binary(e, OP_MUL, row, length);
    r.begin = binary(e, OP_MUL, r.part, extent);
    r.end = binary(e, OP_MIN, binary(e, OP_ADD, r.begin, extent), length);
    (phase == PHASE_MAIN ? move_items : count_digits)(&r);
}
