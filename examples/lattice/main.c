// Drives a fluid past a cylinder in a channel, and draws the vortices that it sheds. From the repository's root:
//
//     build/examples/lattice/main | pnmtopng > docs/lattice.png
#include "examples/require.h"

#include <math.h>
#include <stdio.h>

enum { HEIGHT = 120, WIDTH = 600, RADIUS = 10, DIRECTIONS = 9 };
static const double VISCOSITY = 0.015, FORCE = 4e-6;
static const int64_t STEPS = 40000;

static double sites[DIRECTIONS][HEIGHT][WIDTH];
static bool solid[HEIGHT][WIDTH];
static uint8_t pixels[HEIGHT][WIDTH][3];

// The cylinder is a little off the centre line, so that its wake cannot stay symmetric.
static void build_channel(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            solid[y][x] = y == 0 || y == HEIGHT - 1 || hypot(x - 0.12 * WIDTH, y - 0.48 * HEIGHT) < RADIUS;
}

static void simulate(const plica_program *program) {
    int64_t height = HEIGHT, width = WIDTH;
    plica_array size[] = {PLICA_SCALAR(&height), PLICA_SCALAR(&width)};
    plica_array args[] = {[DIRECTIONS] = PLICA_ARRAY(&solid[0][0], HEIGHT, WIDTH),
                          PLICA_SCALAR(&VISCOSITY),
                          PLICA_SCALAR(&FORCE),
                          PLICA_SCALAR(&STEPS)};
    for (int k = 0; k < DIRECTIONS; k++)
        args[k] = PLICA_ARRAY(&sites[k][0][0], HEIGHT, WIDTH);
    plica_array picture = PLICA_ARRAY(&pixels[0][0][0], HEIGHT, WIDTH, 3);
    require(plica_call(plica_find(program, "at_rest"), size, 2, args, DIRECTIONS));
    require(plica_call(plica_find(program, "advance"), args, DIRECTIONS + 4, NULL, 0));
    require(plica_call(plica_find(program, "picture"), args, DIRECTIONS + 1, &picture, 1));
}

int main(void) {
    plica_program *program;
    require(plica_compile_file(NULL, "examples/lattice/lattice.plica", &program));
    build_channel();
    simulate(program);
    plica_program_free(program);
    printf("P6 %d %d 255\n", WIDTH, HEIGHT);
    if (fwrite(pixels, sizeof pixels, 1, stdout) != 1 || fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot write the picture");
}
