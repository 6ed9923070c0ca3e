"""Plica beside JAX, on the same arrays on the same GPU. Any arguments name the workloads to run.

Both allocate their results, and are timed from Python up to the end of their work, by the median of several calls.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp

import plica

ROOT = Path(__file__).parents[2]


def heat(u: Any) -> Any:
    def step(_: int, u: Any) -> Any:
        edged = jnp.pad(u, 1, mode="edge")
        return 0.2 * (u + edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:])

    return jax.lax.fori_loop(0, 32, step, u)


def normal_below(x: Any) -> Any:
    k = 1 / (1 + 0.2316419 * abs(x))
    series = 0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    tail = 0.39894228 * jnp.exp(-0.5 * x * x) * k * series
    return jnp.where(x > 0, 1 - tail, tail)


def blackscholes(spot: Any, strike: Any, years: Any) -> Any:
    spread = 0.3 * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + 0.065 * years) / spread
    return spot * normal_below(d1) - strike * jnp.exp(-0.02 * years) * normal_below(d1 - spread)


def uniform(shape: tuple[int, ...], low: float = 0, high: float = 1) -> Any:
    return jax.random.uniform(jax.random.key(int(high)), shape, minval=low, maxval=high)


def microseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def race(path: str, peer: Callable[..., Any], *arguments: Any) -> None:
    name = Path(path).stem
    if sys.argv[1:] and name not in sys.argv[1:]:
        return
    ours, theirs = plica.compile_file(ROOT / path, device="cuda").main, jax.jit(peer)
    expected = theirs(*arguments)
    if not jnp.allclose(jnp.from_dlpack(ours(*arguments)), expected, rtol=1e-4, atol=1e-5 * float(expected.max())):
        sys.exit(f"{name}: Plica and JAX disagree")
    other, own = microseconds(lambda: theirs(*arguments).block_until_ready()), microseconds(lambda: ours(*arguments))
    shape = " x ".join(map(str, expected.shape))
    print(f"{name:12} {shape:>16} {own:10.1f} {other:10.1f} {other / own:8.2f}")


def main() -> None:
    print(f"{'':12} {'shape':>16} {'Plica, us':>10} {'JAX, us':>10} {'speed':>8}")
    for exponent in (20, 28):
        n, side = 2**exponent, 2 ** (exponent // 2)
        race("bench/programs/heat.plica", heat, uniform((side, side)))
        options = uniform((n,), 5, 30), uniform((n,), 1, 100), uniform((n,), 0.25, 10)
        race("bench/programs/blackscholes.plica", blackscholes, *options)
        for length in (128, 1024, 16384):
            race("examples/softmax.plica", jax.nn.softmax, uniform((n // length, length), -5, 5))


if __name__ == "__main__":
    main()
