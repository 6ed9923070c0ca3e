// Calls of library functions that name axes to work along.
#ifndef PLICA_ELABORATE_AXES_H
#define PLICA_ELABORATE_AXES_H

#include "lib/elaborate/elaborator.h"

// Whether `arguments` has axes that `function` takes only through apply_along_axes().
bool needs_axes_moved(const Object *function, Objects arguments);
Object *apply_along_axes(Elaborator *e, Object *function, Objects arguments);

// ---- What that needs of calls.c and shapes.c ----

// Makes a call's name the one that errors mention, if the program itself makes the call. Gives the name before.
const char *name_callee(Elaborator *e, const char *name);

Object *move_axis(Elaborator *e, Object *array, int from, int to);

// `shape` has as many elements as the array.
Object *reshape_array(Elaborator *e, Object *array, Values shape);

#endif
