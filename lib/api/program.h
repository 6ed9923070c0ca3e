#ifndef PLICA_API_PROGRAM_H
#define PLICA_API_PROGRAM_H

#include "lib/api/context.h"
#include "lib/image/image.h"

// Where a program that was built ahead of time came from.
typedef struct Origin {
    const void *packed;         // the object's image
    const Addresses *addresses; // the object's code
    const Image *image;         // the program's own copy
    const Binding *bindings;    // the context's, as they were when it was loaded
    Engine engine;              // the context's, but for the instruction set of the code
} Origin;

struct plica_function {
    const Plan *plan;
    Executable *executable;
    plica_context *context;
    const Function *elaborated; // what the plan was made from, if it was compiled
    const BuiltFunction *built; // if it was loaded
    const Origin *origin;       // likewise; its program's
};

struct plica_program {
    Arena arena; // holds the source, the IR and the plans
    plica_context *context;
    Source source;
    LIST(plica_function) functions;
    Origin origin; // if it was loaded
};

// ---- program.c ----

// Sets the program's source and adds its functions. It fails through the program's arena.
typedef void Fill(plica_program *program, void *state);

// `program` is zeroed memory from malloc(), or NULL for want of it. `*made` receives it, or else it is freed.
plica_status fill_program(plica_program *program, plica_context *context, Fill *fill, void *state,
                          plica_program **made);

// Gives `function` its context and its executable.
void add_function(plica_program *program, const Engine *engine, plica_function function);

// ---- compile.c ----

// Sets the program's source and gives its exports. It fails through the program's arena.
typedef Functions FrontEnd(plica_program *program, void *state);

// Fills the program with plans of what `front_end` gives.
plica_status complete_program(plica_program *program, plica_context *context, FrontEnd *front_end, void *state,
                              plica_program **made);

#endif
