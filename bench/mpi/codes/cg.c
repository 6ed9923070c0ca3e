// NAS CG, class A, in blocks of rows. Every row meets nearly every block, so the peer gathers the whole vector.
#include "bench/mpi/codes/codes.h"

#include "examples/cg/matrix.h"

#include <math.h>
#include <string.h>

enum { ITERATIONS = 25 };

static NasClass class;
static int64_t rows, *first; // of this block; `first` counts from the start of the matrix
static int32_t *columns;
static double *values, *x, *z, *r, *q, *whole, zeta_by_hand, zeta_in_plica;
static int *starts, *counts;

static void pose(int scale) {
    class = NAS_CLASS_A;
    class.order *= scale;
    Matrix matrix = nas_matrix(&class);
    starts = NEW(int, ranks);
    counts = NEW(int, ranks);
    for (int other = 0; other < ranks; other++) {
        starts[other] = (int)even_cut(class.order, other);
        counts[other] = (int)even_cut(class.order, other + 1) - starts[other];
    }
    rows = counts[rank];
    first = memcpy(NEW(int64_t, rows + 1), matrix.first + starts[rank], sizeof *first * (size_t)(rows + 1));
    int64_t entries = first[rows] - first[0];
    columns = memcpy(NEW(int32_t, entries), matrix.columns + first[0], sizeof *columns * (size_t)entries);
    values = memcpy(NEW(double, entries), matrix.values + first[0], sizeof *values * (size_t)entries);
    matrix_free(&matrix);
    x = NEW(double, rows);
    z = NEW(double, rows);
    r = NEW(double, rows);
    q = NEW(double, rows);
    whole = NEW(double, class.order);
}

static void in_plica(plica_mpi_job *job) {
    int64_t entries = first[rows] - first[0];
    plica_array args[] = {PLICA_ARRAY(first, rows + (rank == ranks - 1)), PLICA_ARRAY(columns, entries),
                          PLICA_ARRAY(values, entries), PLICA_SCALAR(&class.shift), PLICA_SCALAR(&class.rounds)};
    plica_array zeta = PLICA_SCALAR(&zeta_in_plica);
    must(plica_mpi_call(job, args, 5, &zeta, 1));
}

static double dot(const double *a, const double *b) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < rows; i++)
        total += a[i] * b[i];
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

// q = the matrix times the vector of which `whole` has this rank's block.
static void multiply(void) {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, whole, counts, starts, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int64_t i = 0; i < rows; i++) {
        double total = 0;
#pragma omp simd reduction(+ : total)
        for (int64_t k = first[i] - first[0]; k < first[i + 1] - first[0]; k++)
            total += values[k] * whole[columns[k]];
        q[i] = total;
    }
}

// Returns the norm of the residual.
static double solve(void) {
    double *p = whole + starts[rank], rho = dot(x, x);
    for (int64_t i = 0; i < rows; i++) {
        p[i] = r[i] = x[i];
        z[i] = 0;
    }
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        multiply();
        double alpha = rho / dot(p, q);
        for (int64_t i = 0; i < rows; i++) {
            z[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        double next = dot(r, r), beta = next / rho;
        for (int64_t i = 0; i < rows; i++)
            p[i] = r[i] + beta * p[i];
        rho = next;
    }
    memcpy(p, z, sizeof *z * (size_t)rows);
    multiply();
    for (int64_t i = 0; i < rows; i++)
        r[i] = x[i] - q[i];
    return sqrt(dot(r, r));
}

static void by_hand(void) {
    for (int64_t i = 0; i < rows; i++)
        x[i] = 1;
    for (int64_t round = 0; round < class.rounds && solve() < 1e-8; round++) {
        zeta_by_hand = class.shift + 1 / dot(x, z);
        double norm = sqrt(dot(z, z));
        for (int64_t i = 0; i < rows; i++)
            x[i] = z[i] / norm;
    }
}

static double difference(void) {
    return (fabs(zeta_in_plica - class.zeta) + fabs(zeta_by_hand - class.zeta)) / class.zeta;
}

const Code CG = {"cg",          "examples/cg/cg.plica",
                 "main",        {PLICA_BLOCK, PLICA_BLOCK, PLICA_BLOCK},
                 {PLICA_WHOLE}, pose,
                 in_plica,      by_hand,
                 difference,    NAS_TOLERANCE};
