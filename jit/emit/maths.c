// Maths functions. Each always runs in whole vectors, by a method that does not depend on the other lanes, so an
// element's bits never depend on its position.
#include "jit/target/target.h"

#include <math.h>

// SLEEF's usual sin, cos and tan pick one method for all lanes; its "deterministic" ones do not.
static const char *function_name(const Emitter *e, Op op, Type type, int lanes) {
    const char *accuracy = op == OP_MOD ? "" : op == OP_ERFC ? "u15" : op == OP_HYPOT ? "u05" : "u10";
    const char *family = op != OP_SIN && op != OP_COS && op != OP_TAN ? "" : has_fma(e) ? "finz_" : "cinz_";
    return arena_format(e->arena, "Sleef_%s%s%c%d_%s%s", family, op == OP_MOD ? "fmod" : operators[op].spelling,
                        type == PLICA_F32 ? 'f' : 'd', lanes, accuracy, maths_suffix(e->isa));
}

static Term call_library(const Emitter *e, Op op, Term x, Term y) {
    int width = vector_bytes(e) / type_size(x.type);
    LLVMValueRef pieces[MOST_LANES];
    for (int piece = 0; piece < register_count(e, x.type); piece++) {
        LLVMValueRef arguments[] = {nth_register(e, x.type, x.ref, piece), nth_register(e, x.type, y.ref, piece)};
        pieces[piece] =
            call_pure(e, function_name(e, op, x.type, width), LLVMTypeOf(arguments[0]), arguments, operators[op].arity);
    }
    return varying(x.type, join_registers(e, x.type, pieces));
}

static Term reaches(Emitter *e, Term x, double single, double twice) {
    return binary(e, OP_GE, unary(e, OP_ABS, x), real(e, x.type, x.type == PLICA_F32 ? single : twice));
}

// The lanes in which SLEEF 3.5 overflows early or loses accuracy.
static Term doubtful_lanes(Emitter *e, Op op, Term x, Term y, Term result) {
    switch (op) {
    case OP_SINH:
    case OP_COSH: return reaches(e, x, 88, 709);
    case OP_ASINH:
    case OP_ACOSH: return reaches(e, x, 1e18, 1e150);
    case OP_LOG1P: return reaches(e, x, 1e37, 1e306);
    case OP_MOD: return reaches(e, binary(e, OP_DIV, x, y), 1e37, 1e299);
    case OP_POW: return reaches(e, result, INFINITY, INFINITY);
    case OP_LGAMMA: return binary(e, OP_AND, with(e, OP_LT, x, -2), with(e, OP_GT, x, -20)); // near its zeros
    default: return truth(e, false);
    }
}

// Gives the `doubtful` lanes to the evaluator, one by one.
static Term evaluate_lanes(Emitter *e, Op op, Term x, Term y, Term usual, Term doubtful) {
    Variable result = variable(e, usual, true);
    LLVMValueRef lanes = mask_where(e, doubtful);
    Branch any = rarely_begin(e, any_lane(e, lanes));
    Spilled left = spill(e, x), right = spill(e, y);
    LaneLoop loop = lanes_begin(e, lanes);
    LLVMValueRef exact = call_pure(e, "plica_evaluate", scalar_type(e, PLICA_F64),
                                   REFS(int32(e, (int)op), cast_term(e, PLICA_F64, lane_of(e, left, loop.lane)).ref,
                                        cast_term(e, PLICA_F64, lane_of(e, right, loop.lane)).ref));
    LLVMValueRef lane = cast_term(e, x.type, uniform(PLICA_F64, exact)).ref;
    set(e, result, varying(x.type, LLVMBuildInsertElement(e->builder, get(e, result).ref, lane, loop.lane.ref, "")));
    lanes_end(e, loop);
    if_end(e, any);
    return get(e, result);
}

static Term library_maths(Emitter *e, Op op, Term x, Term y) {
    Term result = call_library(e, op, x, y), doubtful = doubtful_lanes(e, op, x, y, result);
    return doubtful.varying ? evaluate_lanes(e, op, x, y, result, doubtful) : result;
}

static Term vector_maths(Emitter *e, Op op, Term x, Term y) {
    Term usual, unusual;
    if (!emit_elementary(e, op, x, y, &usual, &unusual))
        return library_maths(e, op, x, y);
    if (!unusual.varying)
        return usual;
    Variable result = variable(e, usual, true);
    Branch any = rarely_begin(e, any_lane(e, mask_where(e, unusual)));
    set(e, result, choose(e, unusual, library_maths(e, op, x, y), usual));
    if_end(e, any);
    return get(e, result);
}

LLVMValueRef emit_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    if (e->platform)
        return e->platform->maths(e, op, type, x, y);
    y = operators[op].arity > 1 ? y : x;
    if (LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind)
        return vector_maths(e, op, varying(type, x), varying(type, y)).ref;
    int lanes = e->lanes;
    LLVMValueRef mask = e->mask;
    e->lanes = vector_bytes(e) / type_size(type);
    e->mask = first_lanes(e, integer(e, 1), e->lanes);
    Term vector = vector_maths(e, op, varying(type, splat(e, x, e->lanes)), varying(type, splat(e, y, e->lanes)));
    e->lanes = lanes;
    e->mask = mask;
    return LLVMBuildExtractElement(e->builder, vector.ref, int32(e, 0), "");
}
