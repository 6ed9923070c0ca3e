// A march is one team's way along the rows of one kernel; lib/plan/grid.h describes items, steps and runs.
//
// Either the outermost kernel has the team, or else it has one element at a time and the kernels directly inside it
// do. Any other kernel runs on one thread, as the CPU's sweep without lanes.
#ifndef PLICA_GPU_MARCH_H
#define PLICA_GPU_MARCH_H

#include "jit/cpu/sweep.h"
#include "jit/gpu/threads.h"

typedef struct Gpu {
    Cpu cpu;
    LLVMValueRef grid;
    Team inner;           // that is free for the next kernel inside
    Variable ticks;       // trips of loops, for polling
    Variable shared_used; // bytes of the team's shared memory
    View **private_copy;  // of the permute's target, by field; may be NULL
} Gpu;

#define GRID_INTEGER(gpu, member) load_integer(&(gpu)->cpu.e, (gpu)->grid, offsetof(Grid, member))
#define GRID_POINTER(gpu, member) load_pointer(&(gpu)->cpu.e, (gpu)->grid, offsetof(Grid, member))

// The combination of some neighbouring elements, or of none: the values, and then these two flags.
enum { PRESENT, HEAD, FLAGS }; // HEAD: a segment starts among them, and the values are of the last such
typedef struct Piece {
    const Node *sink;
    int width;
    Term *terms;
} Piece;

// Pieces in the block's shared memory. A term that is the same constant in all of them has no row.
typedef struct Board {
    Piece model;
    View **rows;
} Board;

// A piece in variables, to which any number of others can be joined.
typedef struct Running {
    const Node *sink;
    Variable *high;
    Variable *low; // for each field that sums floats, what the rounding of `high` has lost
} Running;

// What a FOLD, SCAN or COMPACT keeps from one step to the next.
typedef struct Tally {
    const Node *sink;
    bool ordered; // the whole team has the combination so far; otherwise each thread has that of its own elements
    Running running;
    int first_word; // in a link
} Tally;

typedef struct March {
    Sweep s;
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

static inline Term flag_of(Piece piece, int flag) {
    return piece.terms[piece.width + flag];
}

// ---- pieces.c ----

Piece new_piece(Emitter *e, const Node *sink, const Term *values, Term present, Term head);
Piece no_piece(Emitter *e, const Node *sink);
Piece seed_piece(Emitter *e, const Node *sink);
Piece only_if(Emitter *e, Term condition, Piece piece);
Piece choose_piece(Emitter *e, Term condition, Piece yes, Piece no);

// Whether join() applies the operator, and does not just take one side.
Term pieces_meet(Emitter *e, Piece left, Piece right);
Piece join(Emitter *e, Piece left, Piece right);

Variable *piece_variables(Emitter *e, Piece initial);
Piece get_piece(Emitter *e, const Node *sink, const Variable *variables);
void set_piece(Emitter *e, const Variable *variables, Piece piece);

// For a lane in the upper half of a group of 2 * `half` lanes, the piece of the lower half's last lane; otherwise none.
Piece lower_half(Emitter *e, Piece piece, int half);

// The inclusive scan of each group of `lanes` lanes, a power of two; each such group, in any order; and one lane's
// piece.
Piece scan_warp(Emitter *e, Piece piece, int lanes);
Piece reduce_warp(Emitter *e, Team team, Piece piece, int lanes);
Piece piece_of_lane(Emitter *e, Piece piece, Term lane);

Board new_board(Emitter *e, Piece model, int places);
void write_board(Emitter *e, Board board, Term place, Piece piece);
Piece read_board(Emitter *e, Board board, Term place);

// A new board with a place for each warp of the block, which all can read on return.
Board post_for_warp(Emitter *e, Piece own, Term place);

// ---- totals.c ----

// Whether that field is a sum of floats that can be kept in two parts.
bool has_two_parts(const Node *sink, int field);

Running start_running(Emitter *e, Piece initial);
Piece running_total(Emitter *e, Running running);
void add_to_running(Emitter *e, Running running, Piece next);

// What the total would be after add_to_running().
Piece running_with(Emitter *e, Running running, Piece next);

// ---- scan.c, sums.c, links.c ----

// Replaces each of a thread's `count` runs with what comes before it in its warp's stretch, and moves the tally past
// the step. Returns what comes before that stretch. A filter's runs are left as they are, for next_place().
Piece scan_team(March *m, const Tally *tally, Piece *runs, int count);

// How many kept elements of the warp's stretch precede this one. `count` starts zeroed, and goes on to the next run.
Term next_place(March *m, Term *count, Piece own);

// Every thread's piece combined, in any order.
Piece reduce_team(March *m, Piece own);

// Replaces each of a thread's `count` elements with its result, in a scan that sums floats, and moves the tally on.
void scan_sums(March *m, const Tally *tally, Piece *elements, int count, int run);

// The next item for a block whose items are linked.
Term take_linked_item(March *m);

// Both publish `own`, the total of this part. By the first, warp k of the block finds the earlier parts that digit k of
// this one's number stands for. By the second, place k of the board has those that bit k stands for, if it is set.
Piece look_back(March *m, const Tally *tally, Piece own);
Board look_back_by_halves(March *m, const Tally *tally, Piece own);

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

// find_inside(), along any axis.
Inside inside_along(March *m, int axis, Term begin, Term end);

// For Platform.emit_skeleton.
void emit_inner(Emitter *e, const Node *node);

March new_march(Gpu *gpu, const Kernel *kernel, Phase phase, Team team);
void store_fold(March *m, Piece total, Term place);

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
