// From source text to a plan for each export.
#include "lib/api/program.h"

#include "lib/base/reserve.h"
#include "lib/elaborate/translate.h"
#include "lib/opt/passes.h"
#include "runtime/call/backend.h"

#include <stdlib.h>
#include <string.h>

typedef struct Compilation {
    FrontEnd *front_end;
    void *state;
} Compilation;

static void compile(plica_program *program, void *state) {
    const Compilation *c = state;
    const Engine *engine = &program->context->engine;
    Functions functions = c->front_end(program, c->state);
    EACH (function, functions) {
        function->for_gpu = engine->backend->on_device;
        function->has_fma = function->for_gpu || engine->target->has_fma;
        function->switches->disabled = program->context->disabled;
        Plan *plan = make_plan(&program->arena, optimise(&program->arena, function));
        plan->printer = context_printer(program->context);
        add_function(program, engine, (plica_function){plan, .elaborated = function});
    }
}

plica_status complete_program(plica_program *program, plica_context *context, FrontEnd *front_end, void *state,
                              plica_program **made) {
    return fill_program(program, context, compile, &(Compilation){front_end, state}, made);
}

typedef struct Text {
    Source source;
    HostSettings settings;
} Text;

static Functions translate_copy(plica_program *program, void *state) {
    Text *text = state;
    Source source = text->source;
    Arena *arena = &program->arena;
    const plica_context *context = program->context;
    program->source =
        (Source){arena_format(arena, "%s", source.name), arena_copy(arena, source.text, source.length), source.length};
    text->settings.path = context->path;
    text->settings.for_gpu = context->engine.backend->on_device;
    return translate(arena, &program->source, text->settings, atomic_load(&context->bindings), context->engine.maths);
}

static plica_status compile_text(plica_context *context, Text text, plica_program **made) {
    return complete_program(allocate_zeroed(sizeof(plica_program)), context, translate_copy, &text, made);
}

static plica_status check_request(const char *function, const char *text, HostSettings settings,
                                  plica_program **program) {
    if (program)
        *program = NULL;
    if (!text || !program)
        return error_set(PLICA_ERROR_ARGUMENT, "%s: `%s` is NULL", function, program ? "source" : "program");
    if (settings.define_count < 0 || (settings.define_count && !settings.defines))
        return error_set(PLICA_ERROR_ARGUMENT, "%s: `defines` is NULL, or its count is negative", function);
    return PLICA_OK;
}

// Both read one byte more than is allowed, which is enough for the front end to refuse.
plica_status plica_compile_with(plica_context *context, const char *source, const char *const *defines,
                                int define_count, plica_program **program) {
    HostSettings settings = {false, NULL, defines, define_count};
    plica_status status = check_request("plica_compile", source, settings, program);
    if (status)
        return status;
    return compile_text(context, (Text){{"<source>", source, strnlen(source, MAX_SOURCE_BYTES + 1)}, settings},
                        program);
}

plica_status plica_compile_file_with(plica_context *context, const char *path, const char *const *defines,
                                     int define_count, plica_program **program) {
    HostSettings settings = {true, NULL, defines, define_count};
    plica_status status = check_request("plica_compile_file", path, settings, program);
    if (status)
        return status;
    char *text = allocate_zeroed(MAX_SOURCE_BYTES + 1);
    if (!text)
        return error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    size_t length;
    status = read_source(path, (Site){0}, text, MAX_SOURCE_BYTES + 1, &length);
    status = status ? status : compile_text(context, (Text){{path, text, length}, settings}, program);
    free(text);
    return status;
}

plica_status plica_compile(plica_context *context, const char *source, plica_program **program) {
    return plica_compile_with(context, source, NULL, 0, program);
}

plica_status plica_compile_file(plica_context *context, const char *path, plica_program **program) {
    return plica_compile_file_with(context, path, NULL, 0, program);
}
