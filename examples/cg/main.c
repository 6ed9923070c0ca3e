// Runs NAS CG at class S, or at class A if that is the argument. Run it from the repository's root.
#include "examples/cg/matrix.h"
#include "examples/require.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    if (count > 2 || (count == 2 && strcmp(words[1], "S") != 0 && strcmp(words[1], "A") != 0))
        errx(EXIT_FAILURE, "the one argument is the class, S or A");
    const NasClass *class = count == 2 && *words[1] == 'A' ? &NAS_CLASS_A : &NAS_CLASS_S;
    plica_program *program;
    require(plica_compile_file(NULL, "examples/cg/cg.plica", &program));

    Matrix matrix = nas_matrix(class);
    int64_t entries = matrix.first[class->order];
    double zeta = 0;
    plica_array args[] = {PLICA_ARRAY(matrix.first, class->order + 1), PLICA_ARRAY(matrix.columns, entries),
                          PLICA_ARRAY(matrix.values, entries), PLICA_SCALAR(&class->shift),
                          PLICA_SCALAR(&class->rounds)};
    plica_array result = PLICA_SCALAR(&zeta);
    require(plica_call(plica_find(program, "main"), args, 5, &result, 1));
    printf("zeta = %.13f, against the published %.13f\n", zeta, class->zeta);

    matrix_free(&matrix);
    plica_program_free(program);
    return fabs(zeta - class->zeta) <= NAS_TOLERANCE ? EXIT_SUCCESS : EXIT_FAILURE;
}
