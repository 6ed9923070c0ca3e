"""The workloads in NumPy. Those with several passes also go block by block, so that temporaries stay in cache."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from entries import BINS, HEAT_STEPS, MOST_ITERATIONS, Array, Entries, call_price

BLOCK = 1 << 15

# OpenBLAS's threads spin as they wait for each other, so two on one core would lose a time slice in every call.
for thread, core in zip(os.listdir("/proc/self/task"), cycle(os.sched_getaffinity(0))):
    os.sched_setaffinity(int(thread), {core})


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def by_blocks(run: Callable[[int], Any]) -> Entries:
    return {f"blocks of {size}": partial(run, size) for size in (BLOCK // 2, BLOCK * 4)}


def copy(x: Array, out: Array) -> Entries:
    return {"add": partial(np.add, x, np.float32(1), out)}


def dot(x: Array, y: Array, _: Array) -> Entries:
    return {"BLAS": partial(x.dot, y)}


def stats(x: Array, *_: Array) -> Entries:
    def figures(part: Array) -> tuple[Any, ...]:
        return part.min(), part.max(), np.einsum("i->", part), part.dot(part)

    def blocked() -> tuple[Any, ...]:
        least, greatest, totals, squares = zip(*(figures(x[block]) for block in blocks(len(x), 4 * BLOCK)), strict=True)
        return min(least), max(greatest), sum(totals), sum(squares)

    return {"whole": partial(figures, x), "blocks": blocked}


def argmax(x: Array, _: Array) -> Entries:
    return {"argmax": x.argmax}


def mss(x: Array, _: Array) -> Entries:
    def run(size: int) -> int:
        best = ending = 0
        for block in blocks(len(x), size):
            totals = x[block].cumsum(dtype=np.int32)
            totals -= np.minimum(np.minimum.accumulate(totals), -ending)
            best, ending = max(best, int(totals.max())), int(totals[-1])
        return best

    return by_blocks(run)


def rowsum(x: Array, out: Array) -> Entries:
    return {
        "BLAS": partial(np.dot, x, np.ones(x.shape[1], x.dtype), out),
        "einsum": partial(np.einsum, "ij->i", x, out=out),
    }


def spmv(first: Array, columns: Array, values: Array, x: Array, _: Array) -> Entries:
    from scipy.sparse import csr_array  # slow to load

    matrix = csr_array((values, columns, first.astype(np.int32)), shape=(len(first) - 1, len(x)))
    return {"SciPy": partial(matrix.dot, x)}


def cumsum_i32(x: Array, out: Array) -> Entries:
    return {"accumulate": partial(np.add.accumulate, x, dtype=x.dtype, out=out)}


cumsum_f64 = cumsum_i32


def solve_recurrence(a: Array, b: Array) -> Array:
    """Joins neighbours, solves for the odd places, and fills the even ones in."""
    if len(a) == 1:
        return b
    pairs = len(a) // 2 * 2
    values = np.empty_like(b)
    values[1::2] = solve_recurrence(a[:pairs:2] * a[1::2], b[:pairs:2] * a[1::2] + b[1::2])
    values[2::2] = values[1:-1:2] * a[2::2] + b[2::2]
    values[0] = b[0]
    return values


def recurrence(a: Array, b: Array, out: Array) -> Entries:
    def run() -> None:
        for block in blocks(len(a), 4 * BLOCK):
            offsets = b[block].copy()
            offsets[0] += a[block.start] * out[block.start - 1] if block.start else 0
            out[block] = solve_recurrence(a[block], offsets)

    return {"odd and even": run}


def filter(x: Array, out: Array) -> Entries:
    def run(size: int) -> Array:
        count = 0
        for block in blocks(len(x), size):
            places = np.flatnonzero(x[block] > 0.5)
            x[block].take(places, out=out[count : count + len(places)], mode="wrap")
            count += len(places)
        return out[:count]

    return by_blocks(run)


def histogram(x: Array, _: Array) -> Entries:
    def count(block: slice) -> Array:
        return np.bincount((x[block] * BINS).astype(np.intp), minlength=BINS)

    return by_blocks(lambda size: sum(map(count, blocks(len(x), size))))


def deposit(grid: Array, cells: Array, charges: Array, out: Array) -> Entries:
    def add_at() -> None:
        out[:] = grid
        np.add.at(out, cells, charges)

    return {"add.at": add_at, "bincount": lambda: np.add(grid, np.bincount(cells, charges, len(grid)), out)}


def blackscholes(spot: Array, strike: Array, years: Array, out: Array) -> Entries:
    def run() -> None:
        for block in blocks(len(out), BLOCK // 2):
            out[block] = call_price(spot[block], strike[block], years[block], np)

    return {"blocks": run}


def escape_times(real: Array, imaginary: Array) -> Array:
    """Points that have escaped are weeded out every few steps."""
    times, places = np.zeros(len(real), np.int32), np.arange(len(real))
    x, y = np.zeros_like(real), np.zeros_like(real)
    for steps in blocks(MOST_ITERATIONS, 8):
        counts = np.zeros(len(places), np.uint8)
        for _ in range(steps.start, steps.stop):
            xx, yy = x * x, y * y
            inside = xx + yy < 4
            counts += inside
            x, y = xx - yy + real, 2 * x * y + imaginary
        times[places] += counts
        x, y, real, imaginary, places = (array[inside] for array in (x, y, real, imaginary, places))
    return times


def mandelbrot(real: Array, imaginary: Array, out: Array) -> Entries:
    @np.errstate(all="ignore")
    def run() -> None:
        for rows in blocks(len(out), 1 + BLOCK // len(real)):
            out[rows].flat = escape_times(*(axis.ravel() for axis in np.meshgrid(real, imaginary[rows])))

    return {"weeding": run}


def diffuse(old: Array, new: Array) -> None:
    """Both have a border. Working on flat runs keeps each loop long."""
    old[0], old[-1] = old[1], old[-2]
    old[:, 0], old[:, -1] = old[:, 1], old[:, -2]
    width, source, target = old.shape[1], old.reshape(-1), new.reshape(-1)
    for block in blocks(source.size - 2 * width, 2 * BLOCK):
        start, stop = block.start + width, block.stop + width
        total = np.add(source[start:stop], source[block], target[start:stop])
        for offset in (width, -1, 1):
            total += source[start + offset : stop + offset]
        total *= 0.2


def heat(start: Array, _: Array) -> Entries:
    even, odd = np.pad(start, 1), np.pad(start, 1)

    def run() -> Array:
        even[1:-1, 1:-1] = start
        for _ in range(HEAT_STEPS // 2):
            diffuse(even, odd)
            diffuse(odd, even)
        return even[1:-1, 1:-1]

    return {"bordered": run}


def nbody(x: Array, y: Array, z: Array, mass: Array, *pulls: Array) -> Entries:
    def run(size: int) -> None:
        for block in blocks(len(x), math.ceil(size / len(x))):
            gaps = [axis - axis[block, None] for axis in (x, y, z)]
            squares = gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2] + 0.01
            strength = mass / (squares * np.sqrt(squares))
            for gap, pull in zip(gaps, pulls, strict=True):
                np.vecdot(strength, gap, out=pull[block])

    return by_blocks(run)


def sort(x: Array, out: Array) -> Entries:
    def run() -> None:
        out[:] = x
        out.sort()

    return {"sort": run}
