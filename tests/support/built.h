// Programs that are built ahead of time, and then linked into the test, which must itself be linked with -rdynamic.
#ifndef PLICA_TESTS_BUILT_H
#define PLICA_TESTS_BUILT_H

#include "plica_ahead.h"

#define STRINGS(...) {(const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)}

typedef plica_status ProgramLoader(plica_context *context, plica_program **program);

plica_status write_object(plica_recipe recipe, const char *path);

// The object's NAME_load(). The recipe needs no name.
ProgramLoader *must_build(plica_recipe recipe);

// In a context of its own, which ends with the program.
plica_program *must_load(ProgramLoader *loader, int threads);

#endif
