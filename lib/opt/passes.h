// The passes between a front end and a plan. Each runs within arena_try(), and returns the function that replaces its
// argument. Those that say so return NULL instead if they find nothing to do.
#ifndef PLICA_OPT_PASSES_H
#define PLICA_OPT_PASSES_H

#include "lib/ir/ir.h"

// Drops, in place, the nodes and fields that no result and no CHECK needs.
Function *prune(Arena *arena, Function *function);

// Whether some WHILE only counts, which the next pass makes a FOR of.
bool has_counting_while(const Function *function);
Function *count_loops(Arena *arena, Function *function);

// Has a short WHILE in a kernel test for its `break` before the trip, and take the last trip after the loop; or NULL.
Function *hoist_exits(Arena *arena, Function *function);

// Takes array work out of the loops and kernels that it does not depend on, by one level; or NULL.
Function *hoist_invariants(Arena *arena, Function *function);

// The same without probes and tables, which could cost a function in blocks another pass over its data.
Function *hoist_for_blocks(Arena *arena, Function *function);

// Has a serial loop do the invariant work under its branches only once; or NULL.
Function *memoise_invariants(Arena *arena, Function *function);

// Has a loop append to its state, and slice it, without copying it; or NULL.
Function *resize_in_place(Arena *arena, Function *function);

// Moves reads of an array's old value ahead of its update, in place; or NULL.
Function *delay_updates(Arena *arena, Function *function);

// Makes one map of a map whose elements are the rows that another makes; or NULL.
Function *flatten_rows(Arena *arena, Function *function);

// Has a map of small arrays store one array for each of their members; or NULL.
Function *split_records(Arena *arena, Function *function);

// Makes a map of an update to a box of an array, where the array would otherwise be written twice.
Function *turn_updates_into_maps(Arena *arena, Function *function);

// The same for blocks, which gain nothing by keeping the updates that are patches.
Function *turn_patches_too_into_maps(Arena *arena, Function *function);

// Has an update compute its own values from its target, where that can be done in place.
Function *update_in_place(Arena *arena, Function *function);

// Computes a producer's elements where they are read, unless that would repeat real work.
Function *fuse_producers(Arena *arena, Function *function);

// Does what fuse_producers() does, and also moves a fold of rows inside the one map that reads it. It comes last, when
// the fold's own reads are plain to see.
Function *fuse_row_folds(Arena *arena, Function *function);

// Folds, maps or filters a filter's elements where they stand, if nothing else needs them.
Function *fuse_filters(Arena *arena, Function *function);

// Makes one kernel of several over the same index space.
Function *fuse_siblings(Arena *arena, Function *function);

// The same where some of them update boxes in place. It comes late, since other passes know only an update by itself.
Function *fuse_sibling_updates(Arena *arena, Function *function);

// Folds a sliding window of two axes along one and then the other; or NULL.
Function *separate_windows(Arena *arena, Function *function);

// Has the folds of sliding windows share their work; or NULL.
Function *slide_windows(Arena *arena, Function *function);

// Tells each sort which of its places are read, and spares it a concatenation. Only a CPU's sorts take either.
bool has_sorts(const Function *function);
Function *narrow_sorts(Arena *arena, Function *function);

// Has a sort move the arrays that its positions would only gather.
Function *carry_with_sorts(Arena *arena, Function *function);

// Whether some permute adds up f32s, which widen_sums() has it do in f64.
bool has_narrow_sums(const Function *function);

// Chooses by the sizes whether to widen the whole target, or only the places that are met.
Function *widen_sums(Arena *arena, Function *function);

// Always widens the whole target, and so makes no branch.
Function *widen_whole_sums(Arena *arena, Function *function);

// Whether the function is for a CPU, and has kernels that the next pass might change.
bool may_hide_contractions(const Function *function);

// Joins or parts nested kernels, where one kernel then has all the rows and columns of a contraction.
Function *expose_contractions(Arena *arena, Function *function);

// Makes one kernel of a loop nest that takes each element through steps of its own; or NULL.
Function *sink_loops(Arena *arena, Function *function);

// Keeps an element that every trip of a loop updates in a scalar.
Function *promote_elements(Arena *arena, Function *function);

// Puts a loop of maps that each shuffle every row by itself inside a kernel over the rows.
Function *sink_into_rows(Arena *arena, Function *function);

// Computes from a loop's counter each i64 to which every trip adds the same amount.
Function *substitute_inductions(Arena *arena, Function *function);

// Cuts a loop after the one trip that may change an element which all its trips read.
Function *split_loops(Arena *arena, Function *function);

// Carries the elements that a recurrence has just written in scalars.
Function *forward_stores(Arena *arena, Function *function);

// Makes one kernel of a recurrence along independent rows, whose elements are the rows.
Function *interchange_loops(Arena *arena, Function *function);

// Has the elements of a kernel copy the rows of inputs along which they run a recurrence.
Function *stage_rows(Arena *arena, Function *function);

// Puts serial loops into kernels, so that they are compiled.
Function *compile_loops(Arena *arena, Function *function);

// The same, but independent trips become the elements of a kernel. On a CPU, loops of array statements are compiled
// too, if their steps turn out to be small.
Function *compile_nests(Arena *arena, Function *function);

// Has a compiled serial loop compute in lanes, a block at a time, what does not depend on its state; or NULL. For a GPU
// it comes before loops are compiled, so that the whole card can do that work.
Function *distribute_loops(Arena *arena, Function *function);

// Has a fold in a compiled serial loop take the elements that the last few trips wrote as scalars; or NULL.
Function *peel_folds(Arena *arena, Function *function);

// Whether nest_records() would change anything.
bool maps_records(const Function *function);

// Makes the short, constant last axes of a map into a kernel inside it.
Function *nest_records(Arena *arena, Function *function);

// Whether some kernel holds a kernel, a loop or an array that is small and of constant size.
bool has_small_arrays(const Function *function);

// Writes out the short kernels and loops inside kernels, and holds their small arrays as scalars.
Function *scalarise(Arena *arena, Function *function);

// For a GPU: gives the fields of a serial loop whose trips are independent a loop of their own; or NULL.
Function *split_nests(Arena *arena, Function *function);

// For a GPU: lets the trips of a loop add into an array of integers at once; or NULL.
Function *share_totals(Arena *arena, Function *function);

// For a GPU: has a scan down a few long columns work on transposed copies. Returns NULL if there is none.
Function *turn_columns(Arena *arena, Function *function);

// For a GPU: has a loop of one light stencil take two steps in a kernel. Returns NULL if there is none.
Function *pair_sweeps(Arena *arena, Function *function);

// For a GPU: keeps there the totals that only later kernels need, each in an array of one element.
Function *box_scalars(Arena *arena, Function *function);

// Whether some operator is `on_trial`.
bool awaits_trials(const Function *function);

// Has each operator that is `on_trial` tried on a few of its operands, before its kernel. Each block has its own
// trials, so they are added once a function has been split.
Function *add_trials(Arena *arena, Function *function);

// Takes the second way at each branch that is marked `unless_in_blocks`.
Function *choose_for_blocks(Arena *arena, Function *function);

// Copies an array inside a kernel wherever a step would otherwise take over memory that is not its own.
Function *copy_locals(Arena *arena, Function *function);

// The same for a function that will be split and then optimised again, which marks no STORE as `in_place`.
Function *copy_locals_for_blocks(Arena *arena, Function *function);

// Gives the nodes in each kernel, and their commuting operands, a canonical order, in place.
Function *order_kernels(Arena *arena, Function *function);

// Runs all the passes in order.
Function *optimise(Arena *arena, Function *function);

// Optimises a function that is to be split into blocks, whose sizes are not those of the whole. `function` has been
// through optimise(), and is only read. Unless it `widens_sums`, that is left to the function for one block.
Function *optimise_for_blocks(Arena *arena, const Function *function, bool widens_sums);

#endif
