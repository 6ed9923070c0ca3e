// Compares compiled code with the interpreter on random programs, and cuts down any on which they differ.
//
//     PLICA_SEED=1000 PLICA_COUNT=20000 build/tests/test_random     other programs, and more of them
//     PLICA_SEED=1234 PLICA_COUNT=1 CK_FORK=no gdb ...              one, in a single process and not cut down

#include "tests/support/inspection.h"
#include "tests/support/interpreter.h"
#include "tests/support/random_program.h"
#include "tests/support/translation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_COUNT = 300, HANG_SECONDS = 60, SHRINKING_TRIES = 150 };

typedef enum Verdict {
    AGREED,
    UNFIT, // the program does not compile, or fails on the interpreter when it should not
    DIFFERED,
} Verdict;

// Shared with the process that runs the program, so that it survives a crash.
typedef struct Report {
    Verdict verdict;
    char stage[128];
    char problem[4096];
} Report;

typedef struct Experiment {
    int seed;
    RandomProgram program;
    Fenced args;
    Report *report;
    int tries;
} Experiment;

// ---- One comparison ----

static bool is_fault(plica_status status) {
    return status == PLICA_ERROR_INDEX || status == PLICA_ERROR_DIVIDE;
}

static void set_stage(const Experiment *e, const char *stage) {
    snprintf(e->report->stage, sizeof e->report->stage, "%s", stage);
}

// `expected` is NULL if the interpreter met a fault, which compiled code may skip or trade for another.
static const char *allocating_difference(const Experiment *e, const plica_program *program, const Fenced *expected) {
    Fenced results = {0};
    plica_status status = call_allocating(program, &e->args, &results);
    const char *problem = status == PLICA_OK && expected ? fenced_difference(expected, &results) : NULL;
    if (status != PLICA_OK && (expected || !is_fault(status)))
        problem = FORMAT("%s: %s", plica_status_name(status), plica_last_error());
    fenced_free(&results);
    return problem;
}

// Streaming stores and most strategies would otherwise need huge arrays or many cores.
static void vary_engine(Engine *engine, int seed) {
    static const Strategy strategies[] = {STRATEGY_ATOMIC, STRATEGY_ATOMIC, STRATEGY_LOCKED, STRATEGY_PRIVATE};
    if (seed % 7 < COUNT_OF(strategies))
        engine->strategy = &strategies[seed % 7];
    if (seed % 3 == 0)
        engine->cache_bytes = 1;
}

static const char *compiled_difference(const Experiment *e, const char *text, int threads, const Fenced *expected) {
    set_stage(e, FORMAT("on %d threads", threads));
    plica_program *program;
    if (compile_with_options((plica_options){.threads = threads}, text, &program) != PLICA_OK)
        return FORMAT("%s", plica_last_error());
    vary_engine(engine_of(program), e->seed);
    const char *problem = allocating_difference(e, program, expected);
    if (!problem && expected) {
        Placement placement = (Placement)(e->seed / THREAD_CHOICES % REPEATED);
        set_stage(e, FORMAT("on %d threads, with results %s", threads, placement_names[placement]));
        problem = call_difference(program, &e->args, expected, placement);
    }
    plica_program_free(program);
    return problem;
}

static void conclude(const Experiment *e, Verdict verdict, const char *problem) {
    e->report->verdict = verdict;
    snprintf(e->report->problem, sizeof e->report->problem, "%s", problem);
}

// Threads make little difference to a small program, so it gets only one of the choices.
static void compare_compiled(const Experiment *e, const char *text, const Fenced *expected) {
    const char *problem = NULL;
    for (int choice = 0; choice < THREAD_CHOICES && !problem; choice++)
        if (e->program.large || choice == e->seed % THREAD_CHOICES)
            problem = compiled_difference(e, text, thread_choices[choice], expected);
    conclude(e, problem ? DIFFERED : AGREED, problem ? problem : "");
}

static void compare(const Experiment *e) {
    const char *text = random_program_text(&e->program);
    const Function *function;
    Fenced expected = {0};
    set_stage(e, "on the interpreter");
    plica_status status = translate_text(text, &function);
    if (status == PLICA_OK)
        status = interpret(function, e->args.items, &expected);
    if (status == PLICA_OK || (e->program.risky && is_fault(status)))
        compare_compiled(e, text, status == PLICA_OK ? &expected : NULL);
    else
        conclude(e, UNFIT, error_message());
    fenced_free(&expected);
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

START_TEST(agrees) {
    Experiment e = {.seed = _i};
    e.program = random_program((uint64_t)e.seed, &e.args);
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
    munmap(e.report, sizeof(Report));
    fenced_free(&e.args);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("random");
    int first = (int)integer_setting("PLICA_SEED", 1), count = (int)integer_setting("PLICA_COUNT", DEFAULT_COUNT);
    for (int seed = first; seed < first + count; seed++)
        add_named_test(suite, FORMAT("seed %d on %s", seed, processor_name(processor_for(seed))), agrees, seed);
    return run_named_tests(suite);
}
