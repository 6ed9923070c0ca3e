// Arrays that are too large for one machine's memory, taken in blocks of rows along their outermost axis.
//
// A stream takes the blocks one after another. plica_mpi.h takes them side by side, one on each rank, and is built on
// plica_split() below. The program is an ordinary one: it sees the indices and sizes of the whole array. One that
// cannot run in blocks is refused with PLICA_ERROR_COMPILE and its source line. docs/distributed.md says which can.
#ifndef PLICA_BLOCKS_H
#define PLICA_BLOCKS_H

#include "plica.h"

#ifdef __cplusplus
extern "C" {
#endif

// How much of an argument or result a call is given.
typedef enum plica_part {
    PLICA_WHOLE, // all of it, and the same for every block
    PLICA_BLOCK, // any number of consecutive rows, or none
    PLICA_GRID,  // a box, cut along as many of the first axes as the ranks' grid has; not for streams
} plica_part;

// ---- Streams ----

// Carries folds, scans and permutes from chunk to chunk. One thread at a time may use it.
typedef struct plica_stream plica_stream;

// Takes a part for each flattened parameter and result. `function`'s program must outlive the stream.
// After an error `*stream` is NULL.
PLICA_API plica_status plica_stream_open(const plica_function *function, const plica_part *arg_parts,
                                         const plica_part *result_parts, plica_stream **stream);

// The parts that suit `function`'s results: PLICA_BLOCK for those that it makes row by row from `arg_parts`.
PLICA_API plica_status plica_stream_parts(const plica_function *function, const plica_part *arg_parts,
                                          plica_part *result_parts);

// Takes the next chunk of each block argument, and gives the next of each block result. The lists are those of
// plica_call(); whole results are left alone. After an error the stream and the arguments are as they were, so the
// chunk may be tried again.
PLICA_API plica_status plica_stream_push(plica_stream *stream, const plica_array *args, int arg_count,
                                         plica_array *results, int result_count);

// Starts plica_stream_push() in the background, so that the caller can fill the next chunk in other memory.
// The arguments' elements and `results` must last until plica_stream_wait(), which must be the next call on the stream.
PLICA_API plica_status plica_stream_submit(plica_stream *stream, const plica_array *args, int arg_count,
                                           plica_array *results, int result_count);

// Waits for the submitted chunk, if there is one, and returns its status.
PLICA_API plica_status plica_stream_wait(plica_stream *stream);

// Gives the whole results for the rows pushed so far, and makes the checks that depend on all of them. More may be
// pushed afterwards. Of a block argument only the type and the shape of a row are read. Block results are left alone,
// unless the stream holds rows back.
PLICA_API plica_status plica_stream_finish(plica_stream *stream, const plica_array *args, int arg_count,
                                           plica_array *results, int result_count);

// Whether a stencil makes the stream hold back the last rows of its block results. Each of those then takes its length
// from the call, as if it were declared with `_`, and plica_stream_finish() gives the rows that are left.
PLICA_API bool plica_stream_holds_rows(const plica_stream *stream);

// Cancels any submitted chunk, and frees the stream. NULL is ignored.
PLICA_API void plica_stream_close(plica_stream *stream);

// ---- Blocks side by side, for those who bring their own means of passing messages ----

// What passes between the ranks. Every rank makes the same calls in the same order, as it would a bound step's.
// `cuts` is an i64 array with an entry more than there are ranks: rank r holds the rows from cuts[r] up to cuts[r + 1].
typedef struct plica_exchange {
    // (distance, values...) -> the values of the rank that is `distance` before this one; zeros if there is none.
    plica_callback *shift;

    // (values...) -> the values of the last rank. A final one with no values says that no rank can still fail.
    plica_callback *broadcast;

    // (rows) -> the cuts of an array of which this rank holds that many rows.
    plica_callback *measure;

    // (cuts, block) -> the whole array.
    plica_callback *join;

    // (reach, wraps, cuts, block, cuts, block, ...) -> nothing, and then () -> a halo for each block: the `reach` rows
    // before it, and the `reach` rows after. Rows beyond the array's ends count round them if `wraps`, or go unread.
    plica_callback *send_edges, *receive_halos;

    // (cuts, keep, row, fields...), all but the first of one shape, sends each kept element of `row` and `fields` to
    // the rank that holds that row -> how many this rank will get; and then () -> those, (row, fields...), in order.
    plica_callback *send_updates, *receive_updates;

    void *user;

    // The rest may be NULL. A function that needs one is then refused, except that without ghosts it has an array
    // whole.

    // (cuts, low, high, low, high, ..., block) -> the box of the array from low[rank] up to high[rank] along each axis
    // in turn, and all of any later axes.
    plica_callback *fetch_box;

    // (cuts, low, high, ..., box) undoes that, for boxes that have each element once -> the block.
    plica_callback *return_box;

    // (starts), with an entry more than there are ranks -> how many elements this rank will get; and then
    // (vectors...), of which each rank r is sent the elements from starts[r] up to starts[r + 1] -> those, in order.
    plica_callback *count_runs, *trade_runs;

    // Ghosts are the rows of other ranks that a kernel comes to. Each such kernel is a `site`, numbered from 0, with a
    // list for each of some cuts.
    //
    // (site, lasts, positions...) empties the lists, unless `lasts` and the arguments at those positions, and all
    // shapes, cuts and scalars, are as they were when the lists were made.
    plica_callback *forget_ghosts;

    // (site, the kernel's cuts, cuts...) -> (whether the lists are complete for these, `want`, a `list` for each
    // `cuts`). `want` is the u64 address of an int64_t (int64_t list, int64_t row), which any thread may call. It gives
    // the row's place in the list, in rising order, or else notes the row and gives -1.
    plica_callback *recall_ghosts;

    // (site, is_chained, any i64) adds the noted rows to the lists -> whether to look for more. That is so if any rank
    // has failed to note a row, or if `is_chained` has noted any.
    plica_callback *settle_ghosts;

    // (site) -> (whether to use windows; and for each list its length, how many of this rank's rows others list, and
    // how many runs of consecutive rows it has).
    plica_callback *count_ghosts;

    // (list, number, as_window, block, axes), where that many axes count as one -> the ghosts in order, or a window:
    // the whole array, of which only they and the block are read. The step sets the result's `data`, to memory that
    // lasts until it is next called with that site and number.
    plica_callback *fetch_ghosts;

    // (list, takes_notes) -> (the rows of this rank that others list, in order; for each run, its first row, its end
    // and its place in the list; notes, size). The step sets the `data` of those four, to memory on the side that their
    // flags give, which lasts as the list does.
    // A GPU cannot call `want`. So it searches the runs, and if `takes_notes`, `notes` is the i64 address there of
    // 1 + `size` zeroed i64s, where `size` is a power of two. To note a row, a kernel puts 1 more than it in any of
    // them, and in the first only if it has found no room in the others.
    plica_callback *lend_list;

    // (list, returns, fields...), with a row for each that others list -> the fields with a row for each ghost; or if
    // it `returns`, the other way round.
    plica_callback *trade_ghosts;

    // For PLICA_GRID: how many axes the grid has, and two steps with a value for each of those axes in turn. Along
    // each axis, a later block must have a higher rank.
    intptr_t grid_axes;

    // (this block's sizes...) -> (where it begins..., the whole array's sizes..., the largest block's...).
    plica_callback *place_block;

    // (block, reach..., wraps..., is_hollow) -> the block with a rim of `reach` places on each side. Those beyond the
    // array's ends count round them if `wraps`, or go unread. If `is_hollow`, so do all over twice `reach` inside it.
    plica_callback *add_rim;

    // (reach, wraps, cuts, faces) -> a halo, as above. `faces` has room for `reach` rows twice: the block's first rows
    // begin it, and its last rows end it. On a grid the number of an axis stands for `cuts`, and the rows are places
    // along that. Without this step there are no deep halos, and a GPU's blocks go to the host whole for each halo.
    plica_callback *trade_faces;

    // If this is not 0, a GPU's blocks, boxes, faces, fields and values may stay on the device, and are then marked
    // PLICA_ON_DEVICE, as the step's results are. Its kernels have ended when the step is called. A `shift` need not
    // zero them. plica_split() then also makes the GPU's context current on its thread, if that has none.
    intptr_t takes_device_memory;

    // (i64s...) -> a vector of those of each rank in turn. Without this step, `join` does that more slowly.
    plica_callback *gather;
} plica_exchange;

// Makes a program whose first export runs `function` on a block. After the parameters of `function` it takes two i64s,
// the caller's rank and the number of ranks, and then cuts for each block argument and each block result. A result's
// cuts are a wish, which counts only if they end at its length and no argument settles the matter.
// Export 1 + k copies an array of the type and rank of result k. With it a rank can save an argument that a result lies
// over, and put that back when it hears that another rank has failed.
// `function`'s program must outlive the new one. After an error `*program` is NULL.
PLICA_API plica_status plica_split(const plica_function *function, const plica_part *arg_parts,
                                   const plica_part *result_parts, const plica_exchange *exchange,
                                   plica_program **program);

// A call from C or C++ also passes the size of the exchange. The function above reads no further than `user`.
PLICA_API plica_status plica_split_sized(size_t size, const plica_function *function, const plica_part *arg_parts,
                                         const plica_part *result_parts, const plica_exchange *exchange,
                                         plica_program **program);
#define plica_split(...) plica_split_sized(sizeof(plica_exchange), __VA_ARGS__)

// For a step that takes the memory of `function`'s GPU. The first makes `room`, which is zeroed at first, hold at least
// `bytes` there, and may lose what it held; see plica_array_release(). The second copies between arrays of one type and
// shape, with any strides and on either side, and returns when that is done.
PLICA_API plica_status plica_device_reserve(const plica_function *function, int64_t bytes, plica_array *room);
PLICA_API plica_status plica_device_copy(const plica_function *function, const plica_array *from,
                                         const plica_array *to);

// Makes `message` this thread's latest error, as when it comes from another rank, and returns `status`.
PLICA_API plica_status plica_set_error(plica_status status, const char *message);

#ifdef __cplusplus
}
#endif

#endif
