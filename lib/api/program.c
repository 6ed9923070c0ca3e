// The life of a program, whether it is compiled or loaded.
#include "lib/api/program.h"

#include "runtime/float_mode.h"

#include <stdlib.h>
#include <string.h>

void add_function(plica_program *program, const Engine *engine, plica_function function) {
    function.context = program->context;
    PUSH(&program->arena, program->functions, function);
    Executable *executable = executable_create(engine, function.plan);
    if (!executable)
        arena_fail(&program->arena, error_set(PLICA_ERROR_MEMORY, "out of memory while compiling"));
    program->functions.items[program->functions.count - 1].executable = executable;
}

typedef struct Filling {
    plica_program *program;
    Fill *fill;
    void *state;
} Filling;

static void run_fill(void *state) {
    const Filling *f = state;
    f->fill(f->program, f->state);
}

plica_status fill_program(plica_program *program, plica_context *context, Fill *fill, void *state,
                          plica_program **made) {
    *made = NULL;
    if (!program)
        return error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
    plica_status status = hold_context(&context);
    program->context = context;
    FloatMode host = float_mode_enter();
    status = status ? status : arena_try(&program->arena, run_fill, &(Filling){program, fill, state});
    float_mode_leave(host);
    if (status)
        plica_program_free(program);
    *made = status ? NULL : program;
    return status;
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
