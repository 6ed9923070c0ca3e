// Sod's shock tube on finer and finer grids, against the exact solution. The host owns the cells and the time loop,
// and Plica takes each step in place. Run it from the repository's root.
#include "examples/require.h"
#include "examples/sod/exact.h"

#include <math.h>
#include <stdio.h>

enum { FEWEST_CELLS = 100, MOST_CELLS = 1600 };
static const double END_TIME = 0.2, COURANT = 0.8;

static double density[MOST_CELLS], momentum[MOST_CELLS], energy[MOST_CELLS];

static void fill_tube(int n) {
    for (int i = 0; i < n; i++) {
        Gas gas = i < n / 2 ? DENSE : THIN;
        density[i] = gas.density;
        momentum[i] = 0;
        energy[i] = gas.pressure / (GAMMA - 1);
    }
}

// The first step has no length, and only finds the speed that limits the next.
static void run(const plica_function *step, int n) {
    double ratio = 0, speed = 0;
    plica_array args[] = {PLICA_ARRAY(density, n), PLICA_ARRAY(momentum, n), PLICA_ARRAY(energy, n),
                          PLICA_SCALAR(&ratio)};
    plica_array result = PLICA_SCALAR(&speed);
    for (double remaining = END_TIME * n; remaining > 0;) {
        require(plica_call(step, args, 4, &result, 1));
        remaining -= ratio;
        ratio = fmin(COURANT / speed, remaining);
    }
}

static void print_errors(int n) {
    Gas error = {0};
    for (int i = 0; i < n; i++) {
        Gas exact = exact_gas(((i + 0.5) / n - 0.5) / END_TIME);
        double velocity = momentum[i] / density[i];
        error.density += fabs(density[i] - exact.density) / n;
        error.velocity += fabs(velocity - exact.velocity) / n;
        error.pressure += fabs((GAMMA - 1) * (energy[i] - momentum[i] * velocity / 2) - exact.pressure) / n;
    }
    printf("%5d %9.6f %9.6f %9.6f\n", n, error.density, error.velocity, error.pressure);
}

int main(void) {
    plica_program *program;
    require(plica_compile_file(NULL, "examples/sod/sod.plica", &program));
    printf("cells   density  velocity  pressure  (mean errors)\n");
    for (int n = FEWEST_CELLS; n <= MOST_CELLS; n *= 4) {
        fill_tube(n);
        run(plica_find(program, "advance"), n);
        print_errors(n);
    }
    plica_program_free(program);
}
