"""The prelude's matrices, samples, contractions and solvers against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_prelude import FLOATS, array_of, check, close, matrices, run, sides, small, vectors

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each function is compiled for each type and layout, so most get just two types.
FEW = ["f4", "i4"]
diagonals = st.integers(-21, 21).map(np.int64)
tiny = st.integers(-9, 9)

# ---- Matrices and samples ----


@given(matrices(FEW, elements=tiny), diagonals)
def test_parts_of_matrices(a, k):
    wide = a.dtype if a.dtype.kind == "f" else np.int64
    expected = np.diag(a, k), np.trace(a, k, dtype=wide), np.tril(a, k), np.triu(a, k), np.diag(np.diag(a), k)
    check("(diag(a, k), trace(a, k), tril(a, k), triu(a, k), diag(diag(a), k))", *expected, a=a, k=k)


@given(sides, sides, small, small)
def test_made_from_nothing(m, n, lo, hi):
    m, n, lo, hi = np.int64(m), np.int64(n), np.float64(lo), np.float64(hi)
    check(
        "(eye(m), eye(m, n), linspace(lo, hi, n))",
        np.eye(m),
        np.eye(m, n),
        np.linspace(lo, hi, n),
        m=m,
        n=n,
        lo=lo,
        hi=hi,
    )


@given(array_of(FEW, sides, 3, elements=tiny))
def test_products_of_vectors(a):
    expected = np.outer(a[:, 0], a), np.cross(a, a[::-1]), np.stack([a, -a]), np.stack([a, -a, a], 2)
    check("(outer(a[:, 0], a), cross(a, reverse(a)), stack(a, -a), stack(a, -a, a, axis(2)))", *expected, a=a)


@given(matrices(["f8", "i1"], elements=tiny))
def test_lengths_and_spreads(a):
    expected = np.linalg.norm(a), np.linalg.norm(a, axis=0), np.std(a), np.std(a, axis=1)
    check("(norm(a), norm(a, axis(0)), std(a), std(a, axis(1)))", *expected, compare=close(1e-13), a=a)


@given(matrices(["?", "f4", "u2"]))
def test_differences(a):
    check("(diff(a), diff(a, axis(0)))", np.diff(a), np.diff(a, axis=0), a=a)


@given(array_of(["i4"], st.integers(1, 5), st.integers(1, 5)), *[st.integers(0, 12).map(np.int64)] * 2)
def test_padding(a, m, n):
    expected = np.pad(a, m), np.pad(a, (m, n), constant_values=7), np.pad(a, ((m, n), (0, m)), "edge")
    expected += np.pad(a, m, "reflect"), np.pad(a, n, "wrap")
    body = "(pad(a, m), pad(a, (m, n), 7), pad(a, ((m, n), (0, m)), CLAMP), pad(a, m, MIRROR), pad(a, n, WRAP))"
    check(body, *expected, a=a, m=m, n=n)


@given(
    vectors(["f8"], floats=small | st.just(np.nan)),
    st.lists(st.tuples(small, small), min_size=2, unique_by=lambda p: p[0]),
)
def test_interpolation(x, points):
    xs, ys = np.array(sorted(points)).T
    check("interp(x, xs, ys)", np.interp(x, xs, ys), compare=close(1e-14), x=x, xs=xs, ys=ys)


# ---- Contractions ----

NOTATIONS = ["ii->i", "ij->", "ijk->ki", "ik,kj->ij", "bik,bjk->bij", "i,j->ji", "ij,ij->", "ik,kl,lj->ij", "i,ij,j->"]


@given(st.sampled_from(NOTATIONS), st.fixed_dictionaries(dict.fromkeys("bijkl", st.integers(0, 9))), st.data())
def test_einsum(notation, sizes, data):
    terms = notation.split("->")[0].split(",")
    operands = {
        name: data.draw(array_of(["f8"], *map(sizes.get, term), floats=small))
        for name, term in zip("xyz", terms, strict=False)
    }
    check("einsum" + f'("{notation}", {", ".join(operands)})', np.einsum(notation, *operands.values()), **operands)


@given(array_of(["f4"], st.integers(0, 3), 2, 5, 5, floats=small))
def test_batches_of_products(a):
    m = np.arange(25, dtype="f").reshape(5, 5)
    expected = a @ a, a @ m, m[0] @ a, a @ m[0], a @ a[:1].sum(0)
    body = "(matmul(a, a), matmul(a, m), matmul(m[0], a), matmul(a, m[0]), matmul(a, sum(a[:min(len(a), 1)], axis(0))))"
    check(body, *expected, a=a, m=m)


# ---- Linear systems ----


def check_solvers(a, b):
    positive = a @ a.conj().swapaxes(-1, -2)
    expected = (
        np.linalg.solve(a, b[..., None])[..., 0],
        np.linalg.inv(a),
        np.linalg.det(a),
        np.linalg.cholesky(positive),
    )
    tolerance = 1000 * np.finfo(a.dtype).eps
    check(
        "(solve(a, b), inverse(a), det(a), cholesky(tril(p)))",
        *expected,
        compare=close(tolerance),
        a=a,
        b=b,
        p=positive,
    )


def system(seed, dtype, *shape):
    """Well conditioned, with a determinant near 1, and in need of pivots."""
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((2, *shape, shape[-1])), rng.standard_normal((2, *shape))
    a, b = (part[0] + 1j * part[1] if np.dtype(dtype).kind == "c" else part[0] for part in (a, b))
    return (np.linalg.qr(a).Q * rng.uniform(0.9, 1.1, a.shape[-1])).astype(dtype), b.astype(dtype)


@given(st.integers(0, 99), st.sampled_from([0, 1, 2, 47, 48, 49, 150]))
def test_one_system(seed, n):
    check_solvers(*system(seed, "f8", n))


@given(st.integers(0, 99), st.sampled_from(FLOATS), st.sampled_from([0, 1, 70]), st.sampled_from([1, 3, 11]))
def test_many_systems(seed, dtype, count, n):
    check_solvers(*system(seed, dtype, count, n))


@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 3)])
def test_a_singular_matrix(shape):
    a = np.broadcast_to([[0.0, 1, 2], [0, 2, 4], [0, 1, 5]], shape)
    like = a[..., 0], a, a[..., 0, 0], a
    x, inverted, determinant, root = run(
        "(solve(a, b), inverse(a), det(a), cholesky(tril(p)))", like, a=a, b=a[..., 1], p=-a - 1
    )
    assert not (np.isfinite(x).all() or np.isfinite(inverted).all() or np.isfinite(root).all() or determinant.any())
