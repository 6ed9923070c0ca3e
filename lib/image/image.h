// What a built object holds beside its machine code, and the flat bytes that it is kept in.
//
// An image has each function as the passes left it. Loading makes the plan again by make_plan(), so nothing that a plan
// holds is written twice.
#ifndef PLICA_IMAGE_IMAGE_H
#define PLICA_IMAGE_IMAGE_H

#include "lib/plan/grid.h"
#include "lib/plan/target.h"
#include "lib/plan/variant.h"
#include "plica_blocks.h"

typedef struct BuiltSplit BuiltSplit;
typedef LIST(plica_part) Parts;

typedef struct BuiltFunction {
    const Function *function;
    LIST(Variants) variants; // by kernel
    LIST(BuiltSplit) splits;
} BuiltFunction;

typedef struct BuiltProgram {
    const char *name; // of its source
    LIST(BuiltFunction) functions;
} BuiltProgram;

// What plica_split() or a stream makes of a function with these parts.
struct BuiltSplit {
    bool streams;
    Parts arg_parts, result_parts;
    BuiltProgram program;
};

typedef struct BuiltRoutine {
    Routine routine;
    BuiltCode code;
} BuiltRoutine;

// The program for one instruction set.
typedef struct Edition {
    Isa isa;
    BuiltProgram program;
    LIST(BuiltRoutine) routines;
} Edition;

typedef struct Image {
    LIST(Edition) editions;
    LIST(const char *) scalar_externs; // the constant of an ADDRESS is 1 more than its function's place here
} Image;

// In an image, a Binding's `step` is one of these numbers. That for an exchange has its place in plica_exchange added.
enum { HOST_STEP = 1, FIRST_EXCHANGE_STEP };
enum { EXCHANGE_STEPS = sizeof(plica_exchange) / sizeof(plica_callback *) }; // `user` counts as one

// Plica's version and a hash of its sources. Only a library with the same stamp can read an image or run its code.
extern const char image_stamp[];

typedef LIST(char) Bytes;

// Copies all that `image` reaches.
Bytes pack_image(Arena *arena, const Image *image);

// A copy in the arena. What lies at some distance from one copy's start lies as far from any other's.
Image *unpack_image(Arena *arena, const void *packed);

#endif
