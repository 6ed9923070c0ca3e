"""What a peer's module offers.

It has a function for each workload, which is given the inputs and then room for the results, and returns its entries
by name. An entry returns its results, or None if it filled that room in.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Entry = Callable[[], Any]
Entries = dict[str, Entry]

ALIGNMENT = 128
HEAT_STEPS = 32
MOST_ITERATIONS = 255
BINS = 256


def aligned(shape: tuple[int, ...], element: DTypeLike) -> Array:
    """An empty array that is aligned as the other contestants' are."""
    size = math.prod(shape) * np.dtype(element).itemsize
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].view(element).reshape(shape)


def normal_below(x: Any, library: Any) -> Any:
    """The polynomial of the blackscholes workload, with the functions of NumPy or one like it."""
    k = 1 / (1 + 0.2316419 * abs(x))
    terms = 0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    tail = 0.39894228 * library.exp(-0.5 * x * x) * k * terms
    return library.where(x > 0, 1 - tail, tail)


def call_price(spot: Any, strike: Any, years: Any, library: Any) -> Any:
    spread = 0.3 * library.sqrt(years)
    upper = (library.log(spot / strike) + 0.065 * years) / spread
    discounted = strike * library.exp(-0.02 * years)
    return spot * normal_below(upper, library) - discounted * normal_below(upper - spread, library)
