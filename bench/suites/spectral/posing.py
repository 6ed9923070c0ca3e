"""What the subjects share: inputs, and the peers in C."""

import ctypes
import os
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike

from bench.python.entries import Array, aligned


def complexes(rng: Generator, *shape: int, dtype: DTypeLike = np.complex128) -> Array:
    array = aligned(shape, dtype)
    array.real, array.imag = rng.standard_normal((2, *shape))
    return array


def tolerance_for(array: Array) -> float:
    return 1000 * float(np.finfo(array.dtype).eps)


@cache
def library() -> ctypes.CDLL:
    """The code in peers/, as mk/suites.mk builds it."""
    return ctypes.CDLL(os.environ.get("SPECTRAL_PEERS", "build/bench/suites/spectral/peers.so"))
