"""Stencils on grids of two and three dimensions."""

import numpy as np
from numba import prange
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Arrays, Kernel, Peer, compiled


def alternate(sweep: Peer) -> Peer:
    """The NumPy peer that sweeps the inside of two grids from each other in turn."""

    def numpy(steps: int, a: Array, b: Array) -> Arrays:
        a, b, inside = a.copy(), b.copy(), (slice(1, -1),) * a.ndim
        for _ in range(2 * (steps - 1)):
            b[inside] = sweep(a)
            a, b = b, a
        return a, b

    return numpy


def neighbours(a: Array) -> Arrays:
    """The inside of a grid, and the sum of each such cell's nearest neighbours."""
    inside = (slice(1, -1),) * a.ndim
    shifted = [a[(*inside[:k], side, *inside[k + 1 :])] for k in range(a.ndim) for side in (slice(2, None), slice(-2))]
    total = shifted[0] + shifted[1]
    for more in shifted[2:]:
        total += more
    return a[inside], total


def jacobi_2d(rng: Generator) -> Kernel:
    def loops(steps: int, a: Array, b: Array) -> Arrays:
        a, b, inner = a.copy(), b.copy(), len(a) - 2
        for _ in range(2 * (steps - 1)):
            for i in prange(inner):
                for j in range(inner):
                    b[i + 1, j + 1] = 0.2 * (
                        a[i + 1, j] + a[i + 1, j + 1] + a[i + 1, j + 2] + a[i, j + 1] + a[i + 2, j + 1]
                    )
            a, b = b, a
        return a, b

    return (80, *rng.random((2, 350, 350))), alternate(lambda a: 0.2 * np.add(*neighbours(a))), loops


def fdtd_2d(rng: Generator) -> Kernel:
    def numpy(ex: Array, ey: Array, hz: Array, source: Array) -> Arrays:
        ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
        for drive in source:
            ey[0] = drive
            ey[1:] -= 0.5 * np.diff(hz, axis=0)
            ex[:, 1:] -= 0.5 * np.diff(hz, axis=1)
            hz[:-1, :-1] -= 0.7 * (np.diff(ex[:-1], axis=1) + np.diff(ey[:, :-1], axis=0))
        return ex, ey, hz

    def loops(ex: Array, ey: Array, hz: Array, source: Array) -> Arrays:
        ex, ey, hz = ex.copy(), ey.copy(), hz.copy()
        h, w = hz.shape
        for t in range(len(source)):
            for i in prange(h):
                for j in range(w):
                    ey[i, j] = ey[i, j] - 0.5 * (hz[i, j] - hz[i - 1, j]) if i > 0 else source[t]
                for j in range(w - 1):
                    ex[i, j + 1] -= 0.5 * (hz[i, j + 1] - hz[i, j])
            for i in prange(h - 1):
                for j in range(w - 1):
                    hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
        return ex, ey, hz

    return (*rng.random((3, 400, 450)), rng.random(60)), numpy, loops


def seidel_2d(rng: Generator) -> Kernel:
    def loops(steps: int, a: Array) -> Array:
        a = a.copy()
        for _ in range(steps - 1):
            for i in range(1, len(a) - 1):
                up, row, down = a[i - 1], a[i], a[i + 1]
                for j in range(len(a) - 2):
                    others = (
                        up[j] + up[j + 1] + up[j + 2] + down[j] + down[j + 1] + down[j + 2] + row[j + 1] + row[j + 2]
                    )
                    row[j + 1] = (others + row[j]) / 9
        return a

    return (15, rng.random((100, 100))), loops, loops


@compiled
def limited(flux: float, slope: float) -> float:
    return 0.0 if flux * slope > 0 else flux


def hdiff(rng: Generator) -> Kernel:
    def numpy(field: Array, coeff: Array) -> Array:
        centre = field[1:-1, 1:-1]
        lap = 4 * centre - (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2])
        divergence = 0
        for axis, part in enumerate([np.s_[:, 1:-1], np.s_[1:-1]]):
            flux = np.diff(lap[part], axis=axis)
            flux *= flux * np.diff(centre[part], axis=axis) <= 0
            divergence += np.diff(flux, axis=axis)
        return centre[1:-1, 1:-1] - coeff * divergence

    def loops(field: Array, coeff: Array) -> Array:
        x, y, z = coeff.shape
        lap, result = np.empty((x + 2, y + 2, z)), np.empty_like(coeff)
        for i in prange(x + 2):
            for j in range(y + 2):
                for k in range(z):
                    around = field[i + 2, j + 1, k] + field[i, j + 1, k] + field[i + 1, j + 2, k] + field[i + 1, j, k]
                    lap[i, j, k] = 4 * field[i + 1, j + 1, k] - around
        for i in prange(x):
            for j in range(y):
                for k in range(z):
                    here, curve = field[i + 2, j + 2, k], lap[i + 1, j + 1, k]
                    outflow = (
                        limited(lap[i + 2, j + 1, k] - curve, field[i + 3, j + 2, k] - here)
                        + limited(lap[i, j + 1, k] - curve, field[i + 1, j + 2, k] - here)
                        + limited(lap[i + 1, j + 2, k] - curve, field[i + 2, j + 3, k] - here)
                        + limited(lap[i + 1, j, k] - curve, field[i + 2, j + 1, k] - here)
                    )
                    result[i, j, k] = here - coeff[i, j, k] * outflow
        return result

    return (rng.random((132, 132, 160)), rng.random((128, 128, 160))), numpy, loops


KERNELS = [jacobi_2d, fdtd_2d, seidel_2d, hdiff]
