#include "lib/opt/rewrite.h"

#include "lib/analysis/combiners.h"
#include "lib/analysis/cost.h"
#include "lib/analysis/fixed_axes.h"
#include "lib/analysis/small.h"
#include "lib/analysis/uses.h"
#include "lib/base/numbers.h"
#include "lib/opt/sorting_network.h"

enum {
    MOST_UNROLLED_NODES = 400, // enough for a 5 x 5 window with fills, or the rounds of a hash
    FEW_TRIPS = 8,             // a loop this short is unrolled even if it ignores its counter
};

Value *copy_of(Rewriter *r, const Value *value) {
    return is_constant(value) ? ir_constant(&r->b, value->type, constant_of(value)) : r->copies[value->id];
}

Values copies_of(Rewriter *r, Values values) {
    Values copies = values_join(r->b.arena, values, NO_VALUES);
    EACH (value, values)
        copies.items[value_at] = copy_of(r, value);
    return copies;
}

Value *copy_of_form(Rewriter *r, const Affine *form) {
    Builder *b = &r->b;
    Value *sum = ir_index(b, 0);
    for (const Summand *s = form->summands; s < form->summands + form->count; s++) {
        Value *product = ir_binary(b, OP_MUL, copy_of(r, s->value), ir_index(b, s->factor));
        sum = ir_binary(b, OP_ADD, sum, s->scale ? ir_binary(b, OP_MUL, product, copy_of(r, s->scale)) : product);
    }
    return ir_binary(b, OP_ADD, sum, ir_index(b, form->constant));
}

void set_copies(Rewriter *r, Values values, Values copies) {
    EACH (value, values) {
        Value *copy = r->copies[value->id] = copies.items[value_at];
        copy->name = copy->name ? copy->name : value->name;
    }
}

Values placeholders_like(Builder *b, Values values) {
    Values placeholders = {0};
    EACH (like, values) {
        Values sizes = {0};
        while (sizes.count < like->rank)
            PUSH(b->arena, sizes, ir_index(b, 0));
        PUSH(b->arena, placeholders,
             like->rank ? ir_blank(b, like->type, sizes) : ir_constant(b, like->type, (Scalar){0}));
    }
    return placeholders;
}

Value *read_if_inside(Builder *b, Value *array, Values index) {
    Value *exists = ir_bool(b, true);
    EACH (coordinate, index)
        exists = ir_binary(b, OP_AND, exists, ir_binary(b, OP_INSIDE, coordinate, array->shape.items[coordinate_at]));
    Node *branch = ir_begin_if(b, exists);
    Value *element = ir_read(b, array, index);
    return ir_end_if(b, branch, VALUES(element), placeholders_like(b, VALUES(element))).items[0];
}

void rewrite_node(Rewriter *r, const Node *node) {
    r->b.site = node->site;
    if (!r->hook(r, node))
        copy_node(r, node);
}

Values copy_region(Rewriter *r, const Region *region, Values parameters) {
    set_copies(r, region->parameters, parameters);
    EACH (node, region->nodes)
        rewrite_node(r, node);
    Values yields = copies_of(r, region->yields);
    if (r->yield_hook)
        r->yield_hook(r, region, yields);
    return yields;
}

static Values copy_if(Rewriter *r, const Node *node, Value *condition) {
    if (node->traits.unless_on_gpu && r->b.function->for_gpu)
        condition = ir_bool(&r->b, false);
    if (is_constant(condition) && !r->faithful && !node->traits.if_steps_are_large)
        return copy_region(r, is_integer(condition, true) ? node->body : node->otherwise, NO_VALUES);
    Node *branch = ir_begin_if(&r->b, condition);
    branch->traits.if_steps_are_large = node->traits.if_steps_are_large;
    Values yes = copy_region(r, node->body, NO_VALUES);
    ir_else(&r->b, branch);
    return ir_end_if(&r->b, branch, yes, copy_region(r, node->otherwise, NO_VALUES));
}

// ---- Loops ----

// How many nodes the region would have with its loops written out. That is too many if one has no constant count.
static int64_t unrolled_size(const Region *region) {
    int64_t size = 0;
    EACH (node, region ? region->nodes : (Nodes){0}) {
        bool is_counted = node->op == OP_FOR && is_constant(operand(node, 0));
        int64_t copies = is_counted ? constant_of(operand(node, 0)).i : is_loop(node) ? INT64_MAX : 1;
        size += smaller(larger(copies, 1), MOST_UNROLLED_NODES + 1) *
                (1 + unrolled_size(node->body) + unrolled_size(node->otherwise));
        size = smaller(size, MOST_UNROLLED_NODES + 1);
    }
    return size;
}

static bool should_unroll(const Node *loop, const Value *count) {
    if (!count || !is_constant(count) || !enclosing_kernel(loop->parent) || carries_large_array(loop))
        return false;
    Weight weight = weigh_node(loop);
    // Without a counter to make constant, the loop leaves more registers for lanes.
    bool gains = constant_of(count).i <= FEW_TRIPS || count_uses(loop, loop->body->parameters.items[0]);
    bool is_simple = !weight.sweeps && weight.kernels == weight.updates && !weight.library;
    return gains && is_simple && constant_of(count).i <= MOST_UNROLLED_NODES / (1 + unrolled_size(loop->body));
}

static Values unroll(Rewriter *r, const Node *loop, int64_t count, Values state) {
    for (int64_t trip = 0; trip < count; trip++)
        state = copy_region(r, loop->body, values_join(r->b.arena, VALUES(ir_index(&r->b, trip)), state));
    return state;
}

static Values copy_loop(Rewriter *r, const Node *node, Values operands) {
    Value *count = node->op == OP_FOR ? operands.items[0] : NULL;
    Values initial = values_from(operands, count != NULL);
    if (node->traits.in_parts)
        return unroll(r, node, 1, initial);
    if (!r->faithful && should_unroll(node, count) && may_apply(r, SWITCH_UNROLL))
        return unroll(r, node, constant_of(count).i, initial);
    Node *loop = ir_begin_loop(&r->b, count, initial, r->fixed_axes[node->id]);
    return ir_end_loop(&r->b, loop, copy_region(r, node->body, loop->body->parameters));
}

// ---- Kernels ----

static void copy_kernel(Rewriter *r, const Node *node, Values operands) {
    Values sizes = values_slice(operands, 0, kernel_sizes(node).count);
    Node *kernel = ir_begin_kernel(&r->b, sizes, node->traits.segmented ? values_last(operands) : NULL);
    kernel->traits.was_loop = node->traits.was_loop;
    copy_region(r, node->body, kernel->body->parameters);
    ir_end_kernel(&r->b, kernel);
}

Region *copy_operator(Rewriter *r, const Node *sink, Values fields) {
    if (!sink->body)
        return NULL;
    Region *body = r->b.region;
    ir_resume(&r->b, body->parent);
    Region *combine = ir_begin_operator(&r->b, fields);
    ir_end_operator(&r->b, combine, copy_region(r, sink->body, combine->parameters));
    ir_resume(&r->b, body);
    r->b.site = sink->site;
    return combine;
}

// The array that storing `value` in `kernel` would only copy, or NULL.
static Value *copied_array(const Node *kernel, const Value *value, bool kept) {
    if (!made_by(value, OP_READ) || !values_equal(read_index(value->node), kernel->body->parameters))
        return NULL;
    Value *array = operand(value->node, 0);
    bool same = values_equal(array->shape, kernel_sizes(kernel)) && !is_within(array, kernel->body);
    bool must_stay =
        kept && made_by(array, OP_STORE); // otherwise `array` could be fused away, against the program's wish
    return same && !must_stay && !weigh_region(kernel->body).checks ? array : NULL;
}

static Values copy_store(Rewriter *r, const Node *node, Values values, Values inner_sizes) {
    Values results = values_join(r->b.arena, ir_store(&r->b, values, inner_sizes, node->traits), NO_VALUES);
    EACH (value, values) {
        Value *array = copied_array(r->b.region->owner, value, node->traits.kept);
        results.items[value_at] = array && (!r->faithful || r->drops_copies) ? array : results.items[value_at];
    }
    return results;
}

static Values copy_sink(Rewriter *r, const Node *node, Values operands) {
    int width = node->results.count;
    Values values = values_slice(operands, 0, width), rest = values_from(operands, width);
    Region *combine = copy_operator(r, node, values);
    switch (node->op) {
    case OP_STORE: return copy_store(r, node, values, rest);
    case OP_FOLD: return ir_fold(&r->b, values, rest, combine, node->traits);
    case OP_SCAN: return ir_scan(&r->b, values, rest, combine, node->traits);
    case OP_COMPACT: return ir_compact(&r->b, values, rest.items[0]);
    case OP_PERMUTE:
        return ir_permute(&r->b, values, values_slice(rest, 0, width), rest.items[width], values_from(rest, width + 1),
                          combine, node->traits);
    default: UNEXPECTED(node->op);
    }
}

// ---- Any node ----

static Value *copy_sort(Rewriter *r, const Node *sort, Values operands) {
    bool is_short = sort->op == OP_SORT && is_short_sort(&r->b, operands.items[0]);
    if (is_short && !r->faithful && may_apply(r, SWITCH_SORTING_NETWORKS))
        return sort_by_network(&r->b, operands.items[0]);
    return ir_any_sort(&r->b, sort->op, operands, sort->traits);
}

static Value *copy_single(Rewriter *r, const Node *node, Values operands) {
    Builder *b = &r->b;
    Type type = node->results.items[0]->type;
    if (is_scalar_op(node->op))
        return ir_operation(b, node->op, type, operands);
    switch (node->op) {
    case OP_DIM: return ir_dim(b, operands.items[0], node->traits.axis);
    case OP_READ: return ir_read(b, operands.items[0], values_from(operands, 1));
    case OP_ADDRESS: return ir_address(b, node->traits.constant);
    case OP_CALL: return ir_call(b, type, operands);
    case OP_LITERAL: return ir_literal(b, operands);
    case OP_BLANK: return ir_blank(b, type, operands);
    case OP_BORROW: return ir_borrow(b, operands.items[0]);
    case OP_SORT:
    case OP_ARGSORT: return copy_sort(r, node, operands);
    default: UNEXPECTED(node->op);
    }
}

static Values copy_extern(Rewriter *r, const Node *node, Values operands) {
    Node *step = ir_begin_extern(&r->b, node->traits.binding, values_slice(operands, 0, extern_arguments(node).count));
    EACH (result, node->results)
        ir_extern_result(&r->b, step, result->type, values_slice(operands, step->operands.count, result->rank));
    ir_end_extern(&r->b, step);
    return step->results;
}

void copy_node_with(Rewriter *r, const Node *node, Values operands) {
    Builder *b = &r->b;
    switch (node->op) {
    case OP_DECLARE: ir_declare_shape(b, operands.items[0], values_from(operands, 1)); return;
    case OP_CHECK: ir_check(b, operands.items[0], *node->traits.fault, values_from(operands, 1)); return;
    case OP_PRINT: ir_print_line(b, *node->traits.fault, operands); return;
    case OP_TEST: ir_test(b, operands.items[0]); return;
    case OP_KERNEL: copy_kernel(r, node, operands); return;
    case OP_EXTERN: set_copies(r, node->results, copy_extern(r, node, operands)); return;
    case OP_IF: set_copies(r, node->results, copy_if(r, node, operands.items[0])); return;
    case OP_FOR:
    case OP_WHILE: set_copies(r, node->results, copy_loop(r, node, operands)); return;
    default: break;
    }
    if (node->traits.carries)
        set_copies(r, node->results, ir_carrying_sort(&r->b, operands));
    else if (is_collective(node))
        set_copies(r, node->results, copy_sink(r, node, operands));
    else
        set_copies(r, node->results, VALUES(copy_single(r, node, operands)));
}

void copy_node(Rewriter *r, const Node *node) {
    copy_node_with(r, node, copies_of(r, node->operands));
}

void begin_copying(Rewriter *r, Arena *arena, const Function *function) {
    r->b = ir_begin_function(arena);
    r->copies = NEW_ARRAY(arena, Value *, function->value_count);
    r->fixed_axes = NEW_ARRAY(arena, unsigned *, function->node_count);
}

Function *rewrite(Rewriter *r, Arena *arena, const Function *function) {
    begin_copying(r, arena, function);
    r->fixed_axes = find_fixed_axes(arena, function);
    r->b.function->signature = function->signature;
    r->b.function->placing_count = function->placing_count;
    r->b.function->maths = function->maths;
    r->b.function->for_gpu = function->for_gpu;
    r->b.function->has_fma = function->has_fma;
    r->b.function->switches = function->switches;
    EACH (parameter, function->body->parameters)
        ir_parameter(&r->b, parameter->type, parameter->rank, parameter->name);
    return ir_end_function(&r->b, copy_region(r, function->body, r->b.region->parameters));
}
