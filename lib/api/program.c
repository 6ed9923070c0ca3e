// From source text to a plan for each export.
#include "lib/api/program.h"

#include "lib/base/reserve.h"
#include "lib/elaborate/translate.h"
#include "lib/opt/passes.h"
#include "runtime/call/backend.h"
#include "runtime/float_mode.h"

#include <stdlib.h>
#include <string.h>

typedef struct Compilation {
    plica_program *program;
    FrontEnd *front_end;
    void *state;
} Compilation;

static void add_function(plica_program *program, Function *function) {
    Arena *arena = &program->arena;
    function->for_gpu = program->context->engine.backend->on_device;
    function->has_fma = !function->for_gpu && program->context->engine.target->has_fma;
    function->switches->disabled = program->context->disabled;
    const Plan *plan = make_plan(arena, optimise(arena, function));
    PUSH(arena, program->functions, ((plica_function){plan, NULL, program->context, function}));
    Executable *executable = executable_create(&program->context->engine, plan);
    if (!executable)
        arena_fail(arena, error_set(PLICA_ERROR_MEMORY, "out of memory while compiling"));
    program->functions.items[program->functions.count - 1].executable = executable;
}

static void compile(void *state) {
    const Compilation *c = state;
    Functions functions = c->front_end(c->program, c->state);
    EACH (function, functions)
        add_function(c->program, function);
}

plica_status complete_program(plica_program *program, plica_context *context, FrontEnd *front_end, void *state,
                              plica_program **made) {
    plica_status status = hold_context(&context);
    program->context = context;
    FloatMode host = float_mode_enter();
    status = status ? status : arena_try(&program->arena, compile, &(Compilation){program, front_end, state});
    float_mode_leave(host);
    if (status)
        plica_program_free(program);
    *made = status ? NULL : program;
    return status;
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
    return translate(arena, &program->source, text->settings, atomic_load(&context->bindings), context->engine.maths);
}

static plica_status compile_text(plica_context *context, Text text, plica_program **made) {
    plica_program *program = allocate_zeroed(sizeof(plica_program));
    return program ? complete_program(program, context, translate_copy, &text, made)
                   : error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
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

void plica_program_free(plica_program *program) {
    if (!program)
        return;
    EACH (function, program->functions)
        executable_destroy(function.executable);
    plica_context_free(program->context);
    arena_free(&program->arena);
    free(program);
}

const plica_function *plica_function_at(const plica_program *program, int index) {
    return program && index >= 0 && index < program->functions.count ? &program->functions.items[index] : NULL;
}

const plica_function *plica_find(const plica_program *program, const char *name) {
    if (!program || !name) {
        error_set(PLICA_ERROR_ARGUMENT, "plica_find: `%s` is NULL", program ? "name" : "program");
        return NULL;
    }
    char exports[1024] = "";
    EACH (function, program->functions) {
        const char *own = function.plan->function->signature.name;
        if (!strcmp(own, name))
            return plica_function_at(program, function_at);
        size_t used = strlen(exports);
        snprintf(exports + used, sizeof exports - used, "%s%s", function_at ? ", " : "", own);
    }
    error_set(PLICA_ERROR_ARGUMENT, "%s has no `export fn %s`; it exports %s", program->source.name, name,
              *exports ? exports : "nothing");
    return NULL;
}
