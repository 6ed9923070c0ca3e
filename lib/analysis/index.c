#include "lib/analysis/index.h"

#include "lib/base/numbers.h"

// The most values that one question looks at. An expression is a graph, whose paths may be exponentially many.
enum { MOST_VISITS = 256 };

bool is_counter(const Value *value) {
    const Node *owner = value->node ? NULL : value->region->owner;
    return owner && (owner->op == OP_KERNEL || (owner->op == OP_FOR && value->position == 0));
}

int own_axis(const Node *kernel, const Value *value) {
    return !value->node && value->region == kernel->body ? value->position : -1;
}

// ---- Affine forms ----

// A form in the making. Factors are unsigned here, so that they wrap.
typedef struct FormBuilder {
    const Region *scope;
    Affine form;
    int visits;
    bool overflows; // it needs more summands than a form holds
} FormBuilder;

static int find_product(const Affine *form, const Value *value, const Value *scale) {
    for (int at = 0; at < form->count; at++)
        if (form->summands[at].value == value && form->summands[at].scale == scale)
            return at;
    return -1;
}

int find_summand(const Affine *form, const Value *value) {
    int at = find_product(form, value, NULL);
    return at >= 0 && form->summands[at].factor == 1 ? at : -1;
}

Affine affine_without(Affine form, int position) {
    form.count--;
    for (int at = position; at < form.count; at++)
        form.summands[at] = form.summands[at + 1];
    return form;
}

static void add_summand(FormBuilder *x, uint64_t factor, const Value *value, const Value *scale) {
    Affine *form = &x->form;
    int at = find_product(form, value, scale);
    if (at < 0 && form->count == MOST_SUMMANDS) {
        x->overflows = true;
        return;
    }
    if (at < 0) {
        at = form->count++;
        form->summands[at] = (Summand){0, value, scale};
    }
    form->summands[at].factor = (int64_t)((uint64_t)form->summands[at].factor + factor);
    if (!form->summands[at].factor)
        *form = affine_without(*form, at);
}

static void expand(FormBuilder *x, uint64_t factor, const Value *value, const Value *scale);

// Adds factor * left * right * scale, unless that needs a second scale.
static bool expand_product(FormBuilder *x, uint64_t factor, const Value *left, const Value *right, const Value *scale) {
    if (is_constant(right))
        expand(x, factor * constant_of(right).u, left, scale);
    else if (scale)
        return false;
    else if (is_constant(left) || left->region->depth >= right->region->depth)
        expand(x, factor, left, right);
    else
        expand(x, factor, right, left); // the operand from further out changes less often
    return true;
}

// Adds the parts of the node's result, if that is a sum or a product.
static bool expand_node(FormBuilder *x, uint64_t factor, const Node *node, const Value *scale) {
    if (node->op == OP_MUL)
        return expand_product(x, factor, operand(node, 0), operand(node, 1), scale);
    if (node->op == OP_LINEAR && !expand_product(x, factor, operand(node, 0), operand(node, 1), scale))
        return false;
    if (node->op == OP_ADD || node->op == OP_SUB)
        expand(x, factor, operand(node, 0), scale);
    bool adds = node->op == OP_ADD || node->op == OP_LINEAR, subtracts = node->op == OP_SUB || node->op == OP_NEG;
    if (adds || subtracts)
        expand(x, adds ? factor : -factor, values_last(node->operands), scale);
    return adds || subtracts;
}

// Adds factor * value * scale.
static void expand(FormBuilder *x, uint64_t factor, const Value *value, const Value *scale) {
    if (is_constant(value) && scale) {
        expand(x, factor * constant_of(value).u, scale, NULL);
    } else if (is_constant(value)) {
        x->form.constant = (int64_t)((uint64_t)x->form.constant + factor * constant_of(value).u);
    } else {
        bool is_opaque = !value->node || (x->scope && is_invariant(value, x->scope)) || ++x->visits > MOST_VISITS;
        if (is_opaque || !expand_node(x, factor, value->node, scale))
            add_summand(x, factor, value, scale);
    }
}

Affine affine_of(const Value *value, const Region *scope) {
    FormBuilder x = {scope};
    if (value->type == PLICA_I64)
        expand(&x, 1, value, NULL);
    return value->type != PLICA_I64 || x.overflows ? (Affine){0, 1, {{1, value, NULL}}} : x.form;
}

bool is_invariant_form(const Affine *form, const Region *scope) {
    for (const Summand *s = form->summands; s < form->summands + form->count; s++)
        if (!is_invariant(s->value, scope) || (s->scale && !is_invariant(s->scale, scope)))
            return false;
    return true;
}

Range affine_range(const Affine *form) {
    Range sum = {form->constant, form->constant};
    for (const Summand *s = form->summands; s < form->summands + form->count; s++) {
        Range product = range_product(s->value->range, (Range){s->factor, s->factor});
        sum = range_sum(sum, s->scale ? range_product(product, s->scale->range) : product);
    }
    return sum;
}

static void expand_form(FormBuilder *x, uint64_t factor, const Affine *form) {
    x->form.constant = (int64_t)((uint64_t)x->form.constant + factor * (uint64_t)form->constant);
    for (const Summand *s = form->summands; s < form->summands + form->count; s++)
        expand(x, factor * (uint64_t)s->factor, s->value, s->scale);
}

bool add_affine(Affine *sum, int64_t factor, const Affine *form) {
    FormBuilder x = {NULL, *sum};
    expand_form(&x, (uint64_t)factor, form);
    *sum = x.form;
    return !x.overflows;
}

Range constant_difference(const Affine *x, const Affine *y) {
    FormBuilder difference = {NULL};
    expand_form(&difference, 1, x);
    expand_form(&difference, UINT64_MAX, y);
    int64_t constant = difference.form.constant;
    return difference.overflows || difference.form.count ? ANY_INDEX : (Range){constant, constant};
}

bool exceeds_by(const Value *x, const Value *y, Range amount) {
    Affine one = affine_of(x, NULL), other = affine_of(y, NULL);
    return range_within(constant_difference(&one, &other), amount);
}

// ---- Dependence ----

// How many counters of `scope` stand around the node. Those of a kernel count for its operators too, whose parameters
// take values that depend on them.
static int counters_around(const Node *node, const Region *scope) {
    int count = 0;
    for (; node && node->parent->depth >= scope->depth; node = node->parent->owner)
        EACH (parameter, node->parent->parameters)
            count += is_counter(parameter);
    return count;
}

int counter_number(const Value *counter, const Region *scope) {
    return counters_around(counter->region->owner, scope) + counter->position;
}

uint64_t counter_bit(const Value *counter, const Region *scope) {
    return UINT64_C(1) << smaller(counter_number(counter, scope), 63);
}

// A value that is not looked into may depend on every counter around it.
static Dependence any_dependence(const Value *value, const Region *scope) {
    int count = counters_around(value->region->owner, scope);
    EACH (parameter, value->region->parameters)
        count += is_counter(parameter);
    return (Dependence){count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX, .on_data = true, .mixes = true};
}

static Dependence find_dependence(const Value *value, const Region *scope, int *visits) {
    if (is_invariant(value, scope))
        return (Dependence){0};
    if (is_counter(value))
        return (Dependence){counter_bit(value, scope)};
    const Node *node = value->node;
    if (!node || (!is_scalar_op(node->op) && node->op != OP_READ) || ++*visits > MOST_VISITS)
        return any_dependence(value, scope);
    Dependence all = {.on_data = node->op == OP_READ};
    EACH (part, node->operands) {
        Dependence one = find_dependence(part, scope, visits);
        bool differs = all.counters && one.counters && all.counters != one.counters;
        all.mixes |= one.mixes || (differs && node->op != OP_LINEAR);
        all.counters |= one.counters;
        all.on_data |= one.on_data;
    }
    return all;
}

Dependence dependence_of(const Value *value, const Region *scope) {
    return find_dependence(value, scope, &(int){0});
}

// ---- Bounds ----

// The position of a summand that is a counter which stays below `size`, or -1.
static int find_counter_below(const Affine *form, const Value *size) {
    for (int at = 0; at < form->count; at++) {
        const Value *value = form->summands[at].value;
        if (counter_limit(value) == size && find_summand(form, value) == at)
            return at;
    }
    return -1;
}

// The form of the index that an INSIDE or a border operator guards, in the scope of the outermost nest around it.
static Affine guarded_index(const Node *guard) {
    const Region *scope = guard->parent;
    while (scope->depth > 1)
        scope = scope->parent;
    return affine_of(operand(guard, 0), scope);
}

Range offset_from_counter(const Node *guard) {
    // No counter gets this far, so nothing wraps when a smaller offset is added to one.
    static const int64_t FAR = INT64_C(1) << 62;
    Affine form = guarded_index(guard);
    int at = find_counter_below(&form, operand(guard, 1));
    if (at < 0)
        return ANY_INDEX;
    Affine rest = affine_without(form, at);
    Range offset = affine_range(&rest);
    return offset.high < FAR ? offset : ANY_INDEX;
}

bool is_in_bounds(const Value *coordinate, const Value *size) {
    const Node *node = coordinate->node;
    if (is_constant(coordinate))
        return constant_of(coordinate).i >= 0 && constant_of(coordinate).i < size->range.low;
    if (!node || !is_border_op(node->op) || operand(node, 1) != size)
        return counter_limit(coordinate) == size;
    // A border needs an axis that is not empty, which any counter that stays below its size shows.
    Affine form = guarded_index(node);
    return find_counter_below(&form, size) >= 0;
}
