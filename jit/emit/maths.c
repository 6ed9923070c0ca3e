// Maths functions: SLEEF's, always at the native width, so that an element's bits never depend on its neighbours.
#include "jit/emit/target.h"

#include <math.h>

// Where SLEEF 3.5 overflows early or loses accuracy, for f32 and f64. Lanes from there up go to the evaluator.
static double far_end(Op op, Type type) {
    static const double ends[OP_COUNT][2] = {
        [OP_SINH] = {88, 709},      [OP_COSH] = {88, 709},      [OP_ASINH] = {1e18, 1e150},
        [OP_ACOSH] = {1e18, 1e150}, [OP_LOG1P] = {1e37, 1e306}, [OP_MOD] = {1e37, 1e299},
    };
    return ends[op][type == PLICA_F64];
}

static const char *function_name(const Emitter *e, Op op, Type type, int lanes) {
    const char *accuracy = op == OP_MOD ? "" : op == OP_ERFC ? "u15" : op == OP_HYPOT ? "u05" : "u10";
    return arena_format(e->arena, "Sleef_%s%c%d_%s%s", op == OP_MOD ? "fmod" : operators[op].spelling,
                        type == PLICA_F32 ? 'f' : 'd', lanes, accuracy, maths_suffix(e->isa));
}

// Native-width piece number `piece` of a vector of `lanes`, which is repeated if it is shorter.
static LLVMValueRef piece_of(const Emitter *e, LLVMValueRef vector, int lanes, int width, int piece) {
    int order[MOST_LANES];
    for (int lane = 0; lane < width; lane++)
        order[lane] = (piece * width + lane) % lanes;
    return shuffle(e, vector, NULL, width, order);
}

static LLVMValueRef call_library(const Emitter *e, Op op, Type type, const LLVMValueRef *operands) {
    int lanes = (int)LLVMGetVectorSize(LLVMTypeOf(operands[0])), width = vector_bytes(e) / type_size(type);
    int count = lanes > width ? lanes / width : 1, arity = operators[op].arity;
    LLVMValueRef pieces[MOST_LANES];
    for (int piece = 0; piece < count; piece++) {
        LLVMValueRef arguments[2] = {NULL};
        for (int at = 0; at < arity; at++)
            arguments[at] = piece_of(e, operands[at], lanes, width, piece);
        pieces[piece] = call_pure(e, function_name(e, op, type, width), LLVMTypeOf(arguments[0]), arguments, arity);
    }
    return pick_lanes(e, concatenate(e, pieces, count), NULL, lanes, 0, 1);
}

static Term evaluate_far_lanes(Emitter *e, Op op, Term x, Term y, Term near) {
    Term end = constant(e, x.type, scalar_convert(PLICA_F64, x.type, (Scalar){.f64 = far_end(op, x.type)}));
    Term far = binary(e, OP_GE, unary(e, OP_ABS, op == OP_MOD ? binary(e, OP_DIV, x, y) : x), end);
    Variable result = variable(e, near, true);
    Branch any = rarely_begin(e, any_lane(e, far.ref));
    Spilled left = spill(e, x), right = spill(e, y);
    LaneLoop loop = lanes_begin(e, far.ref);
    LLVMValueRef exact = call_pure(e, "plica_evaluate", scalar_type(e, PLICA_F64),
                                   REFS(int32(e, (int)op), cast_term(e, PLICA_F64, lane_of(e, left, loop.lane)).ref,
                                        cast_term(e, PLICA_F64, lane_of(e, right, loop.lane)).ref));
    LLVMValueRef lane = cast_term(e, x.type, uniform(PLICA_F64, exact)).ref;
    set(e, result, varying(x.type, LLVMBuildInsertElement(e->builder, get(e, result).ref, lane, loop.lane.ref, "")));
    lanes_end(e, loop);
    if_end(e, any);
    return get(e, result);
}

static LLVMValueRef vector_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    y = operators[op].arity > 1 ? y : x;
    Term result = varying(type, call_library(e, op, type, (LLVMValueRef[]){x, y}));
    return far_end(op, type) > 0 ? evaluate_far_lanes(e, op, varying(type, x), varying(type, y), result).ref
                                 : result.ref;
}

LLVMValueRef emit_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    if (LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind)
        return vector_maths(e, op, type, x, y);
    int lanes = e->lanes;
    e->lanes = vector_bytes(e) / type_size(type);
    LLVMValueRef vector = vector_maths(e, op, type, splat(e, x, e->lanes), splat(e, y, e->lanes));
    e->lanes = lanes;
    return LLVMBuildExtractElement(e->builder, vector, int32(e, 0), "");
}
