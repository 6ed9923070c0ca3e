// An application that needs no compiler where it runs. The Makefile and CMakeLists.txt each build it.
#include "heat.h"

#include <stdio.h>

enum { SIDE = 201 };

static double plate[SIDE][SIDE];

int main(void) {
    int64_t steps = 500;
    double heat, peak;
    plate[SIDE / 2][SIDE / 2] = 1000;
    plica_array field = PLICA_ARRAY(&plate[0][0], SIDE, SIDE);
    plica_array args[] = {field, PLICA_SCALAR(&steps)}, measures[] = {PLICA_SCALAR(&heat), PLICA_SCALAR(&peak)};

    plica_program *program;
    bool failed = heat_load(NULL, &program) || plica_call(plica_find(program, "diffuse"), args, 2, NULL, 0) ||
                  plica_call(plica_find(program, "measure"), &field, 1, measures, 2);
    if (failed)
        fprintf(stderr, "%s\n", plica_last_error());
    else
        printf("heat %.3f, peak %.3f\n", heat, peak);
    plica_program_free(program);
    return failed;
}
