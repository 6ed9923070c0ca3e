// Each result is written to a draft beside its destination, and then renamed. So a failure leaves the old file whole,
// and a destination may be an input that is still mapped.
#include "cli/save.h"

#include "cli/array.h"
#include "cli/npy_header.h"
#include "cli/report.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Output {
    const char *path;
    char destination[PATH_MAX]; // `path` with links followed
    char draft[PATH_MAX + sizeof "/.plica-XXXXXX"];
    atomic_bool drafted; // read by the signal handler, on any thread
    FILE *file;          // while it is being written
    plica_array array;   // the type and shape of what it holds
    bool has_grown;      // since its header was written
} Output;

// Global so that the signal handler can find them.
static Output *outputs;
static int output_count;

static void remove_drafts(void) {
    for (int i = 0; i < output_count; i++)
        if (outputs[i].drafted)
            unlink(outputs[i].draft);
}

static void on_signal(int number) {
    remove_drafts();
    signal(number, SIG_DFL);
    raise(number);
}

// A signal that the parent has us ignore, as nohup does, stays ignored.
static void handle_stop_signals(void (*handler)(int)) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static mode_t default_permissions(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_draft(Output *output, mode_t permissions) {
    const char *slash = strrchr(output->destination, '/');
    int folder_length = slash ? (int)(slash + 1 - output->destination) : 0;
    snprintf(output->draft, sizeof output->draft, "%.*s.plica-XXXXXX", folder_length, output->destination);
    int descriptor = mkstemp(output->draft);
    if (descriptor < 0)
        return NULL;
    output->drafted = true;
    fchmod(descriptor, permissions); // not every file system has them
    return fdopen(descriptor, "wb");
}

// NULL, with errno set, if it cannot be written.
static FILE *open_output(Output *output) {
    struct stat status;
    if (stat(output->path, &status) != 0) {
        snprintf(output->destination, sizeof output->destination, "%s", output->path);
        return errno == ENOENT ? open_draft(output, default_permissions()) : NULL;
    }
    if (!S_ISREG(status.st_mode))
        return fopen(output->path, "wb"); // a pipe or a device must stay what it is
    bool writable = realpath(output->path, output->destination) && access(output->destination, W_OK) == 0;
    return writable ? open_draft(output, status.st_mode & 0777) : NULL;
}

void save_begin(const char *const *paths, int count) {
    outputs = allocate(count, sizeof *outputs);
    output_count = count;
    for (int i = 0; i < count; i++)
        outputs[i].path = paths[i];
    signal(SIGXFSZ, SIG_IGN); // a limit on file size becomes an ordinary error
    handle_stop_signals(on_signal);
}

bool save_rows(int index, const plica_array *rows) {
    Output *output = &outputs[index];
    if (output->file) {
        output->array.shape[0] += rows->shape[0];
        output->has_grown = true;
    } else if ((output->file = open_output(output))) {
        output->array = *rows;
        npy_header_write(output->file, rows);
    }
    if (output->file && element_count(rows))
        fwrite(rows->data, plica_type_size(rows->type), element_count(rows), output->file);
    return (output->file && !ferror(output->file)) || fail_on_file(output->path);
}

bool save_close(int index) {
    Output *output = &outputs[index];
    if (output->has_grown && fseek(output->file, 0, SEEK_SET) != 0)
        return fail_on_file(output->path);
    if (output->has_grown)
        npy_header_write(output->file, &output->array);
    bool written = !ferror(output->file), closed = fclose(output->file) == 0;
    output->file = NULL;
    return (written && closed) || fail_on_file(output->path);
}

static bool commit(Output *output) {
    if (output->drafted && rename(output->draft, output->destination) != 0)
        return fail_on_file(output->path);
    output->drafted = false;
    return true;
}

bool save_end(bool complete) {
    for (int i = 0; i < output_count; i++) {
        if (outputs[i].file)
            fclose(outputs[i].file);
        complete = complete && commit(&outputs[i]);
    }
    remove_drafts();
    handle_stop_signals(SIG_DFL);
    free(outputs);
    return complete;
}

bool save_npy(const char *const *paths, const plica_array *arrays, int count) {
    save_begin(paths, count);
    bool written = true;
    for (int i = 0; i < count && written; i++)
        written = save_rows(i, &arrays[i]) && save_close(i);
    return save_end(written);
}
