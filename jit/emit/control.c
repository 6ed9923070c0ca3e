// Nodes and regions: branches and loops, which lanes may take together or under masks.
#include "jit/emit/body.h"
#include "jit/emit/loop_masks.h"
#include "jit/emit/pacing.h"
#include "jit/emit/read.h"
#include "jit/emit/speculate.h"
#include "lib/analysis/lifetime.h"
#include "lib/base/numbers.h"

static void emit_region(Emitter *e, const Region *region) {
    EACH (node, region->nodes)
        emit_node(e, node);
}

// ---- Values that cross a join ----

// The values that leave a branch or go round a loop. A scalar has a variable. An array that may change its memory has
// a variable for each size, and any other array keeps its view.
typedef struct JoinedValues {
    Values values;
    bool rebinds;
    Variable (*variables)[MAX_RANK];
    View **views;
} JoinedValues;

static bool may_move(const Emitter *e, JoinedValues joined, const Value *value) {
    return joined.rebinds && value->rank && e->root->slots[value->id] != NO_SLOT;
}

// Without a `node`, every scalar varies.
static JoinedValues new_joined_values(Emitter *e, const Node *node, Values values) {
    JoinedValues joined = {values, node && e->root->facts[node->id].rebinds,
                           arena_allocate(e->arena, sizeof(Variable[MAX_RANK]) * (size_t)values.count),
                           NEW_ARRAY(e->arena, View *, values.count)};
    EACH (value, values) {
        if (!value->rank)
            joined.variables[value_at][0] =
                variable(e, constant(e, value->type, (Scalar){0}), !node || e->terms[value->id].varying);
        for (int axis = 0; may_move(e, joined, value) && axis < value->rank; axis++)
            joined.variables[value_at][axis] = variable(e, integer(e, 0), false);
    }
    return joined;
}

static void put(Emitter *e, JoinedValues joined, Values sources) {
    if (joined.rebinds)
        trade_slots(e, sources, joined.values);
    EACH (source, sources) {
        joined.views[source_at] = e->views[source->id];
        if (!source->rank)
            set(e, joined.variables[source_at][0], term_of(e, source));
        for (int axis = 0; may_move(e, joined, source) && axis < source->rank; axis++)
            set(e, joined.variables[source_at][axis], e->views[source->id]->sizes[axis]);
    }
}

static void take(Emitter *e, JoinedValues joined, Values values) {
    EACH (value, values) {
        Term terms[MAX_RANK] = {{0}};
        for (int at = 0; at < (!value->rank ? 1 : may_move(e, joined, value) ? value->rank : 0); at++)
            terms[at] = get(e, joined.variables[value_at][at]);
        e->terms[value->id] = terms[0];
        if (value->rank)
            e->views[value->id] = may_move(e, joined, value) ? view_slot(e, value, terms) : joined.views[value_at];
    }
}

// ---- Branches ----

static bool is_assumed(const Emitter *e, const Value *condition) {
    return made_by(condition, OP_INSIDE) && e->assumed[condition->node->id] == HOLDS;
}

// Whether `region` can do no harm in lanes that do not want it, and costs no more than the budget `*left`.
static bool is_harmless(const Emitter *e, const Region *region, int *left) {
    EACH (node, region->nodes) {
        *left -= is_scalar_op(node->op) ? operators[node->op].cost : node->op == OP_READ;
        bool harmless = is_scalar_op(node->op) || node->op == OP_DIM;
        if (node->op == OP_READ || node->op == OP_CHECK)
            harmless = node->op == OP_READ ? is_safe_read(e, node) : is_assumed(e, operand(node, 0));
        if (node->op == OP_IF)
            harmless = is_harmless(e, node->body, left) && is_harmless(e, node->otherwise, left);
        if (!harmless || *left < 0)
            return false;
    }
    return true;
}

// The READ of neighbouring elements that is all that `region` does, or NULL.
static const Node *lone_vector_load(const Emitter *e, const Region *region) {
    const Node *read = region->nodes.count == 1 ? region->nodes.items[0] : NULL;
    return read && read->op == OP_READ && loads_one_vector(e, read) ? read : NULL;
}

// Runs `region` for the lanes where `wanted` holds, and returns its scalar yields, which are arbitrary in the others.
static Term *emit_where(Emitter *e, const Region *region, Term wanted) {
    if (is_known(wanted, true) ||
        (is_harmless(e, region, &(int){e->schedule->unguarded_cost}) && take_shortcut(e, SWITCH_IF_CONVERSION))) {
        emit_region(e, region);
        return terms_of(e, region->yields);
    }
    const Node *read = wanted.varying ? lone_vector_load(e, region) : NULL;
    if (read) {
        bind_terms(e, read->results, (Term[]){read_where(e, read, wanted)});
        return terms_of(e, region->yields);
    }
    JoinedValues yields = new_joined_values(e, NULL, region->yields);
    LaneScope outer = enter_where(e, wanted);
    Branch any = if_begin(e, wanted.varying ? any_lane(e, e->mask) : wanted);
    emit_region(e, region);
    put(e, yields, region->yields);
    if_end(e, any);
    leave_lanes(e, outer);
    Term *terms = NEW_ARRAY(e->arena, Term, region->yields.count);
    EACH (value, region->yields)
        terms[value_at] = value->rank ? (Term){0} : get(e, yields.variables[value_at][0]);
    return terms;
}

Term *emit_combine(Emitter *e, const Region *combine, const Term *left, const Term *right, Term wanted) {
    int width = combine->yields.count;
    bind_terms(e, values_slice(combine->parameters, 0, width), left);
    bind_terms(e, values_from(combine->parameters, width), right);
    return emit_where(e, combine, wanted);
}

// Whether the branch gives an element or else zero, as a stencil's boundary often does. A masked load does all of that.
static bool loads_or_gives_zero(const Emitter *e, const Node *node) {
    const Node *read = lone_vector_load(e, node->body);
    if (!read || is_safe_read(e, read) || node->otherwise->nodes.count ||
        !values_equal(node->body->yields, read->results))
        return false;
    const Value *fill = node->otherwise->yields.items[0];
    return is_constant(fill) && LLVMIsNull(term_of(e, fill).ref);
}

// Runs both sides, each in its own lanes. An array that the branch gives is one that both sides update in place.
static void emit_masked_if(Emitter *e, const Node *node, Term condition) {
    if (loads_or_gives_zero(e, node)) {
        bind_terms(e, node->results, (Term[]){read_where(e, node->body->nodes.items[0], condition)});
        return;
    }
    const Term *yes = emit_where(e, node->body, condition);
    const Term *no = emit_where(e, node->otherwise, unary(e, OP_NOT, condition));
    EACH (result, node->results) {
        if (result->rank)
            e->views[result->id] = e->views[node->body->yields.items[result_at]->id];
        else
            e->terms[result->id] = choose(e, condition, yes[result_at], no[result_at]);
    }
}

static void emit_side(Emitter *e, const Region *side, JoinedValues results) {
    emit_region(e, side);
    put(e, results, side->yields);
}

static void emit_if(Emitter *e, const Node *node) {
    Term condition = term_of(e, operand(node, 0));
    if (condition.varying) {
        emit_masked_if(e, node, speculate_condition(e, operand(node, 0)));
        return;
    }
    if ((is_known(condition, true) || is_known(condition, false)) && !weigh_node(node).arrays) {
        const Region *side = is_known(condition, true) ? node->body : node->otherwise;
        emit_region(e, side);
        bind_terms(e, node->results, terms_of(e, side->yields));
        return;
    }
    predict_varying(e, node);
    JoinedValues results = new_joined_values(e, node, node->results);
    Branch branch = if_begin(e, condition);
    emit_side(e, node->body, results);
    if_else(e, &branch);
    if (!is_known(condition, true))
        emit_side(e, node->otherwise, results);
    if_end(e, branch);
    take(e, results, node->results);
}

// ---- Loops ----

// Where a loop's test leads. If lanes may leave at different times, each leaves its state in `results` as it goes.
typedef struct LoopExit {
    const Node *loop;
    Cycle cycle;
    bool diverges;
    JoinedValues results;
    LoopMasks staying;
    LaneScope outer;
} LoopExit;

// Starts the scope of the lanes that are still in the loop.
static void mask_trip(Emitter *e, LoopExit *exit) {
    exit->outer = enter_mask(e, exit->diverges ? whole_mask(e, &exit->staying) : e->mask);
}

static void leave_state(Emitter *e, const LoopExit *exit) {
    EACH (state, loop_state(exit->loop)) {
        Variable result = exit->results.variables[state_at][0];
        if (!state->rank)
            set(e, result, choose_by_masks(e, &exit->staying, term_of(e, state), get(e, result)));
    }
}

// Lanes go on where both conditions hold. `common` is uniform.
static void test_lanes(Emitter *e, LoopExit *exit, Term common, Term condition) {
    if (exit->diverges) {
        leave_state(e, exit);
        condition = keep_lanes(e, &exit->staying, condition);
    }
    continue_if(e, condition, exit->cycle.exit);
    continue_if(e, common, exit->cycle.exit);
    leave_lanes(e, exit->outer);
    mask_trip(e, exit);
}

// A bound on the trips, as in `i < 100 && ...`, needs no mask.
static void emit_test(Emitter *e, LoopExit *exit, const Value *condition) {
    bool joins = made_by(condition, OP_AND) && is_within(condition, exit->loop->body);
    for (int side = 0; joins && side < 2; side++) {
        Term common = term_of(e, operand(condition->node, side));
        if (is_uniform(common)) {
            test_lanes(e, exit, common, term_of(e, operand(condition->node, !side)));
            return;
        }
    }
    test_lanes(e, exit, truth(e, true), term_of(e, condition));
}

static const Value *condition_of(const Node *loop) {
    EACH (node, loop->body->nodes)
        if (node->op == OP_TEST)
            return operand(node, 0);
    return NULL;
}

static void emit_trip(Emitter *e, LoopExit *exit, JoinedValues state, Variable counter) {
    const Node *node = exit->loop;
    take(e, state, state.values);
    if (node->op == OP_FOR) {
        Term trip = e->terms[node->body->parameters.items[0]->id] = get(e, counter);
        test_lanes(e, exit, truth(e, true), binary(e, OP_LT, trip, term_of(e, operand(node, 0))));
        set(e, counter, with(e, OP_ADD, trip, 1));
    } else if (!polls_in_loops(e)) {
        poll_stop(e);
    }
    EACH (inner, node->body->nodes) {
        if (inner->op == OP_TEST)
            emit_test(e, exit, operand(inner, 0));
        else
            emit_node(e, inner);
    }
    put(e, state, node->body->yields);
}

static void emit_tested_loop(Emitter *e, const Node *node, JoinedValues state, bool diverges) {
    LoopExit exit = {.loop = node, .diverges = diverges};
    Variable counter = variable(e, integer(e, 0), false);
    if (diverges) {
        exit.results = new_joined_values(e, NULL, node->results);
        exit.results.views = state.views;
        exit.staying = new_loop_masks(e, condition_of(node));
    }
    exit.cycle = cycle_begin(e);
    mask_trip(e, &exit);
    emit_trip(e, &exit, state, counter);
    leave_lanes(e, exit.outer);
    cycle_end(e, exit.cycle);
    take(e, diverges ? exit.results : state, node->results);
}

bool is_short_loop(const Emitter *e, Term begin, Term end, int nodes, int64_t *count) {
    bool is_constant_range = is_known(begin, 0) && is_uniform(end) && known_integer(end.ref, count);
    return is_constant_range && *count <= MOST_FIXED_SIZE && larger(*count, 0) * nodes <= e->schedule->unrolled_nodes;
}

static void emit_counted_trip(Emitter *e, const Node *node, JoinedValues state, Term trip) {
    e->terms[node->body->parameters.items[0]->id] = trip;
    take(e, state, state.values);
    emit_side(e, node->body, state);
}

// How many trips a GPU writes out at a time, a power of two. Its assembler then starts all their loads together, but it
// moves none past a check or a store.
static int trips_together(const Emitter *e, const Node *loop, Weight weight) {
    bool only_reads = weight.reads && weight.loops == 1 && !weight.kernels && !weight.checks && !weight.library;
    int trips = only_reads ? e->schedule->gpu.trips_together : 0;
    while (trips > 1 && (trips * weight.nodes > e->schedule->gpu.loop_nodes || trips > operand(loop, 0)->range.high))
        trips /= 2;
    return trips;
}

static void emit_counted_loop(Emitter *e, const Node *node, JoinedValues state) {
    Term end = term_of(e, operand(node, 0));
    Weight weight = weigh_node(node);
    int64_t count;
    if (weight.loops == 1 && !weight.kernels &&
        is_short_loop(e, integer(e, 0), end, weight.nodes + weight.cost, &count)) {
        for (int64_t trip = 0; trip < count; trip++)
            emit_counted_trip(e, node, state, integer(e, trip));
        return;
    }
    int trips = trips_together(e, node, weight);
    Term middle = trips > 1 ? with(e, OP_AND, with(e, OP_MAX, end, 0), -trips) : integer(e, 0);
    if (trips > 1) {
        Loop runs = loop_begin(e, integer(e, 0), middle, trips);
        for (int trip = 0; trip < trips; trip++)
            emit_counted_trip(e, node, state, with(e, OP_ADD, runs.index, trip));
        loop_end(e, runs);
    }
    Loop loop = loop_begin(e, middle, end, 1);
    emit_counted_trip(e, node, state, loop.index);
    loop_end(e, loop);
}

// Such a field of the state starts in the kernel's result, where the runtime has put its first value.
static void bind_state_in_place(Emitter *e, const Node *loop, JoinedValues state) {
    EACH (store, loop->parent == e->root->node->body ? loop->parent->nodes : (Nodes){0})
        if (store->traits.in_place && operand(store, 0)->node == loop)
            state.views[operand(store, 0)->position] = e->views[store->results.items[0]->id];
}

static void emit_loop(Emitter *e, const Node *node) {
    bool diverges = predict_varying(e, node);
    JoinedValues state = new_joined_values(e, node, loop_state(node));
    put(e, state, loop_initial(node));
    bind_state_in_place(e, node, state);
    if (node->op == OP_WHILE || diverges) {
        emit_tested_loop(e, node, state, diverges);
        return;
    }
    emit_counted_loop(e, node, state);
    take(e, state, node->results);
}

// ---- Any node ----

bool compares_counter(const Emitter *e, const Node *node) {
    return op_has(node->op, ORDERS) && is_counter(operand(node, 0)) && term_of(e, operand(node, 0)).step == 1 &&
           is_uniform(term_of(e, operand(node, 1)));
}

// A counter never wraps, so the lanes on one side of a limit are the first few. This needs no vectors of i64.
static Term compare_counter(Emitter *e, Op op, Term counter, Term limit) {
    bool includes_limit = op == OP_LE || op == OP_GT;
    Term low = neighbours_below(e, counter, -includes_limit, with(e, OP_MAX, limit, -1));
    return op == OP_LT || op == OP_LE ? low : unary(e, OP_NOT, low);
}

static Term emit_assumed(Emitter *e, const Node *node) {
    Term x = term_of(e, operand(node, 0)), y = term_of(e, operand(node, 1));
    if (e->assumed[node->id] != LANES_AGREE)
        return is_border_op(node->op) ? x : truth(e, e->assumed[node->id] == HOLDS);
    // An operand that is the same in all lanes may still be held as a vector.
    return x.varying || y.varying ? binary(e, node->op, x, y)
                                  : binary(e, node->op, uniform(x.type, x.ref), uniform(y.type, y.ref));
}

static Term emit_scalar(Emitter *e, const Node *node) {
    if (e->assumed[node->id])
        return emit_assumed(e, node);
    if (is_border_op(node->op))
        return emit_border(e, node);
    if (node->op == OP_INSIDE)
        return emit_inside(e, node);
    const Term *operands = terms_of(e, node->operands);
    if (compares_counter(e, node))
        return compare_counter(e, node->op, operands[0], operands[1]);
    return emit_operation(e, node->op, node->results.items[0]->type, operands);
}

static void emit_by_operator(Emitter *e, const Node *node) {
    if (is_scalar_op(node->op)) {
        bind_terms(e, node->results, (Term[]){emit_scalar(e, node)});
        return;
    }
    switch (node->op) {
    case OP_CHECK: emit_check(e, node); break;
    case OP_PRINT: e->platform->print(e, node); break;
    case OP_IF: emit_if(e, node); break;
    case OP_FOR:
    case OP_WHILE: emit_loop(e, node); break;
    case OP_LITERAL: emit_literal(e, node); break;
    case OP_BLANK: allocate_local(e, node->results.items[0], terms_of(e, node->operands)); break;
    case OP_BORROW: // the kernel's result already holds the array's elements, in the same memory or in a copy
        e->views[node->results.items[0]->id] = e->views[returning_store(node)->results.items[0]->id];
        break;
    case OP_SORT:
    case OP_ARGSORT: emit_sort(e, node); break;
    case OP_KERNEL: e->platform->emit_kernel(e, node); break;
    case OP_READ: bind_terms(e, node->results, (Term[]){emit_read(e, node)}); break;
    case OP_CALL: bind_terms(e, node->results, (Term[]){emit_call(e, node)}); break;
    case OP_DIM: bind_terms(e, node->results, &e->views[operand(node, 0)->id]->sizes[node->traits.axis]); break;
    default: UNEXPECTED(node->op);
    }
}

void emit_node(Emitter *e, const Node *node) {
    pace_before(e, node);
    emit_by_operator(e, node);
    pace_after(e, node);
}
