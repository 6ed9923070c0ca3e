#include "bench/peers/peers.h"

// ---- Two passes: every part reduces its share, and then writes it ----

enum { CACHED_ELEMENTS = 1 << 16 };

static struct {
    const Scan *scan;
    int64_t n, block;
    Carry carries[2]; // into the even and the odd blocks
    struct {
        APART Carry total;
    } parts[MOST_PARTS];
} passes;

static Carry carry_into(int part, int block) {
    Carry before = passes.carries[block % 2];
    for (int earlier = 0; earlier < part; earlier++)
        before = passes.scan->combine(before, passes.parts[earlier].total);
    return before;
}

static void pass_over_block(Problem *problem, Range range) {
    int block = range.step / 2;
    int64_t start = block * passes.block;
    int64_t begin = smaller(start + range.begin, passes.n), end = smaller(start + range.end, passes.n);
    bool last = range.part == part_count() - 1;
    if (range.step % 2 == 1) {
        Carry after = passes.scan->write(problem, begin, end, carry_into(range.part, block));
        if (last)
            passes.carries[(block + 1) % 2] = after;
    } else if (!last) {
        passes.parts[range.part].total = passes.scan->reduce(problem, begin, end);
    }
}

static void scan_blocks(Problem *problem, const Scan *scan, int64_t block) {
    passes.scan = scan;
    passes.n = length(problem, 0);
    passes.block = block;
    passes.carries[0] = scan->identity;
    parallel_steps(problem, 2 * (int)((passes.n + block - 1) / block), block, pass_over_block);
}

// Defines the three schedules of one scan: the runtime's own, two passes over the whole array, and two passes over
// each block in turn, which finds it still in cache.
#define SCHEDULES(scan)                                                                          \
    static void scan##_native(Problem *problem) {                                                \
        parallel_scan(problem, length(problem, 0), &scan);                                       \
    }                                                                                            \
    static void scan##_two_pass(Problem *problem) {                                              \
        scan_blocks(problem, &scan, length(problem, 0));                                         \
    }                                                                                            \
    static void scan##_blocked(Problem *problem) {                                               \
        scan_blocks(problem, &scan, smaller(length(problem, 0), CACHED_ELEMENTS *part_count())); \
    }

#define METHODS(name, scan)                                                    \
    {name, scan##_native}, {name ", two passes", scan##_two_pass, THREADED}, { \
        name ", blocked", scan##_blocked, THREADED                             \
    }

// ---- cumsum_i32 and cumsum_f64 ----

// Defines the scans NAME_scalar and NAME_simd. The second has the compiler scan within vectors.
#define RUNNING_TOTALS(name, Element, field)                                                     \
    static Carry name##_add(Carry left, Carry right) {                                           \
        return (Carry){.field = left.field + right.field};                                       \
    }                                                                                            \
    static Carry name##_sum(Problem *problem, int64_t begin, int64_t end) {                      \
        const Element *x = input(problem, 0);                                                    \
        Element total = 0;                                                                       \
        for (int64_t i = begin; i < end; i++)                                                    \
            total += x[i];                                                                       \
        return (Carry){.field = total};                                                          \
    }                                                                                            \
    static Carry name##_write(Problem *problem, int64_t begin, int64_t end, Carry before) {      \
        const Element *x = input(problem, 0);                                                    \
        Element *totals = result(problem, 0), total = (Element)before.field;                     \
        for (int64_t i = begin; i < end; i++)                                                    \
            totals[i] = total += x[i];                                                           \
        return (Carry){.field = total};                                                          \
    }                                                                                            \
    static Carry name##_write_simd(Problem *problem, int64_t begin, int64_t end, Carry before) { \
        const Element *x = input(problem, 0);                                                    \
        Element *totals = result(problem, 0), total = (Element)before.field;                     \
        _Pragma("omp simd reduction(inscan, + : total)") for (int64_t i = begin; i < end; i++) { \
            total += x[i];                                                                       \
            _Pragma("omp scan inclusive(total)") totals[i] = total;                              \
        }                                                                                        \
        return (Carry){.field = total};                                                          \
    }                                                                                            \
    static const Scan name##_scalar = {{.field = 0}, name##_add, name##_sum, name##_write};      \
    static const Scan name##_simd = {{.field = 0}, name##_add, name##_sum, name##_write_simd};   \
    SCHEDULES(name##_scalar)                                                                     \
    SCHEDULES(name##_simd)

RUNNING_TOTALS(integers, int32_t, integer)
RUNNING_TOTALS(reals, double, real)

const Method cumsum_i32_methods[] = {METHODS("scalar", integers_scalar), METHODS("simd", integers_simd), {0}};
const Method cumsum_f64_methods[] = {METHODS("scalar", reals_scalar), METHODS("simd", reals_simd), {0}};

// ---- recurrence ----

static Carry compose(Carry left, Carry right) {
    return (Carry){
        .line = {left.line.scale * right.line.scale, left.line.offset * right.line.scale + right.line.offset}};
}

static Carry compose_range(Problem *problem, int64_t begin, int64_t end) {
    const float *a = input(problem, 0), *b = input(problem, 1);
    Carry all = {.line = {1, 0}};
    for (int64_t i = begin; i < end; i++)
        all = compose(all, (Carry){.line = {a[i], b[i]}});
    return all;
}

// The carry from the start of the array is only ever a left operand, so its scale does not matter.
static Carry recur(Problem *problem, int64_t begin, int64_t end, Carry before) {
    const float *a = input(problem, 0), *b = input(problem, 1);
    float *values = result(problem, 0), value = before.line.offset;
    for (int64_t i = begin; i < end; i++)
        values[i] = value = a[i] * value + b[i];
    return (Carry){.line = {0, value}};
}

static const Scan lines = {{.line = {1, 0}}, compose, compose_range, recur};
SCHEDULES(lines)

const Method recurrence_methods[] = {METHODS("scalar", lines), {0}};

// ---- filter ----

static inline bool is_kept(float value) {
    return value > 0.5F;
}

static Carry count_kept(Problem *problem, int64_t begin, int64_t end) {
    const float *x = input(problem, 0);
    int32_t count = 0;
    for (int64_t i = begin; i < end; i++)
        count += is_kept(x[i]);
    return (Carry){.integer = count};
}

// Stores every element and advances past the kept ones, so there is no branch to mispredict. It stops at the last
// that is kept, or a stray store would land in the next range's part of the result.
static Carry write_kept(Problem *problem, int64_t begin, int64_t end, Carry before) {
    const float *x = input(problem, 0);
    float *kept = result(problem, 0);
    int64_t count = before.integer, stop = end;
    while (stop > begin && !is_kept(x[stop - 1]))
        stop--;
    for (int64_t i = begin; i < stop; i++) {
        float value = x[i];
        kept[count] = value;
        count += is_kept(value);
    }
    if (begin < end && end == length(problem, 0))
        problem->results[0].shape[0] = count;
    return (Carry){.integer = count};
}

static const Scan positions = {{.integer = 0}, integers_add, count_kept, write_kept};
SCHEDULES(positions)

const Method filter_methods[] = {METHODS("branch-free", positions), {0}};
