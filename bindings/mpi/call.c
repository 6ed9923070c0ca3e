// A call begins with the ranks telling each other their block lengths, runs the split function, and ends with their
// agreeing on its status.
//
// Most callers pass the same lengths again and again. The ranks then guess that nothing has changed, and leave out the
// first round. One that knows better fails at once, which stops them all, and they begin again in the ordinary way.
// Such a call also leaves out the agreement, if its last fold has shown that every rank succeeds.
#include "bindings/mpi/job.h"

#include "lib/base/numbers.h"

// A wrong guess may waste the work of one call, so it takes this many calls that repeat the one before to earn a guess.
enum { REPEATS_TO_GUESS = 8 };

static int64_t *report_of(const plica_mpi_job *job, int64_t rank) {
    return job->reports + rank * report_length(job);
}

static plica_status take_arguments(plica_mpi_job *job, const plica_array *args, int arg_count,
                                   const plica_array *results, int result_count) {
    if (arg_count != job->signature->parameter_count || result_count != job->signature->result_count ||
        (arg_count && !args) || (result_count && !results))
        return plica_set_error(PLICA_ERROR_ARGUMENT, "the arguments or results do not match the function's in number");
    copy_bytes(job->given, args, (int64_t)sizeof *args * arg_count);
    return PLICA_OK;
}

// Shapes and scalars decide what messages a rank sends. The elements of whole arrays would cost too much to compare.
static uint64_t add_fingerprint(uint64_t fingerprint, const plica_array *arg, int cut_axes) {
    uint64_t value[2] = {0};
    if (!arg->rank && arg->data)
        copy_bytes(value, arg->data, (int64_t)plica_type_size(arg->type));
    for (int axis = cut_axes; axis < arg->rank && axis < PLICA_MAX_RANK; axis++)
        fingerprint = mix(fingerprint, (uint64_t)arg->shape[axis]);
    return mix(mix(fingerprint, value[0]), value[1]);
}

static int64_t wished_rows(const plica_mpi_job *job, const plica_array *results, int at) {
    return results[at].flags & PLICA_ALLOCATE || job->signature->results[at].open ? 0 : results[at].shape[0];
}

static bool may_fail_to_deliver(const plica_mpi_job *job, const plica_array *results) {
    for (int at = 0; at < job->signature->result_count; at++)
        if (results[at].flags & (PLICA_ALLOCATE | PLICA_ON_DEVICE))
            return true;
    return false;
}

static void write_report(const plica_mpi_job *job, const plica_array *results) {
    int64_t *length = job->report + REPORT_LENGTHS;
    int count = job->signature->parameter_count;
    uint64_t fingerprint = 0, promises = 0;
    for (int at = 0; at < count; at++) {
        int cut_axes = job->parts[at] == PLICA_GRID ? job->post.grid.axes : job->parts[at] == PLICA_BLOCK;
        fingerprint = add_fingerprint(fingerprint, &job->given[at], cut_axes);
        promises = job->unchanged[at] ? mix(promises, (uint64_t)at + 1) : promises;
    }
    job->report[REPORT_PROMISES] = (int64_t)promises;
    job->report[REPORT_FINGERPRINT] = (int64_t)(fingerprint | 1);
    job->report[REPORT_FAILS_LATE] = may_fail_to_deliver(job, results);
    for (int at = 0; at < part_count(job); at++)
        if (job->parts[at] == PLICA_BLOCK)
            *length++ = at < count ? job->given[at].shape[0] : wished_rows(job, results, at - count);
}

static bool find_cuts(const plica_mpi_job *job, int block) {
    int64_t *cuts = cuts_of(job, block);
    for (int64_t rank = 0; rank < job->ranks; rank++) {
        int64_t rows = report_of(job, rank)[REPORT_LENGTHS + block];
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
        if (report_of(job, rank)[REPORT_FINGERPRINT] != report_of(job, 0)[REPORT_FINGERPRINT])
            return plica_set_error(PLICA_ERROR_ARGUMENT, "the ranks differ in a scalar argument, in the shape of a "
                                                         "whole argument, or in the shape of a block's rows");
    return PLICA_OK;
}

// A rank whose lists are wrong reports a fingerprint of zero. The rest then leave it to that rank to say why.
static bool all_reported(const plica_mpi_job *job) {
    for (int64_t rank = 0; rank < job->ranks; rank++)
        if (!report_of(job, rank)[REPORT_FINGERPRINT])
            return false;
    return true;
}

static bool any_reports(const plica_mpi_job *job, int entry) {
    for (int64_t rank = 0; rank < job->ranks; rank++)
        if (report_of(job, rank)[entry])
            return true;
    return false;
}

// Lists of ghosts last only while all shapes, cuts and scalars do.
static bool has_same_layout(const plica_mpi_job *job) {
    size_t bytes = report_bytes(job) - REPORT_FINGERPRINT * sizeof *job->report;
    for (int64_t at = REPORT_FINGERPRINT; at < job->ranks * report_length(job); at += report_length(job))
        if (memcmp(job->reports + at, job->earlier + at, bytes) != 0)
            return false;
    return true;
}

static bool agree_on_promises(const plica_mpi_job *job) {
    for (int64_t rank = 0; rank < job->ranks; rank++)
        if (report_of(job, rank)[REPORT_PROMISES] != job->report[REPORT_PROMISES])
            return false;
    return true;
}

// Returns whether they are the same as last time.
static bool gather_reports(plica_mpi_job *job) {
    int64_t *room = job->earlier;
    job->earlier = job->reports;
    job->reports = room;
    link_gather(&job->post.link, job->report, job->reports, report_length(job));
    if (!has_same_layout(job))
        job->post.upheaval = job->post.call + 1;
    return !memcmp(job->reports, job->earlier, report_bytes(job) * (size_t)job->ranks);
}

static plica_status run_block(plica_mpi_job *job, plica_array *results) {
    int count = job->signature->parameter_count;
    bool keeps_promises = agree_on_promises(job);
    job->post.call++;
    for (int at = 0; at < count; at++)
        if (!keeps_promises || !job->unchanged[at])
            job->post.changes[at] = job->post.call;
    copy_bytes(job->args, job->given, (int64_t)sizeof *job->args * count);
    plica_status status = back_up_results(job, results);
    return status ? status
                  : plica_call(plica_function_at(job->program, 0), job->args, count + 2 + job->block_count, results,
                               job->signature->result_count);
}

// If the run ended in an exchange, the ranks have agreed already.
static plica_status conclude(plica_mpi_job *job, plica_status own, plica_array *results) {
    Link *link = &job->post.link;
    plica_status agreed = link->verdict.status ? link->verdict.status : link_agree(link, own);
    end_backups(job, results, own, agreed);
    if (agreed)
        job->post.upheaval = job->post.call + 1;
    return agreed;
}

static plica_status run_on_guess(plica_mpi_job *job, plica_array *results) {
    bool holds = !memcmp(job->report, report_of(job, job->rank), report_bytes(job));
    job->post.link.verdict.status = PLICA_OK;
    job->post.is_settled = false;
    plica_status own = holds ? run_block(job, results) : PLICA_ERROR_CANCELLED;
    if (own || !job->post.is_settled || any_reports(job, REPORT_FAILS_LATE))
        return conclude(job, own, results);
    link_move_on(&job->post.link);
    end_backups(job, results, PLICA_OK, PLICA_OK);
    return PLICA_OK;
}

static plica_status run_on_reports(plica_mpi_job *job, plica_status own, plica_array *results) {
    job->post.link.verdict.status = PLICA_OK;
    if (all_reported(job) && !(own = read_reports(job)))
        own = run_block(job, results);
    return conclude(job, own, results);
}

// `own` is what this rank found wrong with its lists.
static plica_status run_call(plica_mpi_job *job, plica_status own, plica_array *results) {
    // A call that may have changed an `inout` argument, or printed, cannot begin again.
    bool guesses = job->repeats == REPEATS_TO_GUESS && !job->signature->inout_count && !job->signature->prints;
    if (guesses && !run_on_guess(job, results))
        return PLICA_OK;
    bool is_repeat = gather_reports(job);
    if (guesses && is_repeat)
        return job->post.link.verdict.status; // the guess was right, so the error is the program's
    plica_status status = run_on_reports(job, own, results);
    job->repeats = is_repeat && !status ? (int)smaller(job->repeats + 1, REPEATS_TO_GUESS) : 0;
    return status;
}

plica_status plica_mpi_call(plica_mpi_job *job, const plica_array *args, int arg_count, plica_array *results,
                            int result_count) {
    if (!job)
        return plica_set_error(PLICA_ERROR_ARGUMENT, "the job is NULL");
    plica_status own = take_arguments(job, args, arg_count, results, result_count);
    if (own)
        memset(job->report, 0, report_bytes(job));
    else
        write_report(job, results);
    const Verdict *verdict = &job->post.link.verdict;
    plica_status status = run_call(job, own, results);
    memset(job->unchanged, 0, sizeof *job->unchanged * (size_t)job->signature->parameter_count);
    return status ? plica_set_error(verdict->status, verdict->message) : PLICA_OK;
}

plica_status plica_mpi_unchanged(plica_mpi_job *job, int position) {
    if (!job || position < 0 || position >= job->signature->parameter_count)
        return plica_set_error(PLICA_ERROR_ARGUMENT,
                               job ? "the function has no parameter at that position" : "the job is NULL");
    job->unchanged[position] = true;
    return PLICA_OK;
}
