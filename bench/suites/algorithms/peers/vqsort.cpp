// Highway's vqsort on two threads: they part the values at a sample's median, and each sorts one side.
#define HWY_COMPILE_ONLY_STATIC
#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T> void sort_alone(T *x, long n) {
    thread_local const hwy::Sorter sorter;
    sorter(x, n, hwy::SortAscending());
}

template <typename T> T sampled_median(const T *x, long n) {
    std::array<T, 1023> sample;
    for (size_t i = 0; i < sample.size(); i++)
        sample[i] = x[i * n / sample.size()];
    sort_alone(sample.data(), sample.size());
    return sample[sample.size() / 2];
}

// Writes the values below `pivot` from `low` up, and the others from `high` down. `n` is whole vectors.
template <typename T> T *part(const T *x, long n, T pivot, T *low, T *high) {
    const hn::ScalableTag<T> d;
    for (long i = 0; i < n; i += hn::Lanes(d)) {
        auto values = hn::LoadU(d, x + i);
        auto below = hn::Lt(values, hn::Set(d, pivot));
        size_t count = hn::CountTrue(d, below);
        high -= hn::Lanes(d) - count;
        hn::CompressBlendedStore(values, hn::Not(below), d, high);
        hn::CompressBlendedStore(values, below, d, low);
        low += count;
    }
    return low;
}

// Each thread parts its half where it lies, and the two inner parts are then swapped. Returns where the sides meet.
template <typename T> long sort_in_two(const T *x, long n, T *out) {
    T pivot = sampled_median(x, n);
    long below[2];
#pragma omp parallel num_threads(2)
    {
        long t = omp_get_thread_num(), half = n / 2;
        T *mine = out + t * half;
        below[t] = part(x + t * half, half, pivot, mine, mine + half) - mine;
#pragma omp barrier
        long swapped = std::min(half - below[0], below[1]), cut = below[0] + below[1];
        std::swap_ranges(out + below[0] + swapped * t / 2, out + below[0] + swapped * (t + 1) / 2,
                         out + half + below[1] - swapped + swapped * t / 2);
#pragma omp barrier
        sort_alone(out + t * cut, t ? n - cut : cut);
    }
    return below[0] + below[1];
}

// Moves the distinct values to the front.
long count_runs(double *x, long n, long *counts) {
    long last = 0;
    for (long i = 1; i < n; i++) {
        counts[last] = i;
        last += x[i] != x[i - 1];
        x[last] = x[i];
    }
    counts[last] = n;
    for (long run = last; run > 0; run--)
        counts[run] -= counts[run - 1];
    return n ? last + 1 : 0;
}

} // namespace

extern "C" {

long vqsort_f64(const double *x, long n, double *out) {
    return sort_in_two(x, n, out);
}

long vqsort_u64(const uint64_t *x, long n, uint64_t *out) {
    return sort_in_two(x, n, out);
}

// `counts` has room for n + 1.
long vqsort_unique(const double *x, long n, double *out, long *counts) {
    long cut = sort_in_two(x, n, out), found[2];
#pragma omp parallel for num_threads(2)
    for (long t = 0; t < 2; t++)
        found[t] = count_runs(out + t * cut, t ? n - cut : cut, counts + t * (cut + 1));
    if (found[0] < cut)
        std::memmove(out + found[0], out + cut, found[1] * sizeof *out);
    std::memmove(counts + found[0], counts + cut + 1, found[1] * sizeof *counts);
    return found[0] + found[1];
}
}
