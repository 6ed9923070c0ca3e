// Runs the cases compiled: on each number of threads and each processor, with switches turned off, and against each of
// the two guard pages.
//
//     PLICA_TEST=stencils.plica build/tests/test_cases      one file
//     PLICA_TEST=order_is_kept build/tests/test_cases       one case
#include "lib/base/numbers.h"
#include "tests/support/cases.h"
#include "tests/support/inspection.h"
#include "tests/support/switches.h"

#include <string.h>

static Cases cases;

// One compilation of a case.
typedef struct Run {
    const Case *c;
    int processor, threads;
    Fenced *first; // by trial: the first results on this processor, which all others must repeat to the bit
    SwitchSet disabled;
} Run;

// The switches that the case has taken on the native processor.
static SwitchSet taken;

// A call that failed has left the sizes of whichever results it had begun to write.
static plica_array begun_result(const plica_program *program, const Value *result, const plica_parameter *declared) {
    enum { MOST_ELEMENTS = 1 << 20 };
    const Call *call = latest_call(program);
    int64_t shape[MAX_RANK] = {0};
    EACH (size, result->shape)
        shape[size_at] = larger(0, call->scalars[size->id].i);
    plica_array array = plica_packed(NULL, declared->type, (size_t)declared->rank, shape);
    return element_count(&array) <= MOST_ELEMENTS
               ? array
               : plica_packed(NULL, declared->type, (size_t)declared->rank, (int64_t[MAX_RANK]){0});
}

// A bad index must be refused before anything is written there.
static const char *failure_difference(const plica_program *program, const Fenced *args, Placement placement) {
    Fenced examples = {0}, results = {0};
    const Function *function = plan_of(program)->function;
    EACH (result, function->body->yields)
        examples.items[examples.count++] = begun_result(program, result, &function->signature.results[result_at]);
    bool fails = call_into(program, args, &examples, placement, &results) != PLICA_OK;
    for (int i = 0; i < plan_of(program)->function->signature.result_count;
         i++) // one with a `_` dimension was never given its shape
        memcpy(results.items[i].shape, examples.items[i].shape, sizeof examples.items[i].shape);
    bool intact = fenced_intact(&results);
    fenced_free(&results);
    return !fails ? "it should fail" : !intact ? "bytes outside the results were written" : NULL;
}

// Once into the library's memory, and once into guarded memory.
static void run_trial(const Run *run, const plica_program *program, int number, Placement placement) {
    const Trial *trial = &run->c->trials.items[number];
    const plica_signature *signature = plica_function_signature(plica_function_at(program, 0));
    const char *how = FORMAT("on %s with %d threads, %s, PLICA_DISABLE=%s", processor_name(run->processor),
                             run->threads, placement_names[placement], switch_names(run->disabled));
    note_progress(FORMAT("line %d, %s", trial->line, how));
    Fenced given = {0}, args = {0}, later = {0}, *first = &run->first[number], *results = first->count ? &later : first;
    read_arguments(trial, signature, &given);
    place_arguments(&given, placement, &args);
    plica_status status = call_allocating(program, &args, results);
    expect_outcome(run->c, trial, signature, status, results, how);
    const char *difference = fenced_difference(first, results);
    REQUIRE(!difference, "line %d, %s, unlike the first run: %s", trial->line, how, difference);
    difference =
        status ? failure_difference(program, &args, placement) : call_difference(program, &args, first, placement);
    REQUIRE(!difference, "line %d, %s, into the caller's memory: %s", trial->line, how, difference);
    fenced_free(&given);
    fenced_free(&args);
    fenced_free(&later);
}

// Returns whether the case has anything to run.
static bool run_trials(const Run *run) {
    plica_program *program;
    disable_switches(run->disabled);
    plica_status status = compile_with_options((plica_options){.threads = run->threads}, run->c->text, &program);
    bool runs = expect_compilation(run->c, status, "compiled");
    REQUIRE(!runs || plica_function_at(program, 0), "the case exports nothing");
    for (int number = 0; runs && number < run->c->trials.count; number++) {
        run_trial(run, program, number, PACKED);
        run_trial(run, program, number, PACKED_FIRST);
    }
    taken |= runs && !run->disabled && !run->processor ? switches_taken_by(program) : 0;
    plica_program_free(program);
    return runs;
}

static void free_results(const Case *c, Fenced *results) {
    for (int number = 0; number < c->trials.count; number++)
        fenced_free(&results[number]);
}

// A huge case may need fusion to fit in memory, so it does without only the switches that keep bits.
static void run_without_switches(const Case *c, Fenced *first) {
    SwitchSets sets = sets_to_disable(taken, (int)(c - cases.items));
    EACH (set, sets) {
        Fenced *own = NEW_ARRAY(&test_arena, Fenced, c->trials.count);
        if (all_keep_bits(set) || !c->huge)
            run_trials(&(Run){c, 0, thread_choices[1], all_keep_bits(set) ? first : own, set});
        free_results(c, own);
    }
}

// Threads share out the same tiles on any processor, so the narrower ones run on one.
static bool run_on_processor(const Case *c, int processor) {
    use_processor(processor);
    Fenced *first = NEW_ARRAY(&test_arena, Fenced, c->trials.count);
    bool runs = true;
    for (int choice = 0; runs && choice < (processor ? 1 : THREAD_CHOICES); choice++)
        runs = run_trials(&(Run){c, processor, thread_choices[choice], first});
    if (runs && !processor)
        run_without_switches(c, first);
    free_results(c, first);
    return runs;
}

START_TEST(compiled) {
    taken = 0;
    for (int processor = 0; processor < processor_count(); processor++)
        if (!run_on_processor(&cases.items[_i], processor))
            break;
}
END_TEST

int main(void) {
    Suite *suite = suite_create("cases");
    cases = read_cases();
    EACH (c, cases)
        add_named_test(suite, c.name, compiled, c_at);
    return run_sharing_kernels(suite);
}
