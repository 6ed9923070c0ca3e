// What the files that split a function share.
//
// Scalars keep their meaning, so indices and sizes are still those of the whole array. The copy of a cut array is its
// block, and beside it stand its cuts: an i64 array that says at which row each rank's block begins.
#ifndef PLICA_BLOCKS_SPLITTER_H
#define PLICA_BLOCKS_SPLITTER_H

#include "lib/analysis/lifetime.h"
#include "lib/blocks/split.h"
#include "lib/blocks/stencil_loops.h"
#include "lib/opt/rewrite.h"

// What some blocks have come to: scalars or arrays, which mean nothing unless `present`. Operators need no identity.
typedef struct Partial {
    Value *present;
    Values fields;
} Partial;

// Part of a cut array, whose first element is the one at `origin`. That may leave out later axes, which begin at 0.
typedef struct Excerpt {
    Value *array;
    Values origin;
} Excerpt;

// The ghosts that a kernel's inspector has listed, of the arrays that have these cuts. To the exchange, the axes that
// pick a ghost are one, and each ghost is a row.
typedef struct GhostList {
    Value *array_cuts;
    Values sizes;                 // of those axes, after the first
    Value *cuts;                  // in ghosts
    Value *first, *rows, *length; // of this rank's block, and of the whole, in ghosts
    Value *handle;                // for the exchange's `want`
    Value *count, *served;        // this rank's ghosts, and its rows that are others' ghosts
    Value *runs;                  // of consecutive ghosts

    // What the exchange's `lend_list` gives.
    Value *served_rows, *run_firsts, *run_ends, *run_places;
    Value *notes, *notes_size;
} GhostList;

// The ghosts of one old array, in the order of their list; or a window that has each row in its own place.
typedef struct Ghosts {
    const Value *array;
    int list;
    Value *rows;
    Value *first_row; // of the block
} Ghosts;

typedef struct Ghosting {
    Value *site; // the kernel's number, by which the exchange keeps its lists
    Value *want; // the address of the exchange's function
    LIST(GhostList) lists;
    LIST(Ghosts) arrays;
    Value *has_windows; // NULL if there is nothing to read, or until the lists are complete
    bool reads_windows; // in the copy that is being made
} Ghosting;

// Some consecutive rows of a block, which one new kernel runs over.
typedef struct Piece {
    const Node *kernel;
    Reach reach;
    Value *cuts; // NULL if the kernel is not cut
    Value *first, *count;
    Values edged, halos; // the old arrays that are read past the block and, once they have come, those rows
    Passage only;        // unless PASS_NOTHING, this pass only finds the shares of the scans or folds of that kind
    Values spent;        // the old inputs that its stores go over
    Value *segment_cuts; // if it is cut by segments
    Value *offsets;      // of the segments in this block
    Ghosting ghosting;
} Piece;

// A block's work on one sink or scan.
typedef struct BlockShare {
    Values targets;     // the arrays that it writes into, if it does not make its own
    Value *cuts;        // of the targets, if they are blocks
    const Value *spent; // the old input that is the target of a store in pieces, or NULL
    Values outputs;     // what the latest piece made
    Values locals;      // for a running sum of floats: the scan of this block alone
    Partial partial;    // what a fold has come to, or the total that a scan must follow
} BlockShare;

// This rank's block along one cut axis, and the rim that its array has on each side.
typedef struct BlockSpan {
    int axis;
    Value *cuts; // NULL on a grid
    Value *first, *count, *total;
    Value *most; // the largest block's count
    Value *before, *after;
    Value *depth; // of the halos that every rank trades
    bool wraps;
} BlockSpan;

typedef struct Deepening Deepening;

typedef struct Splitter {
    Rewriter r;
    const Survey *survey;
    FreeFinder finder;
    const plica_exchange *exchange; // NULL for a stream
    bool skips_late;

    Value *rank, *ranks;
    Value **cuts;       // by old value: for a cut array, and for a length that one has
    Value **wishes;     // by old value: for the length of a block result
    Values carries;     // what a stream's chunk leaves for the next
    BlockShare *shares; // by old node
    Excerpt *excerpts;  // by old READ, if it does not read the block itself
    int site_count;
    const Lifetime *lifetimes; // by old node
    Piece *piece;              // of the kernel being copied, or NULL
    Deepening *deepening;      // of the loop being copied for deep halos, or NULL
    Value *gathered;           // every rank's share of the latest fold to scalars
} Splitter;

static inline Values flatten_partial(Splitter *s, Partial partial) {
    return values_join(s->r.b.arena, VALUES(partial.present), partial.fields);
}

static inline Partial unflatten_partial(Values values) {
    return (Partial){values.items[0], values_from(values, 1)};
}

// The sizes of the kernel's axes before the cut one; and, from directly within a piece, its index along them.
static inline Values outer_sizes(Splitter *s) {
    return copies_of(&s->r, values_slice(kernel_sizes(s->piece->kernel), 0, s->piece->reach.axis));
}

static inline Values outer_index(const Splitter *s) {
    return values_slice(s->r.b.region->parameters, 0, s->piece->reach.axis);
}

// Whether the copy of the old `array` is a block. A kernel may have a cut array whole for a while.
static inline bool holds_block(const Splitter *s, const Value *array) {
    return is_cut(s->survey, array) && s->cuts[array->id];
}

static inline Fetch fetch_of(const Splitter *s, const Node *node) {
    return s->survey->fetches[node->id];
}

static inline const Intake *intake_of(const Splitter *s) {
    return &s->survey->intakes[s->piece->kernel->id];
}

// ---- split.c ----

// Begins the new function with the old one's parameters, the rank and the number of ranks.
void copy_parameters(Splitter *s);

// Ends it with all the old one's results.
Function *sign_with_results(Splitter *s, Values yields);

// ---- cuts.c ----

// Sends new nodes to before the loops that none of `inputs` is made in. Returns the region to resume afterwards.
Region *leave_loops(Splitter *s, Values inputs);

// A kernel over the entries of some cuts, or over the ranks, and its end. The first gives its index.
Value *begin_cuts(Splitter *s);
Value *begin_by_rank(Splitter *s);
Values end_by_rank(Splitter *s, Values elements);
Value *cut_at(Splitter *s, Value *cuts, Value *rank);
Value *cut_after(Splitter *s, Value *cuts, Value *rank);

Value *first_row(Splitter *s, Value *cuts);
Value *row_count(Splitter *s, Value *cuts);
Value *total_rows(Splitter *s, Value *cuts);

// All but its rim and its halos.
BlockSpan span_of_block(Splitter *s, Value *cuts);

// `values` with another in one place.
Values replaced(Splitter *s, Values values, int place, Value *value);

// The cuts for arrays of the old `length`, which is `rows` now. If there are none yet, they follow `like`, which may be
// NULL.
Value *cuts_for(Splitter *s, const Value *length, Value *rows, Value *like);

// The same for the old `array`: its own, if it has any.
Value *cuts_to_suit(Splitter *s, const Value *array);
Value *known_cuts(const Splitter *s, const Value *length);
Value *even_cuts(Splitter *s, Value *length);

// The caller's `wish` if it has the length of `cuts`, and otherwise those.
Value *wished_cuts(Splitter *s, Value *wish, Value *cuts);

// Rows past `length` are dropped, and the last rank takes any that are new.
Value *clipped_cuts(Splitter *s, Value *cuts, Value *length);
void set_cuts(Splitter *s, const Value *array, Value *cuts);

// ---- align.c ----

// Fails at run time unless this rank's rows are the same under both.
void check_alike(Splitter *s, Value *cuts, Value *other);

// A new `block` that is cut `from` one set of rows, as it is when cut `to` another of the same length.
Value *recut(Splitter *s, Value *block, Value *from, Value *to);

// This rank's rows of the old `array`, whether or not that is cut.
Value *block_of(Splitter *s, const Value *array, Value *cuts);

// What the copy of an old array was, before a kernel took it in another form.
typedef struct Replaced {
    const Value *array;
    Value *copy, *cuts;
} Replaced;
typedef LIST(Replaced) Replacements;

// Until restore_arrays(), makes the copy of the old `array` whole; or cut as the piece is, as far as that reads it.
void take_whole(Splitter *s, Replacements *replacements, const Value *array);
void take_aligned(Splitter *s, Replacements *replacements, const Value *array);
void restore_arrays(Splitter *s, Replacements replacements);

// Stream steps run before the checks on the whole length, so they check the `index` of a whole array themselves.
void guard_index(Splitter *s, const Value *array, Values index, Value *matters);

// ---- boxes.c ----

// This rank's box, given where every rank's begins and ends along each of the first axes.
Excerpt exchange_box(Splitter *s, Value *block, Value *cuts, Values extents);

// Such extents, for boxes that divide a later `axis` evenly.
Values share_out_axis(Splitter *s, const Value *block, Value *cuts, int axis);

// The rows from `wanted[rank]` up to `wanted[rank + 1] + extra`, which the array has.
Value *fetch_rows(Splitter *s, Value *block, Value *cuts, Value *wanted, int extra);

// Gives an excerpt to each of the piece's reads with FETCH_BOX.
void fetch_boxes(Splitter *s);
Value *read_excerpt(Splitter *s, Excerpt excerpt, Values index);

// ---- faces.c ----

// Gives the `depth` places before the block and then those after it, along the first axis of the result.
Value *trade_faces(Splitter *s, Value *array, const BlockSpan *span);

// `array`, with those places in its rim.
Value *renew_rim(Splitter *s, Value *array, const BlockSpan *span);

// ---- deep_halos.c ----

typedef struct DeepLoop {
    Deepening *deepening;
    Node *branch;
    Value *trips; // to a round
} DeepLoop;

// Begins a branch that is taken if deep halos would pay. The spans need no rims yet.
DeepLoop begin_deep_loop(Splitter *s, const StencilLoop *loop, const BlockSpan *spans);

// Gives the loop's results, from the blocks of its initial state and of its constants.
Values run_deep_loop(Splitter *s, DeepLoop deep, Values initial, Values constants);

// ---- ghosts.c ----

// Lists the piece's ghosts, unless they are known, and fetches them.
void find_ghosts(Splitter *s);

// Of an old READ or PERMUTE with FETCH_GHOSTS.
const GhostList *list_for(Splitter *s, const Node *node);

// The number of the ghost that an element with this `index` belongs to.
Value *ghost_number(Splitter *s, const GhostList *list, Values index);

// The place of `row` among the ghosts, if it is `wanted`, or else 0. A row that is not listed yet is noted, and has -1.
Value *want_ghost(Splitter *s, const GhostList *list, Value *row, Value *wanted);

// The same, but it fails rather than give -1.
Value *fetched_place(Splitter *s, const GhostList *list, Value *row, Value *wanted);
Value *is_own_row(Splitter *s, const GhostList *list, Value *row);
Value *read_with_ghosts(Splitter *s, const Node *read, Values index);

// Sends a permute's `ghosts` to their holders. Gives the rows of this rank that others have sent, and then the fields.
Values return_ghosts(Splitter *s, const Node *permute, Values ghosts);

// ---- device_ghosts.c ----

// A GPU's two halves of the exchange's `want`. The first gives a row's place in the list or -1, and the second -1.
Value *search_runs(Splitter *s, const GhostList *list, Value *row);
Value *note_row(Splitter *s, const GhostList *list, Value *row);

// The rows of `block` that are others' ghosts, in order. Later axes that pick a ghost have size 1.
Value *pack_served(Splitter *s, const GhostList *list, Value *block);

// ---- inspector.c ----

// Runs the piece's slice, which wants each row that it comes to. Gives a number that depends on every such call.
Value *inspect_piece(Splitter *s);

// ---- delays.c, segments.c, parts.c, sorts.c ----

// Sets the cuts of a piece that holds rows back, and gives an excerpt to each read of its old `inputs`.
void delay_piece(Splitter *s, Values inputs);

// Sets the cuts and the offsets of a piece that is cut by segments.
void cut_by_segments(Splitter *s);
void split_in_parts(Splitter *s, const Node *step);
void sort_blocks(Splitter *s, const Node *sort);

// How many elements of a sorted vector of i64s are less than `value`.
Value *count_below(Splitter *s, Value *sorted, Value *value);

// Sends the elements of `fields`, which have the shape of `keep`, to the holders of the rows that the first gives.
Values trade_by_sorting(Splitter *s, Value *cuts, Value *keep, Values fields);

// ---- partials.c ----

Value *zero_like(Splitter *s, const Value *value);
Values identities(Splitter *s, const Node *sink);

// Stores the `elements` of `kernel`, and ends it.
Values end_storing(Builder *b, Node *kernel, Values elements);

// Arrays of that shape, or with none the scalars themselves.
Values filled(Splitter *s, Values scalars, Values shape);

// An element of each array. Scalars stand for themselves.
Values read_each(Splitter *s, Values arrays, Values index);
Value *row_of(Splitter *s, Value *array, Value *row);

// The index of the element at `place`, in an array of that shape. The first size is not needed.
Values unravel(Splitter *s, Value *place, Values shape);

// Applies `step` to scalars, or to each element of arrays of one shape.
typedef Values ElementStep(Splitter *s, const Node *sink, Values scalars);
Values at_each_element(Splitter *s, ElementStep *step, const Node *sink, Values operands);

// The old `sink`'s operator, on scalars or on each element of arrays. A node that has none gives `right`.
Values operate(Splitter *s, const Node *sink, Values left, Values right);
Partial combine_shares(Splitter *s, const Node *sink, Partial left, Partial right);

// `rest`, after the seeds, which may be none.
Partial after_seeds(Splitter *s, const Node *sink, Values seeds, Partial rest);

// Given this block's share: the total of the seeds, which may be none, and the blocks before it.
Partial combine_before(Splitter *s, const Node *scan, Values seeds, Partial own);

// Given this block's share: what all the blocks come to, as the sink's own fields.
Partial combine_all(Splitter *s, const Node *sink, Partial own);

// The same among ranks, for shares that `combine` knows how to join.
typedef Partial ShareStep(Splitter *s, const Node *sink, Partial left, Partial right);
Partial combine_among_ranks(Splitter *s, ShareStep *combine, const Node *sink, Partial own);

// One element outside a kernel, as in x[0], is a fold to which one rank contributes. `index` is within its block.
void share_element(Splitter *s, const Node *read, Values index, Value *is_held);

// ---- totals.c ----

// From a sink's fields to a total, which keeps float sums more exactly, and back. Without those the two are the same.
Values begin_total(Splitter *s, const Node *sink, Values fields);
Values round_total(Splitter *s, const Node *sink, Values total);
Partial add_to_total(Splitter *s, const Node *sink, Partial total, Partial share);

// ---- exchanges.c ----

// A step whose results have the types and shapes of `examples`.
Values exchange_like(Splitter *s, plica_callback *step, Values arguments, Values examples);
Node *begin_exchange(Splitter *s, plica_callback *step, Values arguments);

// The same for a step that moves `values`, which may then stay on a GPU. It reads only `terms`, which come first.
Values exchange_values(Splitter *s, plica_callback *step, Values terms, Values values, Values examples);

// Examples like `arrays`, but with that many `rows`.
Values with_rows(Splitter *s, Values arrays, Value *rows);

// A stand-in among such examples.
#define EXAMPLE(of_type, of_shape) (&(Value){.type = (of_type), .shape = (of_shape)})

Value *measure_cuts(Splitter *s, Value *rows);
Value *join_blocks(Splitter *s, Value *block, Value *cuts);

// A rank may start on cuts that turn out to be wrong. That will not do for a function that calls the host or might
// never end, so those wait until every rank has begun.
void await_all_ranks(Splitter *s);

// Ends with a broadcast of nothing if no rank can fail once it has heard from all. They then need not agree on a
// status.
void mark_if_settled(Splitter *s, Values yields);

// For a stream: what the chunks before have left, if anything, and what this one leaves in its place.
Partial take_carry(Splitter *s, Values otherwise);

// The same for any number of rows `like` those of a block.
Value *take_rows(Splitter *s, const Value *like);
void leave_carry(Splitter *s, Partial carry);

// ---- kernels.c ----

// The sizes of the piece's kernel; and from directly within that, the index of its element in the old kernel.
Values piece_sizes(Splitter *s);
Values piece_index(Splitter *s);

void split_kernel(Splitter *s, const Node *kernel);

// ---- bodies.c ----

Passage passage_of(const Splitter *s, const Node *node);
bool folds_in_stripes(const Splitter *s, const Node *node);

// Whether the piece gives only its share of this sink, to be combined with the others.
bool makes_partial(const Splitter *s, const Node *node);

// The hook while a piece is copied.
bool split_inner_node(Splitter *s, const Node *node);

// ---- scans.c ----

// Whether the first pass scans the block and stores that, where for other scans it only folds.
bool keeps_local_scan(const Splitter *s, const Node *node);
void begin_local_scan(Splitter *s, const Node *scan);
void scan_locally(Splitter *s, const Node *scan, Values values);

// Between the passes, and in the second.
void find_carry(Splitter *s, const Node *scan);
Values resume_scan(Splitter *s, const Node *scan, Values values);

// ---- stripes.c ----

// From directly within a piece: where its element's stripe comes among the others.
Value *stripe_number(Splitter *s);

// From the folds of a piece's `rows` to its share of each stripe; and from whole stripes to the fold's result, which
// has their first `kept` axes.
Values fold_rows_into_stripes(Splitter *s, const Node *fold, Values rows);
Partial fold_stripes(Splitter *s, const Node *fold, Partial stripes, int kept);

// What a stream carries for a permute at first, one update of that, and the permute's result in the end.
Values empty_stripes(Splitter *s, const Node *permute);
Values permute_into_stripes(Splitter *s, const Node *permute, Value *keep, Values index, Values values);
Values apply_stripes(Splitter *s, const Node *permute, Values stripes);

// ---- grid_folds.c ----

// Copies a sink with PASS_STRIPES, and the body that it needs. This block has a `box` of the kernel, from `origin` on.
void fold_on_grid(Splitter *s, const Node *sink, Values origin, Values box, int last_cut_axis);

// ---- permutes.c ----

// The cuts that the permute's targets will have.
Value *target_cuts(Splitter *s, const Node *permute);
void begin_permute(Splitter *s, const Node *permute);
void split_permute(Splitter *s, const Node *permute);
void end_permute(Splitter *s, const Node *permute);

#endif
