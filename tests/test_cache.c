// The kernel cache, in memory and on disk.
#include "jit/disk.h"
#include "lib/api/context.h"
#include "lib/api/program.h"
#include "tests/support/dice.h"
#include "tests/support/guest.h"

#include <fcntl.h>
#include <glob.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static JitCounts counts_of(const plica_context *context) {
    return jit_counts(context->engine.jit);
}

static plica_program *prepared(plica_context *context, const char *text) {
    plica_program *program = must_compile_in(context, text);
    EXPECT_OK(plica_prepare(plica_function_at(program, 0)));
    return program;
}

// ---- In memory ----

#define OF_VECTORS(body) "export fn f(x: f64[n], y: f64[n], s: f64, t: f64) -> f64[n] { " body " }"

static const struct {
    const char *first, *second;
    bool shared;
} PAIRS[] = {
    {"export fn dot(x: f64[n], y: f64[n]) -> f64 { sum(x * y) }",
     "\n\nexport fn inner(a: f64[k], b: f64[k]) -> f64 { let products = a * b; sum(products) }", true},
    {OF_VECTORS("let a = x * s; let b = sqrt(y) * t; a - b"), OF_VECTORS("let b = sqrt(y) * t; let a = x * s; a - b"),
     true},
    {OF_VECTORS("map(x, |v| { let a = v * 2.0; let b = sqrt(v); a + b })"),
     OF_VECTORS("map(x, |v| { let b = sqrt(v); let a = v * 2.0; a + b })"), true},
    {OF_VECTORS("generate(n, |i| { let a = x[i] * s; let b = sqrt(y[i]) * t; a + b })"),
     OF_VECTORS("generate(n, |i| { let b = sqrt(y[i]) * t; let a = x[i] * s; a + b })"), true},
    {OF_VECTORS("x * 2.0"), OF_VECTORS("x * 3.0"), false},
    {OF_VECTORS("x + 0.0"), OF_VECTORS("x + -0.0"), false},
    {OF_VECTORS("map(x, |v| v - s)"), OF_VECTORS("map(x, |v| s - v)"), false},
    {OF_VECTORS("x * x + y"), OF_VECTORS("x * y + y"), false},
    {OF_VECTORS("scan(x, 0.0, |a, b| a + b)"), OF_VECTORS("exscan(x, 0.0, |a, b| a + b)"), false},
    {"export fn f(x: i32[n]) -> i32[n] { x >> 1 }", "export fn f(x: u32[n]) -> u32[n] { x >> 1 }", false},
};

START_TEST(code_is_shared_by_structure_and_freed_with_its_last_user) {
    plica_context *context = must_create((plica_options){0});
    plica_program *first = prepared(context, PAIRS[_i].first), *second = prepared(context, PAIRS[_i].second);
    ck_assert_int_eq(counts_of(context).compiled, PAIRS[_i].shared ? 1 : 2);
    plica_program_free(first);
    ck_assert_int_eq(counts_of(context).held, 1);
    plica_program_free(second);
    ck_assert_int_eq(counts_of(context).held, 0);
    plica_context_free(context);
}
END_TEST

START_TEST(shared_code_blames_each_programs_own_source) {
    plica_context *context = must_create((plica_options){0});
    const char *texts[] = {"export fn f(k: i64) -> i64 { sum(generate(9, |i| 5 / (i - k))) }",
                           "export fn g(m: i64) -> i64 { assert(m > 0, \"m\");\n sum(generate(9, |j| 5 / (j - m))) }"};
    plica_program *programs[] = {must_compile_in(context, texts[0]), must_compile_in(context, texts[1])};
    for (int i = 0; i < 2; i++) {
        plica_array args[] = {PLICA_SCALAR(&(int64_t){4})}, results[] = {PLICA_SCALAR(&(int64_t){0})};
        EXPECT_STATUS(CALL(programs[i], args, results), PLICA_ERROR_DIVIDE);
        EXPECT_MESSAGE(i ? "<source>:2:" : "<source>:1:");
    }
    ck_assert_int_eq(counts_of(context).compiled, 1);
    plica_program_free(programs[0]);
    plica_program_free(programs[1]);
    plica_context_free(context);
}
END_TEST

#define SUM_BY(test) "sum(generate((h, w), |i, j| if " test " > 0 { a[i, j] } else { 2 * a[i, j] }))"

enum { SUM_INPUTS = 8, SUM_ROWS = 50, SUM_STRIDE = 1000 };

static void take_sums(plica_context *context, const char *body, float *sums) {
    static float elements[SUM_ROWS * SUM_STRIDE];
    plica_program *program = must_compile_in(context, FORMAT("export fn f(a: f32[h, w], k: i64) -> f32 { %s }", body));
    plica_array matrix = {elements, PLICA_F32, 2, PLICA_STRIDED, {SUM_ROWS, SUM_STRIDE - 1}};
    matrix.strides[0] = SUM_STRIDE * sizeof(float);
    matrix.strides[1] = sizeof(float);
    Dice dice = {1};
    for (int input = 0; input < SUM_INPUTS; input++) {
        for (int at = 0; at < COUNT_OF(elements); at++)
            elements[at] = (float)roll_between(&dice, 0, 1 << 24) / (1 << 24);
        plica_array args[] = {matrix, PLICA_SCALAR(&(int64_t){2})}, results[] = {PLICA_SCALAR(&sums[input])};
        EXPECT_OK(CALL(program, args, results));
    }
    plica_program_free(program);
}

// The other program's kernel differs only in that its free value is a loop's counter.
START_TEST(a_sums_bits_do_not_follow_what_the_cache_holds) {
    float alone[SUM_INPUTS], after[SUM_INPUTS];
    plica_context *context = must_create((plica_options){.cache = "off"});
    take_sums(context, SUM_BY("k"), alone);
    plica_context_free(context);
    context = must_create((plica_options){.cache = scratch_folder()});
    take_sums(context, "var s = f32(0); for t in 0..k { s += " SUM_BY("t") "; } s", after);
    take_sums(context, SUM_BY("k"), after);
    ck_assert_mem_eq(alone, after, sizeof alone);
    plica_context_free(context);
}
END_TEST

// The second program's kernel is given a fact that does not follow from its function. It finds the first one's code in
// memory, or on disk once that program has been freed.
START_TEST(verifying_finds_other_code_under_a_key) {
    const char *text = "export fn f(x: i64[n]) -> i64[n] { 5 / x }";
    setenv("PLICA_VERIFY_CACHE", "on", true);
    plica_context *context = must_create((plica_options){.cache = scratch_folder()});
    plica_program *first = prepared(context, text), *second = must_compile_in(context, text);
    if (_i)
        plica_program_free(first);
    const Kernel *kernel = plica_function_at(second, 0)->plan->kernels.items[0];
    kernel->facts[kernel->checks.items[0]->id].check++;
    EXPECT_STATUS(plica_prepare(plica_function_at(second, 0)), PLICA_ERROR_INTERNAL);
    EXPECT_MESSAGE("the cache holds other code");
    ck_assert_int_eq(counts_of(context).loaded, _i);
    plica_program_free(_i ? NULL : first);
    plica_program_free(second);
    plica_context_free(context);
}
END_TEST

static size_t heap_after_programs(int first, int end) {
    char text[100];
    for (int i = first; i < end; i++) {
        snprintf(text, sizeof text, "export fn f(n: i64) -> i64 { var k = n; while k > %d { k /= 2; } k }", i);
        plica_program_free(prepared(NULL, text));
    }
    return mallinfo2().uordblks;
}

// Under ASan the heap is not malloc's, and its leak check speaks instead.
START_TEST(freed_programs_leave_no_memory_behind) {
    enum { WARM_UP = 100, PROGRAMS = 300, BYTES_EACH = 64 };
    size_t before = heap_after_programs(0, WARM_UP);
    ck_assert_uint_le(heap_after_programs(WARM_UP, WARM_UP + PROGRAMS), before + (size_t)PROGRAMS * BYTES_EACH);
}
END_TEST

// ---- On disk ----

typedef enum Outcome { WRONG, MISS, HIT } Outcome;

// In a fresh context, as a new process would.
static Outcome run_with(const char *folder) {
    plica_context *context = must_create((plica_options){.cache = folder});
    plica_program *program = must_compile_in(context, SQUARES);
    Outcome outcome = !squares_are_right(program) ? WRONG : counts_of(context).compiled ? MISS : HIT;
    plica_program_free(program);
    plica_context_free(context);
    return outcome;
}

// The folder's one file, or NULL if it has none.
static const char *entry_in(const char *folder) {
    glob_t found;
    if (glob(FORMAT("%s/*/*", folder), 0, NULL, &found) != 0)
        return NULL;
    ck_assert_uint_eq(found.gl_pathc, 1);
    const char *path = FORMAT("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static const char *filled_folder(void) {
    const char *folder = scratch_folder();
    ck_assert_int_eq(run_with(folder), MISS);
    ck_assert_int_eq(run_with(folder), HIT);
    return folder;
}

static struct stat facts_of(const char *path) {
    struct stat facts;
    ck_assert_int_eq(stat(path, &facts), 0);
    return facts;
}

START_TEST(the_environment_chooses_a_private_folder) {
    const char *root = scratch_folder();
    setenv("HOME", FORMAT("%s/home", root), true);
    setenv("XDG_CACHE_HOME", FORMAT("%s/shared", root), true);
    ck_assert(run_with(NULL) == MISS && !entry_in(FORMAT("%s/shared/plica", root))); // "off"
    setenv("PLICA_CACHE", FORMAT("%s/own", root), true);
    ck_assert(run_with(NULL) == MISS && entry_in(FORMAT("%s/own", root)));
    unsetenv("PLICA_CACHE");
    ck_assert(run_with(NULL) == MISS && entry_in(FORMAT("%s/shared/plica", root)));
    unsetenv("XDG_CACHE_HOME");
    ck_assert(run_with(NULL) == MISS && entry_in(FORMAT("%s/home/.cache/plica", root)));
    ck_assert_int_eq(facts_of(FORMAT("%s/home/.cache/plica", root)).st_mode & 0777, 0700);
}
END_TEST

START_TEST(each_processor_has_its_own_entries) {
    const char *folder = scratch_folder();
    unsetenv("PLICA_CPU");
    for (int processor = 0; processor < processor_count(); processor++) {
        use_processor(processor);
        ck_assert_int_eq(run_with(folder), MISS);
        ck_assert_int_eq(run_with(folder), HIT);
    }
}
END_TEST

static void flip_bit(const char *path, off_t offset) {
    int file = open(path, O_RDWR);
    char byte;
    ck_assert_int_eq(pread(file, &byte, 1, offset), 1);
    ck_assert_int_eq(pwrite(file, &(char){(char)(byte ^ 1)}, 1, offset), 1);
    close(file);
}

START_TEST(a_damaged_entry_is_a_miss_and_is_mended) {
    const char *folder = filled_folder(), *entry = entry_in(folder);
    off_t size = facts_of(entry).st_size, places[] = {0, sizeof(Key), size / 2, size - 1};
    for (int i = 0; i < COUNT_OF(places); i++) {
        flip_bit(entry, places[i]);
        ck_assert_int_eq(run_with(folder), MISS);
        ck_assert_int_eq(truncate(entry, places[i]), 0);
        ck_assert_int_eq(run_with(folder), MISS);
        ck_assert_int_eq(run_with(folder), HIT);
    }
}
END_TEST

START_TEST(a_folder_that_others_could_write_is_ignored) {
    const char *folder = filled_folder(), *entry = entry_in(folder);
    ck_assert(chmod(folder, 0720) == 0 && run_with(folder) == MISS);
    ck_assert(chmod(folder, 0702) == 0 && run_with(folder) == MISS);
    ck_assert(chmod(folder, 0755) == 0 && run_with(folder) == HIT);
    if (chown(folder, geteuid() + 1, -1) == 0) // only root can give it away
        ck_assert_int_eq(run_with(folder), MISS);
    ck_assert(chmod(folder, 0777) == 0 && remove(entry) == 0 && run_with(folder) == MISS && !entry_in(folder));
}
END_TEST

// Root could write anyway, so it becomes someone else.
static bool misses_when_read_only(void *folder) {
    enum { NOBODY = 65534 };
    if (chown(folder, NOBODY, -1) == 0 && setuid(NOBODY) != 0)
        return false;
    return chmod(folder, 0500) == 0 && run_with(folder) == MISS;
}

static bool misses_when_full(void *folder) {
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){256, 256}) == 0 && run_with(folder) == MISS;
}

START_TEST(a_cache_that_cannot_be_written_is_a_miss) {
    void *folder = (void *)scratch_folder();
    ck_assert(child_succeeded(start_child(misses_when_full, folder)));
    ck_assert(child_succeeded(start_child(misses_when_read_only, folder)));
    ck_assert_ptr_null(entry_in(folder));
    ck_assert_int_eq(run_with("/dev/null/plica"), MISS);
}
END_TEST

static void plant(const char *path, off_t size, time_t used) {
    int file = open(path, O_WRONLY | O_CREAT, 0600);
    ck_assert(ftruncate(file, size) == 0 && futimens(file, (struct timespec[]){{used}, {used}}) == 0);
    close(file);
}

START_TEST(the_cap_removes_the_stalest_entries_and_nothing_else) {
    const char *folder = filled_folder(), *entry = entry_in(folder);
    const char *shard = FORMAT("%.*s", (int)(strrchr(entry, '/') - entry), entry);
    const char *stale = FORMAT("%s/%032d", shard, 1), *fresh = FORMAT("%s/%032d", shard, 2),
               *own = FORMAT("%s/notes", shard);
    remove(entry);
    plant(own, SHARD_CAP, 1);
    plant(stale, SHARD_CAP / 2, 2);
    plant(fresh, SHARD_CAP / 2, 3);
    ck_assert_int_eq(run_with(folder), MISS);
    ck_assert(access(stale, F_OK) != 0 && access(fresh, F_OK) == 0 && access(own, F_OK) == 0);
    ck_assert_int_eq(run_with(folder), HIT);
}
END_TEST

static int starting_gun[2]; // a pipe, which is fired by closing it

static bool is_right_after_the_gun(void *folder) {
    close(starting_gun[1]);
    return read(starting_gun[0], &(char){0}, 1) == 0 && run_with(folder) != WRONG && run_with(folder) == HIT;
}

START_TEST(processes_that_start_together_agree) {
    const char *folder = FORMAT("%s/not/made/yet", scratch_folder());
    pid_t children[32];
    ck_assert_int_eq(pipe(starting_gun), 0);
    for (int i = 0; i < COUNT_OF(children); i++)
        children[i] = start_child(is_right_after_the_gun, (void *)folder);
    close(starting_gun[1]);
    for (int i = 0; i < COUNT_OF(children); i++)
        ck_assert(child_succeeded(children[i]));
    ck_assert_ptr_nonnull(entry_in(folder));
}
END_TEST

static void run_with_cache(const char *cache) {
    plica_context *context = must_create((plica_options){.cache = cache});
    plica_program_free(prepared(context, SQUARES));
    plica_context_free(context);
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

START_TEST(a_switchs_word_names_no_folder) {
    static const char *const words[] = {"0", "OFF", "no", "False", "1"};
    const char *folder = scratch_folder();
    ck_assert_int_eq(chdir(folder), 0);
    setenv("XDG_CACHE_HOME", folder, true);
    for (int at = 0; at < COUNT_OF(words); at++) {
        setenv("PLICA_CACHE", words[at], true);
        run_with_cache(NULL);
        run_with_cache(words[at]);
        ck_assert(!exists(words[at]) && exists("plica") == !strcmp(words[at], "1"));
    }
}
END_TEST

// Only root can give the folder away. Anyone else keeps it, and so gets a cache there.
START_TEST(root_makes_no_folder_in_another_users_home) {
    const char *home = scratch_folder();
    bool is_anothers = chown(home, geteuid() + 1, (gid_t)-1) == 0;
    setenv("HOME", home, true);
    unsetenv("XDG_CACHE_HOME");
    run_with_cache("on");
    ck_assert(exists(FORMAT("%s/.cache", home)) == !is_anothers);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cache");
    for (int i = 0; i < COUNT_OF(PAIRS); i++)
        add_named_test(suite, PAIRS[i].second, code_is_shared_by_structure_and_freed_with_its_last_user, i);
    ADD_TEST(suite, shared_code_blames_each_programs_own_source);
    ADD_TEST(suite, a_sums_bits_do_not_follow_what_the_cache_holds);
    ADD_TEST_FOR_EACH(suite, verifying_finds_other_code_under_a_key, 2);
    ADD_TEST(suite, freed_programs_leave_no_memory_behind);
    ADD_TEST(suite, the_environment_chooses_a_private_folder);
    ADD_TEST(suite, each_processor_has_its_own_entries);
    ADD_TEST(suite, a_damaged_entry_is_a_miss_and_is_mended);
    ADD_TEST(suite, a_folder_that_others_could_write_is_ignored);
    ADD_TEST(suite, a_cache_that_cannot_be_written_is_a_miss);
    ADD_TEST(suite, the_cap_removes_the_stalest_entries_and_nothing_else);
    ADD_TEST(suite, processes_that_start_together_agree);
    ADD_TEST(suite, a_switchs_word_names_no_folder);
    ADD_TEST(suite, root_makes_no_folder_in_another_users_home);
    return run_named_tests(suite);
}
