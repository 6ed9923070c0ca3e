// CHECK. Any failure ends the kernel, so the lanes that go on have all passed.
#include "jit/emit/body.h"
#include "jit/emit/speculate.h"

void show_operand(Emitter *e, int position, Term shown) {
    size_t offset = offsetof(Worker, shown) + (size_t)position * sizeof(Scalar);
    LLVMBuildStore(e->builder, to_memory(e, shown.type, shown.ref), member_address(e, e->worker, offset));
}

// With `again`, a speculation has failed, and the values that it covered are worked out afresh.
static void check_lanes(Emitter *e, const Node *check, bool again) {
    Term holds = again ? emit_again(e, operand(check, 0)) : term_of(e, operand(check, 0));
    Term fails = unary(e, OP_NOT, holds);
    LLVMValueRef failing = fails.varying ? mask_where(e, fails) : e->mask;
    Branch branch = rarely_begin(e, fails.varying ? any_lane(e, failing) : fails);
    Term lane = failing ? first_lane(e, failing) : integer(e, 0);
    EACH (value, values_from(check->operands, 1)) {
        Term shown =
            again && speculate(e, VALUES(value), &(Term){0}, &(Term){0}) ? emit_again(e, value) : term_of(e, value);
        show_operand(e, value_at, lane_of(e, spill(e, shown), lane));
    }
    return_end(e, branch, FIRST_CHECK + e->root->facts[check->id].check);
}

void emit_check(Emitter *e, const Node *check) {
    Term guess, holds;
    if (is_known(term_of(e, operand(check, 0)), true))
        return;
    if (!speculate(e, VALUES(operand(check, 0)), &guess, &holds)) {
        check_lanes(e, check, false);
        return;
    }
    Branch wrong = rarely_begin(e, unary(e, OP_NOT, binary(e, OP_AND, holds, guess)));
    check_lanes(e, check, true);
    if_end(e, wrong);
}
