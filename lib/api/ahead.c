// Builds an object. The program is compiled for each instruction set as the JIT would compile it, in a context that
// runs nothing and whose foreign functions are only numbers.
#include "plica_ahead.h"

#include "jit/bundle.h"
#include "jit/scalar_maths.h"
#include "lib/api/notation.h"
#include "lib/api/split.h"
#include "runtime/cuda/device.h"
#include "runtime/float_mode.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct ObjectBuild {
    Arena arena;
    plica_recipe recipe;
    Bundle *bundle;
    LIST(plica_context *) contexts;
    LIST(plica_program *) programs; // which the image points into
    Edition edition;                // the one in hand
    Bytes object;
} ObjectBuild;

static void require(ObjectBuild *b, plica_status status) {
    if (status)
        arena_fail(&b->arena, status);
}

// The places are made first, so that nothing is lost if memory runs out.
static plica_program **next_program(ObjectBuild *b) {
    PUSH(&b->arena, b->programs, NULL);
    return &b->programs.items[b->programs.count - 1];
}

static plica_context **next_context(ObjectBuild *b) {
    PUSH(&b->arena, b->contexts, NULL);
    return &b->contexts.items[b->contexts.count - 1];
}

// ---- A GPU's routines ----

static void add_routine(ObjectBuild *b, Task task, Type type) {
    EACH (known, b->edition.routines)
        if (known.routine.task == task && known.routine.type == type)
            return;
    Routine routine = {task, type};
    PUSH(&b->arena, b->edition.routines, ((BuiltRoutine){routine, bundle_routine(b->bundle, routine)}));
}

static void add_copies(ObjectBuild *b, Values values) {
    EACH (value, values)
        if (value->rank)
            add_routine(b, TASK_COPY, value->type);
}

static void add_routines(const Node *node, void *state) {
    ObjectBuild *b = state;
    add_copies(b, node->results);
    if (op_has(node->op, LIBRARY))
        add_routine(b, (Task)(TASK_MATHS + node->op), node->results.items[0]->type);
    EACH (field, node->op == OP_SORT || node->op == OP_ARGSORT ? node->operands : NO_VALUES)
        add_routine(b, node->op == OP_SORT ? TASK_SORT : TASK_ARGSORT, field->type);
}

// ---- Functions ----

static BuiltFunction build_function(ObjectBuild *b, const plica_function *function, Samples samples) {
    Arena *arena = &b->arena;
    BuiltFunction built = {function->plan->function};
    const Wishes *wishes = wish_for_variants(arena, function->executable, samples, b->recipe.small);
    EACH (kernel, function->plan->kernels) {
        Variants variants = {0};
        EACH (schedule, wishes[kernel_at].schedules)
            PUSH(arena, variants, ((Variant){schedule, bundle_kernel(b->bundle, b->edition.isa, kernel, schedule)}));
        PUSH(arena, built.variants, variants);
    }
    if (b->edition.isa == ISA_PTX) {
        add_copies(b, built.function->body->parameters);
        walk_region(built.function->body, add_routines, b);
    }
    return built;
}

static plica_exchange numbered_exchange(void) {
    uintptr_t steps[EXCHANGE_STEPS];
    for (int at = 0; at < EXCHANGE_STEPS; at++)
        steps[at] = FIRST_EXCHANGE_STEP + at;
    plica_exchange exchange = {0};
    memcpy(&exchange, steps, sizeof steps);
    exchange.user = NULL;
    exchange.gather = NULL; // so that a built fold asks no more of an exchange than every one has
    return exchange;
}

// A split's first parameters are those of its function, so the same samples serve. The exports after the first of one
// for ranks only copy.
static void add_split(ObjectBuild *b, const plica_program *program, const Samples *samples, const char *text,
                      bool streams) {
    BuiltSplit split = {streams};
    int number = read_parts(&b->arena, program, text, &split);
    plica_exchange exchange = numbered_exchange();
    plica_program **made = next_program(b);
    require(b, split_program(plica_function_at(program, number), split.arg_parts.items, split.result_parts.items,
                             streams ? NULL : &exchange, made));
    split.program.name = (*made)->source.name;
    EACH (function, (*made)->functions)
        PUSH(&b->arena, split.program.functions,
             build_function(b, &function, streams || !function_at ? samples[number] : (Samples){0}));
    PUSH(&b->arena, b->edition.program.functions.items[number].splits, split);
}

// ---- Editions ----

// Where this machine cannot compute the target's maths functions, constants keep them until the program runs.
static void aim_engine(Engine *engine, Isa isa) {
    const char *level = instruction_sets[isa].level;
    bool runs_here = isa != ISA_PTX && find_level(level, &(Isa){0});
    engine->maths = runs_here ? processor_maths(level) : NULL;
    if (isa == ISA_PTX)
        engine->backend = &cuda_backend;
    else
        engine->target = &instruction_sets[isa];
}

static const plica_program *compile_for(ObjectBuild *b, Isa isa) {
    const plica_recipe *r = &b->recipe;
    plica_context **made = next_context(b);
    require(b, plica_context_create(&(plica_options){1, .cache = "off", .device = "cpu", .path = r->path}, made));
    plica_context *context = *made;
    aim_engine(&context->engine, isa);
    EACH (name, r->steps)
        require(b, plica_bind(context, name, (plica_callback *)HOST_STEP, NULL));
    EACH (name, r->scalars)
        require(b, plica_bind_scalar(context, name, PLICA_FUNCTION((uintptr_t)name_at + 1)));
    plica_program **program = next_program(b);
    require(b, r->file ? plica_compile_file_with(context, r->file, r->defines.items, r->defines.count, program)
                       : plica_compile_with(context, r->source, r->defines.items, r->defines.count, program));
    if (!(*program)->functions.count)
        require(b, error_set(PLICA_ERROR_COMPILE, "%s exports nothing", (*program)->source.name));
    return *program;
}

static Edition build_edition(ObjectBuild *b, Isa isa) {
    Arena *arena = &b->arena;
    const plica_program *program = compile_for(b, isa);
    Samples *samples = NEW_ARRAY(arena, Samples, program->functions.count);
    EACH (text, b->recipe.samples) {
        Sample sample = {0};
        int number = read_sample(arena, program, text, &sample);
        PUSH(arena, samples[number], sample);
    }
    b->edition = (Edition){isa, {program->source.name}};
    EACH (function, program->functions)
        PUSH(arena, b->edition.program.functions, build_function(b, &function, samples[function_at]));
    EACH (text, b->recipe.streams)
        add_split(b, program, samples, text, true);
    EACH (text, b->recipe.ranks)
        add_split(b, program, samples, text, false);
    return b->edition;
}

static Isa read_level(ObjectBuild *b, const char *level) {
    Isa own;
    find_level(NULL, &own);
    for (Isa isa = ISA_SSE; own != ISA_NEON && isa <= ISA_AVX512; isa++)
        if (!strcmp(level, instruction_sets[isa].level))
            return isa;
    if (strcmp(level, "native") != 0)
        require(b, error_set(PLICA_ERROR_ARGUMENT, "there is no processor \"%s\"; this architecture has %s", level,
                             own == ISA_NEON ? "only native" : "x86-64-v2, x86-64-v3, x86-64-v4 and native"));
    return own;
}

static void build_object(void *state) {
    ObjectBuild *b = state;
    bool wanted[ISA_COUNT] = {[ISA_PTX] = b->recipe.cuda};
    wanted[read_level(b, "native")] = !b->recipe.cpus.count;
    EACH (level, b->recipe.cpus)
        wanted[read_level(b, level)] = true;
    b->bundle = bundle_begin(&b->arena);
    Image image = {0};
    EACH (name, b->recipe.scalars)
        PUSH(&b->arena, image.scalar_externs, name);
    for (Isa isa = 0; isa < ISA_COUNT; isa++)
        if (wanted[isa])
            PUSH(&b->arena, image.editions, build_edition(b, isa));
    const char *loader = arena_format(&b->arena, "%s_load", b->recipe.name);
    b->object = bundle_finish(b->bundle, loader, pack_image(&b->arena, &image));
}

// ---- The entry point ----

static bool is_identifier(const char *name) {
    const char *end = name + strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return end > name && !*end && !isdigit((unsigned char)*name);
}

static bool is_whole(plica_strings strings) {
    if (strings.count < 0 || (strings.count && !strings.items))
        return false;
    EACH (text, strings)
        if (!text)
            return false;
    return true;
}

static plica_status check_recipe(const plica_recipe *r) {
    if (!r->name || !r->file == !r->source)
        return error_set(PLICA_ERROR_ARGUMENT, "a recipe needs a `name`, and either a `file` or a `source`");
    if (!is_identifier(r->name) || !strcmp(r->name, "plica"))
        return error_set(PLICA_ERROR_ARGUMENT, "the name \"%s\" must be a C identifier, other than plica", r->name);
    const plica_strings lists[] = {r->defines, r->cpus, r->steps, r->scalars, r->samples, r->streams, r->ranks};
    for (int at = 0; at < COUNT_OF(lists); at++)
        if (!is_whole(lists[at]))
            return error_set(PLICA_ERROR_ARGUMENT, "a list of the recipe has NULL in it, or a negative count");
    return PLICA_OK;
}

static plica_status hand_over(Bytes object, void **bytes, size_t *byte_count) {
    *bytes = malloc((size_t)object.count);
    if (!*bytes)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    memcpy(*bytes, object.items, *byte_count = (size_t)object.count);
    return PLICA_OK;
}

plica_status plica_make_object(size_t size, const plica_recipe *recipe, void **bytes, size_t *byte_count) {
    if (!recipe || !bytes || !byte_count)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_make_object: an argument is NULL");
    *bytes = NULL;
    ObjectBuild b = {0};
    if (size > sizeof b.recipe)
        return error_set(PLICA_ERROR_ARGUMENT, "the caller was built for a later version of Plica than " PLICA_VERSION);
    memcpy(&b.recipe, recipe, size);
    plica_status status = check_recipe(&b.recipe);
    FloatMode host = float_mode_enter();
    status = status ? status : arena_try(&b.arena, build_object, &b);
    float_mode_leave(host);
    status = status ? status : hand_over(b.object, bytes, byte_count);
    bundle_end(b.bundle);
    EACH_REVERSED (program, b.programs)
        plica_program_free(program);
    EACH (context, b.contexts)
        plica_context_free(context);
    arena_free(&b.arena);
    return status;
}
