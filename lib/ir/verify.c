// Checks the rules of ir.h, so that a faulty front end or pass gives an error and not wrong code.
#include "lib/ir/ir.h"

typedef struct Verifier {
    Arena *arena;
    bool *defined; // by value
    const Node *node;
} Verifier;

static void require(const Verifier *v, bool holds, const char *rule) {
    if (holds)
        return;
    Site site = v->node ? v->node->site : (Site){0};
    const char *name = v->node ? operators[v->node->op].spelling : "function";
    arena_fail(v->arena, error_at(PLICA_ERROR_INTERNAL, site, NULL, "internal error: in a `%s`, %s", name, rule));
}

static void define(Verifier *v, Values values) {
    EACH (value, values)
        v->defined[value->id] = true;
}

static void require_visible(const Verifier *v, Values values, const Region *region) {
    EACH (value, values)
        require(v, is_constant(value) || (v->defined[value->id] && region_encloses(value->region, region)),
                "a value is out of sight");
}

static void require_scalars(const Verifier *v, Values values, int types) {
    EACH (value, values)
        require(v, value->rank == 0 && type_in(value->type, types), "a scalar has the wrong type");
}

static void require_alike(const Verifier *v, Values a, Values b) {
    require(v, a.count == b.count, "two lists differ in length");
    EACH (value, a)
        require(v, value->type == b.items[value_at]->type && value->rank == b.items[value_at]->rank,
                "two values differ in type or rank");
}

static void require_index(const Verifier *v, const Value *array, Values index) {
    require(v, array->rank > 0 && array->rank == index.count, "an index has the wrong rank");
    require_scalars(v, index, INDICES);
}

static void verify_scalar(const Verifier *v, const Node *node) {
    require(v, node->operands.count == operators[node->op].arity, "the operand count is wrong");
    require_scalars(v, values_slice(node->operands, 0, node->op == OP_SELECT), BOOLS);
    Values operands = values_from(node->operands, node->op == OP_SELECT);
    require_scalars(v, operands, operators[node->op].types & 1 << values_last(operands)->type);
}

static void verify_permute(const Verifier *v, const Node *permute) {
    Values targets = permute_targets(permute);
    require_visible(v, targets, permute->parent->parent);
    require_alike(v, targets, permute->results);
    require_index(v, targets.items[0], permute_index(permute));
}

static void verify_sink(const Verifier *v, const Node *node) {
    const Region *body = node->parent;
    require(v, body->owner && body->owner->op == OP_KERNEL, "the node is not directly in a kernel");
    EACH (result, node->results)
        require(v, result->rank <= MAX_RANK, "the rank is too high");
    if (node->body)
        require_alike(v, node->body->yields, sink_values(node));
    if (node->op == OP_PERMUTE)
        verify_permute(v, node);
    if (node->op == OP_PERMUTE || node->op == OP_COMPACT)
        require_scalars(v, VALUES(sink_keep(node)), BOOLS);
    else
        require_visible(v, sink_seeds(node), body->parent);
    if (node->op != OP_STORE)
        require_scalars(v, sink_values(node), STORED);
    if ((node->op == OP_FOLD || node->op == OP_SCAN) && sink_seeds(node).count)
        require_alike(v, sink_seeds(node), sink_values(node));
}

static void verify_operands(const Verifier *v, const Node *node) {
    if (is_scalar_op(node->op))
        verify_scalar(v, node);
    else if (is_collective(node))
        verify_sink(v, node);
    else if (node->op == OP_READ)
        require_index(v, operand(node, 0), read_index(node));
    else if (node->op == OP_CHECK || node->op == OP_TEST || node->op == OP_IF)
        require_scalars(v, VALUES(operand(node, 0)), BOOLS);
    else if (node->op == OP_KERNEL)
        require_scalars(v, kernel_sizes(node), INDICES);
    if (node->traits.fault)
        require(v, shown_operands(node).count <= MAX_SHOWN, "too many values are shown");
}

static void verify_region(Verifier *v, const Region *region);

static void verify_node(Verifier *v, const Node *node) {
    v->node = node;
    require_visible(v, node->operands, node->parent);
    verify_operands(v, node);
    verify_region(v, node->body);
    verify_region(v, node->otherwise);
    v->node = node;
    if (node->op == OP_IF || is_loop(node))
        require_alike(v, node->body->yields, node->results);
    if (node->op == OP_IF)
        require_alike(v, node->otherwise->yields, node->results);
    if (!is_sink(node))
        define(v, node->results);
}

static void verify_region(Verifier *v, const Region *region) {
    if (!region)
        return;
    define(v, region->parameters);
    EACH (node, region->nodes) {
        require(v, node->parent == region, "a node has the wrong parent");
        verify_node(v, node);
    }
    require_visible(v, region->yields, region);
    EACH (node, region->nodes)
        define(v, node->results);
}

void ir_verify(Arena *arena, const Function *function) {
    Verifier v = {arena, NEW_ARRAY(arena, bool, function->value_count), NULL};
    verify_region(&v, function->body);
}
