#include "lib/api/split.h"

#include "lib/blocks/split.h"
#include "lib/opt/passes.h"

#include <stdlib.h>

typedef struct Splitting {
    Survey survey;
    const plica_exchange *exchange; // NULL for a stream
    Arena arena;                    // for a survey alone
} Splitting;

static plica_status check_parts(const plica_parameter *parameters, int count, const plica_part *parts) {
    if (count && !parts)
        return error_set(PLICA_ERROR_ARGUMENT, "a list of parts is NULL");
    for (int at = 0; at < count; at++) {
        if (parts[at] != PLICA_WHOLE && parts[at] != PLICA_BLOCK)
            return error_set(PLICA_ERROR_ARGUMENT, "the part of `%s` is %d, which is no plica_part",
                             parameters[at].name, (int)parts[at]);
        if (parts[at] == PLICA_BLOCK && !parameters[at].rank)
            return error_set(PLICA_ERROR_ARGUMENT, "`%s` is a scalar, and so has no blocks", parameters[at].name);
    }
    return PLICA_OK;
}

static plica_status check_arguments(const plica_function *function, const plica_part *parts, Survey *survey) {
    if (!function)
        return error_set(PLICA_ERROR_ARGUMENT, "the function to run in blocks is NULL");
    survey->function = function->elaborated;
    const plica_signature *signature = &survey->function->signature;
    if (survey->streams && signature->inout_count)
        return error_set(PLICA_ERROR_COMPILE, "`%s` cannot run as a stream: `%s` is inout; make it a result",
                         signature->name, signature->results[signature->result_count].name);
    survey->arg_parts = parts;
    survey->on_device = function->context->engine.device_pool;
    return check_parts(signature->parameters, signature->parameter_count, parts);
}

// A stream can neither gather its chunks into a whole nor deal a whole out over chunks that are past.
static void check_streamed_results(Arena *arena, const Survey *survey) {
    const plica_signature *signature = &survey->function->signature;
    EACH (result, survey->function->body->yields)
        if (is_cut(survey, result) != (survey->result_parts[result_at] == PLICA_BLOCK))
            arena_fail(arena, error_set(PLICA_ERROR_COMPILE, "`%s` cannot run as a stream: `%s` %s", signature->name,
                                        signature->results[result_at].name,
                                        is_cut(survey, result) ? "grows with the stream, so it must be PLICA_BLOCK"
                                                               : "is not made row by row, so it must be PLICA_WHOLE"));
}

// The final value of an `inout` parameter is divided as its argument is.
static const plica_part *parts_of_yields(Arena *arena, const Survey *survey) {
    const plica_signature *signature = &survey->function->signature;
    LIST(plica_part) parts = {0};
    for (int at = 0; at < signature->result_count; at++)
        PUSH(arena, parts, survey->result_parts[at]);
    for (int at = 0; at < signature->parameter_count; at++)
        if (signature->parameters[at].inout)
            PUSH(arena, parts, survey->arg_parts[at]);
    return parts.items;
}

static void optimise_and_survey(Arena *arena, Survey *survey) {
    survey->function = optimise_for_blocks(arena, survey->function);
    survey_blocks(arena, survey);
}

static Functions split_exports(plica_program *program, void *state) {
    Splitting *s = state;
    Arena *arena = &program->arena;
    Functions functions = {0};
    program->source.name = "the split program";
    s->survey.result_parts = parts_of_yields(arena, &s->survey);
    optimise_and_survey(arena, &s->survey);
    if (s->exchange) {
        PUSH(arena, functions, split_for_ranks(arena, &s->survey, s->exchange));
        const plica_signature *signature = &s->survey.function->signature;
        for (int at = 0; at < signature->result_count; at++)
            PUSH(arena, functions, copy_of_result(arena, &signature->results[at]));
        return functions;
    }
    check_streamed_results(arena, &s->survey);
    PUSH(arena, functions, split_for_chunk(arena, &s->survey));
    PUSH(arena, functions, split_for_finish(arena, &s->survey));
    return functions;
}

static plica_status split_program(const plica_function *function, const plica_part *arg_parts,
                                  const plica_part *result_parts, const plica_exchange *exchange,
                                  plica_program **made) {
    Splitting s = {{.streams = !exchange, .result_parts = result_parts}, exchange};
    plica_status status = check_arguments(function, arg_parts, &s.survey);
    const plica_signature *signature = plica_function_signature(function);
    status = status ? status : check_parts(signature->results, signature->result_count, result_parts);
    if (status)
        return status;
    plica_program *program = calloc(1, sizeof(plica_program));
    return program ? complete_program(program, function->context, split_exports, &s, made)
                   : error_set(PLICA_ERROR_MEMORY, "out of memory while compiling");
}

plica_status split_for_stream(const plica_function *function, const plica_part *arg_parts,
                              const plica_part *result_parts, plica_program **program) {
    *program = NULL;
    return split_program(function, arg_parts, result_parts, NULL, program);
}

static bool is_complete(const plica_exchange *e) {
    return e && e->shift && e->broadcast && e->measure && e->join && e->send_edges && e->receive_halos &&
           e->send_updates && e->receive_updates;
}

plica_status plica_split(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                         const plica_exchange *exchange, plica_program **program) {
    if (program)
        *program = NULL;
    if (!program || !is_complete(exchange))
        return error_set(PLICA_ERROR_ARGUMENT, "plica_split: %s is NULL", program ? "an exchange" : "`program`");
    return split_program(function, arg_parts, result_parts, exchange, program);
}

static void survey_alone(void *state) {
    Splitting *s = state;
    optimise_and_survey(&s->arena, &s->survey);
}

plica_status plica_stream_parts(const plica_function *function, const plica_part *arg_parts, plica_part *result_parts) {
    Splitting s = {{.streams = true}};
    plica_status status = check_arguments(function, arg_parts, &s.survey);
    if (!status && !result_parts && s.survey.function->signature.result_count)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_stream_parts: `result_parts` is NULL");
    status = status ? status : arena_try(&s.arena, survey_alone, &s);
    if (!status)
        EACH (result, s.survey.function->body->yields)
            result_parts[result_at] = is_cut(&s.survey, result) ? PLICA_BLOCK : PLICA_WHOLE;
    arena_free(&s.arena);
    return status;
}

plica_status plica_set_error(plica_status status, const char *message) {
    return error_set(status, "%s", message ? message : "");
}
