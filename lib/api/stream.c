// A stream calls one function for each chunk and another at the end, and keeps the carries in between.
#include "lib/api/split.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t Cuts[3];

struct plica_stream {
    Arena arena;
    plica_program *program;
    const plica_signature *signature; // of the user's function
    const plica_part *arg_parts, *result_parts;
    const plica_function *chunk, *finish;

    // The lists of a call. Each chunk reads the carries at the end of `args`, and makes new ones at the end of
    // `results`.
    plica_array *args, *results, *wholes;
    int arg_count, chunk_results, carry_count;
    Cuts *cuts;          // by argument: 0, the rows before this chunk, and the rows up to its end
    plica_array *latest; // by argument: what the latest chunk was given
    bool has_begun;
    bool holds_rows; // so the end gives block results too

    plica_future *future;   // of the submitted chunk
    plica_array *delivered; // the caller's results for that chunk
};

static plica_array *old_carries(const plica_stream *stream) {
    return stream->args + stream->arg_count - stream->carry_count;
}

static plica_array *new_carries(const plica_stream *stream) {
    return stream->results + stream->chunk_results - stream->carry_count;
}

// ---- Opening and closing ----

static void start_carries(plica_stream *stream) {
    static const int64_t zeros[PLICA_MAX_RANK];
    const plica_parameter *parameters = plica_function_signature(stream->chunk)->parameters;
    for (int at = 0; at < stream->carry_count; at++) {
        plica_parameter carry = parameters[stream->arg_count - stream->carry_count + at];
        old_carries(stream)[at] = plica_packed(zeros, carry.type, (size_t)carry.rank, zeros);
        new_carries(stream)[at] = (plica_array){.flags = PLICA_ALLOCATE};
    }
}

static const plica_part *keep_parts(Arena *arena, const plica_part *parts, int count) {
    return count ? arena_copy(arena, parts, sizeof *parts * (size_t)count) : NULL;
}

static void make_lists(void *state) {
    plica_stream *stream = state;
    Arena *arena = &stream->arena;
    const plica_signature *own = stream->signature, *chunk = plica_function_signature(stream->chunk);
    stream->arg_parts = keep_parts(arena, stream->arg_parts, own->parameter_count);
    stream->result_parts = keep_parts(arena, stream->result_parts, own->result_count);
    stream->args = NEW_ARRAY(arena, plica_array, stream->arg_count = chunk->parameter_count);
    stream->results = NEW_ARRAY(arena, plica_array, stream->chunk_results = chunk->result_count);
    stream->wholes = NEW_ARRAY(arena, plica_array, own->result_count);
    stream->cuts = NEW_ARRAY(arena, Cuts, own->parameter_count);
    stream->latest = NEW_ARRAY(arena, plica_array, own->parameter_count);
    int blocks = 0;
    for (int at = 0; at < own->result_count; at++)
        blocks += stream->result_parts[at] == PLICA_BLOCK;
    stream->carry_count = chunk->result_count - blocks;
    stream->holds_rows = blocks && plica_function_signature(stream->finish)->result_count == own->result_count;
    start_carries(stream);
}

plica_status plica_stream_open(const plica_function *function, const plica_part *arg_parts,
                               const plica_part *result_parts, plica_stream **opened) {
    if (!opened)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_stream_open: `stream` is NULL");
    plica_stream *stream = *opened = malloc(sizeof *stream);
    if (!stream)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    *stream = (plica_stream){.signature = plica_function_signature(function), arg_parts, result_parts};
    plica_status status = split_program(function, arg_parts, result_parts, NULL, &stream->program);
    stream->chunk = plica_function_at(stream->program, 0);
    stream->finish = plica_function_at(stream->program, 1);
    status = status ? status : arena_try(&stream->arena, make_lists, stream);
    if (status) {
        plica_stream_close(stream);
        *opened = NULL;
    }
    return status;
}

void plica_stream_close(plica_stream *stream) {
    if (!stream)
        return;
    plica_cancel(stream->future);
    plica_stream_wait(stream);
    for (int at = 0; at < stream->carry_count; at++) {
        plica_array_release(&old_carries(stream)[at]);
        plica_array_release(&new_carries(stream)[at]);
    }
    plica_program_free(stream->program);
    arena_free(&stream->arena);
    free(stream);
}

// ---- The lists of a call ----

static plica_status check_lists(const plica_stream *stream, const plica_array *args, int arg_count,
                                const plica_array *results, int result_count) {
    if (!stream || stream->future)
        return error_set(PLICA_ERROR_ARGUMENT, stream ? "a chunk awaits plica_stream_wait()" : "the stream is NULL");
    const plica_signature *own = stream->signature;
    if (arg_count != own->parameter_count || result_count != own->result_count)
        return error_set(PLICA_ERROR_ARGUMENT, "`%s` has %d parameters and %d results, not %d and %d", own->name,
                         own->parameter_count, own->result_count, arg_count, result_count);
    return (arg_count && !args) || (result_count && !results)
               ? error_set(PLICA_ERROR_ARGUMENT, "the list of arguments or of results is NULL")
               : PLICA_OK;
}

static plica_status check_shape(const plica_stream *stream, int at) {
    const plica_array *before = &stream->latest[at], *given = &stream->args[at];
    for (int axis = stream->arg_parts[at] == PLICA_BLOCK; axis < before->rank && given->rank == before->rank; axis++)
        if (given->shape[axis] != before->shape[axis])
            return error_set(PLICA_ERROR_SHAPE, "`%s` had the size %" PRId64 " along axis %d, and now has %" PRId64,
                             stream->signature->parameters[at].name, before->shape[axis], axis, given->shape[axis]);
    return PLICA_OK;
}

// A negative length is left for the call to refuse.
static plica_array cut_after(Cuts cuts, const plica_array *block) {
    cuts[2] = (int64_t)((uint64_t)cuts[1] + (uint64_t)block->shape[0]);
    return PLICA_ARRAY(cuts, 3);
}

static plica_status take_arguments(plica_stream *stream, const plica_array *args, bool empty) {
    static const int64_t rank = 1, ranks = 2;
    plica_array *next = stream->args + stream->signature->parameter_count;
    *next++ = PLICA_SCALAR(&rank);
    *next++ = PLICA_SCALAR(&ranks);
    plica_status status = PLICA_OK;
    for (int at = 0; at < stream->signature->parameter_count && !status; at++) {
        plica_array *arg = memcpy(&stream->args[at], &args[at], sizeof *arg);
        if (stream->arg_parts[at] == PLICA_BLOCK) {
            arg->shape[0] = empty ? 0 : arg->shape[0];
            *next++ = cut_after(stream->cuts[at], arg);
        }
        status = stream->has_begun ? check_shape(stream, at) : PLICA_OK;
    }
    return status;
}

// Swaps the caller's results of one part with those at the start of `list`: once before a call, and once after.
static void swap_results(const plica_stream *stream, plica_part part, plica_array *results, plica_array *list) {
    for (int at = 0; at < stream->signature->result_count; at++)
        if (stream->result_parts[at] == part) {
            plica_array given = results[at];
            results[at] = *list;
            *list++ = given;
        }
}

// ---- Chunks ----

static plica_status begin_chunk(plica_stream *stream, const plica_array *args, int arg_count, plica_array *results,
                                int result_count) {
    plica_status status = check_lists(stream, args, arg_count, results, result_count);
    status = status ? status : take_arguments(stream, args, false);
    if (!status)
        swap_results(stream, PLICA_BLOCK, stream->delivered = results, stream->results);
    return status;
}

// The carries take turns in two sets of memory, so a failed chunk leaves the old ones whole.
static void advance(plica_stream *stream) {
    for (int at = 0; at < stream->carry_count; at++) {
        plica_array spent = stream->has_begun ? old_carries(stream)[at] : (plica_array){.flags = PLICA_ALLOCATE};
        old_carries(stream)[at] = new_carries(stream)[at];
        new_carries(stream)[at] = spent;
    }
    for (int at = 0; at < stream->signature->parameter_count; at++) {
        stream->cuts[at][1] = stream->cuts[at][2];
        stream->latest[at] = stream->args[at];
    }
    stream->has_begun = true;
}

static plica_status end_chunk(plica_stream *stream, plica_status status) {
    swap_results(stream, PLICA_BLOCK, stream->delivered, stream->results);
    stream->future = NULL;
    if (!status)
        advance(stream);
    return status;
}

plica_status plica_stream_push(plica_stream *stream, const plica_array *args, int arg_count, plica_array *results,
                               int result_count) {
    plica_status status = begin_chunk(stream, args, arg_count, results, result_count);
    return status ? status
                  : end_chunk(stream, plica_call(stream->chunk, stream->args, stream->arg_count, stream->results,
                                                 stream->chunk_results));
}

plica_status plica_stream_submit(plica_stream *stream, const plica_array *args, int arg_count, plica_array *results,
                                 int result_count) {
    plica_status status = begin_chunk(stream, args, arg_count, results, result_count);
    if (status)
        return status;
    status = plica_submit(stream->chunk, stream->args, stream->arg_count, stream->results, stream->chunk_results,
                          &stream->future);
    return status ? end_chunk(stream, status) : PLICA_OK;
}

plica_status plica_stream_wait(plica_stream *stream) {
    if (!stream)
        return error_set(PLICA_ERROR_ARGUMENT, "the stream is NULL");
    return stream->future ? end_chunk(stream, plica_wait(stream->future)) : PLICA_OK;
}

plica_status plica_stream_finish(plica_stream *stream, const plica_array *args, int arg_count, plica_array *results,
                                 int result_count) {
    plica_status status = check_lists(stream, args, arg_count, results, result_count);
    status = status ? status : take_arguments(stream, args, true);
    if (status)
        return status;
    if (stream->holds_rows)
        return plica_call(stream->finish, stream->args, stream->arg_count, results, result_count);
    swap_results(stream, PLICA_WHOLE, results, stream->wholes);
    status = plica_call(stream->finish, stream->args, stream->arg_count, stream->wholes,
                        plica_function_signature(stream->finish)->result_count);
    swap_results(stream, PLICA_WHOLE, results, stream->wholes);
    return status;
}

bool plica_stream_holds_rows(const plica_stream *stream) {
    return stream && stream->holds_rows;
}
