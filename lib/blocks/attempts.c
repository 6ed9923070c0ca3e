// An optimisation can turn a function that suits blocks into one that does not. It is then tried again without that
// one, which loses little, since the function for one block is optimised in full afterwards.
#include "lib/blocks/survey.h"
#include "lib/opt/passes.h"

typedef struct Attempt {
    Arena *arena;
    Survey *survey;
    const Function *original;
    SwitchSet without;
    bool widens_sums;
} Attempt;

static void retry_on_grid(const Attempt *a, const Function *(*recast)(Arena *, const Survey *)) {
    if (!a->survey->grid_axes || !a->survey->refusal)
        return;
    a->survey->function = recast(a->arena, a->survey);
    survey_grid(a->arena, a->survey);
}

static void attempt(const Attempt *a) {
    Function *function = arena_copy(a->arena, a->original, sizeof *function);
    function->switches = NEW(a->arena, Switches);
    function->switches->disabled = a->original->switches->disabled | a->without;
    a->survey->function = optimise_for_blocks(a->arena, function, a->widens_sums);
    a->survey->is_tangled = false;
    (a->survey->grid_axes ? survey_grid : survey_blocks)(a->arena, a->survey);
    retry_on_grid(a, part_joined_axes);
    retry_on_grid(a, lift_inner_folds);
}

static void attempt_without(Attempt *a, Switch which) {
    a->without |= (SwitchSet)1 << which;
    attempt(a);
}

// A permute's sums of f32s must be wide before they pass between blocks.
static void note_narrow_share(const Node *node, void *state) {
    Attempt *a = state;
    Passage passage = a->survey->passages[node->id];
    if (node->op == OP_PERMUTE && passage != PASS_NOTHING && passage != PASS_OUTCOME)
        EACH (result, node->results)
            a->widens_sums |= result->type == PLICA_F32 && sums_floats(node->body, result_at);
}

void optimise_and_survey(Arena *arena, Survey *survey) {
    Attempt a = {arena, survey, survey->grid_axes ? survey->function : set_parts_aside(arena, survey->function)};
    attempt_without(&a, SWITCH_COMPILE_LOOPS); // a loop inside a kernel would need its state whole
    walk_region(survey->function->body, note_narrow_share, &a);
    if (a.widens_sums)
        attempt(&a);
    if (survey->is_tangled)
        attempt_without(&a, SWITCH_FUSE_SIBLINGS);
    if (!survey->refusal)
        return;
    Survey first = *survey;
    attempt_without(&a, SWITCH_HOIST); // hoisted work stands behind a test of the length, which a stream does not know
    if (survey->refusal)
        arena_fail(arena,
                   error_at(PLICA_ERROR_COMPILE, first.site, first.hint, "`%s` cannot run %s: %s",
                            a.original->signature.name, survey->streams ? "as a stream" : "on a grid", first.refusal));
}
