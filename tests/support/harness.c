#include "tests/support/harness.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The timeout only ends a hang, and leaves room for sanitisers on a busy machine.
enum { TIMEOUT_SECONDS = 300, MESSAGE_BYTES = 1 << 18 };

Arena test_arena;

const char *read_test_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    char *text = NULL;
    ssize_t length = getdelim(&text, &(size_t){0}, '\0', file);
    const char *copy = arena_copy(&test_arena, text, length < 0 ? 0 : (size_t)length);
    free(text);
    fclose(file);
    return copy;
}

int64_t integer_setting(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

void add_named_test(Suite *suite, const char *name, const TTest *test, int index) {
    const char *wanted = getenv("PLICA_TEST");
    static int added;
    if ((wanted && !strstr(name, wanted)) ||
        added++ % integer_setting("PLICA_SHARDS", 1) != integer_setting("PLICA_SHARD", 0))
        return;
    TCase *group = tcase_create(name);
    tcase_set_timeout(group, TIMEOUT_SECONDS);
    tcase_add_loop_test(group, test, index, index + 1);
    suite_add_tcase(suite, group);
}

void note_progress(const char *what) {
    _mark_point(what, 0);
}

static int run_with_cache(Suite *suite, const char *cache) {
    setenv("PLICA_CACHE", cache, true); // the user's folder is not for tests
    setenv("PLICA_VERIFY_CACHE", "on", false);
    check_set_max_msg_size(MESSAGE_BYTES);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_failed(runner) == 0 && (srunner_ntests_run(runner) > 0 || getenv("PLICA_TEST"));
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_named_tests(Suite *suite) {
    return run_with_cache(suite, "off");
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int run_sharing_kernels(Suite *suite) {
    enum { OPEN_FOLDERS = 4 };
    char folder[] = "/tmp/plica-kernels-XXXXXX";
    if (!mkdtemp(folder))
        return perror(folder), EXIT_FAILURE;
    int status = run_with_cache(suite, folder);
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    return status;
}

#ifdef __SANITIZE_ADDRESS__
enum { MOST_QUIET_WAITS = 1000 };
#else
enum { MOST_QUIET_WAITS = 0 };
#endif

static int threads_awake(void) {
    glob_t threads;
    int awake = 0;
    REQUIRE(glob("/proc/self/task/*/stat", 0, NULL, &threads) == 0, "cannot list the threads");
    for (size_t at = 0; at < threads.gl_pathc; at++) {
        FILE *file = fopen(threads.gl_pathv[at], "r");
        char state = 'S';
        awake += file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state != 'S';
        if (file)
            fclose(file);
    }
    globfree(&threads);
    return awake;
}

pid_t fork_test(void) {
    for (int waits = MOST_QUIET_WAITS; waits > 0 && threads_awake() > 1; waits--)
        usleep(1000);
    return fork();
}
