// The two ends of a row. A fold whose operator commutes has a total in each thread until then:
//
//     P1   total = nothing;  elements;  total = (the team's totals, by shuffles);
//          if (blocks == 1) result = seed + total;  else partial[row][block] = total;
//     P2   result = seed + partial[row][0] + partial[row][1] + ...                  by a team, in order
//
// A scan starts from its seed, and a filter ends by leaving its count.
#include "jit/gpu/march.h"

static void add_tally(March *m, const Node *sink, int *words) {
    Emitter *e = m->e;
    bool segmented = m->kernel->node->traits.segmented && !m->group;
    Total start = sink->op == OP_SCAN && !segmented ? seed_total(e, sink) : empty_total(e, sink);
    bool ordered = sink->op != OP_FOLD || segmented || !is_known_operator(sink->body);
    Accumulator running = hold_total(e, start);
    compensate(e, &running, COMPENSATED_EACH_TIME);
    PUSH(e->arena, m->tallies, ((Tally){sink, ordered, running, *words}));
    *words += 3 * start.width;
}

void start_tallies(March *m) {
    int words = 0;
    m->tallies.count = 0;
    EACH (node, m->kernel->node->body->nodes)
        if (carries_total(node))
            add_tally(m, node, &words);
}

static Total team_total(March *m, const Tally *tally) {
    Total own = accumulated(m->e, tally->running);
    return tally->ordered ? own : reduce_team(m, own);
}

void store_fold(March *m, Total total, Term place) {
    Emitter *e = m->e;
    EACH (result, total.sink->results)
        if (result->rank || is_outermost(m))
            emit_store(e, address_of(e, e->views[result->id], row_index(m->e, m->kernel, place)),
                       total.terms[result_at]);
}

static void finish_fold(March *m, Total total) {
    Emitter *e = m->e;
    total = join(e, seed_total(e, total.sink), total);
    bind_terms(e, total.sink->results, total.terms);
    Branch leader = leader_begin(e, m->team ? m->team : m->sharers);
    store_fold(m, total, integer(e, 0));
    if_end(e, leader);
}

static const View *partials_of(const March *m, const Node *sink, int field) {
    const View *view = m->e->partials[sink->results.items[field]->id];
    return row_at(m->e, view->type, view->data);
}

static Term partial_place(const March *m, Term block) {
    return binary(m->e, OP_ADD, binary(m->e, OP_MUL, m->row, block_count(m->e)), block);
}

static void store_partial(March *m, Total total, Term place, Term wanted) {
    Emitter *e = m->e;
    Branch leader = if_begin(e, both(e, wanted, is_leader(e, m->team ? m->team : m->sharers)));
    for (int field = 0; field < total.width; field++)
        store_at(e, partials_of(m, total.sink, field), place, total.terms[field]);
    if_end(e, leader);
}

static void finish_block(March *m, Total total, Term block) {
    Emitter *e = m->e;
    Branch alone = if_begin(e, with(e, OP_EQ, block_count(e), 1));
    finish_fold(m, total);
    if_else(e, &alone);
    store_partial(m, total, partial_place(m, block), truth(e, true));
    if_end(e, alone);
}

static void finish_compact(March *m, Total count, Term block) {
    Emitter *e = m->e;
    if (is_outermost(m))
        store_partial(m, count, integer(e, 0), binary(e, OP_EQ, with(e, OP_ADD, block, 1), block_count(e)));
    else
        EACH (result, count.sink->results)
            e->views[result->id]->sizes[0] = count.terms[0];
}

void finish_tallies(March *m, Term block) {
    EACH (tally, m->tallies) {
        if (tally.sink->op == OP_SCAN || m->kernel->node->traits.segmented)
            continue;
        Total total = team_total(m, &tally);
        if (tally.sink->op == OP_COMPACT)
            finish_compact(m, total, block);
        else if (is_outermost(m) && m->phase == PHASE_MAIN)
            finish_block(m, total, block);
        else
            finish_fold(m, total);
    }
}

static Total load_partial(March *m, const Node *sink, Term block) {
    Emitter *e = m->e;
    Term place = partial_place(m, binary(e, OP_MIN, block, with(e, OP_SUB, block_count(e), 1)));
    Total total = empty_total(e, sink);
    for (int field = 0; field < total.width; field++)
        total.terms[field] = load_at(e, partials_of(m, sink, field), place);
    total.terms[total.width + PRESENT] = truth(e, true);
    return only_if(e, binary(e, OP_LT, block, block_count(e)), total);
}

// Where the order is free, each thread has several loads in flight.
static void add_partials(March *m, const Tally *tally) {
    enum { LOADS_IN_FLIGHT = 4 };
    Emitter *e = m->e;
    int64_t loads = tally->ordered ? 1 : LOADS_IN_FLIGHT, threads = team_threads(m->team);
    Loop blocks = loop_begin(e, integer(e, 0), block_count(e), loads * threads);
    Term first = binary(e, OP_ADD, blocks.index, member_number(e, m->team));
    Total total = load_partial(m, tally->sink, first);
    for (int64_t load = 1; load < loads; load++)
        total = join(e, total, load_partial(m, tally->sink, with(e, OP_ADD, first, load * threads)));
    if (tally->ordered)
        scan_team(m, tally, &total, 1);
    else
        accumulate(e, tally->running, total);
    loop_end(e, blocks);
}

void combine_partials(March *m) {
    start_tallies(m);
    EACH (tally, m->tallies)
        add_partials(m, &tally);
    finish_tallies(m, integer(m->e, 0));
}
