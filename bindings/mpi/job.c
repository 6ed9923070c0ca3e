// A call begins with the ranks telling each other their block lengths, runs the split function, and ends with their
// agreeing on its status.
#include "bindings/mpi/exchange.h"

#include "lib/base/numbers.h"

#include <stdlib.h>

struct plica_mpi_job {
    Post post;
    plica_program *program;
    const plica_signature *signature; // of the user's function
    plica_part *parts;                // of its arguments, and then its results
    plica_array *args;                // for the split function
    int block_count;

    int64_t rank, ranks;
    int64_t *reports; // by rank: a fingerprint of what must be the same on all, and then the length of each block
    int64_t *cuts;    // by block
};

static int part_count(const plica_mpi_job *job) {
    return job->signature->parameter_count + job->signature->result_count;
}

static int64_t *report_of(const plica_mpi_job *job, int64_t rank) {
    return job->reports + rank * (1 + job->block_count);
}

static int64_t *cuts_of(const plica_mpi_job *job, int block) {
    return job->cuts + block * (job->ranks + 1);
}

// ---- Opening and closing ----

static plica_status make_lists(plica_mpi_job *job, const plica_part *arg_parts, const plica_part *result_parts) {
    int count = job->signature->parameter_count;
    job->rank = job->post.link.rank;
    job->ranks = job->post.link.ranks;
    job->parts = calloc((size_t)part_count(job) + 1, sizeof *job->parts);
    for (int at = 0; job->parts && at < part_count(job); at++)
        job->block_count += (job->parts[at] = at < count ? arg_parts[at] : result_parts[at - count]) == PLICA_BLOCK;
    job->args = calloc((size_t)count + 2 + (size_t)job->block_count, sizeof *job->args);
    job->reports = calloc((size_t)job->ranks * (size_t)(1 + job->block_count), sizeof *job->reports);
    job->cuts = calloc((size_t)(job->ranks + 1) * (size_t)(1 + job->block_count), sizeof *job->cuts);
    return job->parts && job->args && job->reports && job->cuts ? PLICA_OK : out_of_room();
}

static void add_block_arguments(plica_mpi_job *job) {
    plica_array *next = job->args + job->signature->parameter_count;
    *next++ = PLICA_SCALAR(&job->rank);
    *next++ = PLICA_SCALAR(&job->ranks);
    for (int block = 0; block < job->block_count; block++)
        *next++ = PLICA_ARRAY(cuts_of(job, block), job->ranks + 1);
}

static plica_status prepare(plica_mpi_job *job, const plica_function *function, const plica_part *arg_parts,
                            const plica_part *result_parts) {
    plica_exchange exchange = {shift_values,  broadcast_values, measure_rows,    join_rows, send_edges,
                               receive_halos, send_updates,     receive_updates, &job->post};
    job->signature = plica_function_signature(function);
    plica_status status = plica_split(function, arg_parts, result_parts, &exchange, &job->program);
    status = status ? status : make_lists(job, arg_parts, result_parts);
    if (!status)
        add_block_arguments(job);
    return status;
}

// Ranks that differ here would wait for messages that never come.
static plica_status check_same_job(const plica_mpi_job *job) {
    uint64_t own = (uint64_t)part_count(job), least;
    for (const char *letter = job->signature->name; *letter; letter++)
        own = mix(own, (uint64_t)*letter);
    for (int at = 0; at < part_count(job); at++)
        own = mix(own, job->parts[at]);
    MPI_Allreduce(&own, &least, 1, MPI_UINT64_T, MPI_MIN, job->post.link.comm);
    return own == least ? PLICA_OK
                        : plica_set_error(PLICA_ERROR_ARGUMENT, "the ranks differ in their function or its parts");
}

static plica_status open_job(plica_mpi_job *job, const plica_function *function, MPI_Comm comm,
                             const plica_part *arg_parts, const plica_part *result_parts) {
    plica_status status = link_open(&job->post.link, comm);
    status = share_status(comm, status ? status : prepare(job, function, arg_parts, result_parts));
    return status ? status : share_status(comm, check_same_job(job));
}

plica_status plica_mpi_open(const plica_function *function, MPI_Comm comm, const plica_part *arg_parts,
                            const plica_part *result_parts, plica_mpi_job **opened) {
    if (opened)
        *opened = NULL;
    plica_status status = check_ready(comm, opened);
    if (status)
        return status;
    plica_mpi_job *job = calloc(1, sizeof *job);
    if ((status = share_status(comm, job ? PLICA_OK : out_of_room())))
        free(job);
    else if ((status = open_job(job, function, comm, arg_parts, result_parts)))
        plica_mpi_close(job);
    else
        *opened = job;
    return status;
}

void plica_mpi_close(plica_mpi_job *job) {
    if (!job)
        return;
    plica_program_free(job->program);
    link_close(&job->post.link);
    void *owned[] = {job->post.outgoing.data,
                     job->post.incoming.data,
                     job->post.tallies.data,
                     job->parts,
                     job->args,
                     job->reports,
                     job->cuts,
                     job};
    for (size_t at = 0; at < sizeof owned / sizeof *owned; at++)
        free(owned[at]);
}

// ---- Calls ----

static plica_status take_arguments(plica_mpi_job *job, const plica_array *args, int arg_count,
                                   const plica_array *results, int result_count) {
    if (arg_count != job->signature->parameter_count || result_count != job->signature->result_count ||
        (arg_count && !args) || (result_count && !results))
        return plica_set_error(PLICA_ERROR_ARGUMENT, "the arguments or results do not match the function's in number");
    copy_bytes(job->args, args, (int64_t)sizeof *args * arg_count);
    return PLICA_OK;
}

// Shapes and scalars decide what messages a rank sends. The elements of whole arrays would cost too much to compare.
static uint64_t add_fingerprint(uint64_t fingerprint, const plica_array *arg, plica_part part) {
    uint64_t value = 0;
    if (!arg->rank && arg->data)
        copy_bytes(&value, arg->data, (int64_t)plica_type_size(arg->type));
    for (int axis = part == PLICA_BLOCK; axis < arg->rank && axis < PLICA_MAX_RANK; axis++)
        fingerprint = mix(fingerprint, (uint64_t)arg->shape[axis]);
    return mix(fingerprint, value);
}

static int64_t wished_rows(const plica_mpi_job *job, const plica_array *results, int at) {
    return results[at].flags & PLICA_ALLOCATE || job->signature->results[at].open ? 0 : results[at].shape[0];
}

static void write_report(const plica_mpi_job *job, const plica_array *results) {
    int64_t *report = report_of(job, job->rank), *length = report + 1;
    int count = job->signature->parameter_count;
    uint64_t fingerprint = 0;
    for (int at = 0; at < count; at++)
        fingerprint = add_fingerprint(fingerprint, &job->args[at], job->parts[at]);
    *report = (int64_t)(fingerprint | 1);
    for (int at = 0; at < part_count(job); at++)
        if (job->parts[at] == PLICA_BLOCK)
            *length++ = at < count ? job->args[at].shape[0] : wished_rows(job, results, at - count);
}

static bool find_cuts(const plica_mpi_job *job, int block) {
    int64_t *cuts = cuts_of(job, block);
    for (int64_t rank = 0; rank < job->ranks; rank++) {
        int64_t rows = report_of(job, rank)[1 + block];
        if (rows < 0 || __builtin_add_overflow(cuts[rank], rows, &cuts[rank + 1]))
            return false;
    }
    return true;
}

static plica_status read_reports(const plica_mpi_job *job) {
    for (int block = 0; block < job->block_count; block++)
        if (!find_cuts(job, block))
            return plica_set_error(PLICA_ERROR_SHAPE, "a block's length is negative, or the whole is too long");
    for (int64_t rank = 1; rank < job->ranks; rank++)
        if (*report_of(job, rank) != *report_of(job, 0))
            return plica_set_error(PLICA_ERROR_ARGUMENT, "the ranks differ in a scalar argument, in the shape of a "
                                                         "whole argument, or in the shape of a block's rows");
    return PLICA_OK;
}

// A rank whose lists are wrong reports a fingerprint of zero. The rest then leave it to that rank to say why.
static bool all_reported(const plica_mpi_job *job) {
    for (int64_t rank = 0; rank < job->ranks; rank++)
        if (!*report_of(job, rank))
            return false;
    return true;
}

static plica_status run_block(plica_mpi_job *job, plica_status status, plica_array *results, int result_count) {
    *report_of(job, job->rank) = 0;
    if (!status)
        write_report(job, results);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT64_T, job->reports, 1 + job->block_count, MPI_INT64_T, job->post.link.comm);
    if (!all_reported(job) || (status = read_reports(job)))
        return status;
    return plica_call(plica_function_at(job->program, 0), job->args,
                      job->signature->parameter_count + 2 + job->block_count, results, result_count);
}

plica_status plica_mpi_call(plica_mpi_job *job, const plica_array *args, int arg_count, plica_array *results,
                            int result_count) {
    if (!job)
        return plica_set_error(PLICA_ERROR_ARGUMENT, "the job is NULL");
    Link *link = &job->post.link;
    link->verdict.status = PLICA_OK;
    plica_status own =
        run_block(job, take_arguments(job, args, arg_count, results, result_count), results, result_count);
    if (!link->verdict.status && !link_agree(link, own))
        return PLICA_OK;
    return plica_set_error(link->verdict.status, link->verdict.message);
}
