// Every threshold and length that a GPU's schedules and launches go by. An engine has its own copy, and tests lower the
// values there so that small programs take the paths of large ones.
//
// A row names a benchmark of `make bench-gpu` that the value governs. Nodes are those of a kernel's body. Most of these
// decide how floats are grouped, so none follows the card, but for those of a permute, whose order is free.
#ifndef PLICA_CUDA_TUNING_H
#define PLICA_CUDA_TUNING_H

#include <stdint.h>

// clang-format off
//    name                    value    unit        benchmark
#define GPU_TUNING(X)                                                                                                  \
    /* A card is well used with this many threads, and the next is enough for any card twice over. */                 \
    X(plenty_of_threads,      1 << 16, "threads",  "row_sums, gram")                                                   \
    X(most_busy_threads,      1 << 19, "threads",  "sum")                                                              \
    /* A row gets a warp from this length. Past the next it gets a block, unless there are rows for every warp. */    \
    X(warp_row,               32,      "elements", "row_sums")                                                         \
    X(block_row,              1024,    "elements", "softmax")                                                          \
    /* Threads each scan a column of their own if there are this many columns. */                                     \
    X(many_columns,           1024,    "columns",  "column_scans")                                                     \
    /* The most that one thread folds where more could share the work, and the most partials that a row leaves. */    \
    X(longest_serial_fold,    1 << 16, "elements", "vecmat")                                                           \
    X(most_partials,          1 << 13, "partials", "sum")                                                              \
    /* A thread that leaves a partial by itself folds this many elements first, if that leaves plenty of threads. */  \
    X(elements_per_partial,   128,     "elements", "batch_norm")                                                       \
    /* A fold of at most this many elements has one team, and so needs no second launch. */                           \
    X(longest_lone_fold,      4096,    "elements", "large_solve")                                                      \
    /* A serial loop has the loads of this many trips in flight, or fewer if all threads would exceed the next. */    \
    X(trips_in_flight,        32,      "trips",    "both_in_loops")                                                    \
    X(all_trips_in_flight,    1 << 18, "trips",    "both_in_loops")                                                    \
    /* A loop of array statements becomes one kernel if it has this many independent trips. */                        \
    X(least_parallel_trips,   32,      "trips",    "columns_in_turn")                                                  \
    /* In dependent instructions: a launch; the host's wait for one; a read; the barriers round a warp's statement. */ \
    X(launch_time,            800,     "instructions", "factored")                                                     \
    X(wait_time,              3200,    "instructions", "factored")                                                     \
    X(access_time,            20,      "instructions", "factored")                                                     \
    X(barrier_time,           15,      "instructions", "factored")                                                     \
    /* What the card copies in the time of one such instruction, and how often a needless copy must repay that. */     \
    X(copying_rate,           512,     "elements", "factored")                                                         \
    X(copy_repayments,        32,      "times",    "factored")                                                         \
    /* A loop's launches make a graph from this many, up to the next, once they have come the next many times. */      \
    X(least_graph_launches,   4,       "launches", "conjugate_gradient")                                               \
    X(graph_launches,         24,      "launches", "conjugate_gradient")                                               \
    X(graph_sightings,        3,       "times",    "conjugate_gradient")                                               \
    /* The partials that each thread loads before it combines them. */                                                \
    X(partials_in_flight,     4,       "partials", "sum")                                                              \
    /* In the time of a launch, a thread gets through this much of an inner kernel, and a team through the next. */   \
    X(spread_thread_work,     1 << 9,  "elements", "softmax")                                                          \
    X(spread_team_work,       1 << 16, "elements", "softmax")                                                          \
                                                                                                                       \
    /* All the copies of a body in one step, in which a library function counts as the next. */                       \
    X(step_nodes,             1024,    "nodes",    "blackscholes")                                                     \
    X(library_nodes,          10,      "nodes",    "blackscholes")                                                     \
    /* The same for a kernel inside a cooperative one, and for the loop of a register tile. */                        \
    X(inner_step_nodes,       256,     "nodes",    "layer_norm")                                                       \
    X(tile_loop_nodes,        2048,    "nodes",    "convolved")                                                        \
    /* The runs that each thread of a map or a fold has in a step. */                                                 \
    X(runs_in_flight,         4,       "runs",     "map")                                                              \
    /* A thread's share of a step: in a warp; alone, among plenty; and alone among few, or in an inner kernel. */     \
    X(warp_step,              16,      "elements", "row_scans")                                                        \
    X(crowded_thread_step,    8,       "elements", "row_sums")                                                         \
    X(longest_thread_step,    32,      "elements", "column_scans")                                                     \
    /* A thread's share of a scan's step, halved if it has checks. The registers that it may fill; for segments. */   \
    X(scan_step,              64,      "elements", "cumsum")                                                           \
    X(scan_step_bytes,        512,     "bytes",    "recurrence")                                                       \
    X(segment_step_bytes,     128,     "bytes",    "spmv")                                                             \
    /* How far ahead of itself a block of a long scan prefetches. */                                                  \
    X(prefetch_bytes,         2 << 20, "bytes",    "cumsum")                                                           \
    /* The registers that leave room for two blocks of a scan or a product on each multiprocessor. */                 \
    X(shared_registers,       128,     "registers", "cumsum, product")                                                 \
    /* A cooperative team takes items until each thread has had this much. One with library calls takes the next. */  \
    X(work_per_thread,        16,      "elements", "softmax")                                                          \
    X(heavy_items,            4,       "items",    "blackscholes")                                                     \
                                                                                                                       \
    /* The local arrays of an element that a quarter of a warp runs, or one thread in shared memory. */               \
    X(small_local_bytes,      1024,    "bytes",    "medians")                                                          \
    /* Local arrays are on the stack if none is larger than this, and all fit in the next. */                         \
    X(stack_slot_bytes,       128,     "bytes",    "turned")                                                           \
    X(stack_bytes,            2048,    "bytes",    "turned")                                                           \
    /* Sizes and strides up to this are compiled in, and so are inner rows of whole warps up to the next. */          \
    X(longest_fixed_size,     16,      "elements", "kmeans")                                                           \
    X(longest_fixed_row,      4096,    "elements", "layer_norm")                                                       \
                                                                                                                       \
    /* The cells of a thread's register tile: in matmul; with another fold; in a transpose; in a stencil. */          \
    X(matmul_cells,           64,      "cells",    "product")                                                          \
    X(product_cells,          32,      "cells",    "distances")                                                        \
    X(transpose_cells,        16,      "cells",    "transposed")                                                       \
    X(stencil_cells,          8,       "cells",    "heat, laplacian")                                                  \
    /* The registers for a tile's totals, and for one column of them; the most rows that it has. */                   \
    X(tile_bytes,             256,     "bytes",    "product")                                                          \
    X(tile_column_bytes,      32,      "bytes",    "distances")                                                        \
    X(tile_rows,              8,       "rows",     "product")                                                          \
    /* The lanes of a warp that lie along the last axis of a transpose, whose stride exceeds the next. */             \
    X(transpose_lanes,        8,       "lanes",    "transposed")                                                       \
    X(near_stride,            2,       "elements", "symmetric")                                                        \
    /* A tile's fold is split into parts that are multiples of this, and at most the next of them. */                 \
    X(split_part,             64,      "elements", "gram")                                                             \
    X(most_split_parts,       256,     "parts",    "gram")                                                             \
                                                                                                                       \
    /* cuBLAS takes a product with no side shorter than this, and the next many terms in all. */                      \
    X(library_side,           32,      "elements", "gram, batched")                                                    \
    X(library_work,           1 << 27, "terms",    "product")                                                          \
    /* It needs this many totals at a time to fill a card. */                                                         \
    X(library_elements,       1 << 20, "elements", "gram")                                                             \
                                                                                                                       \
    /* Segments get groups of lanes from this many elements, and from the next many segments. */                      \
    X(least_grouped_elements, 1 << 20, "elements", "spmv")                                                             \
    X(least_grouped_segments, 1 << 11, "segments", "spmv")                                                             \
    /* What each lane of a group has of an average segment. */                                                        \
    X(group_lane_work,        4,       "elements", "spmv")                                                             \
    /* The registers that each lane may fill, if its elements are light. */                                            \
    X(group_registers,        32,      "registers", "spmv")                                                            \
    /* A group may take this many steps, and one more for each of the next in the row, as a scan would. */            \
    X(least_group_steps,      32,      "steps",    "spmv")                                                             \
    X(elements_per_scan_step, 1 << 16, "elements", "spmv")                                                             \
                                                                                                                       \
    /* Blocks keep private copies of a permute's target if each place gets this many updates. */                      \
    X(updates_per_place,      1024,    "updates",  "histogram")                                                        \
    /* The same for copies that need locks. A block has as many of those as fit in the next, up to one for each warp. */ \
    X(updates_per_lock,       64,      "updates",  "least_by_key")                                                     \
    X(locked_copy_bytes,      32768,   "bytes",    "least_by_key")                                                     \
    /* A target of more than this many 4,096ths of the card's cache goes in windows, of at most the next many. */     \
    X(cached_target_share,    2450,    "4,096ths", "deposited")                                                        \
    X(window_share,           1750,    "4,096ths", "deposited")                                                        \
    /* Each place must have this many updates for that. */                                                            \
    X(updates_per_window_place, 2,     "updates",  "deposited")                                                        \
    /* A sort of this many wide integers first finds the bytes that they all share. */                                \
    X(least_probed_keys,      1 << 16, "keys",     "order_of_cells")                                                   \
    /* The blocks that count a sort's digits. */                                                                      \
    X(most_sort_parts,        1024,    "parts",    "sort")                                                             \
    /* A copy between host and device that is this large has a stream of its own. */                                  \
    X(least_staged_bytes,     1 << 20, "bytes",    "stages")
// clang-format on

#define GPU_TUNING_FIELD(name, ...) int64_t name;
typedef struct GpuTuning {
    GPU_TUNING(GPU_TUNING_FIELD)
} GpuTuning;
#undef GPU_TUNING_FIELD

#define GPU_TUNING_VALUE(name, value, ...) .name = (value),
static inline GpuTuning default_gpu_tuning(void) {
    return (GpuTuning){GPU_TUNING(GPU_TUNING_VALUE)};
}
#undef GPU_TUNING_VALUE

#endif
