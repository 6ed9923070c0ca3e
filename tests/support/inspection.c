#include "tests/support/inspection.h"

#include "lib/api/program.h"
#include "tests/support/dice.h"
#include "tests/support/interpreter.h"
#include "tests/support/translation.h"

const Plan *plan_of(const plica_program *program) {
    return plica_function_at(program, 0)->plan;
}

Engine *engine_of(const plica_program *program) {
    return &program->context->engine;
}

const Call *latest_call(const plica_program *program) {
    return plica_function_at(program, 0)->executable->idle[0];
}

const Launch *latest_launch(const plica_program *program, int kernel) {
    const Call *call = latest_call(program);
    REQUIRE(call && kernel < call->plan->kernels.count, "kernel %d has no launch", kernel);
    return call->launches[kernel];
}

// ---- Outlines ----

static const char *spaced(const char *first, const char *second) {
    return FORMAT("%s%s%s", first, *first && *second ? " " : "", second);
}

static const char *outline_region(const Plan *plan, const Region *region);

static const char *outline_node(const Plan *plan, const Node *node) {
    const Region *otherwise = node->traits.if_steps_are_large ? NULL : node->otherwise;
    const char *inner = spaced(outline_region(plan, node->body), outline_region(plan, otherwise));
    if (node->op != OP_KERNEL && !(is_loop(node) && *inner))
        return inner;
    const char *name = is_loop(node) ? operators[node->op].spelling : skeleton_name(kernel_of(plan, node));
    return *inner ? FORMAT("%s(%s)", name, inner) : name;
}

static const char *outline_region(const Plan *plan, const Region *region) {
    const char *text = "";
    if (region)
        EACH (node, region->nodes)
            text = spaced(text, outline_node(plan, node));
    return text;
}

const char *outline(const plica_program *program) {
    return outline_region(plan_of(program), plan_of(program)->function->body);
}

// ---- Samples ----

static void add_argument(Fenced *args, const Value *parameter, Inputs inputs) {
    Dice dice = {(uint64_t)args->count};
    const int64_t *shape = inputs.sizes + COUNT_OF(inputs.sizes) - parameter->rank;
    const plica_array *array = fenced_add(args, parameter->type, parameter->rank, shape, inputs.placement);
    Scalar scalar = scalar_convert(PLICA_I64, array->type, (Scalar){.i = inputs.scalar});
    for (int64_t position = 0, count = element_count(array); position < count; position++)
        set_element(array, position, array->rank ? roll_small_value(&dice, array->type) : scalar);
}

Sample make_sample(const char *text, Inputs inputs) {
    Sample sample = {text};
    const Function *function;
    REQUIRE(translate_text(text, &function) == PLICA_OK, "%s", error_message());
    EACH (parameter, function->body->parameters)
        add_argument(&sample.args, parameter, inputs);
    fenced_seal(&sample.args);
    REQUIRE(interpret(function, sample.args.items, &sample.expected) == PLICA_OK, "%s", error_message());
    return sample;
}

void free_sample(Sample *sample) {
    fenced_free(&sample->args);
    fenced_free(&sample->expected);
}

void expect_agreement(const Sample *sample, const plica_program *program, Placement placement) {
    const char *difference = call_difference(program, &sample->args, &sample->expected, placement);
    REQUIRE(!difference, "%s, from %s into %s results on %d threads:\n%s", difference,
            describe_array(sample->args.items), placement_names[placement],
            scheduler_threads(engine_of(program)->scheduler), sample->text);
}
