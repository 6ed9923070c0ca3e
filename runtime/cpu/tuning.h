// Every threshold and length that the CPU's schedules and launches go by. An engine has its own copy, and tests lower
// the values there so that small programs take the paths of large ones.
//
// A row names the benchmark that the value governs: a workload of `make bench`, a word that selects rows of
// `make sweep`, a row of an untuned suite, or another goal of make.
// Instructions and nanoseconds are those that estimate.c predicts, and nodes are those of a kernel's body.
#ifndef PLICA_CPU_TUNING_H
#define PLICA_CPU_TUNING_H

#include "lib/plan/schedule.h"

// clang-format off
//    name                    value    unit            benchmark

// These decide how floats are grouped, so they are the same on every machine.
#define FIXED_TUNING(X)                                                                                                \
    /* A launch that costs less than this, and has fewer elements than the next, gets no variant of its own. */        \
    X(small_cost,             1500,    "instructions", "bench-calls")                                                  \
    X(small_space,            8192,    "elements",     "bench-calls")                                                  \
    /* A cheaper launch whose inputs are strided in different ways takes the general variant. */                       \
    X(general_cost,           100000,  "instructions", "bench-calls")                                                  \
    /* A kernel is spread if it has fewer elements than this, and each costs more than the next. */                    \
    X(few_elements,           32,      "elements",     "none")                                                         \
    X(spread_cost,            100000,  "instructions", "none")                                                         \
    /* A serial loop is walked if its steps cost this much on average, or the next if their sizes vary. */             \
    X(walked_step_cost,       16000,   "instructions", "floyd_warshall")                                               \
    X(varying_step_cost,      48000,   "instructions", "align")                                                        \
    /* The same for a loop that can be tiled in time. */                                                               \
    X(tiled_step_cost,        3000,    "instructions", "heat")                                                         \
    /* A loop is also walked if its compiled form would spend this much on copies for each step. */                    \
    X(copying_step_cost,      600,     "instructions", "none")                                                         \
    /* A compiled loop launches a step that costs this much. No kernel is spread for the sake of smaller steps. */     \
    X(shared_step_cost,       48000,   "instructions", "align")                                                        \
    /* The cost of packing 100 bytes of a strided input. */                                                            \
    X(packing_cost,           17,      "instructions", "sweep: field")                                                 \
    /* A larger local array leaves the cache if each lane has a copy. */                                               \
    X(large_local,            1 << 14, "elements",     "none")                                                         \
                                                                                                                       \
    /* What a tile should cost at most. */                                                                             \
    X(tile_cost,              8192,    "instructions", "bench-scheduler")                                              \
    /* The largest tile, which stays in cache between the phases of a scan. */                                         \
    X(largest_tile,           32768,   "elements",     "cumsum_f64")                                                   \
    /* While there are this many tiles, those of a chain may cost the next times as much, to pass fewer carries. */    \
    X(plenty_of_tiles,        16,      "tiles",        "cumsum_f64")                                                   \
    /* A permute in a fixed order has no more tiles than this, unless each has many updates. */                        \
    X(queued_tiles,           128,     "tiles",        "cell_list")                                                    \
    X(chained_tile_factor,    6,       "times",        "cumsum_f64")                                                   \
    /* A cheaper scan has just two tiles. */                                                                           \
    X(two_tile_cost,          163840,  "instructions", "cumsum_i32")                                                   \
    /* The least extent of a tile whose elements are far too costly for a full one. */                                 \
    X(heavy_extent,           16,      "elements",     "nbody")                                                        \
    /* The extent of a transpose's tile along the axis that its input is contiguous in. */                             \
    X(cross_extent,           128,     "elements",     "sweep: transpose")                                             \
    /* Where lanes go across rows, a tile has at most this many rows, and takes at least the next of each. */          \
    X(across_rows,            1024,    "rows",         "sweep: column")                                                \
    X(across_depth,           64,      "elements",     "sweep: column")                                                \
    /* If a fold or a scan has this many rows, those no longer than the next are not cut into tiles. */                \
    X(many_rows,              16,      "rows",         "rowsum")                                                       \
    X(whole_row,              1 << 17, "elements",     "rowsum")                                                       \
                                                                                                                       \
    /* Segments longer than this on average are long, and so are all those of rows no longer than the next. */         \
    X(long_segment,           32,      "elements",     "spmv, cg")                                                     \
    X(short_segmented_row,    64,      "elements",     "sweep: mixed")                                                 \
    /* The usual tile of a segmented kernel. With half as much again, it must be within SEGMENT_EXTENT. */             \
    X(segment_extent,         10240,   "elements",     "spmv")                                                         \
    /* The values that are staged at a time. More would push what the body gathers out of the first cache. */          \
    X(staged_batch,           512,     "elements",     "spmv")                                                         \
                                                                                                                       \
    /* A body this small may be written out several times in its loop. */                                              \
    X(tiny_body,              16,      "nodes",        "argmax, sweep: u8")                                            \
    /* A body may fill four registers with each value if it is this small; if it has loops; if it is one chain. */     \
    X(light_body,             24,      "nodes",        "dot, stats")                                                   \
    /* A longer body takes one register for each value, and is compiled only under a mask. */                          \
    X(long_body,              700,     "nodes",        "bench-limits")                                                 \
    /* The vectors along an inner kernel's short axis are written out, if they come to no more than this. */           \
    X(straight_nodes,         800,     "nodes",        "nek")                                                          \
    /* A launch that costs this much has the short sizes of its inner kernels compiled in. */                          \
    X(fixed_extent_cost,      200000,  "instructions", "bench-apps")                                                   \
    /* With this many kernels inside one, each takes a register at a time, which LLVM compiles far sooner. */          \
    X(many_nests,             24,      "kernels",      "contour_integral")                                             \
    X(light_looping_body,     40,      "nodes",        "mandelbrot")                                                   \
    X(light_chain,            128,     "nodes",        "none")                                                         \
    /* A longer chain fills two registers with each value, up to this length. */                                       \
    X(longest_wide_chain,     400,     "nodes",        "none")                                                         \
    /* An ordered fold this small fills four or eight registers with each value. */                                    \
    X(light_ordered_fold,     48,      "nodes",        "mss, sweep: product")                                          \
    /* A body this cheap that branches on its index takes one register at a time, as a stencil does. */                \
    X(light_branching_cost,   32,      "instructions", "sweep: concat")                                                \
                                                                                                                       \
    /* A contraction runs in register tiles if that costs at most this share, with the next for each batch. */         \
    X(contraction_share,      80,      "percent",      "sweep: matmul")                                                \
    X(contraction_setup,      120,     "instructions", "sweep: matmul")                                                \
    /* It packs this many terms at a time, and a float sum other than matmul's takes the next in each run. */          \
    X(block_depth,            256,     "elements",     "sweep: matmul")                                                \
    X(sum_run,                64,      "elements",     "sweep: matmul")                                                \
    /* The totals of its tile take this much for each such run of its depth, but never more than the next. */          \
    X(near_totals_bytes,      1 << 18, "bytes",        "sweep: matmul")                                                \
    X(most_totals_bytes,      1 << 22, "bytes",        "sweep: matmul")                                                \
    /* A tile with sides this long spends little of its time on packing. */                                            \
    X(contracted_side,        384,     "elements",     "sweep: matmul")                                                \
    /* In a fold of rows a shallower one stays as it is, since each lane can then fold a row of its own. */            \
    X(least_row_depth,        12,      "elements",     "kmeans")                                                       \
    /* Its left factor is read in place if the last axis of the depth is this long. */                                 \
    X(least_line,             16,      "elements",     "sweep: matmul")                                                \
    /* Without rows, it takes this many rows of its matrix at a time, if that is as large as the next. */              \
    X(most_streams,           8,       "rows",         "sweep: vector_matmul")                                         \
    X(least_blocked_bytes,    1 << 21, "bytes",        "sweep: vector_matmul")                                         \
    /* With no more elements than this, its depth is split into up to the next many parts. */                          \
    X(split_elements,         1 << 14, "elements",     "sweep: matmul")                                                \
    X(most_parts,             32,      "parts",        "sweep: matmul")                                                \
                                                                                                                       \
    /* A permute in a fixed order has two chunks if it costs this much, and the next for each place. */                \
    X(two_chunk_cost,         16384,   "instructions", "deposit")                                                      \
    X(two_chunk_place_cost,   4,       "instructions", "deposit")                                                      \
    /* It has more chunks while each costs this much, plus the next for each place. */                                 \
    X(chunk_cost,             131072,  "instructions", "deposit")                                                      \
    X(chunk_place_cost,       128,     "instructions", "deposit")                                                      \
    X(most_chunks,            256,     "chunks",       "deposit")

// These change no bit of a result that has been promised not to vary. CORE is the bytes of a core's own cache, and
// SHARED those of the last level.
#define MACHINE_TUNING(X, CORE, SHARED)                                                                                \
    /* Results that outgrow the last cache are streamed past it. */                                                    \
    X(cache_bytes,            SHARED,   "bytes",        "copy")                                                        \
    X(core_cache_bytes,       CORE,     "bytes",        "cumsum_f64, dot")                                             \
    /* How long 1,000 instructions take. It tells the scheduler how many threads a launch can use. */                  \
    X(instruction_time,       300,      "nanoseconds",  "bench-scheduler")                                             \
    /* A serial launch that takes this long may be put off, to run beside others. */                                   \
    X(least_deferred_time,    10000,    "nanoseconds",  "none")                                                        \
    /* One thread scans the front of a chain no longer than this in one piece, and cannot be stopped meanwhile. */     \
    X(longest_front_time,     2000000,  "nanoseconds",  "cumsum_i32")                                                  \
                                                                                                                       \
    /* A straight pipeline runs in strips if its inner arrays take this much, and it would have the next many. */      \
    X(least_buffered_bytes,   CORE,     "bytes",        "sod")                                                         \
    X(fewest_strips,          4,        "strips",       "sod")                                                         \
    /* What a strip's buffers should take. If they would take more than the next, a second axis is cut. */             \
    X(strip_bytes,            CORE / 8, "bytes",        "sod")                                                         \
    X(largest_strip_bytes,    2 * CORE, "bytes",        "hdiff")                                                       \
    /* A strip is at least this many times as wide as the halo that it computes twice. */                              \
    X(strip_halo_ratio,       32,       "times",        "unsharp")                                                     \
    /* The shortest piece that a row is cut into, along the lanes. */                                                  \
    X(shortest_strip_row,     4096,     "elements",     "unsharp")                                                     \
                                                                                                                       \
    /* A loop runs in time tiles if a stage writes this much, or the next if no stage reads a neighbouring row. */     \
    X(least_tiled_bytes,      CORE / 16, "bytes",       "heat")                                                        \
    X(least_tiled_map_bytes,  CORE * 3 / 4, "bytes",    "heat")                                                        \
    /* If a thread's share is near the last, it must have this many rows for each row that a trip reaches.   */         \
    X(least_tiled_rows,       24,       "rows",         "fdtd, wave")                                                  \
    /* What the rows that a sweep has under way may take. */                                                           \
    X(wavefront_bytes,        CORE * 3 / 4, "bytes",    "heat")                                                        \
    /* What a chunk takes of all the arrays, and the next if they have one axis. */                                    \
    X(chunk_bytes,            CORE / 4, "bytes",        "fdtd_2d")                                                     \
    X(line_chunk_bytes,       CORE / 32, "bytes",       "none")                                                        \
    /* Rows are cut into blocks if this many are far more than a chunk, which then has this many. */                   \
    X(block_rows,             16,       "rows",         "heat")                                                        \
    /* A scatter of at most this many elements joins the time tiles of its loop. */                                    \
    X(most_tiled_updates,     128,      "elements",     "wave")                                                        \
    /* A sweep takes this many steps even if only the last cache holds them, and never more than the next. */          \
    X(fewest_skewed_steps,    8,        "steps",        "lattice")                                                     \
    X(most_skewed_steps,      32,       "steps",        "heat")                                                        \
                                                                                                                       \
    /* The fields of a Schedule with these names. */                                                                   \
    X(unguarded_cost,         USUAL_UNGUARDED_COST, "instructions", "blackscholes")                                    \
    X(unrolled_nodes,         USUAL_UNROLLED_NODES, "nodes",        "sweep: short")                                    \
    /* How far ahead of the lanes an input is prefetched. */                                                           \
    X(prefetch_distance,      1024,     "elements",     "dot, stats")                                                  \
    /* The same beside the gathers of a sparse product, whose array a longer distance would evict. */                  \
    X(sparse_prefetch_distance, 128,    "elements",     "spmv")                                                        \
    /* The usual distance is halved, at most twice, until all inputs together are fetched no more than this ahead. */  \
    X(prefetched_bytes,       8192,     "bytes",        "dot")                                                         \
    /* Scattered elements of an array this large are prefetched. */                                                    \
    X(distant_bytes,          4 * CORE, "bytes",        "sweep: gather")                                               \
    /* A contraction's block of packed columns. */                                                                     \
    X(panel_bytes,            CORE / 3, "bytes",        "sweep: matmul")                                               \
    /* The arrays of one loop that may be transposed in registers. */                                                  \
    X(most_squares,           8,        "arrays",       "sweep: transpose")                                            \
    /* A filter of at most this many fields can keep the next of each on the stack. */                                 \
    X(most_buffered_fields,   8,        "fields",       "filter")                                                      \
    X(filter_buffer,          2048,     "elements",     "filter")                                                      \
    /* A staged body this cheap runs a little past its tile, to be spared masked vectors. */                           \
    X(overrun_cost,           64,       "instructions", "spmv")                                                        \
    /* Where most segments are empty, this many are tested for that at once. */                                        \
    X(empty_run,              32,       "segments",     "sweep: empty")                                                \
    /* A chain this long is split into two loops, if no more values than the next cross between them. */               \
    X(least_split_chain,      48,       "half-products", "blackscholes")                                               \
    X(most_crossing,          6,        "values",       "blackscholes")                                                \
    /* What each of those loops takes in turn. */                                                                      \
    X(fission_batch,          8,        "vectors",      "blackscholes")                                                \
    /* A scan takes stretches if its operator's cost for each field, times its lanes' halvings, is this much. */       \
    X(least_stretched_cost,   40,       "instructions", "lexer")                                                       \
    /* What a batch of those stretches may hold. */                                                                    \
    X(stretched_bytes,        4096,     "bytes",        "lexer")                                                       \
                                                                                                                       \
    /* The updates that a permute queues on the stack. */                                                              \
    X(update_buffer,          512,      "updates",      "histogram, deposit")                                          \
    /* An update this small, over all its fields, is written out several times. */                                     \
    X(small_update,           8,        "nodes",        "histogram")                                                   \
    /* An element this costly repays a trip through another core's queue, and one of the next an atomic update. */     \
    X(queued_element_cost,    10,       "instructions", "sweep: scatter")                                              \
    X(atomic_element_cost,    60,       "instructions", "sweep: permute")                                              \
    /* This many threads gain by atomic updates of a target that is as large as the next. */                           \
    X(many_threads,           12,       "threads",      "sweep: permute")                                              \
    X(uncontended_bytes,      CORE / 4, "bytes",        "sweep: permute")                                              \
    /* Two threads gain by each owning a part of a target this large, and the next gain from uncontended_bytes. */     \
    X(owned_bytes,            2 * CORE, "bytes",        "sweep: scatter")                                              \
    X(many_owners,            4,        "threads",      "sweep: scatter")                                              \
    /* The copies of a target, or the queues, that each thread has under way at once. */                               \
    X(pending_update_bytes,   CORE / 4, "bytes",        "deposit")                                                     \
    /* A target no larger than this is copied by the thread that will update it. */                                    \
    X(near_target_bytes,      2 * CORE, "bytes",        "sweep: permute")
// clang-format on

#define TUNING_FIELD(name, ...) int64_t name;
typedef struct Tuning {
    FIXED_TUNING(TUNING_FIELD)
    MACHINE_TUNING(TUNING_FIELD, 0, 0)
} Tuning;
#undef TUNING_FIELD

Tuning tuning_for_this_machine(void);

#endif
