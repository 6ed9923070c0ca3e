"""Linear algebra, dense and sparse."""

import numpy as np
from numba import prange
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Kernel


def eliminate(rng: Generator) -> Kernel:
    def loops(start: Array) -> Array:
        a, n = start.copy(), len(start)
        for k in range(n - 1):
            pivot = k
            for i in range(k, n):
                if abs(a[i, k]) > abs(a[pivot, k]):
                    pivot = i
            for j in range(n):
                a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
            upper = a[k, k:]
            for i in prange(k + 1, n):
                factor, row = a[i, k] / a[k, k], a[i, k:]
                for j in range(n - k):
                    row[j] -= factor * upper[j]
        return a

    return (rng.random((400, 400)),), None, loops


def orthonormalise(rng: Generator) -> Kernel:
    def loops(start: Array) -> Array:
        q = start.copy()
        m, n = q.shape
        for k in range(m):
            unit, squares = q[k], 0.0
            for j in range(n):
                squares += unit[j] * unit[j]
            length = np.sqrt(squares)
            for j in range(n):
                unit[j] /= length
            for i in prange(k + 1, m):
                row, overlap = q[i], 0.0
                for j in range(n):
                    overlap += row[j] * unit[j]
                for j in range(n):
                    row[j] -= overlap * unit[j]
        return q

    return (rng.random((200, 600)),), None, loops


def sparse_rows(rng: Generator) -> Kernel:
    def loops(ends: Array, columns: Array, values: Array, x: Array) -> Array:
        y = np.empty(len(x))
        for i in prange(len(x)):
            total = 0.0
            for at in range(ends[i], ends[i + 1]):
                total += values[at] * x[columns[at]]
            y[i] = total
        return y

    n = 100_000
    ends = np.concatenate([[0], np.cumsum(rng.integers(1, 30, n))])
    return (ends, rng.integers(0, n, ends[-1]), rng.random(ends[-1]), rng.random(n)), None, loops


KERNELS = [eliminate, orthonormalise, sparse_rows]
