"""Linear systems: a million small ones, each size in a row of its own, and single large ones."""

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack

from bench.python.entries import Array, aligned
from bench.suites.algorithms.posing import floats, in_c, sized_rows
from bench.suites.race import Case

COUNT = 10**6
TOLERANCE = 1e-9


def needing_pivots(rng: Generator, count: int, n: int) -> Array:
    """Well conditioned, so that results can be compared, but with each matrix's large elements in other rows."""
    a = floats(rng, count, n, n, dtype=float)
    a[np.arange(count)[:, None], rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1), np.arange(n)] += n
    return a


def positive_definite(rng: Generator, count: int, n: int) -> Array:
    a = floats(rng, count, n, n, dtype=float)
    a += a.swapaxes(1, 2) + 2 * n * np.eye(n)
    return a


def small(name: str, arguments: tuple[Array, ...], shape: tuple[int, ...]) -> Case:
    function, out = f"{name}_{arguments[0].shape[1]}", aligned(shape, float)
    return Case(arguments, {"OpenMP": in_c(function, *arguments, COUNT, out, gives=out)}, function, TOLERANCE)


def small_solve(rng: Generator, n: int) -> Case:
    return small("solve", (needing_pivots(rng, COUNT, n), floats(rng, COUNT, n, dtype=float)), (COUNT, n))


def small_inverse(rng: Generator, n: int) -> Case:
    return small("inverse", (needing_pivots(rng, COUNT, n),), (COUNT, n, n))


def small_det(rng: Generator, n: int) -> Case:
    return small("det", (needing_pivots(rng, COUNT, n),), (COUNT,))


def small_cholesky(rng: Generator, n: int) -> Case:
    return small("cholesky", (positive_definite(rng, COUNT, n),), (COUNT, n, n))


def large_solve(rng: Generator, n: int) -> Case:
    a, b = needing_pivots(rng, 1, n)[0], floats(rng, n, dtype=float)
    columns = np.asfortranarray(a)
    return Case((a, b), {"OpenBLAS": lambda: lapack.dgesv(columns, b)[2]}, tolerance=TOLERANCE)


def large_cholesky(rng: Generator, n: int) -> Case:
    a = positive_definite(rng, 1, n)[0]
    peers = {
        "OpenBLAS, lower": lambda: lapack.dpotrf(a.T, lower=1)[0],
        "OpenBLAS, upper": lambda: lapack.dpotrf(a.T)[0].T,
    }
    return Case((a,), peers, tolerance=TOLERANCE)


SIZES = (3, 5, 8)
ROWS = sized_rows(
    {
        **dict.fromkeys((small_solve, small_inverse, small_det, small_cholesky), SIZES),
        large_solve: (200, 1000),
        large_cholesky: (200, 1000),
    }
)
