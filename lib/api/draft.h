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

// Besides the names of plica_build_apply(), there are "if", "for" and "while", which take their bodies as lambdas.
plica_value *draft_apply(Draft *d, const char *name, DraftOperands operands);

// The first gives the lambda's arguments, and the second the lambda.
DraftOperands draft_open_lambda(Draft *d, int count);
plica_value *draft_close_lambda(Draft *d, plica_value *result);

void draft_struct(Draft *d, const char *name, const char *const *fields, const char *const *types, int count);
void draft_export(Draft *d, const char *name, const char *type, plica_value *result);
void draft_extern(Draft *d, const char *name, const char *type);

// The exports and externs, with their names resolved.
Symbols *draft_symbols(const Draft *draft);

Definitions draft_end(Draft *d);

#endif
