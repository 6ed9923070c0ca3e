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
//
// Windows that are clipped at the start are a scan of the first terms, and those at the end a right scan of the last.
#include "lib/opt/passes.h"

#include "lib/analysis/sinks.h"
#include "lib/analysis/uses.h"
#include "lib/opt/window_terms.h"

enum {
    FEWEST_WINDOWS = 8,
    WIDEST_IN_CHUNKS = 256,
    CHUNK = 2048,             // windows
    TERMS_PER_GAIN = 1 << 20, // that may be stored from nothing, for each time that sharing is faster
};

typedef enum SlidingMethod { AS_WRITTEN, BY_BLOCKS, BY_DOUBLING } SlidingMethod;

typedef struct Slide {
    const SlidingWindow *window;
    WindowSpan span;
    Values parts;      // for BY_BLOCKS the right scans and then the left, and for BY_DOUBLING the halves
    Value *origin;     // the place of the window that the parts begin with
    Values head, tail; // the totals of the clipped windows
} Slide;

typedef struct WindowSlider {
    Rewriter r;
    Arena *arena;
    const Node *kernel; // that is being copied; NULL outside it
    int axis;
    LIST(Slide *) slides;
    SlidingMethod method;
} WindowSlider;

static Values outer_sizes(WindowSlider *s) {
    return copies_of(&s->r, kernel_sizes(s->kernel));
}

// Whether every element of the kernel has a whole window.
static bool is_regular(const Slide *slide) {
    return !is_clipped(slide->window) && !slide->window->is_guarded;
}

static Values read_at(WindowSlider *s, Values arrays, Values index, Value *place) {
    return ir_read_each(&s->r.b, arrays, values_with(s->arena, index, s->axis, place));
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

// ---- By blocks ----

typedef struct WindowBlocks {
    Value *origin;                 // the term for place 0 of the result
    Value *first, *count, *length; // in places of the result
    bool from_right;
} WindowBlocks;

// Writes the scans of the blocks into `targets`.
static Values scan_blocks(WindowSlider *s, const SlidingWindow *window, WindowBlocks blocks, Values targets) {
    Builder *b = &s->r.b;
    int axis = s->axis;
    Values sizes =
        values_join(s->arena, values_with(s->arena, outer_sizes(s), axis, blocks.count), VALUES(blocks.length));
    Value *last = ir_with(b, OP_SUB, blocks.length, 1);
    Node *kernel = ir_begin_kernel(b, sizes, NULL);
    Values own = kernel->body->parameters;
    Value *start = ir_binary(b, OP_ADD, blocks.first, ir_binary(b, OP_MUL, own.items[axis], blocks.length));
    Value *step = blocks.from_right ? ir_binary(b, OP_SUB, last, values_last(own)) : values_last(own);
    Values index = values_with(s->arena, values_slice(own, 0, own.count - 1), axis, ir_binary(b, OP_ADD, start, step));
    Values term = term_at(&s->r, window, index, blocks.origin);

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
    Values blanks = {0}, sizes = values_with(s->arena, outer_sizes(s), s->axis, length);
    EACH (fold, window->folds)
        EACH (result, fold->results)
            PUSH(s->arena, blanks, ir_blank(&s->r.b, result->type, sizes));
    return blanks;
}

static void scan_both_ways(WindowSlider *s, Slide *slide) {
    Builder *b = &s->r.b;
    const SlidingWindow *window = slide->window;
    Value *zero = ir_index(b, 0), *one = ir_index(b, 1), *low = slide->span.low;
    Value *count = ir_binary(b, OP_SUB, slide->span.end, low);
    Value *length = ir_with(b, OP_MAX, ir_with(b, OP_SUB, slide->span.width, 1), 1);
    Value *whole = ir_binary(b, OP_DIV, count, length), *covered = ir_binary(b, OP_MUL, whole, length);
    Value *begun = ir_with(b, OP_MAX, ir_trip_count(b, zero, count, length), 0);
    Value *later = ir_binary(b, OP_ADD, low, length);
    Values ends = blank_fields(s, window, ir_binary(b, OP_MUL, begun, length));
    ends = scan_blocks(s, window, (WindowBlocks){low, zero, begun, length, true}, ends);
    Values starts = scan_blocks(s, window, (WindowBlocks){later, zero, whole, length}, blank_fields(s, window, count));
    starts = scan_blocks(s, window, (WindowBlocks){later, covered, one, ir_binary(b, OP_SUB, count, covered)}, starts);
    slide->parts = values_join(s->arena, ends, starts);
    slide->origin = low;
}

// ---- The ends ----

static Value *widest_clipped(Builder *b, WindowSpan span) {
    return ir_binary(b, OP_MIN, span.width, ir_binary(b, OP_SUB, span.high, span.low));
}

static Value *tail_origin(Builder *b, WindowSpan span) {
    return ir_binary(b, OP_SUB, span.high, widest_clipped(b, span));
}

static void scan_ends(WindowSlider *s, Slide *slide) {
    Builder *b = &s->r.b;
    const SlidingWindow *window = slide->window;
    Value *length = widest_clipped(b, slide->span);
    WindowBlocks head = {slide->span.low, ir_index(b, 0), ir_index(b, 1), length};
    WindowBlocks tail = {tail_origin(b, slide->span), head.first, head.count, length, true};
    if (window->start.clip_count)
        slide->head = scan_blocks(s, window, head, blank_fields(s, window, length));
    if (window->end.clip_count)
        slide->tail = scan_blocks(s, window, tail, blank_fields(s, window, length));
}

// ---- By doubling ----

// The window of `width` at `index`, from the two `halves`.
static Values join_halves(WindowSlider *s, const SlidingWindow *window, Values index, Value *width, Values halves[2]) {
    Builder *b = &s->r.b;
    Values even = combine(s, window, halves[0], halves[1]);
    Node *branch = ir_begin_if(b, ir_with(b, OP_NE, ir_with(b, OP_AND, width, 1), 0));
    Values odd = combine(s, window, even, term_at(&s->r, window, index, ir_with(b, OP_SUB, width, 1)));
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
                                   : term_at(&s->r, window, index, aheads[part]);
    return join_halves(s, window, index, width, parts);
}

typedef struct WindowChunk {
    Values first; // the index of its first window
    Value *count;
} WindowChunk;

static Values index_in_chunk(WindowSlider *s, WindowChunk chunk, Value *offset) {
    Value *place = ir_binary(&s->r.b, OP_ADD, values_last(chunk.first), offset);
    return values_with(s->arena, chunk.first, s->axis, place);
}

// All the windows that lie in the chunk's own, and whose width is theirs without its last `bits`.
static Values store_level(WindowSlider *s, const Slide *slide, WindowChunk chunk, Value *bits, Values halves) {
    Builder *b = &s->r.b;
    const SlidingWindow *window = slide->window;
    Value *width = ir_binary(b, OP_SHR, slide->span.width, bits);
    Value *count = ir_binary(b, OP_ADD, chunk.count, ir_binary(b, OP_SUB, slide->span.width, width));
    if (!is_regular(slide))
        count = ir_select(b, ir_with(b, OP_GT, chunk.count, 0), count, ir_index(b, 0));
    Node *kernel = ir_begin_kernel(b, VALUES(count), NULL);
    Value *offset = kernel->body->parameters.items[0];
    Values totals = widen(s, window, index_in_chunk(s, chunk, offset), width, halves, offset);
    Values level = ir_store(b, totals, NO_VALUES, (Traits){0});
    ir_end_kernel(b, kernel);
    return level;
}

static WindowChunk whole_windows_in(WindowSlider *s, const Slide *slide, WindowChunk chunk) {
    Builder *b = &s->r.b;
    Value *first = ir_binary(b, OP_MAX, values_last(chunk.first), slide->span.low);
    Value *end = ir_binary(b, OP_MIN, ir_binary(b, OP_ADD, values_last(chunk.first), chunk.count), slide->span.end);
    return (WindowChunk){values_with(s->arena, chunk.first, s->axis, first), ir_binary(b, OP_SUB, end, first)};
}

static void store_halves(WindowSlider *s, Slide *slide, WindowChunk all) {
    Builder *b = &s->r.b;
    WindowChunk chunk = is_regular(slide) ? all : whole_windows_in(s, slide, all);
    Value *bits = ir_binary(b, OP_SUB, ir_index(b, 62), ir_unary(b, OP_CLZ, slide->span.width)); // leaves 2 or 3
    Value *trips = ir_with(b, OP_SUB, bits, 1);
    Node *loop = ir_begin_for(b, trips, store_level(s, slide, chunk, bits, NO_VALUES));
    bits = ir_binary(b, OP_SUB, trips, loop->body->parameters.items[0]);
    slide->parts = ir_end_loop(b, loop, store_level(s, slide, chunk, bits, loop_state(loop)));
    slide->origin = values_last(chunk.first);
}

// The body of the kernel, with updates of `targets` for its stores.
static Values finish_chunk(WindowSlider *s, WindowChunk chunk, Values targets) {
    Builder *b = &s->r.b;
    const Region *body = s->kernel->body;
    Node *kernel = ir_begin_kernel(b, VALUES(chunk.count), NULL);
    Values index = index_in_chunk(s, chunk, kernel->body->parameters.items[0]), fields = {0};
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
    Values sizes = outer_sizes(s), results = results_of(s->arena, s->kernel), targets = {0}, borrowed = {0};
    EACH (result, results)
        PUSH(s->arena, targets, ir_blank(b, result->type, sizes));
    Value *chunks = ir_trip_count(b, ir_index(b, 0), values_last(sizes), ir_index(b, CHUNK));
    Node *kernel = ir_begin_kernel(b, values_with(s->arena, sizes, s->axis, chunks), NULL);
    EACH (target, targets)
        PUSH(s->arena, borrowed, ir_borrow(b, target));
    Value *first = ir_with(b, OP_MUL, values_last(kernel->body->parameters), CHUNK);
    WindowChunk chunk = {values_with(s->arena, kernel->body->parameters, s->axis, first),
                         ir_with(b, OP_MIN, ir_binary(b, OP_SUB, values_last(sizes), first), CHUNK)};
    s->method = BY_DOUBLING;
    EACH (slide, s->slides)
        store_halves(s, slide, chunk);
    Values written = finish_chunk(s, chunk, borrowed);
    EACH (array, written)
        targets.items[array_at] = ir_store(b, VALUES(array), sizes, (Traits){.in_place = true}).items[0];
    ir_end_kernel(b, kernel);
    return targets;
}

// ---- The kernel ----

static Values join_seeds(WindowSlider *s, const SlidingWindow *window, Values totals) {
    Values joined = {0};
    EACH (fold, window->folds) {
        Values total = values_slice(totals, joined.count, fold->results.count);
        Values seeds = copies_of(&s->r, sink_seeds(fold));
        total = seeds.count ? copy_region(&s->r, fold->body, values_join(s->arena, seeds, total)) : total;
        joined = values_join(s->arena, joined, total);
    }
    return joined;
}

static Values whole_totals(WindowSlider *s, const Slide *slide, Values index) {
    Value *offset = ir_binary(&s->r.b, OP_SUB, index.items[s->axis], slide->origin);
    if (s->method == BY_DOUBLING)
        return join_seeds(s, slide->window, widen(s, slide->window, index, slide->span.width, slide->parts, offset));
    Values parts = read_at(s, slide->parts, index, offset);
    return join_seeds(s, slide->window, combine(s, slide->window, parts, values_from(parts, parts.count / 2)));
}

// A fold without seeds is never reached with no terms.
static Values empty_totals(WindowSlider *s, const SlidingWindow *window) {
    Values totals = {0};
    EACH (fold, window->folds) {
        Values seeds = copies_of(&s->r, sink_seeds(fold));
        totals = values_join(s->arena, totals, seeds.count ? seeds : placeholders_like(&s->r.b, fold->results));
    }
    return totals;
}

static Values clipped_totals(WindowSlider *s, const Slide *slide, Values index, bool is_early) {
    Builder *b = &s->r.b;
    if (!is_clipped(slide->window))
        check_stray_term(&s->r, slide->window, slide->span);
    Values scanned = is_early ? slide->head : slide->tail;
    if (!scanned.count)
        return empty_totals(s, slide->window);
    Value *count = copy_of(&s->r, operand(slide->window->inner, 0));
    Value *place = is_early ? ir_with(b, OP_SUB, count, 1)
                            : ir_binary(b, OP_SUB, index.items[s->axis], tail_origin(b, slide->span));
    Node *branch = ir_begin_if(b, ir_with(b, OP_GT, count, 0));
    Values totals = join_seeds(s, slide->window, read_at(s, scanned, index, place));
    ir_else(b, branch);
    return ir_end_if(b, branch, totals, empty_totals(s, slide->window));
}

static Values any_totals(WindowSlider *s, const Slide *slide) {
    Builder *b = &s->r.b;
    Values index = copies_of(&s->r, s->kernel->body->parameters);
    if (is_regular(slide))
        return whole_totals(s, slide, index);
    Node *if_early = ir_begin_if(b, ir_binary(b, OP_LT, index.items[s->axis], slide->span.low));
    Values early = clipped_totals(s, slide, index, true);
    ir_else(b, if_early);
    Node *if_whole = ir_begin_if(b, ir_binary(b, OP_LT, index.items[s->axis], slide->span.end));
    Values whole = whole_totals(s, slide, index);
    ir_else(b, if_whole);
    Values later = ir_end_if(b, if_whole, whole, clipped_totals(s, slide, index, false));
    return ir_end_if(b, if_early, early, later);
}

static Values copy_by(WindowSlider *s, SlidingMethod method) {
    s->method = method;
    EACH (slide, s->slides)
        if (method == BY_BLOCKS)
            scan_both_ways(s, slide);
    copy_node(&s->r, s->kernel);
    return copies_of(&s->r, results_of(s->arena, s->kernel));
}

static Value *fit_chunks(WindowSlider *s) {
    Builder *b = &s->r.b;
    Value *holds = ir_bool(b, true);
    EACH (slide, s->slides)
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_LE, slide->span.width, WIDEST_IN_CHUNKS));
    return holds;
}

// An operator is tried only as that of a scan.
static bool suits_chunks(const WindowSlider *s) {
    const Node *kernel = s->kernel;
    Sinks sinks = sinks_of(kernel);
    bool suits = !works_by_rows(sinks) && !sinks.folds_whole && !sinks.permutes && !sinks.stores_arrays;
    EACH (slide, s->slides)
        EACH (fold, slide->window->folds)
            suits &= !fold->traits.on_trial;
    bool is_last_axis = s->axis == kernel_sizes(kernel).count - 1;
    return suits && is_last_axis && !s->r.b.function->for_gpu && !enclosing_kernel(kernel->parent);
}

static Values copy_sliding(WindowSlider *s) {
    Builder *b = &s->r.b;
    EACH (slide, s->slides)
        scan_ends(s, slide);
    if (!suits_chunks(s) || !may_apply(&s->r, SWITCH_DOUBLE_WINDOWS))
        return copy_by(s, BY_BLOCKS);
    Node *branch = ir_begin_if(b, fit_chunks(s));
    Values doubled = copy_by_doubling(s);
    ir_else(b, branch);
    return ir_end_if(b, branch, doubled, copy_by(s, BY_BLOCKS));
}

// The scans take memory for every term, where the kernel as it was written takes none. That is safe if an input or a
// result is about as large, and otherwise has to be repaid in time.
static Value *affords_memory(WindowSlider *s, const Slide *slide) {
    Builder *b = &s->r.b;
    if (slide->window->spans_array)
        return ir_bool(b, true);
    Value *count = outer_sizes(s).items[s->axis], *width = widest_clipped(b, slide->span);
    Value *terms = ir_cast(b, PLICA_F64, ir_binary(b, OP_MAX, count, width));
    EACH (size, outer_sizes(s))
        if (size_at != s->axis)
            terms = ir_binary(b, OP_MUL, terms, ir_cast(b, PLICA_F64, size));
    Value *allowed = ir_with(b, OP_MUL, ir_binary(b, OP_MIN, count, width), TERMS_PER_GAIN);
    Value *is_repaid = ir_binary(b, OP_LE, terms, ir_cast(b, PLICA_F64, allowed));
    bool stores = sinks_of(s->kernel).stores;
    return stores ? ir_binary(b, OP_OR, is_repaid, ir_binary(b, OP_LE, width, count)) : is_repaid;
}

static Value *repays_sliding(WindowSlider *s) {
    Builder *b = &s->r.b;
    Value *holds = ir_bool(b, true), *has_wide = ir_bool(b, false);
    EACH (size, outer_sizes(s))
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_GE, size, size_at == s->axis ? FEWEST_WINDOWS : 1));
    EACH (slide, s->slides) {
        holds = ir_binary(b, OP_AND, holds, ir_with(b, OP_GE, slide->span.width, 4)); // so that there are two levels
        holds = ir_binary(b, OP_AND, holds, slide->span.holds);
        holds = ir_binary(b, OP_AND, holds, affords_memory(s, slide));
        Value *is_wide = ir_with(b, OP_GE, slide->span.width, narrowest_to_slide(slide->window));
        has_wide = ir_binary(b, OP_OR, has_wide, is_wide);
    }
    return ir_binary(b, OP_AND, holds, has_wide);
}

// Where a term fails, the kernel as it was written reports that.
static Value *may_slide(WindowSlider *s) {
    Builder *b = &s->r.b;
    Value *holds = repays_sliding(s);
    EACH (slide, s->slides) {
        if (!slide->window->hazards.count)
            continue;
        Node *branch = ir_begin_if(b, holds);
        Value *is_safe = avoids_hazards(&s->r, slide->window, slide->span);
        ir_else(b, branch);
        holds = ir_end_if(b, branch, VALUES(is_safe), VALUES(ir_bool(b, false))).items[0];
    }
    return holds;
}

// Inside another kernel, an update under a branch might no longer be made in place.
static SlidingWindows windows_of(Arena *arena, const Node *node) {
    if (node->op != OP_KERNEL || node->traits.segmented || kernel_sizes(node).count == MAX_RANK)
        return (SlidingWindows){0};
    bool may_branch = !enclosing_kernel(node->parent) || !(sinks_of(node).permutes || node->traits.was_loop);
    return may_branch ? find_windows(arena, node) : (SlidingWindows){0};
}

static void copy_kernel(WindowSlider *s, SlidingWindows windows) {
    Rewriter *r = &s->r;
    s->kernel = windows.items->kernel;
    s->axis = windows.items->axis;
    for (const SlidingWindow *window = windows.items; window < windows.items + windows.count; window++) {
        Slide *slide = NEW_ARRAY(s->arena, Slide, 1);
        *slide = (Slide){window, measure_window(r, window)};
        PUSH(s->arena, s->slides, slide);
    }
    Node *branch = ir_begin_if(&r->b, may_slide(s));
    Values slid = copy_sliding(s);
    ir_else(&r->b, branch);
    set_copies(r, results_of(s->arena, s->kernel), ir_end_if(&r->b, branch, slid, copy_by(s, AS_WRITTEN)));
    s->kernel = NULL;
    s->slides.count = 0;
}

static bool slide_node(Rewriter *r, const Node *node) {
    WindowSlider *s = (WindowSlider *)r;
    EACH (slide, s->slides)
        if (slide->window->inner == node && s->method != AS_WRITTEN) {
            set_copies(r, results_of(s->arena, node), any_totals(s, slide));
            return true;
        }
    SlidingWindows windows = s->kernel ? (SlidingWindows){0} : windows_of(s->arena, node);
    if (!windows.count || !may_apply(r, SWITCH_SLIDE_WINDOWS))
        return false;
    copy_kernel(s, windows);
    return true;
}

typedef struct WindowSearch {
    Arena *arena;
    bool found;
} WindowSearch;

static void note_windows(const Node *node, void *state) {
    WindowSearch *search = state;
    search->found = search->found || windows_of(search->arena, node).count;
}

Function *slide_windows(Arena *arena, Function *function) {
    WindowSearch search = {arena};
    walk_region(function->body, note_windows, &search);
    return search.found ? rewrite(&(WindowSlider){.r.hook = slide_node, .arena = arena}.r, arena, function) : NULL;
}
