// Displaces cold electrons by a small wave, and times their oscillation, whose period should be 2 pi. Plica updates the
// host's structs in place. Run it from the repository's root.
#include "examples/require.h"

#include <math.h>
#include <stdio.h>

enum { CELLS = 128, PER_CELL = 32, COUNT = CELLS * PER_CELL, STEPS = 400, WATCHED = COUNT / 4 };

static struct {
    double position, velocity, weight;
} particles[COUNT];

static void displace(void) {
    for (int i = 0; i < COUNT; i++) {
        particles[i].position = (i + 0.5) / PER_CELL + 0.5 * sin(2 * M_PI * (i + 0.5) / COUNT);
        particles[i].weight = 1.0 / PER_CELL;
    }
}

// Twice the mean time between the turns of one particle.
static double find_period(const plica_function *step) {
    int64_t cells = CELLS;
    double dt = 0.05, first_turn = 0, last_turn = 0;
    plica_array args[] = {PLICA_STRUCTS(particles, COUNT, position, velocity, weight), PLICA_SCALAR(&cells),
                          PLICA_SCALAR(&dt)};
    int turns = 0;
    for (int i = 0; i < STEPS; i++) {
        double before = particles[WATCHED].velocity;
        require(plica_call(step, args, 5, NULL, 0));
        if (before * particles[WATCHED].velocity < 0) {
            last_turn = dt * (i + before / (before - particles[WATCHED].velocity));
            first_turn = turns++ ? first_turn : last_turn;
        }
    }
    return 2 * (last_turn - first_turn) / (turns - 1);
}

int main(void) {
    plica_program *program;
    require(plica_compile_file(NULL, "examples/plasma/plasma.plica", &program));
    displace();
    printf("period = %.4f\n", find_period(plica_find(program, "advance")));
    plica_program_free(program);
}
