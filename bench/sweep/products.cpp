// Products of vectors and matrices.
#include "bench/sweep/walk.hpp"

extern "C" {
#include "bench/process.h"
}

#include <dlfcn.h>
#include <err.h>
#include <unistd.h>

namespace {

enum { BLAS_SIDE = 512, LOOP_SIDE = 100, ROW_MAJOR = 101, AS_IT_IS = 111 };

const std::string MATMUL = "(a: $T[h, n], b: $T[h, n]) -> $W[h, n] { matmul(a, b) }";

constexpr auto ROW_PRODUCTS = LOOP {
    w.each_row([&, out = w.template answer<Wide<T>>()](int64_t row, int64_t at) {
        Wide<T> total = 0;
        for (int64_t i = 0; i < w.n; i++)
            total += static_cast<Wide<T>>(w.a[at + i * w.step]) * w.b[i * w.step];
        out[row] = total;
    });
};

void multiply_row(const auto &w, const auto *row, const auto *matrix, auto *out) {
    using Total = std::remove_pointer_t<decltype(out)>;
    std::fill_n(out, w.n, 0);
    for (int64_t k = 0; k < w.height; k++)
        w.each_within(k, [&, scale = Total(row[k * w.step])](int64_t i, int64_t at) { out[i] += scale * matrix[at]; });
}

constexpr auto VECTOR_BY_MATRIX = LOOP {
    multiply_row(w, w.b, w.a, w.template answer<Wide<T>>());
};

constexpr auto MATRIX_BY_MATRIX = LOOP {
    for (int64_t row = 0; row < w.height; row++)
        multiply_row(w, w.a + row * w.pitch, w.b, w.template answer<Wide<T>>() + row * w.n);
};

// OpenBLAS gets Plica's thread count, and chooses its own kernels.
void *load_openblas() {
    free_openblas();
    setenv("OPENBLAS_NUM_THREADS", std::to_string(plica_context_threads(nullptr)).c_str(), true);
    void *library = dlopen(OPENBLAS, RTLD_NOW);
    if (!library)
        errx(EXIT_FAILURE, "%s", dlerror());
    warnx("OpenBLAS runs its %s kernels",
          reinterpret_cast<char *(*)()>(dlsym(library, "scipy_openblas_get_corename"))());
    return library;
}

constexpr auto BLAS = LOOP {
    using Multiply = void(int, int, int, int, int, int, T, const T *, int, const T *, int, T, T *, int);
    static void *multiply = dlsym(load_openblas(), sizeof(T) == 4 ? "scipy_cblas_sgemm" : "scipy_cblas_dgemm");
    int n = w.n;
    reinterpret_cast<Multiply *>(multiply)(ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1, w.a, n, w.b, n, 0, w.out, n);
};

// Each type is an operation, and so a process, of its own: OpenBLAS's threads spin on after a call.
template <class T> void add_blas() {
    add_packed(std::string("matmul_openblas_") + plica_type_name(type_of<T>()), ONLY<T>, {SQUARE}, MATMUL, BLAS);
    operations.back().only_size = int64_t{BLAS_SIDE} * BLAS_SIDE;
}

} // namespace

void add_products() {
    add("dot", NUMBERS, {VECTOR}, "(a: $T[n], b: $T[n]) -> $W { dot(a, b) }", ROW_PRODUCTS);
    add("einsum", FLOATS, MATRICES, R"((a: $T[h, n], b: $T[h, n]) -> $T[h] { einsum("ij,j->i", a, b[0]) })",
        ROW_PRODUCTS);
    add("matmul_vector", NUMBERS, MATRICES, "(a: $T[h, n], b: $T[h, n]) -> $W[h] { matmul(a, b[0]) }", ROW_PRODUCTS);
    add("vector_matmul", NUMBERS, {SQUARE}, "(a: $T[h, n], b: $T[h, n]) -> $W[n] { matmul(b[0], a) }",
        VECTOR_BY_MATRIX);
    add("matmul", NUMBERS, {SQUARE}, MATMUL, MATRIX_BY_MATRIX);
    operations.back().only_size = int64_t{LOOP_SIDE} * LOOP_SIDE;
    if (access(OPENBLAS, R_OK) != 0)
        return warnx("OpenBLAS is skipped; `make deps sweep` installs it");
    add_blas<float>();
    add_blas<double>();
}
