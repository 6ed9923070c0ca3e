// What the files that split a function share.
//
// Scalars keep their meaning, so indices and sizes are still those of the whole array. The copy of a cut array is its
// block, and beside it stand its cuts: an i64 array that says at which row each rank's block begins.
#ifndef PLICA_BLOCKS_SPLITTER_H
#define PLICA_BLOCKS_SPLITTER_H

#include "lib/blocks/split.h"
#include "lib/opt/rewrite.h"

// What some blocks have come to: scalars or arrays, which mean nothing unless `present`. Operators need no identity.
typedef struct Partial {
    Value *present;
    Values fields;
} Partial;

// Some consecutive rows of a block, which one new kernel runs over.
typedef struct Piece {
    const Node *kernel;
    Reach reach;
    Value *cuts; // NULL if the kernel is not cut
    Value *first, *count;
    Values edged, halos; // the old arrays that are read past the block and, once they have come, those rows
    bool reduces;        // it only finds the totals of the scans
} Piece;

// A block's work on one sink or scan.
typedef struct Share {
    Values targets;  // the arrays that it writes into, if it does not make its own
    Value *cuts;     // of the targets, if they are blocks
    Values outputs;  // what the latest piece made
    Partial partial; // what a fold has come to, or what a scan must follow
} Share;

typedef struct Splitter {
    Rewriter r;
    const Survey *survey;
    FreeFinder finder;
    const plica_exchange *exchange; // NULL for a stream
    bool skips_late;

    Value *rank, *ranks;
    Value **cuts;    // by old value: for a cut array, and for a length that one has
    Value **wishes;  // by old value: for the length of a block result
    Values carries;  // what a stream's chunk leaves for the next
    Share *shares;   // by old node
    Piece *piece;    // of the kernel being copied, or NULL
    Value *gathered; // every rank's share of the latest fold to scalars
} Splitter;

// ---- cuts.c ----

Value *first_row(Splitter *s, Value *cuts);
Value *row_count(Splitter *s, Value *cuts);
Value *total_rows(Splitter *s, Value *cuts);

// `values` with another in one place.
Values replaced(Splitter *s, Values values, int place, Value *value);

// The cuts for arrays of the old `length`. If there are none yet, they follow `like`, which may be NULL.
Value *cuts_for(Splitter *s, const Value *length, Value *like);
Value *even_cuts(Splitter *s, Value *length);
void set_cuts(Splitter *s, const Value *array, Value *cuts);

// Fails at run time unless this rank's rows are the same under both.
void check_alike(Splitter *s, Value *cuts, Value *other);

// The same for the `cuts` of a kernel and those of an array that it reads, as far as the shorter goes.
void check_within(Splitter *s, Value *cuts, Value *array_cuts);

// This rank's rows of the old `array`, whether or not that is cut.
Value *block_of(Splitter *s, const Value *array, Value *cuts);

// Stream steps run before the checks on the whole length, so they check the `index` of a whole array themselves.
void guard_index(Splitter *s, const Value *array, Values index, Value *matters);

// ---- partials.c ----

Value *zero_like(Splitter *s, const Value *value);
Values identities(Splitter *s, const Node *sink);

// Arrays of that shape, or with none the scalars themselves.
Values filled(Splitter *s, Values scalars, Values shape);

// The old `sink`'s operator, on scalars or on each element of arrays. A node that has none gives `right`.
Values operate(Splitter *s, const Node *sink, Values left, Values right);
Partial combine_shares(Splitter *s, const Node *sink, Partial left, Partial right);

// `rest`, after the seeds, which may be none.
Partial after_seeds(Splitter *s, const Node *sink, Values seeds, Partial rest);

// Given this block's share, what the blocks before it come to, and what all do.
Partial combine_before(Splitter *s, const Node *sink, Partial own);
Partial combine_all(Splitter *s, const Node *sink, Partial own);

// ---- exchanges.c ----

// A step whose results have the types and shapes of `examples`.
Values exchange_like(Splitter *s, plica_callback *step, Values arguments, Values examples);
Node *begin_exchange(Splitter *s, plica_callback *step, Values arguments);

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
void leave_carry(Splitter *s, Partial carry);

// ---- kernels.c ----

void split_kernel(Splitter *s, const Node *kernel);

// ---- bodies.c ----

Passage passage_of(const Splitter *s, const Node *node);

// Whether the piece gives only its share of this sink, to be combined with the others.
bool makes_partial(const Splitter *s, const Node *node);

// The hook while a piece is copied.
bool split_inner_node(Splitter *s, const Node *node);

// ---- permutes.c ----

void begin_permute(Splitter *s, const Node *permute);
void split_permute(Splitter *s, const Node *permute);
void end_permute(Splitter *s, const Node *permute);

#endif
