#include "tests/support/compiled.h"

#include "jit/machine.h"

#include <stdlib.h>
#include <string.h>

const int thread_choices[THREAD_CHOICES] = {1, 2, 3, 16};

plica_status compile_with_options(plica_options options, const char *text, plica_program **program) {
    plica_context *context;
    REQUIRE(plica_context_create(&options, &context) == PLICA_OK, "%s", plica_last_error());
    plica_status status = plica_compile(context, text, program);
    plica_context_free(context);
    return status;
}

plica_program *must_compile(int threads, const char *text) {
    plica_program *program;
    plica_status status = compile_with_options((plica_options){.threads = threads}, text, &program);
    REQUIRE(status == PLICA_OK, "%s\n%s", plica_last_error(), text);
    return program;
}

plica_status call_allocating(const plica_program *program, const Fenced *args, Fenced *results) {
    return call_function_allocating(plica_function_at(program, 0), args, results);
}

// Adds the copies of `inout` arguments to `inouts`.
static plica_status call_on_copies(const plica_function *function, const Fenced *args, plica_array *results,
                                   Placement placement, Fenced *inouts) {
    const plica_signature *signature = plica_function_signature(function);
    plica_array given[MAX_FENCED];
    for (int i = 0; i < args->count; i++) {
        bool is_inout = i < signature->parameter_count && signature->parameters[i].inout;
        given[i] = is_inout ? *fenced_add_copy(inouts, &args->items[i], placement) : args->items[i];
    }
    return plica_call(function, given, args->count, results, signature->result_count);
}

plica_status call_function_allocating(const plica_function *function, const Fenced *args, Fenced *results) {
    int count = plica_function_signature(function)->result_count;
    plica_array allocated[count + 1];
    Fenced inouts = {0};
    for (int i = 0; i < count; i++)
        allocated[i] = (plica_array){.flags = PLICA_ALLOCATE};
    plica_status status = call_on_copies(function, args, allocated, PACKED, &inouts);
    for (int i = 0; i < count; i++) {
        if (status == PLICA_OK)
            fenced_add_copy(results, &allocated[i], PACKED);
        plica_array_release(&allocated[i]);
    }
    for (int i = 0; i < inouts.count && status == PLICA_OK; i++)
        fenced_add_copy(results, &inouts.items[i], PACKED);
    fenced_free(&inouts);
    return status;
}

static void add_result(Fenced *results, const plica_array *example, bool open, Placement placement) {
    bool packed = open && placement >= COLUMN_MAJOR;
    plica_array *result =
        fenced_add(results, example->type, example->rank, example->shape, packed ? PACKED : placement);
    if (open)
        memset(result->shape, 0, sizeof result->shape);
}

plica_status call_into(const plica_program *program, const Fenced *args, const Fenced *examples, Placement placement,
                       Fenced *results) {
    const plica_function *function = plica_function_at(program, 0);
    const plica_signature *signature = plica_function_signature(function);
    for (int i = 0; i < signature->result_count; i++)
        add_result(results, &examples->items[i], signature->results[i].open, placement);
    return call_on_copies(function, args, results->items, placement, results);
}

const char *call_difference(const plica_program *program, const Fenced *args, const Fenced *expected,
                            Placement placement) {
    Fenced results = {0};
    plica_status status = call_into(program, args, expected, placement, &results);
    const char *problem = status ? FORMAT("%s: %s", plica_status_name(status), plica_last_error())
                                 : fenced_difference(expected, &results);
    if (!problem && !fenced_intact(&results))
        problem = "bytes outside the results were written";
    fenced_free(&results);
    return problem;
}

// ---- Narrower processors ----

static const char *const processor_names[] = {"native", "x86-64-v2", "x86-64-v3"};

int processor_count(void) {
    int count = 1;
    while (count < COUNT_OF(processor_names) && find_level(processor_names[count], &(Isa){0}))
        count++;
    return count;
}

const char *processor_name(int processor) {
    return processor_names[processor];
}

void use_processor(int processor) {
    static const char *given; // empty if there was none
    if (!given)
        given = FORMAT("%s", getenv("PLICA_CPU") ? getenv("PLICA_CPU") : "");
    setenv("PLICA_CPU", processor > 0 ? processor_name(processor) : given, true);
}

void add_test_per_processor(Suite *suite, const char *name, const TTest *test, int index) {
    for (int processor = 0; processor < processor_count(); processor++)
        add_named_test(suite, FORMAT("%s on %s", name, processor_name(processor)), test,
                       index * processor_count() + processor);
}

int enter_processor(int combined_index) {
    use_processor(combined_index % processor_count());
    return combined_index / processor_count();
}
