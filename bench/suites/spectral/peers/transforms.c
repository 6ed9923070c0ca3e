// FFTW's measured plans for `batch` packed transforms of these sizes.
#include <fftw3.h>
#include <stddef.h>

static int volume(long rank, const int *sizes) {
    return rank ? sizes[0] * volume(rank - 1, sizes + 1) : 1;
}

fftw_plan plan_double(long threads, long rank, const int *sizes, long batch, fftw_complex *in, fftw_complex *out) {
    int n = volume(rank, sizes);
    fftw_init_threads();
    fftw_plan_with_nthreads((int)threads);
    return fftw_plan_many_dft((int)rank, sizes, (int)batch, in, NULL, 1, n, out, NULL, 1, n, FFTW_FORWARD,
                              FFTW_MEASURE);
}

fftwf_plan plan_single(long threads, long rank, const int *sizes, long batch, fftwf_complex *in, fftwf_complex *out) {
    int n = volume(rank, sizes);
    fftwf_init_threads();
    fftwf_plan_with_nthreads((int)threads);
    return fftwf_plan_many_dft((int)rank, sizes, (int)batch, in, NULL, 1, n, out, NULL, 1, n, FFTW_FORWARD,
                               FFTW_MEASURE);
}

// For rank 1.
fftw_plan plan_real(long threads, long rank, const int *sizes, long batch, double *in, fftw_complex *out) {
    int n = volume(rank, sizes);
    fftw_init_threads();
    fftw_plan_with_nthreads((int)threads);
    return fftw_plan_many_dft_r2c((int)rank, sizes, (int)batch, in, NULL, 1, n, out, NULL, 1, n / 2 + 1, FFTW_MEASURE);
}
