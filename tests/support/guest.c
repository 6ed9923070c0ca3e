#include "tests/support/guest.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

plica_context *must_create(plica_options options) {
    plica_context *context;
    EXPECT_OK(plica_context_create(&options, &context));
    return context;
}

plica_program *must_compile_in(plica_context *context, const char *text) {
    plica_program *program;
    EXPECT_OK(plica_compile(context, text, &program));
    return program;
}

const char SQUARES[] = "export fn squares(n: i64) -> i64 { sum(generate(n, |i| i * i)) }";

bool squares_are_right(const plica_program *program) {
    int64_t n = SQUARES_COUNT, total = 0;
    plica_array args[] = {PLICA_SCALAR(&n)}, results[] = {PLICA_SCALAR(&total)};
    return CALL(program, args, results) == PLICA_OK && total == (n - 1) * n * (2 * n - 1) / 6;
}

pid_t start_child(bool (*work)(void *state), void *state) {
    pid_t child = fork_test();
    REQUIRE(child >= 0, "cannot fork");
    if (!child)
        _exit(work(state) ? EXIT_SUCCESS : EXIT_FAILURE);
    return child;
}

bool child_succeeded(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static char folder[] = "/tmp/plica-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void) {
    REQUIRE(mkdtemp(folder), "cannot make a scratch folder");
    atexit(remove_folder);
    return folder;
}

int thread_count(void) {
    glob_t tasks;
    REQUIRE(glob("/proc/self/task/*", 0, NULL, &tasks) == 0, "cannot list the threads");
    int count = (int)tasks.gl_pathc;
    globfree(&tasks);
    return count;
}
