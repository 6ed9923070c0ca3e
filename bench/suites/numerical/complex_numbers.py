"""Kernels on complex numbers, which Plica holds as pairs."""

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Arrays, Kernel, compiled


def complexes(rng: Generator, *shape: int) -> Array:
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def plane(x0: float, x1: float, y0: float, y1: float, w: int, h: int) -> Array:
    return np.linspace(x0, x1, w).reshape(1, w) + 1j * np.linspace(y0, y1, h).reshape(h, 1)


plane_compiled = compiled(plane)


def mandelbrot2(rng: Generator) -> Kernel:
    def numpy(x0: float, x1: float, y0: float, y1: float, w: int, h: int, limit: int, horizon: float) -> Arrays:
        c = plane(x0, x1, y0, y1, w, h).ravel()
        at, z, escaped, when = np.arange(h * w), np.zeros_like(c), np.zeros_like(c), np.zeros(h * w, np.int64)
        for step in range(1, limit + 1):
            z = z * z + c
            gone = np.abs(z) > horizon
            escaped[at[gone]], when[at[gone]] = z[gone], step
            at, c, z = at[~gone], c[~gone], z[~gone]
        return escaped.reshape(h, w), when.reshape(h, w)

    def loops(x0: float, x1: float, y0: float, y1: float, w: int, h: int, limit: int, horizon: float) -> Arrays:
        c = plane_compiled(x0, x1, y0, y1, w, h).ravel()
        at, z, escaped, when = np.arange(h * w), np.zeros_like(c), np.zeros_like(c), np.zeros(h * w, np.int64)
        active = h * w
        for step in range(1, limit + 1):
            kept = 0
            for i in range(active):
                value = z[i] * z[i] + c[i]
                if abs(value) > horizon:
                    escaped[at[i]], when[at[i]] = value, step
                else:
                    at[kept], c[kept], z[kept] = at[i], c[i], value
                    kept += 1
            active = kept
        return escaped.reshape(h, w), when.reshape(h, w)

    return (-1.9, 0.6, -1.1, 1.1, 500, 500, 50, 2.0), numpy, loops


def contour_integral(rng: Generator) -> Kernel:
    def numpy(blocks: Array, points: Array, y: Array) -> Arrays:
        powers = (len(blocks) - 1) / 2 - np.arange(len(blocks))
        moments = np.zeros((2, *y.shape), complex)
        for z in points:
            x = np.linalg.solve(np.tensordot(z**powers, blocks, 1), y if abs(z) >= 1 else -y)
            moments[0] += x
            moments[1] += z * x
        return tuple(moments)

    return (complexes(rng, 3, 50, 50), complexes(rng, 32), complexes(rng, 50, 150)), numpy, None


def self_energies(rng: Generator) -> Kernel:
    """sigma[k, e, a] sums g[k, e - w, neighbour[a, b]] @ dh[a, b, i] @ dh[a, b, j] * d[q, w, a, b, i, j]."""

    def numpy(neighbour: Array, dh: Array, g: Array, d: Array) -> Array:
        sigma = np.zeros_like(g)
        for q, w, i, j in np.ndindex(*d.shape[:2], *d.shape[4:]):
            terms = g[:, : g.shape[1] - w, neighbour] @ dh[:, :, i] @ (dh[:, :, j] * d[q, w, :, :, i, j, None, None])
            sigma[:, w:] += terms.sum(3)
        return sigma

    def loops(neighbour: Array, dh: Array, g: Array, d: Array) -> Array:
        sigma, size = np.zeros_like(g), g.shape[-1]
        left = np.empty((size, size), g.dtype)
        for k, e in np.ndindex(g.shape[:2]):
            for q, w, a, b, i, j in np.ndindex(d.shape):
                if w <= e:
                    left[:] = 0
                    for r, s, t in np.ndindex(size, size, size):
                        left[r, t] += g[k, e - w, neighbour[a, b], r, s] * dh[a, b, i, s, t]
                    for r, s, t in np.ndindex(size, size, size):
                        sigma[k, e, a, r, t] += left[r, s] * dh[a, b, j, s, t] * d[q, w, a, b, i, j]
        return sigma

    neighbour = rng.integers(0, 10, (10, 3), dtype=np.int32)
    return (
        (neighbour, complexes(rng, 10, 3, 2, 4, 4), complexes(rng, 3, 5, 10, 4, 4), complexes(rng, 3, 2, 10, 3, 2, 2)),
        numpy,
        loops,
    )


KERNELS = [mandelbrot2, contour_integral, self_energies]
