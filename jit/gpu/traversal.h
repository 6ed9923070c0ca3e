// A traversal is one team's way along the rows of one kernel; lib/plan/grid.h describes items, steps and runs.
//
// Either the outermost kernel has the team, or else it has one element at a time and the kernels directly inside it
// do. Any other kernel runs on one thread, as plain loops.
#ifndef PLICA_GPU_TRAVERSAL_H
#define PLICA_GPU_TRAVERSAL_H

#include "jit/gpu/threads.h"
#include "jit/skeleton/accumulator.h"
#include "jit/skeleton/interior.h"

typedef struct Gpu {
    Emitter e;
    LLVMValueRef grid;
    Team inner_team;                  // that is free for the next kernel inside
    Variable ticks;                   // trips of loops, for polling
    Variable shared_used;             // bytes of the team's shared memory
    View **private_copy;              // of the permute's target, by field; may be NULL
    Term window_start, window_length; // the places of that target that this launch updates, if it goes in windows
} Gpu;

#define GRID_INTEGER(gpu, member) load_integer(&(gpu)->e, (gpu)->grid, offsetof(Grid, member))
#define GRID_POINTER(gpu, member) load_pointer(&(gpu)->e, (gpu)->grid, offsetof(Grid, member))

// Totals in the block's shared memory. A term that is the same constant in all of them has no row.
typedef struct SharedTotals {
    Total model;
    View **rows;
} SharedTotals;

// What a FOLD, SCAN or COMPACT keeps from one step to the next.
typedef struct RunningTotal {
    const Node *sink;
    bool ordered; // the whole team has the combination so far; otherwise each thread has that of its own elements
    Accumulator accumulator;
    int first_word; // in a descriptor
} RunningTotal;

typedef struct Traversal {
    Emitter *e;
    const Kernel *kernel;
    Phase phase;
    int rank;
    Gpu *gpu;
    Team team;
    Team sharers;    // the threads that run the same elements, of which only the first has effects
    int run, runs;   // as in the kernel's NestSchedule
    int group;       // unless zero, this many lanes fold a segment, each alone until its end
    bool looks_back; // each item is one step, whose carry comes from the other items of its row
    Term row;        // its number, in row-major order
    Term part;       // of the row
    LIST(RunningTotal) totals;
} Traversal;

// The part of a team that is in one warp.
static inline Team within_warp(Team team) {
    return team == TEAM_BLOCK ? TEAM_WARP : team;
}

// The elements in one of the team's wide steps.
static inline int64_t wide_length(const Traversal *t) {
    return (int64_t)team_threads(t->team) * t->run * t->runs;
}

static inline bool is_outermost(const Traversal *t) {
    return t->kernel == t->e->root;
}

// ---- totals.c ----

// An uncompensated accumulator, which keeps heads if the sink is segmented.
Accumulator hold_total(Emitter *e, Total initial);

// For a lane in the upper half of a group of 2 * `half` lanes, the total of the lower half's last lane; otherwise none.
Total lower_half(Emitter *e, Total total, int half);

// The inclusive scan of each group of `lanes` lanes, a power of two.
Total scan_warp(Emitter *e, Total total, int lanes);

// The total of each such group, in any order.
Total reduce_warp(Emitter *e, Team team, Total total, int lanes);
Total total_of_lane(Emitter *e, Total total, Term lane);

SharedTotals new_shared_totals(Emitter *e, Total model, int places);
void store_shared_total(Emitter *e, SharedTotals shared, Term place, Total total);
Total load_shared_total(Emitter *e, SharedTotals shared, Term place);

// Has each warp of the block store `own` at `place`. All can read the result on return.
SharedTotals share_among_warps(Emitter *e, Total own, Term place);

// ---- scan.c, sums.c, look_back.c ----

// Replaces each of a thread's `count` runs with what comes before it in its warp's slice, and moves the running total
// past the step. Returns what comes before that slice. A filter's runs are left as they are, for next_place().
Total scan_team(Traversal *t, const RunningTotal *running, Total *runs, int count);

// How many kept elements of the warp's slice precede this one. `count` starts zeroed, and goes on to the next run.
Term next_place(Traversal *t, Term *count, Total own);

// Every thread's total combined, in any order.
Total reduce_team(Traversal *t, Total own);

// Replaces each of a thread's `count` elements with its result in a running sum of floats, and moves `running` on.
void scan_sums(Traversal *t, const RunningTotal *running, Total *elements, int count, int run);

// The next item for a block that looks back.
Term take_next_item(Traversal *t);

// Publishes `own`, the total of this part. Warp k of the block then finds the total of the earlier parts that digit k
// of this part's number stands for.
Total look_back(Traversal *t, const RunningTotal *running, Total own);

// Publishes `own`. Place k of the result has the earlier parts that a set bit k of this part's number stands for.
SharedTotals look_back_by_halves(Traversal *t, const RunningTotal *running, Total own);

// ---- fold.c ----

void start_running_totals(Traversal *t);

// Writes the results of a row, or if the launch has several `blocks` the partials of this one.
void finish_running_totals(Traversal *t, Term block);
void combine_partials(Traversal *t);

// ---- segments.c ----

// How an element lies among the segments.
typedef struct SegmentFlags {
    Term head;   // one starts with it
    Term ending; // the number of the one that ends with it; otherwise negative
} SegmentFlags;

// For a thread's `count` elements, which ascend. `first` is where its warp's slice starts.
SegmentFlags *find_segment_flags(Traversal *t, Term first, const Term *elements, int count);
void fill_empty_segments(Traversal *t);

// The segments of one item, in either phase.
void emit_groups(Traversal *t, Term item);

// ---- span.c, step.c, register_tile.c, cooperative.c, kernel.c ----

// The elements [begin, end) of the current row.
void emit_span(Traversal *t, Term begin, Term end);

// The same for as many from `begin` as a wide step has, or as a row of `size` has left.
void emit_one_step(Traversal *t, Term begin, Term size);

// One step, whose threads repeat the last element if they lie past `end`, where that has a `ref`.
void emit_step(Traversal *t, int run, int runs, Term position, Term end);

void emit_register_tile(Traversal *t, Term item);

// Emits a kernel inside the one being compiled.
void emit_inner(Emitter *e, const Node *node);

// Has a cooperative team's leader run what `emit` emits, while the others wait.
void emit_alone(Emitter *e, const Node *node, void (*emit)(Emitter *, const Node *));

Traversal new_traversal(Gpu *gpu, const Kernel *kernel, Phase phase, Team team);
void store_fold(Traversal *t, Total total, Term place);

// ---- coarsening.c ----

// A copy of the current terms.
Term *own_terms(Emitter *e);

// Takes the result from another element that has run the node, if its operands there are the same.
bool borrow_result(Emitter *e, const Node *node, const Term *other);

// emit_node(), for a node directly in a body.
void emit_direct_node(Emitter *e, const Node *node);

// ---- permute.c, private_copies.c ----

void emit_gpu_permute(Traversal *t, const Node *permute);
void begin_window(Gpu *gpu);
void begin_private_copy(Gpu *gpu);
void merge_private_copy(Gpu *gpu);

// ---- platform.c ----

extern const Platform gpu_platform;

void prepare_platform(Gpu *gpu);

// For the start of a kernel, which may rely on the checks of an earlier one.
void leave_together_if_stopped(Gpu *gpu);

// After a thread has left, what the rest of its team got from it is arbitrary, and must not reach an address.
void leave_if_team_broke(Gpu *gpu);

#endif
