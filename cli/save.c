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

// Closes `file`, which is NULL if it could not be opened.
static bool write_array(const char *path, FILE *file, const plica_array *array) {
    if (!file)
        return fail_on_file(path);
    npy_header_write(file, array);
    if (element_count(array))
        fwrite(array->data, plica_type_size(array->type), element_count(array), file);
    bool written = !ferror(file);
    return (fclose(file) == 0 && written) || fail_on_file(path);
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

static bool write_new(Output *output, const plica_array *array) {
    snprintf(output->destination, sizeof output->destination, "%s", output->path);
    return write_array(output->path, open_draft(output, default_permissions()), array);
}

static bool write_replacement(Output *output, const plica_array *array, mode_t permissions) {
    if (!realpath(output->path, output->destination) || access(output->destination, W_OK) != 0)
        return fail_on_file(output->path);
    return write_array(output->path, open_draft(output, permissions), array);
}

static bool write_output(Output *output, const plica_array *array) {
    struct stat status;
    if (stat(output->path, &status) != 0)
        return errno == ENOENT ? write_new(output, array) : fail_on_file(output->path);
    if (S_ISREG(status.st_mode))
        return write_replacement(output, array, status.st_mode & 0777);
    return write_array(output->path, fopen(output->path, "wb"), array); // a pipe or a device must stay what it is
}

static bool commit(Output *output) {
    if (output->drafted && rename(output->draft, output->destination) != 0)
        return fail_on_file(output->path);
    output->drafted = false;
    return true;
}

static bool write_and_commit(const char *const *paths, const plica_array *arrays) {
    for (int i = 0; i < output_count; i++) {
        outputs[i].path = paths[i];
        if (!write_output(&outputs[i], &arrays[i]))
            return false;
    }
    for (int i = 0; i < output_count; i++)
        if (!commit(&outputs[i]))
            return false;
    return true;
}

bool save_npy(const char *const *paths, const plica_array *arrays, int count) {
    outputs = allocate(count, sizeof *outputs);
    output_count = count;
    signal(SIGXFSZ, SIG_IGN); // a limit on file size becomes an ordinary error
    handle_stop_signals(on_signal);
    bool saved = write_and_commit(paths, arrays);
    remove_drafts();
    handle_stop_signals(SIG_DFL);
    free(outputs);
    return saved;
}
