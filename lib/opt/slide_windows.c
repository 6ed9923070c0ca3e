// Has the folds of sliding windows share their work. Neither way needs an operator to commute or to have an inverse.
//
// Cut the terms into blocks that are one shorter than a window. Each window is then the end of one block and the start
// of the next, whatever its width (van Herk's method):
//
//     total[i] = f(scan_right(block)[i], scan(next block)[i])
//
// That takes three sweeps of memory. So on a CPU, a map with windows that fit the first cache runs in chunks instead,
// each of which builds wider windows from narrower ones, a bit of the width at a time:
//
//     total[i] = f(half[i], half[i + width / 2]), and then the last term if the width is odd
#include "lib/opt/passes.h"

#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/analysis/windows.h"
#include "lib/opt/rewrite.h"

enum {
    FEWEST_WINDOWS = 8,
    WIDEST_IN_CHUNKS = 256,
    CHUNK = 2048,             // windows
    TERMS_PER_GAIN = 1 << 20, // that may be stored from nothing, for each time that sharing is faster
};

// No sum of a width and a size may wrap.
static const int64_t WIDEST_WINDOW = INT64_C(1) << 40;

typedef enum SlidingMethod { AS_WRITTEN, BY_BLOCKS, BY_DOUBLING } SlidingMethod;

typedef struct WindowSlider {
    Rewriter r;
    Arena *arena;
    SlidingWindows windows; // of the kernel that is being copied; none outside it
    SlidingMethod method;
    Values *arrays; // by window: for BY_BLOCKS the right scans and then the left, and for BY_DOUBLING the halves
    Value *offset;  // for BY_DOUBLING: the window's place in its chunk
} WindowSlider;

static Values replaced(Arena *arena, Values values, int position, Value *value) {
    Values copy = values_join(arena, values, NO_VALUES);
    copy.items[position] = value;
    return copy;
}

static Value *width_of(WindowSlider *s, const SlidingWindow *window) {
    return copy_of(&s->r, operand(window->inner, 0));
}

static Values outer_sizes(WindowSlider *s) {
    return copies_of(&s->r, kernel_sizes(s->windows.kernel));
}

// ---- Terms ----

static void set_indices(WindowSlider *s, const SlidingWindow *window, Values index) {
    set_copies(&s->r, s->windows.kernel->body->parameters, index);
    set_copies(&s->r, window->inner->body->parameters, VALUES(ir_index(&s->r.b, 0)));
}

// The fields of all the window's folds, for the term that lies `ahead` of `index`. The body's own copies are kept.
static Values term_at(WindowSlider *s, const SlidingWindow *window, Values index, Value *ahead) {
    Rewriter *r = &s->r;
    Values replaced_values = values_join(s->arena, s->windows.kernel->body->parameters, NO_VALUES), fields = {0};
    EACH (node, window->terms)
        PUSH(s->arena, replaced_values, node->results.items[0]);
    Values kept = copies_of(r, replaced_values);
    Value *place = ir_binary(&r->b, OP_ADD, index.items[s->windows.axis], ahead);
    set_indices(s, window, replaced(s->arena, index, s->windows.axis, place));
    EACH (node, window->terms)
        copy_node(r, node);
    EACH (fold, window->folds)
        fields = values_join(s->arena, fields, copies_of(r, sink_values(fold)));
    EACH (value, replaced_values)
        r->copies[value->id] = kept.items[value_at];
    return fields;
}

static Values combine(WindowSlider *s, const SlidingWindow *window, Values left, Values right) {
    Values fields = {0};
    EACH (fold, window->folds) {
        int first = fields.count, count = fold->results.count;
        Values operands = values_join(s->arena, values_slice(left, first, count), values_slice(right, first, count));
        fields = values_join(s->arena, fields, copy_region(&s->r, fold->body, operands));
    }
    return fields;
}

// A DIM that only a shape names has been pruned, and so has no copy.
static Value *copy_size(Rewriter *r, const Value *size) {
    Value *copy = copy_of(r, size);
    return copy ? copy : ir_dim(&r->b, copy_of(r, operand(size->node, 0)), size->node->traits.axis);
}

// Whether the first term and the last can be computed, and so all can.
static Value *is_within_bounds(WindowSlider *s, const SlidingWindow *window) {
    Builder *b = &s->r.b;
    Value *holds = ir_bool(b, true);
    for (int at_end = 0; at_end < 2; at_end++) {
        Values corner = outer_sizes(s);
        EACH (size, corner) {
            Value *reach = size_at == s->windows.axis ? width_of(s, window) : ir_index(b, 1);
            corner.items[size_at] = at_end ? ir_with(b, OP_SUB, ir_binary(b, OP_ADD, size, reach), 2) : ir_index(b, 0);
        }
        set_indices(s, window, corner);
        EACH (bound, window->bounds) {
            Affine place = affine_of(bound.place, s->windows.kernel->body);
            Value *inside = ir_binary(b, OP_INSIDE, copy_of_form(&s->r, &place), copy_size(&s->r, bound.size));
            holds = ir_binary(b, OP_AND, holds, inside);
        }
    }
    return holds;
}

// ---- By blocks ----

typedef struct WindowBlocks {
    Value *first, *count, *length; // in places of the result
    bool from_right;               // otherwise the terms are those of one block later
} WindowBlocks;

// Writes the scans of the blocks into `targets`.
static Values scan_blocks(WindowSlider *s, const SlidingWindow *window, WindowBlocks blocks, Values targets) {
    Builder *b = &s->r.b;
    int axis = s->windows.axis;
    Values sizes = values_join(s->arena, replaced(s->arena, outer_sizes(s), axis, blocks.count), VALUES(blocks.length));
    Value *last = ir_with(b, OP_SUB, blocks.length, 1);
    Value *ahead = blocks.from_right ? ir_index(b, 0) : ir_with(b, OP_SUB, width_of(s, window), 1);
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    Values own = kernel->body->parameters;
    Value *start = ir_binary(b, OP_ADD, blocks.first, ir_binary(b, OP_MUL, own.items[axis], blocks.length));
    Value *step = blocks.from_right ? ir_binary(b, OP_SUB, last, values_last(own)) : values_last(own);
    Values index = replaced(s->arena, values_slice(own, 0, own.count - 1), axis, ir_binary(b, OP_ADD, start, step));
    Values term = term_at(s, window, index, ahead);

    ir_resume(b, kernel->parent);
    Region *joined = ir_begin_operator(b, term);
    Values one = values_slice(joined->parameters, 0, term.count), other = values_from(joined->parameters, term.count);
    ir_end_operator(b, joined, blocks.from_right ? combine(s, window, other, one) : combine(s, window, one, other));
    ir_resume(b, kernel->body);
    Traits traits = {.flipped = blocks.from_right};
    EACH (fold, window->folds)
        traits.on_trial |= fold->traits.on_trial && blocks.from_right;
    Values scanned = ir_scan(b, term, NO_VALUES, joined, traits);
    targets = ir_permute(b, scanned, targets, ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, kernel);
    return targets;
}

static Values blank_fields(WindowSlider *s, const SlidingWindow *window, Value *length) {
    Values blanks = {0}, sizes = replaced(s->arena, outer_sizes(s), s->windows.axis, length);
    EACH (fold, window->folds)
        EACH (result, fold->results)
            PUSH(s->arena, blanks, ir_blank(&s->r.b, result->type, sizes));
    return blanks;
}

static Values scan_both_ways(WindowSlider *s, const SlidingWindow *window) {
    Builder *b = &s->r.b;
    Value *zero = ir_index(b, 0), *one = ir_index(b, 1), *count = outer_sizes(s).items[s->windows.axis];
    Value *length = ir_with(b, OP_MAX, ir_with(b, OP_SUB, width_of(s, window), 1), 1);
    Value *whole = ir_binary(b, OP_DIV, count, length), *covered = ir_binary(b, OP_MUL, whole, length);
    Value *begun = ir_trip_count(b, zero, count, length);
    Values ends = blank_fields(s, window, ir_binary(b, OP_MUL, begun, length));
    ends = scan_blocks(s, window, (WindowBlocks){zero, begun, length, true}, ends);
    Values starts = scan_blocks(s, window, (WindowBlocks){zero, whole, length}, blank_fields(s, window, count));
    starts = scan_blocks(s, window, (WindowBlocks){covered, one, ir_binary(b, OP_SUB, count, covered)}, starts);
    return values_join(s->arena, ends, starts);
}

// ---- By doubling ----

// The window of `width` at `index`, from the two `halves`.
static Values join_halves(WindowSlider *s, const SlidingWindow *window, Values index, Value *width, Values halves[2]) {
    Builder *b = &s->r.b;
    Values even = combine(s, window, halves[0], halves[1]);
    Node *branch = ir_begin_if(b, ir_with(b, OP_NE, ir_with(b, OP_AND, width, 1), 0));
    Values odd = combine(s, window, even, term_at(s, window, index, ir_with(b, OP_SUB, width, 1)));
    ir_else(b, branch);
    return ir_end_if(b, branch, odd, even);
}

// `halves` holds the windows of half the width, with this one's first at `offset`. Without any, those are single terms.
static Values widen(WindowSlider *s, const SlidingWindow *window, Values index, Value *width, Values halves,
                    Value *offset) {
    Builder *b = &s->r.b;
    Value *aheads[] = {ir_index(b, 0), halves.count ? ir_with(b, OP_SHR, width, 1) : ir_index(b, 1)};
    Values parts[2];
    for (int part = 0; part < 2; part++)
        parts[part] = halves.count ? ir_read_each(b, halves, VALUES(ir_binary(b, OP_ADD, offset, aheads[part])))
                                   : term_at(s, window, index, aheads[part]);
    return join_halves(s, window, index, width, parts);
}

typedef struct WindowChunk {
    Values first; // the index of its first window
    Value *count;
} WindowChunk;

static Values index_in_chunk(WindowSlider *s, WindowChunk chunk, Value *offset) {
    Value *place = ir_binary(&s->r.b, OP_ADD, values_last(chunk.first), offset);
    return replaced(s->arena, chunk.first, s->windows.axis, place);
}

// All the windows that lie in the chunk's own, and whose width is theirs without its last `bits`.
static Values store_level(WindowSlider *s, const SlidingWindow *window, WindowChunk chunk, Value *bits, Values halves) {
    Builder *b = &s->r.b;
    Value *width = ir_binary(b, OP_SHR, width_of(s, window), bits);
    Value *count = ir_binary(b, OP_ADD, chunk.count, ir_binary(b, OP_SUB, width_of(s, window), width));
    Node *kernel = ir_begin_kernel(b, VALUES(count), NULL);
    Value *offset = kernel->body->parameters.items[0];
    Values totals = widen(s, window, index_in_chunk(s, chunk, offset), width, halves, offset);
    Values level = ir_store(b, totals, NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return level;
}

static Values store_halves(WindowSlider *s, const SlidingWindow *window, WindowChunk chunk) {
    Builder *b = &s->r.b;
    Value *bits = ir_binary(b, OP_SUB, ir_index(b, 62), ir_unary(b, OP_CLZ, width_of(s, window))); // leaves 2 or 3
    Value *trips = ir_with(b, OP_SUB, bits, 1);
    Node *loop = ir_begin_for(b, trips, store_level(s, window, chunk, bits, NO_VALUES));
    bits = ir_binary(b, OP_SUB, trips, loop->body->parameters.items[0]);
    return ir_end_loop(b, loop, store_level(s, window, chunk, bits, loop_state(loop)));
}

// The body of the kernel, with updates of `targets` for its stores.
static Values finish_chunk(WindowSlider *s, WindowChunk chunk, Values targets) {
    Builder *b = &s->r.b;
    const Region *body = s->windows.kernel->body;
    Node *kernel = ir_begin_kernel(b, VALUES(chunk.count), NULL);
    s->offset = kernel->body->parameters.items[0];
    Values index = index_in_chunk(s, chunk, s->offset), fields = {0};
    set_copies(&s->r, body->parameters, index);
    EACH (node, body->nodes)
        if (node->op == OP_STORE)
            fields = values_join(s->arena, fields, copies_of(&s->r, sink_values(node)));
        else
            rewrite_node(&s->r, node);
    targets = ir_permute(b, fields, targets, ir_bool(b, true), index, NULL, (Traits){.distinct = true});
    ir_end_kernel(b, kernel);
    return targets;
}

static Values copy_by_doubling(WindowSlider *s) {
    Builder *b = &s->r.b;
    Values sizes = outer_sizes(s), results = results_of(s->arena, s->windows.kernel), targets = {0}, borrowed = {0};
    EACH (result, results)
        PUSH(s->arena, targets, ir_blank(b, result->type, sizes));
    Value *chunks = ir_trip_count(b, ir_index(b, 0), values_last(sizes), ir_index(b, CHUNK));
    Node *kernel = ir_begin_kernel(b, replaced(s->arena, sizes, s->windows.axis, chunks), NULL);
    EACH (target, targets)
        PUSH(s->arena, borrowed, ir_borrow(b, target));
    Value *first = ir_with(b, OP_MUL, values_last(kernel->body->parameters), CHUNK);
    WindowChunk chunk = {replaced(s->arena, kernel->body->parameters, s->windows.axis, first),
                         ir_with(b, OP_MIN, ir_binary(b, OP_SUB, values_last(sizes), first), CHUNK)};
    s->method = BY_DOUBLING;
    for (int at = 0; at < s->windows.all.count; at++)
        s->arrays[at] = store_halves(s, &s->windows.all.items[at], chunk);
    Values written = finish_chunk(s, chunk, borrowed);
    EACH (array, written)
        targets.items[array_at] = ir_store(b, VALUES(array), sizes, (Traits){.in_place = true}).items[0];
    ir_end_kernel(b, kernel);
    return targets;
}

// ---- The kernel ----

static void take_totals(WindowSlider *s, const SlidingWindow *window, Values arrays) {
    Rewriter *r = &s->r;
    Values index = copies_of(r, s->windows.kernel->body->parameters), totals;
    if (s->method == BY_DOUBLING) {
        totals = widen(s, window, index, width_of(s, window), arrays, s->offset);
    } else {
        Values parts = ir_read_each(&r->b, arrays, index);
        totals = combine(s, window, parts, values_from(parts, parts.count / 2));
    }
    EACH (fold, window->folds) {
        Values total = values_slice(totals, 0, fold->results.count), seeds = copies_of(r, sink_seeds(fold));
        set_copies(r, fold->results,
                   seeds.count ? copy_region(r, fold->body, values_join(s->arena, seeds, total)) : total);
        totals = values_from(totals, total.count);
    }
}

static Values copy_by(WindowSlider *s, SlidingMethod method) {
    s->method = method;
    for (int at = 0; at < s->windows.all.count && method == BY_BLOCKS; at++)
        s->arrays[at] = scan_both_ways(s, &s->windows.all.items[at]);
    copy_node(&s->r, s->windows.kernel);
    return copies_of(&s->r, results_of(s->arena, s->windows.kernel));
}

static Value *widths_are_up_to(WindowSlider *s, int64_t widest) {
    Builder *b = &s->r.b;
    Value *holds = ir_bool(b, true);
    EACH (window, s->windows.all)
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_LE, width_of(s, &window), widest));
    return holds;
}

// An operator is tried only as that of a scan.
static bool suits_chunks(const WindowSlider *s) {
    const Node *kernel = s->windows.kernel;
    Sinks sinks = sinks_of(kernel);
    bool suits = !works_by_rows(sinks) && !sinks.folds_whole && !sinks.permutes && !sinks.stores_arrays;
    EACH (window, s->windows.all)
        EACH (fold, window.folds)
            suits &= !fold->traits.on_trial;
    bool is_last_axis = s->windows.axis == kernel_sizes(kernel).count - 1;
    return suits && is_last_axis && !s->r.b.function->for_gpu && !enclosing_kernel(kernel->parent);
}

static Values copy_sliding(WindowSlider *s) {
    Builder *b = &s->r.b;
    if (!suits_chunks(s) || !may_apply(&s->r, SWITCH_DOUBLE_WINDOWS))
        return copy_by(s, BY_BLOCKS);
    Node *branch = ir_begin_if(b, widths_are_up_to(s, WIDEST_IN_CHUNKS));
    Values doubled = copy_by_doubling(s);
    ir_else(b, branch);
    return ir_end_if(b, branch, doubled, copy_by(s, BY_BLOCKS));
}

// The scans take memory for every term, where the kernel as it was written takes none. That is safe if an input or a
// result is about as large, and otherwise has to be repaid in time.
static Value *affords_memory(WindowSlider *s, const SlidingWindow *window) {
    Builder *b = &s->r.b;
    if (window->spans_array)
        return ir_bool(b, true);
    Value *count = outer_sizes(s).items[s->windows.axis], *width = width_of(s, window);
    Value *terms = ir_cast(b, PLICA_F64, ir_binary(b, OP_MAX, count, width));
    EACH (size, outer_sizes(s))
        if (size_at != s->windows.axis)
            terms = ir_binary(b, OP_MUL, terms, ir_cast(b, PLICA_F64, size));
    Value *allowed = ir_with(b, OP_MUL, ir_binary(b, OP_MIN, count, width), TERMS_PER_GAIN);
    Value *is_repaid = ir_binary(b, OP_LE, terms, ir_cast(b, PLICA_F64, allowed));
    bool stores = sinks_of(s->windows.kernel).stores;
    return stores ? ir_binary(b, OP_OR, is_repaid, ir_binary(b, OP_LE, width, count)) : is_repaid;
}

// Where a term is out of bounds, the kernel as it was written reports that.
static Value *repays_sliding(WindowSlider *s) {
    Builder *b = &s->r.b;
    Value *holds = widths_are_up_to(s, WIDEST_WINDOW);
    EACH (size, outer_sizes(s))
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_GE, size, size_at == s->windows.axis ? FEWEST_WINDOWS : 1));
    Value *widest = ir_index(b, 0);
    EACH (window, s->windows.all) {
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_GE, width_of(s, &window), 4)); // so that there are two levels
        holds = ir_binary(b, OP_AND, holds, is_within_bounds(s, &window));
        holds = ir_binary(b, OP_AND, holds, affords_memory(s, &window));
        widest = ir_binary(b, OP_MAX, widest, width_of(s, &window));
    }
    return ir_binary(b, OP_AND, holds, ir_with(b, OP_GE, widest, NARROWEST_WINDOW));
}

// Inside another kernel, an update under a branch might no longer be made in place.
static SlidingWindows windows_of(Arena *arena, const Node *node) {
    if (node->op != OP_KERNEL || node->traits.segmented || kernel_sizes(node).count == MAX_RANK)
        return (SlidingWindows){0};
    bool may_branch = !enclosing_kernel(node->parent) || !(sinks_of(node).permutes || node->traits.was_loop);
    return may_branch ? find_windows(arena, node) : (SlidingWindows){0};
}

static bool slide(Rewriter *r, const Node *node) {
    WindowSlider *s = (WindowSlider *)r;
    EACH (window, s->windows.all)
        if (window.inner == node && s->method != AS_WRITTEN) {
            take_totals(s, &window, s->arrays[window_at]);
            return true;
        }
    SlidingWindows windows = s->windows.all.count ? (SlidingWindows){0} : windows_of(s->arena, node);
    if (!windows.all.count || !may_apply(r, SWITCH_SLIDE_WINDOWS))
        return false;
    s->windows = windows;
    s->arrays = NEW_ARRAY(s->arena, Values, windows.all.count);
    Node *branch = ir_begin_if(&r->b, repays_sliding(s));
    Values slid = copy_sliding(s);
    ir_else(&r->b, branch);
    set_copies(r, results_of(s->arena, node), ir_end_if(&r->b, branch, slid, copy_by(s, AS_WRITTEN)));
    s->windows = (SlidingWindows){0};
    return true;
}

typedef struct WindowSearch {
    Arena *arena;
    bool found;
} WindowSearch;

static void note_windows(const Node *node, void *state) {
    WindowSearch *search = state;
    search->found = search->found || windows_of(search->arena, node).all.count;
}

Function *slide_windows(Arena *arena, Function *function) {
    WindowSearch search = {arena};
    walk_region(function->body, note_windows, &search);
    return search.found ? rewrite(&(WindowSlider){.r.hook = slide, .arena = arena}.r, arena, function) : NULL;
}
