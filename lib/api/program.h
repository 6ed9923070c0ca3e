#ifndef PLICA_API_PROGRAM_H
#define PLICA_API_PROGRAM_H

#include "lib/api/context.h"

struct plica_function {
    const Plan *plan;
    Executable *executable;
};

struct plica_program {
    Arena arena; // holds the source, the IR and the plans
    plica_context *context;
    Source source;
    LIST(plica_function) functions;
};

#endif
