// A map whose last axes are short and constant, such as one over (n, 3, 3), fills vectors badly along them. This pass
// makes it a map over the other axes whose elements are small arrays, which scalarise() then holds in registers.
#include "lib/opt/passes.h"

#include "lib/analysis/join.h"
#include "lib/analysis/sinks.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

// How many of the kernel's last axes make a small array, leaving at least one that does not.
static int count_record_axes(const Node *kernel) {
    Values sizes = kernel_sizes(kernel);
    int first = sizes.count;
    while (first > 0 && small_volume(values_from(sizes, first - 1)))
        first--;
    return first ? sizes.count - first : 0;
}

typedef struct BodyFacts {
    const Value *member; // the kernel's last index
    bool has_long_loops; // whose work would be the same in either form
    bool uses_constants; // it has short loops, or looks a LITERAL up by `member`
} BodyFacts;

static void note_body_node(const Node *node, void *state) {
    BodyFacts *facts = state;
    if (node->op == OP_KERNEL || is_loop(node)) {
        Values sizes = node->op == OP_KERNEL ? kernel_sizes(node) : values_slice(node->operands, 0, 1);
        facts->has_long_loops |= node->op == OP_WHILE || !small_volume(sizes);
        facts->uses_constants = true;
    }
    if (node->op == OP_READ && made_by(operand(node, 0), OP_LITERAL)) {
        const Value *position = operand(node, 1);
        facts->uses_constants |= (made_by(position, OP_LINEAR) ? left_of(position) : position) == facts->member;
    }
}

// Axes that can be joined make long rows, and the emitter takes one very short axis whole as it is.
static int axes_to_nest(const Node *kernel) {
    int axes = count_record_axes(kernel), rank = kernel_sizes(kernel).count;
    if (!axes || enclosing_kernel(kernel->parent) || !is_plain_map(kernel))
        return 0;
    BodyFacts facts = {values_last(kernel->body->parameters)};
    walk_region(kernel->body, note_body_node, &facts);
    int64_t length = constant_of(values_last(kernel_sizes(kernel))).i;
    if (facts.has_long_loops || length % SHORTEST_VECTOR == 0)
        return 0;
    if (axes == 1)
        return length > SHORTEST_VECTOR && facts.uses_constants;
    bool can_join = joinable_axes(kernel) >> (rank - 2) & 1;
    return can_join ? 0 : axes;
}

static bool nest_kernel(Rewriter *r, const Node *node) {
    int axes = node->op == OP_KERNEL ? axes_to_nest(node) : 0;
    if (!axes || !may_apply(r, SWITCH_SCALARISE))
        return false;
    Builder *b = &r->b;
    Values sizes = copies_of(r, kernel_sizes(node)), inner_sizes = values_from(sizes, sizes.count - axes);
    Node *outer = ir_begin_kernel(b, values_slice(sizes, 0, sizes.count - axes), NULL);
    Node *inner = ir_begin_kernel(b, inner_sizes, NULL);
    copy_region(r, node->body, values_join(b->arena, outer->body->parameters, inner->body->parameters));
    ir_end_kernel(b, inner);
    Values results = results_of(b->arena, node);
    set_copies(r, results, ir_store(b, copies_of(r, results), inner_sizes, (Traits){.kept = sinks_of(node).kept}));
    ir_end_kernel(b, outer);
    return true;
}

static void note_records(const Node *node, void *found) {
    *(bool *)found |= node->op == OP_KERNEL && axes_to_nest(node);
}

bool maps_records(const Function *function) {
    bool found = false;
    walk_region(function->body, note_records, &found);
    return found;
}

Function *nest_records(Arena *arena, Function *function) {
    return rewrite(&(Rewriter){.hook = nest_kernel}, arena, function);
}
