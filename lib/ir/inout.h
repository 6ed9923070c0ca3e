// A function yields its `result_count` results, and then the final value of each `inout` parameter. The `results` of
// its signature have entries for those too.
#ifndef PLICA_IR_INOUT_H
#define PLICA_IR_INOUT_H

#include "lib/ir/ir.h"

static inline bool is_inout(const Function *function, const Value *value) {
    bool is_parameter = !value->node && !value->region->parent;
    return is_parameter && function->signature.inout_count && function->signature.parameters[value->position].inout;
}

// The parameter whose final value that yield is, or NULL for a result.
static inline Value *inout_of_yield(const Function *function, int position) {
    int skipped = position - function->signature.result_count;
    EACH (parameter, function->body->parameters)
        if (is_inout(function, parameter) && !skipped--)
            return parameter;
    return NULL;
}

#endif
