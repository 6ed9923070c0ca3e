#include "bench/process.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 120 };

bool run_forked(const char *name, void (*action)(void *state), void *state) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        action(state);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot run %s", name);
    if (WIFSIGNALED(status))
        warnx("%s: %s", name, strsignal(WTERMSIG(status)));
    return status == 0;
}

void show_progress(const char *name, size_t done, size_t total) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%zu/%zu %-30s\r", done, total, name);
}
