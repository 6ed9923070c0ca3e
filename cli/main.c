// The `plica` tool: its commands.
#include "cli/build.h"
#include "cli/call.h"
#include "cli/chunks.h"
#include "cli/options.h"
#include "cli/print.h"
#include "cli/report.h"
#include "cli/save.h"
#include "cli/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

typedef struct Tool {
    Options options;
    plica_context *context;
    plica_program *program;
    double planning_seconds;
} Tool;

// The folders of -I, and then those of PLICA_PATH. The caller frees it.
static char *import_path(Words folders) {
    const char *inherited = getenv("PLICA_PATH");
    size_t length = inherited ? strlen(inherited) : 0;
    for (int i = 0; i < folders.count; i++)
        length += strlen(folders.items[i]) + 1;
    char *path = allocate(length + 1, 1), *end = path;
    for (int i = 0; i < folders.count; i++)
        end = stpcpy(stpcpy(end, folders.items[i]), ":");
    stpcpy(end, inherited ? inherited : "");
    return path;
}

static bool create_context(Tool *tool) {
    char *path = import_path(tool->options.folders);
    plica_options options = {.threads = tool->options.threads, .path = path};
    plica_status status = plica_context_create(&options, &tool->context);
    free(path);
    return succeeded(status);
}

static bool compile(Tool *tool) {
    if (!create_context(tool))
        return false;
    Words defines = tool->options.defines;
    double start = seconds_now();
    plica_status status =
        plica_compile_file_with(tool->context, tool->options.file, defines.items, defines.count, &tool->program);
    tool->planning_seconds = seconds_now() - start;
    return succeeded(status) &&
           (plica_function_at(tool->program, 0) ||
            fail("%s exports nothing; write `export fn` for a function to be called", tool->options.file));
}

// NULL after an error.
static const plica_function *find_entry(const Tool *tool) {
    if (!tool->options.entry && !plica_function_at(tool->program, 1))
        return plica_function_at(tool->program, 0);
    const plica_function *function = plica_find(tool->program, tool->options.entry ? tool->options.entry : "main");
    if (!function)
        fail("%s%s", plica_last_error(), tool->options.entry ? "" : "; choose one with --entry");
    return function;
}

// ---- check and explain ----

static bool print_signature(const Tool *tool, const plica_function *function) {
    (void)tool;
    const plica_signature *signature = plica_function_signature(function);
    printf("%s(", signature->name);
    for (int i = 0; i < signature->parameter_count; i++)
        printf("%s%s%s: %s", i ? ", " : "", signature->parameters[i].inout ? "inout " : "",
               signature->parameters[i].name, signature->parameters[i].text);
    putchar(')');
    for (int i = 0; i < signature->result_count; i++)
        printf("%s%s", i ? ", " : " -> ", signature->results[i].text);
    putchar('\n');
    return true;
}

static bool print_text(const plica_function *function, plica_listing listing) {
    char *text;
    if (!succeeded(plica_explain(function, listing, &text)))
        return false;
    fputs(text, stdout);
    free(text);
    return true;
}

static bool print_listing(const Tool *tool, const plica_function *function) {
    return print_text(function, tool->options.listing);
}

// Shows the export that --entry names, or else all of them.
static bool show_exports(const Tool *tool, bool (*show)(const Tool *, const plica_function *)) {
    const plica_function *function;
    if (tool->options.entry)
        return (function = find_entry(tool)) && show(tool, function);
    for (int i = 0; (function = plica_function_at(tool->program, i)); i++)
        if (!show(tool, function))
            return false;
    return true;
}

// ---- The commands that make a call ----

static bool run_at_once(Call *call, bool saves) {
    if (!call_make(call))
        return false;
    for (int i = 0; i < outcome_count(call); i++)
        if (!saves)
            print_array(outcome_at(call, i));
        else if (!save_rows(i, outcome_at(call, i)) || !save_close(i))
            return false;
    return true;
}

static bool run(const Tool *tool, Call *call) {
    Words outputs = tool->options.outputs;
    int count = outcome_count(call);
    if (outputs.count && outputs.count != count)
        return fail("'%s' has %d result%s%s, so give -o that many times, not %d", call->signature->name, count,
                    count == 1 ? "" : "s", call->signature->inout_count ? ", counting what is inout" : "",
                    outputs.count);
    bool done = save_begin(&tool->options) &&
                (tool->options.chunk ? run_in_chunks(call, &tool->options) : run_at_once(call, outputs.count));
    return save_end(done);
}

static bool bench(const Tool *tool, Call *call) {
    printf("%-18s %7d\n", "threads", plica_context_threads(tool->context));
    return print_timings(call, tool->planning_seconds);
}

static bool record(const Tool *tool, Call *call) {
    plica_function *recorder;
    if (!succeeded(plica_recorder_create(call->function, &recorder)))
        return false;
    Call recorded = *call;
    recorded.function = recorder;
    bool done =
        call_make(&recorded) && print_text(recorder, tool->options.command == PROFILE ? PLICA_PROFILE : PLICA_STEPS);
    plica_recorder_free(recorder);
    return done;
}

static bool with_call(const Tool *tool, bool (*use)(const Tool *, Call *)) {
    const plica_function *function = find_entry(tool);
    if (!function)
        return false;
    Call call;
    bool done = call_begin(&call, function, tool->options.arguments, tool->options.chunk) && use(tool, &call);
    call_end(&call);
    return done;
}

static bool build_file(const Tool *tool) {
    char *path = import_path(tool->options.folders);
    bool done = build(&tool->options, path);
    free(path);
    return done;
}

static bool carry_out(Tool *tool) {
    switch (tool->options.command) {
    case RUN: return compile(tool) && with_call(tool, run);
    case BENCH: return compile(tool) && with_call(tool, bench);
    case CHECK: return compile(tool) && show_exports(tool, print_signature);
    case PROFILE: return compile(tool) && with_call(tool, record);
    case EXPLAIN:
        return compile(tool) &&
               (tool->options.arguments.count ? with_call(tool, record) : show_exports(tool, print_listing));
    case BUILD: return build_file(tool);
    case VERSION: printf("plica %s\n", plica_version()); return true;
    default: fputs(USAGE, stdout); return true;
    }
}

static bool flush_output(void) {
    return (fflush(stdout) == 0 && !ferror(stdout)) || fail_on_file("standard output");
}

int main(int count, char **words) {
    Tool tool = {0};
    int status = EXIT_USAGE;
    if (options_parse(count, words, &tool.options))
        status = carry_out(&tool) && flush_output() ? EXIT_SUCCESS : EXIT_FAILURE;
    else
        fputs("See 'plica --help'.\n", stderr);
    plica_program_free(tool.program);
    plica_context_free(tool.context);
    options_free(&tool.options);
    return status;
}
