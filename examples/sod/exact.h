// Sod's problem: gas at rest, dense on the left of a membrane that bursts at time 0, and thin on its right.
#ifndef PLICA_EXAMPLES_SOD_EXACT_H
#define PLICA_EXAMPLES_SOD_EXACT_H

typedef struct Gas {
    double density, velocity, pressure;
} Gas;

static const double GAMMA = 1.4;
static const Gas DENSE = {1, 0, 1}, THIN = {0.125, 0, 0.1};

// The solution depends only on `speed`, the distance to the right of the membrane over the time.
Gas exact_gas(double speed);

#endif
