// Sorts on the device: stable passes from the last field's lowest digit to the first field's highest.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

// A row up to SHORT_ROW takes one pass for each field. Every block of a longer one sums the counts of all its parts.
enum { SHORT_ROW = 256, MOST_PARTS = 1024 };

typedef struct Sorter {
    const Engine *engine;
    Task task;
    SortPass pass;
    char *buffers[2]; // the result, and a spare
    int passes_left;
} Sorter;

static int passes_for(const Sorter *s, Type type) {
    return s->pass.length <= SHORT_ROW ? 1 : type_size(type);
}

static plica_status queue_pass(Sorter *s, Code code) {
    void *parameters[] = {&s->pass};
    int64_t blocks = s->pass.rows * s->pass.parts;
    if (s->pass.length <= SHORT_ROW)
        return queue_kernel(s->engine, code.phases[PHASE_COMBINE],
                            divide_up(s->pass.rows * s->pass.length, BLOCK_THREADS), 0, parameters);
    plica_status status = queue_kernel(s->engine, code.phases[PHASE_REDUCE], blocks, 0, parameters);
    return status ? status : queue_kernel(s->engine, code.phases[PHASE_MAIN], blocks, 0, parameters);
}

static plica_status sort_by_field(Sorter *s, const Array *field) {
    Code code;
    plica_status status = jit_routine(s->engine->jit, (Routine){s->task, field->type}, &code);
    s->pass.keys = field->data;
    for (int pass = 0; pass < passes_for(s, field->type) && !status; pass++) {
        s->pass.shift = (int64_t)pass * DIGIT_BITS;
        s->pass.to = s->buffers[--s->passes_left % 2];
        status = queue_pass(s, code);
        s->pass.from = s->pass.to;
    }
    return status;
}

static SortPass first_pass(const Node *node, const Array *field) {
    SortPass pass = {.from = node->op == OP_SORT ? field->data : NULL, .length = field->shape[field->rank - 1]};
    pass.rows = array_elements(field) / pass.length;
    pass.extent = round_up(divide_up(pass.length, divide_up(MOST_PARTS, pass.rows)), SORT_TILE);
    pass.parts = divide_up(pass.length, pass.extent);
    return pass;
}

static plica_status sort_fields(Sorter *s, const Array *fields, int count) {
    plica_status status = PLICA_OK;
    for (int field = 0; field < count; field++)
        s->passes_left += passes_for(s, fields[field].type);
    for (int field = count - 1; field >= 0 && !status; field--)
        status = sort_by_field(s, &fields[field]);
    return status;
}

// Unlike a plan's kernels these run after a failure too, on arbitrary keys, which does no harm.
plica_status sort_on_device(Call *call, const Node *node, const Array *fields) {
    const Array *result = array_of(call, node->results.items[0]);
    if (!array_elements(result))
        return PLICA_OK;
    Sorter s = {call->engine, node->op == OP_SORT ? TASK_SORT : TASK_ARGSORT, first_pass(node, fields)};
    int64_t blocks = s.pass.length <= SHORT_ROW ? 0 : s.pass.rows * s.pass.parts;
    Array spare = *result,
          counts = {.type = PLICA_I64, .rank = 2, .shape = {blocks, 1 << DIGIT_BITS}, .on_device = true};
    spare.buffer = NULL;
    plica_status status = allocate_temporary(call, &spare);
    status = status ? status : allocate_temporary(call, &counts);
    s.buffers[0] = result->data, s.buffers[1] = spare.data, s.pass.counts = (int64_t *)counts.data;
    status = status ? status : sort_fields(&s, fields, node->operands.count);
    release_array(&spare);
    release_array(&counts);
    return status;
}
