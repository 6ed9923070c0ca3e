#include "lib/api/notation.h"

#include <errno.h>
#include <stdlib.h>

typedef struct Notation {
    Arena *arena;
    const char *text, *cursor;
    const plica_signature *signature;
} Notation;

static _Noreturn void expected(const Notation *n, const char *what) {
    arena_fail(n->arena, error_set(PLICA_ERROR_ARGUMENT, "in '%s': expected %s %s%s%s", n->text, what,
                                   *n->cursor ? "before '" : "at the end", n->cursor, *n->cursor ? "'" : ""));
}

static bool accept(Notation *n, const char *word) {
    n->cursor += strspn(n->cursor, " ");
    bool found = !strncmp(n->cursor, word, strlen(word));
    n->cursor += found ? strlen(word) : 0;
    return found;
}

static void expect(Notation *n, const char *word) {
    if (!accept(n, word))
        expected(n, arena_format(n->arena, "'%s'", word));
}

static void expect_end(Notation *n) {
    if (accept(n, "") && *n->cursor)
        expected(n, "nothing more");
}

// call = name "("
static int read_function(Notation *n, const plica_program *program) {
    size_t length = strcspn(n->cursor, " (");
    const plica_function *function = plica_find(program, arena_copy(n->arena, n->cursor, length));
    if (!function)
        arena_fail(n->arena, PLICA_ERROR_ARGUMENT);
    n->signature = plica_function_signature(function);
    n->cursor += length;
    expect(n, "(");
    return (int)(function - program->functions.items);
}

static _Noreturn void expected_for(const Notation *n, const char *what, const plica_parameter *parameter) {
    expected(n, arena_format(n->arena, "%s for `%s: %s`", what, parameter->name, parameter->text));
}

// shape = type "[" size { "," size } "]"
static void read_shape(Notation *n, const plica_parameter *parameter, plica_array *array) {
    if (!accept(n, plica_type_name(parameter->type)) || !accept(n, "["))
        expected_for(n, "a shape", parameter);
    for (int axis = 0; axis < parameter->rank; axis++) {
        char *end;
        if (axis)
            expect(n, ",");
        errno = 0;
        array->shape[axis] = strtoll(n->cursor, &end, 10);
        if (end == n->cursor || errno || array->shape[axis] < 0)
            expected_for(n, "a size", parameter);
        n->cursor = end;
    }
    expect(n, "]");
}

// Only a whole number is kept, since nothing else is likely to be a size.
static void read_scalar(Notation *n, const plica_parameter *parameter, plica_array *array) {
    accept(n, "");
    size_t length = strcspn(n->cursor, " ,)[");
    if (!length || n->cursor[length] == '[')
        expected_for(n, "a value", parameter);
    char *end;
    int64_t value = strtoll(n->cursor, &end, 10);
    n->cursor += length;
    array->data = end == n->cursor ? arena_copy(n->arena, &value, sizeof value) : NULL;
}

// sample = call [ (shape | literal) { "," (shape | literal) } ] ")"
int read_sample(Arena *arena, const plica_program *program, const char *text, Sample *sample) {
    Notation n = {arena, text, text};
    int function = read_function(&n, program);
    for (int at = 0; at < n.signature->parameter_count; at++) {
        const plica_parameter *parameter = &n.signature->parameters[at];
        plica_array array = {0};
        if (at && !accept(&n, ","))
            expected_for(&n, "a comma and an argument", parameter);
        (parameter->rank ? read_shape : read_scalar)(&n, parameter, &array);
        PUSH(arena, *sample, array);
    }
    expect(&n, ")");
    expect_end(&n);
    return function;
}

// list = [ part { "," part } ]
static Parts read_list(Notation *n, const plica_parameter *parameters, int count) {
    Parts parts = {0};
    for (int at = 0; at < count; at++) {
        bool follows = !at || accept(n, ","), is_block = follows && accept(n, "block");
        if (!is_block && !(follows && accept(n, "whole")))
            expected_for(n, "'block' or 'whole'", &parameters[at]);
        PUSH(n->arena, parts, is_block ? PLICA_BLOCK : PLICA_WHOLE);
    }
    return parts;
}

// parts = call list ")" [ "->" list ]
int read_parts(Arena *arena, const plica_program *program, const char *text, BuiltSplit *split) {
    Notation n = {arena, text, text};
    int function = read_function(&n, program);
    split->arg_parts = read_list(&n, n.signature->parameters, n.signature->parameter_count);
    expect(&n, ")");
    if (n.signature->result_count)
        expect(&n, "->");
    split->result_parts = read_list(&n, n.signature->results, n.signature->result_count);
    expect_end(&n);
    return function;
}
