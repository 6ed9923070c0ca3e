// Loops. The variables that one rebinds are its state. One that can be left early also has a flag for that:
//
//     for i in 0..n { a; if c { break; } b }        while going && i < n { a; if c { going = false } else { b } i += 1
//     }
//
// If it can return, whether it has and what it has returned join the state too. A `for` that opens with its exit
// needs neither:
//
//     for i in 0..n { if c { a; break; } b }        while i < n && !c { b; i += 1 } if i < n { a }
#include "lib/elaborate/jumps.h"

// A `for` with at most this constant number of trips keeps them all, and skips those after a `break`. It can then be
// unrolled, so that small arrays stay in registers.
enum { MOST_SKIPPED_TRIPS = 8 };

// The state is the variables, then `going` if there is one, and last perhaps a WHILE's counter or its test's verdict.
typedef struct OpenLoop {
    const Syntax *syntax;
    Object *before; // the variables
    Node *node;
    Value *going;    // in the body; NULL unless it can be left early
    bool is_endless; // its condition is always true
} OpenLoop;

static bool is_left_early(const Syntax *loop) {
    return last_child(loop)->jumps & (JUMP_BREAK | JUMP_RETURN);
}

// Either of `going` and `last` may be NULL.
static Values state_of(Elaborator *e, Object *variables, Value *going, Value *last) {
    Values state = values_of(e, variables);
    EACH (value, VALUES(going, last))
        if (value)
            PUSH(e->arena, state, value);
    return state;
}

// `count` is NULL for a WHILE.
static OpenLoop begin_loop(Elaborator *e, const Syntax *syntax, Value *count, Value *last) {
    OpenLoop loop = {syntax, variables_of(e, syntax->rebound)};
    Values initial = state_of(e, loop.before, is_left_early(syntax) ? ir_bool(e->b, true) : NULL, last);
    loop.node = ir_begin_loop(e->b, count, initial, declared_axes(e, loop.before, initial.count));
    if (is_left_early(syntax))
        loop.going = loop_state(loop.node).items[initial.count - (last ? 2 : 1)];
    set_variables(e, syntax->rebound, rebuild(e, loop.before, loop_state(loop.node)));
    return loop;
}

static Outcome run_trip(Elaborator *e, const Syntax *loop) {
    Outcome trip = run_scope(e, last_child(loop), loop->rebound);
    if (!trip.value || trip.value->kind == OBJECT_NOTHING)
        return trip;
    locate(e, last_child(last_child(loop)));
    REJECT(e, "keep it in a `var`", "a loop's body cannot have a value");
}

// ---- Ending ----

// Adds state for what a trip has returned, now that its type is known, and gives its next values.
static Values carry_return(Elaborator *e, const OpenLoop *loop, Object *returned) {
    Builder *b = e->b;
    ir_resume(b, loop->node->parent);
    Values initial = values_of(e, placeholder_like(e, returned)), kept = {0};
    initial.items[0] = ir_bool(b, false);
    ir_resume(b, loop->node->body);
    EACH (value, initial)
        PUSH(e->arena, kept, ir_add_state(b, loop->node, value));
    if (loop->node->op == OP_WHILE)
        return values_of(e, returned);
    Node *branch = ir_begin_if(b, loop->going);
    ir_else(b, branch);
    return values_of(e, end_branch(e, branch, returned, rebuild(e, returned, kept)));
}

// A pair of a flag and a result, of which the second may be empty.
static Object *return_of(Elaborator *e, Outcome trip) {
    Object *result = trip.result->kind == OBJECT_NOTHING ? make_tuple(e, (Objects){0}, false) : trip.result;
    return make_tuple(e, OBJECTS(typed(e, trip.returned), result), false);
}

// The body has relied on the sizes that structs declare, which arithmetic with a longer array could have changed.
static void check_declared_sizes(Elaborator *e, const Node *loop, Values next) {
    EACH (value, next)
        EACH (size, loop_state(loop).items[value_at]->shape)
            if (size == loop_initial(loop).items[value_at]->shape.items[size_at])
                check_shapes(e, VALUES(size), VALUES(value->shape.items[size_at]), "a struct's field",
                             "%s must keep its size %s, not take %s");
}

// Gives the results, of which those of `going` and `last` follow the variables.
static Values end_loop(Elaborator *e, const OpenLoop *loop, Outcome trip, Value *last) {
    const Syntax *syntax = loop->syntax;
    Values next = state_of(e, trip.variables, loop->going ? ir_unary(e->b, OP_NOT, trip.stopped) : NULL, last);
    check_declared_sizes(e, loop->node, next);
    Object *returned = trip.result ? return_of(e, trip) : NULL;
    Values carried = returned ? carry_return(e, loop, returned) : NO_VALUES;
    Values results = ir_end_loop(e->b, loop->node, values_join(e->arena, next, carried));
    Outcome outcome = outcome_of(e, (Slots){0}, nothing(e));
    outcome.variables = rebuild(e, loop->before, results);
    if (returned) {
        bool breaks = last_child(syntax)->jumps & JUMP_BREAK;
        returned = rebuild(e, returned, values_from(results, next.count));
        Value *has_returned = returned->fields.items[0]->value;
        if (!breaks) // the flag is then needless, and is pruned
            has_returned = ir_unary(e->b, OP_NOT, results.items[values_find(loop_state(loop->node), loop->going)]);
        outcome.jumped = outcome.stopped = outcome.returned = has_returned;
        outcome.result = trip.result->kind == OBJECT_NOTHING ? trip.result : returned->fields.items[1];
        if (loop->is_endless && !breaks)
            outcome.value = NULL;
    }
    proceed(e, syntax->rebound, outcome);
    return values_slice(results, 0, next.count);
}

// ---- for ----

typedef struct Progression {
    Value *low, *step, *count;
} Progression;

static Value *loop_bound(Elaborator *e, const Syntax *bound) {
    return bound ? index_of(e, evaluate(e, bound), "a loop's bound") : ir_index(e->b, 1);
}

static void bind_counter(Elaborator *e, const Syntax *loop, Progression counts, Value *trip) {
    Value *counter = ir_binary(e->b, OP_ADD, counts.low, ir_binary(e->b, OP_MUL, trip, counts.step));
    bind_pattern(e, child(loop, 0), typed(e, counter));
}

static Outcome run_counted_trip(Elaborator *e, const Syntax *loop, Progression counts, Value *trip) {
    bind_counter(e, loop, counts, trip);
    return run_trip(e, loop);
}

static void run_all_trips(Elaborator *e, const Syntax *syntax, Progression counts) {
    OpenLoop loop = begin_loop(e, syntax, counts.count, NULL);
    Value *number = loop.node->body->parameters.items[0];
    if (!loop.going) {
        end_loop(e, &loop, run_counted_trip(e, syntax, counts, number), NULL);
        return;
    }
    Outcome skipped = outcome_of(e, syntax->rebound, NULL);
    skipped.stopped = ir_bool(e->b, true);
    Node *branch = ir_begin_if(e->b, loop.going);
    Outcome trip = run_counted_trip(e, syntax, counts, number);
    ir_else(e->b, branch);
    end_loop(e, &loop, join_outcomes(e, branch, trip, skipped), NULL);
}

// The `if` that the loop's body opens with, if all that it can do is leave the loop; or NULL.
static const Syntax *opening_exit(const Syntax *loop) {
    const Syntax *first = child(last_child(loop), 0);
    if (!first || first->kind != SYNTAX_IF || child(first, 2) || first->jumps & JUMP_CONTINUE)
        return NULL;
    return ends_in_jump(child(first, 1)) && !has_statements(child(first, 0)) ? first : NULL;
}

static const Syntax *without_first_statement(Elaborator *e, const Syntax *loop) {
    Syntax *copy = arena_copy(e->arena, loop, sizeof *loop), *body = NEW(e->arena, Syntax);
    *body = (Syntax){SYNTAX_BLOCK, last_child(loop)->offset, children_from(last_child(loop), 1)};
    EACH (statement, body->children)
        body->jumps |= statement ? statement->jumps : 0;
    copy->children = (Syntaxes){0};
    EACH (part, loop->children)
        PUSH(e->arena, copy->children, part == last_child(loop) ? body : part);
    return copy;
}

static Value *has_trips_left(Builder *b, Progression counts, Value *number, Value *going) {
    Value *is_below = ir_binary(b, OP_LT, number, counts.count);
    return going ? ir_binary(b, OP_AND, is_below, going) : is_below;
}

// In the three functions below, the trip's number is below the count, as a FOR's is. The builder is told so while they
// work, and then leaves out the same checks.

// Makes the loop's test, and gives the condition of its exit.
static Object *test_exit(Elaborator *e, const Syntax *loop, Progression counts, Value *number, Value *goes_on) {
    Node *branch = ir_begin_if(e->b, goes_on);
    ir_assume_limit(number, counts.count);
    bind_counter(e, loop, counts, number);
    locate(e, opening_exit(loop));
    Object *leaves = evaluate(e, child(opening_exit(loop), 0));
    Value *stays = ir_unary(e->b, OP_NOT, condition_of(e, leaves));
    ir_assume_limit(number, NULL);
    locate(e, loop);
    ir_test(e->b, end_conjunction(e, branch, stays));
    return leaves;
}

static Outcome run_below_count(Elaborator *e, const Syntax *loop, Progression counts, Value *number) {
    ir_assume_limit(number, counts.count);
    Outcome trip = run_counted_trip(e, loop, counts, number);
    ir_assume_limit(number, NULL);
    return trip;
}

// The block of the exit runs after the loop, where its `break` has nothing more to do.
static void take_exit(Elaborator *e, const Syntax *loop, Progression counts, Value *number, Value *is_taken) {
    Outcome skipped = outcome_of(e, loop->rebound, nothing(e));
    Node *branch = ir_begin_if(e->b, is_taken);
    ir_assume_limit(number, counts.count);
    bind_counter(e, loop, counts, number);
    Outcome taken = run_scope(e, child(opening_exit(loop), 1), loop->rebound);
    ir_assume_limit(number, NULL);
    taken.jumped = taken.stopped = taken.returned;
    taken.value = is_integer(taken.returned, true) ? NULL : nothing(e);
    ir_else(e->b, branch);
    proceed_from_branch(e, loop->rebound, branch, taken, skipped);
}

// A constant condition leaves out the code that it rules out, as in any `if`.
static void run_until_left(Elaborator *e, const Syntax *syntax, Progression counts) {
    Builder *b = e->b;
    const Syntax *rest = opening_exit(syntax) ? without_first_statement(e, syntax) : syntax;
    OpenLoop loop = begin_loop(e, rest, NULL, ir_index(b, 0));
    Value *number = values_last(loop_state(loop.node)), *goes_on = has_trips_left(b, counts, number, loop.going);
    Object *leaves = rest == syntax ? NULL : test_exit(e, syntax, counts, number, goes_on);
    if (!leaves)
        ir_test(b, goes_on);
    bool is_settled = leaves && leaves->constant, always_leaves = is_settled && is_integer(leaves->value, true);
    Outcome trip = always_leaves ? outcome_of(e, rest->rebound, nothing(e)) : run_below_count(e, rest, counts, number);
    Values last = end_loop(e, &loop, trip, ir_binary(b, OP_ADD, number, ir_index(b, 1)));
    Value *going = loop.going ? last.items[last.count - 2] : NULL;
    if (leaves && (always_leaves || !is_settled))
        take_exit(e, syntax, counts, values_last(last), has_trips_left(b, counts, values_last(last), going));
}

void run_for(Elaborator *e, const Syntax *node) {
    Builder *b = e->b;
    Value *low = loop_bound(e, child(node, 1)), *high = loop_bound(e, child(node, 2));
    Value *step = loop_bound(e, child(node, 3));
    ir_check(b, ir_binary(b, OP_NE, step, ir_index(b, 0)), (Fault){PLICA_ERROR_SHAPE, "a loop cannot step by 0"},
             NO_VALUES);
    Progression counts = {low, step, ir_trip_count(b, low, high, step)};
    bool is_short = is_constant(counts.count) && constant_of(counts.count).i <= MOST_SKIPPED_TRIPS;
    (is_left_early(node) && !is_short ? run_until_left : run_all_trips)(e, node, counts);
}

// ---- while ----

// The test is not made where `going`, which may be NULL, is false.
static Value *run_test(Elaborator *e, const Syntax *test, Value *going) {
    if (!going)
        return condition_of(e, evaluate(e, child(test, 0)));
    Outcome skipped = outcome_of(e, test->rebound, typed(e, ir_bool(e->b, false)));
    Node *branch = ir_begin_if(e->b, going);
    Value *holds = run_test(e, test, NULL);
    Outcome made = outcome_of(e, test->rebound, typed(e, holds));
    ir_else(e->b, branch);
    return proceed(e, test->rebound, join_outcomes(e, branch, made, skipped))->value;
}

// A loop leaves with the state that a trip began with. So a test that rebinds variables runs before the loop and at the
// end of each trip, and its verdict is part of the state.
static void run_with_verdict(Elaborator *e, const Syntax *syntax) {
    const Syntax *test = child(syntax, 0);
    OpenLoop loop = begin_loop(e, syntax, NULL, run_test(e, test, NULL));
    ir_test(e->b, values_last(loop_state(loop.node)));
    Outcome trip = run_trip(e, syntax);
    set_variables(e, syntax->rebound, trip.variables);
    Value *verdict = run_test(e, test, loop.going ? ir_unary(e->b, OP_NOT, trip.stopped) : NULL);
    trip.variables = variables_of(e, syntax->rebound);
    end_loop(e, &loop, trip, verdict);
}

void run_while(Elaborator *e, const Syntax *node) {
    if (child(node, 0)->rebound.count) {
        run_with_verdict(e, node);
        return;
    }
    OpenLoop loop = begin_loop(e, node, NULL, NULL);
    Value *goes_on = run_test(e, child(node, 0), loop.going);
    loop.is_endless = goes_on == loop.going;
    ir_test(e->b, goes_on);
    end_loop(e, &loop, run_trip(e, node), NULL);
}
