"""What the subjects share: rows at several sizes, inputs, and calls of the peers in C."""

import ctypes
import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from bench.python.entries import Array, Entry, aligned
from bench.suites.race import Case
from bench.suites.suite import Row, subject_of

Poser = Callable[[Generator, int], Case]


def sized_rows(sizes: dict[Poser, tuple[int, ...]]) -> list[Row]:
    """Each row has its own seed, so that its inputs are the same whichever other rows run."""
    return [
        Row(pose.__name__, subject_of(pose), partial(pose, np.random.default_rng(size), size), size)
        for pose in sizes
        for size in sizes[pose]
    ]


def floats(rng: Generator, *shape: int, dtype: DTypeLike = np.float32) -> Array:
    return rng.random(dtype=dtype, out=aligned(shape, dtype))


@cache
def library() -> ctypes.CDLL:
    """The code in peers/, as mk/suites.mk builds it."""
    return ctypes.CDLL(os.environ.get("ALGORITHM_PEERS", "build/bench/suites/algorithms/peers.so"))


def c_argument(value: Array | float) -> Any:
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_long(value)


def in_c(name: str, *arguments: Array | float, gives: Array | Callable[[int], Any] = lambda count: count) -> Entry:
    """A call of a function in peers/, with its arguments converted beforehand. `gives` is its result, or makes that."""
    function = getattr(library(), name)
    function.restype = ctypes.c_long
    converted = [c_argument(value) for value in arguments]
    finish = gives if callable(gives) else lambda _: gives
    return lambda: finish(function(*converted))
