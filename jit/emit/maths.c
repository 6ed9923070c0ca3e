// Runs the formulas of lib/maths/ to emit a maths function. On a CPU each runs in whole vectors, even for one value.
#include "jit/emit/operators.h"
#include "jit/target/symbols.h"

// A quantity's handle is an LLVM value.
typedef struct Emission {
    Formula formula;
    Emitter *e;
} Emission;

static Emitter *emitter_of(Formula *f) {
    return ((Emission *)f)->e;
}

static Term as_term(const Emitter *e, Quantity quantity) {
    if (quantity.known)
        return constant(e, quantity.type, quantity.value);
    return (is_vector(quantity.handle) ? varying : uniform)(quantity.type, quantity.handle);
}

static Quantity as_quantity(Term term) {
    return unknown_quantity(term.type, term.ref);
}

static Quantity operate(Formula *f, Op op, Type type, const Quantity *operands) {
    Emitter *e = emitter_of(f);
    Term terms[] = {as_term(e, operands[0]), as_term(e, operands[1]), as_term(e, operands[2])};
    return as_quantity(emit_operation(e, op, type, terms));
}

static Quantity rarely(Formula *f, Quantity condition, Method *method, const Application *a) {
    Emitter *e = emitter_of(f);
    Term holds = as_term(e, condition), usual = as_term(e, a->usual);
    Variable result = variable(e, usual, usual.varying);
    LaneScope outer = enter_where(e, holds);
    Branch any = rarely_begin(e, holds.varying ? any_lane(e, e->mask) : holds);
    set(e, result, choose(e, holds, as_term(e, method(f, a)), usual));
    if_end(e, any);
    leave_lanes(e, outer);
    return as_quantity(get(e, result));
}

// ---- On a CPU ----

static Quantity call_sleef(Formula *f, const Application *a) {
    Emitter *e = emitter_of(f);
    Type type = a->x.type;
    const char *name = sleef_name(e->isa, a->op, type);
    LLVMValueRef pieces[MOST_LANES];
    for (int piece = 0; piece < register_count(e, type); piece++) {
        LLVMValueRef arguments[] = {nth_register(e, type, a->x.handle, piece),
                                    nth_register(e, type, a->y.handle, piece)};
        pieces[piece] = call_pure(e, name, LLVMTypeOf(arguments[0]), arguments, operators[a->op].arity);
    }
    return unknown_quantity(type, join_registers(e, type, pieces));
}

// Gives the active lanes to the evaluator, one by one.
static Quantity evaluate_lanes(Formula *f, const Application *a) {
    Emitter *e = emitter_of(f);
    Type type = a->x.type;
    Variable result = variable(e, as_term(e, a->usual), true);
    Spilled left = spill(e, as_term(e, a->x)), right = spill(e, as_term(e, a->y));
    LaneLoop loop = lanes_begin(e, e->mask);
    LLVMValueRef x = cast_term(e, PLICA_F64, lane_of(e, left, loop.lane)).ref;
    LLVMValueRef y = cast_term(e, PLICA_F64, lane_of(e, right, loop.lane)).ref;
    LLVMValueRef exact = call_pure(e, "plica_evaluate", scalar_type(e, PLICA_F64), REFS(int32(e, (int)a->op), x, y));
    LLVMValueRef lane = cast_term(e, type, uniform(PLICA_F64, exact)).ref;
    set(e, result, varying(type, LLVMBuildInsertElement(e->builder, get(e, result).ref, lane, loop.lane.ref, "")));
    lanes_end(e, loop);
    return as_quantity(get(e, result));
}

static Quantity look_up(Formula *f, const double *table, Quantity index) {
    return as_quantity(look_up_natively(emitter_of(f), table, as_term(emitter_of(f), index)));
}

static Quantity native(Formula *f, Native instruction, Quantity x, Quantity y) {
    const Emitter *e = emitter_of(f);
    switch (instruction) {
    case NATIVE_SCALE: return as_quantity(scale_natively(e, as_term(e, x), as_term(e, y)));
    case NATIVE_FRACTION: return as_quantity(native_fraction(e, as_term(e, x)));
    case NATIVE_EXPONENT: return as_quantity(native_exponent(e, as_term(e, x)));
    default: return as_quantity(confine_natively(e, as_term(e, x), scalar_convert(y.type, PLICA_F64, y.value).f64));
    }
}

static LLVMValueRef vector_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    Emission emission = {
        {has_fma(e), looks_up_natively(e), operate, rarely, call_sleef, evaluate_lanes, look_up, native}, e};
    return apply_formula(&emission.formula, op, unknown_quantity(type, x), unknown_quantity(type, y)).handle;
}

// ---- On a platform with its own library ----

static Quantity call_platform(Formula *f, const Application *a) {
    Emitter *e = emitter_of(f);
    return unknown_quantity(a->x.type, e->platform->maths(e, a->op, a->x.type, a->x.handle, a->y.handle));
}

// The library's log2 of an f64 is not exact at every power of two, so that one alone is offered the series.
static LLVMValueRef platform_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    bool takes_series = op == OP_LOG2 && type == PLICA_F64;
    Emission emission = {{.has_fma = takes_series, .operate = operate, .rarely = rarely, .call_library = call_platform},
                         e};
    return apply_formula(&emission.formula, op, unknown_quantity(type, x), unknown_quantity(type, y)).handle;
}

LLVMValueRef emit_maths(Emitter *e, Op op, Type type, LLVMValueRef x, LLVMValueRef y) {
    y = operators[op].arity > 1 ? y : x;
    if (e->platform->maths)
        return platform_maths(e, op, type, x, y);
    if (is_vector(x))
        return vector_maths(e, op, type, x, y);
    int lanes = vector_bytes(e) / type_size(type);
    LaneScope outer = enter_elements(e, lanes, first_lanes(e, integer(e, 1), lanes));
    LLVMValueRef vector = vector_maths(e, op, type, splat(e, x, lanes), splat(e, y, lanes));
    leave_lanes(e, outer);
    return LLVMBuildExtractElement(e->builder, vector, int32(e, 0), "");
}
