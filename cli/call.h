// One function with its arguments and room for its results.
#ifndef PLICA_CLI_CALL_H
#define PLICA_CLI_CALL_H

#include "cli/load.h"
#include "cli/options.h"

typedef struct Call {
    const plica_function *function;
    const plica_signature *signature;
    plica_array *arguments;
    plica_array *results;
    Mapping *mappings; // one for each argument
    void **literals;   // likewise
} Call;

// The caller ends `call` whether or not this succeeds.
bool call_begin(Call *call, const plica_function *function, Words arguments);
bool call_make(Call *call);
void call_end(Call *call);

#endif
