"""Dense products, and a convolution of images that are laid out as [batch, row, column, channel]."""

import numpy as np
from numba import prange
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Arrays, Kernel


def gemm(rng: Generator) -> Kernel:
    def numpy(alpha: float, beta: float, c: Array, a: Array, b: Array) -> Array:
        return alpha * (a @ b) + beta * c

    return (1.5, 0.5, rng.random((1000, 1100)), rng.random((1000, 1200)), rng.random((1200, 1100))), numpy, None


def atax(rng: Generator) -> Kernel:
    def numpy(a: Array, x: Array) -> Array:
        return a.T @ (a @ x)

    return (rng.random((4000, 5000)), rng.random(5000)), numpy, None


def gemver(rng: Generator) -> Kernel:
    def numpy(
        alpha: float,
        beta: float,
        a: Array,
        u1: Array,
        v1: Array,
        u2: Array,
        v2: Array,
        w: Array,
        x: Array,
        y: Array,
        z: Array,
    ) -> Arrays:
        a = a + np.column_stack([u1, u2]) @ np.vstack([v1, v2])
        x = x + beta * (a.T @ y) + z
        return a, w + alpha * (a @ x), x

    def loops(
        alpha: float,
        beta: float,
        a: Array,
        u1: Array,
        v1: Array,
        u2: Array,
        v2: Array,
        w: Array,
        x: Array,
        y: Array,
        z: Array,
    ) -> Arrays:
        n, b, x, w = len(a), np.empty_like(a), x + z, w.copy()
        for i in range(n):
            for j in range(n):
                b[i, j] = a[i, j] + u1[i] * v1[j] + u2[i] * v2[j]
                x[j] += beta * y[i] * b[i, j]
        for i in prange(n):
            total = 0.0
            for j in range(n):
                total += b[i, j] * x[j]
            w[i] += alpha * total
        return b, w, x

    return (1.5, 0.5, rng.random((1900, 1900)), *rng.random((8, 1900))), numpy, loops


def gram_by_rows(z: Array) -> Array:
    """The product of a matrix's transpose with itself, one row of the upper triangle at a time."""
    gram = np.empty((z.shape[1], z.shape[1]))
    for i, column in enumerate(z.T):
        gram[i, i:] = gram[i:, i] = column @ z[:, i:]
    return gram


def covariance(rng: Generator) -> Kernel:
    def numpy(data: Array) -> Array:
        return gram_by_rows(data - data.mean(0)) / (len(data) - 1)

    return (rng.random((600, 500)),), numpy, None


def signed32(rng: Generator, *shape: int) -> Array:
    return rng.standard_normal(shape, dtype=np.float32)


def weights32(rng: Generator, *shape: int) -> Array:
    return signed32(rng, *shape) / np.float32(np.sqrt(np.prod(shape[:-1])))


def convolve(x: Array, weights: Array) -> Array:
    return np.tensordot(sliding_window_view(x, weights.shape[:2], axis=(1, 2)), weights, ([4, 5, 3], [0, 1, 2]))


def convolve_loops(x: Array, weights: Array, bias: Array) -> Array:
    k, _, inputs, outputs = weights.shape
    y = np.empty((x.shape[0], x.shape[1] - k + 1, x.shape[2] - k + 1, outputs), x.dtype)
    for b in prange(y.shape[0]):
        for i in range(y.shape[1]):
            for j in range(y.shape[2]):
                for o in range(outputs):
                    total = bias[o]
                    for di in range(k):
                        for dj in range(k):
                            for c in range(inputs):
                                total += x[b, i + di, j + dj, c] * weights[di, dj, c, o]
                    y[b, i, j, o] = total
    return y


def conv2d_bias(rng: Generator) -> Kernel:
    def numpy(x: Array, weights: Array, bias: Array) -> Array:
        return convolve(x, weights) + bias

    return (signed32(rng, 8, 64, 64, 3), weights32(rng, 5, 5, 3, 8), signed32(rng, 8)), numpy, convolve_loops


KERNELS = [gemm, atax, gemver, covariance, conv2d_bias]
