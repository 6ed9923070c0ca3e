"""Cells and points in space."""

import numpy as np
from numba import prange
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Kernel, compiled


def life(rng: Generator) -> Kernel:
    def loops(start: Array, steps: int) -> Array:
        cells, spare = start.copy(), start.copy()
        h, w = cells.shape
        for _ in range(steps):
            for i in prange(h):
                up, row, down, out = cells[(i + h - 1) % h], cells[i], cells[(i + 1) % h], spare[i]
                for j in range(w - 2):
                    near = np.uint8(
                        up[j] + up[j + 1] + up[j + 2] + row[j] + row[j + 2] + down[j] + down[j + 1] + down[j + 2]
                    )
                    out[j + 1] = (near == 3) | ((near == 2) & (row[j + 1] == 1))
                for j in (0, w - 1):
                    left, right = (j + w - 1) % w, (j + 1) % w
                    wrapped = up[left] + up[j] + up[right] + row[left] + row[right] + down[left] + down[j] + down[right]
                    out[j] = (wrapped == 3) | ((wrapped == 2) & (row[j] == 1))
            cells, spare = spare, cells
        return cells

    return (rng.integers(0, 2, (700, 900)).astype(np.uint8), 20), None, loops


def nearest_site(rng: Generator) -> Kernel:
    def loops(points: Array, sites: Array) -> Array:
        nearest = np.empty(len(points), np.int64)
        for i in prange(len(points)):
            least, at = 1e300, 0
            for j in range(len(sites)):
                squares = 0.0
                for k in range(points.shape[1]):
                    squares += (points[i, k] - sites[j, k]) ** 2
                if squares < least:
                    least, at = squares, j
            nearest[i] = at
        return nearest

    return (rng.random((20_000, 5)), rng.random((100, 5))), None, loops


@compiled
def lorenz(x: float, y: float, z: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def ensemble(rng: Generator) -> Kernel:
    def loops(starts: Array, steps: int) -> Array:
        ends, dt = np.empty_like(starts), 0.001
        for i in prange(len(starts)):
            x, y, z = starts[i, 0], starts[i, 1], starts[i, 2]
            for _ in range(steps):
                k1 = lorenz(x, y, z)
                k2 = lorenz(x + 0.5 * dt * k1[0], y + 0.5 * dt * k1[1], z + 0.5 * dt * k1[2])
                k3 = lorenz(x + 0.5 * dt * k2[0], y + 0.5 * dt * k2[1], z + 0.5 * dt * k2[2])
                k4 = lorenz(x + dt * k3[0], y + dt * k3[1], z + dt * k3[2])
                x += dt / 6 * (k1[0] + 2 * k2[0] + 2 * k3[0] + k4[0])
                y += dt / 6 * (k1[1] + 2 * k2[1] + 2 * k3[1] + k4[1])
                z += dt / 6 * (k1[2] + 2 * k2[2] + 2 * k3[2] + k4[2])
            ends[i, 0], ends[i, 1], ends[i, 2] = x, y, z
        return ends

    return (rng.random((5000, 3)), 100), None, loops


KERNELS = [life, nearest_site, ensemble]
