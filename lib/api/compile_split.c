// Compiles a function's form for blocks.
#include "lib/api/split.h"

#include "lib/base/reserve.h"
#include "lib/blocks/split.h"
#include "runtime/call/backend.h"

typedef struct Splitting {
    Survey survey;
    const plica_exchange *exchange; // NULL for a stream
    Arena arena;                    // for a survey alone
} Splitting;

static Survey new_survey(const plica_function *function, const plica_part *arg_parts, bool streams) {
    return (Survey){.function = function->elaborated,
                    .arg_parts = arg_parts,
                    .streams = streams,
                    .on_device = function->context->engine.backend->on_device};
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

static bool is_on_grid(const Survey *survey) {
    const Region *body = survey->function->body;
    bool found = false;
    for (int at = 0; at < body->parameters.count; at++)
        found |= survey->arg_parts[at] == PLICA_GRID;
    for (int at = 0; at < body->yields.count; at++)
        found |= survey->result_parts[at] == PLICA_GRID;
    return found;
}

static Functions split_exports(plica_program *program, void *state) {
    Splitting *s = state;
    Arena *arena = &program->arena;
    Functions functions = {0};
    program->source.name = "the split program";
    s->survey.result_parts = parts_of_yields(arena, &s->survey);
    s->survey.grid_axes = is_on_grid(&s->survey) ? (int)s->exchange->grid_axes : 0;
    optimise_and_survey(arena, &s->survey);
    if (s->exchange) {
        PUSH(arena, functions,
             (s->survey.grid_axes ? split_for_grid : split_for_ranks)(arena, &s->survey, s->exchange));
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

plica_status compile_split(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                           const plica_exchange *exchange, plica_program **program) {
    Splitting s = {new_survey(function, arg_parts, !exchange), exchange};
    s.survey.result_parts = result_parts;
    s.survey.lists_ghosts = exchange && exchange->recall_ghosts;
    return complete_program(allocate_zeroed(sizeof(plica_program)), function->context, split_exports, &s, program);
}

static void survey_alone(void *state) {
    Splitting *s = state;
    optimise_and_survey(&s->arena, &s->survey);
}

plica_status survey_stream_parts(const plica_function *function, const plica_part *arg_parts,
                                 plica_part *result_parts) {
    Splitting s = {new_survey(function, arg_parts, true)};
    plica_status status = arena_try(&s.arena, survey_alone, &s);
    if (!status)
        EACH (result, s.survey.function->body->yields)
            result_parts[result_at] = is_cut(&s.survey, result) ? PLICA_BLOCK : PLICA_WHOLE;
    arena_free(&s.arena);
    return status;
}
