// Tries for associativity the operators that the compiler could not judge, on a few of their real operands. Before the
// kernel that uses one comes:
//
//     for (trial = 0; trial < 16 or so; trial++) {
//         (a, b, c) = three neighbours, at places spread evenly over the elements;
//         assert(f(f(a, b), c) is f(a, f(b, c)), but for rounding);
//     }
//
// This follows fusion, and computes those elements by copies of the kernel's own code, so nothing is stored for its
// sake. Inside a lambda it runs only for the first, the middle and the last of each index around it.
#include "lib/opt/passes.h"

#include "lib/analysis/cost.h"
#include "lib/analysis/index.h"
#include "lib/analysis/uses.h"
#include "lib/opt/groupings.h"
#include "lib/opt/rounding.h"

#include <assert.h>

enum {
    FEWEST_TRIALS = 16,
    MOST_TRIALS = 256,
    ELEMENTS_PER_TRIAL = 128, // between those
    TRIALS_IN_LAMBDAS = 4,    // for each of the elements around it that are tried
    SEARCHED = 64,            // elements of a permute, for a second one with the same place

    // Where each element takes a loop to compute, there is one trial for this many, and a shorter search.
    HEAVY_PER_TRIAL = 256,
    HEAVY_SEARCHED = 4,
};

typedef struct Trier {
    Rewriter r;
    Value **errors;
    const Node *sink; // whose trial is being built, or NULL
    Values sizes;     // of its kernel
    Value *elements;  // their product
    bool is_heavy;
} Trier;

static Values zeros_like(Builder *b, Values values) {
    Values zeros = {0};
    EACH (value, values)
        PUSH(b->arena, zeros, ir_constant(b, value->type, (Scalar){0}));
    return zeros;
}

// ---- The verdict ----

#define COUNTEREXAMPLE(part, element)                                                                  \
    "this operator is not associative: " part "with a = " element ", b = " element " and c = " element \
    ", f(f(a, b), c) is " element " but f(a, f(b, c)) is " element "; "

// By the number of fields. A message outlives the arena of a pass, so none is made there.
static const char *const WHOLE_ELEMENTS[] = {NULL, COUNTEREXAMPLE("", "{}"), COUNTEREXAMPLE("", "({}, {})"),
                                             COUNTEREXAMPLE("", "({}, {}, {})")};
static const char ONE_FIELD[] = COUNTEREXAMPLE("in one of the fields, ", "{}");

// A message shows whole elements if it has room, and otherwise the field that disagrees.
static void check_triple(Trier *t, Triple triple) {
    Builder *b = &t->r.b;
    Groupings groupings = group_both_ways(&t->r, t->errors, t->sink->body, triple);
    Values usual[] = {triple.a, triple.b, triple.c, groupings.from_left, groupings.from_right};
    Values flipped[] = {triple.c, triple.b, triple.a, groupings.from_right, groupings.from_left};
    static_assert(COUNT_OF(usual) * (COUNT_OF(WHOLE_ELEMENTS) - 1) <= MAX_SHOWN, "a CHECK must hold all that it shows");
    bool shows_all = triple.a.count < COUNT_OF(WHOLE_ELEMENTS);
    const char *format = shows_all ? WHOLE_ELEMENTS[triple.a.count] : ONE_FIELD;
    b->site = t->sink->site;
    EACH (disagrees, groupings.disagree) {
        Values shown = {0};
        for (int at = 0; at < COUNT_OF(usual); at++) {
            Values fields = (t->sink->traits.flipped ? flipped : usual)[at];
            shown = values_join(b->arena, shown, shows_all ? fields : values_slice(fields, disagrees_at, 1));
        }
        ir_check(b, ir_unary(b, OP_NOT, disagrees), (Fault){PLICA_ERROR_ASSERT, format, ASSOCIATIVITY_HINT}, shown);
    }
}

// ---- Operands ----

// Copies the kernel's body as far as the sink, for the element at this row-major position, and gives its fields.
static Values element_at(Trier *t, Value *position) {
    const Region *body = t->sink->parent;
    set_copies(&t->r, body->parameters, ir_unflatten_index(&t->r.b, position, t->sizes));
    for (int at = 0; body->nodes.items[at] != t->sink; at++)
        if (!is_sink(body->nodes.items[at]))
            rewrite_node(&t->r, body->nodes.items[at]);
    return copies_of(&t->r, sink_values(t->sink));
}

// Row-major positions, of which `end` is not included.
typedef struct Positions {
    Value *begin, *end;
} Positions;

// The segment that holds `column`, by bisection.
static Positions segment_around(Builder *b, Value *offsets, Value *column) {
    Node *loop = ir_begin_while(b, VALUES(ir_index(b, 0), ir_with(b, OP_SUB, offsets->shape.items[0], 1)));
    Value *low = loop_state(loop).items[0], *high = loop_state(loop).items[1];
    ir_test(b, ir_with(b, OP_GT, ir_binary(b, OP_SUB, high, low), 1));
    Value *middle = ir_with(b, OP_SHR, ir_binary(b, OP_ADD, low, high), 1);
    Value *is_reached = ir_binary(b, OP_LE, ir_read(b, offsets, VALUES(middle)), column);
    Values ends = ir_end_loop(b, loop, ir_select_each(b, is_reached, VALUES(middle, high), VALUES(low, middle)));
    return (Positions){ir_read(b, offsets, values_slice(ends, 0, 1)), ir_read(b, offsets, values_from(ends, 1))};
}

// The elements that are combined with the one at `position`.
static Positions row_around(Trier *t, Value *position) {
    Builder *b = &t->r.b;
    if (t->sink->traits.whole)
        return (Positions){ir_index(b, 0), t->elements};
    const Value *offsets = kernel_offsets(t->sink->parent->owner);
    Value *length = values_last(t->sizes), *column = ir_binary(b, OP_REMAINDER, position, length);
    Value *row = ir_binary(b, OP_SUB, position, column);
    Positions part = offsets ? segment_around(b, copy_of(&t->r, offsets), column) : (Positions){ir_index(b, 0), length};
    return (Positions){ir_binary(b, OP_ADD, row, part.begin), ir_binary(b, OP_ADD, row, part.end)};
}

// The seed stands just before its row.
static Triple read_triple(Trier *t, Value *start, Positions row, Values seeds) {
    Builder *b = &t->r.b;
    Values none = zeros_like(b, sink_values(t->sink));
    int width = none.count;
    Node *loop = ir_begin_for(b, ir_index(b, 3), values_join(b->arena, none, values_join(b->arena, none, none)));
    Value *position = ir_binary(b, OP_ADD, start, loop->body->parameters.items[0]);
    Values next = element_at(t, ir_binary(b, OP_MAX, position, row.begin));
    if (seeds.count)
        next = ir_select_each(b, ir_binary(b, OP_LT, position, row.begin), seeds, next);
    Values all = ir_end_loop(b, loop, values_join(b->arena, values_from(loop_state(loop), width), next));
    return (Triple){values_slice(all, 0, width), values_slice(all, width, width), values_from(all, 2 * width)};
}

static void try_neighbours(Trier *t, Value *position) {
    Builder *b = &t->r.b;
    Values seeds = copies_of(&t->r, sink_seeds(t->sink));
    Positions row = row_around(t, position);
    Value *first = ir_with(b, OP_SUB, row.begin, seeds.count > 0), *last = ir_with(b, OP_SUB, row.end, 3);
    Node *branch = ir_begin_if(b, ir_binary(b, OP_LE, first, last));
    Value *start = ir_binary(b, OP_MIN, ir_binary(b, OP_MAX, ir_with(b, OP_SUB, position, 1), first), last);
    check_triple(t, read_triple(t, start, row, seeds));
    ir_end_if(b, branch, NO_VALUES, NO_VALUES);
}

// How far apart the elements are that may have one place. Those of a row that is sent whole never do.
static Value *search_stride(Trier *t) {
    Values counters = t->sink->parent->parameters;
    int axis = counters.count;
    while (axis > 0 && values_find(permute_index(t->sink), counters.items[axis - 1]) >= 0)
        axis--;
    return ir_product(&t->r.b, values_from(t->sizes, axis));
}

// The state of the search for two updates of one place. While only one is found, it is both of them.
typedef struct PairSearch {
    Value *position, *found;
    Values place, earlier, later;
} PairSearch;

static Values search_state(Arena *arena, PairSearch s) {
    Values updates = values_join(arena, s.earlier, s.later);
    return values_join(arena, VALUES(s.position, s.found), values_join(arena, s.place, updates));
}

static PairSearch search_of(const Node *permute, Values state) {
    int rank = permute_index(permute).count, width = permute->results.count;
    return (PairSearch){state.items[0], state.items[1], values_slice(state, 2, rank),
                        values_slice(state, 2 + rank, width), values_from(state, 2 + rank + width)};
}

static PairSearch search_further(Trier *t, PairSearch s, Value *stride) {
    Builder *b = &t->r.b;
    Values update = element_at(t, s.position), place = copies_of(&t->r, permute_index(t->sink));
    Value *is_first = ir_with(b, OP_EQ, s.found, 0), *is_same = ir_bool(b, true);
    EACH (coordinate, place)
        is_same = ir_binary(b, OP_AND, is_same, ir_binary(b, OP_EQ, coordinate, s.place.items[coordinate_at]));
    Value *counts = ir_binary(b, OP_AND, copy_of(&t->r, sink_keep(t->sink)), ir_binary(b, OP_OR, is_first, is_same));
    return (PairSearch){ir_binary(b, OP_ADD, s.position, stride),
                        ir_binary(b, OP_ADD, s.found, ir_cast(b, PLICA_I64, counts)),
                        ir_select_each(b, is_first, place, s.place), ir_select_each(b, is_first, update, s.earlier),
                        ir_select_each(b, counts, update, s.later)};
}

static PairSearch search_from(Trier *t, Value *start) {
    Builder *b = &t->r.b;
    Values none = zeros_like(b, sink_values(t->sink));
    PairSearch initial = {start, ir_index(b, 0), zeros_like(b, permute_index(t->sink)), none, none};
    Value *stride = search_stride(t), *reach = ir_with(b, OP_MUL, stride, t->is_heavy ? HEAVY_SEARCHED : SEARCHED);
    Value *end = ir_binary(b, OP_MIN, ir_binary(b, OP_ADD, start, reach), t->elements);
    Node *loop = ir_begin_while(b, search_state(b->arena, initial));
    PairSearch s = search_of(t->sink, loop_state(loop));
    ir_test(b, ir_binary(b, OP_AND, ir_with(b, OP_LT, s.found, 2), ir_binary(b, OP_LT, s.position, end)));
    return search_of(t->sink, ir_end_loop(b, loop, search_state(b->arena, search_further(t, s, stride))));
}

// A permute's operands are what a place holds, and two updates of that place. If there are more updates than places,
// some must meet though none here do, and one update stands for both. Only the first two updates are neighbours of what
// the place holds, so an operator that can fail gets no others.
static void try_updates(Trier *t, Value *position) {
    Builder *b = &t->r.b;
    Values targets = copies_of(&t->r, permute_targets(t->sink)), held = {0};
    bool can_fail = !is_pure(weigh_region(t->sink->body));
    PairSearch s = search_from(t, can_fail ? ir_index(b, 0) : position);
    Value *must_meet = ir_binary(b, OP_GT, t->elements, ir_product(b, targets.items[0]->shape));
    Value *one_will_do = ir_binary(b, OP_AND, must_meet, ir_bool(b, !can_fail));
    Value *needed = ir_select(b, one_will_do, ir_index(b, 1), ir_index(b, 2));
    Node *branch = ir_begin_if(b, ir_binary(b, OP_GE, s.found, needed));
    EACH (target, targets)
        PUSH(b->arena, held, ir_read(b, target, s.place));
    check_triple(t, (Triple){held, s.earlier, s.later});
    ir_end_if(b, branch, NO_VALUES, NO_VALUES);
}

// ---- Trials ----

// The first trial is at the first element, and the last of several at the last.
static Value *position_of(Trier *t, Value *trial, Value *trials) {
    Builder *b = &t->r.b;
    Value *last = ir_with(b, OP_SUB, t->elements, 1), *gaps = ir_with(b, OP_MAX, ir_with(b, OP_SUB, trials, 1), 1);
    Value *step = ir_binary(b, OP_DIV, ir_cast(b, PLICA_F64, last), ir_cast(b, PLICA_F64, gaps));
    Value *position = ir_unary(b, OP_ROUND, ir_binary(b, OP_MUL, ir_cast(b, PLICA_F64, trial), step));
    return ir_binary(b, OP_MIN, ir_cast(b, PLICA_I64, position), last);
}

static Value *count_trials(Trier *t) {
    Builder *b = &t->r.b;
    Value *share = ir_with(b, OP_DIV, t->elements, t->is_heavy ? HEAVY_PER_TRIAL : ELEMENTS_PER_TRIAL);
    Value *wanted = ir_with(b, OP_MAX, share, t->is_heavy ? 1 : FEWEST_TRIALS);
    int most = enclosing_kernel(b->region) ? TRIALS_IN_LAMBDAS : MOST_TRIALS;
    return ir_with(b, OP_MIN, ir_binary(b, OP_MIN, wanted, t->elements), most);
}

// Only a result that is checked keeps a kernel alive.
static void run_trials(Trier *t) {
    Builder *b = &t->r.b;
    Value *trials = count_trials(t);
    Values yes = VALUES(ir_bool(b, true));
    Region *both = ir_begin_operator(b, yes);
    ir_end_operator(b, both, VALUES(ir_apply(b, OP_AND, both->parameters)));
    Node *kernel = ir_begin_kernel(b, VALUES(trials), NULL);
    Value *position = position_of(t, kernel->body->parameters.items[0], trials);
    (t->sink->op == OP_PERMUTE ? try_updates : try_neighbours)(t, position);
    Value *ran = ir_fold(b, yes, yes, both, (Traits){.whole = true}).items[0];
    ir_end_kernel(b, kernel);
    ir_check(b, ran, (Fault){PLICA_ERROR_INTERNAL, "a trial did not run", NULL}, NO_VALUES);
}

static Value *is_end_or_middle(Builder *b, Value *counter) {
    Value *limit = counter_limit(counter);
    Value *is_end =
        ir_binary(b, OP_OR, ir_with(b, OP_EQ, counter, 0), ir_binary(b, OP_EQ, counter, ir_with(b, OP_SUB, limit, 1)));
    return ir_binary(b, OP_OR, is_end, ir_binary(b, OP_EQ, counter, ir_with(b, OP_SHR, limit, 1)));
}

// Whether the work that is under way is among the few that get a trial.
static Value *is_sampled(Builder *b) {
    Value *sampled = ir_bool(b, true);
    for (const Region *region = b->region; enclosing_kernel(region); region = region->parent)
        EACH (parameter, region->owner ? region->parameters : NO_VALUES)
            if (is_counter(parameter))
                sampled = ir_binary(b, OP_AND, sampled, is_end_or_middle(b, parameter));
    return sampled;
}

static void try_sink(Trier *t, const Node *sink) {
    Builder *b = &t->r.b;
    Weight weight = weigh_region(sink->parent), own = weigh_region(sink->body);
    t->sink = sink;
    t->sizes = copies_of(&t->r, kernel_sizes(sink->parent->owner));
    t->elements = ir_product(b, t->sizes);
    t->is_heavy = weight.kernels + weight.loops > own.kernels + own.loops;
    Node *branch = enclosing_kernel(b->region) ? ir_begin_if(b, is_sampled(b)) : NULL;
    run_trials(t);
    if (branch)
        ir_end_if(b, branch, NO_VALUES, NO_VALUES);
    t->sink = NULL;
}

// What follows a scan in its kernel cannot be computed for one element alone. A single update has no grouping.
static bool try_kernel(Rewriter *r, const Node *kernel) {
    Trier *t = (Trier *)r;
    if (kernel->op != OP_KERNEL || t->sink || !kernel_sizes(kernel).count)
        return false;
    EACH (node, kernel->body->nodes) {
        if (node->traits.on_trial && can_bound_errors(node->body))
            try_sink(t, node);
        if (node->op == OP_SCAN)
            break;
    }
    r->b.site = kernel->site;
    return false;
}

static void note_trial(const Node *node, void *found) {
    *(bool *)found |= node->traits.on_trial;
}

bool awaits_trials(const Function *function) {
    bool found = false;
    walk_region(function->body, note_trial, &found);
    return found;
}

Function *add_trials(Arena *arena, Function *function) {
    Trier t = {.r.hook = try_kernel, .errors = NEW_ARRAY(arena, Value *, function->value_count)};
    return rewrite(&t.r, arena, function);
}
