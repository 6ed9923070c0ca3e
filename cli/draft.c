// A draft has no name until it is complete, so not even SIGKILL can leave a part of it behind. Network file systems
// lack such files, and there a draft is a hidden file from the start.
#include "cli/draft.h"

#include "cli/report.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// ---- Removing ----

// Global, and never freed, so that the signal handler can always find them.
static Draft *drafts;
static int draft_count;

void draft_remove(Draft *draft) {
    if (draft->is_named)
        unlink(draft->path);
    draft->is_named = false;
}

static void remove_drafts(void) {
    for (int i = 0; i < draft_count; i++)
        draft_remove(&drafts[i]);
}

static void on_signal(int number) {
    remove_drafts();
    signal(number, SIG_DFL);
    raise(number);
}

// A signal that is ignored, as under nohup, or that has a handler already, is left as it is.
static bool would_end_the_tool(int number) {
    static const int HARMLESS[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < sizeof HARMLESS / sizeof *HARMLESS; i++)
        if (number == HARMLESS[i])
            return false;
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

Draft *drafts_create(int count) {
    drafts = allocate(count, sizeof *drafts);
    draft_count = count;
    atexit(remove_drafts);
    for (int number = 1; number < NSIG; number++)
        if (would_end_the_tool(number))
            signal(number, on_signal);
    return drafts;
}

// ---- Writing ----

// An unnamed file gets its name through this folder.
#define DESCRIPTORS "/proc/self/fd"

static int open_named(Draft *draft, mode_t permissions) {
    draft->is_named = true; // before it exists, so that no signal can come between
    int descriptor = open(draft->path, O_WRONLY | O_CREAT | O_EXCL, permissions);
    draft->is_named = descriptor >= 0;
    return descriptor;
}

int draft_open(Draft *draft, const Destination *destination) {
    uint64_t random;
    if (getentropy(&random, sizeof random) != 0)
        return -1;
    snprintf(draft->path, sizeof draft->path, "%s/.plica-%016" PRIx64, destination->folder, random);
    const struct stat *old = destination->exists ? &destination->status : NULL;
    mode_t permissions = old ? old->st_mode & 0777 : 0666;
    int descriptor = access(DESCRIPTORS, F_OK) == 0 ? open(destination->folder, O_WRONLY | O_TMPFILE, permissions) : -1;
    if (descriptor < 0)
        descriptor = open_named(draft, permissions);
    if (descriptor >= 0 && old)
        fchmod(descriptor, permissions); // whatever the umask is; not every file system has them
    return descriptor;
}

bool draft_complete(Draft *draft, int descriptor) {
    if (draft->is_named)
        return true;
    char link[sizeof DESCRIPTORS "/2147483647"];
    snprintf(link, sizeof link, DESCRIPTORS "/%d", descriptor);
    draft->is_named = true;
    return linkat(AT_FDCWD, link, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
}

bool draft_commit(Draft *draft, const Destination *destination) {
    char path[sizeof destination->folder + sizeof destination->name];
    snprintf(path, sizeof path, "%s/%s", destination->folder, destination->name);
    bool renamed = rename(draft->path, path) == 0;
    draft->is_named = false;
    return renamed;
}
