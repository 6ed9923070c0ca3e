// The two ends of a row. A fold whose operator commutes has a total in each thread until then:
//
//     P1   total = nothing;  elements;  total = (the team's totals, by shuffles);
//          if (blocks == 1) result = seed + total;  else partial[row][block] = total;
//     P2   result = seed + partial[row][0] + partial[row][1] + ...                  by a team, in order
//
// A scan starts from its seed, and a filter ends by leaving its count.
#include "jit/gpu/traversal.h"

static void add_running_total(Traversal *t, const Node *sink, int *words) {
    Emitter *e = t->e;
    bool segmented = is_segmented(t->kernel) && !t->group;
    Total start = sink->op == OP_SCAN && !segmented ? seed_total(e, sink) : empty_total(e, sink);
    bool ordered = sink->op != OP_FOLD || segmented || !is_known_operator(sink->body);
    Accumulator accumulator = hold_total(e, start);
    compensate(e, &accumulator, COMPENSATED_EACH_TIME);
    PUSH(e->arena, t->totals, ((RunningTotal){sink, ordered, accumulator, *words}));
    *words += DESCRIPTOR_FIELD_WORDS * start.width;
}

void start_running_totals(Traversal *t) {
    int words = 0;
    t->totals.count = 0;
    EACH (node, t->kernel->node->body->nodes)
        if (carries_total(node))
            add_running_total(t, node, &words);
}

static Total team_total(Traversal *t, const RunningTotal *running) {
    Total own = accumulated(t->e, running->accumulator);
    return running->ordered ? own : reduce_team(t, own);
}

void store_fold(Traversal *t, Total total, Term place) {
    Emitter *e = t->e;
    const Term *index = total.sink->traits.boxed ? &place : row_index(t->e, t->kernel, place);
    EACH (result, total.sink->results)
        if (result->rank || is_outermost(t))
            emit_store(e, address_of(e, e->views[result->id], index), total.terms[result_at]);
}

static void finish_fold(Traversal *t, Total total) {
    Emitter *e = t->e;
    total = join(e, seed_total(e, total.sink), total);
    bind_terms(e, total.sink->results, total.terms);
    Branch leader = leader_begin(e, t->team ? t->team : t->sharers);
    store_fold(t, total, integer(e, 0));
    if_end(e, leader);
}

static const View *partials_of(const Traversal *t, const Node *sink, int field) {
    const View *view = t->e->partials[sink->results.items[field]->id];
    return row_at(t->e, view->type, view->data);
}

static Term partial_place(const Traversal *t, Term block) {
    return binary(t->e, OP_ADD, binary(t->e, OP_MUL, t->row, block_count(t->e)), block);
}

static void store_partial(Traversal *t, Total total, Term place, Term wanted) {
    Emitter *e = t->e;
    Branch leader = if_begin(e, both(e, wanted, is_leader(e, t->team ? t->team : t->sharers)));
    for (int field = 0; field < total.width; field++)
        store_at(e, partials_of(t, total.sink, field), place, total.terms[field]);
    if_end(e, leader);
}

static void finish_block(Traversal *t, Total total, Term block) {
    Emitter *e = t->e;
    Branch alone = if_begin(e, with(e, OP_EQ, block_count(e), 1));
    finish_fold(t, total);
    if_else(e, &alone);
    store_partial(t, total, partial_place(t, block), truth(e, true));
    if_end(e, alone);
}

static void finish_compact(Traversal *t, Total count, Term block) {
    Emitter *e = t->e;
    if (is_outermost(t))
        store_partial(t, count, integer(e, 0), binary(e, OP_EQ, with(e, OP_ADD, block, 1), block_count(e)));
    else
        EACH (result, count.sink->results)
            e->views[result->id]->sizes[0] = count.terms[0];
}

void finish_running_totals(Traversal *t, Term block) {
    EACH (running, t->totals) {
        if (running.sink->op == OP_SCAN || is_segmented(t->kernel))
            continue;
        Total total = team_total(t, &running);
        if (running.sink->op == OP_COMPACT)
            finish_compact(t, total, block);
        else if (is_outermost(t) && t->phase == PHASE_MAIN)
            finish_block(t, total, block);
        else
            finish_fold(t, total);
    }
}

static Total load_partial(Traversal *t, const Node *sink, Term block) {
    Emitter *e = t->e;
    Term place = partial_place(t, binary(e, OP_MIN, block, with(e, OP_SUB, block_count(e), 1)));
    Total total = empty_total(e, sink);
    for (int field = 0; field < total.width; field++)
        total.terms[field] = load_at(e, partials_of(t, sink, field), place);
    total.terms[total.width + PRESENT] = truth(e, true);
    return only_if(e, binary(e, OP_LT, block, block_count(e)), total);
}

// Where the order is free, each thread has several loads in flight.
static void add_partials(Traversal *t, const RunningTotal *running) {
    Emitter *e = t->e;
    int64_t loads = running->ordered ? 1 : e->schedule->gpu.partials_in_flight, threads = team_threads(t->team);
    Loop blocks = loop_begin(e, integer(e, 0), block_count(e), loads * threads);
    Term first = binary(e, OP_ADD, blocks.index, member_number(e, t->team));
    Total total = load_partial(t, running->sink, first);
    for (int64_t load = 1; load < loads; load++)
        total = join(e, total, load_partial(t, running->sink, with(e, OP_ADD, first, load * threads)));
    if (running->ordered)
        scan_team(t, running, &total, 1);
    else
        accumulate(e, running->accumulator, total);
    loop_end(e, blocks);
}

void combine_partials(Traversal *t) {
    start_running_totals(t);
    EACH (running, t->totals)
        add_partials(t, &running);
    finish_running_totals(t, integer(t->e, 0));
}
