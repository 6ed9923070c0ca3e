// How the scheduler's threads behave as guests in a process. ThreadSanitizer cannot follow these past fork().
#include "runtime/sched/cores.h"
#include "runtime/sched/scheduler.h"
#include "tests/support/harness.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEAR = 100000000, THREADS = 3 };

static int threads_in_process(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

// What each thread of a job found about itself.
typedef struct Census {
    atomic_int arrived;
    struct {
        sigset_t blocked;
        bool rounds_up;
        int cores;
        size_t stack_bytes;
    } threads[THREADS];
} Census;

static int cores_of_this_thread(void) {
    Cores cores = {0};
    sched_getaffinity(0, sizeof cores.mask, cores.mask);
    return core_count(&cores);
}

static size_t stack_of_this_thread(void) {
    pthread_attr_t attributes;
    size_t bytes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}

static bool rounds_up(void) {
    volatile double tiny = 1e-30;
    return 1 + tiny > 1;
}

static void report(void *state, int worker, int64_t first, int64_t end) {
    Census *census = state;
    pthread_sigmask(SIG_BLOCK, NULL, &census->threads[worker].blocked);
    census->threads[worker].rounds_up = rounds_up();
    census->threads[worker].cores = cores_of_this_thread();
    census->threads[worker].stack_bytes = stack_of_this_thread();
    atomic_fetch_add(&census->arrived, end - first);
    while (atomic_load(&census->arrived) < THREADS)
        usleep(100);
}

// Returns only if every thread takes part.
static void take_census(Scheduler *scheduler, Census *census) {
    *census = (Census){0};
    scheduler_run(scheduler, &(Job){report, census, THREADS, DEAR});
}

static void add_tiles(void *total, int worker, int64_t first, int64_t end) {
    (void)worker;
    atomic_fetch_add((atomic_int *)total, end - first);
}

static int count_tiles(Scheduler *scheduler, int64_t tiles, int64_t tile_cost) {
    atomic_int total = 0;
    scheduler_run(scheduler, &(Job){add_tiles, &total, tiles, tile_cost});
    return atomic_load(&total);
}

static void require_success(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

START_TEST(workers_start_when_needed) {
    int before = threads_in_process();
    Scheduler *scheduler = scheduler_create(THREADS);
    ck_assert_int_eq(count_tiles(scheduler, 4, 1000), 4);
    ck_assert_int_eq(threads_in_process(), before);
    take_census(scheduler, &(Census){0});
    ck_assert_int_eq(threads_in_process(), before + THREADS - 1);
    scheduler_destroy(scheduler);
}
END_TEST

START_TEST(workers_take_nothing_from_their_host) {
    fesetround(FE_UPWARD);
    Scheduler *scheduler = scheduler_create(THREADS);
    Census census;
    take_census(scheduler, &census);
    ck_assert(!sigismember(&census.threads[0].blocked, SIGINT) && census.threads[0].rounds_up);
    for (int worker = 1; worker < THREADS; worker++) {
        ck_assert(sigismember(&census.threads[worker].blocked, SIGINT));
        ck_assert_uint_ge(census.threads[worker].stack_bytes, 8 << 20);
        ck_assert(!census.threads[worker].rounds_up);
    }
    scheduler_destroy(scheduler);
    fesetround(FE_TONEAREST);
}
END_TEST

START_TEST(a_child_gets_workers_of_its_own) {
    Scheduler *used = scheduler_create(THREADS), *unused = scheduler_create(THREADS);
    take_census(used, &(Census){0});
    take_census(unused, &(Census){0});
    pid_t child = fork_test();
    take_census(used, &(Census){0});
    scheduler_destroy(used);
    scheduler_destroy(unused);
    if (child == 0)
        _exit(0);
    require_success(child);
}
END_TEST

static rlim_t address_space_in_use(void) {
    return strtoull(read_test_file("/proc/self/statm"), NULL, 10) * sysconf(_SC_PAGESIZE);
}

// The limit leaves less room than a stack takes.
START_TEST(jobs_do_without_threads_until_they_can_start) {
    Scheduler *scheduler = scheduler_create(THREADS);
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    int before = threads_in_process();
    setrlimit(RLIMIT_AS, &(struct rlimit){address_space_in_use() + (4 << 20), limit.rlim_max});
    int tiles = count_tiles(scheduler, 100, DEAR) + count_tiles(scheduler, 100, DEAR);
    setrlimit(RLIMIT_AS, &limit);
    ck_assert_int_eq(tiles, 200);
    ck_assert_int_eq(threads_in_process(), before);
    for (int tries = 0; tries < 1000 && threads_in_process() < before + THREADS - 1; tries++, usleep(5000))
        count_tiles(scheduler, 100, DEAR);
    ck_assert_int_eq(threads_in_process(), before + THREADS - 1);
    scheduler_destroy(scheduler);
}
END_TEST

// GCC's OpenMP runtime binds the thread that loads it.
START_TEST(openmp_binding_does_not_confine_workers) {
    int cores = cores_of_this_thread();
    setenv("OMP_PROC_BIND", "true", true);
    setenv("OMP_PLACES", "threads", true);
    ck_assert_ptr_nonnull(dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL));
    ck_assert_int_eq(cores_of_this_thread(), 1);
    Scheduler *scheduler = scheduler_create(THREADS);
    Census census;
    take_census(scheduler, &census);
    ck_assert_int_eq(census.threads[0].cores, 1);
    for (int worker = 1; worker < THREADS; worker++)
        ck_assert_int_eq(census.threads[worker].cores, cores);
    scheduler_destroy(scheduler);
}
END_TEST

static void pin_to_one_core(void) {
    Cores one = {0};
    CPU_SET_S(sched_getcpu(), sizeof one.mask, one.mask);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one.mask, one.mask), 0);
}

// The pin comes before the workers start, after that, or in the child of a fork().
START_TEST(workers_follow_a_later_pin) {
    Cores all = process_cores();
    Scheduler *scheduler = scheduler_create(THREADS);
    Census census;
    if (_i)
        take_census(scheduler, &census);
    pid_t child = _i == 2 ? fork_test() : 0;
    if (child) {
        require_success(child);
        scheduler_destroy(scheduler);
        return;
    }
    pin_to_one_core();
    take_census(scheduler, &census);
    Cores of_futures = scheduler_cores(scheduler);
    ck_assert(census.threads[1].cores == 1 && census.threads[2].cores == 1 && core_count(&of_futures) == 1);
    ck_assert_int_eq(sched_setaffinity(0, sizeof all.mask, all.mask), 0);
    of_futures = scheduler_cores(scheduler);
    ck_assert(same_cores(&of_futures, &all));
    scheduler_destroy(scheduler);
    if (_i == 2)
        _exit(0);
}
END_TEST

static int count_with(const char *own, const char *openmp) {
    setenv("PLICA_THREADS", own, true);
    setenv("OMP_NUM_THREADS", openmp, true);
    return default_thread_count();
}

START_TEST(the_environment_sets_the_thread_count) {
    ck_assert_int_eq(count_with("7", "5"), 7);
    ck_assert_int_eq(count_with("4096", ""), 4096);
    ck_assert_int_eq(count_with("", "5"), 5);
    ck_assert_int_eq(count_with("", "6,2"), 6);
    ck_assert_int_eq(count_with("", "many"), count_with("", ""));
    static const char *const wrong[] = {"0", "-1", "4097", "two", "2x", "2,2", "99999999999999999999"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        ck_assert_int_eq(count_with(wrong[i], "5"), 0);
}
END_TEST

START_TEST(the_default_count_follows_the_mask) {
    ck_assert_int_ge(count_with("", ""), 1);
    ck_assert_int_le(count_with("", ""), cores_of_this_thread());
    pin_to_one_core();
    ck_assert_int_eq(count_with("", ""), 1);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("workers");
    ADD_TEST(suite, workers_start_when_needed);
    ADD_TEST(suite, workers_take_nothing_from_their_host);
    ADD_TEST(suite, a_child_gets_workers_of_its_own);
    ADD_TEST(suite, jobs_do_without_threads_until_they_can_start);
    ADD_TEST(suite, openmp_binding_does_not_confine_workers);
    ADD_TEST_FOR_EACH(suite, workers_follow_a_later_pin, 3);
    ADD_TEST(suite, the_environment_sets_the_thread_count);
    ADD_TEST(suite, the_default_count_follows_the_mask);
    return run_named_tests(suite);
}
