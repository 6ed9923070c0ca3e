// A sweep is the loop nest of one kernel over one box of its index space: a tile, or for a kernel inside another, all
// of it. The skeletons share it, and differ in the methods of their sinks and in what they do at the ends of rows.
//
// The lanes run along one axis, or along none when an outer kernel has them or an inner one is to. A fold or a scan
// whose lanes run *along* its rows combines between lanes. Otherwise each lane takes a row of its own, serially.
#ifndef PLICA_CPU_SWEEP_H
#define PLICA_CPU_SWEEP_H

#include "jit/skeleton/carriers.h"
#include "jit/skeleton/interior.h"

typedef struct Batch Batch;
typedef struct Contracted Contracted;
typedef struct Portion Portion;

typedef struct Sweep {
    Emitter *e;
    const Kernel *kernel;
    const NestSchedule *nest;
    Phase phase;
    int rank;
    Term begin[MAX_RANK], end[MAX_RANK];
    Term block; // the tile's place among the partials of its row

    int lane_axis; // the schedule's, or NO_LANES where an outer kernel has the lanes or the phase needs none
    bool along;    // it has lanes, and they run along the rows

    int turn;     // which of the unmasked copies is being written
    Term active;  // how many lanes, from the first, are active
    Batch *batch; // NULL except within the loops of fission.c

    RowCarriers row;
    Variable run_left;            // with lanes along the row: elements until the float sums must be rebased
    Carrier *permute;             // NULL unless the kernel has a PERMUTE
    const Portion *portion;       // of each row; NULL unless the kernel is segmented
    const Contracted *contracted; // the totals that contract_box() has left in scratch memory, or NULL
} Sweep;

typedef void SweepPart(Sweep *s);

static inline bool is_outermost(const Sweep *s) {
    return s->kernel == s->e->root;
}

extern const Platform cpu_platform;

// ---- sweep.c ----

Sweep new_sweep(Emitter *e, const Kernel *kernel, Phase phase);
void emit_sweep(Sweep *s);

// The body, for the current element or vector.
void emit_body(Sweep *s);

// The body, for the elements [begin, end) of the current row.
void emit_run(Sweep *s, Term begin, Term end);

// A kernel inside the one being compiled.
void emit_nested(Emitter *e, const Node *node);

// ---- shared_step.c, platform.c ----

// emit_nested(), or where the schedule allows a launch of the kernel by itself.
void emit_inner_kernel(Emitter *e, const Node *node);

// Calls the member of Services at that offset, and ends the kernel with the status `failure` if it returns zero.
void require_service(Emitter *e, size_t service, int failure, LLVMValueRef *arguments, int count);

// ---- lanes.c ----

// The lane axis's index in the current lanes.
Term lane_index(const Sweep *s);

// Runs `part` on the vector at `*position`, and moves past it.
void emit_vector(Sweep *s, Variable position, int lanes, Term active, SweepPart *part);

// The unmasked loop, which goes on while a vector starts at `last` or before.
void emit_unmasked(Sweep *s, Variable position, Interior interior, Term last, SweepPart *part);

// Runs `part` for vectors that cover [begin, end) of the lane axis.
void emit_lanes(Sweep *s, Term begin, Term end, SweepPart *part);

// With lanes along the row, how many elements a float sum may take between two rebases.
Term longest_run(const Sweep *s);

// ---- rows.c: the two ends of a row ----

// Makes empty carriers for a row. With `as_scans`, even a FOLD has the accumulator and the method of a scan.
void make_carriers(Sweep *s, bool as_scans);

// Seeds the carriers if the row or segment `starts` here. Otherwise, with `resumes`, they take up the block before.
void start_carriers(Sweep *s, Term starts, bool resumes);

// Where a field of a sink has its partial for a block of the current row.
Address partial_address(const Sweep *s, const Value *field, Term block);

void store_partials(Sweep *s);

// Makes carriers that hold the partials of the blocks [first, end), of which there must be one.
void add_up_partials(Sweep *s, Term first, Term end);

// Joins the block before onto this block's partials.
void pass_carries(Sweep *s);

// A row in any phase. For a whole fold, `elements` is the rest of the nest.
void emit_row(Sweep *s, SweepPart *elements);

// ---- contraction/contraction.c ----

// Whether the kernel's reductions run ahead of its sweep.
static inline bool is_contracted(const Sweep *s) {
    return s->nest->contraction.rows && s->lane_axis != NO_LANES;
}

// Runs them for the sweep's box, unless contract_part() has.
void contract_box(Sweep *s);

// Runs one part of the depth for the sweep's box.
void contract_part(Sweep *s, Term part);

// Whether the node is such a reduction. If so, its results are now bound.
bool take_totals(Sweep *s, const Node *node);

// ---- float_index.c ----

// Whether the node is part of the making and checking of an index from a float, and so has been emitted here.
bool emit_float_index(Emitter *e, Nodes nodes, int at);

// ---- fission.c ----

// Like emit_unmasked() for the kernel's body, but in two loops.
void emit_split_loop(Sweep *s, Variable position, Interior interior, Term last);

// Whether the node's result has come from the first of those loops, so that it is not to be emitted.
bool is_handed_over(const Sweep *s, const Node *node);

// ---- stretches.c ----

// Whether there is a batch for emit_stretches() at `first`.
Term can_take_stretches(Sweep *s, Term first, Term last);

// Like emit_unmasked() for the body of a kernel with one costly SCAN, but it may stop some vectors short of `last`.
void emit_stretches(Sweep *s, Variable position, Interior interior, Term last);

// ---- transposed.c ----

// Whether some rows that lanes go across are best transposed.
bool has_squares(const Sweep *s);

// The serial loop along the last axis, over transposed squares of those rows.
void emit_in_squares(Sweep *s, Term begin, Term end);

#endif
