// The vector loop. Its body is emitted twice:
//
//     for (i = begin; i < end;)
//         if (inside.begin <= i && i + wide <= inside.end)
//             do { body(i, unmasked, without bounds checks or borders); i += wide; } while (i + wide <= inside.end);
//         else
//             { body(i, masked by end); i += narrow; }
//
// Unrolling is done by width: LLVM splits a vector of several registers into independent instructions.
#include "jit/cpu/sweep.h"

#include "lib/base/numbers.h"

// The bytes in the smallest element that goes to or from memory, and in the largest value that is no mere index.
typedef struct Sizes {
    int smallest, largest;
} Sizes;

static void note_size(Sizes *sizes, Type type, bool in_memory) {
    if (in_memory)
        sizes->smallest = (int)smaller(sizes->smallest, type_size(type));
    if (in_memory || type != PLICA_I64)
        sizes->largest = (int)larger(sizes->largest, type_size(type));
}

static void note_sizes(const Node *node, void *state) {
    EACH (result, node->results)
        note_size(state, result->type, node->op == OP_READ || node->op >= OP_SCAN);
}

static int unrolling(const Sweep *s, int registers_per_value) {
    const Kernel *kernel = s->kernel;
    Weight weight = kernel->weight;
    if (kernel->node->traits.segmented || weight.arrays > kernel->sinks.count ||
        (kernel->permute && kernel->permute->body))
        return 1;
    // Loops and maths calls wait on long chains, which more lanes hide.
    int budget = vector_registers(s->e) / registers_per_value;
    int wanted = weight.loops && weight.nodes <= 40 ? budget / 8
                 : weight.nodes <= 24               ? budget / 4
                 : weight.nodes <= 100              ? budget / 16
                                                    : 1;
    int most = 4 / registers_per_value;
    if (kernel->sinks.count > 4)
        most /= 2;
    return (int)larger(1, smaller(wanted, most));
}

void choose_widths(Sweep *s) {
    if (s->lane_axis == NO_LANES)
        return;
    Sizes sizes = {8, 1};
    walk_region(s->kernel->node->body, note_sizes, &sizes);
    int smallest = (int)smaller(sizes.smallest, sizes.largest);
    int element = (int)larger(smallest, sizes.largest / (s->kernel->weight.nodes <= 24 ? 4 : 2));
    s->narrow = vector_bytes(s->e) / element;
    s->wide = (int)smaller(MOST_LANES, (int64_t)s->narrow * unrolling(s, sizes.largest / element));
    if (s->phase == PHASE_COMBINE)
        s->wide = 0;
}

void set_index(Sweep *s, int axis, Term index) {
    s->index[axis] = s->e->terms[s->kernel->node->body->parameters.items[axis]->id] = index;
    s->bound[axis] = true;
}

// Runs `part` on the vector at `*position`, and moves past it.
static void emit_vector(Sweep *s, Variable position, int lanes, Term active, SweepPart *part) {
    Emitter *e = s->e;
    Term first = get(e, position);
    e->lanes = lanes;
    e->mask = is_known(active, lanes) ? NULL : first_lanes(e, active, lanes);
    s->active = active;
    set_index(s, s->lane_axis, (Term){first.ref, PLICA_I64, false, 1});
    part(s);
    e->lanes = 1;
    e->mask = NULL;
    set(e, position, with(e, OP_ADD, first, lanes));
}

static void assume(Emitter *e, Inside inside, bool assumed) {
    EACH (node, inside.nodes)
        e->assumed[node->id] = assumed;
}

static void emit_inside(Sweep *s, Variable position, Inside inside, Term last, SweepPart *part) {
    Emitter *e = s->e;
    Cycle cycle = cycle_begin(e);
    assume(e, inside, true);
    emit_vector(s, position, s->wide, integer(e, s->wide), part);
    assume(e, inside, false);
    continue_if(e, binary(e, OP_LE, get(e, position), last), cycle.exit);
    cycle_end(e, cycle);
}

void emit_lanes(Sweep *s, Term begin, Term end, SweepPart *part) {
    Emitter *e = s->e;
    Inside inside = s->wide ? find_inside(s, begin, end) : (Inside){begin, end};
    Term last = with(e, OP_SUB, inside.end, s->wide);
    Variable position = variable(e, begin, false);
    Cycle cycle = cycle_begin(e);
    if (s->wide) {
        Term here = get(e, position);
        Branch fits =
            if_begin(e, binary(e, OP_AND, binary(e, OP_GE, here, inside.begin), binary(e, OP_LE, here, last)));
        emit_inside(s, position, inside, last, part);
        if_end(e, fits);
    }
    Term left = binary(e, OP_SUB, end, get(e, position));
    continue_if(e, with(e, OP_GT, left, 0), cycle.exit);
    emit_vector(s, position, s->narrow, with(e, OP_MIN, left, s->narrow), part);
    cycle_end(e, cycle);
}
