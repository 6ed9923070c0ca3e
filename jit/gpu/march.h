// A march is one team's way along the rows of one kernel; lib/plan/grid.h describes items, steps and runs.
//
// Either the outermost kernel has the team, or else it has one element at a time and the kernels directly inside it
// do. Any other kernel runs on one thread, as plain loops.
#ifndef PLICA_GPU_MARCH_H
#define PLICA_GPU_MARCH_H

#include "jit/gpu/threads.h"
#include "jit/skeleton/accumulator.h"
#include "jit/skeleton/interior.h"

typedef struct Gpu {
    Emitter e;
    LLVMValueRef grid;
    Team inner;           // that is free for the next kernel inside
    Variable ticks;       // trips of loops, for polling
    Variable shared_used; // bytes of the team's shared memory
    View **private_copy;  // of the permute's target, by field; may be NULL
} Gpu;

#define GRID_INTEGER(gpu, member) load_integer(&(gpu)->e, (gpu)->grid, offsetof(Grid, member))
#define GRID_POINTER(gpu, member) load_pointer(&(gpu)->e, (gpu)->grid, offsetof(Grid, member))

// Totals in the block's shared memory. A term that is the same constant in all of them has no row.
typedef struct Board {
    Total model;
    View **rows;
} Board;

// What a FOLD, SCAN or COMPACT keeps from one step to the next.
typedef struct Tally {
    const Node *sink;
    bool ordered; // the whole team has the combination so far; otherwise each thread has that of its own elements
    Accumulator running;
    int first_word; // in a link
} Tally;

typedef struct March {
    Emitter *e;
    const Kernel *kernel;
    Phase phase;
    int rank;
    Gpu *gpu;
    Team team;
    Team sharers; // the threads that run the same elements, of which only the first has effects
    int run, runs;
    int group;      // unless zero, this many lanes fold a segment, each alone until its end
    bool linked;    // each item is one step, whose carry comes from the other items of its row
    Term row, part; // the row's number is row-major
    LIST(Tally) tallies;
} March;

// The part of a team that is in one warp.
static inline Team within_warp(Team team) {
    return team == TEAM_BLOCK ? TEAM_WARP : team;
}

// The elements in one of the team's wide steps.
static inline int64_t wide_length(const March *m) {
    return (int64_t)team_threads(m->team) * m->run * m->runs;
}

static inline bool is_outermost(const March *m) {
    return m->kernel == m->e->root;
}

// ---- totals.c ----

// An uncompensated accumulator, which keeps heads if the sink is segmented.
Accumulator hold_total(Emitter *e, Total initial);

// For a lane in the upper half of a group of 2 * `half` lanes, the total of the lower half's last lane; otherwise none.
Total lower_half(Emitter *e, Total total, int half);

// The inclusive scan of each group of `lanes` lanes, a power of two; each such group, in any order; and one lane's
// total.
Total scan_warp(Emitter *e, Total total, int lanes);
Total reduce_warp(Emitter *e, Team team, Total total, int lanes);
Total total_of_lane(Emitter *e, Total total, Term lane);

Board new_board(Emitter *e, Total model, int places);
void write_board(Emitter *e, Board board, Term place, Total total);
Total read_board(Emitter *e, Board board, Term place);

// A new board with a place for each warp of the block, which all can read on return.
Board post_for_warp(Emitter *e, Total own, Term place);

// ---- scan.c, sums.c, links.c ----

// Replaces each of a thread's `count` runs with what comes before it in its warp's stretch, and moves the tally past
// the step. Returns what comes before that stretch. A filter's runs are left as they are, for next_place().
Total scan_team(March *m, const Tally *tally, Total *runs, int count);

// How many kept elements of the warp's stretch precede this one. `count` starts zeroed, and goes on to the next run.
Term next_place(March *m, Term *count, Total own);

// Every thread's total combined, in any order.
Total reduce_team(March *m, Total own);

// Replaces each of a thread's `count` elements with its result, in a scan that sums floats, and moves the tally on.
void scan_sums(March *m, const Tally *tally, Total *elements, int count, int run);

// The next item for a block whose items are linked.
Term take_linked_item(March *m);

// Both publish `own`, the total of this part. By the first, warp k of the block finds the earlier parts that digit k of
// this one's number stands for. By the second, place k of the board has those that bit k stands for, if it is set.
Total look_back(March *m, const Tally *tally, Total own);
Board look_back_by_halves(March *m, const Tally *tally, Total own);

// ---- fold.c ----

void start_tallies(March *m);

// Writes the results of a row, or if the launch has several `blocks` the partials of this one.
void finish_tallies(March *m, Term block);
void combine_partials(March *m);

// ---- segments.c ----

// How an element lies among the segments.
typedef struct Border {
    Term head;   // one starts with it
    Term ending; // the number of the one that ends with it; otherwise negative
} Border;

// For a thread's `count` elements, which ascend. `first` is where its warp's stretch starts.
Border *find_borders(March *m, Term first, const Term *elements, int count);
void fill_empty_segments(March *m);

// The segments of one item, in either phase.
void emit_groups(March *m, Term item);

// ---- span.c, step.c, patch.c, lending.c, kernel.c ----

// The elements [begin, end) of the current row.
void emit_span(March *m, Term begin, Term end);

// The same for as many from `begin` as a wide step has, or as a row of `size` has left.
void emit_one_step(March *m, Term begin, Term size);

// One step, whose threads repeat the last element if they lie past `end`, where that has a `ref`.
void emit_step(March *m, int run, int runs, Term position, Term end);

void emit_patch(March *m, Term item);

// Emits a kernel inside the one being compiled.
void emit_inner(Emitter *e, const Node *node);

March new_march(Gpu *gpu, const Kernel *kernel, Phase phase, Team team);
void store_fold(March *m, Total total, Term place);

// ---- copies.c ----

// A copy of the current terms.
Term *own_terms(Emitter *e);

// Takes the result from another element that has run the node, if its operands there are the same.
bool borrow_result(Emitter *e, const Node *node, const Term *other);

// emit_node(), for a node directly in a body.
void emit_direct_node(Emitter *e, const Node *node);

// ---- permute.c ----

void emit_gpu_permute(March *m, const Node *permute);
void begin_private_copy(Gpu *gpu);
void merge_private_copy(Gpu *gpu);

// ---- platform.c ----

extern const Platform gpu_platform;

void prepare_platform(Gpu *gpu);

// For the start of a kernel, which may rely on the checks of an earlier one.
void leave_together_if_stopped(Gpu *gpu);

// After a thread has left, what the rest of its team got from it is arbitrary, and must not reach an address.
void leave_if_bereft(Gpu *gpu);

#endif
