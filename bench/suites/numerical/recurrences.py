"""Recurrences along one axis, and dynamic programming."""

import numpy as np
from numba import prange
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Kernel


def floyd_warshall(rng: Generator) -> Kernel:
    def numpy(path: Array) -> Array:
        path = path.copy()
        for via in range(len(path)):
            np.minimum(path, path[:, via, None] + path[via], out=path)
        return path

    def loops(path: Array) -> Array:
        path = path.copy()
        for via in range(len(path)):
            onward = path[via].copy()
            for i in prange(len(path)):
                row, there = path[i], path[i, via]
                for j in range(len(row)):
                    row[j] = min(row[j], np.int32(there + onward[j]))
        return path

    return (rng.integers(1, 1000, (400, 400), dtype=np.int32),), numpy, loops


def adi(rng: Generator) -> Kernel:
    """Each half step is explicit along the rows and implicit down the columns, and transposes. The ends stay at 1."""

    def numpy(steps: int, u: Array) -> Array:
        n = len(u)
        r, grids = n * n / steps, [u.copy(), np.zeros_like(u)]
        for half in range(2 * steps):
            old, implicit, explicit = (grids[0], r, r / 2) if half % 2 == 0 else (grids[1], r / 2, r)
            right = explicit * (old[:, :-2] + old[:, 2:]) + (1 - 2 * explicit) * old[:, 1:-1]
            gain, x = np.zeros(n), np.ones((n, n - 2))
            for j in range(1, n - 1):
                pivot = 1 + r - implicit * gain[j - 1]
                gain[j], x[j] = implicit / pivot, (right[j] + implicit * x[j - 1]) / pivot
            for j in range(n - 2, 0, -1):
                x[j] += gain[j] * x[j + 1]
            grids[1 - half % 2][1:-1] = x.T
        return grids[0]

    def loops(steps: int, u: Array) -> Array:
        n = len(u)
        r, old, new, gain, x = n * n / steps, u.copy(), np.zeros_like(u), np.zeros((n, n)), np.ones((n, n))
        for half in range(2 * steps):
            implicit, explicit = (r, r / 2) if half % 2 == 0 else (r / 2, r)
            for j in range(1, n - 1):
                for i in range(n - 2):
                    right = explicit * (old[j, i] + old[j, i + 2]) + (1 - 2 * explicit) * old[j, i + 1]
                    pivot = 1 + r - implicit * gain[j - 1, i]
                    gain[j, i], x[j, i] = implicit / pivot, (right + implicit * x[j - 1, i]) / pivot
            for j in range(n - 2, 0, -1):
                for i in range(n - 2):
                    x[j, i] += gain[j, i] * x[j + 1, i]
            for i in range(n - 2):
                for j in range(n):
                    new[i + 1, j] = x[j, i]
            old, new = new, old
        return old

    return (20, rng.random((200, 200))), numpy, loops


def vadv(rng: Generator) -> Kernel:
    """Implicit vertical advection: the Thomas algorithm in each column."""

    def numpy(tendency: Array, u: Array, wind: Array, position: Array, forcing: Array, rate: float) -> Array:
        face = 0.125 * (wind[1:, :, 1:] + wind[:-1, :, 1:])
        sub, sup, right = np.zeros_like(u), np.zeros_like(u), rate * position + forcing + tendency
        sub[..., 1:], sup[..., :-1], flux = -face, face, face * np.diff(u)
        right[..., 1:] -= flux
        right[..., :-1] -= flux
        diagonal = rate - sub - sup
        for k in range(u.shape[2]):  # At k = 0, sub is zero.
            pivot = diagonal[..., k] - sub[..., k] * sup[..., k - 1]
            sup[..., k] /= pivot
            right[..., k] = (right[..., k] - sub[..., k] * right[..., k - 1]) / pivot
        for k in reversed(range(u.shape[2] - 1)):
            right[..., k] -= sup[..., k] * right[..., k + 1]
        return rate * (right - position)

    def loops(tendency: Array, u: Array, wind: Array, position: Array, forcing: Array, rate: float) -> Array:
        x, y, z = u.shape
        result = np.empty_like(u)
        for i in prange(x):
            gain, right = np.empty(z), np.empty(z)
            for j in range(y):
                below = inflow = g = d = 0.0
                for k in range(z):
                    above = 0.125 * (wind[i, j, k + 1] + wind[i + 1, j, k + 1]) if k + 1 < z else 0.0
                    outflow = above * (u[i, j, k + 1] - u[i, j, k]) if k + 1 < z else 0.0
                    scale = 1 / (rate + below - above + below * g)
                    d = (
                        rate * position[i, j, k] + forcing[i, j, k] + tendency[i, j, k] - inflow - outflow + below * d
                    ) * scale
                    g = above * scale
                    gain[k], right[k], below, inflow = g, d, above, outflow
                solved = 0.0
                for k in range(z - 1, -1, -1):
                    solved = right[k] - gain[k] * solved
                    result[i, j, k] = rate * (solved - position[i, j, k])
        return result

    tendency, u, position, forcing = rng.random((4, 112, 112, 80))
    return (tendency, u, rng.random((113, 112, 80)), position, forcing, 1.0), numpy, loops


KERNELS = [floyd_warshall, adi, vadv]
