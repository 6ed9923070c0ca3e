"""Rows whose peers are NumPy and Numba.

A subject's module lists in KERNELS a function for each Plica export, under the same name. That gives the arguments, a
NumPy peer and a Numba peer, which both have the export's signature. Nobody changes an argument, and everybody allocates
their own results. The NumPy peer uses whole arrays and BLAS where it can, and the Numba peer is plain loops. Either may
be None: Numba's is where it could only call the same BLAS or LAPACK.
"""

import os
from collections.abc import Callable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.race import Case, Rules
from bench.suites.suite import Row, subject_of

Peer = Callable[..., Any]
Kernel = tuple[tuple[Any, ...], Peer | None, Peer | None]
Arrays = tuple[Array, ...]

RULES = Rules(turns=2, turn_seconds=0.12, pause_seconds=0.1)
SEED = 2027
SINGLE_TOLERANCE, DOUBLE_TOLERANCE = 1e-4, 1e-7

compiled: Any = partial(numba.njit, fastmath=True, error_model="numpy")


def fields(*values: Any) -> tuple[Any, ...]:
    """Values as Plica takes and gives them, with each complex array as views of its two parts."""
    return tuple(
        part for value in values for part in ((value.real, value.imag) if np.iscomplexobj(value) else (value,))
    )


def numba_methods(loops: Any) -> dict[str, Peer]:
    """Loops with a `prange` run both serially and in parallel. NUMBA_CACHE_DIR keeps the machine code between runs."""
    cache = "NUMBA_CACHE_DIR" in os.environ and not loops.__closure__
    methods = {}
    for method in ("serial", "parallel") if "prange" in loops.__code__.co_names else ("serial",):
        copy = FunctionType(loops.__code__, loops.__globals__, closure=loops.__closure__)
        copy.__qualname__ = f"{loops.__qualname__}.{method}"  # The cache tells functions apart by name.
        methods[f"Numba, {method}"] = compiled(copy, parallel=method == "parallel", cache=cache)
    return methods


def pose(kernel: Callable[[Generator], Kernel]) -> Case:
    arguments, numpy, loops = kernel(np.random.default_rng(SEED))
    peers = ({"NumPy": numpy} if numpy else {}) | (numba_methods(loops) if loops else {})
    single = any(np.asarray(argument).dtype == np.float32 for argument in arguments)
    return Case(
        fields(*arguments),
        {name: partial(peer, *arguments) for name, peer in peers.items()},
        tolerance=SINGLE_TOLERANCE if single else DOUBLE_TOLERANCE,
        canonical=fields,
    )


def rows_of(*subjects: ModuleType) -> list[Row]:
    kernels = [kernel for subject in subjects for kernel in subject.KERNELS]
    return [Row(kernel.__name__, subject_of(kernel), partial(pose, kernel)) for kernel in kernels]
