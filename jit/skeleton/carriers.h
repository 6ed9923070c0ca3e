// A carrier is what a sink keeps from one element of a row to the next. Each way of running a sink is a table of
// functions with a state of its own, so a loop nest can drive any of them.
#ifndef PLICA_SKELETON_CARRIERS_H
#define PLICA_SKELETON_CARRIERS_H

#include "jit/skeleton/accumulator.h"
#include "jit/skeleton/nest.h"

// Inside a kernel no tile bounds a fold, so one that rounds without compensation starts afresh after this many elements
// in each lane.
enum { BLOCK_LENGTH = 1024 };

typedef struct Carrier Carrier;

// All but `take` may be NULL.
typedef struct SinkMethod {
    void (*take)(Emitter *e, const Carrier *carrier);  // takes the current element, or the current vector of them
    void (*flush)(Emitter *e, const Carrier *carrier); // moves what it has buffered into its total or its results
    // Precedes a loop of unmasked vectors that starts at the index `first`.
    void (*begin_unmasked)(Emitter *e, const Carrier *carrier, Term first);
    void (*end_unmasked)(Emitter *e, const Carrier *carrier); // follows that loop
} SinkMethod;

struct Carrier {
    const Node *sink;
    Accumulator total; // unused by a PERMUTE
    const SinkMethod *method;
    void *state;      // the method's own
    int block_length; // the most elements that it may take between two flushes, or 0 for any number
};

// Gives a FOLD, SCAN or COMPACT a method in which each lane takes the elements of its own row, one after another.
// With `totals_only`, a SCAN or a COMPACT gives no results.
void take_serially(Emitter *e, Carrier *carrier, bool totals_only);

// Whether a fold that rounds has neither tiles nor compensation to keep its chain of operations short.
bool folds_in_blocks(const Emitter *e, const Carrier *carrier);

// Whether each of a COMPACT's results has room for `count` elements.
Term has_room(Emitter *e, const Node *compact, Term count);

// ---- The carriers of one row ----

typedef struct RowCarriers {
    LIST(Carrier *) all;
    LLVMValueRef mask;  // the mask that they started under
    bool is_serial;     // no lanes run along the row, so float sums are rebased between blocks
    bool flushes_late;  // the row is all the rows of a whole fold, which are flushed only when a block is full
    Variable unflushed; // elements since the last flush, if it flushes late
    EarlyExit exit;     // when its one carrier is settled, which is tested between blocks
} RowCarriers;

// A row that has no carriers yet.
RowCarriers new_row_carriers(Emitter *e, bool is_serial, bool flushes_late);

// Has the row end once the kernel's fold is settled, if it can be. Each step takes that many elements.
void allow_early_exit(Emitter *e, const Kernel *kernel, RowCarriers *row, int step);

// Gives the current element or vector to the carrier of `sink`.
void feed_carrier(Emitter *e, const RowCarriers *row, const Node *sink);

void seed_carriers(Emitter *e, const RowCarriers *row);
void flush_carriers(Emitter *e, const RowCarriers *row);
void rebase_carriers(Emitter *e, const RowCarriers *row);
bool has_compensated_sums(const RowCarriers *row);

// Delivers each FOLD's total, at `place` along the last axis of its results if they have one, and each COMPACT's count.
void store_results(Emitter *e, const Kernel *kernel, const RowCarriers *row, Term place);

// The most elements that may go by between two flushes or rebases, or 0 for any number.
int64_t block_length(const RowCarriers *row);

// A loop over blocks of a row, which flushes and rebases the carriers between them.
typedef struct BlockLoop {
    Term begin, end; // of the current block
    Term length;     // of the current block
    Loop loop;
} BlockLoop;

BlockLoop blocks_begin(Emitter *e, const RowCarriers *row, Term begin, Term end, int64_t length);
void blocks_end(Emitter *e, const RowCarriers *row, BlockLoop blocks);

#endif
