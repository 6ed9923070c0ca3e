// The acoustic wave equation, eighth order in space, in slabs. The peer's fields have a rim, into which the halos come;
// it updates them in place, in strips that stay in the cache.
#include "bench/mpi/codes/codes.h"

#include <math.h>

enum { SIDE = 192, STEPS = 16, SOURCES = 4, RIM = 4, LEAD = 16, STRIP = 16 };
enum { ROW = SIDE + LEAD, PLANE = (SIDE + 2 * RIM) * ROW, AREA = SIDE * SIDE };

static int64_t first, planes;
static float *padded[2], *fields[2], *results[2], *speed, wavelet[STEPS][SOURCES];
static int32_t sources[3][SOURCES];

static int64_t place_of(int64_t z, int64_t y, int64_t x) {
    return (z + RIM) * PLANE + (y + RIM) * ROW + x + LEAD;
}

static int64_t place_of_cell(int64_t cell) {
    return place_of(cell / AREA, cell / SIDE % SIDE, cell % SIDE);
}

static void pose(int scale) {
    int64_t depth = (int64_t)SIDE * scale;
    first = even_cut(depth, rank);
    planes = even_cut(depth, rank + 1) - first;
    speed = NEW(float, planes *AREA);
    for (int field = 0; field < 2; field++) {
        padded[field] = NEW(float, (planes + 2 * (int64_t)RIM + 1) * PLANE);
        fields[field] = NEW(float, planes *AREA);
        results[field] = NEW(float, planes *AREA);
    }
    for (int64_t cell = 0; cell < planes * AREA; cell++) {
        speed[cell] = (float)(0.05 + 0.05 * noise(2 * (first * AREA + cell)));
        fields[0][cell] = fields[1][cell] = (float)(0.01 * noise(2 * (first * AREA + cell) + 1));
    }
    for (int source = 0; source < SOURCES; source++) {
        for (int axis = 0; axis < 3; axis++)
            sources[axis][source] = (int32_t)((double)(axis ? SIDE : depth) * noise(3 * source + axis));
        for (int step = 0; step < STEPS; step++)
            wavelet[step][source] = (float)sin(2 * M_PI * step / STEPS + source);
    }
}

static plica_array slab(float *data) {
    return PLICA_ARRAY(data, planes, SIDE, SIDE);
}

static void in_plica(plica_mpi_job *job) {
    plica_array args[] = {slab(fields[0]),
                          slab(fields[1]),
                          slab(speed),
                          PLICA_ARRAY(sources[0], SOURCES),
                          PLICA_ARRAY(sources[1], SOURCES),
                          PLICA_ARRAY(sources[2], SOURCES),
                          PLICA_ARRAY(wavelet[0], STEPS, SOURCES)};
    must(plica_mpi_call(job, args, 7, (plica_array[]){slab(results[0]), slab(results[1])}, 2));
}

static void advance_line(float *restrict old, const float *restrict u, const float *restrict c) {
    static const float weight[] = {-205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};
#pragma omp simd
    for (int64_t x = 0; x < SIDE; x++) {
        float total = 3 * weight[0] * u[x];
#pragma GCC unroll 4
        for (int64_t r = 1; r <= RIM; r++)
            total += weight[r] *
                     (u[x - r] + u[x + r] + u[x - r * ROW] + u[x + r * ROW] + u[x - r * PLANE] + u[x + r * PLANE]);
        old[x] = 2 * u[x] - old[x] + c[x] * total;
    }
}

static void trade_halos(float *u) {
    int count = RIM * PLANE, up = rank_or_none(rank - 1), down = rank_or_none(rank + 1);
    float *end = u + count + planes * PLANE;
    MPI_Sendrecv(u + count, count, MPI_FLOAT, up, 0, end, count, MPI_FLOAT, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(end - count, count, MPI_FLOAT, down, 0, u, count, MPI_FLOAT, up, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The first run starts from Plica's fields, and each later one goes on from the last.
static void by_hand(void) {
    bool has_begun = padded[0][place_of(0, 0, 0)] != 0;
    for (int64_t cell = 0; !has_begun && cell < planes * AREA; cell++)
        padded[0][place_of_cell(cell)] = padded[1][place_of_cell(cell)] = fields[0][cell];
    for (int step = 0; step < STEPS; step++) {
        float *old = padded[step % 2], *u = padded[1 - step % 2];
        trade_halos(u);
        for (int64_t strip = 0; strip < SIDE; strip += STRIP)
            for (int64_t z = 0; z < planes; z++)
                for (int64_t y = strip; y < strip + STRIP; y++)
                    advance_line(old + place_of(z, y, 0), u + place_of(z, y, 0), speed + z * AREA + y * SIDE);
        for (int source = 0; source < SOURCES; source++)
            if (sources[0][source] >= first && sources[0][source] < first + planes)
                old[place_of(sources[0][source] - first, sources[1][source], sources[2][source])] +=
                    wavelet[step][source];
    }
}

static double difference(void) {
    double gap = 0, size = 0;
    for (int field = 0; field < 2; field++)
        for (int64_t cell = 0; cell < planes * AREA; cell++) {
            gap += fabsf(padded[field][place_of_cell(cell)] - results[field][cell]);
            size += fabsf(results[field][cell]);
        }
    return gap / size;
}

const Code WAVE = {"wave",
                   "bench/suites/apps/wave.plica",
                   "natural",
                   {PLICA_BLOCK, PLICA_BLOCK, PLICA_BLOCK},
                   {PLICA_BLOCK, PLICA_BLOCK},
                   pose,
                   in_plica,
                   by_hand,
                   difference,
                   1e-5};
