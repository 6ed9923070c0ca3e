// A sweep is the loop nest of one kernel over one box of its index space: a tile, or for a kernel inside another, all
// of it. The skeletons share it, and differ in what they do at its sinks and at the ends of its rows.
//
// The lanes run along one axis, or along none when an outer kernel has them or an inner one is to. A fold or a scan
// whose lanes run *along* its rows combines between lanes. Otherwise each lane takes a row of its own, serially.
#ifndef PLICA_CPU_SWEEP_H
#define PLICA_CPU_SWEEP_H

#include "jit/emit/body.h"

typedef struct Sweep Sweep;
typedef struct Batch Batch;

// The places that a PERMUTE has yet to count.
typedef struct Tray {
    LLVMValueRef places;
    Variable length;
} Tray;

typedef struct Cpu {
    Emitter e;
    const Kernel *root; // the kernel being compiled
    const Schedule *schedule;
    View **partials;   // by result of a FOLD, SCAN or COMPACT
    View **placements; // by local array: the part of an outer result that it is made in
    Term **members;    // by result of a STORE: the values so far of a short row
    Sweep *sweep;      // the innermost
    Tray *tray;        // NULL unless the kernel tallies
} Cpu;

// What a float sum adds to its running part, in this order; sums.c says why.
typedef enum Offset { OFFSET_BASE, OFFSET_CARRY_LOW, OFFSET_CARRY_HIGH, OFFSET_COUNT } Offset;

// A running combination of values.
typedef struct Total {
    const Region *combine; // NULL for a count
    int width;
    Variable *fields;
    Variable filled; // whether it has had a value; always, if the operator has an identity
    bool has_identity;
    bool masked;                     // lanes that are not active must keep what they have
    int offset_count;                // 0 unless it is compensated
    Variable *offsets[OFFSET_COUNT]; // by field, for those that sum floats
} Total;

// For an operator that picks one of its operands, during the unmasked loop.
typedef struct Selection {
    Term first;        // the index at which the loop began
    Variable distance; // from there to the current vector, in each lane, since a broadcast is slower than a sum
    Variable *winners[MOST_TURNS]; // each lane's, and then the distance from `first` to the vector that it was in
    const Term *sample;            // one vector of values
    Term sample_distance;
} Selection;

// What a quiet minimum or maximum has passed over, in each lane.
typedef struct Extreme {
    Op op;
    const Value *value;
    bool borrows;   // a later fold of the same value keeps `nans` for both
    Variable nans;  // nonzero after a NaN
    Variable signs; // the values' bits, joined as `op` joins their signs; unused where it orders zeros by itself
} Extreme;

// What a FOLD, SCAN or COMPACT keeps from one element to the next.
typedef struct Carrier {
    const Node *sink;
    Total total;
    bool buffered;       // elements wait in the two below, or on trays, until they are flushed
    Total near, wide;    // for one vector (or one block, serially), and for several vectors at once
    Variable held;       // for an operator that may not commute: how many leading lanes of `near` hold values
    Extreme **extremes;  // by field; NULL unless it is a quiet minimum or maximum
    Variable *counts;    // for each field that counts: how many lanes were true
    LLVMValueRef *trays; // for each field of a COMPACT: `held` elements that have been kept
    struct Late *late;   // for a COMPACT in the unmasked loop: the vector that it has yet to store; or NULL
    bool selects;
    Selection selection;
} Carrier;

// The operands of the updates that a PERMUTE has yet to make.
typedef struct Queue {
    Variable length;
    LLVMValueRef *columns; // by operand; NULL for one that is the same for all
    bool holds_tile;       // it is the worker's, and P2 drains it; otherwise it is on the stack, and drained when full
} Queue;

struct Sweep {
    Cpu *cpu;
    Emitter *e;
    const Kernel *kernel;
    const NestSchedule *nest;
    bool outermost;
    Phase phase;
    int rank;
    int rows; // the leading axes that a fold or scan keeps
    Term begin[MAX_RANK], end[MAX_RANK], index[MAX_RANK];
    bool bound[MAX_RANK]; // the index is set
    Term block;           // the tile's place among the partials of its row

    int lane_axis;
    bool along;
    int narrow, wide; // lanes in the masked copy of the body, and in the unmasked one (0 if there is none)
    int turns, turn;  // how often the unmasked copy is written out, and which one is being
    Term active;      // how many lanes, from the first, are active
    Batch *batch;     // NULL except within the loops of fission.c

    bool flagged; // the run crosses segments, whose first elements are flagged in the staging area
    bool stages;  // the run leaves the values for a fold in that area
    LLVMValueRef staging;
    Term first_staged; // the element at the start of that area

    const struct Stretch *stretch;   // of each row, in a segmented kernel
    const struct Crossing *crossing; // the run crosses long segments; may be NULL
    Queue *queue;                    // may be NULL
    Term first_owned, owned_count;   // the places that this thread updates, under STRATEGY_OWNED

    LIST(Carrier *) carriers;
    LLVMValueRef carrier_mask; // the mask that they started under
    Variable unflushed;        // elements since the last flush
    Variable run_left;         // with lanes along the row: elements until the float sums must be rebased
};

typedef void SweepPart(Sweep *s);

static inline Term block_count(Emitter *e) {
    return load_integer(e, e->frame, offsetof(Frame, blocks));
}

// ---- kernel.c, platform.c ----

extern const Platform cpu_platform;

Cpu new_cpu(Arena *arena, LLVMModuleRef module, LLVMBuilderRef builder, Isa isa, const Kernel *kernel,
            const Schedule *schedule);
void bind_frame_words(Cpu *cpu);

// One axis of the array at that offset in the frame.
Term frame_entry(const Emitter *e, size_t array, int axis);

// ---- sweep.c ----

Sweep new_sweep(Cpu *cpu, const Kernel *kernel, Phase phase);
void emit_sweep(Sweep *s);
void emit_body(Sweep *s);

// The body, for the elements [begin, end) of the current row.
void emit_run(Sweep *s, Term begin, Term end);

// Moves what the carriers have buffered into their totals or results.
void flush_carriers(Sweep *s);

// The current row's index, and then `last`.
const Term *row_index(const Sweep *s, Term last);

// Makes room for the results of a kernel inside another, and binds the arrays that the current element gives.
void bind_sink_results(Sweep *s);
void place_stored_arrays(Sweep *s);

void emit_skeleton(Emitter *e, const Node *node);

// ---- lanes.c, inside.c ----

void set_index(Sweep *s, int axis, Term index);

// Runs `part` on the vector at `*position`, and moves past it.
void emit_vector(Sweep *s, Variable position, int lanes, Term active, SweepPart *part);

// Runs `part` for vectors that cover [begin, end) of the lane axis.
void emit_lanes(Sweep *s, Term begin, Term end, SweepPart *part);

// The part of the lane axis where the bounds checks and borders in `nodes` change nothing, and the comparisons
// with its ends in `holding` and `failing` have those outcomes. Those in `parting` change only at the `cuts`.
typedef struct Inside {
    Term begin, end;
    LIST(const Node *) nodes, holding, failing, parting;
    LIST(Term) cuts;
} Inside;

Inside find_inside(Sweep *s, Term begin, Term end);
void assume(Emitter *e, Inside inside, bool assumed);

// ---- screen.c ----

// Whether the node is part of the making and checking of an index from a float, and so has been seen to.
bool emit_screened(Emitter *e, Nodes nodes, int at);

// From lanes.c: the unmasked loop, which goes on while a vector starts at `last` or before.
void emit_inside(Sweep *s, Variable position, Inside inside, Term last, SweepPart *part);

// ---- fission.c ----

// Like emit_inside() for the kernel's body, but in two loops.
void emit_split_loop(Sweep *s, Variable position, Inside inside, Term last);

// Whether the node's result has come from the first of those loops, so that it is not to be emitted.
bool is_handed_over(const Sweep *s, const Node *node);

// ---- transposed.c ----

// Whether some rows that lanes go across are best transposed; and if so, the serial loop along the last axis.
bool has_squares(const Sweep *s);
void emit_in_squares(Sweep *s, Term begin, Term end, SweepPart *body);

// ---- total.c ----

// Empty, in the current lanes.
Total new_total(Emitter *e, const Node *sink, bool masked);
Term *total_values(Emitter *e, Total total);
Term total_filled(const Emitter *e, Total total);
void total_clear(Emitter *e, Total total);

// The next three deal with the running part alone, which is all of a total that has no offsets.
void total_set(Emitter *e, Total total, const Term *values);

// Combines `values` on the right, where `present`: the first only returns the outcome, and the second keeps it.
Term *total_with(Emitter *e, Total total, const Term *values, Term present);
void total_add(Emitter *e, Total total, const Term *values, Term present);

// The lanes `first`, `first + step`, ... of each of `width` terms, for as many lanes as there are now.
Term *pick_each(Emitter *e, const Term *low, const Term *high, int width, int first, int step);

// The same for any `lanes`.
const Term *shuffle_each(Emitter *e, const Term *low, const Term *high, int width, const int *lanes);

Term *choose_each(Emitter *e, Term condition, const Term *yes, const Term *no, int width);
Term *as_vectors(Emitter *e, const Term *terms, int width);

// ---- sums.c ----

// Gives a new total's float sums a base, and perhaps a carry, if its operator needs them.
void compensate_total(Emitter *e, Total *total, bool has_carry);
bool is_compensated(const Total *total, int field);

// Clears the offsets in the lanes where `keeps` is false.
void clear_offsets(Emitter *e, Total total, Term keeps);

// What the total would be if these were its running part.
Term *with_offsets(Emitter *e, Total total, const Term *running);

// Moves the running part into the base, which leaves the total's value as it is.
void rebase_total(Emitter *e, Total total);
void rebase_carriers(Sweep *s);
bool has_compensated_sums(const Sweep *s);

// With lanes along the row, a run is counted in elements. Shortening it returns how many are left.
int elements_per_addition(const Sweep *s);
Term longest_run(const Sweep *s);
Term shorten_run(Sweep *s, Term elements);
void end_run_if_due(Sweep *s);

// ---- carriers.c: the two ends of a row ----

Carrier *carrier_of(const Sweep *s, const Node *sink);

// From the seeds if the row or segment starts here, and otherwise empty or, with `resumes`, from the block before.
void start_carriers(Sweep *s, Term starts, bool resumes);
Address carrier_partial(Sweep *s, const Carrier *carrier, int field, Term block);
void store_partials(Sweep *s);

// Makes carriers that hold the partials of the blocks [first, end), of which there must be one.
void add_up_partials(Sweep *s, Term first, Term end);

// Writes each FOLD's total at this place along the last axis of its results, if they have one.
void store_results(Sweep *s, Term place);

// A row in any phase. For a whole fold, `elements` is the rest of the nest.
void emit_row(Sweep *s, SweepPart *elements);

// Joins the block before onto this block's partials.
void pass_carries(Sweep *s);

// ---- A file for each skeleton ----

// Whether a fold that rounds has neither tiles nor compensation to keep its chain of operations short.
bool folds_in_blocks(const Sweep *s, const Carrier *carrier);

void prepare_fold(Sweep *s, Carrier *carrier);
void emit_fold(Sweep *s, Carrier *carrier, const Term *values);
void flush_fold(Sweep *s, Carrier *carrier);

void fold_in_order(Sweep *s, const Carrier *carrier, const Term *values);
void flush_in_order(Sweep *s, Carrier *carrier);

Extreme **new_extremes(Sweep *s, const Carrier *carrier);
void note_extreme(Emitter *e, const Extreme *extreme, Term value);

bool has_extremes(const Sweep *s);

// The exact answer, from the quiet one. It then starts afresh.
Term settle_extreme(Emitter *e, const Extreme *extreme, Term quiet);

void begin_selection(Sweep *s, Carrier *carrier, Term first);
void emit_selection(Sweep *s, Carrier *carrier, const Term *values);
void end_selection(Sweep *s, Carrier *carrier, SweepPart *part);

void emit_scan(Sweep *s, Carrier *carrier);

// Whether P1 must give a tile's total the very bits of the scan's last result, as for a float sum.
static inline bool reduces_as_scan(const Carrier *carrier) {
    return carrier->sink->op == OP_SCAN && carrier->total.offset_count;
}

// Adds the current vector to the total, grouped as scanning it would be.
void reduce_as_scan(Sweep *s, const Carrier *carrier, const Term *values);

// The results for the current vector. `heads` is NULL, or has a bit for each lane that starts a segment.
const Term *scan_along(Sweep *s, const Carrier *carrier, const Term *heads);

void prepare_compact(Sweep *s, Carrier *carrier);
void emit_compact(Sweep *s, Carrier *carrier);
void begin_late_stores(Sweep *s, Carrier *carrier);
void end_late_stores(Sweep *s, Carrier *carrier);
void flush_compact(Sweep *s, Carrier *carrier);

void prepare_segments(Sweep *s);
void emit_segments(Sweep *s);
void emit_flagged(Sweep *s, Carrier *carrier);
void stage_values(Sweep *s, const Node *fold, const Term *values);
void fold_across(Sweep *s, Carrier *carrier, const Term *values);

void prepare_queue(Sweep *s);
void drain_queue(Sweep *s);
void close_queue(Sweep *s);
void drain_tile_queue(Sweep *s);
void emit_permute(Sweep *s, const Node *permute);
void emit_update(Emitter *e, const Node *permute, Address *targets, Term *values, Strategy strategy);
Term lock_number(Emitter *e, Address target);
void emit_merge(Sweep *s, Term tile);

void begin_tally(Cpu *cpu);
void emit_tally(Cpu *cpu, const Node *permute);
void end_tally(Cpu *cpu);

#endif
