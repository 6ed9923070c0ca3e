#include "jit/emit/compensation.h"

TwoParts two_sum(Emitter *e, Term x, Term y) {
    Term sum = binary(e, OP_ADD, x, y);
    Term y_share = binary(e, OP_SUB, sum, x), x_share = binary(e, OP_SUB, sum, y_share);
    Term lost = binary(e, OP_ADD, binary(e, OP_SUB, x, x_share), binary(e, OP_SUB, y, y_share));
    // An infinite sum makes `lost` a NaN, which fails this test as a zero does.
    Term counts = binary(e, OP_GT, unary(e, OP_ABS, lost), real(e, sum.type, 0));
    return (TwoParts){sum, choose(e, counts, lost, real(e, sum.type, -0.0))};
}

TwoParts add_compensated(Emitter *e, TwoParts sum, Term value) {
    return two_sum(e, sum.high, binary(e, OP_ADD, sum.low, value));
}
