// Transposes squares of memory in registers. The code is long, so each kind of it is a function that a kernel calls.
#include "jit/emit/memory.h"
#include "lib/base/numbers.h"

// Each step trades the off-diagonal blocks of one size.
static void transpose(const Emitter *e, LLVMValueRef *vectors, int side) {
    for (int half = side / 2; half; half /= 2)
        for (int row = 0; row < side; row = (row + half + 1) & ~half) {
            int order[2][MOST_LANES];
            for (int lane = 0; lane < side; lane++) {
                order[0][lane] = lane & half ? side + lane - half : lane;
                order[1][lane] = lane & half ? side + lane : lane + half;
            }
            LLVMValueRef upper = vectors[row], lower = vectors[row + half];
            vectors[row] = shuffle(e, upper, lower, side, order[0]);
            vectors[row + half] = shuffle(e, upper, lower, side, order[1]);
        }
}

// Vectors of the current lanes, `pitch` elements apart.
typedef struct SquareRows {
    Type type;
    LLVMValueRef first;
    Term pitch;
    LLVMValueRef mask;
} SquareRows;

static LLVMValueRef row_address(Emitter *e, SquareRows rows, Term row) {
    return nth_element(e, rows.type, rows.first, binary(e, OP_MUL, row, rows.pitch).ref);
}

static void copy_transposed(Emitter *e, SquareRows to, SquareRows from) {
    LLVMValueRef vectors[SQUARE_SIDE];
    for (int row = 0; row < e->lanes; row++)
        vectors[row] = load_vector(e, from.type, row_address(e, from, integer(e, row)), from.mask);
    transpose(e, vectors, e->lanes);
    for (int row = 0; row < e->lanes; row++)
        store_vector(e, to.type, row_address(e, to, integer(e, row)), vectors[row], to.mask);
}

// Copies `count` elements of each row whose bit is set in `active`.
static void copy_rows(Emitter *e, SquareRows to, SquareRows from, Term active, Term count) {
    LaneLoop loop = lanes_begin(e, bits_to_mask(e, active.ref));
    LLVMValueRef source = row_address(e, from, loop.lane), target = row_address(e, to, loop.lane);
    copy_first_lanes(e, to.type, target, source, count, loop.outer.lanes);
    lanes_end(e, loop);
}

// Copies between the array's rows and the buffer's columns. Short or missing rows go by way of a full square on the
// stack.
static void move_square(Emitter *e, SquareRows array, SquareRows columns, bool stores, Term active, Term count) {
    bool masks = masks_natively(e, array.type) && (!stores || has_mask_registers(e));
    Term whole = with(e, OP_EQ, unary(e, OP_NOT, with(e, OP_OR, active, -(INT64_C(1) << e->lanes))), 0);
    whole = binary(e, OP_AND, whole, masks ? truth(e, true) : with(e, OP_EQ, count, e->lanes));
    SquareRows spare = {array.type,
                        stack_room(e, LLVMArrayType2(memory_type(e, array.type), (uint64_t)e->lanes * e->lanes)),
                        integer(e, e->lanes)};
    SquareRows rows = {array.type, LLVMBuildSelect(e->builder, whole.ref, array.first, spare.first, ""),
                       choose(e, whole, array.pitch, spare.pitch), masks ? first_lanes(e, count, e->lanes) : NULL};
    if (stores)
        copy_transposed(e, rows, columns);
    Branch partial = if_begin(e, unary(e, OP_NOT, whole));
    copy_rows(e, stores ? array : spare, stores ? spare : array, active, count);
    if_end(e, partial);
    if (!stores)
        copy_transposed(e, columns, rows);
}

enum { ARRAY, PITCH, BUFFER, ACTIVE, COUNT };

// for (lane = 0; lane < height; lane += side)
//     for (column = 0; column < count; column += side)
//         move_square();
static void emit_mover(Emitter *e, Type type, bool stores, Term height) {
    Term in[COUNT + 1];
    for (int at = 0; at <= COUNT; at++)
        in[at] = uniform(PLICA_I64, LLVMGetParam(function_of(e), (unsigned)at));
    Loop lane = loop_begin(e, integer(e, 0), height, e->lanes),
         column = loop_begin(e, integer(e, 0), in[COUNT], e->lanes);
    Term along = binary(e, OP_ADD, binary(e, OP_MUL, lane.index, in[PITCH]), column.index);
    Term down = binary(e, OP_ADD, binary(e, OP_MUL, column.index, height), lane.index);
    // The next lanes' rows, which no hardware prefetcher would foresee.
    for (int row = 0; row < e->lanes && !stores; row++)
        prefetch(e,
                 nth_element(e, type, in[ARRAY].ref,
                             binary(e, OP_ADD, along, binary(e, OP_MUL, with(e, OP_ADD, height, row), in[PITCH])).ref));
    move_square(e, (SquareRows){type, nth_element(e, type, in[ARRAY].ref, along.ref), in[PITCH]},
                (SquareRows){type, nth_element(e, type, in[BUFFER].ref, down.ref), height}, stores,
                binary(e, OP_SHR, in[ACTIVE], lane.index),
                with(e, OP_MIN, binary(e, OP_SUB, in[COUNT], column.index), e->lanes));
    loop_end(e, column);
    loop_end(e, lane);
    LLVMBuildRetVoid(e->builder);
}

static LLVMValueRef find_mover(const Emitter *e, LLVMTypeRef signature, Type type, bool stores) {
    const char *name = arena_format(e->arena, "%s_squares_%d_%s", stores ? "store" : "load", e->lanes, type_name(type));
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    if (function)
        return function;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    function = begin_function(e, name, signature);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    Emitter own = *e;
    own.schedule = NULL; // the function has no frame to poll
    LaneScope outer = enter_lanes(&own, (int)smaller(SQUARE_SIDE, e->lanes / register_count(e, type)));
    emit_mover(&own, type, stores, integer(e, e->lanes));
    leave_lanes(&own, outer);
    LLVMPositionBuilderAtEnd(e->builder, here);
    return function;
}

void move_squares(Emitter *e, Address start, LLVMValueRef buffer, Term count, bool stores) {
    LLVMValueRef active = e->mask ? mask_bits(e, e->mask) : integer(e, -1).ref;
    LLVMValueRef arguments[] = {start.base, start.stride, buffer, active, count.ref};
    LLVMTypeRef none = LLVMVoidTypeInContext(context_of(e)), signature = function_type(e, none, arguments, COUNT + 1);
    call_address(e, find_mover(e, signature, start.view->type, stores), none, arguments, COUNT + 1);
}
