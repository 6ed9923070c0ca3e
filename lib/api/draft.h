// A syntax tree that is made call by call, in place of the parser. Each value is a `let` of a name that no text can
// spell, so the stages that follow treat it as they do any program. All of this fails through the arena.
#ifndef PLICA_API_DRAFT_H
#define PLICA_API_DRAFT_H

#include "lib/syntax/tree.h"
#include "plica_build.h"

typedef struct Draft Draft;

typedef struct DraftOperands {
    plica_value *const *items;
    int count;
} DraftOperands;

// `transcript` gets a line for each value, for messages to point at.
Draft *draft_begin(Arena *arena, Source *transcript);

plica_value *draft_parameter(Draft *d, const char *name, const char *type);
plica_value *draft_inout(Draft *d, const char *name, const char *type);
void draft_assign(Draft *d, const char *name, plica_value *value);
plica_value *draft_number(Draft *d, Number number);
plica_value *draft_text(Draft *d, const char *text);
plica_value *draft_name(Draft *d, const char *name);
plica_value *draft_field(Draft *d, plica_value *tuple, int field);
plica_value *draft_apply(Draft *d, const char *name, DraftOperands operands);

// The first gives the lambda's arguments, and the second the lambda.
DraftOperands draft_open_lambda(Draft *d, int count);
plica_value *draft_close_lambda(Draft *d, plica_value *result);

// These give the value of a branch or a loop that still needs its parts: two arms, a body, or a test and a body.
plica_value *draft_if(Draft *d, plica_value *condition);
plica_value *draft_for(Draft *d, plica_value *low, plica_value *high, plica_value *state);
plica_value *draft_while(Draft *d, plica_value *state);

// The next part of `whole`. The first gives its arguments, of which an arm has none to use.
DraftOperands draft_open_part(Draft *d, const plica_value *whole);
void draft_close_part(Draft *d, const plica_value *whole, plica_value *result);

// `value` is the loop's state, or the function's result.
void draft_jump(Draft *d, uint8_t jump, const char *keyword, plica_value *value);

void draft_import(Draft *d, const char *file, const char *name);
void draft_type(Draft *d, const char *name, const char *type);
void draft_struct(Draft *d, const char *name, const char *const *fields, const char *const *types, int count);
void draft_export(Draft *d, const char *name, const char *type, plica_value *result);
void draft_extern(Draft *d, const char *name, const char *type);

Symbols *draft_symbols(const Draft *draft);

// The declarations, and those imported from the folders of `path`, with their names resolved.
Definitions draft_end(Draft *d, const char *path);

#endif
