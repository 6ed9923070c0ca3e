"""Products of matrices, and sums that have their shape."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array, aligned
from bench.suites.algorithms.posing import floats, in_c, sized_rows
from bench.suites.race import Case

View = Callable[[Array], Array]


def product(function: str, a: Array, b: Array, left: View = np.asarray, right: View = np.asarray) -> Case:
    p, q = left(a), right(b)
    out = aligned((len(p), q.shape[1]), a.dtype)
    return Case((a, b), {"OpenBLAS": lambda: np.matmul(p, q, out=out)}, function, 3000 * np.finfo(a.dtype).eps)


def matmul_f64(rng: Generator, n: int) -> Case:
    return product("matmul_f64", floats(rng, n, n, dtype=float), floats(rng, n, n, dtype=float))


def matmul_nt(rng: Generator, n: int) -> Case:
    return product("matmul_nt", floats(rng, n, n), floats(rng, n, n), right=np.transpose)


def gram(rng: Generator, n: int) -> Case:
    return product("matmul_tn", floats(rng, n, 32), floats(rng, n, 32), left=np.transpose)


def batched(rng: Generator, n: int, k: int) -> Case:
    a, b, out = floats(rng, n, k, k), floats(rng, n, k, k), aligned((n, k, k), "f")
    peers = {"OpenBLAS": lambda: np.matmul(a, b, out=out), "OpenMP": in_c(f"batched_{k}", a, b, n, out, gives=out)}
    return Case((a, b), peers, tolerance=1e-5)


def batched_4(rng: Generator, n: int) -> Case:
    return batched(rng, n, 4)


def distances(rng: Generator, n: int) -> Case:
    p, q, out = floats(rng, n, 64), floats(rng, n, 64), aligned((n, n), "f")
    pp, qq = np.empty(n, "f"), np.empty(n, "f")
    finish = in_c("finish_distances", out, n, pp, qq, gives=out)

    def by_products() -> Any:
        np.einsum("ij,ij->i", p, p, out=pp)
        np.einsum("ij,ij->i", q, q, out=qq)
        np.matmul(p, q.T, out=out)
        return finish()

    fused = in_c("distances", p, q, n, aligned(q.shape, "f"), out, gives=out)
    return Case((p, q), {"OpenBLAS": by_products, "OpenMP": fused}, tolerance=1e-4)


ROWS = sized_rows(
    {
        matmul_f64: (64, 512, 2048),
        matmul_nt: (256, 1500),
        gram: (1 << 12, 1 << 19),
        batched_4: (1 << 13, 1 << 20),
        distances: (512, 4096),
    }
)
