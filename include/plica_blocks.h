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
// pushed afterwards. Of a block argument only the type and the shape of a row are read; block results are left alone.
PLICA_API plica_status plica_stream_finish(plica_stream *stream, const plica_array *args, int arg_count,
                                           plica_array *results, int result_count);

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

// Makes `message` this thread's latest error, as when it comes from another rank, and returns `status`.
PLICA_API plica_status plica_set_error(plica_status status, const char *message);

#ifdef __cplusplus
}
#endif

#endif
