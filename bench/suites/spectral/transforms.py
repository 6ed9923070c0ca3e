"""Fourier transforms. FFTW has measured its plan and has room for its result; SciPy allocates its own."""

import ctypes
from functools import partial

import numpy as np
import scipy.fft
from numpy.typing import DTypeLike

from bench.python.entries import Array, Entries, Entry, aligned
from bench.suites.algorithms import THREADS
from bench.suites.algorithms.posing import c_argument
from bench.suites.race import Case
from bench.suites.spectral.posing import complexes, library, tolerance_for
from bench.suites.suite import Row

Shape = tuple[int, ...]

# Each export, with the type of its argument, the number of axes that it transforms, and its shapes.
TRANSFORMS: dict[str, tuple[DTypeLike, int, list[Shape]]] = {
    "line": (np.complex128, 1, [(1 << 10,), (1 << 14,), (1 << 17,), (1 << 20,), (100_000,), (100_003,)]),
    "line_c64": (np.complex64, 1, [(1 << 14,), (1 << 20,)]),
    "batch": (np.complex128, 1, [(4096, 64), (256, 1024), (64, 4096), (256, 1000), (256, 1001), (256, 1009)]),
    "batch_c64": (np.complex64, 1, [(4096, 64), (256, 1024)]),
    "plane": (np.complex128, 2, [(256, 256), (1024, 1024), (600, 600)]),
    "box": (np.complex128, 3, [(64, 64, 64), (128, 128, 128)]),
    "real_line": (np.float64, 1, [(1 << 14,), (1 << 20,)]),
    "real_batch": (np.float64, 1, [(256, 1024)]),
}


def fftw_peers(x: Array, axes: int) -> Entries:
    """Planning overwrites the arrays, so FFTW has a copy of its own. It is tried on one thread too."""
    is_real, peers = x.dtype.kind == "f", library()
    own = aligned(x.shape, x.dtype)
    out = aligned((*x.shape[:-1], x.shape[-1] // 2 + 1), np.complex128) if is_real else aligned(x.shape, x.dtype)
    sizes = np.array(x.shape[-axes:], np.intc)
    kind = "real" if is_real else "single" if x.dtype == np.complex64 else "double"
    plan, execute = getattr(peers, f"plan_{kind}"), peers.fftwf_execute if kind == "single" else peers.fftw_execute
    plan.restype = ctypes.c_void_p

    def planned(threads: int) -> Entry:
        batch = x.size // int(sizes.prod())
        made = ctypes.c_void_p(plan(*map(c_argument, (threads, axes, sizes, batch, own, out))))
        own[...] = x

        def run(arrays: tuple[Array, Array] = (own, out)) -> Array:  # The plan does not keep them alive.
            execute(made)
            return arrays[1]

        return run

    return {f"FFTW, {threads}": planned(threads) for threads in (1, THREADS)}


def pose(name: str, shape: Shape) -> Case:
    dtype, axes, _ = TRANSFORMS[name]
    rng = np.random.default_rng(shape)
    is_real = np.dtype(dtype).kind == "f"
    x = rng.standard_normal(out=aligned(shape, dtype)) if is_real else complexes(rng, *shape, dtype=dtype)
    if axes > 1:
        scipy_peer = partial(scipy.fft.fftn, x, workers=THREADS)
    else:
        scipy_peer = partial(scipy.fft.rfft if is_real else scipy.fft.fft, x, workers=THREADS)
    return Case((x,), {**fftw_peers(x, axes), "SciPy": scipy_peer}, name, tolerance_for(x))


ROWS = [
    Row(f"{name}_{'x'.join(map(str, shape))}", name, partial(pose, name, shape))
    for name, (_, _, shapes) in TRANSFORMS.items()
    for shape in shapes
]
