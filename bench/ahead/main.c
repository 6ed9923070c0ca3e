// Times programs that were built ahead of time, with no samples, beside the same ones under the JIT. Each figure is the
// built program's time over the JIT's, and has a star if their results differ in any bit.
#include "bench/clock.h"
#include "examples/require.h"
#include "kernels.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_ELEMENTS = 12000000, BUILT = 0, COMPILED = 1 };

static const int64_t VECTORS[][2] = {{10}, {1000}, {30000}, {1000000}, {MOST_ELEMENTS}, {0}};
static const int64_t MATRICES[][2] = {{5, 7},       {30, 30},      {100, 100}, {4000, 3},  {100000, 8},
                                      {20000, 16},  {5000, 50},    {3, 20000}, {30, 3000}, {500, 500},
                                      {2000, 2000}, {100000, 100}, {0}};

static float singles[MOST_ELEMENTS];
static double doubles[MOST_ELEMENTS];
static double longest_first_call;

static double time_calls(const plica_function *function, const plica_array *args, plica_array *result, int64_t count) {
    double start = now();
    for (int64_t call = 0; call < count; call++)
        require(plica_call(function, args, plica_function_signature(function)->parameter_count, result, 1));
    return now() - start;
}

static bool same_bits(const plica_array *a, const plica_array *b) {
    size_t bytes = plica_type_size(a->type);
    for (int axis = 0; axis < a->rank; axis++)
        bytes *= (size_t)a->shape[axis];
    return !memcmp(a->data, b->data, bytes);
}

static void compare(const plica_function *const functions[2], const int64_t *shape, bool is_first) {
    const plica_parameter *first = plica_function_signature(functions[BUILT])->parameters;
    plica_array array =
        plica_packed(first->type == PLICA_F32 ? (void *)singles : doubles, first->type, first->rank, shape);
    plica_array args[] = {array, array}, results[] = {{.flags = PLICA_ALLOCATE}, {.flags = PLICA_ALLOCATE}};
    double first_call = time_calls(functions[BUILT], args, &results[BUILT], 1), best[] = {INFINITY, INFINITY};
    longest_first_call = fmax(longest_first_call, is_first ? first_call : 0);
    time_calls(functions[COMPILED], args, &results[COMPILED], 1);
    bool is_same = same_bits(&results[BUILT], &results[COMPILED]);
    double end = now() + 0.1;
    for (int round = 0; round < 4 || now() < end; round++)
        for (int way = BUILT; way <= COMPILED; way++)
            best[way] = fmin(best[way], time_calls(functions[way], args, results, 1 + 100000 / (array.capacity + 100)));
    printf(first->rank == 1 ? "  %ld" : "  %ldx", (long)shape[0]);
    if (first->rank > 1)
        printf("%ld", (long)shape[1]);
    printf(": %.2f%s", best[BUILT] / best[COMPILED], is_same ? "" : "*");
    plica_array_release(&results[BUILT]);
    plica_array_release(&results[COMPILED]);
}

// The products of the largest matrices would take seconds.
static bool is_brief(const char *name, const int64_t *shape) {
    int64_t factor = !strcmp(name, "gram") ? shape[1] : !strcmp(name, "prod") ? shape[0] : 0;
    return factor <= 2000 && factor * shape[0] * shape[1] <= 300000000;
}

int main(void) {
    plica_program *built, *compiled;
    double start = now();
    require(kernels_load(NULL, &built));
    printf("loading takes %.0f us\n", 1e6 * (now() - start));
    require(plica_compile_file(NULL, "bench/ahead/kernels.plica", &compiled));
    for (int at = 0; at < MOST_ELEMENTS; at++)
        doubles[at] = singles[at] = (float)drand48();
    for (int at = 0; plica_function_at(built, at); at++) {
        const plica_function *functions[] = {plica_function_at(built, at), plica_function_at(compiled, at)};
        const plica_signature *signature = plica_function_signature(functions[BUILT]);
        const int64_t(*shapes)[2] = signature->parameters->rank == 1 ? VECTORS : MATRICES;
        printf("%-8s", signature->name);
        for (int shape = 0; shapes[shape][0]; shape++)
            if (is_brief(signature->name, shapes[shape]))
                compare(functions, shapes[shape], !shape);
        putchar('\n');
    }
    printf("the longest first call takes %.0f us\n", 1e6 * longest_first_call);
    plica_program_free(built);
    plica_program_free(compiled);
}
