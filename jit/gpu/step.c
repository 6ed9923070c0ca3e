// The body of a kernel, for one step of a team:
//
//     for (each run)      load the inputs that are read in step, 16 bytes at a time;
//     for (each node up to the last read)  for (each element)  that node;
//     for (each element)  the rest of the body, up to its scan and without its sinks;
//     for (each tally that keeps its order)  scan the team;
//     for (each element)  the rest of the body;
//     for (each run)      store, 16 bytes at a time;
//
// So all of a thread's loads are in flight together.
// In a ragged step the threads past the end repeat the last element, to no effect, since the shuffles need them.
#include "jit/gpu/march.h"

#include "lib/base/numbers.h"

// What is kept of one element between the two halves of the body.
typedef struct Element {
    Term index, real;
    Term *loaded;                  // by argument; without a `ref` if the body is to read it
    Term *terms;                   // by value
    Border border;                 // without a `ref` unless the kernel is segmented
    Total *own, *before, *through; // by tally: the element; its warp's stretch up to it; and the two joined
    Term *places;                  // by tally, for a filter: u32s, from the start of the warp's stretch
} Element;

typedef struct Stride {
    March *m;
    Emitter *e;
    int run, count; // the elements in a run, and in all
    bool ragged;
    Term first; // of the warp's stretch
    Element *elements;
    Total *starts; // by tally: all that comes before the warp's stretch
} Stride;

static Nodes body_of(const Stride *t) {
    return t->m->kernel->node->body->nodes;
}

static void enter(const Stride *t, const Element *element) {
    t->e->terms = element->terms;
    if (t->m->rank)
        set_index(t->m->e, t->m->kernel, t->m->rank - 1, element->index);
}

// Each warp has a stretch of its own, in which the lanes' runs lie side by side.
static void place_elements(Stride *t, Term position, Term end) {
    Emitter *e = t->e;
    Team team = t->m->team;
    int lanes = t->m->group ? t->m->group : team_threads(within_warp(team));
    Term warp = team == TEAM_BLOCK ? team_in_block(e, TEAM_WARP) : integer(e, 0);
    Term lane = member_number(e, within_warp(team));
    t->first = binary(e, OP_ADD, position, with(e, OP_MUL, warp, lanes * t->count));
    Term own = binary(e, OP_ADD, t->first, with(e, OP_MUL, lane, t->run));
    t->first = t->ragged ? binary(e, OP_MIN, t->first, with(e, OP_SUB, end, 1)) : t->first;
    for (int at = 0; at < t->count; at++) {
        Term index = with(e, OP_ADD, own, at / t->run * t->run * lanes + at % t->run);
        t->elements[at] = (Element){t->ragged ? binary(e, OP_MIN, index, with(e, OP_SUB, end, 1)) : index,
                                    t->ragged ? binary(e, OP_LT, index, end) : truth(e, true),
                                    NEW_ARRAY(e->arena, Term, t->m->kernel->arguments.count), own_terms(e)};
    }
}

// ---- Loads and stores of whole runs ----

static bool moves_whole_runs(const Stride *t, const View *view) {
    return t->run > 1 && is_outermost(t->m) && t->m->e->schedule->gpu.aligned && has_unit_stride(view, view->rank - 1);
}

static LLVMValueRef aligned_access(const Stride *t, Type type, LLVMValueRef access) {
    LLVMSetAlignment(access, (unsigned)smaller(t->run * type_size(type), WIDEST_ACCESS));
    return access;
}

// LLVM joins the loads. Given a vector it would take that apart, and forget that it may use the read-only cache.
static void load_run(const Stride *t, Element *first, int argument, const View *view) {
    Emitter *e = t->e;
    enter(t, first);
    const View *run = row_at(e, view->type, address_of(e, view, current_index(t->m->e, t->m->kernel)).base);
    for (int at = 0; at < t->run; at++) {
        Term offset = binary(e, OP_MUL, integer(e, at), uniform(PLICA_I64, view->strides[view->rank - 1]));
        LLVMValueRef load =
            LLVMBuildLoad2(e->builder, memory_type(e, view->type), address_of(e, run, &offset).base, "");
        if (!at && moves_whole_runs(t, view))
            aligned_access(t, view->type, load);
        if (view->constant)
            set_metadata(e, load, "invariant.load", NULL, 0);
        first[at].loaded[argument] = uniform(view->type, from_memory(e, view->type, load));
    }
}

static void load_inputs(const Stride *t) {
    for (int first = 0; is_outermost(t->m) && t->m->rank && first < t->count; first += t->run)
        EACH (argument, t->m->kernel->arguments)
            if (argument.in_step)
                load_run(t, &t->elements[first], argument_at, t->e->views[argument.value->id]);
}

// Blocks that wait for their links load nothing, so each asks for the part that one some way behind it will want.
static void prefetch_inputs(const Stride *t, Term position) {
    Emitter *e = t->e;
    enum { BYTES_AHEAD = 2 << 20, WHOLE_LINES = 128 };
    const Kernel *kernel = t->m->kernel;
    int64_t bytes = 0;
    EACH (argument, kernel->arguments)
        bytes += argument.in_step ? type_size(argument.value->type) : 0;
    EACH (argument, kernel->arguments) {
        const View *view = e->views[argument.value->id];
        if (!argument.in_step || !has_unit_stride(view, view->rank - 1))
            continue;
        Term first = with(e, OP_ADD, position, BYTES_AHEAD / bytes / WHOLE_LINES * WHOLE_LINES);
        Term end = binary(e, OP_MIN, with(e, OP_ADD, first, BLOCK_THREADS * t->count), view->sizes[view->rank - 1]);
        prefetch_span(e, TEAM_BLOCK,
                      row_at(e, view->type, address_of(e, view, row_index(e, kernel, integer(e, 0))).base), first, end);
    }
}

static void store_run(const Stride *t, const Element *first, const View *view, const Term *values) {
    Emitter *e = t->e;
    LLVMValueRef vector = LLVMConstNull(LLVMVectorType(memory_type(e, view->type), (unsigned)t->run));
    for (int at = 0; at < t->run; at++)
        vector = LLVMBuildInsertElement(e->builder, vector, to_memory(e, view->type, values[at].ref), int32(e, at), "");
    enter(t, first);
    aligned_access(t, view->type,
                   LLVMBuildStore(e->builder, vector, address_of(e, view, current_index(t->m->e, t->m->kernel)).base));
}

// ---- The first half ----

static void emit_computation(const Stride *t, const Element *element, const Node *node) {
    EACH (argument, t->m->kernel->arguments)
        if (node->op == OP_READ && operand(node, 0) == argument.value && element->loaded[argument_at].ref) {
            bind_terms(t->e, node->results, &element->loaded[argument_at]);
            return;
        }
    emit_direct_node(t->e, node);
}

static Total own_total(const Stride *t, const Element *element, const Node *sink) {
    Emitter *e = t->e;
    Total total = element_total(e, sink);
    Term head = element->border.head;
    if (head.ref) {
        total = join(e, only_if(e, head, seed_total(e, sink)), total);
        total.terms[total.width + HEAD] = head;
    }
    return only_if(e, element->real, total);
}

static void place_borders(const Stride *t) {
    Term *indices = NEW_ARRAY(t->e->arena, Term, t->count);
    for (int at = 0; at < t->count; at++)
        indices[at] = t->elements[at].index;
    const Border *borders = find_borders(t->m, t->first, indices, t->count);
    for (int at = 0; at < t->count; at++)
        t->elements[at].border = borders[at];
}

static void emit_nodes(const Stride *t, const Element *element, int first, int end) {
    enter(t, element);
    for (int at = first; at < end && body_of(t).items[at]->op != OP_SCAN; at++)
        if (!is_sink(body_of(t).items[at]))
            emit_computation(t, element, body_of(t).items[at]);
}

static void emit_shared_node(const Stride *t, int at, int node) {
    enter(t, &t->elements[at]);
    if (!at || !borrow_result(t->e, body_of(t).items[node], t->elements->terms))
        emit_nodes(t, &t->elements[at], node, node + 1);
}

// The assembler moves no load past a branch, and both checks and divisions have those. Returns how many nodes it took.
static int emit_reads(const Stride *t) {
    int end = 0;
    for (int at = 0; t->count > 1 && at < body_of(t).count && body_of(t).items[at]->op != OP_SCAN; at++)
        end = body_of(t).items[at]->op == OP_READ ? at + 1 : end;
    for (int node = 0; node < end; node++)
        for (int at = 0; at < t->count; at++)
            emit_shared_node(t, at, node);
    return end;
}

static void emit_front(const Stride *t, Element *element, int first) {
    Emitter *e = t->e;
    enter(t, element);
    emit_nodes(t, element, first, body_of(t).count);
    element->own = NEW_ARRAY(e->arena, Total, t->m->tallies.count);
    element->before = NEW_ARRAY(e->arena, Total, t->m->tallies.count);
    element->through = NEW_ARRAY(e->arena, Total, t->m->tallies.count);
    EACH (tally, t->m->tallies)
        element->own[tally_at] = own_total(t, element, tally.sink);
}

// ---- Between the halves ----

// The elements are joined first, so that a float sum pays for its two parts once in a step.
static void fold_in_any_order(const Stride *t, const Tally *tally, const Total *runs) {
    Total total = runs[0];
    for (int run = 1; run < t->count / t->run; run++)
        total = join(t->e, total, runs[run]);
    accumulate(t->e, tally->running, total);
}

// These results are complete, and leave nothing for the start to add.
static void pass_running_sum(const Stride *t, const Tally *tally, int which) {
    Total *results = NEW_ARRAY(t->e->arena, Total, t->count);
    for (int at = 0; at < t->count; at++)
        results[at] = t->elements[at].own[which];
    scan_sums(t->m, tally, results, t->count, t->run);
    for (int at = 0; at < t->count; at++)
        t->elements[at].before[which] = t->elements[at].through[which] = results[at];
    t->starts[which] = empty_total(t->e, tally->sink);
}

static void pass_tally(const Stride *t, const Tally *tally, int which) {
    Emitter *e = t->e;
    if (tally->sink->op == OP_SCAN && needs_compensation(tally->sink->body)) {
        pass_running_sum(t, tally, which);
        return;
    }
    Total *runs = NEW_ARRAY(e->arena, Total, t->count / t->run);
    for (int at = 0; at < t->count; at++)
        runs[at / t->run] =
            at % t->run ? join(e, runs[at / t->run], t->elements[at].own[which]) : t->elements[at].own[which];
    if (!tally->ordered) {
        fold_in_any_order(t, tally, runs);
        return;
    }
    t->starts[which] = scan_team(t->m, tally, runs, t->count / t->run);
    for (int at = 0; at < t->count && is_chained(t->m->kernel) && tally->sink->op != OP_COMPACT; at++) {
        Element *element = &t->elements[at];
        element->before[which] = at % t->run ? element[-1].through[which] : runs[at / t->run];
        element->through[which] = join(e, element->before[which], element->own[which]);
    }
}

// ---- The second half ----

// The start comes last, so that a large total is rounded once and not at every element.
static Total scanned(const Stride *t, const Element *element, int which) {
    Emitter *e = t->e;
    Total own = element->own[which];
    bool exclusive = own.sink->traits.exclusive;
    Total result = join(e, t->starts[which], exclusive ? element->before[which] : element->through[which]);
    if (exclusive && element->border.head.ref)
        result.terms = choose_each(e, flag_of(own, HEAD), seed_total(e, own.sink).terms, result.terms, own.width);
    return result;
}

// The count goes on past the capacity, so that the runtime learns what is needed.
static void store_kept(Emitter *e, const Node *compact, Term start, Term place) {
    Term fits = term_of(e, sink_keep(compact));
    EACH (result, compact->results) {
        Term room =
            with(e, OP_MAX, with(e, OP_MIN, binary(e, OP_SUB, e->views[result->id]->sizes[0], start), INT32_MAX), 0);
        fits = both(e, fits, binary(e, OP_LT, place, cast_term(e, PLICA_U32, room)));
    }
    Branch kept = if_begin(e, fits);
    EACH (result, compact->results)
        store_at(e, row_at(e, result->type, address_of(e, e->views[result->id], &start).base), place,
                 term_of(e, operand(compact, result_at)));
    if_end(e, kept);
}

static void use_tally(const Stride *t, const Element *element, int which) {
    Emitter *e = t->e;
    const Node *sink = element->own[which].sink;
    if (sink->op == OP_SCAN) {
        bind_terms(e, sink->results, scanned(t, element, which).terms);
    } else if (sink->op == OP_COMPACT) {
        store_kept(e, sink, t->starts[which].terms[0], element->places[which]);
    } else if (element->border.head.ref) {
        Branch last = if_begin(e, with(e, OP_GE, element->border.ending, 0));
        store_fold(t->m, scanned(t, element, which), element->border.ending);
        if_end(e, last);
    }
}

// Every lane votes, so this comes before the branch that leaves some out.
static void find_places(const Stride *t, Element *element, Term *counts) {
    element->places = NEW_ARRAY(t->e->arena, Term, t->m->tallies.count);
    EACH (tally, t->m->tallies)
        if (tally.sink->op == OP_COMPACT)
            element->places[tally_at] = next_place(t->m, &counts[tally_at], element->own[tally_at]);
}

// What is stored a run at a time waits in `held`, by result and element of the run.
static void store_element(const Stride *t, int at, const Node *store, Term **held) {
    Emitter *e = t->e;
    EACH (result, store->results) {
        const View *view = e->views[result->id];
        Term value = term_of(e, operand(store, result_at));
        if (!view->rank || !moves_whole_runs(t, view)) {
            emit_store(e, address_of(e, view, current_index(t->m->e, t->m->kernel)), value);
            continue;
        }
        held[result->id] = at % t->run ? held[result->id] : NEW_ARRAY(e->arena, Term, t->run);
        held[result->id][at % t->run] = value;
        if (at % t->run == t->run - 1)
            store_run(t, &t->elements[at + 1 - t->run], view, held[result->id]);
        enter(t, &t->elements[at]);
    }
}

static void emit_back(const Stride *t, int at, Term **held) {
    const Element *element = &t->elements[at];
    enter(t, element);
    for (int which = 0; which < t->m->tallies.count; which++)
        use_tally(t, element, which);
    bool past_scan = false;
    EACH (node, body_of(t)) {
        if (past_scan && !is_sink(node))
            emit_computation(t, element, node);
        past_scan |= node->op == OP_SCAN;
    }
    EACH (node, body_of(t))
        if (node->op == OP_PERMUTE)
            emit_gpu_permute(t->m, node);
        else if (stores_scalars(node) && t->m->phase == PHASE_MAIN)
            store_element(t, at, node, held);
}

static void emit_backs(const Stride *t) {
    Emitter *e = t->e;
    Term **held = NEW_ARRAY(e->arena, Term *, e->root->function->value_count);
    if (t->m->team && is_chained(t->m->kernel))
        leave_if_bereft(t->m->gpu);
    if (t->m->kernel->sinks.count > 0 && t->m->sharers)
        barrier(e, t->m->sharers); // the others have read what a result may replace
    Term *counts = NEW_ARRAY(e->arena, Term, t->m->tallies.count);
    Term leads = is_leader(e, t->m->sharers);
    for (int at = 0; at < t->count; at++) {
        find_places(t, &t->elements[at], counts);
        Term acts = both(e, t->elements[at].real, leads);
        Branch real = is_known(acts, true) ? (Branch){0} : if_begin(e, acts);
        emit_back(t, at, held);
        if (real.otherwise)
            if_end(e, real);
    }
}

// ---- The step ----

void emit_step(March *m, int run, int runs, Term position, Term end) {
    Emitter *e = m->e;
    Stride t = {m,
                e,
                run,
                run * runs,
                end.ref != NULL,
                position,
                NEW_ARRAY(e->arena, Element, run * runs),
                NEW_ARRAY(e->arena, Total, m->tallies.count)};
    Term *shared = e->terms;
    place_elements(&t, position, end);
    load_inputs(&t);
    if (m->linked && !t.ragged)
        prefetch_inputs(&t, position);
    if (m->kernel->node->traits.segmented && !m->group)
        place_borders(&t);
    for (int at = 0, first = emit_reads(&t); at < t.count; at++)
        emit_front(&t, &t.elements[at], first);
    EACH (tally, m->tallies)
        pass_tally(&t, &tally, tally_at);
    emit_backs(&t);
    e->terms = shared;
}
