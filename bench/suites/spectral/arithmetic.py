"""Complex arithmetic, beside OpenMP C with -fcx-limited-range."""

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from bench.python.entries import Array, aligned
from bench.suites.algorithms.posing import c_argument
from bench.suites.race import Case
from bench.suites.spectral.posing import complexes, library, tolerance_for
from bench.suites.suite import Row

TYPES = {"c64": np.complex64, "c128": np.complex128}
SIZES = (1 << 14, 1 << 22)


def pose(name: str, dtype: DTypeLike, size: int) -> Case:
    rng = np.random.default_rng(size)
    z, w = complexes(rng, size, dtype=dtype), complexes(rng, size, dtype=dtype)
    out = aligned(() if name.startswith("inner") else (size,), dtype)
    function, arguments = getattr(library(), name), [c_argument(value) for value in (size, z, w, out)]

    def openmp() -> Array:
        function(*arguments)
        return out

    return Case((z, w), {"OpenMP": openmp}, tolerance=tolerance_for(z))


ROWS = [
    Row(f"{operation}_{spelling}", "arithmetic", partial(pose, f"{operation}_{spelling}", dtype, size), size)
    for operation in ("multiply", "divide", "horner", "inner", "phase")
    for spelling, dtype in TYPES.items()
    for size in SIZES
]
