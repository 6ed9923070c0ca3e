"""Maps and reductions."""

from itertools import pairwise

import numpy as np
from numba import prange
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Kernel


def arc_distance(rng: Generator) -> Kernel:
    def numpy(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
        h = np.square(np.sin(0.5 * (lat2 - lat1))) + np.cos(lat1) * np.cos(lat2) * np.square(
            np.sin(0.5 * (lon2 - lon1))
        )
        return 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))

    def loops(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
        angle = np.empty_like(lat1)
        for i in prange(len(angle)):
            s, t = np.sin(0.5 * (lat2[i] - lat1[i])), np.sin(0.5 * (lon2[i] - lon1[i]))
            h = s * s + np.cos(lat1[i]) * np.cos(lat2[i]) * t * t
            angle[i] = 2 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))
        return angle

    return tuple(rng.random((4, 500_000))), numpy, loops


def azimint_naive(rng: Generator) -> Kernel:
    def numpy(data: Array, radius: Array, bins: int) -> Array:
        edges = radius.max() * np.arange(bins + 1) / bins
        return np.array([data[(radius >= lo) & (radius < hi)].mean() for lo, hi in pairwise(edges)])

    def loops(data: Array, radius: Array, bins: int) -> Array:
        edges, means = radius.max() * np.arange(bins + 1) / bins, np.empty(bins)
        edges[bins] = radius.max()
        for k in prange(bins):
            lo, hi, total, count = edges[k], edges[k + 1], 0.0, 0
            for i in range(len(data)):
                inside = (radius[i] >= lo) & (radius[i] < hi)
                total += data[i] * inside
                count += inside
            means[k] = total / count
        return means

    return (*rng.random((2, 400_000)), 256), numpy, loops


KERNELS = [arc_distance, azimint_naive]
