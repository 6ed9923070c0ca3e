// The steps between kernels, and the signature of a split function.
#include "lib/blocks/splitter.h"
#include "lib/ir/inout.h"

// ---- Parameters ----

static Value *add_cuts(Splitter *s) {
    Builder *b = &s->r.b;
    Value *cuts = ir_parameter(b, PLICA_I64, 1, "cuts");
    Value *fits = ir_binary(b, OP_EQ, ir_binary(b, OP_ADD, s->ranks, ir_index(b, 1)), length_of(cuts));
    ir_check(b, ir_binary(b, OP_AND, fits, ir_binary(b, OP_INSIDE, s->rank, s->ranks)),
             (Fault){PLICA_ERROR_ARGUMENT, "{} cuts do not suit rank {} of {}"},
             VALUES(length_of(cuts), s->rank, s->ranks));
    return cuts;
}

// The first argument with a length says where all arrays of that length are cut.
static void declare_block(Splitter *s, const Value *parameter, Values shape) {
    Value *own = s->cuts[parameter->id];
    set_cuts(s, parameter, own);
    Value *cuts = s->cuts[parameter->id] = s->cuts[length_of(parameter)->id];
    check_alike(s, cuts, own);
    ir_declare_shape(&s->r.b, copy_of(&s->r, parameter), replaced(s, shape, 0, row_count(s, cuts)));
}

static void receive_block(Splitter *s, const Value *parameter) {
    Builder *b = &s->r.b;
    const Value *block = copy_of(&s->r, parameter), *length = length_of(parameter);
    Value *cuts = s->cuts[parameter->id] = add_cuts(s);
    ir_check(b, ir_binary(b, OP_EQ, length_of(block), row_count(s, cuts)),
             (Fault){PLICA_ERROR_SHAPE, "a block has {} rows, but its cuts say {}"},
             VALUES(length_of(block), row_count(s, cuts)));
    if (made_by(length, OP_DIM) && operand(length->node, 0) == parameter && !length->node->traits.axis)
        declare_block(s, parameter, block->shape);
}

void copy_parameters(Splitter *s) {
    Builder *b = &s->r.b;
    EACH (parameter, s->survey->function->body->parameters)
        s->r.copies[parameter->id] = ir_parameter(b, parameter->type, parameter->rank, parameter->name);
    s->rank = ir_parameter(b, PLICA_I64, 0, "rank");
    s->ranks = ir_parameter(b, PLICA_I64, 0, "ranks");
}

static void receive_parameters(Splitter *s) {
    const Region *body = s->survey->function->body;
    copy_parameters(s);
    EACH (parameter, body->parameters)
        if (is_cut(s->survey, parameter))
            receive_block(s, parameter);
    EACH (result, body->yields)
        if (s->exchange && s->survey->result_parts[result_at] == PLICA_BLOCK) {
            const Value *inout = inout_of_yield(s->survey->function, result_at);
            s->wishes[length_of(result)->id] = inout ? s->cuts[inout->id] : add_cuts(s);
        }
}

// ---- Steps ----

static void split_dim(Splitter *s, const Node *node) {
    Value *cuts = s->cuts[operand(node, 0)->id];
    set_copies(&s->r, node->results, VALUES(total_rows(s, cuts)));
    s->cuts[node->results.items[0]->id] = cuts;
}

static void split_declaration(Splitter *s, const Node *node) {
    declare_block(s, operand(node, 0), copies_of(&s->r, values_from(node->operands, 1)));
}

static void split_blank(Splitter *s, const Node *node) {
    Value *cuts = cuts_for(s, operand(node, 0), copy_of(&s->r, operand(node, 0)), NULL);
    copy_node_with(&s->r, node, replaced(s, copies_of(&s->r, node->operands), 0, row_count(s, cuts)));
    set_cuts(s, node->results.items[0], cuts);
}

static void split_element(Splitter *s, const Node *read) {
    Builder *b = &s->r.b;
    Values index = copies_of(&s->r, read_index(read));
    index.items[0] = ir_binary(b, OP_SUB, index.items[0], first_row(s, s->cuts[operand(read, 0)->id]));
    share_element(s, read, index, ir_binary(b, OP_INSIDE, index.items[0], length_of(copy_of(&s->r, operand(read, 0)))));
}

static void split_extern(Splitter *s, const Node *step) {
    Replacements replacements = {0};
    EACH (argument, step->operands)
        take_whole(s, &replacements, argument);
    copy_node(&s->r, step);
    restore_arrays(s, replacements);
}

// ---- Branches and loops ----
// A result that is sure of its length has its cuts beforehand. For any other, the ranks measure their blocks.

static Value *foreseen_cuts(Splitter *s, const Node *node, int field) {
    const Value *other = (is_loop(node) ? loop_initial(node) : node->otherwise->yields).items[field];
    const Value *length = length_of(node->body->yields.items[field]);
    if (length != length_of(other))
        return NULL;
    if (is_loop(node))
        return cuts_to_suit(s, other);
    return copy_of(&s->r, length) ? cuts_for(s, length, copy_of(&s->r, length), NULL) : known_cuts(s, length);
}

static Value *block_for_result(Splitter *s, const Value *array, const Value *result) {
    return block_of(s, array, s->cuts[result->id] ? s->cuts[result->id] : cuts_to_suit(s, array));
}

// `arrays` are the results of `node`, or its state.
static void cut_as_results(Splitter *s, const Node *node, Values arrays, Values copies) {
    EACH (result, node->results) {
        Value *cuts = s->cuts[result->id];
        if (is_cut(s->survey, result))
            set_cuts(s, arrays.items[result_at], cuts ? cuts : measure_cuts(s, length_of(copies.items[result_at])));
    }
}

static void split_loop(Splitter *s, const Node *node) {
    Builder *b = &s->r.b;
    Values initial = copies_of(&s->r, loop_initial(node));
    EACH (result, node->results)
        if (is_cut(s->survey, result))
            initial.items[result_at] = block_for_result(s, loop_initial(node).items[result_at], result);
    Node *loop = ir_begin_loop(b, node->op == OP_FOR ? copy_of(&s->r, operand(node, 0)) : NULL, initial, NULL);
    cut_as_results(s, node, loop_state(node), loop_state(loop));
    set_copies(&s->r, node->results, ir_end_loop(b, loop, copy_region(&s->r, node->body, loop->body->parameters)));
}

// The arrays of a stencil loop all take these cuts while it runs.
static Values run_with_deep_halos(Splitter *s, const StencilLoop *loop, DeepLoop deep, Value *cuts) {
    const Node *node = loop->node;
    Values initial = copies_of(&s->r, loop_initial(node)), constants = {0};
    EACH (result, node->results)
        if (is_cut(s->survey, result))
            initial.items[result_at] = block_of(s, loop_initial(node).items[result_at], cuts);
    EACH (array, loop->constants) {
        Value *block = block_of(s, array, cuts);
        PUSH(s->r.b.arena, constants, block);
    }
    Values results = values_join(s->r.b.arena, run_deep_loop(s, deep, initial, constants), NO_VALUES);
    EACH (result, node->results)
        if (is_cut(s->survey, result))
            results.items[result_at] = recut(s, results.items[result_at], cuts, s->cuts[result->id]);
    return results;
}

static void split_stencil_loop(Splitter *s, const StencilLoop *loop) {
    const Node *node = loop->node;
    Value *cuts = NULL;
    EACH (result, node->results)
        cuts = is_cut(s->survey, result) ? s->cuts[result->id] : cuts;
    BlockSpan span = span_of_block(s, cuts);
    DeepLoop deep = begin_deep_loop(s, loop, &span);
    Values results = run_with_deep_halos(s, loop, deep, cuts);
    ir_else(&s->r.b, deep.branch);
    split_loop(s, node);
    set_copies(&s->r, node->results, ir_end_if(&s->r.b, deep.branch, results, copies_of(&s->r, node->results)));
}

static void split_control(Splitter *s, const Node *node) {
    EACH (result, node->results)
        if (is_cut(s->survey, result))
            s->cuts[result->id] = foreseen_cuts(s, node, result_at);
    bool trades_faces = s->exchange && s->exchange->trade_faces;
    const StencilLoop *stencils = trades_faces ? find_stencil_loop(&s->finder, s->survey, node) : NULL;
    if (stencils)
        split_stencil_loop(s, stencils);
    else if (is_loop(node))
        split_loop(s, node);
    else
        copy_node(&s->r, node);
    cut_as_results(s, node, node->results, copies_of(&s->r, node->results));
}

static void align_yields(Rewriter *r, const Region *region, Values yields) {
    Splitter *s = (Splitter *)r;
    if (s->piece || !region->owner)
        return;
    EACH (result, region->owner->results)
        if (is_cut(s->survey, result))
            yields.items[result_at] = block_for_result(s, region->yields.items[result_at], result);
}

// ---- Any step ----

static bool touches_blocks(const Splitter *s, const Node *kernel) {
    const Intake *intake = &s->survey->intakes[kernel->id];
    bool found = cut_axis(s->survey, kernel) != UNCUT || intake->reads.count || intake->wholes.count;
    EACH (node, kernel->body->nodes)
        found |= s->survey->passages[node->id] || (node->op == OP_PERMUTE && is_cut(s->survey, node->results.items[0]));
    return found;
}

typedef void Split(Splitter *s, const Node *node);

// NULL if the node is the same for every block.
static Split *way_to_split(const Splitter *s, const Node *node) {
    bool takes_block = node->operands.count && is_cut(s->survey, operand(node, 0));
    switch (node->op) {
    case OP_DIM: return takes_block && !node->traits.axis ? split_dim : NULL;
    case OP_DECLARE: return takes_block ? split_declaration : NULL;
    case OP_READ: return takes_block ? split_element : NULL;
    case OP_BLANK: return is_cut(s->survey, node->results.items[0]) ? split_blank : NULL;
    case OP_KERNEL: return !enclosing_kernel(node->parent) && touches_blocks(s, node) ? split_kernel : NULL;
    case OP_SORT:
    case OP_ARGSORT: return is_cut(s->survey, node->results.items[0]) ? sort_blocks : NULL;
    case OP_EXTERN: return axis_of_parts(node) == UNCUT ? split_extern : split_in_parts;
    case OP_IF:
    case OP_FOR:
    case OP_WHILE: return split_control;
    default: return NULL;
    }
}

// ---- What a chunk leaves for the end ----

// A check on a shape may hold early sizes beside the late length, and the chunk's kernels rely on those.
static Value *early_part(Splitter *s, const Value *condition) {
    if (!s->survey->late[condition->id])
        return copy_of(&s->r, condition);
    if (!made_by(condition, OP_AND))
        return ir_bool(&s->r.b, true);
    Value *left = early_part(s, operand(condition->node, 0));
    return ir_binary(&s->r.b, OP_AND, left, early_part(s, operand(condition->node, 1)));
}

// Messages may show late scalars, so those have stand-ins.
static void add_stand_ins(const Node *node, void *state) {
    Splitter *s = state;
    EACH (result, node->results)
        s->r.copies[result->id] = zero_like(s, result);
}

static void skip_late(Splitter *s, const Node *node) {
    if (node->op == OP_CHECK)
        copy_node_with(&s->r, node, replaced(s, copies_of(&s->r, node->operands), 0, early_part(s, operand(node, 0))));
    walk_node(node, add_stand_ins, s);
}

static Split *way_to_skip(const Splitter *s, const Node *node) {
    Split *split = way_to_split(s, node);
    return is_scalar_op(node->op) || split == split_dim || split == split_declaration ? split : skip_late;
}

static bool split_node(Rewriter *r, const Node *node) {
    Splitter *s = (Splitter *)r;
    if (s->piece)
        return split_inner_node(s, node);
    Split *split = s->skips_late && s->survey->late_nodes[node->id] ? way_to_skip(s, node) : way_to_split(s, node);
    if (split)
        split(s, node);
    return split;
}

// ---- Results ----

static bool are_arguments_cuts(const Value *cuts) {
    return !cuts->node;
}

static Value *deliver(Splitter *s, const Value *result, plica_part part) {
    if (part == PLICA_WHOLE)
        return is_cut(s->survey, result) ? join_blocks(s, copy_of(&s->r, result), s->cuts[result->id])
                                         : copy_of(&s->r, result);
    Value *cuts = cuts_to_suit(s, result), *usual = known_cuts(s, length_of(result));
    if (s->exchange && usual && are_arguments_cuts(usual))
        cuts = usual;
    else if (s->exchange && s->exchange->fetch_box)
        cuts = wished_cuts(s, s->wishes[length_of(result)->id], cuts);
    return block_of(s, result, cuts);
}

typedef LIST(plica_parameter) Interface;

static void describe(Arena *arena, Interface *interface, Values values) {
    Values added = values_from(values, interface->count);
    EACH (value, added)
        PUSH(
            arena, *interface,
            ((plica_parameter){value->name ? value->name : "carry", type_name(value->type), value->type, value->rank}));
}

static Function *sign(Splitter *s, Values yields, Interface results) {
    Arena *arena = s->r.b.arena;
    Function *function = ir_end_function(&s->r.b, yields);
    plica_signature old = s->survey->function->signature;
    Interface parameters = {0};
    for (int at = 0; at < old.parameter_count; at++)
        PUSH(arena, parameters, old.parameters[at]);
    describe(arena, &parameters, function->body->parameters);
    describe(arena, &results, yields);
    function->signature = (plica_signature){
        old.name,        parameters.items, results.items, parameters.count, results.count - old.inout_count,
        old.inout_count, old.prints};
    return function;
}

Function *sign_with_results(Splitter *s, Values yields) {
    Interface results = {0};
    for (int at = 0; at < yields.count; at++)
        PUSH(s->r.b.arena, results, s->survey->function->signature.results[at]);
    return sign(s, yields, results);
}

// A stream's chunks give its block results, and its end the whole ones and any rows that were held back.
static bool is_delivered(const Splitter *s, plica_part part) {
    if (s->exchange)
        return true;
    return s->skips_late ? part == PLICA_BLOCK : part == PLICA_WHOLE || s->survey->holds_rows;
}

static Function *deliver_all(Splitter *s) {
    Arena *arena = s->r.b.arena;
    const Function *old = s->survey->function;
    Values yields = {0};
    Interface results = {0};
    EACH (result, old->body->yields) {
        plica_part part = s->survey->result_parts[result_at];
        if (!is_delivered(s, part))
            continue;
        Value *delivered = deliver(s, result, part);
        PUSH(arena, yields, delivered);
        PUSH(arena, results, old->signature.results[result_at]);
        results.items[results.count - 1].open |= part == PLICA_BLOCK && s->survey->holds_rows;
    }
    mark_if_settled(s, yields);
    return sign(s, values_join(arena, yields, s->skips_late ? s->carries : NO_VALUES), results);
}

static Function *split(Arena *arena, Splitter s) {
    const Function *function = s.survey->function;
    s.r = (Rewriter){split_node, align_yields, .faithful = true};
    begin_copying(&s.r, arena, function);
    s.finder = free_finder(arena, function);
    s.cuts = NEW_ARRAY(arena, Value *, function->value_count);
    s.wishes = NEW_ARRAY(arena, Value *, function->value_count);
    s.shares = NEW_ARRAY(arena, BlockShare, function->node_count);
    s.lifetimes = find_lifetimes(arena, function);
    s.excerpts = NEW_ARRAY(arena, Excerpt, function->node_count);
    receive_parameters(&s);
    if (s.exchange)
        await_all_ranks(&s);
    EACH (node, function->body->nodes)
        rewrite_node(&s.r, node);
    return deliver_all(&s);
}

Function *split_for_ranks(Arena *arena, const Survey *survey, const plica_exchange *exchange) {
    Function *function = split(arena, (Splitter){.survey = survey, .exchange = exchange});
    function->placing_count = function->body->parameters.count - survey->function->body->parameters.count;
    return function;
}

Function *split_for_chunk(Arena *arena, const Survey *survey) {
    return split(arena, (Splitter){.survey = survey, .skips_late = true});
}

Function *split_for_finish(Arena *arena, const Survey *survey) {
    return split(arena, (Splitter){.survey = survey});
}

Function *copy_of_result(Arena *arena, const plica_parameter *result) {
    plica_parameter *sized = arena_copy(arena, result, sizeof *result);
    sized->open = false;
    Builder b = ir_begin_function(arena);
    Function *function = ir_end_function(&b, VALUES(ir_parameter(&b, result->type, result->rank, result->name)));
    function->signature = (plica_signature){"copy", sized, sized, 1, 1};
    return function;
}
