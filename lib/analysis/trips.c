// Follows each field of a loop's state forwards through a trip. The values that are made from it, and that may become
// its next state, are its versions.
#include "lib/analysis/trips.h"

#include "lib/analysis/colours.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/overlap.h"
#include "lib/analysis/uses.h"

enum { NO_FIELD = -1 };

// Each update is tested against every access.
enum { MOST_PAIRS = 4096 };

typedef struct Tracer {
    Arena *arena;
    StateField *fields;
    Values versions;
    LIST(int) owners;   // by version: its field
    const Node **tests; // by field: the one comparison that decides whether it is replaced
    bool *may_revert;   // by field: some step may go back to an earlier version than the latest
} Tracer;

static int field_of(const Tracer *t, const Value *value) {
    int at = values_find(t->versions, value);
    return at < 0 ? NO_FIELD : t->owners.items[at];
}

static void add_version(Tracer *t, Value *value, int field) {
    if (field == NO_FIELD)
        return;
    PUSH(t->arena, t->versions, value);
    PUSH(t->arena, t->owners, field);
}

// The field that a comparison tests, if `value` is its result.
static int tested_field(const Tracer *t, const Value *value) {
    for (int side = 0; value->node && op_has(value->node->op, ORDERS) && side < 2; side++) {
        int field = field_of(t, operand(value->node, side));
        if (field != NO_FIELD && t->tests[field] == value->node)
            return field;
    }
    return NO_FIELD;
}

// For values that are used in a way which a StateField cannot describe.
static void escape(const Tracer *t, Values values) {
    EACH (value, values) {
        int field = field_of(t, value) == NO_FIELD ? tested_field(t, value) : field_of(t, value);
        if (field != NO_FIELD)
            t->fields[field].is_opaque = true;
    }
}

// The field of which both are versions, if any.
static int common_field(const Tracer *t, Value *one, Value *other) {
    if (field_of(t, one) != NO_FIELD && field_of(t, one) == field_of(t, other))
        return field_of(t, one);
    escape(t, VALUES(one, other));
    return NO_FIELD;
}

// ---- Scalars ----

static void accumulate(Tracer *t, Value *result, int field, Op op) {
    StateField *state = &t->fields[field];
    bool rounds = type_in(result->type, FLOATS) && op != OP_MIN && op != OP_MAX;
    state->is_opaque |= rounds || state->leader != NO_FIELD || (state->op != OP_COUNT && state->op != op);
    state->op = op;
    add_version(t, result, field);
}

// `result` is one of two values. Setting a flag is an OR, and clearing it an AND.
static void trace_choice(Tracer *t, Value *result, Value *one, Value *other) {
    const Value *constant = is_constant(one) ? one : other, *rest = is_constant(one) ? other : one;
    if (result->type == PLICA_BOOL && is_constant(constant) && field_of(t, rest) != NO_FIELD) {
        accumulate(t, result, field_of(t, rest), is_integer(constant, true) ? OP_OR : OP_AND);
        return;
    }
    int field = common_field(t, one, other);
    if (field != NO_FIELD)
        t->may_revert[field] = true;
    add_version(t, result, field);
}

// if (x > best) { best = x; place = i; }
static void trace_replacement(Tracer *t, const Node *select, int leader) {
    const Node *test = t->tests[leader];
    int side = field_of(t, operand(test, 0)) == leader ? 0 : 1, field = field_of(t, operand(select, 2));
    bool takes_winner = operand(select, 1) == operand(test, !side) && operand(select, 2) == operand(test, side);
    bool is_first = field != NO_FIELD && t->fields[field].op == OP_COUNT;
    if (!is_first || select->parent != test->parent || (field == leader && !takes_winner)) {
        escape(t, select->operands);
        return;
    }
    escape(t, VALUES(operand(select, 1)));
    t->fields[field].op = (test->op == OP_GT) == (side == 1) ? OP_GT : OP_LT;
    t->fields[field].leader = leader;
    t->may_revert[field] |= operand(select, 2)->region != select->parent;
    add_version(t, select->results.items[0], field);
}

static void trace_select(Tracer *t, const Node *select) {
    int leader = tested_field(t, operand(select, 0));
    if (leader != NO_FIELD) {
        trace_replacement(t, select, leader);
        return;
    }
    escape(t, VALUES(operand(select, 0)));
    trace_choice(t, select->results.items[0], operand(select, 1), operand(select, 2));
}

static void trace_operation(Tracer *t, const Node *node) {
    int side = field_of(t, operand(node, 0)) == NO_FIELD ? node->operands.count - 1 : 0;
    int field = field_of(t, operand(node, side));
    bool combines = op_has(node->op, ASSOCIATES) || (node->op == OP_SUB && side == 0);
    bool ranks = field != NO_FIELD && (node->op == OP_GT || node->op == OP_LT) && !t->tests[field];
    if (field == NO_FIELD || (!combines && !ranks)) {
        escape(t, node->operands);
        return;
    }
    escape(t, VALUES(operand(node, !side)));
    if (ranks)
        t->tests[field] = node;
    else
        accumulate(t, node->results.items[0], field, node->op == OP_SUB ? OP_ADD : node->op);
}

// ---- Any node ----

static void trace_region(Tracer *t, const Region *region);

// Whether it is `flag && x` or `flag || x`, where x is harmless to find when the flag has settled the result.
static bool trace_short_circuit(Tracer *t, const Node *branch) {
    int field = field_of(t, operand(branch, 0));
    Weight weight = weigh_node(branch);
    if (field == NO_FIELD || branch->results.count != 1 || weight.checks || !is_straight_line(weight))
        return false;
    Value *result = branch->results.items[0], *yes = branch->body->yields.items[0];
    Value *no = branch->otherwise->yields.items[0];
    if (result->type != PLICA_BOOL || (!is_integer(yes, true) && !is_integer(no, false)))
        return false;
    escape(t, VALUES(yes, no));
    accumulate(t, result, field, is_integer(yes, true) ? OP_OR : OP_AND);
    return true;
}

static void trace_if(Tracer *t, const Node *branch) {
    trace_region(t, branch->body);
    trace_region(t, branch->otherwise);
    if (trace_short_circuit(t, branch))
        return;
    escape(t, branch->operands);
    EACH (result, branch->results)
        trace_choice(t, result, branch->body->yields.items[result_at], branch->otherwise->yields.items[result_at]);
}

static void trace_loop(Tracer *t, const Node *loop) {
    escape(t, values_slice(loop->operands, 0, loop->op == OP_FOR));
    EACH (initial, loop_initial(loop)) {
        int field = field_of(t, initial);
        if (field == NO_FIELD)
            escape(t, VALUES(initial));
        else
            t->may_revert[field] |= initial->region != loop->parent;
        add_version(t, loop_state(loop).items[initial_at], field);
    }
    trace_region(t, loop->body);
    EACH (next, loop->body->yields)
        add_version(t, loop->results.items[next_at], common_field(t, loop_state(loop).items[next_at], next));
}

static void add_access(Tracer *t, const Node *node, const Value *array, Values index) {
    int field = field_of(t, array);
    if (field != NO_FIELD)
        PUSH(t->arena, t->fields[field].accesses, ((StateAccess){node, index}));
}

static void trace_permute(Tracer *t, const Node *permute) {
    escape(t, sink_values(permute));
    escape(t, values_from(permute->operands, 2 * permute->results.count));
    EACH (target, permute_targets(permute)) {
        add_access(t, permute, target, permute_index(permute));
        add_version(t, permute->results.items[target_at], field_of(t, target));
    }
}

static void trace_node(Tracer *t, const Node *node) {
    if (node->op == OP_SELECT) {
        trace_select(t, node);
    } else if (is_scalar_op(node->op)) {
        trace_operation(t, node);
    } else if (node->op == OP_IF) {
        trace_if(t, node);
    } else if (is_loop(node)) {
        trace_loop(t, node);
    } else if (node->op == OP_READ) {
        escape(t, read_index(node));
        add_access(t, node, operand(node, 0), read_index(node));
    } else {
        if (node->op == OP_PERMUTE)
            trace_permute(t, node);
        else
            escape(t, node->op == OP_TEST ? values_slice(node->operands, 0, 1) : node->operands);
        trace_region(t, node->body);
        escape(t, node->body ? node->body->yields : NO_VALUES);
    }
}

static void trace_region(Tracer *t, const Region *region) {
    if (region)
        EACH (node, region->nodes)
            trace_node(t, node);
}

// Whether the scalar field is a whole accumulator, or keeps in step with a leader that is one.
static bool is_foldable(const Tracer *t, int field) {
    int leader = t->fields[field].leader;
    if (leader == NO_FIELD)
        return t->fields[field].op != OP_COUNT && !t->tests[field];
    bool is_in_step = field == leader || (!t->tests[field] && !t->may_revert[field] && !t->may_revert[leader]);
    return is_in_step && t->fields[leader].leader == leader;
}

StateField *trace_state(Arena *arena, const Node *loop) {
    int width = loop->results.count;
    Tracer t = {arena, NEW_ARRAY(arena, StateField, width), .tests = NEW_ARRAY(arena, const Node *, width),
                .may_revert = NEW_ARRAY(arena, bool, width)};
    EACH (state, loop_state(loop)) {
        t.fields[state_at] = (StateField){.op = OP_COUNT, .leader = NO_FIELD};
        add_version(&t, state, state_at);
    }
    trace_region(&t, loop->body);
    EACH (state, loop_state(loop)) {
        common_field(&t, state, loop->body->yields.items[state_at]);
        t.fields[state_at].is_opaque |= !state->rank && !is_foldable(&t, state_at);
    }
    return t.fields;
}

// ---- Independence ----

// Whether they stand on opposite sides of a branch that every trip takes the same way.
static bool exclude_each_other(const Node *loop, const Node *one, const Node *other) {
    for (const Region *side = one->parent; side != loop->body; side = side->parent) {
        const Node *branch = side->owner;
        if (branch->op == OP_IF && is_invariant(operand(branch, 0), loop->body) &&
            region_encloses(side == branch->body ? branch->otherwise : branch->body, other->parent))
            return true;
    }
    return false;
}

static bool may_conflict(const Node *loop, StateAccess update, StateAccess other) {
    return may_meet_across_trips(loop, update.index, other.index) &&
           !exclude_each_other(loop, update.node, other.node) && !differ_in_colour(loop, update, other);
}

static bool carries_dependence(const Node *loop, const StateField *field) {
    int pairs = 0;
    EACH (update, field->accesses) {
        if (update.node->op != OP_PERMUTE)
            continue;
        EACH (other, field->accesses)
            if (++pairs > MOST_PAIRS || may_conflict(loop, update, other))
                return true;
    }
    return false;
}

bool has_independent_trips(const Node *loop, const StateField *fields) {
    for (int field = 0; field < loop->results.count; field++)
        if (fields[field].is_opaque || carries_dependence(loop, &fields[field]))
            return false;
    return true;
}
