"""The Fourier transforms against NumPy's."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import plica

SOURCE = """
    export fn line(z: c128[n]) -> c128[n] { fft(z) }
    export fn middle(z: c64[h, n, w]) -> c64[h, n, w] { ifft(z, axis(1)) }
    export fn real(x: f64[n, w]) -> c128[n / 2 + 1, w] { rfft(x, axis(0)) }
    export fn real_back(z: c128[h, m], n: i64) -> f64[h, n] { irfft(z, n) }
    export fn each(z: c128[h, n, w]) -> c128[h, n, w] { generate(h, |i| ifft(z[i], axis(0))) }
"""
PROGRAM = plica.compile(SOURCE, threads=3)

# Any short length; every radix, in one pass and in several; and primes on either side of those that are radices.
lengths = st.integers(1, 140) | st.sampled_from([512, 1000, 1001, 61 * 59, 4096, 2 * 67, 1009, 3**7, 1 << 15])
widths = st.sampled_from([0, 1, 3, 8, 21])

# Most new shapes make new machine code.
sparingly = settings(max_examples=settings().max_examples // 3 + 1)


def complexes(*shape):
    return np.random.default_rng(shape).standard_normal((*shape, 2)).view(complex)[..., 0]


def assert_near(result, expected, dtype):
    """The error, as a share of the whole result, is a few epsilons whatever the length."""
    assert (result.dtype, result.shape) == (dtype, expected.shape)
    assert np.linalg.norm(result - expected) <= 6 * np.finfo(dtype).eps * np.linalg.norm(expected)


@given(lengths, st.sampled_from([1, -1]))
@example((1 << 20) + (1 << 19), 1)
@example(100_003, 1)
def test_fft(n, step):
    z = complexes(n)[::step]
    assert_near(PROGRAM.line(z), np.fft.fft(z), np.complex128)


@sparingly
@given(widths, lengths, widths)
def test_ifft_along_an_axis(h, n, w):
    z = complexes(h, n % 5000, w % 9).astype(np.complex64)
    assert_near(PROGRAM.middle(z), np.fft.ifft(z.astype(complex), axis=1), np.complex64)


@sparingly
@given(lengths, widths)
def test_rfft(n, w):
    x = complexes(n, w).real
    assert_near(PROGRAM.real(x), np.fft.rfft(x, axis=0), np.complex128)


@sparingly
@given(widths, lengths, st.sampled_from([0, 0, -1, 3]))
def test_irfft_pads_or_cuts_its_frequencies(h, n, surplus):
    z = complexes(h, max(n // 2 + 1 + surplus, 1))
    assert_near(PROGRAM.real_back(z, n), np.fft.irfft(z, n), np.float64)


@pytest.mark.parametrize("n", [1, 2, 16, 7 * 45, 67, 1024])
def test_in_a_lambda(n):
    z = complexes(21, n, 9)
    assert_near(PROGRAM.each(z), np.fft.ifft(z, axis=1), np.complex128)


def test_a_nan_spoils_only_its_own_line():
    z = complexes(9, 24, 1).astype(np.complex64)
    z[4, 5] = np.nan
    assert_array_equal(np.isnan(PROGRAM.middle(z)).all(axis=(1, 2)), np.arange(9) == 4)


def test_threads_change_no_bit():
    z = complexes(40_000)
    assert_array_equal(plica.compile(SOURCE.splitlines()[1], threads=1).line(z), PROGRAM.line(z))


def test_an_empty_axis_is_refused():
    with pytest.raises(Exception, match="`fft` needs an axis with at least one element"):
        PROGRAM.line(np.zeros(0, complex))
    with pytest.raises(Exception, match="`irfft` needs a length of at least 1, not -2"):
        PROGRAM.real_back(np.zeros((1, 1), complex), -2)
