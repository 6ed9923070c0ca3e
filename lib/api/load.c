// Makes a program of a built object: chooses an edition, binds its foreign functions, and plans it.
#include "plica_ahead.h"

#include "jit/scalar_maths.h"
#include "lib/api/split.h"
#include "lib/base/processor.h"
#include "lib/base/reserve.h"
#include "runtime/cuda/device.h"

typedef struct Loading {
    plica_program *program;
    Origin origin;
    const plica_exchange *exchange; // for a split among ranks
    ptrdiff_t place;                // of a split's BuiltProgram in the image
} Loading;

// ---- Foreign functions ----

static const Binding *require_binding(const Loading *l, const Node *node, const char *name, bool is_step) {
    const Binding *binding = l->origin.bindings;
    while (binding && strcmp(binding->name, name) != 0)
        binding = binding->earlier;
    if (!binding || !binding->step == is_step)
        arena_fail(&l->program->arena, error_at(PLICA_ERROR_EXTERN, node->site, NULL,
                                                "the extern function `%s` must be given to %s before loading", name,
                                                is_step ? "plica_bind()" : "plica_bind_scalar()"));
    return binding;
}

static const Binding *bind_step(const Loading *l, const Node *node) {
    Binding *binding = arena_copy(&l->program->arena, node->traits.binding, sizeof *binding);
    uintptr_t number = (uintptr_t)binding->step;
    if (number == HOST_STEP) {
        const Binding *host = require_binding(l, node, binding->name, true);
        binding->step = host->step;
        binding->user = host->user;
    } else {
        const char *step = (const char *)l->exchange + (number - FIRST_EXCHANGE_STEP) * sizeof binding->step;
        memcpy(&binding->step, step, sizeof binding->step);
        binding->user = l->exchange->user;
        binding->takes_device_memory &= l->exchange->takes_device_memory != 0;
        if (!binding->step)
            arena_fail(&l->program->arena,
                       error_set(PLICA_ERROR_ARGUMENT, "the exchange lacks a step that the function needs"));
    }
    return binding;
}

static void bind_node(const Node *node, void *state) {
    const Loading *l = state;
    Traits *traits = (Traits *)&node->traits; // the image is this program's own copy
    if (node->op == OP_EXTERN)
        traits->binding = bind_step(l, node);
    if (node->op == OP_ADDRESS) {
        const char *name = l->origin.image->scalar_externs.items[traits->constant.u - 1];
        traits->constant.u = (uintptr_t)require_binding(l, node, name, false)->scalar;
    }
}

static void load_functions(Loading *l, const BuiltProgram *built) {
    plica_program *program = l->program;
    program->source.name = built->name;
    program->origin = l->origin;
    for (const BuiltFunction *f = built->functions.items; f < built->functions.items + built->functions.count; f++) {
        walk_region(f->function->body, bind_node, l);
        Plan *plan = make_plan(&program->arena, f->function);
        plan->variants = f->variants.count ? f->variants.items : NEW(&program->arena, Variants);
        plan->printer = context_printer(program->context);
        plan->addresses = l->origin.addresses;
        add_function(program, &program->origin.engine, (plica_function){plan, .built = f, .origin = &program->origin});
    }
}

// ---- Editions ----

static bool processor_runs_kernels(const Engine *engine) {
    return engine->target == &instruction_sets[ISA_NEON] || processor_has(EXTENSIONS_SSE4);
}

static bool suits(const Engine *engine, Isa isa) {
    if (engine->backend->on_device || isa == ISA_PTX)
        return engine->backend->on_device && isa == ISA_PTX;
    return &instruction_sets[isa] <= engine->target && processor_runs_kernels(engine);
}

// The editions are in the order of their instruction sets.
static const Edition *choose_edition(Arena *arena, const Image *image, const Engine *engine) {
    for (int at = image->editions.count - 1; at >= 0; at--)
        if (suits(engine, image->editions.items[at].isa))
            return &image->editions.items[at];
    const Edition *least = &image->editions.items[0];
    if (engine->backend->on_device)
        arena_fail(arena, error_set(PLICA_ERROR_DEVICE, "%s has no code for a GPU; build it with --device cuda",
                                    least->program.name));
    if (!processor_runs_kernels(engine))
        arena_fail(arena, error_set(PLICA_ERROR_DEVICE, "this processor lacks SSE4.2, which Plica needs"));
    arena_fail(arena,
               error_set(PLICA_ERROR_DEVICE, "%s was built for %s, but this processor runs only %s; add that to --cpu",
                         least->program.name, instruction_sets[least->isa].level, engine->target->level));
}

static void load_edition(plica_program *program, void *state) {
    Loading *l = state;
    Origin *origin = &l->origin;
    l->program = program;
    origin->image = unpack_image(&program->arena, origin->packed);
    origin->bindings = atomic_load(&program->context->bindings);
    origin->engine = program->context->engine;
    const Edition *edition = choose_edition(&program->arena, origin->image, &origin->engine);
    if (edition->isa != ISA_PTX) {
        origin->engine.target = &instruction_sets[edition->isa];
        origin->engine.maths = processor_maths(origin->engine.target->level);
    }
    EACH (built, edition->routines) {
        plica_status status = keep_routine(built.routine, built.code.phases, origin->addresses[built.code.row].ptx);
        if (status)
            arena_fail(&program->arena, status);
    }
    load_functions(l, &edition->program);
}

plica_status plica_load(const char *stamp, const void *image, const void *addresses, plica_context *context,
                        plica_program **program) {
    if (!program)
        return error_set(PLICA_ERROR_ARGUMENT, "loading a built program: `program` is NULL");
    *program = NULL;
    if (strcmp(stamp, image_stamp) != 0)
        return error_set(PLICA_ERROR_COMPILE,
                         "the object was built by Plica %s, but this library is %s; run `plica build` again", stamp,
                         image_stamp);
    return fill_program(allocate_zeroed(sizeof(plica_program)), context, load_edition,
                        &(Loading){.origin = {image, addresses}}, program);
}

// ---- Splits ----

// Each split has bindings of its own, and so a copy of its own.
static void load_part(plica_program *program, void *state) {
    Loading *l = state;
    l->program = program;
    l->origin.image = unpack_image(&program->arena, l->origin.packed);
    load_functions(l, (const BuiltProgram *)((const char *)l->origin.image + l->place));
}

static bool has_parts(Parts built, const plica_part *parts) {
    return !built.count || !parts || !memcmp(built.items, parts, sizeof *parts * (size_t)built.count);
}

// `result_parts` may be NULL, for any.
static const BuiltSplit *find_split(const plica_function *function, const plica_part *arg_parts,
                                    const plica_part *result_parts, bool streams) {
    for (int at = 0; at < function->built->splits.count; at++) {
        const BuiltSplit *split = &function->built->splits.items[at];
        if (split->streams == streams && has_parts(split->arg_parts, arg_parts) &&
            has_parts(split->result_parts, result_parts))
            return split;
    }
    error_set(PLICA_ERROR_ARGUMENT, "`%s` was not built with these parts; name them to `plica build` with %s",
              plica_function_signature(function)->name, streams ? "--stream" : "--ranks");
    return NULL;
}

plica_status load_split(const plica_function *function, const plica_part *arg_parts, const plica_part *result_parts,
                        const plica_exchange *exchange, plica_program **program) {
    const BuiltSplit *split = find_split(function, arg_parts, result_parts, !exchange);
    if (!split)
        return PLICA_ERROR_ARGUMENT;
    ptrdiff_t place = (const char *)&split->program - (const char *)function->origin->image;
    return fill_program(allocate_zeroed(sizeof(plica_program)), function->context, load_part,
                        &(Loading){NULL, *function->origin, exchange, place}, program);
}

plica_status built_stream_parts(const plica_function *function, const plica_part *arg_parts, plica_part *result_parts) {
    const BuiltSplit *split = find_split(function, arg_parts, NULL, true);
    if (!split)
        return PLICA_ERROR_ARGUMENT;
    EACH (part, split->result_parts)
        result_parts[part_at] = part;
    return PLICA_OK;
}
