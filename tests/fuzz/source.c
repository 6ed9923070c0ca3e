// Gives any text to the compiler, which must refuse it with a message or else take it all the way to machine code.
#include "lib/base/numbers.h"
#include "plica.h"
#include "tests/fuzz/fuzzer.h"

#include <string.h>
#include <time.h>

enum { SEEN_PLANS = 1 << 20, GENERATION_PERCENT = 60 };

static const char MODULES[] = "tests/fuzz/modules";

static plica_context *context;
static uint64_t seen[SEEN_PLANS];
static clock_t generating;
static long planned, generated;

static void report(void) {
    fprintf(stderr, "%ld exports were planned, and %ld of them became machine code\n", planned, generated);
}

static void expect(bool holds, plica_status status) {
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", plica_status_name(status), plica_last_error());
    abort();
}

// Nothing is run, so what `extern fn step` and `extern fn scalar` are bound to does not matter.
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    plica_status status = plica_context_create(
        &(plica_options){.threads = 1, .cache = "off", .device = "cpu", .path = MODULES}, &context);
    status = status ? status : plica_bind(context, "step", (plica_callback *)abort, NULL);
    status = status ? status : plica_bind_scalar(context, "scalar", abort);
    expect(!status, status);
    return atexit(report);
}

// Of the plan's text, less its digits, so that a changed constant or line number does not count as new.
static uint64_t hash_of_plan(const plica_function *function) {
    char *text;
    plica_status status = plica_explain(function, PLICA_PLAN, &text);
    expect(!status, status);
    uint64_t hash = 0;
    for (const char *letter = text + strcspn(text, "("); *letter; letter++)
        hash = *letter >= '0' && *letter <= '9' ? hash : mix(hash, (uint64_t)*letter);
    free(text);
    return hash;
}

// Machine code costs a hundred times what a plan does, so only new plans get it, and only within a share of the time.
// An input that is run alone always does.
static void generate_if_due(const plica_function *function, bool has_time) {
    uint64_t hash = hash_of_plan(function);
    planned++;
    if (!has_time || seen[hash % SEEN_PLANS] == hash)
        return;
    seen[hash % SEEN_PLANS] = hash;
    clock_t start = clock();
    plica_status status = plica_prepare(function);
    expect(!status || status == PLICA_ERROR_LIMIT, status);
    generating += clock() - start;
    generated++;
}

static bool is_refusal(plica_status status) {
    return status == PLICA_ERROR_COMPILE || status == PLICA_ERROR_LIMIT || status == PLICA_ERROR_EXTERN;
}

static bool names_its_file(const char *message) {
    return !strncmp(message, "<source>:", strlen("<source>:")) || !strncmp(message, MODULES, strlen(MODULES));
}

// No input may lead an import out of the folder of modules.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    if (strstr(text, "../")) {
        free(text);
        return -1;
    }
    plica_program *program;
    plica_status status = plica_compile(context, text, &program);
    free(text);
    expect(!status || (is_refusal(status) && names_its_file(plica_last_error())), status);
    bool has_time = 100 * generating <= GENERATION_PERCENT * clock();
    for (int index = 0; plica_function_at(program, index); index++)
        generate_if_due(plica_function_at(program, index), has_time);
    plica_program_free(program);
    return 0;
}
