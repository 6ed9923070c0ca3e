#include "cli/save.h"

#include "cli/array.h"
#include "cli/draft.h"
#include "cli/npy_header.h"
#include "cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Output {
    Destination destination;
    Draft *draft;      // NULL if the destination is written directly
    FILE *file;        // while it is open
    bool has_header;   // and then the rest are set
    off_t start;       // of the header; a descriptor may have been written to before
    plica_array array; // the type and shape of what it holds
    bool has_grown;    // since its header was written
} Output;

static Output *outputs;
static int output_count;

static bool fail_on(const Output *output) {
    return fail_on_file(output->destination.given);
}

static bool open_output(Output *output) {
    const Destination *destination = &output->destination;
    int descriptor = destination->descriptor;
    if (output->draft)
        descriptor = draft_open(output->draft, destination);
    else
        descriptor = descriptor >= 0 ? dup(descriptor) : open(destination->given, O_WRONLY | O_NOCTTY);
    output->file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    return output->file || fail_on(output);
}

static void discard(Output *output) {
    if (output->file)
        fclose(output->file);
    output->file = NULL;
    if (output->draft)
        draft_remove(output->draft);
}

// ---- Before the work ----

static bool is_pipe(const Output *output) {
    return S_ISFIFO(output->destination.status.st_mode);
}

// A draft is only tried here, and made again when there is something to write. A pipe is not even tried, since opening
// it waits for a reader, who may be waiting for an earlier result.
static bool try_opening(Output *output) {
    if (is_pipe(output))
        return true;
    if (!open_output(output))
        return false;
    if (output->draft)
        discard(output);
    return !output->file || !isatty(fileno(output->file)) ||
           fail("%s: a .npy file is not for a terminal; redirect it, or leave out -o", output->destination.given);
}

// Whole results may follow one another down one stream, from which np.load() reads them in turn.
static bool may_share(const Output *one, const Output *other, bool in_chunks) {
    if (S_ISCHR(one->destination.status.st_mode))
        return true;
    bool is_one_stream = is_pipe(one) || (one->destination.descriptor >= 0 &&
                                          one->destination.descriptor == other->destination.descriptor);
    return is_one_stream && !in_chunks;
}

static bool destroys_nothing(const Output *output, const Options *options) {
    const Destination *destination = &output->destination;
    struct stat source;
    if (stat(options->file, &source) == 0 && S_ISREG(source.st_mode) && is_same_file(&source, &destination->status))
        return fail("%s: this is the program's source", destination->given);
    for (const Output *earlier = outputs; earlier < output; earlier++)
        if (is_same_destination(&earlier->destination, destination) && !may_share(earlier, output, options->chunk))
            return fail("%s and %s are one file, but each result needs its own", earlier->destination.given,
                        destination->given);
    return true;
}

// Every path is followed before any is opened, so that /dev/fd/3 cannot come to mean a descriptor of our own.
bool save_begin(const Options *options) {
    output_count = options->outputs.count;
    outputs = allocate(output_count, sizeof *outputs);
    signal(SIGXFSZ, SIG_IGN); // a limit on file size becomes an ordinary error
    Draft *drafts = drafts_create(output_count);
    for (int i = 0; i < output_count; i++) {
        Output *output = &outputs[i];
        if (!destination_find(options->outputs.items[i], &output->destination) || !destroys_nothing(output, options))
            return false;
        output->draft = is_replaced(&output->destination) ? &drafts[i] : NULL;
    }
    for (int i = 0; i < output_count; i++)
        if (!try_opening(&outputs[i]))
            return false;
    return true;
}

static bool can_rewind(FILE *file) {
    return ftello(file) >= 0 && !(fcntl(fileno(file), F_GETFL) & O_APPEND);
}

bool save_allows_pieces(int index) {
    const Output *output = &outputs[index];
    return output->draft || (output->file && can_rewind(output->file)) ||
           fail("%s: with --chunk, this result needs a file that can be rewound", output->destination.given);
}

// ---- Writing ----

bool save_rows(int index, const plica_array *rows) {
    Output *output = &outputs[index];
    if (!output->file && !open_output(output))
        return false;
    if (output->has_header) {
        output->array.shape[0] += rows->shape[0];
        output->has_grown = true;
    } else {
        output->has_header = true;
        output->start = ftello(output->file);
        output->array = *rows;
        npy_header_write(output->file, rows);
    }
    if (element_count(rows))
        fwrite(rows->data, plica_type_size(rows->type), element_count(rows), output->file);
    return !ferror(output->file) || fail_on(output);
}

// It returns to the end, since whoever shares the descriptor goes on from there.
static bool rewrite_header(const Output *output) {
    off_t end = ftello(output->file);
    if (fseeko(output->file, output->start, SEEK_SET) != 0)
        return false;
    npy_header_write(output->file, &output->array);
    return fseeko(output->file, end, SEEK_SET) == 0;
}

bool save_close(int index) {
    Output *output = &outputs[index];
    FILE *file = output->file;
    bool is_written = (!output->has_grown || rewrite_header(output)) && fflush(file) == 0 && !ferror(file);
    if (!is_written || (output->draft && !draft_complete(output->draft, fileno(file))))
        return fail_on(output);
    output->file = NULL;
    return fclose(file) == 0 || fail_on(output);
}

// Signals wait meanwhile, so that Ctrl-C cannot leave some files new and others old.
static bool commit_drafts(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool committed = true;
    for (Output *output = outputs; output < outputs + output_count; output++)
        if (output->draft && !draft_commit(output->draft, &output->destination))
            committed = fail("%s: %s; the result is kept as %s", output->destination.given, strerror(errno),
                             output->draft->path);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return committed;
}

bool save_end(bool complete) {
    complete = complete && commit_drafts();
    for (int i = 0; i < output_count; i++)
        discard(&outputs[i]);
    free(outputs);
    return complete;
}
