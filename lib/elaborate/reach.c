// How far a stencil's offset reaches. It is computed for every setting of the loop counters that it uses, which is
// exact for any arithmetic, and quick because such loops are short.
#include "lib/elaborate/elaborator.h"

#include "lib/base/numbers.h"

enum { MAX_OFFSET = 32 };

typedef struct Counter {
    const Value *value;
    int64_t now, count;
} Counter;

typedef struct OffsetSearch {
    Elaborator *e;
    LIST(Counter) counters; // all are found by the first evaluation, which takes both sides of every branch
} OffsetSearch;

static Scalar value_now(OffsetSearch *search, const Value *value);

static _Noreturn void reject_offset(OffsetSearch *search) {
    REJECT(search->e, "for any other neighbour, index the array itself, starting from position(w)",
           "a window's offset must come from constants and the counters of `for` loops with constant bounds");
}

static Scalar counter_now(OffsetSearch *search, const Value *value) {
    EACH (counter, search->counters)
        if (counter.value == value)
            return (Scalar){.i = counter.now};
    const Value *limit = counter_limit(value);
    if (!limit || (!value->node && value->region->owner->op == OP_KERNEL) || !is_constant(limit))
        reject_offset(search);
    PUSH(search->e->arena, search->counters, ((Counter){value, 0, constant_of(limit).i}));
    return (Scalar){0};
}

static Scalar operation_now(OffsetSearch *search, const Node *node) {
    Scalar operands[3];
    EACH (value, node->operands)
        operands[value_at] = value_now(search, value);
    return scalar_evaluate(node->op, values_last(node->operands)->type, node->results.items[0]->type, operands);
}

static Scalar branch_now(OffsetSearch *search, const Node *branch, int result) {
    Scalar yes = value_now(search, branch->body->yields.items[result]);
    Scalar no = value_now(search, branch->otherwise->yields.items[result]);
    return value_now(search, operand(branch, 0)).u ? yes : no;
}

// An entry of a table of constants. An index outside it fails at run time, before the offset is used.
static Scalar entry_now(OffsetSearch *search, const Node *read) {
    const Value *table = operand(read, 0);
    if (!made_by(table, OP_LITERAL))
        reject_offset(search);
    uint64_t index = value_now(search, operand(read, 1)).u;
    const Value *entry = operand(table->node, index < (uint64_t)table->node->operands.count ? (int)index : 0);
    if (!is_constant(entry))
        reject_offset(search);
    return constant_of(entry);
}

static Scalar result_now(OffsetSearch *search, const Value *value) {
    if (is_scalar_op(value->node->op))
        return operation_now(search, value->node);
    switch (value->node->op) {
    case OP_CONSTANT: return constant_of(value);
    case OP_IF: return branch_now(search, value->node, value->position);
    case OP_READ: return entry_now(search, value->node);
    case OP_WHILE: return counter_now(search, value); // after a loop that was left early
    default: break;
    }
    reject_offset(search);
}

static Scalar value_now(OffsetSearch *search, const Value *value) {
    descend(search->e);
    Scalar scalar = value->node ? result_now(search, value) : counter_now(search, value);
    ascend(search->e);
    return scalar;
}

// Like an odometer. False once every setting has been seen.
static bool next_setting(OffsetSearch *search) {
    for (int i = 0; i < search->counters.count; i++) {
        Counter *counter = &search->counters.items[i];
        if (++counter->now < counter->count)
            return true;
        counter->now = 0;
    }
    return false;
}

Range offset_reach(Elaborator *e, Value *offset) {
    OffsetSearch search = {e};
    Range reach = {INT64_MAX, INT64_MIN};
    do {
        int64_t now = value_now(&search, offset).i;
        if (now < -MAX_OFFSET || now > MAX_OFFSET)
            REJECT(e, "for a farther neighbour, index the array itself, starting from position(w)",
                   "a window reaches %d elements each way, not %lld", MAX_OFFSET, (long long)now);
        reach = (Range){smaller(reach.low, now), larger(reach.high, now)};
    } while (next_setting(&search));
    return reach;
}
