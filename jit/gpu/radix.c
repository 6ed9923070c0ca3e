// One pass of a stable LSD radix sort, on eight bits. A row is cut into parts, and those into tiles. Thread d of a
// block looks after digit d:
//
//     count   by a block for each part:  how many keys have digit d before each of its tiles, and in all;
//     sum     by a warp for each digit:  how many have it before each part, and in the row;
//     move    by a block for each tile:  rank its keys in each warp, sort them in shared memory, and write them after
//             those with lower digits or in earlier tiles; then send their positions the same way.
//
// Blocks that run together so write side by side, and fill whole lines of the cache between them.
#include "jit/gpu/sorting.h"

enum { DIGITS = 1 << DIGIT_BITS };
enum { SORT_REGISTERS = 80, ARGSORT_REGISTERS = 128 }; // with which three blocks, or two, run side by side
_Static_assert((int)DIGITS == (int)BLOCK_THREADS, "each thread has a digit");

typedef struct Radix {
    Emitter *e;
    Routine routine;
    Term thread, row, start; // the start of the row
    Term number;             // of the block's part or tile, in its row
} Radix;

static Term word(const Emitter *e, int value) {
    return constant(e, PLICA_U32, (Scalar){.u = (uint32_t)value});
}

static Radix new_radix(Emitter *e, Routine routine, Term blocks_per_row) {
    Term row = team_number(e, TEAM_BLOCK), number = split_off(e, &row, blocks_per_row);
    return (Radix){e,     routine, member_number(e, TEAM_BLOCK), row, binary(e, OP_MUL, row, PASS_INTEGER(e, length)),
                   number};
}

static Term digit_of(const Radix *r, Term value) {
    Emitter *e = r->e;
    Term key = sort_key(e, value),
         shift = with(e, OP_AND, cast_term(e, key.type, PASS_INTEGER(e, shift)), 8 * type_size(key.type) - 1);
    return with(e, OP_AND, cast_term(e, PLICA_U32, binary(e, OP_SHR, key, shift)), DIGITS - 1);
}

// ---- Loading a tile ----

// A thread's share of a tile. Places past the end repeat the last key, and take the last digit.
typedef struct OwnKeys {
    Term keys[SORT_RUNS], digits[SORT_RUNS];
} OwnKeys;

// A warp has a slice of the tile.
static Term own_place(const Radix *r, int run) {
    Emitter *e = r->e;
    Term slice = with(e, OP_MUL, with(e, OP_SHR, r->thread, __builtin_ctz(WARP_THREADS)), SORT_RUNS * WARP_THREADS);
    return with(e, OP_ADD, binary(e, OP_ADD, slice, member_number(e, TEAM_WARP)), run * WARP_THREADS);
}

static Term tile_length(const Radix *r, Term tile) {
    return with(r->e, OP_MIN, binary(r->e, OP_SUB, PASS_INTEGER(r->e, length), tile), SORT_TILE);
}

static Term is_real(const Radix *r, Term tile, int run) {
    Emitter *e = r->e;
    return binary(e, OP_LT, cast_term(e, PLICA_U32, own_place(r, run)), cast_term(e, PLICA_U32, tile_length(r, tile)));
}

// A whole tile's addresses differ by constants, and so take no registers.
static void load_runs(const Radix *r, Term tile, const View *row, const Variable *loaded) {
    Emitter *e = r->e;
    Term first = binary(e, OP_ADD, r->start, tile), last = with(e, OP_SUB, tile_length(r, tile), 1);
    Term own = binary(e, OP_ADD, first, own_place(r, 0));
    const View *runs = row_at(e, row->type, address_of(e, row, &own).base);
    Branch whole = if_begin(e, with(e, OP_EQ, last, SORT_TILE - 1));
    for (int run = 0; run < SORT_RUNS; run++)
        set(e, loaded[run], load_at(e, runs, integer(e, (int64_t)run * WARP_THREADS)));
    if_else(e, &whole);
    for (int run = 0; run < SORT_RUNS; run++)
        set(e, loaded[run], load_at(e, row, binary(e, OP_ADD, first, binary(e, OP_MIN, own_place(r, run), last))));
    if_end(e, whole);
}

static const Variable *run_variables(Emitter *e, Type type) {
    Variable *variables = NEW_ARRAY(e->arena, Variable, SORT_RUNS);
    for (int run = 0; run < SORT_RUNS; run++)
        variables[run] = variable(e, constant(e, type, (Scalar){0}), false);
    return variables;
}

static void gather_keys(const Radix *r, Term tile, const Variable *keys) {
    Emitter *e = r->e;
    const Variable *positions = run_variables(e, PLICA_I64);
    load_runs(r, tile, PASS_ROW(e, positions, PLICA_I64), positions);
    for (int run = 0; run < SORT_RUNS; run++)
        set(e, keys[run],
            load_at(e, PASS_ROW(e, keys, r->routine.type), binary(e, OP_ADD, r->start, get(e, positions[run]))));
}

static OwnKeys load_keys(const Radix *r, Term tile) {
    Emitter *e = r->e;
    const Variable *keys = run_variables(e, r->routine.type);
    Branch gathers =
        if_begin(e, both(e, truth(e, r->routine.task == TASK_ARGSORT), with(e, OP_NE, PASS_INTEGER(e, gathers), 0)));
    gather_keys(r, tile, keys);
    if_else(e, &gathers);
    load_runs(r, tile, PASS_ROW(e, keys, r->routine.type), keys);
    if_end(e, gathers);
    OwnKeys own;
    for (int run = 0; run < SORT_RUNS; run++) {
        own.keys[run] = get(e, keys[run]);
        own.digits[run] = choose(e, is_real(r, tile, run), digit_of(r, own.keys[run]), word(e, DIGITS - 1));
    }
    return own;
}

// ---- Counting ----

static Term count_place(const Radix *r, Term block) {
    return binary(r->e, OP_ADD, with(r->e, OP_MUL, block, DIGITS), r->thread);
}

static Term tile_place(const Radix *r, Term first) {
    Emitter *e = r->e;
    Term number = with(e, OP_SHR, first, __builtin_ctz(SORT_TILE));
    return count_place(r, binary(e, OP_ADD, binary(e, OP_MUL, r->row, PASS_INTEGER(e, tiles)), number));
}

static void report_differing(Emitter *e, Term bits) {
    Branch wanted = if_begin(e, with(e, OP_NE, PASS_INTEGER(e, differing), 0));
    for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        bits = binary(e, OP_OR, bits, from_partner(e, TEAM_WARP, bits, distance));
    Branch leader = leader_begin(e, TEAM_WARP);
    atomic_at(e, LLVMAtomicRMWBinOpOr, PASS_ROW(e, differing, PLICA_U64), integer(e, 0), cast_term(e, PLICA_U64, bits));
    if_end(e, leader);
    if_end(e, wanted);
}

static void count_tile(const Radix *r, Term first, const View *counts, Term sample, Variable differing) {
    Emitter *e = r->e;
    OwnKeys own = load_keys(r, first);
    store_at(e, PASS_ROW(e, tile_counts, PLICA_U32), tile_place(r, first), load_at(e, counts, r->thread));
    barrier(e, TEAM_BLOCK);
    for (int run = 0; run < SORT_RUNS; run++) {
        atomic_at(e, LLVMAtomicRMWBinOpAdd, counts, own.digits[run], cast_term(e, PLICA_U32, is_real(r, first, run)));
        set(e, differing, binary(e, OP_OR, get(e, differing), binary(e, OP_XOR, sample, sort_key(e, own.keys[run]))));
    }
    barrier(e, TEAM_BLOCK);
}

void count_digits(Emitter *e, Routine routine) {
    Radix r = new_radix(e, routine, PASS_INTEGER(e, parts));
    Term extent = PASS_INTEGER(e, extent), begin = binary(e, OP_MUL, r.number, extent);
    const View *counts = shared_row(e, PLICA_U32, DIGITS);
    Term sample = sort_key(e, load_at(e, PASS_ROW(e, keys, routine.type), r.start));
    Variable differing = variable(e, with(e, OP_AND, sample, 0), false);
    store_at(e, counts, r.thread, word(e, 0));
    Loop tiles =
        loop_begin(e, begin, binary(e, OP_MIN, binary(e, OP_ADD, begin, extent), PASS_INTEGER(e, length)), SORT_TILE);
    count_tile(&r, tiles.index, counts, sample, differing);
    loop_end(e, tiles);
    store_at(e, PASS_ROW(e, part_counts, PLICA_I64), count_place(&r, team_number(e, TEAM_BLOCK)),
             cast_term(e, PLICA_I64, load_at(e, counts, r.thread)));
    report_differing(e, get(e, differing));
}

// ---- Summing ----

// Of `own` over the lanes up to this one.
static Term sum_through(Emitter *e, Term own) {
    for (int distance = 1; distance < WARP_THREADS; distance *= 2)
        own = choose(e, with(e, OP_GE, member_number(e, TEAM_WARP), distance),
                     binary(e, OP_ADD, own, from_below(e, own, distance)), own);
    return own;
}

// Adds the counts of the parts [begin, end) to `total`, and if `replaces` leaves in each what came before it.
static Term add_parts(Emitter *e, const View *counts, Term begin, Term end, Term total, bool replaces) {
    Variable running = variable(e, total, false);
    Loop parts = loop_begin(e, begin, end, 1);
    Term place = with(e, OP_MUL, parts.index, DIGITS), count = load_at(e, counts, place);
    if (replaces)
        store_at(e, counts, place, get(e, running));
    set(e, running, binary(e, OP_ADD, get(e, running), count));
    loop_end(e, parts);
    return get(e, running);
}

void sum_counts(Emitter *e) {
    Loop tasks = stride_begin(e, team_number(e, TEAM_WARP), with(e, OP_MUL, PASS_INTEGER(e, rows), DIGITS),
                              team_count(e, TEAM_WARP));
    Term parts = PASS_INTEGER(e, parts), digit = with(e, OP_AND, tasks.index, DIGITS - 1);
    Term first = binary(e, OP_ADD, binary(e, OP_MUL, binary(e, OP_SUB, tasks.index, digit), parts), digit);
    const View *counts = row_at(e, PLICA_I64, address_of(e, PASS_ROW(e, part_counts, PLICA_I64), &first).base);
    Term each = with(e, OP_DIV, with(e, OP_ADD, parts, WARP_THREADS - 1), WARP_THREADS);
    Term begin = binary(e, OP_MUL, member_number(e, TEAM_WARP), each),
         end = binary(e, OP_MIN, binary(e, OP_ADD, begin, each), parts);
    Term own = add_parts(e, counts, begin, end, integer(e, 0), false), through = sum_through(e, own);
    add_parts(e, counts, begin, end, binary(e, OP_SUB, through, own), true);
    store_at(e, PASS_ROW(e, row_counts, PLICA_I64), tasks.index, from_lane(e, through, integer(e, WARP_THREADS - 1)));
    loop_end(e, tasks);
}

// ---- Moving ----

// The sum of `own` over the earlier threads of the block.
static Term sum_before(Emitter *e, Term own) {
    const View *shared = shared_row(e, own.type, BLOCK_WARPS);
    Term lane = member_number(e, TEAM_WARP), warp = team_in_block(e, TEAM_WARP), sum = sum_through(e, own);
    Branch last = if_begin(e, with(e, OP_EQ, lane, WARP_THREADS - 1));
    store_at(e, shared, warp, sum);
    if_end(e, last);
    barrier(e, TEAM_BLOCK);
    for (int other = 0; other < BLOCK_WARPS - 1; other++)
        sum =
            choose(e, with(e, OP_GT, warp, other), binary(e, OP_ADD, sum, load_at(e, shared, integer(e, other))), sum);
    return binary(e, OP_SUB, sum, own);
}

// Where the tile's first key with this thread's digit goes.
static Term first_place(const Radix *r, Term first) {
    Emitter *e = r->e;
    Term part = first;
    split_off(e, &part, PASS_INTEGER(e, extent));
    Term block = binary(e, OP_ADD, binary(e, OP_MUL, r->row, PASS_INTEGER(e, parts)), part);
    Term in_parts = load_at(e, PASS_ROW(e, part_counts, PLICA_I64), count_place(r, block));
    Term in_tiles = cast_term(e, PLICA_I64, load_at(e, PASS_ROW(e, tile_counts, PLICA_U32), tile_place(r, first)));
    Term earlier = binary(e, OP_ADD, choose(e, with(e, OP_GT, part, 0), in_parts, integer(e, 0)), in_tiles);
    Term lower = sum_before(e, load_at(e, PASS_ROW(e, row_counts, PLICA_I64), count_place(r, r->row)));
    return binary(e, OP_ADD, binary(e, OP_ADD, r->start, lower), earlier);
}

typedef struct Tile {
    const View *counts; // by warp and digit
    const View *shifts; // by digit: from a place in the sorted tile to one in the result
    const View *keys, *positions, *digits;
    Term next; // as from first_place()
} Tile;

static Term warp_place(Emitter *e, Term digit) {
    return binary(e, OP_ADD, with(e, OP_MUL, cast_term(e, PLICA_U32, team_in_block(e, TEAM_WARP)), DIGITS), digit);
}

// The lanes that have the same digit, by a vote on each bit.
static Term lanes_like(Emitter *e, Term digit) {
    Term peers = word(e, -1);
    for (int bit = 0; bit < DIGIT_BITS; bit++)
        peers = instruction(e, PLICA_U32,
                            "{ .reg .pred set; .reg .b32 votes; and.b32 votes, $1, $2; setp.ne.u32 set, votes, 0; "
                            "vote.sync.ballot.b32 votes, set, -1; @!set not.b32 votes, votes; and.b32 $0, votes, $3; }",
                            "=r,r,n,r", REFS(digit.ref, word(e, 1 << bit).ref, peers.ref));
    return peers;
}

// How many earlier items of this warp have the same digit. The shuffle keeps one run's additions before the next's.
static Term rank_in_warp(Emitter *e, const Tile *tile, Term digit) {
    Term peers = lanes_like(e, digit), before = lanes_before(e, peers);
    Variable counted = variable(e, word(e, 0), false);
    Branch first = if_begin(e, with(e, OP_EQ, before, 0));
    set(e, counted,
        atomic_at(e, LLVMAtomicRMWBinOpAdd, tile->counts, warp_place(e, digit), unary(e, OP_POPCOUNT, peers)));
    if_end(e, first);
    return binary(e, OP_ADD, from_lane(e, get(e, counted), cast_term(e, PLICA_I64, unary(e, OP_CTZ, peers))), before);
}

// Turns each count into the place in the sorted tile of that warp's first item with that digit.
static void place_digits(const Radix *r, const Tile *tile) {
    Emitter *e = r->e;
    Term before[BLOCK_WARPS], total = word(e, 0);
    for (int warp = 0; warp < BLOCK_WARPS; warp++) {
        before[warp] = total;
        total = binary(e, OP_ADD, total, load_at(e, tile->counts, count_place(r, integer(e, warp))));
    }
    Term start = sum_before(e, total);
    for (int warp = 0; warp < BLOCK_WARPS; warp++)
        store_at(e, tile->counts, count_place(r, integer(e, warp)), binary(e, OP_ADD, start, before[warp]));
    store_at(e, tile->shifts, r->thread, binary(e, OP_SUB, tile->next, cast_term(e, PLICA_I64, start)));
}

// The keys and the positions take turns in one place, since there is no room for more.
static Tile new_tile(const Radix *r, Term first) {
    Emitter *e = r->e;
    bool ranks = r->routine.task == TASK_ARGSORT;
    LLVMValueRef room =
        shared_row(e, ranks || type_size(r->routine.type) == 8 ? PLICA_U64 : PLICA_U32, SORT_TILE)->data;
    return (Tile){shared_row(e, PLICA_U32, BLOCK_WARPS * DIGITS),
                  shared_row(e, PLICA_I64, DIGITS),
                  row_at(e, r->routine.type, room),
                  row_at(e, PLICA_I64, room),
                  ranks ? shared_row(e, PLICA_U8, SORT_TILE) : NULL,
                  first_place(r, first)};
}

static void clear_counts(const Radix *r, const Tile *tile) {
    Emitter *e = r->e;
    for (int warp = 0; warp < BLOCK_WARPS; warp++)
        store_at(e, tile->counts, count_place(r, integer(e, warp)), word(e, 0));
    barrier(e, TEAM_BLOCK);
}

// Gives each key its place in the sorted tile.
static void sort_tile(const Radix *r, const Tile *tile, const OwnKeys *own, Term *ranks) {
    Emitter *e = r->e;
    clear_counts(r, tile);
    for (int run = 0; run < SORT_RUNS; run++)
        ranks[run] = rank_in_warp(e, tile, own->digits[run]);
    barrier(e, TEAM_BLOCK);
    place_digits(r, tile);
    barrier(e, TEAM_BLOCK);
    for (int run = 0; run < SORT_RUNS; run++) {
        ranks[run] = binary(e, OP_ADD, load_at(e, tile->counts, warp_place(e, own->digits[run])), ranks[run]);
        store_at(e, tile->keys, ranks[run], own->keys[run]);
        if (tile->digits)
            store_at(e, tile->digits, ranks[run], cast_term(e, PLICA_U8, own->digits[run]));
    }
    barrier(e, TEAM_BLOCK);
}

static void write_tile(const Radix *r, const Tile *tile, Term first, const View *from, const View *to) {
    Emitter *e = r->e;
    Loop places = loop_begin(e, r->thread, tile_length(r, first), BLOCK_THREADS);
    Term item = load_at(e, from, places.index);
    Term digit = tile->digits ? load_at(e, tile->digits, places.index) : digit_of(r, item);
    store_at(e, to, binary(e, OP_ADD, load_at(e, tile->shifts, digit), places.index), item);
    loop_end(e, places);
}

static const Variable *load_positions(const Radix *r, Term tile) {
    Emitter *e = r->e;
    const Variable *positions = run_variables(e, PLICA_I64);
    Branch given = if_begin(e, with(e, OP_NE, PASS_INTEGER(e, positions), 0));
    load_runs(r, tile, PASS_ROW(e, positions, PLICA_I64), positions);
    if_else(e, &given);
    for (int run = 0; run < SORT_RUNS; run++)
        set(e, positions[run], binary(e, OP_ADD, tile, own_place(r, run)));
    if_end(e, given);
    return positions;
}

static void move_positions(const Radix *r, const Tile *tile, Term first, const Variable *positions, const Term *ranks) {
    Emitter *e = r->e;
    barrier(e, TEAM_BLOCK);
    for (int run = 0; run < SORT_RUNS; run++)
        store_at(e, tile->positions, ranks[run], get(e, positions[run]));
    barrier(e, TEAM_BLOCK);
    write_tile(r, tile, first, tile->positions, PASS_ROW(e, moved_positions, PLICA_I64));
}

void move_keys(Emitter *e, Routine routine) {
    Radix r = new_radix(e, routine, PASS_INTEGER(e, tiles));
    limit_registers(e, routine.task == TASK_SORT ? SORT_REGISTERS : ARGSORT_REGISTERS);
    Term first = with(e, OP_MUL, r.number, SORT_TILE), ranks[SORT_RUNS];
    OwnKeys own = load_keys(&r, first);
    Tile tile = new_tile(&r, first);
    sort_tile(&r, &tile, &own, ranks);
    const Variable *positions = routine.task == TASK_ARGSORT ? load_positions(&r, first) : NULL;
    Branch wanted = if_begin(e, with(e, OP_NE, PASS_INTEGER(e, moved_keys), 0));
    write_tile(&r, &tile, first, tile.keys, PASS_ROW(e, moved_keys, routine.type));
    if_end(e, wanted);
    if (positions)
        move_positions(&r, &tile, first, positions, ranks);
}
