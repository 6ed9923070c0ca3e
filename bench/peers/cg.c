// Each solve is one parallel region, with three barriers to an iteration.
#include "bench/peers/peers.h"

enum { ITERATIONS = 25 };

// Each thread's share of the dot products. A phase never writes one that it reads.
typedef struct Sums {
    APART double squares[2]; // of the residual, in even and in odd iterations
    double curvature, error, along, length;
} Sums;

static Sums sums[MOST_PARTS];
static double *x, *z, *r, *p, *q;
static double rescaling;

// `first` is in the first thread's sums.
static double total(const double *first) {
    double sum = 0;
    for (int part = 0, parts = part_count(); part < parts; part++)
        sum += first[part * sizeof(Sums) / sizeof *first];
    return sum;
}

static inline double row_times(const Problem *problem, int64_t row, const double *vector) {
    const int64_t *first = input(problem, 0);
    const int32_t *columns = input(problem, 1);
    const double *values = input(problem, 2);
    double sum = 0;
    for (int64_t k = first[row]; k < first[row + 1]; k++)
        sum += values[k] * vector[columns[k]];
    return sum;
}

static void begin_solve(Range rows) {
    double square = 0, scale = rescaling;
#pragma omp simd reduction(+ : square)
    for (int64_t i = rows.begin; i < rows.end; i++) {
        p[i] = r[i] = x[i] = scale * z[i];
        z[i] = 0;
        square += r[i] * r[i];
    }
    sums[rows.part].squares[0] = square;
}

static void multiply(const Problem *problem, Range rows) {
    double curvature = 0;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        q[i] = row_times(problem, i, p);
        curvature += p[i] * q[i];
    }
    sums[rows.part].curvature = curvature;
}

static void descend(Range rows, int parity) {
    double alpha = total(&sums->squares[parity]) / total(&sums->curvature), square = 0;
#pragma omp simd reduction(+ : square)
    for (int64_t i = rows.begin; i < rows.end; i++) {
        z[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        square += r[i] * r[i];
    }
    sums[rows.part].squares[!parity] = square;
}

static void turn(Range rows, int parity) {
    double beta = total(&sums->squares[!parity]) / total(&sums->squares[parity]);
#pragma omp simd
    for (int64_t i = rows.begin; i < rows.end; i++)
        p[i] = r[i] + beta * p[i];
}

static void end_solve(const Problem *problem, Range rows) {
    double error = 0, along = 0, square = 0;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        double gap = x[i] - row_times(problem, i, z);
        error += gap * gap;
        along += x[i] * z[i];
        square += z[i] * z[i];
    }
    sums[rows.part].error = error;
    sums[rows.part].along = along;
    sums[rows.part].length = square;
}

// The last iteration needs no new direction.
static void solve(Problem *problem, Range rows) {
    int parity = (rows.step - 1) / 3 % 2;
    if (rows.step == 0)
        begin_solve(rows);
    else if (rows.step == 3 * ITERATIONS)
        end_solve(problem, rows);
    else if (rows.step % 3 == 1)
        multiply(problem, rows);
    else if (rows.step % 3 == 2)
        descend(rows, parity);
    else
        turn(rows, parity);
}

static void cg(Problem *problem) {
    int64_t n = length(problem, 0) - 1, rounds = *(const int64_t *)input(problem, 4);
    double **vectors[] = {&x, &z, &r, &p, &q};
    for (int slot = 0; slot < 5; slot++)
        *vectors[slot] = scratch(slot, n * sizeof(double));
    for (int64_t i = 0; i < n; i++)
        z[i] = 1;
    rescaling = 1;
    for (int64_t round = 0; round < rounds; round++) {
        parallel_steps(problem, 3 * ITERATIONS + 1, n, solve);
        if (sqrt(total(&sums->error)) >= 1e-8)
            return;
        rescaling = 1 / sqrt(total(&sums->length));
    }
    *(double *)result(problem, 0) = *(const double *)input(problem, 3) + 1 / total(&sums->along);
}

const Method cg_methods[] = {{"one region", cg}, {0}};
