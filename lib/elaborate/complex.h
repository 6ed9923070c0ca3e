// Complex numbers and f16, in neither of which the IR computes.
#ifndef PLICA_ELABORATE_COMPLEX_H
#define PLICA_ELABORATE_COMPLEX_H

#include "lib/elaborate/elaborator.h"

// ---- complex.c ----

// The parts have one shape, and are both untyped floats or have one type.
Object *make_complex(Elaborator *e, Object *real, Object *imaginary);

static inline Object *real_part(const Object *z) {
    return z->fields.items[0];
}

static inline Object *imaginary_part(const Object *z) {
    return z->fields.items[1];
}

// Whether it is untyped, or is a complex number whose parts are.
static inline bool lacks_type(const Object *object) {
    return is_untyped(is_complex(object) ? real_part(object) : object);
}

// What meet(), conform(), give_type() and convert() do where an object or the type is complex.
Object *meet_complex(Elaborator *e, Object *a, Object *b);
Object *conform_complex(Elaborator *e, Object *object, const Object *form);
Object *give_complex_type(Elaborator *e, Object *number, Type type);
Object *convert_complex(Elaborator *e, Object *number, Type type);

// The position among its `fields` of `z.name`.
int complex_field(Elaborator *e, const Object *z, const char *name);

// An operator on scalars, of which some are complex.
Object *operate_on_complex(Elaborator *e, Op op, Objects scalars);

extern const Builtin complex_builtins[];

// ---- interleaving.c: a host has a complex array as one array of parts, with a last axis of size 2 ----

// A value that a host has made, whose type to it is `type`.
Object *from_host(Elaborator *e, Type type, Value *value);

// Notes that a parameter, as from_host() gave it, has been checked to have this shape.
void declare_shape(Elaborator *e, Object *parameter, Values shape);

// One value for each array or scalar that a host sees in `object`.
Values for_host(Elaborator *e, Object *object);

// The interleaved array whose parts `object` is, unchanged; or NULL.
Value *interleaved_source(const Object *object);

// Refuses an array that has no axis to spare for its parts.
void require_host_rank(Elaborator *e, Type type, int rank);

// ---- halves.c ----

// Each f16 as an f32.
Object *widen_halves(Elaborator *e, Object *object);

// `result`, which has the fields of `like` any number of times over, with those rounded that are f16 in `like`.
Object *round_halves(Elaborator *e, Object *result, Object *like);

// Runs a fold, scan or permute. One that adds f16s does so in f32, and rounds its results once.
Object *combine_in_working_type(Elaborator *e, const Builtin *builtin, BuiltinCall call);

#endif
