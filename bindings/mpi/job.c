// Opens and closes a job.
#include "bindings/mpi/job.h"

#include "bindings/mpi/ghosts.h"
#include "lib/base/numbers.h"

#include <stdlib.h>

static plica_status make_lists(plica_mpi_job *job, const plica_part *arg_parts, const plica_part *result_parts) {
    int count = job->signature->parameter_count;
    job->rank = job->post.link.rank;
    job->ranks = job->post.link.ranks;
    job->parts = calloc((size_t)part_count(job) + 1, sizeof *job->parts);
    for (int at = 0; job->parts && at < part_count(job); at++)
        job->block_count += (job->parts[at] = at < count ? arg_parts[at] : result_parts[at - count]) == PLICA_BLOCK;
    job->given = calloc((size_t)count + 1, sizeof *job->given);
    job->args = calloc((size_t)count + 2 + (size_t)job->block_count, sizeof *job->args);
    job->report = malloc(report_bytes(job));
    job->reports = calloc((size_t)job->ranks, report_bytes(job));
    job->earlier = calloc((size_t)job->ranks, report_bytes(job));
    job->cuts = calloc((size_t)(job->ranks + 1) * (size_t)(1 + job->block_count), sizeof *job->cuts);
    job->backups = calloc((size_t)job->signature->result_count + 1, sizeof *job->backups);
    job->unchanged = calloc((size_t)count + 1, sizeof *job->unchanged);
    job->post.changes = calloc((size_t)count + 1, sizeof *job->post.changes);
    bool has_lists = job->parts && job->given && job->args && job->backups && job->unchanged && job->post.changes;
    bool has_reports = job->report && job->reports && job->earlier && job->cuts;
    return has_lists && has_reports ? PLICA_OK : out_of_room();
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
    plica_exchange exchange = {
        shift_values,    broadcast_values, measure_rows, join_rows,    send_edges,  receive_halos, send_updates,
        receive_updates, &job->post,       fetch_box,    return_box,   count_runs,  trade_runs,    forget_ghosts,
        recall_ghosts,   settle_ghosts,    count_ghosts, fetch_ghosts, lend_list,   trade_ghosts,  job->post.grid.axes,
        place_block,     add_rim,          trade_faces,  true,         gather_words};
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
    plica_status status = link_open(&job->post.link, comm, function);
    status = status ? status : find_grid(&job->post.grid, job->post.link.comm);
    status = share_status(comm, status ? status : prepare(job, function, arg_parts, result_parts));
    if (status)
        return status;
    link_find_crowding(&job->post.link);
    return share_status(comm, check_same_job(job));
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

plica_status plica_mpi_open_by_handle(const plica_function *function, MPI_Fint comm, const plica_part *arg_parts,
                                      const plica_part *result_parts, plica_mpi_job **opened) {
    return plica_mpi_open(function, comm_of_handle(comm), arg_parts, result_parts, opened);
}

void plica_mpi_close(plica_mpi_job *job) {
    if (!job)
        return;
    plica_program_free(job->program);
    link_close(&job->post.link);
    free_grid(&job->post.grid);
    free_sites(&job->post);
    free_parcel(&job->post.outgoing);
    free_parcel(&job->post.incoming);
    void *owned[] = {job->post.changes, job->unchanged, job->post.tallies.data, job->parts,   job->given, job->args,
                     job->backups,      job->report,    job->reports,           job->earlier, job->cuts,  job};
    for (size_t at = 0; at < sizeof owned / sizeof *owned; at++)
        free(owned[at]);
}
