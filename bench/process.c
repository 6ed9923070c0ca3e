#include "bench/process.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 120 };

pid_t fork_dependent(void) {
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "cannot start a process");
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

bool run_forked(const char *name, void (*action)(void *state), void *state) {
    pid_t child = fork_dependent();
    if (child == 0) {
        alarm(HANG_SECONDS);
        action(state);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot run %s", name);
    if (WIFSIGNALED(status))
        warnx("%s: %s", name, strsignal(WTERMSIG(status)));
    return status == 0;
}

cpu_set_t usable_cores(int first, int count) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        err(EXIT_FAILURE, "cannot list the cores");
    for (int core = 0, place = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && (place++ < first || place > first + count))
            CPU_CLR(core, &cores);
    return cores;
}

void free_openblas(void) {
    unsetenv("OPENBLAS_CORETYPE");
    unsetenv("OPENBLAS_L2_SIZE");
}

void show_progress(const char *name, size_t done, size_t total) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%zu/%zu %-30s\r", done, total, name);
}
