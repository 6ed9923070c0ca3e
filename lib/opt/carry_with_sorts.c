// Positions that serve only to gather whole arrays become a sort that moves those arrays itself:
//
//     order = argsort(keys)                     (sorted, moved) = sort(keys, values)
//     keys[order[i]], values[order[j]]          sorted[i], moved[j]
#include "lib/opt/passes.h"

#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

enum { MOST_CARRIED = 8 };

typedef struct Cargo {
    Values arrays;   // the keys, and then the others that are gathered
    Nodes positions; // the reads of the positions
    bool is_read_whole;
    Values moved; // the new sort's results, once it is made
} Cargo;

typedef struct SortCarrier {
    Rewriter r;
    Arena *arena;
    const int *uses; // by value
    int *gathers;    // by value: how many reads of arrays that could be carried have it as their index
    int *places;     // by node, in program order
    int place;
    Cargo *cargoes; // by node
} SortCarrier;

static bool is_column(const Value *array) {
    return array->rank == 1 && type_size(array->type) >= 4;
}

// The sort whose positions the value is read from, if that sort could carry arrays; or NULL.
static const Node *sort_behind(const Value *value) {
    if (!made_by(value, OP_READ) || !made_by(operand(value->node, 0), OP_ARGSORT))
        return NULL;
    const Node *sort = operand(value->node, 0)->node;
    bool has_one_key = sort->operands.count == 1 && is_column(operand(sort, 0));
    return has_one_key && !enclosing_kernel(sort->parent) ? sort : NULL;
}

static bool checks_equal(const Node *node, const Value *one, const Value *other) {
    if (node->op != OP_CHECK || !made_by(operand(node, 0), OP_EQ))
        return false;
    Values compared = operand(node, 0)->node->operands;
    return values_find(compared, one) >= 0 && values_find(compared, other) >= 0;
}

// Whether the length is that of the keys, or has been checked to be on the way to the sort.
static bool is_keys_length(const Node *sort, const Value *length) {
    const Value *own = operand(sort, 0)->shape.items[0];
    for (const Node *later = sort; later && length != own; later = later->parent->owner)
        for (Node *const *node = later->parent->nodes.items; *node != later; node++)
            if (checks_equal(*node, own, length))
                return true;
    return length == own;
}

// A sink's results are complete only when its kernel is, but no sort here stands inside a kernel.
static bool can_carry(const SortCarrier *c, const Node *sort, const Value *array) {
    bool is_made = !array->node || c->places[array->node->id] < c->places[sort->id];
    return is_made && region_encloses(array->region, sort->parent) && is_column(array) &&
           is_keys_length(sort, array->shape.items[0]);
}

static void note_node(const Node *node, void *state) {
    SortCarrier *c = state;
    c->places[node->id] = c->place++;
    if (node->op == OP_ARGSORT)
        PUSH(c->arena, c->cargoes[node->id].arrays, operand(node, 0));
    if (node->op != OP_READ || node->operands.count != 2)
        return;
    Value *array = operand(node, 0), *index = operand(node, 1);
    const Node *sort = sort_behind(node->results.items[0]);
    if (sort) {
        PUSH(c->arena, c->cargoes[sort->id].positions, (Node *)node);
        c->cargoes[sort->id].is_read_whole |= counter_limit(index) == array->shape.items[0];
    }
    sort = sort_behind(index);
    if (!sort || !can_carry(c, sort, array))
        return;
    c->gathers[index->id]++;
    if (values_find(c->cargoes[sort->id].arrays, array) < 0)
        PUSH(c->arena, c->cargoes[sort->id].arrays, array);
}

static bool only_gathers(const SortCarrier *c, const Node *sort) {
    const Cargo *cargo = &c->cargoes[sort->id];
    if (c->uses[sort->results.items[0]->id] != cargo->positions.count)
        return false;
    EACH (read, cargo->positions)
        if (c->uses[read->results.items[0]->id] != c->gathers[read->results.items[0]->id])
            return false;
    return cargo->is_read_whole && cargo->arrays.count <= MOST_CARRIED;
}

static bool read_moved(SortCarrier *c, const Node *read) {
    const Value *index = values_last(read->operands);
    const Node *sort = sort_behind(index);
    const Cargo *cargo = sort ? &c->cargoes[sort->id] : NULL;
    if (!cargo || !cargo->moved.count)
        return false;
    Value *moved = cargo->moved.items[values_find(cargo->arrays, operand(read, 0))];
    Value *element = ir_read(&c->r.b, moved, copies_of(&c->r, read_index(index->node)));
    set_copies(&c->r, read->results, VALUES(element));
    return true;
}

// The old sort and the reads of its positions are copied too, and are then dead.
static bool carry(Rewriter *r, const Node *node) {
    SortCarrier *c = (SortCarrier *)r;
    if (node->op == OP_ARGSORT && only_gathers(c, node) && may_apply(r, SWITCH_CARRYING_SORTS))
        c->cargoes[node->id].moved = ir_carrying_sort(&r->b, copies_of(r, c->cargoes[node->id].arrays));
    return node->op == OP_READ && read_moved(c, node);
}

static bool is_argsort(const Node *node) {
    return node->op == OP_ARGSORT;
}

Function *carry_with_sorts(Arena *arena, Function *function) {
    if (!any_node(function->body, is_argsort))
        return NULL;
    SortCarrier c = {{.hook = carry, .faithful = true, .drops_copies = true, .b.function = function},
                     arena,
                     .uses = count_all_uses(arena, function),
                     .gathers = NEW_ARRAY(arena, int, function->value_count),
                     .places = NEW_ARRAY(arena, int, function->node_count),
                     .cargoes = NEW_ARRAY(arena, Cargo, function->node_count)};
    walk_region(function->body, note_node, &c);
    return rewrite(&c.r, arena, function);
}
