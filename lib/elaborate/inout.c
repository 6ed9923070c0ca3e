// `inout`. A call is inlined, so it only reads each marked target first and assigns it afterwards. The optimiser then
// updates the array in place, as it would for the same statements written out.
#include "lib/elaborate/elaborator.h"

static const Syntax *root_of(const Syntax *target) {
    return target->kind == SYNTAX_CHAIN ? child(target, 0) : target;
}

// The first link from `*position` on that selects a field, or NULL.
static const Syntax *next_field(const Syntax *target, int *position) {
    while (++*position < target->children.count)
        if (child(target, *position)->kind == SYNTAX_FIELD)
            return child(target, *position);
    return NULL;
}

// Subscripts may be equal when the program runs, so only a field keeps two targets apart.
static bool may_overlap(const Syntax *one, const Syntax *other) {
    if (root_of(one)->slot != root_of(other)->slot)
        return false;
    for (int here = 0, there = 0;;) {
        const Syntax *first = next_field(one, &here), *second = next_field(other, &there);
        if (!first || !second || !first->symbol != !second->symbol)
            return true;
        if (first->symbol ? first->symbol != second->symbol : first->field != second->field)
            return false;
    }
}

static void require_apart(Elaborator *e, Syntaxes earlier, const Syntax *argument) {
    const Syntax *target = child(argument, 0);
    spend(e, earlier.count);
    EACH (other, earlier)
        if (other->kind == SYNTAX_INOUT && may_overlap(child(other, 0), target))
            REJECT(e, "pass it once, with the indices as other arguments",
                   "two inout arguments may be the same part of `%s`", root_of(target)->symbol->text);
}

void require_marks(Elaborator *e, const Definition *function, Syntaxes arguments) {
    EACH (parameter, function->parameters) {
        const Syntax *argument = arguments.count ? arguments.items[parameter_at] : NULL;
        if (parameter->is_inout == (argument && argument->kind == SYNTAX_INOUT))
            continue;
        const char *subject = function->name ? phrase(e, "`%s`", function->name->text) : "the lambda";
        if (argument)
            locate(e, argument);
        if (parameter->is_inout)
            REJECT(e, "pass it a `var`, marked as in f(inout a)",
                   "%s changes its parameter `%s`, so the argument needs `inout`", subject,
                   child(parameter, 0)->symbol->text);
        REJECT(e, "drop the word, or mark the parameter too", "parameter %d of %s is not inout", parameter_at + 1,
               subject);
    }
}

Object *call_with_inouts(Elaborator *e, Object *function, const Syntax *call) {
    Objects arguments = {0};
    LIST(const Lvalue *) targets = {0};
    EACH (argument, call->children) {
        if (argument->kind != SYNTAX_INOUT) {
            PUSH(e->arena, arguments, evaluate(e, argument));
            continue;
        }
        locate(e, argument);
        require_apart(e, (Syntaxes){call->children.items, argument_at}, argument);
        PUSH(e->arena, targets, find_inout_target(e, child(argument, 0)));
        PUSH(e->arena, arguments, NULL);
    }
    // The other arguments may have changed the variables.
    for (int at = 0, next = 0; at < arguments.count; at++)
        if (!arguments.items[at])
            arguments.items[at] = as_variable(e, present_value(e, targets.items[next++]));
    locate(e, call);
    Object *finals, *result = apply_marked(e, function, arguments, call->children, &finals);
    EACH (target, targets)
        assign_target(e, target, finals->fields.items[target_at]);
    return result;
}

void keep_inout_sizes(Elaborator *e, const Syntax *name, Object *old, Object *value) {
    bool is_inout = false;
    EACH (slot, e->frame->definition->inouts)
        is_inout |= slot == name->slot;
    Values before = is_inout ? values_of(e, old) : NO_VALUES, after = is_inout ? values_of(e, value) : NO_VALUES;
    EACH (field, before)
        if (!values_equal(field->shape, after.items[field_at]->shape))
            check_shapes(e, field->shape, after.items[field_at]->shape, name->symbol->text,
                         "`%s` is inout, so it cannot change from shape %s to %s");
}
