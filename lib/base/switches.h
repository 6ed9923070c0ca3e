// Every optional pass and shortcut has a switch. PLICA_DISABLE turns any of them off, which shows what one gains and
// whether it causes a fault. A program gives the same answers with any of them off, but for the order of its roundings.
#ifndef PLICA_BASE_SWITCHES_H
#define PLICA_BASE_SWITCHES_H

#include "plica.h"

#include <stdatomic.h>
#include <stdio.h>

// Whether a switch can change how a fold or a scan of floats is grouped, and so the last bits of its result.
typedef enum SwitchEffect { KEEPS_BITS, MAY_CHANGE_BITS } SwitchEffect;

//    constant  name  effect  purpose
// clang-format off
#define SWITCHES(X)                                                                                                    \
    /* Passes */                                                                                                       \
    X(HOIST, "hoist", MAY_CHANGE_BITS, "takes array work out of the loops and lambdas that it does not depend on")     \
    X(HOIST_LAZILY, "hoist_lazily", MAY_CHANGE_BITS, "also hoists work under a branch, or on only some indices")       \
    X(MEMOISE, "memoise", MAY_CHANGE_BITS, "has a serial loop do invariant work under a branch only once")             \
    X(RESIZE_IN_PLACE, "resize_in_place", MAY_CHANGE_BITS, "has a loop append and slice without copying")              \
    X(DELAY_UPDATES, "delay_updates", MAY_CHANGE_BITS, "reads an array's old elements before updating it")             \
    X(FLATTEN_ROWS, "flatten_rows", MAY_CHANGE_BITS, "makes one map of a map of rows, so that it can fuse")            \
    X(SPLIT_RECORDS, "split_records", MAY_CHANGE_BITS, "stores small arrays by member, so that their map can fuse")    \
    X(FUSE_PRODUCERS, "fuse_producers", MAY_CHANGE_BITS, "computes a map's elements where they are read")              \
    X(FUSE_ROW_FOLDS, "fuse_row_folds", MAY_CHANGE_BITS, "moves a fold of rows inside the map that reads it")          \
    X(FUSE_FILTERS, "fuse_filters", MAY_CHANGE_BITS, "uses a filter's elements without storing them")                  \
    X(FUSE_SIBLINGS, "fuse_siblings", MAY_CHANGE_BITS, "makes one kernel of several over the same index space")        \
    X(UPDATES_TO_MAPS, "updates_to_maps", MAY_CHANGE_BITS, "makes a map of an update that would copy its target")      \
    X(IN_PLACE_UPDATES, "in_place_updates", MAY_CHANGE_BITS, "has an update of a slice compute its values in place")   \
    X(EXPOSE_CONTRACTIONS, "expose_contractions", MAY_CHANGE_BITS, "joins nested kernels that share their reads")      \
    X(COMPILE_LOOPS, "compile_loops", MAY_CHANGE_BITS, "compiles a serial loop that stands between kernels")           \
    X(COMPILE_NESTS, "compile_nests", MAY_CHANGE_BITS, "compiles a serial loop of small array statements whole")       \
    X(SUBSTITUTE_INDUCTIONS, "substitute_inductions", MAY_CHANGE_BITS, "finds a running index from the loop's counter") \
    X(PROMOTE_ELEMENTS, "promote_elements", MAY_CHANGE_BITS, "keeps an element that a loop updates in a scalar")       \
    X(SPLIT_LOOPS, "split_loops", MAY_CHANGE_BITS, "cuts a loop where it changes an element that every trip reads")    \
    X(FORWARD_STORES, "forward_stores", MAY_CHANGE_BITS, "carries what a recurrence has just written in scalars")      \
    X(INTERCHANGE, "interchange", MAY_CHANGE_BITS, "runs a recurrence along rows with the rows as the outer loop")     \
    X(SINK_LOOPS, "sink_loops", MAY_CHANGE_BITS, "puts a loop of elementwise statements inside their kernel")          \
    X(SINK_INTO_ROWS, "sink_into_rows", MAY_CHANGE_BITS, "takes each row through a loop of shuffles by itself")        \
    X(DISTRIBUTE_LOOPS, "distribute_loops", MAY_CHANGE_BITS, "computes the terms of a serial loop ahead, in lanes")    \
    X(PEEL_FOLDS, "peel_folds", MAY_CHANGE_BITS, "has a fold take what a recurrence has just written last")            \
    X(STAGE_ROWS, "stage_rows", MAY_CHANGE_BITS, "copies the rows that a recurrence reads into local arrays")          \
    X(PARALLEL_LOOPS, "parallel_loops", MAY_CHANGE_BITS, "makes a kernel of a loop whose trips are independent")       \
    X(HOIST_EXITS, "hoist_exits", MAY_CHANGE_BITS, "tests for a loop's `break` before the trip that would take it")    \
    X(UNROLL, "unroll", MAY_CHANGE_BITS, "writes out a short counted loop inside a kernel")                            \
    X(SCALARISE, "scalarise", MAY_CHANGE_BITS, "holds the small arrays inside a kernel as scalars")                    \
    X(SLIDE_WINDOWS, "slide_windows", MAY_CHANGE_BITS, "has the folds of sliding windows share their work")            \
    X(SEPARATE_WINDOWS, "separate_windows", MAY_CHANGE_BITS, "folds a window of two axes along each in turn")          \
    X(DOUBLE_WINDOWS, "double_windows", MAY_CHANGE_BITS, "builds short windows from their halves, in the cache")       \
    X(PARTIAL_SORTS, "partial_sorts", MAY_CHANGE_BITS, "sorts only the places that are read")                          \
    X(JOINED_SORTS, "joined_sorts", MAY_CHANGE_BITS, "sorts two arrays together without concatenating them")           \
    X(CARRYING_SORTS, "carrying_sorts", MAY_CHANGE_BITS, "moves values with their keys, instead of gathering them") \
    X(SORTING_NETWORKS, "sorting_networks", MAY_CHANGE_BITS, "makes a network of a short sort inside a kernel")        \
                                                                                                                       \
    /* Calls */                                                                                                        \
    X(REPEAT, "repeat", KEEPS_BITS, "skips the checks and choices of a call that has the last call's layout")          \
    X(REUSE_INPUTS, "reuse_inputs", MAY_CHANGE_BITS, "stores a kernel's result over an input that has just died")      \
    X(PATCH_ARGUMENTS, "patch_arguments", MAY_CHANGE_BITS, "sets the faces of an argument where it lies, if asked")    \
    X(DEFER, "defer", KEEPS_BITS, "runs independent serial launches side by side")                                     \
    X(SHARE_STEPS, "share_steps", MAY_CHANGE_BITS, "launches a large step of a compiled nest on every core")           \
    X(THREAD_TRIAL, "thread_trial", KEEPS_BITS, "times a short launch on one thread and on all, and keeps the best")   \
                                                                                                                       \
    /* Stages */                                                                                                       \
    X(COUNT_LOOPS, "count_loops", MAY_CHANGE_BITS, "makes a `for` of a `while` that only counts")                      \
    X(FUSE_UPDATES, "fuse_updates", MAY_CHANGE_BITS, "makes one kernel of updates in place and their siblings")        \
    X(STRIPS, "strips", KEEPS_BITS, "runs a straight pipeline a strip at a time, through buffers in the cache")        \
    X(TIME_TILES, "time_tiles", KEEPS_BITS, "runs several trips of a loop of stencils in one sweep of memory")         \
                                                                                                                       \
    /* The schedule of a CPU's kernel */ \
    X(JOIN_AXES, "join_axes", MAY_CHANGE_BITS, "runs neighbouring axes as one where the strides allow") \
    X(CHOOSE_LANES, "choose_lanes", MAY_CHANGE_BITS, "puts the lanes elsewhere than along the last axis") \
    X(LOCKSTEP, "lockstep", MAY_CHANGE_BITS, "lets lanes share a loop that makes its local arrays anew in each trip")  \
    X(PACK, "pack", MAY_CHANGE_BITS, "copies strided inputs into packed arrays first") \
    X(SPREAD, "spread", MAY_CHANGE_BITS, "runs a few large elements one by one, each on every core") \
    X(CONTRACT, "contract", MAY_CHANGE_BITS, "runs inner folds that share their reads in register tiles, over panels") \
    X(GENERAL_VARIANT, "general_variant", MAY_CHANGE_BITS, "runs every mixture of odd strides by the same code")       \
    X(FIX_STRIDES, "fix_strides", MAY_CHANGE_BITS, "compiles unit and short strides in") \
    X(FIX_SIZES, "fix_sizes", MAY_CHANGE_BITS, "compiles the lengths of short rows and loops in") \
    X(STRAIGHT_VECTORS, "straight_vectors", MAY_CHANGE_BITS, "writes out the vectors of a short inner kernel")         \
    X(MASK_LONG_BODIES, "mask_long_bodies", MAY_CHANGE_BITS, "compiles a long body only once, under a mask")           \
    X(WIDE_LOOPS, "wide_loops", MAY_CHANGE_BITS, "takes several vectors in each trip of a loop") \
    X(FISSION, "fission", KEEPS_BITS, "splits one long chain of operations into two loops")                            \
    X(TRANSPOSE, "transpose", KEEPS_BITS, "loads and stores the rows that lanes go across in squares") \
    X(REGISTER_TABLES, "register_tables", KEEPS_BITS, "holds a short array that lanes look up in registers") \
    X(PREFETCH, "prefetch", KEEPS_BITS, "fetches inputs and scattered elements ahead of their use") \
    X(STREAM, "stream", KEEPS_BITS, "stores large results past the caches") \
    X(SWEEP_BACKWARDS, "sweep_backwards", KEEPS_BITS, "runs every other sweep from the end that is still in cache") \
    X(PAIR_TILES, "pair_tiles", MAY_CHANGE_BITS, "cuts a short scan in two, so that no thread waits for a carry") \
    X(STRETCHES, "stretches", MAY_CHANGE_BITS, "gives each lane of a costly scan a stretch of neighbours") \
    X(WHOLE_ROW_SUMS, "whole_row_sums", KEEPS_BITS, "spares whole rows their carries, and short ones compensation") \
    X(SELECT, "select", MAY_CHANGE_BITS, "keeps a winner in each lane for an operator that picks an operand") \
    X(EARLY_EXIT, "early_exit", KEEPS_BITS, "stops a fold once its result is settled")                                 \
    X(CROSS_SEGMENTS, "cross_segments", MAY_CHANGE_BITS, "runs full vectors across the ends of segments") \
    X(BUFFER_FILTERS, "buffer_filters", KEEPS_BITS, "puts off a filter's stores") \
    X(BUFFER_UPDATES, "buffer_updates", KEEPS_BITS, "queues a permute's computed updates on the stack") \
    X(STORE_WINNERS, "store_winners", KEEPS_BITS, "has a permute that picks an operand leave the old one alone")       \
    X(TALLY, "tally", KEEPS_BITS, "counts into a few bins by adding bits")                                                                               \
                                                                                                                       \
    /* Scalar code in lanes */                                                                                         \
    X(INTERIOR, "interior", MAY_CHANGE_BITS, "drops bounds checks and borders where they can change nothing")          \
    X(CUT_LOOPS, "cut_loops", MAY_CHANGE_BITS, "cuts a loop where a branch on its index changes sides")                \
    X(SHIFT_NEIGHBOURS, "shift_neighbours", MAY_CHANGE_BITS, "shuffles an element's neighbours out of whole vectors")  \
    X(SPLICE_BORDERS, "splice_borders", MAY_CHANGE_BITS, "shuffles in the one element that lies across a border")      \
    X(BORDER_LOADS, "border_loads", KEEPS_BITS, "loads a vector that crosses a border without a gather")               \
    X(SPECULATE, "speculate", KEEPS_BITS, "tests whether a vector's indices are linear before it gathers")             \
    X(FLOAT_INDICES, "float_indices", KEEPS_BITS, "checks an index that is made from a float by one comparison")       \
    X(NARROW_INDICES, "narrow_indices", KEEPS_BITS, "divides and converts small i64s in 32 bits")                      \
    X(SHARE_OFFSETS, "share_offsets", KEEPS_BITS, "gathers an element's neighbours by the element's own offsets")      \
    X(NEAR_REMAINDERS, "near_remainders", KEEPS_BITS, "subtracts for a remainder that is at most one turn out")        \
    X(SHORT_ROWS, "short_rows", KEEPS_BITS, "loads and stores adjacent short rows as whole vectors")                   \
    X(IF_CONVERSION, "if_conversion", KEEPS_BITS, "runs a cheap, harmless branch in all lanes")                        \
    X(LOOP_MASKS, "loop_masks", KEEPS_BITS, "keeps a mask for each register in a loop that lanes leave apart")         \
    X(QUIET_EXTREMES, "quiet_extremes", KEEPS_BITS, "folds by the native min and max, and looks for NaNs apart")       \
    X(SHARE_NANS, "share_nans", KEEPS_BITS, "looks once for the NaNs of a minimum and a maximum of one value")         \
    X(MULTIPLIER_SUMS, "multiplier_sums", KEEPS_BITS, "adds on the multipliers while min and max fill the adders")     \
                                                                                                                       \
    /* The schedule of a GPU's kernel, which also takes spread, fix_strides, fix_sizes and prefetch */ \
    X(GPU_SPLIT_NESTS, "gpu_split_nests", MAY_CHANGE_BITS, "gives the independent fields of a serial loop their own loop") \
    X(GPU_SHARED_TOTALS, "gpu_shared_totals", MAY_CHANGE_BITS, "has a loop's trips add into an array of integers at once") \
    X(GPU_COOPERATE, "gpu_cooperate", MAY_CHANGE_BITS, "gives each element a team, which shares the kernels inside") \
    X(GPU_REGISTER_TILES, "gpu_register_tiles", MAY_CHANGE_BITS, "gives each thread rows and columns that share loads") \
    X(GPU_SPLIT_FOLDS, "gpu_split_folds", MAY_CHANGE_BITS, "splits the fold of a few register tiles among many warps") \
    X(GPU_LIBRARY_PRODUCTS, "gpu_library_products", MAY_CHANGE_BITS, "has cuBLAS do a large matrix product") \
    X(GPU_BOXED_SCALARS, "gpu_boxed_scalars", KEEPS_BITS, "keeps totals that only kernels need on the device") \
    X(GPU_FETCH_PAGES, "gpu_fetch_pages", KEEPS_BITS, "fetches a page of an array where the host reads an element") \
    X(GPU_GRAPHS, "gpu_graphs", KEEPS_BITS, "replays the launches that a loop repeats as a CUDA graph") \
    X(GPU_ROW_TEAMS, "gpu_row_teams", MAY_CHANGE_BITS, "gives the short rows of an inner kernel a part of the team each") \
    X(GPU_SEGMENT_GROUPS, "gpu_segment_groups", MAY_CHANGE_BITS, "folds each segment with a group of lanes") \
    X(GPU_TARGET_WINDOWS, "gpu_target_windows", MAY_CHANGE_BITS, "updates a large target a cacheful at a time") \
    X(GPU_PRIVATE_COPIES, "gpu_private_copies", MAY_CHANGE_BITS, "updates a small target in each block's own copy") \
    X(GPU_WIDE_STEPS, "gpu_wide_steps", MAY_CHANGE_BITS, "gives each thread several elements at a time") \
    X(GPU_ALIGNED_ACCESS, "gpu_aligned_access", KEEPS_BITS, "moves aligned neighbours in one load or store") \
    X(GPU_STACK_ARRAYS, "gpu_stack_arrays", KEEPS_BITS, "keeps small local arrays in registers or on the stack") \
    X(GPU_SHARED_ARRAYS, "gpu_shared_arrays", KEEPS_BITS, "keeps local arrays in shared memory") \
    // clang-format on

#define SWITCH_CONSTANT(constant, ...) SWITCH_##constant,
typedef enum Switch { SWITCHES(SWITCH_CONSTANT) SWITCH_COUNT } Switch;
#undef SWITCH_CONSTANT

typedef struct SwitchRow {
    const char *name;
    SwitchEffect effect;
    const char *purpose;
} SwitchRow;

extern const SwitchRow switch_rows[SWITCH_COUNT];

// Bit s stands for the Switch s.
__extension__ typedef unsigned __int128 SwitchSet;
_Static_assert(SWITCH_COUNT <= 128, "a SwitchSet has a bit for each switch");

// The switches of one exported function, which its passes, its plan and its kernels all share.
typedef struct Switches {
    SwitchSet disabled;
    atomic_int uses[SWITCH_COUNT]; // added to by any thread that compiles or calls the function
} Switches;

// Counting stops here, so that threads which call one function do not go on writing to the same cache line.
enum { MOST_COUNTED_USES = 1000 };

static inline bool is_enabled(const Switches *switches, Switch which) {
    return !(switches->disabled >> which & 1);
}

static inline int switch_uses(const Switches *switches, Switch which) {
    return atomic_load_explicit(&switches->uses[which], memory_order_relaxed);
}

// Returns whether the switch is enabled, and if so counts a use. It is therefore asked last, once all else allows the
// optimisation.
static inline bool take_switch(Switches *switches, Switch which) {
    if (!is_enabled(switches, which))
        return false;
    // Relaxed: the counts guard no data.
    if (switch_uses(switches, which) < MOST_COUNTED_USES)
        atomic_fetch_add_explicit(&switches->uses[which], 1, memory_order_relaxed);
    return true;
}

// The switches that have been used.
SwitchSet taken_switches(const Switches *switches);

// Reads names that commas separate, or "all". `names` may be NULL. An unknown name is PLICA_ERROR_ARGUMENT.
plica_status parse_switches(const char *names, SwitchSet *set);

// The names, as parse_switches() reads them.
void print_switches(FILE *out, SwitchSet set);

#endif
