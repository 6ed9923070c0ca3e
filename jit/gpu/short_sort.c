// Sorts rows that fit in shared memory, by the whole key at once. A warp or a block takes a row through the network.
// In the shortest rows each key has a thread, which counts those that go before it.
#include "jit/gpu/sorting.h"

typedef struct ShortRow {
    Emitter *e;
    Routine routine;
    Term start;
} ShortRow;

static Term position_at(const ShortRow *row, Term place) {
    Emitter *e = row->e;
    if (row->routine.task == TASK_SORT)
        return place;
    Variable position = variable(e, place, false);
    Branch given = if_begin(e, with(e, OP_NE, PASS_INTEGER(e, positions), 0));
    set(e, position, load_at(e, PASS_ROW(e, positions, PLICA_I64), binary(e, OP_ADD, row->start, place)));
    if_end(e, given);
    return get(e, position);
}

static Term key_at(const void *state, int field, Term place) {
    const ShortRow *row = state;
    Emitter *e = row->e;
    (void)field;
    return load_at(e, PASS_ROW(e, keys, row->routine.type), binary(e, OP_ADD, row->start, position_at(row, place)));
}

static void move(const ShortRow *row, Term place, Term rank) {
    Emitter *e = row->e;
    Term to = binary(e, OP_ADD, row->start, rank);
    if (row->routine.task == TASK_SORT)
        store_at(e, PASS_ROW(e, moved_keys, row->routine.type), to, key_at(row, 0, place));
    else
        store_at(e, PASS_ROW(e, moved_positions, PLICA_I64), to, position_at(row, place));
}

static void sort_by_counting(Emitter *e, Routine routine) {
    Term length = PASS_INTEGER(e, length), all = binary(e, OP_MUL, PASS_INTEGER(e, rows), length);
    Loop elements = stride_begin(e, team_number(e, TEAM_THREAD), all, team_count(e, TEAM_THREAD));
    Term number = elements.index, place = split_off(e, &number, length);
    ShortRow row = {e, routine, binary(e, OP_MUL, number, length)};
    Term key = sort_key(e, key_at(&row, 0, place));
    Variable rank = variable(e, integer(e, 0), false);
    Loop others = loop_begin(e, integer(e, 0), length, 1);
    Term other = sort_key(e, key_at(&row, 0, others.index));
    Term before =
        choose(e, binary(e, OP_EQ, other, key), binary(e, OP_LT, others.index, place), binary(e, OP_LT, other, key));
    set(e, rank, binary(e, OP_ADD, get(e, rank), cast_term(e, PLICA_I64, before)));
    loop_end(e, others);
    move(&row, place, get(e, rank));
    loop_end(e, elements);
}

static void sort_by_network(Emitter *e, Routine routine, Team team) {
    Term length = PASS_INTEGER(e, length), first = binary(e, OP_MUL, team_in_block(e, team), length);
    const View *entries = row_at(e, PLICA_U64, address_of(e, shared_row(e, PLICA_U64, 0), &first).base);
    Loop rows = stride_begin(e, team_number(e, team), PASS_INTEGER(e, rows), team_count(e, team));
    ShortRow row = {e, routine, binary(e, OP_MUL, rows.index, length)};
    Network n = {e, team, entries, length, 1, key_at, &row};
    order_row(&n);
    Loop ranks = loop_begin(e, member_number(e, team), length, team_threads(team));
    move(&row, place_of_rank(&n, ranks.index), ranks.index);
    loop_end(e, ranks);
    barrier(e, team);
    loop_end(e, rows);
}

void sort_short_rows(Emitter *e, Routine routine) {
    static const Team teams[] = {TEAM_THREAD, TEAM_WARP, TEAM_BLOCK};
    for (int at = 0; at < COUNT_OF(teams); at++) {
        Team team = teams[at];
        Branch chosen = if_begin(e, with(e, OP_EQ, PASS_INTEGER(e, team), team));
        if (team)
            sort_by_network(e, routine, team);
        else
            sort_by_counting(e, routine);
        if_end(e, chosen);
    }
}
