// Runs NAS FT at class S. Run it from the repository's root.
#include "examples/require.h"

#include <complex.h>
#include <stdio.h>

enum { SIDE = 64, STEPS = 6 };

static const double PUBLISHED[STEPS][2] = {
    {554.6087004964, 484.5363331978}, {554.6385409189, 486.5304269511}, {554.6148406171, 488.3910722336},
    {554.5423607415, 490.1273169046}, {554.4255039624, 491.7475857993}, {554.2683411902, 493.2597244941},
};
static const double TOLERANCE = 1e-12;

int main(void) {
    plica_program *program;
    require(plica_compile_file(NULL, "examples/ft/ft.plica", &program));

    int64_t side = SIDE, steps = STEPS;
    double complex checksums[STEPS];
    plica_array args[] = {PLICA_SCALAR(&side), PLICA_SCALAR(&side), PLICA_SCALAR(&side), PLICA_SCALAR(&steps)};
    plica_array result = PLICA_ARRAY(checksums, STEPS);
    require(plica_call(plica_find(program, "main"), args, 4, &result, 1));
    plica_program_free(program);

    bool verified = true;
    for (int step = 0; step < STEPS; step++) {
        double complex published = PUBLISHED[step][0] + PUBLISHED[step][1] * I;
        double error = cabs(checksums[step] - published) / cabs(published);
        printf("step %d: checksum %.10f%+.10fi, off the published by %.0e\n", step + 1, creal(checksums[step]),
               cimag(checksums[step]), error);
        verified &= error <= TOLERANCE;
    }
    return verified ? EXIT_SUCCESS : EXIT_FAILURE;
}
