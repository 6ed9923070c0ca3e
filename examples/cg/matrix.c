// The matrix is a weighted sum of the outer products of random sparse vectors, one for each row, plus a diagonal.
#include "examples/cg/matrix.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

const NasClass NAS_CLASS_S = {1400, 7, 15, 10, 8.5971775078648};
const NasClass NAS_CLASS_A = {14000, 11, 15, 20, 17.130235054029};

// The weights fall from 1 to this, which is also the least eigenvalue before the shift.
static const double LEAST_WEIGHT = 0.1;

typedef struct Entry {
    int64_t place; // in a vector, or in a matrix row by row
    double value;
} Entry;

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        err(EXIT_FAILURE, "cannot make the matrix");
    return memory;
}

// The benchmark's generator multiplies by 5^13, modulo 2^46.
static double next_random(uint64_t *state) {
    *state = *state * 1220703125 % ((uint64_t)1 << 46);
    return ldexp((double)*state, -46);
}

static int find(const Entry *vector, int count, int64_t place) {
    int at = 0;
    while (at < count && vector[at].place != place)
        at++;
    return at;
}

// Places are drawn below a power of two, and again if they are too large or taken. Gives the number of entries.
static int draw_vector(const NasClass *class, int row, uint64_t *state, Entry *vector) {
    int count = 0, bits = (int)ceil(log2(class->order));
    while (count < class->vector_entries) {
        double value = next_random(state);
        int64_t place = (int64_t)ldexp(next_random(state), bits);
        if (place < class->order && find(vector, count, place) == count)
            vector[count++] = (Entry){place, value};
    }
    int own = find(vector, count, row);
    vector[own] = (Entry){row, 0.5};
    return count + (own == count);
}

static int64_t list_terms(const NasClass *class, Entry *terms) {
    Entry *vector = allocate(class->vector_entries + 1, sizeof *vector);
    uint64_t state = 314159265;
    int64_t count = 0, order = class->order;
    next_random(&state); // the benchmark does not use its first number
    for (int row = 0; row < order; row++) {
        int length = draw_vector(class, row, &state, vector);
        double weight = pow(LEAST_WEIGHT, (double)row / (double)order);
        for (const Entry *a = vector; a < vector + length; a++)
            for (const Entry *b = vector; b < vector + length; b++)
                terms[count++] = (Entry){a->place * order + b->place, weight * a->value * b->value};
        terms[count++] = (Entry){row * order + row, LEAST_WEIGHT - class->shift};
    }
    free(vector);
    return count;
}

static int compare_places(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

// No row is empty, since each has a diagonal term.
static Matrix add_up(const Entry *sorted, int64_t count, int order) {
    Matrix matrix = {allocate(order + 1, sizeof(int64_t)), allocate(count, sizeof(int32_t)),
                     allocate(count, sizeof(double))};
    for (int64_t i = 0, at = -1; i < count; i++) {
        at += i == 0 || sorted[i].place != sorted[i - 1].place;
        matrix.first[sorted[i].place / order + 1] = at + 1;
        matrix.columns[at] = (int32_t)(sorted[i].place % order);
        matrix.values[at] += sorted[i].value;
    }
    return matrix;
}

Matrix nas_matrix(const NasClass *class) {
    int64_t longest = class->vector_entries + 1;
    Entry *terms = allocate(class->order * (longest * longest + 1), sizeof *terms);
    int64_t count = list_terms(class, terms);
    qsort(terms, count, sizeof *terms, compare_places);
    Matrix matrix = add_up(terms, count, class->order);
    free(terms);
    return matrix;
}

void matrix_free(Matrix *matrix) {
    free(matrix->first);
    free(matrix->columns);
    free(matrix->values);
}
