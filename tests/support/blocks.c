#include "tests/support/blocks.h"

#include "tests/support/compiled.h"
#include "tests/support/dice.h"

#include <string.h>

Trial trial_of(const plica_function *function) {
    Trial trial = {function, plica_function_signature(function)};
    for (int at = 0; at < trial.signature->parameter_count; at++) {
        plica_parameter parameter = trial.signature->parameters[at];
        trial.arg_parts[at] = parameter.rank && strncmp(parameter.name, "whole", 5) != 0 ? PLICA_BLOCK : PLICA_WHOLE;
    }
    return trial;
}

void trial_roll(Trial *trial, int64_t rows, Placement placement) {
    Dice dice = {(uint64_t)rows};
    trial_free(trial);
    for (int at = 0; at < trial->signature->parameter_count; at++) {
        plica_parameter parameter = trial->signature->parameters[at];
        int64_t shape[] = {trial->arg_parts[at] == PLICA_BLOCK || strstr(parameter.text, "[n") ? rows : 7, 5};
        const plica_array *array = fenced_add(&trial->args, parameter.type, parameter.rank, shape, placement);
        for (int64_t position = 0; position < element_count(array); position++)
            set_element(array, position, parameter.rank ? roll_small_value(&dice, parameter.type) : (Scalar){.i = 3});
    }
    fenced_seal(&trial->args);
    trial_expect(trial);
}

void trial_expect(Trial *trial) {
    trial->status = call_function_allocating(trial->function, &trial->args, &trial->expected);
}

void trial_free(Trial *trial) {
    fenced_free(&trial->args);
    fenced_free(&trial->expected);
}

plica_array rows_between(const plica_array *array, int64_t first, int64_t end) {
    plica_array rows = *array;
    int64_t elements = element_count(array);
    rows.shape[0] = end - first;
    rows.data = elements && end > first ? element_address(array, elements / array->shape[0] * first) : NULL;
    return rows;
}
