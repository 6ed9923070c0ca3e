// An optimisation can turn a function that suits blocks into one that does not. It is then tried again without that
// one, which loses little, since the function for one block is optimised in full afterwards.
#include "lib/blocks/survey.h"
#include "lib/opt/passes.h"

static void attempt(Arena *arena, Survey *survey, const Function *original, SwitchSet without) {
    Function *function = arena_copy(arena, original, sizeof *original);
    function->switches = NEW(arena, Switches);
    function->switches->disabled = original->switches->disabled | without;
    survey->function = optimise_for_blocks(arena, function);
    survey->is_tangled = false;
    survey_blocks(arena, survey);
}

void optimise_and_survey(Arena *arena, Survey *survey) {
    // A loop inside a kernel would need its state whole.
    const SwitchSet always = (SwitchSet)1 << SWITCH_COMPILE_LOOPS;
    const Function *original = survey->function;
    attempt(arena, survey, original, always);
    if (survey->is_tangled)
        attempt(arena, survey, original, always | (SwitchSet)1 << SWITCH_FUSE_SIBLINGS);
    if (!survey->refusal)
        return;
    // Hoisted work stands behind a test of the length, which a stream does not know.
    Survey first = *survey;
    attempt(arena, survey, original, always | (SwitchSet)1 << SWITCH_HOIST);
    if (survey->refusal)
        arena_fail(arena, error_at(PLICA_ERROR_COMPILE, first.site, first.hint, "`%s` cannot run as a stream: %s",
                                   original->signature.name, first.refusal));
}
