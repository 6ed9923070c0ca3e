"""The workloads in JAX, compiled whole, with their inputs already on its CPU device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from entries import BINS, HEAT_STEPS, MOST_ITERATIONS, Array, Entries, Entry, call_price
from jax import lax

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

Function = Callable[..., Any]
Workload = Callable[..., Entries]
BODIES_PER_BATCH = 64


def plain(function: Function, inputs: Any) -> Entry:
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*inputs))


def donating(function: Function, inputs: Any, room: Array) -> Entry:
    """Each call reuses the memory of the last result, which is how JAX avoids allocating."""
    compiled = jax.jit(lambda _, *arrays: function(*arrays), donate_argnums=0, keep_unused=True)
    result = jnp.array(room)

    def run() -> Any:
        nonlocal result
        result = compiled(result, *inputs).block_until_ready()
        return result

    return run


def workload(*functions: Function, results: int = 1) -> Workload:
    def enter(*arrays: Array) -> Entries:
        inputs, room = jax.block_until_ready(jax.device_put(arrays[:-results])), arrays[-1]
        if results == 1 and room.size > BINS:
            return {function.__name__: donating(function, inputs, room) for function in functions}
        return {function.__name__: plain(function, inputs) for function in functions}

    return enter


def add_one(x: Any) -> Any:
    return x + 1


def sum_of_products(x: Any, y: Any) -> Any:
    return (x * y).sum()


def four_reductions(x: Any) -> Any:
    return x.min(), x.max(), x.sum(), x @ x


def first_of_greatest(x: Any) -> Any:
    return jnp.where(x == x.max(), jnp.arange(len(x), dtype=jnp.int32), len(x)).min()


def kadane(x: Any) -> Any:
    def step(state: Any, value: Any) -> Any:
        ending = jnp.maximum(state[0] + value, 0)
        return (ending, jnp.maximum(state[1], ending)), None

    return lax.scan(step, (jnp.int32(0), jnp.int32(0)), x)[0][1]


def sum_rows(x: Any) -> Any:
    return x.sum(axis=1)


def add_columns(x: Any) -> Any:
    return sum(x[:, column] for column in range(x.shape[1]))


def spmv(first: Array, columns: Array, values: Array, x: Array, out: Array) -> Entries:
    """JAX wants each entry's row, which is worked out beforehand."""

    def segment_sum(rows: Any, columns: Any, values: Any, x: Any) -> Any:
        products = values * x.at[columns].get(mode="promise_in_bounds")
        return jax.ops.segment_sum(products, rows, len(out), indices_are_sorted=True, mode="promise_in_bounds")

    rows = np.repeat(np.arange(len(out), dtype=np.int32), np.diff(first))
    return workload(segment_sum)(rows, columns, values, x, out)


def cumsum(x: Any) -> Any:
    return lax.cumsum(x)


def running_total(x: Any) -> Any:
    return lax.scan(lambda total, value: (total + value,) * 2, jnp.zeros((), x.dtype), x)[1]


def associative_scan(a: Any, b: Any) -> Any:
    return lax.associative_scan(lambda left, right: (left[0] * right[0], left[1] * right[0] + right[1]), (a, b))[1]


def serial_scan(a: Any, b: Any) -> Any:
    return lax.scan(lambda value, pair: (pair[0] * value + pair[1],) * 2, jnp.float32(0), (a, b))[1]


def filter(x: Array, _: Array) -> Entries:
    """Shapes are static, so the result is padded and comes with its length."""

    def scatter(x: Any) -> Any:
        ends = jnp.cumsum(x > 0.5, dtype=jnp.int32)
        return jnp.empty_like(x).at[jnp.where(x > 0.5, ends - 1, len(x))].set(x, mode="drop"), ends[-1]

    def trim(run: Entry) -> Array:
        padded, length = run()
        return np.asarray(padded)[: int(length)]

    return {"scatter": partial(trim, plain(scatter, [jax.device_put(x)]))}


def count_bins(x: Any) -> Any:
    return jnp.zeros(BINS, jnp.int64).at[(x * BINS).astype(jnp.uint32)].add(1, mode="promise_in_bounds")


def scatter_add(grid: Any, cells: Any, charges: Any) -> Any:
    return grid.at[cells].add(charges, mode="promise_in_bounds")


def prices(spot: Any, strike: Any, years: Any) -> Any:
    return call_price(spot, strike, years, jnp)


def escape_times(real: Any, imaginary: Any) -> Any:
    def step(_: Any, state: Any) -> Any:
        x, y, times = state
        return x * x - y * y + real, 2 * x * y + imaginary, times + (x * x + y * y < 4)

    zero = jnp.zeros(jnp.broadcast_shapes(real.shape, imaginary.shape), jnp.float32)
    return lax.fori_loop(0, MOST_ITERATIONS, step, (zero, zero, zero.astype(jnp.int32)))[2]


def whole_image(real: Any, imaginary: Any) -> Any:
    return escape_times(real, imaginary[:, None])


def row_by_row(real: Any, imaginary: Any) -> Any:
    return lax.map(partial(escape_times, real), imaginary)


def shifted_copies(start: Any) -> Any:
    def step(_: Any, u: Any) -> Any:
        up, down = jnp.concatenate([u[:1], u[:-1]]), jnp.concatenate([u[1:], u[-1:]])
        left, right = jnp.hstack([u[:, :1], u[:, :-1]]), jnp.hstack([u[:, 1:], u[:, -1:]])
        return 0.2 * (u + up + down + left + right)

    return lax.fori_loop(0, HEAT_STEPS, step, start, unroll=2)


def padded_slices(start: Any) -> Any:
    def step(_: Any, u: Any) -> Any:
        wide = jnp.pad(u, 1, "edge")
        return 0.2 * (u + wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:])

    return lax.fori_loop(0, HEAT_STEPS, step, start, unroll=2)


def pulls(x: Any, y: Any, z: Any, mass: Any, batch: int | None = None) -> Any:
    def pull(body: Any) -> Any:
        gaps = x - body[0], y - body[1], z - body[2]
        inverse = lax.rsqrt(sum(gap * gap for gap in gaps) + 0.01)
        return tuple((mass * inverse**3 * gap).sum() for gap in gaps)

    return lax.map(pull, (x, y, z), batch_size=batch) if batch else jax.vmap(pull)((x, y, z))


def pulls_in_batches(x: Any, y: Any, z: Any, mass: Any) -> Any:
    return pulls(x, y, z, mass, BODIES_PER_BATCH)


def unstable_sort(x: Any) -> Any:
    return lax.sort(x, is_stable=False)


copy = workload(add_one)
dot = workload(jnp.dot, sum_of_products)
stats = workload(four_reductions, results=4)
argmax = workload(jnp.argmax, first_of_greatest)
mss = workload(kadane)
rowsum = workload(sum_rows, add_columns)
cumsum_i32 = cumsum_f64 = workload(cumsum, running_total)
recurrence = workload(associative_scan, serial_scan)
histogram = workload(count_bins)
deposit = workload(scatter_add)
blackscholes = workload(prices)
mandelbrot = workload(whole_image, row_by_row)
heat = workload(padded_slices, shifted_copies)
nbody = workload(pulls, pulls_in_batches, results=3)
sort = workload(unstable_sort)
