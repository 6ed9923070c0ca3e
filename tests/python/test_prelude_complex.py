"""Complex numbers and float16 against NumPy, and their arrays on the way in and out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import plica

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FUNCTIONS = plica.compile("""
    export fn f(z: c128[n], w: c128[n]) -> c128[10, n] {
        [z * w, z / w, exp(z), log(w), sqrt(z), sin(z), cos(z), pow(w, z / 8), c128(abs(z)), c128(arg(z))]
    }""").f
PROGRAM = plica.compile("""
    export fn scaled(z: c64[h, w], by: c64) -> (c64[h, w], c64) { (z * by, sum(z)) }
    export fn upper(z: c128[n]) -> c128[_] { filter(z, |v| v.im > 0) }
    export fn halves(x: f16[n], y: f16[n], by: f16) -> f16[5, n] { [x + y, x * y, x / y, sqrt(x), x * by] }
    export fn narrowed(x: f64[n]) -> f16[n] { f16(x) }
""")


@given(st.integers(0, 99), st.integers(0, 70), st.sampled_from([1e-150, 1e-8, 1.0, 30.0]))
def test_functions_agree_with_numpy(seed, n, scale):
    z, w = scale * np.random.default_rng(seed).standard_normal((2, n, 2)).view(complex)[..., 0]
    expected = [z * w, z / w, np.exp(z), np.log(w), np.sqrt(z), np.sin(z), np.cos(z), w ** (z / 8), abs(z), np.angle(z)]
    assert_allclose(FUNCTIONS(z, w), expected, rtol=3e-14)


ALGEBRA = plica.compile("""
    fn several(a, b) {
        let hermitian = a @ conj(transpose(a)) + c128(eye(len(a)));
        [solve(a, b), cholesky(hermitian), fill(shape(a), det(a) / norm(b)), einsum("ij,kj->ik", a, b)]
    }
    export fn alone(a: c128[n, n], b: c128[n, n]) -> c128[4, n, n] { several(a, b) }
    export fn batched(a: c128[h, n, n], b: c128[h, n, n]) -> c128[h, 4, n, n] { generate(h, |i| several(a[i], b[i])) }
""")


@pytest.mark.parametrize("n", [1, 5, 53])
def test_linear_algebra_agrees_with_numpy(n):
    a, b = np.random.default_rng(n).standard_normal((2, n, n, 2)).view(complex)[..., 0]
    ratio = np.full((n, n), np.linalg.det(a) / np.linalg.norm(b))
    expected = [np.linalg.solve(a, b), np.linalg.cholesky(a @ a.conj().T + np.eye(n)), ratio, a @ b.T]
    assert_allclose(ALGEBRA.alone(a, b), expected, rtol=1e-10)
    assert_allclose(ALGEBRA.batched(a[None], b[None])[0], expected, rtol=1e-10)


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T, lambda a: a[::-1, ::2], lambda a: a[:1, :0]])
def test_views_are_read_and_written_where_they_lie(view):
    z = view(np.arange(2 * 20 * 18, dtype=np.float32).view(np.complex64).reshape(20, 18))
    out = view(np.zeros((20, 18), np.complex64))
    product, total = PROGRAM.scaled(z, 2 - 1j, out=(out, None))
    assert product is out
    assert_array_equal(out, z * np.complex64(2 - 1j), strict=True)
    assert_array_equal(total, z.sum(), strict=True)


def test_a_result_of_unknown_length_counts_whole_numbers():
    z = np.array([1j, -1j, 2 + 3j])
    assert_array_equal(PROGRAM.upper(z), [1j, 2 + 3j], strict=True)
    assert_array_equal(PROGRAM.upper(z, out=np.empty(2, complex)), [1j, 2 + 3j])
    with pytest.raises(Exception, match=r"is c128\[2\], but its capacity is 1 "):
        PROGRAM.upper(z, out=np.empty(1, complex))


def test_scalars_take_the_declared_type():
    z = np.ones((1, 1), np.complex64)
    assert [PROGRAM.scaled(z, by)[0].item() for by in (2, 0.5, 1j, np.complex64(3j))] == [2, 0.5, 1j, 3j]
    with pytest.raises(TypeError, match="must be complex64, not complex128"):
        PROGRAM.scaled(z.astype(complex), 1)


def test_every_float16_computes_as_in_numpy():
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    y = np.random.default_rng(0).permutation(x)
    assert_array_equal(PROGRAM.halves(x, y, 0.1), np.stack([x + y, x * y, x / y, np.sqrt(x), x * 0.1]), strict=True)


def test_float64_is_rounded_once():
    exact = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(float)
    ties = (exact[:-1] + exact[1:]) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    assert_array_equal(PROGRAM.narrowed(x), x.astype(np.float16), strict=True)
