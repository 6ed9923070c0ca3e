// Plica beside CUB, on arrays that are on the device already. Both are timed from the host, up to the end of their
// work, by the median of several calls. CUB gets its temporary storage beforehand and leaves its scalars on the device.
#include <plica.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cub/cub.cuh>
#include <functional>
#include <string>
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/tabulate.h>
#include <vector>

template <class Element> using Vector = thrust::device_vector<Element>;
using Peer = std::function<cudaError_t(void *storage, size_t &bytes)>;

enum { SKIPPED = 77 }; // an exit status

static plica_context *context;

static void require(bool holds, const char *problem) {
    if (!holds) {
        fprintf(stderr, "%s\n", problem);
        exit(EXIT_FAILURE);
    }
}

template <class Element> static Element *raw(Vector<Element> &vector) {
    return thrust::raw_pointer_cast(vector.data());
}

template <class Element> static plica_array view(Vector<Element> &vector) {
    plica_array array = PLICA_ARRAY(raw(vector), vector.size());
    array.flags = PLICA_ON_DEVICE;
    return array;
}

// ---- Inputs and checks ----

struct Bits {
    uint64_t seed;
    __device__ uint32_t operator()(uint64_t position) const {
        uint64_t word = (position + (seed << 40)) * 0x9e3779b97f4a7c15;
        word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
        return ((word ^ word >> 27) * 0x94d049bb133111eb) >> 32;
    }
};

template <class Element, class Make> static Vector<Element> made(size_t count, Make make) {
    Vector<Element> vector(count);
    thrust::tabulate(vector.begin(), vector.end(), make);
    return vector;
}

static Vector<float> uniform(size_t count, uint64_t seed = 0) {
    return made<float>(count, [=] __device__(uint64_t at) { return (Bits{seed}(at) >> 8) * 0x1p-24F; });
}

template <class Ours, class Theirs> static void agree(const Vector<Ours> &ours, const Vector<Theirs> &theirs) {
    require(thrust::equal(ours.begin(), ours.end(), theirs.begin()), "Plica and CUB disagree");
}

// ---- Timing ----

static double microseconds(const std::function<void()> &work) {
    std::vector<double> times;
    for (int run = 0; run < 25; run++) {
        auto start = std::chrono::steady_clock::now();
        work();
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

static double time_peer(const Peer &peer) {
    size_t bytes = 0;
    require(peer(nullptr, bytes) == cudaSuccess, "CUB failed");
    Vector<char> storage(bytes + 1);
    return microseconds([&] { require(!peer(raw(storage), bytes) && !cudaStreamSynchronize(nullptr), "CUB failed"); });
}

static std::vector<plica_array> race(const char *name, const char *source, std::vector<plica_array> args,
                                     std::vector<plica_array> results, const Peer &peer) {
    plica_program *program;
    require(!plica_compile(context, source, &program), plica_last_error());
    double theirs = time_peer(peer), ours = microseconds([&] {
                                         require(!plica_call(plica_function_at(program, 0), args.data(), args.size(),
                                                             results.data(), results.size()),
                                                 plica_last_error());
                                     });
    printf("%-12s %10lld %10.1f %10.1f %8.2f\n", name, (long long)args[0].shape[0], ours, theirs, theirs / ours);
    plica_program_free(program);
    return results;
}

// ---- The workloads ----

static void map(size_t n) {
    Vector<float> x = uniform(n), ours(n), theirs(n);
    race("map", "export fn f(x: f32[n]) -> f32[n] { x + 1 }", {view(x)}, {view(ours)}, [&](void *, size_t &) {
        return cudaMemcpyAsync(raw(theirs), raw(x), n * sizeof(float), cudaMemcpyDeviceToDevice);
    });
    thrust::transform(x.begin(), x.end(), theirs.begin(), [] __device__(float value) { return value + 1; });
    agree(ours, theirs);
}

static void sum(size_t n) {
    Vector<float> x = uniform(n), theirs(1);
    float ours;
    race("sum", "export fn f(x: f32[n]) -> f32 { sum(x) }", {view(x)}, {PLICA_SCALAR(&ours)},
         [&](void *storage, size_t &bytes) {
             return cub::DeviceReduce::Sum(storage, bytes, raw(x), raw(theirs), (int)n);
         });
    require(std::fabs(ours / theirs[0] - 1) < 1e-5, "Plica and CUB disagree");
}

static void cumsum(size_t n) {
    Vector<int> x = made<int>(n, [] __device__(uint64_t at) { return (int)(Bits{}(at) % 10); }), ours(n), theirs(n);
    race("cumsum", "export fn f(x: i32[n]) -> i32[n] { scan(x, +) }", {view(x)}, {view(ours)},
         [&](void *storage, size_t &bytes) {
             return cub::DeviceScan::InclusiveSum(storage, bytes, raw(x), raw(theirs), (int)n);
         });
    agree(ours, theirs);
}

// Plica's never falls at an element that is not negative, which CUB's may.
static void float_cumsum(size_t n) {
    Vector<float> x = uniform(n), ours(n), theirs(n);
    race("float_cumsum", "export fn f(x: f32[n]) -> f32[n] { cumsum(x) }", {view(x)}, {view(ours)},
         [&](void *storage, size_t &bytes) {
             return cub::DeviceScan::InclusiveSum(storage, bytes, raw(x), raw(theirs), (int)n);
         });
    require(thrust::equal(ours.begin(), ours.end(), theirs.begin(),
                          [] __device__(float own, float other) { return fabsf(own - other) <= 1e-3F * own; }),
            "Plica and CUB disagree");
}

struct Compose {
    __device__ float2 operator()(float2 first, float2 second) const {
        return {first.x * second.x, first.y * second.x + second.y};
    }
};

// CUB gets the pairs side by side, as it likes them.
static void recurrence(size_t elements) {
    size_t n = elements / 2;
    Vector<float> a = uniform(n), b = uniform(n, 1), products(n), ours(n);
    Vector<float2> theirs(n),
        pairs = made<float2>(n, [a = raw(a), b = raw(b)] __device__(uint64_t at) { return float2{a[at], b[at]}; });
    race("recurrence",
         "export fn f(a: f32[n], b: f32[n]) -> (f32, f32)[n] { scan(zip(a, b), |(a1, b1), (a2, b2)| (a1 * a2, b1 * a2 "
         "+ b2)) }",
         {view(a), view(b)}, {view(products), view(ours)}, [&](void *storage, size_t &bytes) {
             return cub::DeviceScan::InclusiveScan(storage, bytes, raw(pairs), raw(theirs), Compose{}, (int)n);
         });
    require(thrust::equal(ours.begin(), ours.end(), theirs.begin(),
                          [] __device__(float own, float2 other) { return fabsf(own - other.y) < 1e-4F; }),
            "Plica and CUB disagree");
}

struct AboveHalf {
    __device__ bool operator()(float value) const {
        return value > 0.5F;
    }
};

static void filter(size_t n) {
    Vector<float> x = uniform(n), ours(n), theirs(n);
    Vector<int> kept(1);
    auto results =
        race("filter", "export fn f(x: f32[n]) -> f32[_] { filter(x, |v| v > 0.5) }", {view(x)}, {view(ours)},
             [&](void *storage, size_t &bytes) {
                 return cub::DeviceSelect::If(storage, bytes, raw(x), raw(theirs), raw(kept), (int)n, AboveHalf{});
             });
    require(results[0].shape[0] == kept[0], "Plica and CUB disagree");
    agree(ours, theirs);
}

static void histogram(size_t n) {
    Vector<float> x = uniform(n);
    Vector<int64_t> ours(256);
    Vector<int> theirs(256);
    race("histogram", "export fn f(x: f32[n]) -> i64[256] { bincount(i32(x * 256), 256) }", {view(x)}, {view(ours)},
         [&](void *storage, size_t &bytes) {
             return cub::DeviceHistogram::HistogramEven(storage, bytes, raw(x), raw(theirs), 257, 0.0F, 1.0F, (int)n);
         });
    agree(ours, theirs);
}

static void sort(size_t n) {
    Vector<uint32_t> x = made<uint32_t>(n, Bits{}), ours(n), theirs(n);
    race("sort", "export fn f(x: u32[n]) -> u32[n] { sort(x) }", {view(x)}, {view(ours)},
         [&](void *storage, size_t &bytes) {
             return cub::DeviceRadixSort::SortKeys(storage, bytes, raw(x), raw(theirs), (int)n);
         });
    agree(ours, theirs);
}

// Any arguments name the workloads to run.
int main(int argc, char **argv) {
    static const std::pair<std::string, void (*)(size_t)> workloads[] = {{"map", map},
                                                                         {"sum", sum},
                                                                         {"cumsum", cumsum},
                                                                         {"float_cumsum", float_cumsum},
                                                                         {"recurrence", recurrence},
                                                                         {"filter", filter},
                                                                         {"histogram", histogram},
                                                                         {"sort", sort}};
    plica_options options = {};
    options.device = "cuda";
    if (plica_context_create(&options, &context))
        return printf("SKIPPED: %s\n", plica_last_error()), SKIPPED;
    cudaDeviceProp card;
    require(!cudaGetDeviceProperties(&card, 0), "cannot name the card");
    printf("%s\n%-12s %10s %10s %10s %8s\n", card.name, "", "elements", "Plica, us", "CUB, us", "speed");
    for (int exponent : {20, 28})
        for (const auto &[name, workload] : workloads)
            if (argc == 1 || std::count(argv + 1, argv + argc, name))
                workload(size_t{1} << exponent);
    plica_context_free(context);
}
