"""Sorting, selecting, grouping, scans and searches. Each has a size that fits the caches and one that does not."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array, Entries, aligned
from bench.suites.algorithms import THREADS
from bench.suites.algorithms.posing import Poser, floats, in_c, sized_rows
from bench.suites.race import Case

SECOND_THREAD = ThreadPoolExecutor(1)


def words(rng: Generator, n: int) -> Array:
    return rng.integers(1, 2**64, n, np.uint64)


def prose(rng: Generator, n: int) -> Array:
    """Words of one to eight letters, some far commoner than others."""
    vocabulary = rng.integers(97, 123, (20000, 9), np.uint8)
    vocabulary[np.arange(9) >= rng.integers(1, 9, (20000, 1))] = 0
    vocabulary[:, 8] = 32
    text = vocabulary[(20000 ** rng.random(min(n, 1 << 23) // 3)).astype(int) - 1].ravel()
    text = np.resize(text[text > 0], n)
    text[-1] = 32
    return text


def in_halves(work: Callable[[slice], object], n: int) -> None:
    other = SECOND_THREAD.submit(work, slice(n // 2, n))
    work(slice(0, n // 2))
    other.result()


def numpy_sorts(x: Array, then: Callable[[Array], Any] = lambda ordered: ordered) -> Entries:
    out = np.empty_like(x)

    def alone() -> Any:
        out[...] = x
        out.sort()
        return then(out)

    def halves() -> Any:
        in_halves(lambda part: np.copyto(out[part], x[part]), len(x))
        if x.ndim == 1:
            out.partition(len(x) // 2)
        in_halves(lambda part: out[part].sort(), len(x))
        return then(out)

    return {"NumPy": alone, "NumPy, in halves": halves}


def sort_f64(rng: Generator, n: int) -> Case:
    x = rng.standard_normal(n)
    return Case((x,), numpy_sorts(x))


def sort_pairs(rng: Generator, n: int) -> Case:
    pairs = np.stack([np.arange(n, dtype=np.uint32), rng.integers(0, 2**32, n, np.uint32)], axis=1)

    def fields(packed: Array) -> tuple[Array, Array]:
        return packed.view(np.uint32)[1::2], packed.view(np.uint32)[::2]

    return Case((pairs[:, 1].copy(), pairs[:, 0].copy()), numpy_sorts(pairs.view(np.uint64).ravel(), fields))


def median(rng: Generator, n: int) -> Case:
    x, spare, kept, below = rng.standard_normal(n), np.empty(n), np.empty(n), np.zeros(1, int)

    def sampled() -> Any:
        sample = np.sort(x[:: int(n**0.4)])
        middle, margin = len(sample) // 2, 2 * int(len(sample) ** 0.5)
        count = in_c("between", x, n, sample[middle - margin], sample[middle + margin], spare, kept, below)()
        kept[:count].partition(n // 2 - below[0])
        return kept[n // 2 - below[0]]

    return Case((x,), {"NumPy": lambda: np.partition(x, n // 2)[n // 2], "OpenMP": sampled}, "middle")


def top_k(rng: Generator, n: int) -> Case:
    x, heaps = floats(rng, n), np.empty(100 * THREADS, "f")
    return Case(
        (x, 100),
        {
            "NumPy": lambda: np.sort(np.partition(x, n - 100)[-100:]),
            "OpenMP": in_c("greatest", x, n, 100, heaps, gives=lambda _: np.sort(heaps)[-100:]),
        },
        "greatest",
    )


def merge(rng: Generator, n: int) -> Case:
    a, b, out = np.sort(words(rng, n)), np.sort(words(rng, n)), aligned((2 * n,), np.uint64)
    return Case((a, b), {"OpenMP": in_c("merge", a, n, b, n, out, gives=out)}, "merged")


def by_key(keys: Array, totals: Array) -> tuple[Array, Array]:
    return np.sort(keys), totals[keys.argsort()]


def grouped(rng: Generator, n: int, groups: int) -> Case:
    keys, values, distinct, totals = (
        rng.choice(words(rng, groups), n),
        rng.random(n),
        np.empty(n, np.uint64),
        np.empty(n),
    )
    hashed = in_c("group_by", keys, values, n, distinct, totals, gives=lambda k: (distinct[:k], totals[:k]))
    return Case((keys, values), {"OpenMP": hashed}, "group_by", tolerance=1e-12, room=n + 1, canonical=by_key)


def group_by_few(rng: Generator, n: int) -> Case:
    return grouped(rng, n, 1000)


def group_by_many(rng: Generator, n: int) -> Case:
    return grouped(rng, n, n // 16)


def lexer(rng: Generator, n: int) -> Case:
    """The states are code, string, escape and comment."""
    moves = {"a": (0, 1, 1, 3), '"': (1, 0, 1, 3), "\\": (0, 2, 1, 3), "#": (3, 1, 1, 3), "\n": (0, 0, 1, 0)}
    packed = {ord(byte): sum(to << 2 * state for state, to in enumerate(each)) for byte, each in moves.items()}
    table = np.array([packed.get(byte, packed[97]) for byte in range(256)], np.uint8)
    text, states = prose(rng, n), aligned((n,), np.uint8)
    text[rng.integers(0, n, n // 16)] = rng.choice(np.frombuffer(b'"""\\#\n\n', np.uint8), n // 16)
    return Case((text, table), {"OpenMP": in_c("lexer", text, n, table, states, gives=states)})


def flagged_scan(rng: Generator, n: int) -> Case:
    x, starts, out = floats(rng, n), floats(rng, n) < 0.02, aligned((n,), "f")
    return Case((x, starts), {"OpenMP": in_c("flagged_scan", x, starts, n, out, gives=out)}, tolerance=1e-5)


def rolling_max(rng: Generator, n: int) -> Case:
    x, out = floats(rng, n), aligned((n - 99,), "f")
    return Case((x, 100), {"OpenMP": in_c("rolling_max", x, n, 100, out, gives=out)})


def rolling_mean(rng: Generator, n: int) -> Case:
    x, out = floats(rng, n, dtype=float), aligned((n - 99,), float)
    return Case((x, 100), {"OpenMP": in_c("rolling_mean", x, n, 100, out, gives=out)}, tolerance=1e-8)


def matrix_scan(rng: Generator, n: int) -> Case:
    """Rotations and reflections, which do not commute."""
    angle, flip = 6 * rng.random(n), rng.choice([-1.0, 1.0], n)
    cos, sin, out = np.cos(angle), np.sin(angle), aligned((n, 2, 2), float)
    m = np.stack([cos, -sin * flip, sin, cos * flip], axis=1).reshape(n, 2, 2)
    return Case((m,), {"OpenMP": in_c("matrix_scan", m, n, out, gives=out)}, tolerance=1e-9)


def find_first(rng: Generator, n: int) -> Case:
    x = rng.integers(0, 1 << 30, n, np.int32)
    x[n // 4 + 5] = x[n // 2] = -1
    return Case((x, -1), {"OpenMP": in_c("find_first", x, n, -1)})


def quickhull(rng: Generator, n: int) -> Case:
    radius, angle, hull = np.sqrt(rng.random(n)), 2 * np.pi * rng.random(n), np.empty(n + 2, np.int32)
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    peer = in_c("quickhull", x, y, n, np.empty(n, np.int32), hull, gives=lambda k: hull[:k])
    return Case((x, y), {"OpenMP": peer}, room=n)


def in_prelude(pose: Poser, name: str, export: str = "") -> Poser:
    """The same row, by the prelude's function."""

    def again(rng: Generator, n: int) -> Case:
        return replace(pose(rng, n), function=export or name)

    again.__name__ = name
    return again


ROWS = sized_rows(
    {
        sort_f64: (1 << 17, 1 << 23),
        sort_pairs: (1 << 17, 1 << 23),
        median: (1 << 17, 1 << 23),
        top_k: (1 << 18, 1 << 24),
        merge: (1 << 16, 1 << 22),
        group_by_few: (1 << 17, 1 << 23),
        group_by_many: (1 << 17, 1 << 23),
        lexer: (1 << 19, 1 << 26),
        flagged_scan: (1 << 18, 1 << 24),
        rolling_max: (1 << 18, 1 << 24),
        rolling_mean: (1 << 17, 1 << 24),
        matrix_scan: (1 << 15, 1 << 22),
        find_first: (1 << 20, 1 << 25),
        quickhull: (1 << 17, 1 << 22),
        in_prelude(median, "by_select"): (1 << 17, 1 << 23),
        in_prelude(median, "by_median"): ((1 << 17) + 1, (1 << 23) + 1),
        in_prelude(top_k, "by_top_k"): (1 << 18, 1 << 24),
        in_prelude(merge, "by_merge"): (1 << 16, 1 << 22),
        in_prelude(group_by_few, "by_few_keys", "by_reduce_by_key"): (1 << 17, 1 << 23),
        in_prelude(group_by_many, "by_many_keys", "by_reduce_by_key"): (1 << 17, 1 << 23),
        in_prelude(rolling_max, "by_rolling"): (1 << 18, 1 << 24),
        in_prelude(find_first, "by_find"): (1 << 20, 1 << 25),
    }
)
