// Each part leaves its total apart, and the caller combines them: what a reduction clause does, without its lock.
#include "bench/peers/peers.h"

#include <math.h>

// ---- dot ----

static struct {
    APART double total;
} products[MOST_PARTS];

static void multiply_and_add(Problem *problem, Range range) {
    const double *x = input(problem, 0), *y = input(problem, 1);
    double total = 0;
    for (int64_t i = range.begin; i < range.end; i++)
        total += x[i] * y[i];
    products[range.part].total = total;
}

static void dot(Problem *problem) {
    parallel_for(problem, length(problem, 0), multiply_and_add);
    double total = 0;
    for (int part = 0; part < part_count(); part++)
        total += products[part].total;
    *(double *)result(problem, 0) = total;
}

const Method dot_methods[] = {{"loop", dot}, {0}};

// ---- stats ----

typedef struct Summary {
    APART double least;
    double greatest, total, squares;
} Summary;

static Summary summaries[MOST_PARTS];

static void summarise(Problem *problem, Range range) {
    const double *x = input(problem, 0);
    double least = x[0], greatest = x[0], total = 0, squares = 0;
    for (int64_t i = range.begin; i < range.end; i++) {
        least = fmin(least, x[i]);
        greatest = fmax(greatest, x[i]);
        total += x[i];
        squares += x[i] * x[i];
    }
    summaries[range.part] = (Summary){least, greatest, total, squares};
}

static void stats(Problem *problem) {
    parallel_for(problem, length(problem, 0), summarise);
    Summary all = summaries[0];
    for (const Summary *next = summaries + 1; next < summaries + part_count(); next++)
        all = (Summary){fmin(all.least, next->least), fmax(all.greatest, next->greatest), all.total + next->total,
                        all.squares + next->squares};
    const double results[] = {all.least, all.greatest, all.total, all.squares};
    for (int i = 0; i < 4; i++)
        *(double *)result(problem, i) = results[i];
}

const Method stats_methods[] = {{"one pass", stats}, {0}};

// ---- argmax ----

// A loop that tracks the position does not vectorise. This takes each block's maximum, and searches the best block.
enum { BLOCK = 1024 };

typedef struct Peak {
    APART float value;
    int64_t block;
} Peak;

static Peak peaks[MOST_PARTS];

static void find_peak(Problem *problem, Range range) {
    const float *x = input(problem, 0);
    Peak peak = {x[range.begin], range.begin};
    for (int64_t block = range.begin; block < range.end; block += BLOCK) {
        float greatest = greatest_of(x, block, smaller(block + BLOCK, range.end));
        if (greatest > peak.value)
            peak = (Peak){greatest, block};
    }
    peaks[range.part] = peak;
}

static void argmax(Problem *problem) {
    parallel_for(problem, length(problem, 0), find_peak);
    const Peak *best = peaks;
    for (int part = 1; part < part_count(); part++)
        best = peaks[part].value > best->value ? &peaks[part] : best;
    const float *x = input(problem, 0);
    int64_t position = best->block;
    while (x[position] != best->value)
        position++;
    *(int64_t *)result(problem, 0) = position;
}

const Method argmax_methods[] = {{"block maxima", argmax}, {0}};

// ---- mss ----

// The best segment is the largest rise of the running total, so no step waits on more than one operation.
typedef struct Stretch {
    APART int32_t total;
    int32_t lowest, highest, best; // of the running total, and its largest rise
} Stretch;

static Stretch stretches[MOST_PARTS];

static inline int32_t lower(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t higher(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static void measure_stretch(Problem *problem, Range range) {
    const int32_t *x = input(problem, 0);
    int32_t total = 0, lowest = 0, highest = 0, best = 0;
    for (int64_t i = range.begin; i < range.end; i++) {
        total += x[i];
        lowest = lower(lowest, total);
        highest = higher(highest, total);
        best = higher(best, total - lowest);
    }
    stretches[range.part] = (Stretch){total, lowest, highest, best};
}

static void mss(Problem *problem) {
    parallel_for(problem, length(problem, 0), measure_stretch);
    int32_t total = 0, lowest = 0, best = 0;
    for (const Stretch *next = stretches; next < stretches + part_count(); next++) {
        best = higher(higher(best, next->best), total + next->highest - lowest);
        lowest = lower(lowest, total + next->lowest);
        total += next->total;
    }
    *(int32_t *)result(problem, 0) = best;
}

const Method mss_methods[] = {{"running total", mss}, {0}};

// ---- rowsum ----

static inline void sum_rows_of_width(Problem *problem, Range range, int64_t columns) {
    const float *restrict x = input(problem, 0);
    float *restrict totals = result(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++) {
        float total = 0;
        for (int64_t column = 0; column < columns; column++)
            total += x[row * columns + column];
        totals[row] = total;
    }
}

static void sum_rows(Problem *problem, Range range) {
    sum_rows_of_width(problem, range, width(problem, 0));
}

// Knows at compile time what Plica's program learns only when it is called.
static void sum_rows_of_seven(Problem *problem, Range range) {
    sum_rows_of_width(problem, range, 7);
}

static void rowsum(Problem *problem) {
    parallel_for(problem, length(problem, 0), sum_rows);
}

static void rowsum_of_seven(Problem *problem) {
    parallel_for(problem, length(problem, 0), sum_rows_of_seven);
}

const Method rowsum_methods[] = {{"loop", rowsum}, {"fixed width", rowsum_of_seven, BY_HAND}, {0}};

// ---- spmv ----

static void multiply_rows(Problem *problem, Range range) {
    const int64_t *first = input(problem, 0);
    const int32_t *columns = input(problem, 1);
    const double *values = input(problem, 2), *x = input(problem, 3);
    double *restrict y = result(problem, 0);
    for (int64_t row = range.begin; row < range.end; row++) {
        double total = 0;
        for (int64_t k = first[row]; k < first[row + 1]; k++)
            total += values[k] * x[columns[k]];
        y[row] = total;
    }
}

// The first row that starts at or after `entry`. No row of this workload is empty.
static int64_t row_from(const Problem *problem, int64_t entry) {
    const int64_t *first = input(problem, 0);
    int64_t low = 0, high = length(problem, 0) - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (first[middle] < entry)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void multiply_entries(Problem *problem, Range range) {
    multiply_rows(problem, (Range){row_from(problem, range.begin), row_from(problem, range.end)});
}

static void spmv_by_entries(Problem *problem) {
    parallel_for(problem, length(problem, 1), multiply_entries);
}

static void spmv_on_demand(Problem *problem) {
    parallel_uneven(problem, length(problem, 0) - 1, 1024, multiply_rows);
}

const Method spmv_methods[] = {{"equal entries", spmv_by_entries}, {"on demand", spmv_on_demand, THREADED}, {0}};
