// A user's program that is both C11 and C++17, and uses each macro with sizes of several types.
#include <plica.h>

#include <stdio.h>

typedef struct Particle {
    int id;
    double mass;
    float spin[2][1];
} Particle;

static const char *const source =
    "export fn weigh(m: f32[h, w], p: (f64, f32[2, 1])[w], id: i32[w]) -> (f64, i64[w]) {\n"
    "    (sum(matmul(f64(m), p.0 * f64(p.1[:, 1, 0]))), argmax(m, axis(0)))\n"
    "}\n"
    "export fn turn(z: c128[n]) -> c128[n] { z * I }";

static plica_status weigh(const plica_function *function, int height, size_t width) {
    const float grid[] = {1, 5, 3, 4, 2, 6};
    const Particle particles[] = {{0, 1, {{0}, {1}}}, {1, 5, {{0}, {2}}}, {2, 25, {{0}, {4}}}};
    double total;
    int64_t rows[3];
    plica_array args[] = {PLICA_ARRAY(grid, height, width), PLICA_STRUCTS(particles, width, mass, spin),
                          PLICA_FIELD(particles, id, width)};
    plica_array results[] = {PLICA_SCALAR(&total), PLICA_ARRAY(rows, width)};
    plica_status status = plica_call(function, args, 4, results, 2);
    if (status == PLICA_OK)
        printf("%g %d%d%d\n", total, (int)rows[0], (int)rows[1], (int)rows[2]);
    return status;
}

#ifdef __cplusplus
typedef std::complex<double> Complex;
#else
typedef double _Complex Complex;
#endif

static plica_status turn(const plica_function *function) {
    Complex z[] = {3};
    plica_array array = PLICA_ARRAY(z, 1);
    plica_status status = plica_call(function, &array, 1, &array, 1);
    if (status == PLICA_OK)
        printf("%g ", ((const double *)z)[1]);
    return status;
}

int main(void) {
    plica_program *program;
    plica_status status = plica_compile(NULL, source, &program);
    if (status == PLICA_OK)
        status = turn(plica_find(program, "turn"));
    if (status == PLICA_OK)
        status = weigh(plica_find(program, "weigh"), 2, 3);
    if (status != PLICA_OK)
        fprintf(stderr, "%s\n", plica_last_error());
    plica_program_free(program);
    return status != PLICA_OK;
}
