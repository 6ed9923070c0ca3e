// Compares compiled code with the interpreter on random programs, and cuts down any on which they differ. A result
// that rounds is compared with itself instead, on other numbers of threads and without the switches that keep bits.
//
//     PLICA_SEED=1000 PLICA_COUNT=20000 build/tests/test_random     other programs, and more of them
//     PLICA_SEED=1234 PLICA_COUNT=1 CK_FORK=no gdb ...              one, in a single process and not cut down

#include "jit/machine.h"
#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/random_program.h"
#include "tests/support/switches.h"
#include "tests/support/translation.h"
#include "tests/support/tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_COUNT = 300, HANG_SECONDS = 60, SHRINKING_TRIES = 150 };

// Of the default programs, at least this many must take each switch.
enum { LEAST_TAKERS = 10 };

typedef enum Verdict {
    AGREED,
    UNFIT, // the program does not compile, or fails on the interpreter when it should not
    DIFFERED,
} Verdict;

// Shared with the process that runs the program, so that it survives a crash.
typedef struct Report {
    Verdict verdict;
    SwitchSet taken;
    char stage[1024];
    char problem[4096];
} Report;

typedef struct Experiment {
    int seed;
    RandomProgram program;
    Fenced args;
    Report *report;
    int tries;
    SwitchSet disabled;
} Experiment;

// ---- One comparison ----

static Placement placement_for(int seed) {
    return (Placement)(seed / THREAD_CHOICES % REPEATED);
}

static void set_stage(const Experiment *e, const char *stage) {
    snprintf(e->report->stage, sizeof e->report->stage, "%s%s%s", stage, e->disabled ? ", with PLICA_DISABLE=" : "",
             switch_names(e->disabled));
}

// The two ways in which a program is called. They may group a fold differently, as their results' strides differ.
typedef enum Way { ALLOCATING, INTO_PLACES, WAY_COUNT } Way;

typedef struct Expectation {
    plica_status status; // the interpreter's
    Fenced results[WAY_COUNT];
    bool has_rounded[WAY_COUNT]; // the rounded results are by now those of the first compiled run
} Expectation;

static void adopt_rounded(const Experiment *e, const Fenced *from, const Fenced *to) {
    int result = 0;
    EACH (offer, e->program.offers) {
        const plica_array *found = &from->items[result], *expected = &to->items[result];
        if (offer.returned && offer.rounded && element_count(found) == element_count(expected))
            for (int64_t i = 0; i < element_count(found); i++)
                set_element(expected, i, element_at(found, i));
        result += offer.returned;
    }
}

static const char *call_one_way(const Experiment *e, const plica_program *program, Expectation *expected, Way way) {
    Fenced results = {0}, *wanted = &expected->results[way];
    plica_status status = way == ALLOCATING ? call_allocating(program, &e->args, &results)
                                            : call_into(program, &e->args, wanted, placement_for(e->seed), &results);
    const char *problem = status_difference(&e->program, expected->status, status);
    if (!problem && expected->status == PLICA_OK) {
        if (!expected->has_rounded[way])
            adopt_rounded(e, &results, wanted);
        expected->has_rounded[way] = true;
        problem =
            fenced_intact(&results) ? fenced_difference(wanted, &results) : "bytes outside the results were written";
    }
    fenced_free(&results);
    return problem;
}

static const char *compiled_difference(const Experiment *e, const char *text, int threads, Expectation *expected) {
    set_stage(e, FORMAT("on %d threads", threads));
    plica_program *program;
    disable_switches(e->disabled);
    if (compile_with_options((plica_options){.threads = threads}, text, &program) != PLICA_OK)
        return FORMAT("%s", plica_last_error());
    vary_engine(engine_of(program), e->seed);
    const char *problem = call_one_way(e, program, expected, ALLOCATING);
    if (!problem && expected->status == PLICA_OK) {
        set_stage(e, FORMAT("on %d threads, with results %s", threads, placement_names[placement_for(e->seed)]));
        problem = call_one_way(e, program, expected, INTO_PLACES);
        // The second such call may repeat the first's choices.
        problem = problem ? problem : call_one_way(e, program, expected, INTO_PLACES);
    }
    e->report->taken |= switches_taken_by(program);
    plica_program_free(program);
    return problem;
}

static const char *difference_without(Experiment e, SwitchSet disabled, const char *text, Expectation *expected) {
    e.disabled = disabled;
    for (Way way = 0; way < WAY_COUNT; way++)
        expected->has_rounded[way] &= all_keep_bits(disabled);
    return compiled_difference(&e, text, thread_choices[e.seed % THREAD_CHOICES], expected);
}

static void conclude(const Experiment *e, Verdict verdict, const char *problem) {
    e->report->verdict = verdict;
    snprintf(e->report->problem, sizeof e->report->problem, "%s", problem);
}

static const char *thorough_difference(const Experiment *e, const char *text, Expectation *expected) {
    const char *problem = NULL;
    for (int choice = 0; choice < THREAD_CHOICES && !problem; choice++)
        if (e->program.large || choice == e->seed % THREAD_CHOICES)
            problem = compiled_difference(e, text, thread_choices[choice], expected);
    // The sets that keep bits come first, while the rounded results are still those with every switch on.
    SwitchSets sets = sets_to_disable(e->report->taken, e->seed);
    for (int keeps_bits = 1; keeps_bits >= 0; keeps_bits--)
        EACH (set, sets)
            if (!problem && all_keep_bits(set) == keeps_bits)
                problem = difference_without(*e, set, text, expected);
    return problem;
}

// A small program has no rounded results to compare between runs, so one run is enough.
static void compare_compiled(const Experiment *e, const char *text, Expectation *expected) {
    const char *problem = e->program.large || tries_each_switch()
                              ? thorough_difference(e, text, expected)
                              : difference_without(*e, random_switches(e->seed), text, expected);
    conclude(e, problem ? DIFFERED : AGREED, problem ? problem : "");
}

static void compare(const Experiment *e) {
    const char *text = random_program_text(&e->program);
    const Function *function;
    Expectation expected = {0};
    Fenced *results = &expected.results[ALLOCATING];
    set_stage(e, "on the interpreter");
    expected.status = translate_text(text, &function);
    if (expected.status == PLICA_OK)
        expected.status = interpret(function, e->args.items, results);
    for (int i = 0; i < results->count; i++)
        fenced_add_copy(&expected.results[INTO_PLACES], &results->items[i], PACKED);
    if (may_end_with(&e->program, expected.status))
        compare_compiled(e, text, &expected);
    else
        conclude(e, UNFIT, error_message());
    for (Way way = 0; way < WAY_COUNT; way++)
        fenced_free(&expected.results[way]);
}

// In a process of its own, so that crashes and hangs can be cut down like any other difference.
static Verdict compare_apart(const Experiment *e) {
    fflush(NULL);
    pid_t child = fork_test();
    REQUIRE(child >= 0, "cannot fork");
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(HANG_SECONDS);
        compare(e);
        exit(EXIT_SUCCESS);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child, "lost the process that ran the program");
    if (status != 0)
        conclude(e, DIFFERED, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process exited");
    return e->report->verdict;
}

// ---- Cutting down ----

// A try that passes leaves the report of the last that failed.
static bool still_differs(Experiment *e) {
    Report last = *e->report;
    if (e->tries++ < SHRINKING_TRIES && compare_apart(e) == DIFFERED)
        return true;
    *e->report = last;
    return false;
}

// Looks for the earliest variable that is wrong even when it is the only result.
static bool isolate_result(Experiment *e) {
    Offer *offers = e->program.offers.items;
    size_t bytes = (size_t)e->program.offers.count * sizeof(Offer);
    const Offer *original = arena_copy(&test_arena, offers, bytes);
    for (int chosen = 0; chosen < e->program.offers.count; chosen++) {
        for (int i = 0; i < e->program.offers.count; i++)
            offers[i].returned = i == chosen;
        if (still_differs(e))
            return true;
    }
    memcpy(offers, original, bytes);
    return false;
}

static void drop_results(Experiment *e) {
    int returned = 0;
    EACH (offer, e->program.offers)
        returned += offer.returned;
    for (Offer *offer = e->program.offers.items; offer < e->program.offers.items + e->program.offers.count; offer++)
        if (offer->returned && returned > 1) {
            offer->returned = false;
            offer->returned = !still_differs(e);
            returned -= !offer->returned;
        }
}

// From the last, so that a statement's users have gone before it is tried.
static void drop_statements(Experiment *e) {
    EACH_REVERSED (line, e->program.lines) {
        if (!line.text || !line.span)
            continue;
        ProgramLine *lines = &e->program.lines.items[line_at];
        size_t bytes = (size_t)line.span * sizeof line;
        const ProgramLine *original = arena_copy(&test_arena, lines, bytes);
        memset(lines, 0, bytes);
        if (!still_differs(e))
            memcpy(lines, original, bytes);
    }
}

// Each try at a hang would take as long again.
static void cut_down(Experiment *e) {
    if (!strcmp(e->report->problem, strsignal(SIGALRM)))
        return;
    if (!isolate_result(e))
        drop_results(e);
    drop_statements(e);
}

// ---- The test ----

// One program in five is compiled for a narrower processor.
static int processor_for(int seed) {
    return seed % 5 == 0 ? (seed / 5 % 2 + 1) % processor_count() : 0;
}

static const char *describe_arguments(const Fenced *args) {
    const char *text = "";
    for (int i = 0; i < args->count; i++)
        text = FORMAT("%s    %s\n", text, describe_array(&args->items[i]));
    return text;
}

// By switch: the programs that have taken it. Every test's process shares this.
static int *takers;

START_TEST(agrees) {
    Experiment e = {.seed = _i};
    e.program = random_cpu_program((uint64_t)e.seed, &e.args);
    e.report = mmap(NULL, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(e.report != MAP_FAILED, "cannot map a report");
    fenced_seal(&e.args);
    use_processor(processor_for(e.seed));
    const char *forking = getenv("CK_FORK");
    if (forking && !strcmp(forking, "no"))
        compare(&e);
    else if (compare_apart(&e) == DIFFERED)
        cut_down(&e);
    REQUIRE(e.report->verdict == AGREED, "%s: %s\n%swith arguments\n%s", e.report->stage, e.report->problem,
            random_program_text(&e.program), describe_arguments(&e.args));
    for (Switch which = 0; which < SWITCH_COUNT; which++)
        takers[which] += (int)(e.report->taken >> which & 1);
    munmap(e.report, sizeof(Report));
    fenced_free(&e.args);
}
END_TEST

// A shortcut that no program takes is one that these comparisons say nothing about.
START_TEST(every_switch_was_taken) {
    const char *rare = "";
    for (Switch which = 0; which < SWITCH_COUNT; which++) {
        bool is_for_gpus = !strncmp(switch_rows[which].name, "gpu_", strlen("gpu_"));
        if (takers[which] < LEAST_TAKERS && !is_for_gpus)
            rare = FORMAT("%s %s (%d)", rare, switch_rows[which].name, takers[which]);
    }
    REQUIRE(!*rare, "too few programs took%s", rare);
}
END_TEST

// Some shortcuts exist only for the widest instruction set.
static bool runs_every_default_program(void) {
    static const char *const settings[] = {"PLICA_SEED",   "PLICA_COUNT", "PLICA_TEST",
                                           "PLICA_SHARDS", "PLICA_CPU",   "PLICA_DISABLE"};
    for (int at = 0; at < COUNT_OF(settings); at++)
        if (getenv(settings[at]))
            return false;
    return find_level("x86-64-v4", &(Isa){0});
}

int main(void) {
    Suite *suite = suite_create("random");
    int first = (int)integer_setting("PLICA_SEED", 1), count = (int)integer_setting("PLICA_COUNT", DEFAULT_COUNT);
    takers = mmap(NULL, sizeof(int) * SWITCH_COUNT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (takers == MAP_FAILED)
        return EXIT_FAILURE;
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d on %s", seed, processor_name(processor_for(seed))), agrees, seed);
    if (runs_every_default_program())
        ADD_TEST(suite, every_switch_was_taken);
    return run_named_tests(suite);
}
