// The body of a kernel, for one step of a team:
//
//     for (each run)      load the inputs that are read in step, 16 bytes at a time;
//     for (each node up to the last read)  for (each element)  that node;
//     for (each element)  the rest of the body, up to its scan and without its sinks;
//     for (each total that keeps its order)  scan the team;
//     for (each element)  the rest of the body;
//     for (each run)      store, 16 bytes at a time;
//
// So all of a thread's loads are in flight together.
// In a ragged step the threads past the end repeat the last element, to no effect, since the shuffles need them.
#include "jit/gpu/traversal.h"

#include "lib/base/numbers.h"

// What is kept of one element between the two halves of the body.
typedef struct StepElement {
    Term index, real;
    Term *loaded;       // by argument; without a `ref` if the body is to read it
    Term *terms;        // by value
    SegmentFlags flags; // without a `ref` unless the kernel is segmented
    Total *own;         // by running total: of the element alone
    Total *before;      // by running total: of its warp's slice up to it
    Total *through;     // by running total: `before` and `own` joined
    Term *places;       // by running total, for a filter: u32s, from the start of the warp's slice
} StepElement;

typedef struct TeamStep {
    Traversal *t;
    Emitter *e;
    int run;   // the elements in a run
    int count; // the elements that each thread has
    bool ragged;
    Term first; // of the warp's slice
    StepElement *elements;
    Total *starts; // by running total: all that comes before the warp's slice
} TeamStep;

static Nodes body_of(const TeamStep *s) {
    return s->t->kernel->node->body->nodes;
}

static void enter(const TeamStep *s, const StepElement *element) {
    s->e->terms = element->terms;
    if (s->t->rank)
        set_index(s->e, s->t->kernel, s->t->rank - 1, element->index);
}

// Each warp has a slice of its own, in which the lanes' runs lie side by side.
static void place_elements(TeamStep *s, Term position, Term end) {
    Emitter *e = s->e;
    Team team = s->t->team;
    int lanes = s->t->group ? s->t->group : team_threads(within_warp(team));
    Term warp = team == TEAM_BLOCK ? team_in_block(e, TEAM_WARP) : integer(e, 0);
    Term lane = member_number(e, within_warp(team));
    s->first = binary(e, OP_ADD, position, with(e, OP_MUL, warp, lanes * s->count));
    Term own = binary(e, OP_ADD, s->first, with(e, OP_MUL, lane, s->run));
    s->first = s->ragged ? binary(e, OP_MIN, s->first, with(e, OP_SUB, end, 1)) : s->first;
    for (int at = 0; at < s->count; at++) {
        Term index = with(e, OP_ADD, own, at / s->run * s->run * lanes + at % s->run);
        s->elements[at] = (StepElement){s->ragged ? binary(e, OP_MIN, index, with(e, OP_SUB, end, 1)) : index,
                                        s->ragged ? binary(e, OP_LT, index, end) : truth(e, true),
                                        NEW_ARRAY(e->arena, Term, s->t->kernel->arguments.count), own_terms(e)};
    }
}

// ---- Loads and stores of whole runs ----

static bool moves_whole_runs(const TeamStep *s, const View *view) {
    bool is_aligned = is_outermost(s->t) && s->e->schedule->gpu.aligned;
    return s->run > 1 && is_aligned && has_unit_stride(view, view->rank - 1);
}

static LLVMValueRef aligned_access(const TeamStep *s, Type type, LLVMValueRef access) {
    LLVMSetAlignment(access, (unsigned)smaller(s->run * type_size(type), WIDEST_ACCESS));
    return access;
}

// LLVM joins the loads. Given a vector it would take that apart, and forget that it may use the read-only cache.
static void load_run(const TeamStep *s, StepElement *first, int argument, const View *view) {
    Emitter *e = s->e;
    enter(s, first);
    const View *run = row_at(e, view->type, address_of(e, view, current_index(s->e, s->t->kernel)).base);
    for (int at = 0; at < s->run; at++) {
        Term offset = binary(e, OP_MUL, integer(e, at), uniform(PLICA_I64, view->strides[view->rank - 1]));
        LLVMValueRef load =
            LLVMBuildLoad2(e->builder, memory_type(e, view->type), address_of(e, run, &offset).base, "");
        if (!at && moves_whole_runs(s, view))
            aligned_access(s, view->type, load);
        if (view->constant)
            set_metadata(e, load, "invariant.load", NULL, 0);
        first[at].loaded[argument] = uniform(view->type, from_memory(e, view->type, load));
    }
}

static void load_inputs(const TeamStep *s) {
    for (int first = 0; is_outermost(s->t) && s->t->rank && first < s->count; first += s->run)
        EACH (argument, s->t->kernel->arguments)
            if (argument.in_step)
                load_run(s, &s->elements[first], argument_at, s->e->views[argument.value->id]);
}

// Asks for the part that a later block will want, the schedule's distance ahead.
static void prefetch_inputs(const TeamStep *s, Term position) {
    Emitter *e = s->e;
    const Kernel *kernel = s->t->kernel;
    EACH (argument, kernel->arguments) {
        const View *view = e->views[argument.value->id];
        if (!argument.in_step || !has_unit_stride(view, view->rank - 1))
            continue;
        Term first = with(e, OP_ADD, position, e->schedule->gpu.prefetch_distance);
        Term end = binary(e, OP_MIN, with(e, OP_ADD, first, BLOCK_THREADS * s->count), view->sizes[view->rank - 1]);
        prefetch_span(e, TEAM_BLOCK,
                      row_at(e, view->type, address_of(e, view, row_index(e, kernel, integer(e, 0))).base), first, end);
    }
}

static void store_run(const TeamStep *s, const StepElement *first, const View *view, const Term *values) {
    Emitter *e = s->e;
    LLVMValueRef vector = LLVMConstNull(LLVMVectorType(memory_type(e, view->type), (unsigned)s->run));
    for (int at = 0; at < s->run; at++)
        vector = LLVMBuildInsertElement(e->builder, vector, to_memory(e, view->type, values[at].ref), int32(e, at), "");
    enter(s, first);
    aligned_access(s, view->type,
                   LLVMBuildStore(e->builder, vector, address_of(e, view, current_index(s->e, s->t->kernel)).base));
}

// ---- The first half ----

static void emit_computation(const TeamStep *s, const StepElement *element, const Node *node) {
    EACH (argument, s->t->kernel->arguments)
        if (node->op == OP_READ && operand(node, 0) == argument.value && element->loaded[argument_at].ref) {
            bind_terms(s->e, node->results, &element->loaded[argument_at]);
            return;
        }
    emit_direct_node(s->e, node);
}

static Total own_total(const TeamStep *s, const StepElement *element, const Node *sink) {
    Emitter *e = s->e;
    Total total = element_total(e, sink);
    Term head = element->flags.head;
    if (head.ref) {
        total = join(e, only_if(e, head, seed_total(e, sink)), total);
        total.terms[total.width + HEAD] = head;
    }
    return only_if(e, element->real, total);
}

static void place_flags(const TeamStep *s) {
    Term *indices = NEW_ARRAY(s->e->arena, Term, s->count);
    for (int at = 0; at < s->count; at++)
        indices[at] = s->elements[at].index;
    const SegmentFlags *flags = find_segment_flags(s->t, s->first, indices, s->count);
    for (int at = 0; at < s->count; at++)
        s->elements[at].flags = flags[at];
}

static void emit_nodes(const TeamStep *s, const StepElement *element, int first, int end) {
    enter(s, element);
    for (int at = first; at < end && body_of(s).items[at]->op != OP_SCAN; at++)
        if (!is_sink(body_of(s).items[at]))
            emit_computation(s, element, body_of(s).items[at]);
}

static void emit_shared_node(const TeamStep *s, int at, int node) {
    enter(s, &s->elements[at]);
    if (!at || !borrow_result(s->e, body_of(s).items[node], s->elements->terms))
        emit_nodes(s, &s->elements[at], node, node + 1);
}

// The assembler moves no load past a branch, and both checks and divisions have those. Returns how many nodes it took.
static int emit_reads(const TeamStep *s) {
    int end = 0;
    for (int at = 0; s->count > 1 && at < body_of(s).count && body_of(s).items[at]->op != OP_SCAN; at++)
        end = body_of(s).items[at]->op == OP_READ ? at + 1 : end;
    for (int node = 0; node < end; node++)
        for (int at = 0; at < s->count; at++)
            emit_shared_node(s, at, node);
    return end;
}

static void emit_front(const TeamStep *s, StepElement *element, int first) {
    Emitter *e = s->e;
    enter(s, element);
    emit_nodes(s, element, first, body_of(s).count);
    element->own = NEW_ARRAY(e->arena, Total, s->t->totals.count);
    element->before = NEW_ARRAY(e->arena, Total, s->t->totals.count);
    element->through = NEW_ARRAY(e->arena, Total, s->t->totals.count);
    EACH (running, s->t->totals)
        element->own[running_at] = own_total(s, element, running.sink);
}

// ---- Between the halves ----

// The elements are joined first, so that a float sum pays for its two parts once in a step.
static void fold_in_any_order(const TeamStep *s, const RunningTotal *running, const Total *runs) {
    Total total = runs[0];
    for (int run = 1; run < s->count / s->run; run++)
        total = join(s->e, total, runs[run]);
    accumulate(s->e, running->accumulator, total);
}

// These results are complete, and leave nothing for the start to add.
static void pass_running_sum(const TeamStep *s, const RunningTotal *running, int which) {
    Total *results = NEW_ARRAY(s->e->arena, Total, s->count);
    for (int at = 0; at < s->count; at++)
        results[at] = s->elements[at].own[which];
    scan_sums(s->t, running, results, s->count, s->run);
    for (int at = 0; at < s->count; at++)
        s->elements[at].before[which] = s->elements[at].through[which] = results[at];
    s->starts[which] = empty_total(s->e, running->sink);
}

static void pass_running_total(const TeamStep *s, const RunningTotal *running, int which) {
    Emitter *e = s->e;
    if (running->sink->op == OP_SCAN && needs_compensation(running->sink->body)) {
        pass_running_sum(s, running, which);
        return;
    }
    Total *runs = NEW_ARRAY(e->arena, Total, s->count / s->run);
    for (int at = 0; at < s->count; at++)
        runs[at / s->run] =
            at % s->run ? join(e, runs[at / s->run], s->elements[at].own[which]) : s->elements[at].own[which];
    if (!running->ordered) {
        fold_in_any_order(s, running, runs);
        return;
    }
    s->starts[which] = scan_team(s->t, running, runs, s->count / s->run);
    for (int at = 0; at < s->count && is_chained(s->t->kernel) && running->sink->op != OP_COMPACT; at++) {
        StepElement *element = &s->elements[at];
        element->before[which] = at % s->run ? element[-1].through[which] : runs[at / s->run];
        element->through[which] = join(e, element->before[which], element->own[which]);
    }
}

// ---- The second half ----

// The start comes last, so that a large total is rounded once and not at every element.
static Total scanned(const TeamStep *s, const StepElement *element, int which) {
    Emitter *e = s->e;
    Total own = element->own[which];
    bool exclusive = own.sink->traits.exclusive;
    Total result = join(e, s->starts[which], exclusive ? element->before[which] : element->through[which]);
    if (exclusive && element->flags.head.ref)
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

static void use_running_total(const TeamStep *s, const StepElement *element, int which) {
    Emitter *e = s->e;
    const Node *sink = element->own[which].sink;
    if (sink->op == OP_SCAN) {
        bind_terms(e, sink->results, scanned(s, element, which).terms);
    } else if (sink->op == OP_COMPACT) {
        store_kept(e, sink, s->starts[which].terms[0], element->places[which]);
    } else if (element->flags.head.ref) {
        Branch last = if_begin(e, with(e, OP_GE, element->flags.ending, 0));
        store_fold(s->t, scanned(s, element, which), element->flags.ending);
        if_end(e, last);
    }
}

// Every lane votes, so this comes before the branch that leaves some out.
static void find_places(const TeamStep *s, StepElement *element, Term *counts) {
    element->places = NEW_ARRAY(s->e->arena, Term, s->t->totals.count);
    EACH (running, s->t->totals)
        if (running.sink->op == OP_COMPACT)
            element->places[running_at] = next_place(s->t, &counts[running_at], element->own[running_at]);
}

// What is stored a run at a time waits in `held`, by result and element of the run.
static void store_element(const TeamStep *s, int at, const Node *store, Term **held) {
    Emitter *e = s->e;
    EACH (result, store->results) {
        const View *view = e->views[result->id];
        Term value = term_of(e, operand(store, result_at));
        if (!view->rank || !moves_whole_runs(s, view)) {
            emit_store(e, address_of(e, view, current_index(s->e, s->t->kernel)), value);
            continue;
        }
        held[result->id] = at % s->run ? held[result->id] : NEW_ARRAY(e->arena, Term, s->run);
        held[result->id][at % s->run] = value;
        if (at % s->run == s->run - 1)
            store_run(s, &s->elements[at + 1 - s->run], view, held[result->id]);
        enter(s, &s->elements[at]);
    }
}

static void emit_back(const TeamStep *s, int at, Term **held) {
    const StepElement *element = &s->elements[at];
    enter(s, element);
    for (int which = 0; which < s->t->totals.count; which++)
        use_running_total(s, element, which);
    bool past_scan = false;
    EACH (node, body_of(s)) {
        if (past_scan && !is_sink(node))
            emit_computation(s, element, node);
        past_scan |= node->op == OP_SCAN;
    }
    EACH (node, body_of(s))
        if (node->op == OP_PERMUTE)
            emit_gpu_permute(s->t, node);
        else if (stores_scalars(node) && s->t->phase == PHASE_MAIN)
            store_element(s, at, node, held);
}

static void emit_backs(const TeamStep *s) {
    Emitter *e = s->e;
    Term **held = NEW_ARRAY(e->arena, Term *, e->root->function->value_count);
    if (s->t->team && is_chained(s->t->kernel))
        leave_if_team_broke(s->t->gpu);
    if (s->t->kernel->sinks.count > 0 && s->t->sharers)
        barrier(e, s->t->sharers); // the others have read what a result may replace
    Term *counts = NEW_ARRAY(e->arena, Term, s->t->totals.count);
    Term leads = is_leader(e, s->t->sharers);
    for (int at = 0; at < s->count; at++) {
        find_places(s, &s->elements[at], counts);
        Term acts = both(e, s->elements[at].real, leads);
        Branch real = is_known(acts, true) ? (Branch){0} : if_begin(e, acts);
        emit_back(s, at, held);
        if (real.otherwise)
            if_end(e, real);
    }
}

// ---- The step ----

void emit_step(Traversal *t, int run, int runs, Term position, Term end) {
    Emitter *e = t->e;
    TeamStep s = {t,
                  e,
                  run,
                  run * runs,
                  end.ref != NULL,
                  position,
                  NEW_ARRAY(e->arena, StepElement, run * runs),
                  NEW_ARRAY(e->arena, Total, t->totals.count)};
    Term *shared = e->terms;
    place_elements(&s, position, end);
    load_inputs(&s);
    if (e->schedule->gpu.prefetch_distance && t->looks_back && !s.ragged)
        prefetch_inputs(&s, position);
    if (is_segmented(t->kernel) && !t->group)
        place_flags(&s);
    for (int at = 0, first = emit_reads(&s); at < s.count; at++)
        emit_front(&s, &s.elements[at], first);
    EACH (running, t->totals)
        pass_running_total(&s, &running, running_at);
    emit_backs(&s);
    e->terms = shared;
}
