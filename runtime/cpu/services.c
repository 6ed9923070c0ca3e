// What is done in C and not in generated code: sorting, printing, growing scratch and finding a tile's segments.
#include "runtime/cpu/backend.h"

#include "lib/base/numbers.h"
#include "runtime/sort/sort.h"
#include "runtime/tally/tally.h"

// Only the places from `low` to `high` are wanted.
static bool sort_rows(Sorting sorting, bool values, int64_t low, int64_t high, void *out) {
    Places wanted = {larger(low, 0), smaller(high, sorting.length - 1) + 1};
    sorting.wanted = &wanted;
    return wanted.first >= wanted.end || (values ? sort_values(&sorting, out) : sort_positions(&sorting, out));
}

static plica_status sort_and_carry(Call *call, const Node *node, const Array *arrays) {
    SortColumn columns[node->results.count];
    EACH (result, node->results)
        columns[result_at] =
            (SortColumn){arrays[result_at].data, array_of(call, result)->data, type_size(result->type)};
    SortField keys = {arrays->data, arrays->type};
    Sorting sorting = {call->engine->scheduler, call->engine->pool, &keys, 1, 1, arrays->shape[0]};
    return sort_columns(&sorting, columns, node->results.count) ? PLICA_OK : out_of_memory(call, "a sort");
}

plica_status sort_on_host(Call *call, const Node *node, const Array *fields) {
    if (node->traits.carries)
        return sort_and_carry(call, node, fields);
    int count = sort_arrays(node).count;
    SortField keys[count];
    for (int field = 0; field < count; field++)
        keys[field] = (SortField){fields[field].data, fields[field].type};
    const Array *result = array_of(call, node->results.items[0]);
    int64_t bounds[] = {0, INT64_MAX};
    integers_of(call, values_from(node->operands, count), bounds);
    Sorting sorting = {call->engine->scheduler,
                       call->engine->pool,
                       keys,
                       is_joined_sort(node) ? 1 : count,
                       volume(result->rank - 1, result->shape),
                       result->shape[result->rank - 1]};
    bool sorted = is_joined_sort(node) ? sort_joined(&sorting, fields[0].shape[0], fields[1].data, result->data)
                                       : sort_rows(sorting, node->op == OP_SORT, bounds[0], bounds[1], result->data);
    return sorted ? PLICA_OK : out_of_memory(call, "a sort");
}

static int32_t sort_locally(const Frame *frame, const Word *fields, int64_t field_count, int64_t rows, int64_t length,
                            int64_t low, int64_t high, void *out) {
    const Call *call = ((const Launch *)frame->context)->call;
    int count = (int)larger(field_count, 1);
    SortField keys[count];
    for (int field = 0; field < count; field++, fields += 2)
        keys[field] = (SortField){fields[0].address, (Type)fields[1].integer};
    return sort_rows((Sorting){NULL, call->engine->pool, keys, count, rows, length}, !field_count, low, high, out);
}

static int32_t grow(const Frame *frame, Slot *slot, int64_t bytes) {
    const Call *call = ((const Launch *)frame->context)->call;
    return reserve_slot(call->engine->pool, slot, bytes);
}

// The end of segment s is step offsets[s + 1] + s. Each probe may miss the cache, so the first few go where segments of
// the average length would put the answer, and a little past that, to close in from both sides.
static int64_t search_segments(const int64_t *offsets, int64_t stride, int64_t segments, int64_t steps) {
    enum { GUESSES = 8 };
    int64_t elements = offsets[segments * stride], low = larger(0, steps - elements), high = smaller(segments, steps);
    double density = (double)segments / ((double)elements + (double)segments + 1), guess = density * (double)steps;
    for (int probe = 0; low < high; probe++) {
        int64_t middle = probe < GUESSES ? larger(low, smaller((int64_t)guess, high - 1)) : low + (high - low) / 2;
        int64_t left = steps - middle - offsets[(middle + 1) * stride];
        low = left > 0 ? middle + 1 : low;
        high = left > 0 ? high : middle;
        guess = (double)middle + density * (double)left + (left > 0 ? probe : -probe);
    }
    return low;
}

// A tile begins where the one before it ended, and a solver comes back with the same offsets.
static int64_t segments_before(const int64_t *offsets, int64_t stride, int64_t segments, int64_t steps, int64_t *hint) {
    int64_t count = smaller(*hint, segments);
    bool too_many = count > 0 && offsets[count * stride] + count - 1 >= steps;
    bool too_few = count < segments && offsets[(count + 1) * stride] + count < steps;
    return *hint = too_many || too_few ? search_segments(offsets, stride, segments, steps) : count;
}

static void print(const Frame *frame, int64_t place, const Scalar *shown) {
    const Launch *launch = frame->context;
    pass_line_on(launch->call, launch->kernel->checks.items[place], shown);
}

const Services kernel_services = {grow, sort_locally, segments_before, tally_tray, launch_step, print};
