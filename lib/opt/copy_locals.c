// Inside a kernel nothing counts references, so memory changes hands by rules that hold at compile time: an update or
// a loop takes over an array only at its last use, and a region yields only what it owns. This pass copies the rest.
#include "lib/opt/passes.h"

#include "lib/analysis/lifetime.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

typedef struct LocalCopier {
    Rewriter r;
    const Lifetime *lifetimes;
    bool is_final; // no pass will follow that could break the chain of updates behind an `in_place` STORE
} LocalCopier;

static Value *duplicate(Builder *b, Value *array, Values sizes) {
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    Value *element = ir_read(b, array, kernel->body->parameters);
    Values copy = ir_store(b, VALUES(element), NO_VALUES, (Traits){.kept = true, .is_copy = true});
    ir_end_kernel(b, kernel);
    return copy.items[0];
}

// Whether the STORE that makes `array` can write it straight into the outer STORE'c result.
static bool is_made_for(const Value *array, const Node *store) {
    return made_by(array, OP_STORE) && array->region == store->parent &&
           values_equal(array->shape, store_inner_sizes(store)) && count_uses(store->parent->owner, array) == 1;
}

static bool is_taken(const LocalCopier *c, const Node *node, const Value *array) {
    return values_find(c->lifetimes[node->id].taken, array) >= 0;
}

// The STORE of a kernel of rank 0 that gives the last state of `loop`, if that can be updated where the caller has it.
static const Node *in_place_store(const LocalCopier *c, const Node *loop, int field) {
    const Node *kernel = loop->parent->owner;
    const Value *result = loop->results.items[field];
    if (kernel->op != OP_KERNEL || kernel_sizes(kernel).count || enclosing_kernel(kernel->parent) || !result->rank)
        return NULL;
    if (!stays_in_place(c->lifetimes, loop, field))
        return NULL;
    EACH (store, kernel->body->nodes)
        if (store->op == OP_STORE && values_equal(sink_values(store), VALUES((Value *)result)) &&
            in_place_source(store))
            return store;
    return NULL;
}

static bool stores_in_place(const LocalCopier *c, const Node *store) {
    const Value *array = operand(store, 0);
    if (!store->traits.in_place)
        return in_place_source(store) && in_place_store(c, array->node, array->position) == store;
    if (first_in_memory(c->lifetimes, store->parent, array) != first_updated(store))
        arena_fail(c->r.b.arena, error_at(PLICA_ERROR_INTERNAL, store->site, NULL,
                                          "internal error: a borrowed array is not updated in place"));
    return true;
}

// The caller's arrays may have any strides, and so may those that are updated in their memory.
static bool may_be_strided(const Value *array) {
    return !enclosing_kernel(array->region) || earlier_version(array);
}

static bool needs_copy(const LocalCopier *c, const Node *node, int position) {
    const Value *array = operand(node, position);
    switch (node->op) {
    case OP_STORE: return !is_made_for(array, node) && !stores_in_place(c, node);
    case OP_BORROW:
    case OP_PERMUTE: return enclosing_kernel(node->parent->parent) && !is_taken(c, node->parent->owner, array);
    case OP_SORT:
    case OP_ARGSORT: return may_be_strided(array);
    case OP_FOR:
    case OP_WHILE: return !is_taken(c, node, array) && !in_place_store(c, node, position - (node->op == OP_FOR));
    default: return false;
    }
}

static bool copy_operands(Rewriter *r, const Node *node) {
    if (!enclosing_kernel(node->parent))
        return false;
    Values operands = copies_of(r, node->operands);
    Region *region = r->b.region;
    ir_resume(&r->b, node->op == OP_PERMUTE || node->op == OP_BORROW ? region->parent : region);
    EACH (value, operands)
        if (value->rank && needs_copy((LocalCopier *)r, node, value_at))
            operands.items[value_at] = duplicate(
                &r->b, value, node->op == OP_STORE ? values_from(operands, node->results.count) : value->shape);
    ir_resume(&r->b, region);
    copy_node_with(r, node, operands);
    if (node->op == OP_STORE && ((LocalCopier *)r)->is_final)
        copy_of(r, node->results.items[0])->node->traits.in_place = stores_in_place((LocalCopier *)r, node);
    return true;
}

// An argument that is a result too has to be copied in any case, and a kernel does that fastest. The final value of an
// `inout` parameter may be where it belongs already.
static void copy_yields(Rewriter *r, const Region *region, Values yields) {
    if (region->owner && !enclosing_kernel(region))
        return;
    EACH (value, region->yields) {
        if (!value->rank || (!region->owner && value_at >= r->b.function->signature.result_count))
            continue;
        bool is_borrowed = !owns(((LocalCopier *)r)->lifetimes, region, value);
        bool is_repeated = values_find(region->yields, value) != value_at;
        bool is_argument = !region->owner && !value->node;
        if (is_borrowed || is_repeated || is_argument)
            yields.items[value_at] = duplicate(&r->b, yields.items[value_at], yields.items[value_at]->shape);
    }
}

static Function *add_copies(Arena *arena, Function *function, bool is_final) {
    LocalCopier c = {.lifetimes = find_lifetimes(arena, function), .is_final = is_final};
    c.r = (Rewriter){.hook = copy_operands, .yield_hook = copy_yields, .faithful = true};
    return rewrite(&c.r, arena, function);
}

Function *copy_locals(Arena *arena, Function *function) {
    return add_copies(arena, function, true);
}

Function *copy_locals_for_blocks(Arena *arena, Function *function) {
    return add_copies(arena, function, false);
}
