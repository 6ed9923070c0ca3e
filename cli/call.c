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

const char *field_of(const plica_parameter *parameter) {
    const char *dot = strchr(parameter->name, '.');
    return dot ? dot + 1 : NULL;
}

// An `inout` argument is a copy of its file, which only -o replaces.
static bool read_file(Call *call, int index, const char *path) {
    plica_array *array = &call->arguments[index];
    if (!load_npy(path, field_of(&call->signature->parameters[index]), array, &call->mappings[index]))
        return false;
    if (call->signature->parameters[index].inout)
        call->literals[index] = pack_elements(array, allocate(element_count(array), plica_type_size(array->type)));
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

static bool continues_parameter(const plica_signature *signature, int index) {
    const char *before = signature->parameters[index - 1].name;
    return index < signature->parameter_count &&
           !strncmp(signature->parameters[index].name, before, strcspn(before, ".") + 1);
}

// A file of a structured array stands for all the fields of its parameter.
static bool assign_words(Call *call, Words given) {
    const plica_signature *signature = call->signature;
    int count = 0;
    for (int i = 0; i < given.count; i++) {
        if (count == signature->parameter_count)
            return wrong_count(signature, count + given.count - i);
        const char *word = given.items[i], *field = field_of(&signature->parameters[count]);
        bool is_structured = false;
        if (field && names_file(word) && !find_if_structured(word, field, &is_structured))
            return false;
        do
            call->words[count++] = word;
        while (is_structured && continues_parameter(signature, count));
    }
    return count == signature->parameter_count || wrong_count(signature, count);
}

// The first array that is a file, and the other files that are declared with its length, as in "[n," or "[n]".
static void choose_blocks(const Call *call) {
    const char *first = NULL;
    for (int i = 0; i < call->signature->parameter_count; i++) {
        const char *shape = strchr(call->signature->parameters[i].text, '[');
        if (!shape || !names_file(call->words[i]))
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
                   allocate(signature->parameter_count, sizeof *call->parts),
                   allocate(signature->parameter_count, sizeof *call->words)};
    for (int i = 0; i < signature->result_count; i++)
        call->results[i].flags = PLICA_ALLOCATE;
    if (!assign_words(call, arguments))
        return false;
    if (in_chunks)
        choose_blocks(call);
    for (int i = 0; i < signature->parameter_count; i++)
        if (call->parts[i] == PLICA_WHOLE && !read_argument(call, i, call->words[i]))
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
    free(call->words);
}
