// A march is one team's way along the rows of one kernel; lib/opt/grid.h describes items, steps and runs.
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
    View *private_copy;   // of the permute's target; may be NULL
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

// What a FOLD, SCAN or COMPACT keeps from one step to the next.
typedef struct Tally {
    const Node *sink;
    bool ordered; // the whole team has the combination so far; otherwise each thread has that of its own elements
    Variable *running;
    int first_word; // in a link
} Tally;

typedef struct March {
    Sweep s;
    Gpu *gpu;
    Team team;
    Team sharers; // the threads that run the same elements, of which only the first has effects
    int run, runs;
    bool linked;    // each item is one step, whose carry comes from the other items of its row
    Term row, part; // the row's number is row-major
    LIST(Tally) tallies;
} March;

static inline Term flag_of(Piece piece, int flag) {
    return piece.terms[piece.width + flag];
}

// ---- pieces.c ----

Piece new_piece(Emitter *e, const Node *sink, const Term *values, Term present, Term head);
Piece no_piece(Emitter *e, const Node *sink);
Piece seed_piece(Emitter *e, const Node *sink);
Piece only_if(Emitter *e, Term condition, Piece piece);
Piece join(Emitter *e, Piece left, Piece right);

Variable *piece_variables(Emitter *e, Piece initial);
Piece get_piece(Emitter *e, const Node *sink, const Variable *variables);
void set_piece(Emitter *e, const Variable *variables, Piece piece);

// The inclusive scan of the first `lanes` lanes, a power of two; all lanes in any order; and one lane's piece.
Piece scan_warp(Emitter *e, Piece piece, int lanes);
Piece reduce_warp(Emitter *e, Piece piece);
Piece piece_of_lane(Emitter *e, Piece piece, Term lane);

// ---- scan.c, links.c ----

// Replaces each of a thread's `count` runs with what comes before it in its warp's stretch, and moves the tally past
// the step. Returns what comes before that stretch. A filter's runs are left as they are, for next_place().
Piece scan_team(March *m, const Tally *tally, Piece *runs, int count);

// How many kept elements of the warp's stretch precede this one. `count` starts zeroed, and goes on to the next run.
Term next_place(March *m, Term *count, Piece own);

// Every thread's piece combined, in any order.
Piece reduce_team(March *m, Piece own);

// What warp k of the block finds: the parts before this one that digit k of its number stands for.
Piece look_back(March *m, const Tally *tally, Piece own);

// ---- fold.c ----

void start_tallies(March *m);

// Writes the results of a row, or if the launch has several `blocks` the partials of this one.
void finish_tallies(March *m, Term block);
void combine_partials(March *m);

// ---- segments.c ----

typedef struct Segment {
    Term number, begin, end;
} Segment;

// The one that has `element`. For the first, the lanes' elements ascend; for the second, it is not before `earlier`.
Segment first_segment(March *m, Term element);
Segment next_segment(March *m, Term element, Segment earlier);
void fill_empty_segments(March *m);

// ---- step.c, kernel.c ----

// The elements [begin, end) of the current row.
void emit_span(March *m, Term begin, Term end);

March new_march(Gpu *gpu, const Kernel *kernel, Phase phase, Team team);
void store_fold(March *m, Piece total, Term place);

// ---- permute.c ----

void emit_gpu_permute(March *m, const Node *permute);
void begin_private_copy(Gpu *gpu);
void merge_private_copy(Gpu *gpu);

// ---- platform.c, heapsort.c ----

extern const Platform gpu_platform;

void prepare_platform(Gpu *gpu);

// For the start of a kernel, which may rely on the checks of an earlier one.
void leave_together_if_stopped(Gpu *gpu);

// After a thread has left, what the rest of its team got from it is arbitrary, and must not reach an address.
void leave_if_bereft(Gpu *gpu);

void sort_on_thread(Emitter *e, const Node *sort);

// An unsigned integer that sorts as `value` should.
Term sort_key(Emitter *e, Term value);

// ---- radix.c ----

void emit_sort_phase(Emitter *e, Routine routine, Phase phase);

#endif
