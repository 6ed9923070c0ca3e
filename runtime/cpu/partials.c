// The memory for a launch's partial results, and what is left to do with its results once it has run.
#include "runtime/cpu/launch.h"

#include "runtime/cpu/contraction.h"

void wire_results(Launch *launch) {
    Arena *arena = &launch->call->arena;
    CpuLaunch *cpu = cpu_launch(launch);
    EACH (output, launch->kernel->arguments) {
        if (output.role != ROLE_OUTPUT)
            continue;
        if (!output.rank && type_size(output.value->type) < (int)sizeof(Scalar))
            PUSH(arena, cpu->narrow_outputs, output.value);
        EACH (partial, launch->kernel->arguments)
            if (partial.role == ROLE_PARTIAL && partial.value == output.value)
                PUSH(arena, cpu->result_wires, ((Wire){words_of(launch, partial), words_of(launch, output)}));
    }
}

static int64_t partial_bytes(const Launch *launch, Argument argument) {
    bool needed = launch->frame->blocks > 1 || launch->kernel->skeleton == SKELETON_COMPACT;
    if (argument.role != ROLE_PARTIAL || !needed)
        return 0;
    const Value *field = argument.value;
    int parts = made_by(field, OP_SCAN) && sums_floats(field->node->body, field->position) ? 2 : 1;
    int64_t bytes = saturating_product(saturating_product(launch->rows, launch->frame->blocks),
                                       (int64_t)parts * type_size(argument_type(argument)));
    return round_up(smaller(bytes, INT64_C(1) << 50), MEMORY_ALIGNMENT);
}

// The partials come first, and then a permute's scratch, a chain's progress or the totals of a contraction's parts.
static plica_status bind_spare(Launch *launch, char **rest) {
    Call *call = launch->call;
    int64_t bytes = larger(layout_of(launch)->division.scratch_bytes + part_totals_bytes(launch), 1);
    bytes = is_chained(launch->kernel) ? larger(bytes, smaller(layout_of(launch)->tiles, INT64_C(1) << 50)) : bytes;
    EACH (argument, launch->kernel->arguments)
        bytes += partial_bytes(launch, argument);
    if (!reserve_slot(call->engine->pool, &cpu_call(call)->spare, bytes))
        return out_of_memory(call, "partial results");
    *rest = cpu_call(call)->spare.data;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && !writes_result(launch)) {
            update_word(words_of(launch, argument), (intptr_t)*rest);
            *rest += partial_bytes(launch, argument);
        }
    return PLICA_OK;
}

plica_status bind_partials(Launch *launch, char **rest) {
    if (!writes_result(launch))
        return bind_spare(launch, rest);
    follow_wires(&cpu_launch(launch)->result_wires);
    return layout_of(launch)->division.scratch_bytes || splits_depth(launch) ? bind_spare(launch, rest) : PLICA_OK;
}

static bool collect_counts(const Launch *launch) {
    bool fitted = true;
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_PARTIAL && made_by(argument.value, OP_COMPACT)) {
            const int64_t *counts = words_of(launch, argument)->address;
            fitted &= cut_to_count(launch->call, argument.value->node, counts[launch->frame->blocks - 1]);
        }
    return fitted;
}

bool collect_outputs(const Launch *launch) {
    EACH (value, cpu_launch(launch)->narrow_outputs)
        *register_of(launch->call, value) = scalar_load(value->type, register_of(launch->call, value));
    return launch->kernel->skeleton != SKELETON_COMPACT || collect_counts(launch);
}
