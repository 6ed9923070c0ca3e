// From left to right: the dense gas, a rarefaction fan, expanded gas, a contact, shocked gas, a shock, the thin gas.
#include "examples/sod/exact.h"

#include <math.h>

static double sound_speed(Gas gas) {
    return sqrt(GAMMA * gas.pressure / gas.density);
}

// The dense gas after it has expanded to `pressure`, keeping its entropy.
static Gas expanded(double pressure) {
    Gas gas = {DENSE.density * pow(pressure / DENSE.pressure, 1 / GAMMA), 0, pressure};
    gas.velocity = 2 / (GAMMA - 1) * (sound_speed(DENSE) - sound_speed(gas));
    return gas;
}

// The thin gas after a shock has raised it to `pressure`, by the Rankine-Hugoniot conditions.
static Gas shocked(double pressure) {
    double rise = pressure / THIN.pressure, limit = (GAMMA + 1) / (GAMMA - 1);
    double density = THIN.density * (limit * rise + 1) / (limit + rise);
    return (Gas){density, sqrt((pressure - THIN.pressure) * (1 / THIN.density - 1 / density)), pressure};
}

// Bisects for the pressure at which both sides of the contact move alike.
static double contact_pressure(void) {
    double low = THIN.pressure, high = DENSE.pressure;
    while (high - low > 1e-14) {
        double middle = (low + high) / 2;
        *(expanded(middle).velocity > shocked(middle).velocity ? &low : &high) = middle;
    }
    return low;
}

Gas exact_gas(double speed) {
    double pressure = contact_pressure();
    Gas behind = shocked(pressure);
    if (speed > behind.velocity * behind.density / (behind.density - THIN.density))
        return THIN;
    if (speed > behind.velocity)
        return behind;
    double sound_ratio = (2 - (GAMMA - 1) * speed / sound_speed(DENSE)) / (GAMMA + 1);
    double in_fan = DENSE.pressure * pow(sound_ratio, 2 * GAMMA / (GAMMA - 1));
    return expanded(fmax(pressure, fmin(in_fan, DENSE.pressure)));
}
