// Statistics of a signal that arrives in chunks. The next chunk is filled while the last one computes.
#include <plica_blocks.h>

#include <stdio.h>

enum { ROWS = 1 << 16, CHUNKS = 100 };

static const char SOURCE[] = "export fn watch(x: f64[n]) -> (f64, f64) { (mean(x), maximum(cumsum(x))) }";

static void fill(double *chunk, int number) {
    for (int row = 0; row < ROWS; row++)
        chunk[row] = number < CHUNKS / 4 ? 1 : -1;
}

static plica_status watch(plica_stream *stream, double *mean, double *peak) {
    static double chunks[2][ROWS];
    plica_array results[] = {PLICA_SCALAR(mean), PLICA_SCALAR(peak)}, chunk;
    plica_status status = PLICA_OK;
    for (int number = 0; number < CHUNKS && !status; number++) {
        fill(chunks[number % 2], number);
        chunk = PLICA_ARRAY(chunks[number % 2], ROWS);
        status = plica_stream_wait(stream);
        status = status ? status : plica_stream_submit(stream, &chunk, 1, results, 2);
    }
    status = status ? status : plica_stream_wait(stream);
    return status ? status : plica_stream_finish(stream, &chunk, 1, results, 2);
}

int main(void) {
    plica_program *program = NULL;
    plica_stream *stream = NULL;
    double mean, peak;
    bool failed = plica_compile(NULL, SOURCE, &program) ||
                  plica_stream_open(plica_find(program, "watch"), (plica_part[]){PLICA_BLOCK},
                                    (plica_part[]){PLICA_WHOLE, PLICA_WHOLE}, &stream) ||
                  watch(stream, &mean, &peak);
    if (failed)
        fprintf(stderr, "%s\n", plica_last_error());
    else
        printf("mean %g, highest running total %.0f\n", mean, peak);
    plica_stream_close(stream);
    plica_program_free(program);
    return failed;
}
