// Sorts on the device by an LSD radix sort: stable passes from the last field's lowest digit to the first field's
// highest.
#include "runtime/cuda/session.h"

#include "lib/base/numbers.h"

enum { DIGITS = 1 << DIGIT_BITS };

typedef struct RadixSort {
    Call *call;
    Task task;
    SortPass pass;
    bool short_rows;
    Array counts, keys[2];
    char *results[2]; // the result, and a spare
    int passes_left;
} RadixSort;

static plica_status find_routine(const RadixSort *s, const Array *field, Code *code) {
    return routine_code(s->call->engine->jit, (Routine){s->task, field->type}, code);
}

static plica_status queue_parts(RadixSort *s, Entrance *entrance) {
    return queue_routine(s->call->engine, (Needs){entrance, TEAM_BLOCK}, s->pass.rows * s->pass.parts, &s->pass);
}

static plica_status queue_short_rows(RadixSort *s, Entrance *entrance) {
    Team team = (Team)s->pass.team;
    int64_t bytes = s->pass.length * (int64_t)sizeof(uint64_t);
    Needs needs = {entrance, team, team == TEAM_BLOCK ? bytes : 0, team == TEAM_WARP ? bytes : 0};
    return queue_routine(s->call->engine, needs, s->pass.rows * (team ? 1 : s->pass.length), &s->pass);
}

static plica_status queue_pass(RadixSort *s, Code code) {
    if (s->short_rows)
        return queue_short_rows(s, code.phases[PHASE_COMBINE]);
    plica_status status = queue_parts(s, code.phases[PHASE_REDUCE]);
    if (!status && s->pass.parts > 1)
        status = queue_routine(s->call->engine, (Needs){code.phases[PHASE_COMBINE], TEAM_WARP}, s->pass.rows * DIGITS,
                               &s->pass);
    return status ? status
                  : queue_routine(s->call->engine, (Needs){code.phases[PHASE_MAIN], TEAM_BLOCK},
                                  s->pass.rows * s->pass.tiles, &s->pass);
}

// ---- Which digits ----

static plica_status find_differing(RadixSort *s, const Array *field, uint64_t *bits) {
    const Engine *engine = s->call->engine;
    Array found = {.type = PLICA_U64, .on_device = true};
    Code code;
    plica_status status = find_routine(s, field, &code);
    status = status ? status : allocate_temporary(s->call, &found);
    s->pass.keys = field->data;
    s->pass.differing = (uint64_t *)found.data;
    status = status ? status : clear_memory(engine, found.data, sizeof *bits);
    status = status ? status : queue_parts(s, code.phases[PHASE_REDUCE]);
    s->pass.differing = NULL;
    status = status ? status : device_copy(engine, &(Array){(char *)bits, NULL, PLICA_U64}, &found);
    release_array(&found);
    return status;
}

// Sets a bit for each digit that needs a pass, of which there is at least one. Keys that are counts or labels have few.
static plica_status choose_digits(RadixSort *s, const Array *field, unsigned *digits) {
    int size = type_size(field->type);
    bool is_wide_integer = !type_in(field->type, FLOATS) && size >= (s->task == TASK_SORT ? 8 : 4);
    bool are_many = !s->short_rows && array_elements(field) >= s->call->engine->gpu_tuning->least_probed_keys;
    bool probes = is_wide_integer && are_many;
    uint64_t bits = UINT64_MAX;
    plica_status status = probes ? find_differing(s, field, &bits) : PLICA_OK;
    *digits = s->short_rows || !bits;
    for (int digit = 0; digit < size && !s->short_rows; digit++)
        *digits |= (unsigned)((bits >> digit * DIGIT_BITS & (DIGITS - 1)) != 0) << digit;
    s->passes_left += __builtin_popcount(*digits);
    return status;
}

// ---- Passes ----

// An argsort's keys move with their positions until that field's last pass.
static void aim_pass(RadixSort *s, bool is_last) {
    char *result = s->results[--s->passes_left % 2];
    s->pass.moved_positions = (int64_t *)result;
    s->pass.moved_keys = s->task == TASK_SORT ? result : is_last ? NULL : s->keys[s->passes_left % 2].data;
}

static plica_status sort_by_field(RadixSort *s, const Array *field, unsigned digits) {
    Code code;
    plica_status status = find_routine(s, field, &code);
    s->pass.keys = field->data;
    s->pass.gathers = s->pass.positions != NULL;
    for (; digits && !status; digits &= digits - 1) {
        s->pass.shift = (int64_t)__builtin_ctz(digits) * DIGIT_BITS;
        aim_pass(s, !(digits & (digits - 1)));
        status = queue_pass(s, code);
        s->pass.keys = s->pass.moved_keys;
        s->pass.positions = s->pass.moved_positions;
        s->pass.gathers = false;
    }
    return status;
}

static plica_status allocate_keys(RadixSort *s, const Array *fields, int count) {
    int64_t bytes = 0;
    for (int field = 0; field < count && s->task == TASK_ARGSORT && !s->short_rows; field++)
        bytes = larger(bytes, array_bytes(&fields[field]));
    s->keys[0] = s->keys[1] = (Array){.type = PLICA_U8, .rank = 1, .shape = {bytes}, .on_device = true};
    plica_status status = allocate_temporary(s->call, &s->keys[0]);
    return status ? status : allocate_temporary(s->call, &s->keys[1]);
}

static plica_status sort_fields(RadixSort *s, const Array *fields, int count) {
    unsigned digits[count];
    plica_status status = allocate_keys(s, fields, count);
    for (int field = 0; field < count && !status; field++)
        status = choose_digits(s, &fields[field], &digits[field]);
    for (int field = count - 1; field >= 0 && !status; field--)
        status = sort_by_field(s, &fields[field], digits[field]);
    return status;
}

static RadixSort new_sort(Call *call, const Node *node, const Array *field) {
    SortPass pass = {.length = field->shape[field->rank - 1]};
    pass.rows = array_elements(field) / pass.length;
    pass.extent =
        round_up(divide_up(pass.length, divide_up(call->engine->gpu_tuning->most_sort_parts, pass.rows)), SORT_TILE);
    pass.parts = divide_up(pass.length, pass.extent);
    pass.team = pass.length <= WARP_THREADS              ? TEAM_THREAD
                : pass.length <= SORT_TILE / BLOCK_WARPS ? TEAM_WARP
                                                         : TEAM_BLOCK;
    pass.tiles = divide_up(pass.length, SORT_TILE);
    return (RadixSort){call, node->op == OP_SORT ? TASK_SORT : TASK_ARGSORT, pass, pass.tiles == 1};
}

static plica_status allocate_counts(RadixSort *s) {
    SortPass *pass = &s->pass;
    int64_t tables = s->short_rows ? 0 : pass->rows * (1 + pass->parts + divide_up(pass->tiles, 2));
    s->counts = (Array){.type = PLICA_I64, .rank = 2, .shape = {tables, DIGITS}, .on_device = true};
    plica_status status = allocate_temporary(s->call, &s->counts);
    if (status || s->short_rows)
        return status;
    pass->row_counts = (int64_t *)s->counts.data;
    pass->part_counts = pass->row_counts + (pass->parts > 1 ? pass->rows * DIGITS : 0);
    pass->tile_counts = (uint32_t *)(pass->part_counts + pass->rows * pass->parts * DIGITS);
    return PLICA_OK;
}

// Unlike a plan's kernels these run after a failure too, on arbitrary keys, which does no harm.
plica_status sort_on_device(Call *call, const Node *node, const Array *fields) {
    const Array *result = array_of(call, node->results.items[0]);
    if (!array_elements(result))
        return PLICA_OK;
    RadixSort s = new_sort(call, node, fields);
    Array spare = *result;
    spare.buffer = NULL;
    plica_status status = allocate_temporary(call, &spare);
    status = status ? status : allocate_counts(&s);
    s.results[0] = result->data, s.results[1] = spare.data;
    status = status ? status : sort_fields(&s, fields, node->operands.count);
    release_array(&spare);
    release_array(&s.counts);
    release_array(&s.keys[0]);
    release_array(&s.keys[1]);
    return status;
}
