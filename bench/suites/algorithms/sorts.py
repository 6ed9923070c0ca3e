"""Sorts of values in several orders, beside Highway's vqsort."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array, aligned
from bench.suites.algorithms.posing import Poser, in_c, sized_rows
from bench.suites.race import Case

Maker = Callable[[Generator, int], Array]


def nearly_sorted(rng: Generator, n: int) -> Array:
    x = np.sort(rng.random(n))
    x[rng.integers(0, n, n // 100)] = rng.random(n // 100)
    return x


ORDERS: dict[str, Maker] = {
    "uniform": lambda rng, n: rng.random(n),
    "normal": lambda rng, n: rng.standard_normal(n),
    "sorted": lambda rng, n: np.sort(rng.random(n)),
    "nearly": nearly_sorted,
    "few": lambda rng, n: rng.choice(rng.random(16), n),
}

SKEWED: dict[str, Maker] = {
    "exponential": lambda rng, n: rng.exponential(1, n),
    "magnitudes": lambda rng, n: np.exp(40 * rng.random(n)).astype(np.uint64),
    "zipf": lambda rng, n: rng.zipf(1.3, n).astype(np.uint64),
    "outlier": lambda rng, n: np.where(np.arange(n) == n // 3, 2**62, rng.integers(0, 2**30, n)).astype(np.uint64),
}


def sort(x: Array) -> Case:
    out, kind = aligned(x.shape, x.dtype), "f64" if x.dtype == float else "u64"
    return Case((x,), {"Highway": in_c(f"vqsort_{kind}", x, len(x), out, gives=out)}, f"sort_{kind}")


def by_key(x: Array) -> Case:
    """The values are the positions, so the peer's pairs sort stably as words. It is given them ready packed."""
    keys, values = (x % 1 * 2**32).astype(np.uint32), np.arange(len(x), dtype=np.uint32)
    pairs, out = np.stack([values, keys], axis=1), aligned((len(x), 2), np.uint32)
    peer = in_c("vqsort_u64", pairs, len(x), out, gives=lambda _, held=pairs: (out[:, 1], out[:, 0]))
    return Case((keys, values), {"Highway": peer}, "sort_pairs")


def unique(x: Array) -> Case:
    values, counts = aligned(x.shape, float), aligned((len(x) + 2,), int)
    peer = in_c("vqsort_unique", x, len(x), values, counts, gives=lambda k: (values[:k], counts[:k]))
    return Case((x,), {"Highway": peer}, "by_unique", room=len(x) + 1)


def poser(work: Callable[[Array], Case], order: str) -> Poser:
    def pose(rng: Generator, n: int) -> Case:
        return work((ORDERS | SKEWED)[order](rng, n))

    pose.__name__ = f"{work.__name__}_{order}"
    return pose


ROWS = sized_rows({poser(work, order): (1 << 17, 1 << 23) for work in (sort, by_key, unique) for order in ORDERS})
ROWS += sized_rows({poser(sort, order): (1 << 17, 1 << 23) for order in SKEWED})
