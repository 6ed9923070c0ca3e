// Tries an operator on every triple of a few samples, by interpreting its IR, and reports one that shows it not to be
// associative. This catches the operator that is right only in a serial loop; it proves nothing about one that passes.
#include "lib/elaborate/elaborator.h"

#include <math.h>

enum {
    MAX_TRIPS = 1000,    // of loops, in one use of the operator
    MAX_WORK = 10000000, // nodes run in all, after which the remaining triples are skipped
    WORK_PER_STEP = 8,
};

static const double TOLERANCE = 0.001;

typedef struct Trial {
    Elaborator *e;
    const Region *combine;
    bool flipped;
    int width;
    Scalar *values; // by id, counting from the operator's first parameter
    int first_id, trips, work;
} Trial;

// ---- Which operators can be tried ----

static bool all_known(Values values, const Region *combine) {
    EACH (value, values)
        if (!is_constant(value) && (value->rank || !is_within(value, combine)))
            return false;
    return true;
}

// Whether it has only scalars, and no value from outside the operator.
static bool can_run(const Region *region, const Region *combine) {
    if (!region)
        return true;
    EACH (node, region->nodes) {
        bool is_control = node->op == OP_CHECK || node->op == OP_IF || node->op == OP_TEST || is_loop(node);
        if (!(is_scalar_op(node->op) || is_control) || !all_known(node->operands, combine) ||
            !can_run(node->body, combine) || !can_run(node->otherwise, combine))
            return false;
    }
    return all_known(region->yields, combine);
}

// ---- The interpreter ----

typedef enum Outcome { WENT_ON, LEFT_LOOP, GAVE_UP } Outcome;

static Outcome run_region(Trial *t, const Region *region);

static Scalar *slot(const Trial *t, const Value *value) {
    return &t->values[value->id - t->first_id];
}

static Scalar get(const Trial *t, const Value *value) {
    return is_constant(value) ? constant_of(value) : *slot(t, value);
}

static void copy(const Trial *t, Values to, Values from) {
    EACH (value, to)
        *slot(t, value) = get(t, from.items[value_at]);
}

static Outcome run_operation(const Trial *t, const Node *node) {
    Scalar operands[3];
    EACH (value, node->operands)
        operands[value_at] = get(t, value);
    const Value *result = node->results.items[0];
    *slot(t, result) = scalar_evaluate(node->op, values_last(node->operands)->type, result->type, operands);
    return WENT_ON;
}

static Outcome run_branch(Trial *t, const Node *branch) {
    const Region *taken = get(t, operand(branch, 0)).u ? branch->body : branch->otherwise;
    Outcome outcome = run_region(t, taken);
    copy(t, branch->results, taken->yields);
    return outcome;
}

// The results hold the state between trips, so that all of it moves at once.
static Outcome run_loop(Trial *t, const Node *loop) {
    copy(t, loop->results, loop_initial(loop));
    for (int64_t trip = 0; loop->op == OP_WHILE || trip < get(t, operand(loop, 0)).i; trip++) {
        if (loop->op == OP_FOR)
            slot(t, loop->body->parameters.items[0])->i = trip;
        copy(t, loop_state(loop), loop->results);
        Outcome outcome = run_region(t, loop->body);
        if (outcome == LEFT_LOOP)
            break;
        if (outcome == GAVE_UP || ++t->trips >= MAX_TRIPS)
            return GAVE_UP;
        copy(t, loop->results, loop->body->yields);
    }
    return WENT_ON;
}

static Outcome run_node(Trial *t, const Node *node) {
    switch (node->op) {
    case OP_CHECK: return get(t, operand(node, 0)).u ? WENT_ON : GAVE_UP;
    case OP_TEST: return get(t, operand(node, 0)).u ? WENT_ON : LEFT_LOOP;
    case OP_IF: return run_branch(t, node);
    case OP_FOR:
    case OP_WHILE: return run_loop(t, node);
    default: return run_operation(t, node);
    }
}

static Outcome run_region(Trial *t, const Region *region) {
    Outcome outcome = ++t->work > MAX_WORK ? GAVE_UP : WENT_ON;
    for (int i = 0; i < region->nodes.count && outcome == WENT_ON; i++)
        outcome = ++t->work > MAX_WORK ? GAVE_UP : run_node(t, region->nodes.items[i]);
    return outcome;
}

// ---- Elements ----
// An element is one Scalar for each field, or NULL where the operator gave up.

static Type field_type(const Trial *t, int field) {
    return t->combine->parameters.items[field]->type;
}

static double real_field(const Trial *t, const Scalar *element, int field) {
    return scalar_convert(field_type(t, field), PLICA_F64, element[field]).f64;
}

static const Scalar *sample(const Trial *t, int number) {
    static const int primes[] = {2, 3, 5};
    Scalar *element = NEW_ARRAY(t->e->arena, Scalar, t->width);
    for (int field = 0; field < t->width; field++) {
        int value = number == 3 ? -7 : primes[(number + field) % 3];
        element[field] = scalar_of(field_type(t, field), field_type(t, field) == PLICA_BOOL ? value == 2 : value);
    }
    return element;
}

// Writes f(left, right) to `result`, and gives that.
static const Scalar *combined(Trial *t, const Scalar *left, const Scalar *right, Scalar *result) {
    if (!left || !right)
        return NULL;
    EACH (parameter, t->combine->parameters)
        *slot(t, parameter) = ((parameter_at < t->width) != t->flipped ? left : right)[parameter_at % t->width];
    t->trips = 0;
    if (run_region(t, t->combine) == GAVE_UP)
        return NULL;
    EACH (value, t->combine->yields) {
        result[value_at] = get(t, value);
        if (!isfinite(real_field(t, result, value_at)))
            return NULL;
    }
    return result;
}

static bool differ(const Trial *t, const Scalar *a, const Scalar *b) {
    for (int field = 0; field < t->width; field++) {
        double x = real_field(t, a, field), y = real_field(t, b, field);
        if (type_in(field_type(t, field), FLOATS) ? fabs(x - y) > TOLERANCE * fmax(1, fmax(fabs(x), fabs(y)))
                                                  : a[field].u != b[field].u)
            return true;
    }
    return false;
}

// ---- The verdict ----

// Shows the fields from `*next` on, in the form of `like`.
static const char *fields_text(const Trial *t, const Object *like, const Scalar **next) {
    if (!is_tuple(like))
        return phrase(t->e, "%s", scalar_text(type_of(like), *(*next)++).text);
    const char *text = "";
    EACH (field, like->fields)
        text = phrase(t->e, "%.200s%s%s", text, field_at ? ", " : "(", fields_text(t, field, next));
    return phrase(t->e, "%s)", text);
}

static const char *element_text(const Trial *t, const Object *like, const Scalar *element) {
    return fields_text(t, like, &element);
}

// `scratch` has room for three elements.
static void try_triple(Trial *t, const Object *like, const Scalar *a, const Scalar *b, const Scalar *c,
                       Scalar *scratch) {
    const Scalar *from_left = combined(t, combined(t, a, b, scratch), c, scratch + t->width);
    const Scalar *from_right = combined(t, a, combined(t, b, c, scratch), scratch + 2 * t->width);
    if (from_left && from_right && differ(t, from_left, from_right))
        REJECT(t->e,
               "map first and then combine, as in sum(x * x); or if it is associative on your values, write "
               "associative(f)",
               "the operator of `%s` is not associative: with a = %s, b = %s and c = %s, f(f(a, b), c) is %s but "
               "f(a, f(b, c)) is %s",
               t->e->callee, element_text(t, like, a), element_text(t, like, b), element_text(t, like, c),
               element_text(t, like, from_left), element_text(t, like, from_right));
}

// The usual operators are one associative instruction, and need no trial.
static bool is_one_associative_operation(const Region *combine) {
    const Node *node = combine->nodes.count == 1 ? combine->nodes.items[0] : NULL;
    return node && operators[node->op].flags & ASSOCIATES && values_equal(node->operands, combine->parameters) &&
           values_equal(node->results, combine->yields);
}

void try_associativity(Elaborator *e, const Region *combine, Object *like, bool flipped) {
    if (is_one_associative_operation(combine) || !can_run(combine, combine))
        return;
    Trial t = {e, combine, flipped, combine->yields.count, .first_id = combine->parameters.items[0]->id};
    t.values = NEW_ARRAY(e->arena, Scalar, e->b->function->value_count - t.first_id);
    Scalar *scratch = NEW_ARRAY(e->arena, Scalar, 3 * t.width);
    const Scalar *samples[] = {sample(&t, 0), sample(&t, 1), sample(&t, 2), sample(&t, 3)};
    int count = t.width == 1 && type_in(field_type(&t, 0), SIGNED | FLOATS) ? 4 : 3;
    for (int i = 0; i < count * count * count; i++)
        try_triple(&t, like, samples[i / count / count], samples[i / count % count], samples[i % count], scratch);
    spend(e, t.work / WORK_PER_STEP);
}
