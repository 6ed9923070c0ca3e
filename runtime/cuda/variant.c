// The part of a variant that describes the arguments.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

enum { MOST_SHORT_SIZE = 16 };

static Variant *fixed_words(const Launch *launch, Argument argument) {
    return launch->variant + variant_words(launch->kernel) + argument.word;
}

static Variant if_within(int64_t value, int64_t most) {
    return (Variant)(value >= 1 && value <= most ? value : ANY_STRIDE);
}

static void describe_array(const Launch *launch, Argument argument, int64_t most) {
    Variant *fixed = fixed_words(launch, argument);
    const Word *words = words_of(launch, argument);
    fixed[0] = (Variant)(argument.role == ROLE_INPUT && launch->kernel->unflattens &&
                         is_packed(array_of(launch->call, argument.value)));
    for (int word = 1; word <= 2 * argument.rank; word++)
        fixed[word] =
            if_within(words[word].integer, argument.role == ROLE_PARTIAL ? 0 : larger(most, word == argument.rank));
}

void describe_arguments(const Launch *launch, bool fixes_sizes) {
    int64_t most = fixes_sizes ? MOST_SHORT_SIZE : 0;
    EACH (argument, launch->kernel->arguments)
        if (argument.rank)
            describe_array(launch, argument, most);
        else
            *fixed_words(launch, argument) =
                if_within(words_of(launch, argument)->integer, argument.is_size ? most : 0);
}

void fix_inner_length(const Launch *launch, int64_t length) {
    EACH (argument, launch->kernel->arguments)
        if (argument.is_size && words_of(launch, argument)->integer == length && length % WARP_THREADS == 0 &&
            length / WARP_THREADS <= -INT8_MIN)
            *fixed_words(launch, argument) = (Variant)(-length / WARP_THREADS);
}

// ---- Addresses ----

static bool has_aligned_runs(const Launch *launch, const Array *array) {
    int64_t run = (uint8_t)launch->variant[VARIANT_RUN];
    bool aligned = (uintptr_t)array->data % (uintptr_t)smaller(run * type_size(array->type), WIDEST_ACCESS) == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= launch->frame->sizes[axis] == 1 || array->strides[axis] % run == 0;
    return aligned || array->strides[array->rank - 1] != 1 || launch->variant[VARIANT_LENDS] ||
           launch->variant[VARIANT_PATCH];
}

static bool has_aligned_rows(const Launch *launch, Argument argument, const Array *array) {
    bool aligned = (uintptr_t)array->data % WIDEST_ACCESS == 0;
    for (int axis = 0; axis < array->rank - 1; axis++)
        aligned &= fixed_words(launch, argument)[1 + axis] != ANY_STRIDE || array->strides[axis] % LONGEST_RUN == 0;
    return aligned;
}

bool gains_by_aligned_rows(const Launch *launch) {
    return launch->kernel->nested;
}

static bool is_replaced(const Launch *launch, const Array *input) {
    EACH (argument, launch->kernel->arguments)
        if (argument.role == ROLE_OUTPUT && argument.rank &&
            array_of(launch->call, argument.value)->data == input->data)
            return true;
    return false;
}

void describe_addresses(const Launch *launch) {
    bool runs = true, rows = gains_by_aligned_rows(launch), replaces = false;
    EACH (argument, launch->kernel->arguments) {
        if (!argument.rank || argument.role == ROLE_PARTIAL)
            continue;
        const Array *array = array_of(launch->call, argument.value);
        runs &= !is_streamed(launch->kernel, argument) || has_aligned_runs(launch, array);
        rows &= has_aligned_rows(launch, argument, array);
        replaces |= argument.in_step && is_replaced(launch, array);
    }
    launch->variant[VARIANT_ALIGNED] = (Variant)(!runs ? ALIGNED_NOWHERE : rows ? ALIGNED_ROWS : ALIGNED_RUNS);
    launch->variant[VARIANT_REPLACES] = (Variant)replaces;
}
