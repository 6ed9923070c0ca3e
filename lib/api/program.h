#ifndef PLICA_API_PROGRAM_H
#define PLICA_API_PROGRAM_H

#include "lib/api/context.h"

struct plica_function {
    const Plan *plan;
    Executable *executable;
    plica_context *context;
    const Function *elaborated; // what the plan was made from
};

struct plica_program {
    Arena arena; // holds the source, the IR and the plans
    plica_context *context;
    Source source;
    LIST(plica_function) functions;
};

// Sets the program's source and gives its exports. It fails through the program's arena.
typedef Functions FrontEnd(plica_program *program, void *state);

// Plans what `front_end` gives. `program` is from calloc(); `*made` receives it, or else it is freed.
plica_status complete_program(plica_program *program, plica_context *context, FrontEnd *front_end, void *state,
                              plica_program **made);

#endif
