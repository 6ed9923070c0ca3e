"""Times Plica beside a peer, on the same arrays on the same GPU. The script's arguments name the workloads to run.

Both allocate their results, and are timed from Python up to the end of their work. They take three turns each, and the
best median counts, since the time that a peer's threads take to wake drifts.
"""

import functools
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import numpy as np

import plica

ROOT = Path(__file__).parents[2]
HEADING = f"{'':20} {'shape':>16} {'Plica, us':>10} {'peer, us':>10} {'speed':>6}"
disagreements: list[str] = []

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")  # or else its f32 has 10 bits


def uniform(shape: tuple[int, ...], low: float = 0, high: float = 1, dtype: type = np.float32) -> Any:
    return jax.numpy.from_dlpack(cupy.random.uniform(low, high, shape).astype(dtype))


def microseconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 3 or (len(times) < 25 and sum(times) < 0.1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


@functools.cache
def program(path: str) -> Any:
    return plica.compile_file(ROOT / path, device="cuda")


def is_wanted(name: str) -> bool:
    return not sys.argv[1:] or name in sys.argv[1:]


def as_cupy(result: Any) -> Any:
    result = result[0] if isinstance(result, tuple) else result
    return cupy.asarray(result) if isinstance(result, np.ndarray) else cupy.from_dlpack(result)


def report(name: str, shape: tuple[int, ...], ours: Callable[[], Any], theirs: Callable[[], Any], peer: str) -> None:
    expected = as_cupy(theirs())
    if not cupy.allclose(as_cupy(ours()), expected, rtol=1e-4, atol=1e-5 * float(abs(expected).max())):
        disagreements.append(name)
    other, own = np.min([(microseconds(theirs), microseconds(ours)) for _ in range(3)], axis=0)
    print(f"{name:20} {' x '.join(map(str, shape)):>16} {own:10.1f} {other:10.1f} {other / own:6.2f}  {peer}")


def entry(name: str) -> tuple[str, Any]:
    """The `main` of a file, or else a function of breadth.plica."""
    if name.endswith(".plica"):
        return Path(name).stem, program(name).main
    return name, getattr(program("bench/gpu/breadth.plica"), name)


def race_jax(name: str, peer: Callable[..., Any], *arguments: Any) -> None:
    (name, ours), theirs = entry(name), jax.jit(peer)
    if is_wanted(name):
        shape = arguments[0].shape
        report(name, shape, lambda: ours(*arguments), lambda: jax.block_until_ready(theirs(*arguments)), "JAX")


def race_cupy(name: str, peer: Callable[[], Any], *arguments: Any) -> None:
    def theirs() -> Any:
        result = peer()
        cupy.cuda.Stream.null.synchronize()
        return result

    name, ours = entry(name)
    if is_wanted(name):
        report(name, arguments[0].shape, lambda: ours(*arguments), theirs, "CuPy")
