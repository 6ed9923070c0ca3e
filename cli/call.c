#include "cli/call.h"

#include "cli/array.h"
#include "cli/literal.h"
#include "cli/report.h"
#include "cli/shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool names_file(const char *word) {
    const char *extension = strrchr(word, '.');
    return strchr(word, '/') || (extension && strncasecmp(extension, ".np", 3) == 0);
}

// Replaces the array's memory with a packed copy, which it returns.
static void *copy_elements(plica_array *array) {
    size_t count = element_count(array), size = plica_type_size(array->type);
    char *copy = allocate(count, size);
    if (!(array->flags & PLICA_STRIDED))
        memcpy(copy, array->data, count * size);
    for (size_t position = 0; array->flags & PLICA_STRIDED && position < count; position++) {
        const char *element = array->data;
        int64_t rest = (int64_t)position;
        for (int axis = array->rank - 1; axis >= 0; rest /= array->shape[axis--])
            element += rest % array->shape[axis] * array->strides[axis];
        memcpy(copy + position * size, element, size);
    }
    array->flags = 0;
    return array->data = copy;
}

// An `inout` argument is a copy of its file, which only -o replaces.
static bool read_file(Call *call, int index, const char *path) {
    if (!load_npy(path, &call->arguments[index], &call->mappings[index]))
        return false;
    if (call->signature->parameters[index].inout)
        call->literals[index] = copy_elements(&call->arguments[index]);
    return true;
}

static bool read_argument(Call *call, int index, const char *word) {
    if (names_file(word))
        return read_file(call, index, word);
    bool parsed = (is_shape(word) ? shape_parse : literal_parse)(word, &call->signature->parameters[index],
                                                                 &call->arguments[index]);
    call->literals[index] = call->arguments[index].data;
    return parsed;
}

static bool wrong_count(const plica_signature *signature, int given) {
    int count = signature->parameter_count;
    fail("'%s' takes %d argument%s, not %d", signature->name, count, count == 1 ? "" : "s", given);
    for (int i = 0; i < count; i++)
        fprintf(stderr, "    %s: %s\n", signature->parameters[i].name, signature->parameters[i].text);
    return false;
}

// The first array that is a file, and the other files that are declared with its length, as in "[n," or "[n]".
static void choose_blocks(const Call *call, Words arguments) {
    const char *first = NULL;
    for (int i = 0; i < arguments.count; i++) {
        const char *shape = strchr(call->signature->parameters[i].text, '[');
        if (!shape || !names_file(arguments.items[i]))
            continue;
        first = first ? first : shape;
        size_t length = strcspn(first, ",]");
        call->parts[i] = strcspn(shape, ",]") == length && !strncmp(shape, first, length) ? PLICA_BLOCK : PLICA_WHOLE;
    }
}

bool call_begin(Call *call, const plica_function *function, Words arguments, bool in_chunks) {
    const plica_signature *signature = plica_function_signature(function);
    *call = (Call){function,
                   signature,
                   allocate(signature->parameter_count, sizeof *call->arguments),
                   allocate(signature->result_count, sizeof *call->results),
                   allocate(signature->parameter_count, sizeof *call->mappings),
                   allocate(signature->parameter_count, sizeof *call->literals),
                   allocate(signature->parameter_count, sizeof *call->parts)};
    for (int i = 0; i < signature->result_count; i++)
        call->results[i].flags = PLICA_ALLOCATE;
    if (arguments.count != signature->parameter_count)
        return wrong_count(signature, arguments.count);
    if (in_chunks)
        choose_blocks(call, arguments);
    for (int i = 0; i < arguments.count; i++)
        if (call->parts[i] == PLICA_WHOLE && !read_argument(call, i, arguments.items[i]))
            return false;
    return true;
}

bool call_make(Call *call) {
    return succeeded(plica_call(call->function, call->arguments, call->signature->parameter_count, call->results,
                                call->signature->result_count));
}

int outcome_count(const Call *call) {
    return call->signature->result_count + call->signature->inout_count;
}

const plica_array *outcome_at(const Call *call, int index) {
    int skipped = index - call->signature->result_count;
    for (int i = 0; skipped >= 0; i++)
        if (call->signature->parameters[i].inout && !skipped--)
            return &call->arguments[i];
    return &call->results[index];
}

void call_end(Call *call) {
    for (int i = 0; i < call->signature->parameter_count; i++) {
        mapping_end(&call->mappings[i]);
        free(call->literals[i]);
    }
    for (int i = 0; i < call->signature->result_count; i++)
        plica_array_release(&call->results[i]);
    free(call->arguments);
    free(call->results);
    free(call->mappings);
    free(call->literals);
    free(call->parts);
}
