#include "lib/analysis/reach.h"

enum { MOST_REACH = 64 };

static const Reach ANYWHERE = {.axis = -1};

// Whether `limiter`, with that `limit`, only brings its other operand back towards the indices below `size`.
static bool holds_back(const Node *limiter, const Value *limit, const Value *size) {
    if (limiter->op == OP_MAX)
        return is_integer(limit, 0);
    return limiter->op == OP_MIN ? exceeds_by(size, limit, (Range){1, 1}) : limit == size;
}

static bool is_limiter(const Value *value) {
    return made_by(value, OP_CLAMP) || made_by(value, OP_MIRROR) || made_by(value, OP_MIN) || made_by(value, OP_MAX);
}

static Reach form_reach(const Node *kernel, const Affine *form, const Value *length);

// `length` is that of the array, which a CHECK may have found equal to the kernel's.
static Reach limiter_reach(const Node *kernel, const Node *limiter, const Value *length) {
    // Operands that commute stand oldest first, so only an invariant can precede the one that follows the index.
    bool is_swapped = op_has(limiter->op, COMMUTES) && is_invariant(operand(limiter, 0), kernel->body);
    const Value *limit = operand(limiter, !is_swapped);
    Affine form = affine_of(operand(limiter, is_swapped), kernel->body);
    Reach reach = form_reach(kernel, &form, length);
    if (reach.axis < 0 || holds_back(limiter, limit, operand(kernel, reach.axis)))
        return reach;
    // Past the end of a shorter array, this goes on reading the row before that end.
    reach.rows = (int)larger(reach.rows, 1);
    return holds_back(limiter, limit, length) ? reach : ANYWHERE;
}

// One summand must follow an index of the kernel, and the others add up to little.
static Reach form_reach(const Node *kernel, const Affine *form, const Value *length) {
    for (int at = 0; at < form->count; at++) {
        const Value *value = form->summands[at].value;
        int axis = own_axis(kernel, value);
        bool may_follow = axis >= 0 || (is_limiter(value) && !is_invariant(value, kernel->body));
        Affine rest = affine_without(*form, at);
        Range offset = affine_range(&rest);
        if (!may_follow || find_summand(form, value) != at || !is_near_zero(offset, MOST_REACH))
            continue;
        Reach reach = axis >= 0 ? (Reach){axis} : limiter_reach(kernel, value->node, length);
        reach.rows += (int)larger(-offset.low, offset.high);
        return reach.axis >= 0 && reach.rows <= MOST_REACH ? reach : ANYWHERE;
    }
    return ANYWHERE;
}

static Reach coordinate_reach(const Node *kernel, const Value *coordinate, const Affine *form, const Value *length) {
    if (!made_by(coordinate, OP_WRAP) || right_of(coordinate) != length)
        return form_reach(kernel, form, length);
    Affine wanted = affine_of(left_of(coordinate), kernel->body);
    Reach reach = form_reach(kernel, &wanted, length);
    reach.wraps = true;
    return reach;
}

Reach read_reach(const Node *kernel, const Node *read) {
    const Value *row = read_index(read).items[0];
    Affine form = affine_of(row, kernel->body);
    return coordinate_reach(kernel, row, &form, operand(read, 0)->shape.items[0]);
}

int array_reach(const Accesses *accesses, const Value *array, int axis, bool may_wrap) {
    int most = 0;
    EACH (access, accesses->list) {
        if (!is_read_of(access, array))
            continue;
        Reach reach =
            coordinate_reach(accesses->kernel, access.index.items[axis], &access.forms[axis], array->shape.items[axis]);
        if (reach.axis != axis || (reach.wraps && !may_wrap))
            return -1;
        most = (int)larger(most, reach.rows);
    }
    return only_reads(accesses, array) ? most : -1;
}
