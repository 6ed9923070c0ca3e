"""The workloads in Numba, with fast maths, on pinned OpenMP threads that spin while they wait.

Inner loops count from zero over slices: an index that might be negative would stop them from being vectorised.
"""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from entries import BINS, HEAT_STEPS, MOST_ITERATIONS, Array, Entries, aligned
from llvmlite.ir import FunctionType
from numba import float32, int32, prange, uint32, uint64
from numba.extending import intrinsic

# OpenMP is loaded by the first parallel call.
os.environ |= {"OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]

PARTS = numba.config.NUMBA_NUM_THREADS
BLOCK = 1024

serial: Any = numba.njit(fastmath=True, error_model="numpy")
parallel: Any = numba.njit(fastmath=True, error_model="numpy", parallel=True)


def workload(*kernels: Any, scratch: Callable[..., Array] | None = None) -> Callable[..., Entries]:
    def enter(*arrays: Array) -> Entries:
        extra = [scratch(*arrays)] if scratch else []
        return {kernel.__name__: partial(kernel, *arrays, *extra) for kernel in kernels}

    return enter


def both(function: Callable[..., Any]) -> Callable[..., Entries]:
    """For a loop that is worth trying on one thread too."""
    kernels = {"parallel": parallel(function), "serial": serial(function)}
    return lambda *arrays: {name: partial(kernel, *arrays) for name, kernel in kernels.items()}


@serial
def share(array: Array, part: int) -> Array:
    return array[len(array) * np.int64(part) // PARTS : len(array) * (np.int64(part) + 1) // PARTS]


# ---- Maps ----


@both
def copy(x: Array, out: Array) -> None:
    for i in prange(len(x)):
        out[i] = x[i] + float32(1)


@serial
def normal_below(x: float) -> float:
    k = float32(1) / (float32(1) + float32(0.2316419) * abs(x))
    terms = float32(1.781477937) + k * (float32(-1.821255978) + k * float32(1.330274429))
    terms = float32(0.31938153) + k * (float32(-0.356563782) + k * terms)
    tail = float32(0.39894228) * math.exp(float32(-0.5) * x * x) * k * terms
    return float32(1) - tail if x > 0 else tail


@parallel
def prices(spot: Array, strike: Array, years: Array, out: Array) -> None:
    for i in prange(len(out)):
        spread = float32(0.3) * math.sqrt(years[i])
        upper = (math.log(spot[i] / strike[i]) + float32(0.065) * years[i]) / spread
        discounted = strike[i] * math.exp(float32(-0.02) * years[i])
        out[i] = spot[i] * normal_below(upper) - discounted * normal_below(upper - spread)


@serial
def escape_time(real: float, imaginary: float) -> int:
    x = y = float32(0)
    time = 0
    while time < MOST_ITERATIONS and x * x + y * y < float32(4):
        x, y = x * x - y * y + real, float32(2) * x * y + imaginary
        time += 1
    return time


@parallel
def interleaved_rows(real: Array, imaginary: Array, out: Array) -> None:
    for part in prange(PARTS):
        for row in range(part, len(imaginary), PARTS):
            for column in range(len(real)):
                out[row, column] = escape_time(real[column], imaginary[row])


@serial
def diffuse_row(up: Array, here: Array, down: Array, out: Array) -> None:
    fifth = float32(0.2)
    for i in range(len(here) - 2):
        out[i + 1] = fifth * (here[i + 1] + up[i + 1] + down[i + 1] + here[i] + here[i + 2])
    out[0] = fifth * (here[0] + up[0] + down[0] + here[0] + here[1])
    out[-1] = fifth * (here[-1] + up[-1] + down[-1] + here[-2] + here[-1])


@parallel
def diffuse(old: Array, new: Array) -> None:
    for row in prange(len(old)):
        at = np.int64(row)
        diffuse_row(old[max(at - 1, 0)], old[at], old[min(at + 1, len(old) - 1)], new[at])


@serial
def two_buffers(start: Array, out: Array, other: Array) -> None:
    for step in range(HEAT_STEPS // 2):
        diffuse(out if step else start, other)
        diffuse(other, out)


@serial
def pull_on(body: int, x: Array, y: Array, z: Array, mass: Array) -> tuple[float, float, float]:
    along_x = along_y = along_z = float32(0)
    for i in range(len(x)):
        dx, dy, dz = x[i] - x[body], y[i] - y[body], z[i] - z[body]
        square = dx * dx + dy * dy + dz * dz + float32(0.01)
        strength = mass[i] / (square * math.sqrt(square))
        along_x, along_y, along_z = along_x + strength * dx, along_y + strength * dy, along_z + strength * dz
    return along_x, along_y, along_z


@parallel
def pulls(x: Array, y: Array, z: Array, mass: Array, out_x: Array, out_y: Array, out_z: Array) -> None:
    for body in prange(len(x)):
        out_x[body], out_y[body], out_z[body] = pull_on(body, x, y, z, mass)


# ---- Folds ----


def llvm_function(name: str) -> Any:
    """Loops over LLVM's minimum and maximum are vectorised, where those over min() and max() are not."""

    def emit(_context: Any, builder: Any, _signature: Any, operands: Any) -> Any:
        number = operands[0].type
        function = builder.module.declare_intrinsic(name, [number], FunctionType(number, [number, number]))
        return builder.call(function, operands, fastmath=("fast",))

    return intrinsic(lambda _context, left, right: (left(left, right), emit))


lesser, greater = llvm_function("llvm.minnum"), llvm_function("llvm.maxnum")


@both
def dot(x: Array, y: Array, _: Array) -> float:
    total = 0.0
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total


@serial
def figures_of(x: Array) -> tuple[float, float, float, float]:
    least, greatest, total, squares = x[0], x[0], 0.0, 0.0
    for i in range(len(x)):
        value = x[i]
        least = lesser(least, value)
        greatest = greater(greatest, value)
        total += value
        squares += value * value
    return least, greatest, total, squares


@parallel
def one_pass_each(x: Array, _least: Array, _greatest: Array, _total: Array, _squares: Array) -> tuple[float, ...]:
    least, greatest, total, squares = x[0], x[0], 0.0, 0.0
    for part in prange(PARTS):
        figures = figures_of(share(x, part))
        least = min(least, figures[0])
        greatest = max(greatest, figures[1])
        total += figures[2]
        squares += figures[3]
    return least, greatest, total, squares


@serial
def greatest_of(x: Array) -> Any:
    greatest = x[0]
    for i in range(len(x)):
        greatest = greater(greatest, x[i])
    return greatest


@serial
def first_greatest(x: Array) -> int:
    greatest, place = greatest_of(x), 0
    while x[place] != greatest:
        place += 1
    return place


@both
def argmax(x: Array, _: Array) -> Any:
    peaks = np.empty((len(x) + BLOCK - 1) // BLOCK, x.dtype)
    for block in prange(len(peaks)):
        peaks[block] = greatest_of(x[block * BLOCK : (block + 1) * BLOCK])
    start = first_greatest(peaks) * BLOCK
    return start + first_greatest(x[start : start + BLOCK])


@serial
def summarise(x: Array) -> tuple[int, int, int, int]:
    """The best sum, prefix and suffix, and the total."""
    best = prefix = least = total = 0
    for i in range(len(x)):
        total += x[i]
        prefix, least = max(prefix, total), min(least, total)
        best = max(best, total - least)
    return best, prefix, total - least, total


@parallel
def summaries(x: Array, _: Array) -> int:
    parts = np.empty((PARTS, 4), np.int64)
    for part in prange(PARTS):
        parts[part, 0], parts[part, 1], parts[part, 2], parts[part, 3] = summarise(share(x, part))
    best = ending = 0
    for part in range(PARTS):
        best = max(best, parts[part, 0], ending + parts[part, 1])
        ending = max(parts[part, 2], ending + parts[part, 3])
    return best


def rowsum(x: Array, out: Array) -> Entries:
    width = x.shape[1]  # a constant to the compiler

    def sum_rows(flat: Array, out: Array) -> None:
        for row in prange(len(out)):
            total = float32(0)
            for column in range(width):
                total += flat[uint64(row) * uint64(width) + uint64(column)]
            out[row] = total

    return both(sum_rows)(x.reshape(-1), out)


@parallel
def compressed_rows(first: Array, columns: Array, values: Array, x: Array, out: Array) -> None:
    for row in prange(len(out)):
        total = 0.0
        for k in range(uint64(first[row]), uint64(first[row + 1])):
            total += values[k] * x[uint32(columns[k])]
        out[row] = total


# ---- Scans ----


@serial
def accumulate(x: Array, out: Array, total: Any) -> None:
    for i in range(len(x)):
        total += x[i]
        out[i] = total


@serial
def one_pass(x: Array, out: Array) -> None:
    accumulate(x, out, x.dtype.type(0))


@serial
def total_of(x: Array) -> Any:
    total = x.dtype.type(0)
    for i in range(len(x)):
        total = x.dtype.type(total + x[i])
    return total


@parallel
def two_passes(x: Array, out: Array) -> None:
    totals = np.empty(PARTS, x.dtype)
    for part in prange(PARTS):
        totals[part] = total_of(share(x, part))
    for part in prange(PARTS):
        accumulate(share(x, part), share(out, part), total_of(totals[:part]))


@serial
def recur(a: Array, b: Array, out: Array, value: float = 0) -> None:
    value = float32(value)
    for i in range(len(a)):
        value = a[i] * value + b[i]
        out[i] = value


@serial
def compose(a: Array, b: Array) -> tuple[float, float]:
    """A scale that has all but vanished is made zero, since denormal numbers are slow."""
    scale, offset = float32(1), float32(0)
    for i in range(len(a)):
        scale, offset = scale * a[i] if abs(scale) > float32(1e-30) else float32(0), a[i] * offset + b[i]
    return scale, offset


@parallel
def compose_and_recur(a: Array, b: Array, out: Array) -> None:
    scales, offsets, carries = np.empty(PARTS, a.dtype), np.empty(PARTS, a.dtype), np.empty(PARTS, a.dtype)
    for part in prange(PARTS):
        scales[part], offsets[part] = compose(share(a, part), share(b, part))
    recur(scales, offsets, carries, 0.0)
    for part in prange(PARTS):
        recur(share(a, part), share(b, part), share(out, part), carries[part - 1] if part else 0.0)


@serial
def count_kept(x: Array) -> int:
    count = int32(0)
    for i in range(len(x)):
        count = int32(count + (x[i] > float32(0.5)))
    return int(count)


@serial
def keep(x: Array, out: Array) -> Array:
    """Free of branches. It stops at the last element kept, and so writes nothing past its results."""
    end, count = len(x), uint64(0)
    while end and x[end - 1] <= 0.5:
        end -= 1
    for i in range(end):
        out[count] = x[i]
        count += uint64(x[i] > float32(0.5))
    return out[:count]


@parallel
def count_and_keep(x: Array, out: Array) -> Array:
    counts = np.empty(PARTS, np.int64)
    for part in prange(PARTS):
        counts[part] = count_kept(share(x, part))
    for part in prange(PARTS):
        keep(share(x, part), out[total_of(counts[:part]) :])
    return out[: total_of(counts)]


# ---- Permutations ----


@serial
def tally(x: Array, counts: Array) -> None:
    counts[:] = 0
    for i in range(len(x)):
        counts[uint32(x[i] * float32(BINS))] += 1


@serial
def add_rows(rows: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = rows[0, i]
    for row in rows[1:]:
        for i in range(len(out)):
            out[i] += row[i]


@parallel
def private_bins(x: Array, out: Array) -> None:
    counts = np.empty((PARTS, BINS + 16), np.int64)
    for part in prange(PARTS):
        tally(share(x, part), counts[part])
    add_rows(counts, out)


@serial
def add_at(grid: Array, cells: Array, charges: Array, out: Array, is_first: bool) -> None:
    for i in range(len(grid)):
        out[i] = grid[i] if is_first else 0.0
    for i in range(len(cells)):
        out[uint32(cells[i])] += charges[i]


@serial
def one_grid(grid: Array, cells: Array, charges: Array, out: Array, _: Array) -> None:
    add_at(grid, cells, charges, out, True)


@parallel
def private_grids(grid: Array, cells: Array, charges: Array, out: Array, grids: Array) -> None:
    for part in prange(PARTS):
        add_at(grid, share(cells, part), share(charges, part), grids[part], part == 0)
    for i in prange(len(out)):
        total = 0.0
        for k in range(PARTS):
            total += grids[k, i]
        out[i] = total


@serial
def count_digits(keys: Array, shift: int, counts: Array) -> None:
    counts[:] = 0
    for i in range(len(keys)):
        counts[uint32(keys[i] >> shift & 255)] += 1


@serial
def place_digits(keys: Array, shift: int, places: Array, out: Array) -> None:
    for i in range(len(keys)):
        digit = uint32(keys[i] >> shift & 255)
        out[places[digit]] = keys[i]
        places[digit] += 1


@parallel
def sort_by_digit(keys: Array, shift: int, out: Array) -> None:
    places = np.empty((PARTS, 256 + 32), np.uint32)
    for part in prange(PARTS):
        count_digits(share(keys, part), shift, places[part])
    start = 0
    for digit in range(256):
        for k in range(PARTS):
            start, places[k, digit] = start + places[k, digit], start
    for part in prange(PARTS):
        place_digits(share(keys, part), shift, places[part], out)


@serial
def radix(keys: Array, out: Array, other: Array) -> None:
    for shift in (0, 16):
        sort_by_digit(out if shift else keys, shift, other)
        sort_by_digit(other, shift + 8, out)


def like_result(*arrays: Array) -> Array:
    return aligned(arrays[-1].shape, arrays[-1].dtype)


stats = workload(one_pass_each)
mss = workload(summaries)
spmv = workload(compressed_rows)
cumsum_i32 = cumsum_f64 = workload(one_pass, two_passes)
recurrence = workload(recur, compose_and_recur)
filter = workload(keep, count_and_keep)
histogram = workload(private_bins)
deposit = workload(one_grid, private_grids, scratch=lambda grid, *_: aligned((PARTS, len(grid)), grid.dtype))
blackscholes = workload(prices)
mandelbrot = workload(interleaved_rows)
heat = workload(two_buffers, scratch=like_result)
nbody = workload(pulls)
sort = workload(radix, scratch=like_result)
