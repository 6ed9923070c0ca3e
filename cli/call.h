// One function with its arguments and room for its results.
#ifndef PLICA_CLI_CALL_H
#define PLICA_CLI_CALL_H

#include "cli/load.h"
#include "cli/options.h"
#include "plica_blocks.h"

typedef struct Call {
    const plica_function *function;
    const plica_signature *signature;
    plica_array *arguments;
    plica_array *results;
    Mapping *mappings;  // one for each argument
    void **literals;    // likewise
    plica_part *parts;  // likewise; a block is a file that is left to be read in chunks
    const char **words; // likewise, from the command line
} Call;

// The "pos" of "ps.pos", or NULL.
const char *field_of(const plica_parameter *parameter);

// The caller ends `call` whether or not this succeeds.
bool call_begin(Call *call, const plica_function *function, Words arguments, bool in_chunks);
bool call_make(Call *call);

// What a call gives: its results, and then its `inout` arguments. All are packed.
int outcome_count(const Call *call);
const plica_array *outcome_at(const Call *call, int index);

void call_end(Call *call);

#endif
