// Parallel radix sorts.
#include "bench/peers/peers.h"

#include <string.h>

enum { MOST_BITS = 11, MOST_DIGITS = 1 << MOST_BITS, BYTE_VALUES = 256 };

// Moves keys into the order of one digit, keeping equal ones in order.
typedef struct Pass {
    const uint32_t *from;
    uint32_t *to;
    int shift, bits;
} Pass;

static Pass passes[4];

static struct {
    APART uint32_t counts[MOST_DIGITS];
} tallies[MOST_PARTS];

static inline uint32_t digit_of(uint32_t key, Pass pass) {
    return key >> pass.shift & ((1U << pass.bits) - 1);
}

static inline void count_digits(Pass pass, Range range, uint32_t *restrict counts) {
    memset(counts, 0, sizeof *counts << pass.bits);
    for (int64_t i = range.begin; i < range.end; i++)
        counts[digit_of(pass.from[i], pass)]++;
}

static inline void move_keys(Pass pass, Range range, uint32_t *restrict next) {
    for (int64_t i = range.begin; i < range.end; i++) {
        uint32_t key = pass.from[i];
        pass.to[next[digit_of(key, pass)]++] = key;
    }
}

// Where `part` puts its first key of each digit.
static void find_starts(Pass pass, int part, uint32_t *starts) {
    uint32_t position = 0;
    for (int digit = 0, parts = part_count(); digit < 1 << pass.bits; digit++)
        for (int other = 0; other < parts; other++) {
            if (other == part)
                starts[digit] = position;
            position += tallies[other].counts[digit];
        }
}

static void count_then_move(Problem *problem, Range range) {
    (void)problem;
    Pass pass = passes[range.step / 2];
    if (range.step % 2 == 0) {
        count_digits(pass, range, tallies[range.part].counts);
        return;
    }
    uint32_t next[MOST_DIGITS];
    find_starts(pass, range.part, next);
    move_keys(pass, range, next);
}

// ---- Lowest digit first ----

static uint32_t *spare_keys(const Problem *problem) {
    return scratch(0, length(problem, 0) * sizeof(uint32_t));
}

static void sort_by_digits(Problem *problem, int bits) {
    uint32_t *buffers[] = {spare_keys(problem), result(problem, 0)};
    int count = (32 + bits - 1) / bits;
    for (int i = 0; i < count; i++)
        passes[i] = (Pass){i == 0 ? input(problem, 0) : passes[i - 1].to, buffers[(count - i) % 2], i * bits, bits};
    parallel_steps(problem, 2 * count, length(problem, 0), count_then_move);
}

static void sort_by_bytes(Problem *problem) {
    sort_by_digits(problem, 8);
}

static void sort_by_wide_digits(Problem *problem) {
    sort_by_digits(problem, MOST_BITS);
}

// ---- Highest byte first, after which each bucket is sorted in one core's cache ----

static uint32_t bucket_starts[BYTE_VALUES + 1];

static inline void sort_bucket_by(Pass pass, Range bucket) {
    uint32_t next[BYTE_VALUES], position = (uint32_t)bucket.begin;
    count_digits(pass, bucket, next);
    for (int digit = 0; digit < BYTE_VALUES; digit++) {
        position += next[digit];
        next[digit] = position - next[digit];
    }
    move_keys(pass, bucket, next);
}

static void sort_buckets(Problem *problem, Range range) {
    uint32_t *spare = passes[0].to, *sorted = result(problem, 0);
    for (int64_t index = range.begin; index < range.end; index++) {
        Range bucket = {bucket_starts[index], bucket_starts[index + 1]};
        sort_bucket_by((Pass){spare, sorted, 0, 8}, bucket);
        sort_bucket_by((Pass){sorted, spare, 8, 8}, bucket);
        sort_bucket_by((Pass){spare, sorted, 16, 8}, bucket);
    }
}

static void sort_in_buckets(Problem *problem) {
    passes[0] = (Pass){input(problem, 0), spare_keys(problem), 24, 8};
    parallel_steps(problem, 2, length(problem, 0), count_then_move);
    find_starts(passes[0], 0, bucket_starts);
    bucket_starts[BYTE_VALUES] = (uint32_t)length(problem, 0);
    parallel_uneven(problem, BYTE_VALUES, 4, sort_buckets);
}

const Method sort_methods[] = {
    {"8-bit radix", sort_by_bytes}, {"11-bit radix", sort_by_wide_digits}, {"radix in buckets", sort_in_buckets}, {0}};
