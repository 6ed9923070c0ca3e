// Loop interchange for recurrences along rows. The independent lines of lib/analysis/lines.h become the elements of one
// kernel, and each keeps its rows in local arrays:
//
//     for k in 1..m { c[:, k] += c[:, k - 1]; }      generate(n, |i| { var r = c[i]; for k in 1..m { r[k] += r[k - 1];
//     } r })
//
// The lines then run on every core and in its cache, and an array that only they use is never made. Local arrays are
// interleaved by lane, so the recurrence has plain vector loads and stores.
#include "lib/opt/passes.h"

#include "lib/analysis/lines.h"
#include "lib/analysis/uses.h"
#include "lib/opt/rewrite.h"

typedef struct Interchanger {
    Rewriter r;
    const int *uses;      // by value
    const Lines **ending; // by node: the lines of which it is the last node

    // While a line is being copied.
    const Lines *lines;
    Values index;
    Values starts; // by array of the lines: the copy of its source's part
} Interchanger;

// ---- Between arrays and their parts ----

// The index in the array of that element of a line's part.
static Values array_index(Builder *b, const LinePart *part, Values line, Values element) {
    Values index = values_join(b->arena, line, element);
    EACH (coordinate, line)
        index.items[part->axes[coordinate_at]] =
            ir_binary(b, OP_ADD, coordinate, ir_index(b, part->offsets[coordinate_at]));
    if (element.count)
        index.items[part->row_axis] = element.items[0];
    return index;
}

static Values row_of(const LinePart *part, Values coordinates) {
    return part->row_axis < 0 ? NO_VALUES : values_slice(coordinates, part->row_axis, 1);
}

// Begins a kernel over the line's part of `array`, and returns the index there.
static Values begin_part(Interchanger *x, const LinePart *part, const Value *array) {
    Node *kernel = ir_begin_kernel(&x->r.b, row_of(part, array->shape), NULL);
    return array_index(&x->r.b, part, x->index, kernel->body->parameters);
}

// An array that has just been filled with a constant need not be read, and perhaps not made.
static Value *source_element(Builder *b, Value *source, Values index) {
    Value *stored = made_by(source, OP_STORE) ? operand(source->node, source->position) : NULL;
    return stored && is_constant(stored) ? stored : ir_read(b, source, index);
}

static Value *copy_in(Interchanger *x, const LinePart *part, Value *source) {
    Builder *b = &x->r.b;
    if (part->row_axis < 0)
        return source_element(b, source, array_index(b, part, x->index, NO_VALUES));
    Value *element = source_element(b, source, begin_part(x, part, source));
    Value *row = ir_store(b, VALUES(element), NO_VALUES, (Traits){0}).items[0];
    ir_end_kernel(b, b->region->owner);
    return row;
}

// Returns the whole array, of which `own` is the line's part. `borrowed` is the source, if the lines have only some of
// it.
static Value *copy_out(Interchanger *x, const LinePart *part, Value *own, Value *borrowed) {
    Builder *b = &x->r.b;
    if (!borrowed)
        return ir_store(b, VALUES(own), own->shape, (Traits){0}).items[0];
    Values index = begin_part(x, part, borrowed);
    Value *element = own->rank ? ir_read(b, own, b->region->parameters) : own;
    Values updated =
        ir_permute(b, VALUES(element), VALUES(borrowed), ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, b->region->owner);
    return ir_store(b, updated, borrowed->shape, (Traits){.in_place = true}).items[0];
}

// The line's own copies of the `arrays` from which the `later` versions are made.
static Values own_copies(Interchanger *x, Values arrays, Values later) {
    Values copies = copies_of(&x->r, arrays);
    EACH (array, arrays) {
        int at = values_find(x->lines->arrays, later.items[array_at]);
        if (at >= 0 && !part_of(x->lines, array))
            copies.items[array_at] = x->starts.items[at];
    }
    return copies;
}

// ---- One line ----

static void copy_update(Interchanger *x, const Node *permute) {
    Rewriter *r = &x->r;
    Values values = copies_of(r, sink_values(permute));
    Values index = copies_of(r, row_of(part_of(x->lines, permute->results.items[0]), permute_index(permute)));
    if (index.count) {
        Values targets = own_copies(x, permute_targets(permute), permute->results);
        Node *kernel = ir_begin_kernel(&r->b, NO_VALUES, NULL);
        values = ir_permute(&r->b, values, targets, ir_bool(&r->b, true), index, NULL, (Traits){.distinct = true});
        ir_end_kernel(&r->b, kernel);
    }
    set_copies(r, permute->results, values);
}

// A kernel loses the axes of the lines, and is no longer needed if that leaves it none.
static bool copy_statement(Interchanger *x, const Node *kernel) {
    Rewriter *r = &x->r;
    Values results = results_of(r->b.arena, kernel);
    if (!results.count || !part_of(x->lines, results.items[0]))
        return false;
    Values line = x->lines->innermost || enclosing_kernel(kernel->parent) ? NO_VALUES : x->index;
    Values rest = copies_of(r, values_from(kernel_sizes(kernel), line.count));
    Node *copy = rest.count ? ir_begin_kernel(&r->b, rest, NULL) : NULL;
    set_copies(r, kernel->body->parameters, values_join(r->b.arena, line, copy ? copy->body->parameters : NO_VALUES));
    EACH (node, kernel->body->nodes) {
        if (node->op == OP_STORE && !copy)
            set_copies(r, node->results, copies_of(r, sink_values(node)));
        else if (node->op != OP_PERMUTE)
            rewrite_node(r, node);
    }
    // A read of a row after its update would need a copy of the row.
    EACH (node, kernel->body->nodes)
        if (node->op == OP_PERMUTE)
            copy_update(x, node);
    if (copy)
        ir_end_kernel(&r->b, copy);
    return true;
}

static bool copy_for_line(Interchanger *x, const Node *node) {
    Rewriter *r = &x->r;
    const LinePart *part = node->op == OP_READ ? part_of(x->lines, operand(node, 0)) : NULL;
    if (part) {
        Value *own = copy_of(r, operand(node, 0));
        Values index = copies_of(r, row_of(part, read_index(node)));
        set_copies(r, node->results, VALUES(index.count ? ir_read(&r->b, own, index) : own));
        return true;
    }
    if (node->op == OP_FOR) {
        Values initial = own_copies(x, loop_initial(node), loop_state(node));
        copy_node_with(r, node, values_join(r->b.arena, VALUES(copy_of(r, operand(node, 0))), initial));
        return true;
    }
    // The checks between statements have been made ahead of the kernel, which may have no elements.
    if (node->op == OP_CHECK)
        return !x->lines->innermost && !enclosing_kernel(node->parent);
    return node->op == OP_KERNEL && copy_statement(x, node);
}

// Copies the body of a loop over the rows, and returns the last state.
static Values copy_row_loop(Interchanger *x, const Node *loop, Values index) {
    Rewriter *r = &x->r;
    Values state = own_copies(x, loop_initial(loop), loop_state(loop));
    set_copies(r, loop->body->parameters, values_join(r->b.arena, values_slice(index, 0, 1), state));
    EACH (node, loop->body->nodes) {
        if (node->op == OP_FOR && loop != x->lines->innermost)
            return copy_row_loop(x, node, values_from(index, 1));
        rewrite_node(r, node);
    }
    return copies_of(r, loop->body->yields);
}

// ---- All the lines ----

static Values line_sizes(Rewriter *r, const Lines *lines) {
    Values sizes = copies_of(r, lines->sizes);
    EACH (part, lines->parts)
        if (part->is_whole && lines->arrays.items[part_at]->region == lines->nodes.items[0]->parent)
            return sizes;
    EACH (size, sizes)
        sizes.items[size_at] = ir_binary(&r->b, OP_MAX, size, ir_index(&r->b, 0));
    return sizes;
}

// The arrays that the lines make and that are used afterwards.
static Values results_of_lines(const Interchanger *x, const Lines *lines) {
    Values results = {0};
    EACH (array, lines->arrays) {
        int uses = array->region == lines->nodes.items[0]->parent ? x->uses[array->id] : 0;
        EACH (node, uses ? lines->nodes : (Nodes){0})
            uses -= count_uses(node, array);
        if (uses)
            PUSH(x->r.b.arena, results, array);
    }
    return results;
}

// Copies in the line's part of each source. Returns, for each of `results`, the source if that has to be borrowed.
static Values start_line(Interchanger *x, Values results) {
    Builder *b = &x->r.b;
    Values borrowed = {0};
    EACH (array, results) {
        const LinePart *part = part_of(x->lines, array);
        PUSH(b->arena, borrowed, part->is_whole ? NULL : ir_borrow(b, copy_of(&x->r, part->source)));
    }
    x->starts = NO_VALUES;
    EACH (part, x->lines->parts) {
        Value *source = part->source ? copy_of(&x->r, part->source) : NULL;
        EACH (array, results)
            source = part_of(x->lines, array) == part && !part->is_whole ? borrowed.items[array_at] : source;
        PUSH(b->arena, x->starts, source ? copy_in(x, part, source) : NULL); // pruning drops all but each part's first
    }
    return borrowed;
}

static void copy_lines(Interchanger *x, const Lines *lines) {
    Rewriter *r = &x->r;
    Node *kernel = ir_begin_kernel(&r->b, line_sizes(r, lines), NULL);
    kernel->traits.was_loop = lines->innermost;
    x->lines = lines;
    x->index = kernel->body->parameters;
    Values results = results_of_lines(x, lines), borrowed = start_line(x, results);
    EACH (node, lines->nodes) {
        if (lines->innermost)
            set_copies(r, node->results, copy_row_loop(x, node, x->index));
        else if (node->op == OP_KERNEL || node->op == OP_FOR)
            rewrite_node(r, node);
    }
    x->lines = NULL;
    Values stored = copies_of(r, results);
    EACH (own, stored)
        stored.items[own_at] = copy_out(x, part_of(lines, results.items[own_at]), own, borrowed.items[own_at]);
    ir_end_kernel(&r->b, kernel);
    set_copies(r, results, stored);
}

// Statements are first copied as they are, and pruning then leaves only their scalar steps and checks.
static bool interchange_node(Rewriter *r, const Node *node) {
    Interchanger *x = (Interchanger *)r;
    if (x->lines)
        return copy_for_line(x, node);
    const Lines *lines = x->ending[node->id];
    if (!lines || !may_apply(r, SWITCH_INTERCHANGE))
        return false;
    if (!lines->innermost)
        copy_node(r, node);
    copy_lines(x, lines);
    return true;
}

static void find_all_lines(Arena *arena, const Region *region, const Lines **ending) {
    for (int first = 0, at = 0; region && at < region->nodes.count; at++) {
        const Node *node = region->nodes.items[at];
        Nodes rest = {region->nodes.items + first, region->nodes.count - first, 0};
        const Lines *lines = node->op == OP_FOR ? find_lines(arena, rest, at - first) : NULL;
        if (lines) {
            first = (int)(lines->nodes.items - region->nodes.items) + lines->nodes.count;
            at = first - 1;
            ending[region->nodes.items[at]->id] = lines;
        } else if (node->op != OP_KERNEL) {
            find_all_lines(arena, node->body, ending);
            find_all_lines(arena, node->otherwise, ending);
        }
    }
}

Function *interchange_loops(Arena *arena, Function *function) {
    Interchanger x = {{.hook = interchange_node},
                      count_all_uses(arena, function),
                      NEW_ARRAY(arena, const Lines *, function->node_count)};
    find_all_lines(arena, function->body, x.ending);
    return rewrite(&x.r, arena, function);
}
