// NAS FT on 128^3 points, in slabs. The peer uses FFTW, and keeps its spectrum transposed, so that each step has one
// all-to-all. It needs a number of ranks that divides the side.
#include "bench/mpi/codes/codes.h"

#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <string.h>

enum { SIDE = 128, AREA = SIDE * SIDE, STEPS = 6, SAMPLES = 1024 };

static int64_t depth, share, cells; // `share` is a block's planes, and its rows of each plane once it is transposed
static double complex *field, *spectrum, *packed, *turned, by_peer[STEPS], by_plica[STEPS];
static double *decay;
static fftw_plan planes_forward, planes_back, lines_forward, lines_back;

static void pose(int scale) {
    depth = (int64_t)SIDE * scale;
    share = SIDE / ranks;
    cells = share * AREA;
    planes_forward = NULL;
}

static void in_plica(plica_mpi_job *job) {
    int64_t side = SIDE, steps = STEPS;
    plica_array args[] = {PLICA_SCALAR(&depth), PLICA_SCALAR(&side), PLICA_SCALAR(&side), PLICA_SCALAR(&steps)};
    plica_array checksums = PLICA_ARRAY(by_plica, STEPS);
    must(plica_mpi_call(job, args, 4, &checksums, 1));
}

static fftw_plan plan_planes(int sign) {
    return fftw_plan_many_dft(2, (int[]){SIDE, SIDE}, (int)share, field, NULL, 1, AREA, field, NULL, 1, AREA, sign,
                              FFTW_MEASURE);
}

static fftw_plan plan_lines(double complex *from, double complex *to, int sign) {
    int lines = (int)share * SIDE;
    return fftw_plan_many_dft(1, (int[]){SIDE}, lines, from, NULL, lines, 1, to, NULL, lines, 1, sign, FFTW_MEASURE);
}

static void prepare(void) {
    field = NEW(double complex, cells);
    spectrum = NEW(double complex, cells);
    packed = NEW(double complex, cells);
    turned = NEW(double complex, cells);
    decay = NEW(double, cells);
    planes_forward = plan_planes(FFTW_FORWARD);
    planes_back = plan_planes(FFTW_BACKWARD);
    lines_forward = plan_lines(spectrum, spectrum, FFTW_FORWARD);
    lines_back = plan_lines(spectrum, turned, FFTW_BACKWARD);
}

static double squared_frequency(int64_t i) {
    int64_t frequency = i < SIDE - i ? i : SIDE - i;
    return (double)(frequency * frequency);
}

static void start(void) {
    const uint64_t factor = 1220703125, mask = (UINT64_C(1) << 46) - 1;
    uint64_t state = 314159265;
    for (uint64_t skip = 2 * (uint64_t)(rank * cells), power = factor; skip; skip /= 2, power *= power)
        state *= skip % 2 ? power : 1;
    for (double *part = (double *)field; part < (double *)(field + cells); part++)
        *part = (double)(int64_t)((state *= factor) & mask) * 0x1p-46;
    double along[SIDE];
    for (int i = 0; i < SIDE; i++)
        along[i] = exp(-4e-6 * M_PI * M_PI * squared_frequency(i));
    for (int64_t line = 0; line < SIDE * share; line++)
        for (int x = 0; x < SIDE; x++)
            decay[line * SIDE + x] = along[line / share] * along[rank * share + line % share] * along[x];
}

// Between this rank's planes in `field`, and its rows of every plane in `columns`.
static void transpose(double complex *columns, bool forwards) {
    int count = (int)(2 * cells / ranks);
    if (!forwards)
        MPI_Alltoall(columns, count, MPI_DOUBLE, packed, count, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int64_t other = 0; other < ranks; other++)
        for (int64_t z = 0; z < share; z++) {
            double complex *own = field + z * AREA + other * share * SIDE,
                           *sent = packed + (other * share + z) * share * SIDE;
            memcpy(forwards ? sent : own, forwards ? own : sent, sizeof *own * (size_t)share * SIDE);
        }
    if (forwards)
        MPI_Alltoall(packed, count, MPI_DOUBLE, columns, count, MPI_DOUBLE, MPI_COMM_WORLD);
}

static void by_hand(void) {
    if (!planes_forward)
        prepare();
    start();
    fftw_execute(planes_forward);
    transpose(spectrum, true);
    fftw_execute(lines_forward);
    for (int step = 0; step < STEPS; step++) {
        for (int64_t cell = 0; cell < cells; cell++)
            spectrum[cell] *= decay[cell];
        fftw_execute(lines_back);
        transpose(turned, false);
        fftw_execute(planes_back);
        double complex total = 0;
        for (int64_t j = 1; j <= SAMPLES; j++)
            if (5 * j % SIDE / share == rank)
                total += field[5 * j % share * AREA + 3 * j % SIDE * SIDE + j % SIDE] / ((double)SIDE * AREA);
        MPI_Allreduce(&total, &by_peer[step], 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}

static double difference(void) {
    double gap = 0;
    for (int step = 0; step < STEPS; step++)
        gap += cabs(by_peer[step] - by_plica[step]) / cabs(by_peer[step]);
    return gap;
}

const Code FT = {
    "ft", "examples/ft/ft.plica", "main", {PLICA_WHOLE}, {PLICA_WHOLE}, pose, in_plica, by_hand, difference, 1e-11};
