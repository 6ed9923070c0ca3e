// What libplica_runtime has in place of the front end, the passes and the JIT.
#include "jit/jit.h"
#include "lib/api/split.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

static plica_status refuse(plica_program **program) {
    if (program)
        *program = NULL;
    return error_set(
        PLICA_ERROR_COMPILE,
        "libplica_runtime cannot compile; load a program that `plica build` has made, or link with -lplica");
}

plica_status plica_compile(plica_context *context, const char *source, plica_program **program) {
    return refuse(program);
}

plica_status plica_compile_file(plica_context *context, const char *path, plica_program **program) {
    return refuse(program);
}

plica_status plica_compile_with(plica_context *context, const char *source, const char *const *defines,
                                int define_count, plica_program **program) {
    return refuse(program);
}

plica_status plica_compile_file_with(plica_context *context, const char *path, const char *const *defines,
                                     int define_count, plica_program **program) {
    return refuse(program);
}

// ---- Contexts have no JIT ----

plica_status jit_create(const char *cpu, const char *cache, Jit **jit) {
    return check_level(cpu);
}

plica_status jit_create_ptx(const char *cache, const Loader *loader, Jit **jit) {
    return PLICA_OK;
}

void jit_destroy(Jit *jit) {}

plica_status jit_routine(Jit *jit, Routine routine, Code *code) {
    return error_set(PLICA_ERROR_DEVICE, "no program that has been loaded has the GPU's code to %s an array of %s",
                     task_name(routine.task), plica_type_name(routine.type));
}

// ---- Only a program that was compiled would come to these ----

plica_status compile_split(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                           const plica_exchange *exchange, plica_program **program) {
    return refuse(program);
}

plica_status survey_stream_parts(const plica_function *function, const plica_part *arg_parts,
                                 plica_part *result_parts) {
    return refuse(NULL);
}

plica_status jit_compile(Jit *jit, const Kernel *kernel, const Schedule *schedule, Code *code, Linked **linked) {
    return refuse(NULL);
}

plica_status jit_list(Jit *jit, const Kernel *kernel, const Schedule *schedule, plica_listing listing, FILE *out) {
    return refuse(NULL);
}

int64_t jit_frame_bytes(const Linked *linked) {
    return 0;
}

void jit_release(Jit *jit, Linked *linked) {}

// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
