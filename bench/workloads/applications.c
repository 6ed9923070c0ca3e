// Workloads for the algorithms in examples/.
#include "bench/memory.h"
#include "bench/workloads/random.h"
#include "bench/workloads/workloads.h"

#include <math.h>
#include <string.h>

// ---- kmeans: n / 8 points ----

enum { DIMENSIONS = 8, CLUSTERS = 16, ROUNDS = 5 };
typedef double Point[DIMENSIONS];

static double squared_distance(const Point a, const Point b) {
    double total = 0;
    for (int j = 0; j < DIMENSIONS; j++)
        total += (a[j] - b[j]) * (a[j] - b[j]);
    return total;
}

static int nearest(const Point point, Point *centres) {
    int best = 0;
    for (int c = 1; c < CLUSTERS; c++)
        if (squared_distance(point, centres[c]) < squared_distance(point, centres[best]))
            best = c;
    return best;
}

// Running means, where the contestants divide totals.
static void move_centres(Point *points, int64_t count, Point *centres) {
    Point old[CLUSTERS];
    double sizes[CLUSTERS] = {0};
    memcpy(old, centres, sizeof old);
    for (int64_t i = 0; i < count; i++) {
        int c = nearest(points[i], old);
        sizes[c]++;
        for (int j = 0; j < DIMENSIONS; j++)
            centres[c][j] += (points[i][j] - centres[c][j]) / sizes[c];
    }
}

void pose_kmeans(Problem *problem, int64_t n) {
    int64_t count = n / DIMENSIONS;
    double *points = random_doubles(INPUT(problem, double, count, DIMENSIONS), count * DIMENSIONS, 0, 1);
    double *start = random_doubles(INPUT(problem, double, CLUSTERS, DIMENSIONS), CLUSTERS * DIMENSIONS, 0, 1);
    *SCALAR_INPUT(problem, int64_t) = ROUNDS;
    Point *centres = memcpy(ANSWER(problem, double, CLUSTERS, DIMENSIONS), start, CLUSTERS * sizeof(Point));
    for (int round = 0; round < ROUNDS; round++)
        move_centres((Point *)points, count, centres);
    problem->tolerance = 1e-10;
}

// ---- tridiagonal: n / 100 systems of 100 equations ----

// Chooses the solutions, and multiplies to find the right-hand sides.
void pose_tridiagonal(Problem *problem, int64_t n) {
    int64_t length = 100, systems = n / length, count = systems * length;
    const double *below = random_doubles(INPUT(problem, double, systems, length), count, -1, 1);
    const double *diagonal = random_doubles(INPUT(problem, double, systems, length), count, 3, 4);
    const double *above = random_doubles(INPUT(problem, double, systems, length), count, -1, 1);
    const double *x = random_doubles(ANSWER(problem, double, systems, length), count, -1, 1);
    double *right = INPUT(problem, double, systems, length);
    for (int64_t i = 0; i < count; i++)
        right[i] = (i % length > 0 ? below[i] * x[i - 1] : 0) + diagonal[i] * x[i] +
                   (i % length < length - 1 ? above[i] * x[i + 1] : 0);
    problem->tolerance = 1e-13;
}

// ---- softmax: n / 250 rows of 250 ----

void pose_softmax(Problem *problem, int64_t n) {
    int64_t width = 250, rows = n / width;
    const float *scores = random_floats(INPUT(problem, float, rows, width), rows * width, -4, 4);
    float *shares = ANSWER(problem, float, rows, width);
    for (int64_t start = 0; start < rows * width; start += width) {
        double total = 0;
        for (int64_t i = start; i < start + width; i++)
            total += exp((double)scores[i]);
        for (int64_t i = start; i < start + width; i++)
            shares[i] = (float)(exp((double)scores[i]) / total);
    }
    problem->tolerance = 5e-6;
}

// ---- bfs: n / 8 vertices, each with 0 to 16 edges that lead anywhere ----

// Sweeps over every vertex, where the contestants keep a frontier. Returns whether any was reached.
static bool reach_further(const int64_t *first, const int32_t *targets, int32_t *distance, int64_t count, int depth) {
    bool reached = false;
    for (int64_t v = 0; v < count; v++)
        for (int64_t k = first[v]; distance[v] == depth && k < first[v + 1]; k++)
            if (distance[targets[k]] < 0) {
                distance[targets[k]] = depth + 1;
                reached = true;
            }
    return reached;
}

void pose_bfs(Problem *problem, int64_t n) {
    int64_t count = n / 8, *first = INPUT(problem, int64_t, count + 1);
    int32_t source = 0;
    for (int64_t v = 0; v < count; v++)
        first[v + 1] = first[v] + (v == source ? 8 : random_integer(0, 17));
    const int32_t *targets = random_integers(INPUT(problem, int32_t, first[count]), first[count], 0, count);
    *SCALAR_INPUT(problem, int32_t) = source;
    int32_t *distance = memset(ANSWER(problem, int32_t, count), -1, count * sizeof *distance);
    distance[source] = 0;
    for (int depth = 0; reach_further(first, targets, distance, count, depth);)
        depth++;
}

// ---- cell_list: n / 8 particles, about 8 to a cell ----

// Linked lists, where the contestants sort. A link is a particle's number plus one, or zero at the end.
typedef struct Cells {
    const float *position[3];
    int64_t side, *head, *next;
} Cells;

// The list of the cell that is `neighbour`, from 0 to 26, around the particle's own, which is 13. NULL outside the
// cube.
static int64_t *list_near(const Cells *cells, int64_t particle, int neighbour) {
    int64_t cell = 0;
    for (int axis = 0; axis < 3; axis++, neighbour /= 3) {
        int64_t index = (int64_t)cells->position[axis][particle] + neighbour % 3 - 1;
        if (index < 0 || index >= cells->side)
            return NULL;
        cell = cell * cells->side + index;
    }
    return &cells->head[cell];
}

static bool are_near(const Cells *cells, int64_t a, int64_t b) {
    double square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double gap = cells->position[axis][a] - cells->position[axis][b];
        square += gap * gap;
    }
    return square < 1;
}

// Pairs the particle with those already in the lists, and then joins its own.
static void insert(const Cells *cells, int64_t particle, int64_t *counts) {
    for (int neighbour = 0; neighbour < 27; neighbour++) {
        const int64_t *list = list_near(cells, particle, neighbour);
        for (int64_t link = list ? *list : 0; link; link = cells->next[link - 1]) {
            bool near = are_near(cells, particle, link - 1);
            counts[particle] += near;
            counts[link - 1] += near;
        }
    }
    int64_t *own = list_near(cells, particle, 13);
    cells->next[particle] = *own;
    *own = particle + 1;
}

// Multiples of 1/256, whose distances are exact however they are computed.
static const float *lattice_positions(Problem *problem, int64_t count, int64_t side) {
    float *positions = INPUT(problem, float, count);
    for (int64_t i = 0; i < count; i++)
        positions[i] = (float)random_integer(0, 256 * side) / 256;
    return positions;
}

void pose_cell_list(Problem *problem, int64_t n) {
    int64_t count = n / 8, side = lround(cbrt((double)count / 8)), *counts = ANSWER(problem, int64_t, count);
    int64_t *links = memory_allocate((count + side * side * side) * sizeof *links);
    Cells cells = {.side = side, .next = links, .head = links + count};
    for (int axis = 0; axis < 3; axis++)
        cells.position[axis] = lattice_positions(problem, count, side);
    *SCALAR_INPUT(problem, int64_t) = side;
    for (int64_t particle = 0; particle < count; particle++)
        insert(&cells, particle, counts);
    memory_free(links);
}
