#include "jit/emit/operators.h"

static LLVMValueRef instructions_for_target(Emitter *e, Op op, Type type, Operands in) {
    bool floats = type_in(in.type, FLOATS);
    if (op_has(op, LIBRARY) || (op == OP_MOD && floats))
        return emit_maths(e, op, in.type, in.x, in.y);
    if ((op == OP_MIN || op == OP_MAX) && floats)
        return float_extreme(e, op, in.type, in.x, in.y);
    if (op == OP_CAST && !floats && type_in(type, FLOATS))
        return integer_to_float(e, in.type, type, in.x);
    if (op == OP_SHR && shifts_by_words(e, in))
        return shift_bytes(e, in);
    return portable_instructions(e, op, type, in);
}

Term emit_plain_operation(Emitter *e, Op op, Type type, const Term *operands) {
    return apply_to_terms(e, instructions_for_target, op, type, operands);
}

Term emit_operation(Emitter *e, Op op, Type type, const Term *operands) {
    Term result;
    if (op == OP_SELECT)
        return choose(e, operands[0], operands[1], operands[2]);
    if (op == OP_CAST && (type == PLICA_F16 || operands[0].type == PLICA_F16))
        return convert_half(e, type, operands[0]);
    return emit_index_operation(e, op, type, operands, &result) ? result : emit_plain_operation(e, op, type, operands);
}

Term unary(Emitter *e, Op op, Term x) {
    return emit_operation(e, op, x.type, (Term[]){x, x, x});
}

Term binary(Emitter *e, Op op, Term x, Term y) {
    return emit_operation(e, op, op_has(op, COMPARES) ? PLICA_BOOL : x.type, (Term[]){x, y, y});
}

Term with(Emitter *e, Op op, Term x, int64_t y) {
    return binary(e, op, x, constant(e, x.type, scalar_of(x.type, y)));
}

Term cast_term(Emitter *e, Type type, Term x) {
    return x.type == type ? x : emit_operation(e, OP_CAST, type, (Term[]){x, x, x});
}

Term both(Emitter *e, Term x, Term y) {
    if (is_known(x, true) || is_known(y, false))
        return y;
    return is_known(y, true) || is_known(x, false) ? x : binary(e, OP_AND, x, y);
}

Term either(Emitter *e, Term x, Term y) {
    if (is_known(x, false) || is_known(y, true))
        return y;
    return is_known(y, false) || is_known(x, true) ? x : binary(e, OP_OR, x, y);
}
