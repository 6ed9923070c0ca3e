// The samples and parts of a recipe, which are written as calls. These fail through the arena.
#ifndef PLICA_API_NOTATION_H
#define PLICA_API_NOTATION_H

#include "lib/api/program.h"
#include "runtime/call/variants.h"

// Each gives the place among the program's functions of the one that `text` names.
int read_sample(Arena *arena, const plica_program *program, const char *text, Sample *sample);
int read_parts(Arena *arena, const plica_program *program, const char *text, BuiltSplit *split);

#endif
