"""The stencil workload in Halide, compiled for its size, with several steps to a sweep."""

import os
from typing import Any

import halide as hl
from entries import HEAT_STEPS, Array, Entries, Entry, aligned

THREADS = len(os.sched_getaffinity(0))
TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)
LANES = 2 * TARGET.natural_vector_size(hl.Float(32))
x, y, strip = hl.Var("x"), hl.Var("y"), hl.Var("strip")


def diffuse(old: Any, height: int, width: int) -> Any:
    def near(index: Any, size: int) -> Any:
        return hl.clamp(hl.likely(index), 0, size - 1)

    up, down = old[x, hl.max(y - 1, 0)], old[x, hl.min(y + 1, height - 1)]
    new = hl.Func()
    new[x, y] = hl.f32(0.2) * (old[x, y] + up + down + old[near(x - 1, width), y] + old[near(x + 1, width), y])
    return new


def compile_sweep(steps: int, height: int, width: int) -> Any:
    """Each thread slides down a strip of rows, and keeps only the last few rows of every step before the last."""
    source = hl.ImageParam(hl.Float(32), 2)
    source.dim(0).set_bounds(0, width).dim(1).set_bounds(0, height).set_stride(width)
    stages = [diffuse(source, height, width)]
    for _ in range(steps - 1):
        stages.append(diffuse(stages[-1], height, width))
    last = stages.pop().bound(x, 0, width).bound(y, 0, height)
    last.split(y, strip, y, -(-height // THREADS)).parallel(strip).vectorize(x, LANES)
    for done, stage in enumerate(stages, 1):
        # A strip's first row needs this many of the stage's at once, rounded up to a power of two.
        rows = 1 << (2 * (steps - done)).bit_length()
        stage.store_at(last, strip).compute_at(last, y).fold_storage(y, rows)
        stage.align_storage(x, LANES).vectorize(x, LANES)
    return last.compile_to_callable([source], TARGET)


def sweeping(steps: int, start: Array, out: Array, other: Array) -> Entry:
    sweep = compile_sweep(steps, *start.shape)
    first, even, odd = hl.Buffer(start), hl.Buffer(out), hl.Buffer(other)

    def run() -> None:
        for pair in range(HEAT_STEPS // steps // 2):
            sweep(even if pair else first, odd)
            sweep(odd, even)

    return run


def heat(start: Array, out: Array) -> Entries:
    other = aligned(out.shape, out.dtype)
    return {f"sweeps of {steps}": sweeping(steps, start, out, other) for steps in (1, 4, 8)}
