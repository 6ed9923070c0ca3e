"""Plica beside JAX and CuPy: three workloads at two sizes, a spread of everyday programs, and arrays on the host."""

import sys
from typing import Any

import cupy
import cupyx.scipy.sparse
import jax
import jax.numpy as jnp
import numpy as np
from racing import HEADING, disagreements, entry, is_wanted, microseconds, race_cupy, race_jax, uniform

N = 2**26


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


def race_workloads(n: int) -> None:
    race_jax("bench/programs/heat.plica", heat, uniform((int(n**0.5),) * 2))
    options = uniform((n,), 5, 30), uniform((n,), 1, 100), uniform((n,), 0.25, 10)
    race_jax("bench/programs/blackscholes.plica", blackscholes, *options)
    for length in (128, 1024, 16384):
        race_jax("examples/softmax.plica", jax.nn.softmax, uniform((n // length, length), -5, 5))


def squared_distances(p: Any, q: Any) -> Any:
    return (p * p).sum(1)[:, None] + (q * q).sum(1) - 2 * p @ q.T


def race_matrices() -> None:
    square = uniform((8192, 8192))
    race_jax("transposed", jnp.transpose, square)
    race_jax("symmetric", lambda x: (x + x.T) / 2, uniform((8192, 8192), dtype=np.float64))
    race_jax("product", jnp.matmul, uniform((4096, 4096)), uniform((4096, 4096)))
    race_jax("double_product", jnp.matmul, *(uniform((2048, 2048), dtype=np.float64) for _ in range(2)))
    for name, n in ("batched", 16), ("batched_any", 16), ("batched_any", 5), ("batched_any", 64):
        race_jax(name, jnp.matmul, *(uniform((N // 4 // n**2, n, n), dtype=np.float64) for _ in range(2)))
    for name, n in ("solved_3", 3), ("solved_any", 3), ("solved_any", 8):
        systems = uniform((10**6, n, n), dtype=np.float64) + n * jnp.eye(n), uniform((10**6, n), dtype=np.float64)
        race_jax(name, lambda a, b: jnp.linalg.solve(a, b[..., None])[..., 0], *systems)
    race_jax("matvec", jnp.matmul, square, uniform((8192,)))
    race_jax("vecmat", jnp.matmul, uniform((8192,)), square)
    race_jax("gram", lambda x: x.T @ x, uniform((N // 64, 64)))
    p, q = (cupy.from_dlpack(uniform((8192, 64))) for _ in range(2))
    race_cupy("distances", lambda: cupy.sqrt(squared_distances(p, q)), p, q)


def race_rows(length: int) -> None:
    x = uniform((N // length, length))
    race_jax("row_sums", lambda x: x.sum(1), x)
    race_jax("column_sums", lambda x: x.sum(0), x)
    race_jax("row_scans", lambda x: x.cumsum(1), x)
    race_jax("column_scans", lambda x: x.cumsum(0), x)
    race_jax("best", lambda x: x.argmax(1), x)
    race_jax("unit_rows", lambda x: x / jnp.linalg.norm(x, axis=1, keepdims=True), x)


def turned(x: Any) -> Any:
    v = jnp.roll(x, -1, 1)
    for _ in range(4):
        v = jnp.roll(v, 1, 1) * v.sum(1, keepdims=True) * 0.5
    return v


def gravity(x: Any, y: Any, z: Any, m: Any) -> Any:
    gaps = [p - p[:, None] for p in (x, y, z)]
    r = sum(gap * gap for gap in gaps) + 0.01
    return tuple((m / (r * jnp.sqrt(r)) * gap).sum(1) for gap in gaps)


def kmeans(points: Any, centres: Any, rounds: int) -> Any:
    for _ in range(rounds):
        labels = ((centres * centres).sum(1) - points @ (2 * centres.T)).argmin(1)
        totals = cupy.zeros_like(centres)
        cupy.add.at(totals, labels, points)
        centres = totals / cupy.bincount(labels)[:, None]
    return centres


def tridiagonal(below: Any, diagonal: Any, above: Any, right: Any) -> Any:
    return jax.lax.linalg.tridiagonal_solve(below.at[:, 0].set(0), diagonal, above.at[:, -1].set(0), right[..., None])[
        ..., 0
    ]


def factored(a: Any) -> Any:
    index = jnp.arange(len(a))

    def step(k: int, a: Any) -> Any:
        column = jnp.where(index > k, a[:, k] / a[k, k], 0)
        a -= jnp.outer(column, jnp.where(index > k, a[k], 0))
        return a.at[:, k].set(jnp.where(index > k, column, a[:, k]))

    return jax.lax.fori_loop(0, len(a), step, a)


def race_lambdas() -> None:
    for side in (64, 1024):
        race_jax("factored", factored, uniform((side, side), dtype=np.float64) + side * jnp.eye(side))
    race_jax("layer_norm", lambda x: jax.nn.standardize(x, epsilon=1e-5), uniform((N // 768, 768)))
    race_jax("examples/softmax.plica", jax.nn.softmax, uniform((4, N // 4)))
    race_jax(
        "columns_in_turn",
        lambda x, q: x - jnp.outer(q, q @ x),
        *(uniform(s, dtype=np.float64) for s in ((1024, 8192), (1024,))),
    )
    race_jax("turned", turned, uniform((N // 4, 3)))
    race_jax("examples/nbody.plica", gravity, *(uniform((2**15,)) for _ in range(4)))
    points = cupy.random.random((2**22, 8))
    race_cupy("examples/kmeans.plica", lambda: kmeans(points, points[:32], 5), points, points[:32], 5)
    bands = (uniform((2**18, 64), low, low + 1, np.float64) for low in (0, 3, 0, 0))
    race_jax("examples/tridiagonal.plica", tridiagonal, *bands)


def neighbours(u: Any) -> Any:
    return sum(jnp.roll(u, shift, axis) for axis in range(u.ndim) for shift in (1, -1))


def convolved(x: Any, taps: Any) -> Any:
    h, w = (size - len(taps) + 1 for size in x.shape)
    return sum(x[p : p + h, q : q + w] * taps[p, q] for p, q in np.ndindex(taps.shape))


def conjugate_gradient(b: Any) -> Any:
    return jax.scipy.sparse.linalg.cg(lambda p: 4.1 * p - neighbours(p), b, tol=0, maxiter=50)[0]


def race_stencils() -> None:
    race_jax("laplacian", lambda u: neighbours(u) - 6 * u, uniform((400, 400, 400)))
    race_jax("convolved", convolved, uniform((8192, 8192)), uniform((5, 5)))
    for side in (512, 1024):
        race_jax("conjugate_gradient", conjugate_gradient, uniform((side, side), dtype=np.float64))


def race_sparse(mean_length: int) -> None:
    rows = N // mean_length
    first = cupy.concatenate([cupy.array([0]), cupy.sort(cupy.random.randint(0, N, rows - 1)), cupy.array([N])])
    columns = ((cupy.arange(N) // mean_length + cupy.random.randint(0, 1000, N)) % rows).astype(np.int32)
    values, x = cupy.random.random(N), cupy.random.random(rows)
    matrix = cupyx.scipy.sparse.csr_matrix((values, columns, first), (rows, rows))
    matrix.has_canonical_format = True
    race_cupy("bench/programs/spmv.plica", lambda: matrix @ x, first, columns, values, x)


def least_by_key(x: Any, key: Any) -> Any:
    least = jax.ops.segment_min(x, key, 16)
    return least, jax.ops.segment_min(jnp.where(x == least[key], jnp.arange(len(x)), len(x)), key, 16)


def race_indices() -> None:
    race_jax("least_by_key", least_by_key, uniform((N // 4,)), uniform((N // 4,), 0, 16, np.int32))
    x, at = uniform((2**22,)), uniform((N,), 0, 2**22, np.int32)
    race_jax("gathered", lambda x, at: x[at], x, at)
    race_jax("deposited", lambda x, at, q: x.at[at].add(q), x, at, uniform((N,)))
    keys, wanted = cupy.sort(cupy.from_dlpack(x)), cupy.from_dlpack(uniform((N // 4,)))
    race_cupy("searched", lambda: cupy.searchsorted(keys, wanted), keys, wanted)
    race_sparse(8)
    race_sparse(200)


def race_sorts() -> None:
    keys, cells = cupy.from_dlpack(uniform((N,))), cupy.random.randint(0, 10**6, N)
    race_cupy("order", keys.argsort, keys)
    race_cupy("order_of_cells", cells.argsort, cells)
    for length in (32, 200, 1000):
        x = uniform((N // 4 // length, length))
        race_jax("sorted_rows", jnp.sort, x)
        race_jax("medians", lambda x: jnp.sort(x)[:, x.shape[1] // 2], x)


def batch_norm(x: Any) -> Any:
    return (x - x.mean((0, 1, 2))) / jnp.sqrt(x.var((0, 1, 2)) + 1e-5)


def race_networks() -> None:
    race_jax("batch_norm", batch_norm, uniform((256, 56, 56, 64)))
    layers = uniform((4096, 1024), -1, 1), uniform((1024, 2048), -1, 1), uniform((2048, 1000), -0.01, 0.01)
    race_jax("perceptron", lambda x, a, b: jax.nn.softmax(jnp.maximum(x @ a, 0) @ b), *layers)


def race_library() -> None:
    for shape in (1, 2**22), (8192, 1024):
        race_jax("spectra", jnp.fft.fft, uniform(shape) + 1j * uniform(shape))
    a = uniform((1000, 1000), dtype=np.float64)
    a = a + a.T + 100 * jnp.eye(1000)
    race_jax("large_solve", jnp.linalg.solve, a, a[0])
    race_jax("large_cholesky", jnp.linalg.cholesky, a)


def race_loops() -> None:
    race_jax("counted_in_loops", lambda x: jnp.bincount(x.ravel(), length=256), uniform((4096, 4096), 0, 256, np.uint8))
    race_jax("transposed_in_loops", jnp.transpose, uniform((8192, 8192)))
    a = uniform((4096, 4096), dtype=np.float64)
    race_jax("both_in_loops", lambda a, p: (p @ a, a @ p), a, a[0])


def race_copies() -> None:
    x = np.random.default_rng(0).random((8192, 8192), np.float32)
    race_cupy("row_sums", lambda: cupy.asarray(x).sum(1).get(), x)
    race_cupy("row_scans", lambda: cupy.asarray(x).cumsum(1).get(), x)


def time_overlap() -> None:
    """Of two arguments and two results, the second upload and the first download have a kernel beside them."""
    name, stages = entry("stages")
    if not is_wanted(name):
        return
    host = [np.random.default_rng(seed).random(N, np.float32) for seed in range(2)]
    device, out = [cupy.asarray(x) for x in host], tuple(np.zeros_like(x) for x in host)
    copies = microseconds(lambda: stages(*host, 0, out=out))
    kernels = microseconds(lambda: stages(*device, 250))
    together = microseconds(lambda: stages(*host, 250, out=out))
    print(f"{name}: 1 GiB of copies alone {copies:.0f} us, the kernels alone {kernels:.0f}, together {together:.0f}")


def main() -> None:
    print(HEADING)
    race_workloads(2**20)
    race_workloads(2**28)
    race_matrices()
    race_rows(8)
    race_rows(8192)
    race_lambdas()
    race_stencils()
    race_indices()
    race_sorts()
    race_networks()
    race_library()
    race_loops()
    print("With the arrays on the host:")
    race_copies()
    time_overlap()
    if disagreements:
        sys.exit(f"Plica and its peer disagree on: {', '.join(disagreements)}")


if __name__ == "__main__":
    main()
