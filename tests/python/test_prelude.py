"""Every function of the prelude against NumPy.

Floats that are summed or multiplied are small dyadic numbers, so any order of combining gives the same bits.
"""

import functools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

import plica

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each type costs a compilation, so these are one of each kind, and the widths with code of their own.
FLOATS = ["f4", "f8"]
INTEGERS = ["i1", "u2", "i4", "u8"]
NUMBERS = FLOATS + INTEGERS
TYPES = ["?", *NUMBERS]

lengths = st.integers(0, 70) | st.sampled_from([1000, 70_001])
sides = st.integers(0, 19)
small = st.integers(-64, 64).map(lambda eighths: eighths / 8)
powers = st.sampled_from([1.0, -1.0, 2.0, 0.5, 0.0, np.nan])
layouts = st.sampled_from([np.asarray, np.asfortranarray, np.flip])


@st.composite
def array_of(draw, types, *sizes, floats=None, elements=None):
    """Repeats a few drawn elements in a shuffled order, so long arrays are varied but cheap."""
    dtype = np.dtype(draw(st.sampled_from(types)))
    shape = [size if isinstance(size, int) else draw(size) for size in sizes]
    if elements is None and dtype.kind == "f":
        elements = floats
    palette = draw(arrays.arrays(dtype, st.integers(1, 12), elements=elements, fill=st.nothing()))
    return draw(layouts)(np.random.default_rng(draw(st.integers(0, 9))).choice(palette, shape))


def vectors(types=TYPES, **how):
    return array_of(types, lengths, **how)


def matrices(types=TYPES, **how):
    return array_of(types, sides, sides, **how)


def alike(data, model, **how):
    return data.draw(array_of([model.dtype], *model.shape, **how))


def type_of(value):
    value = np.asarray(value)
    name = "bool" if value.dtype == bool else f"{value.dtype.kind}{8 * value.itemsize}"
    return f"{name}[{', '.join('_' * value.ndim)}]" if value.ndim else name


compiled = functools.cache(plica.compile)


def run(body, like, **arguments):
    parameters = ", ".join(f"{name}: {type_of(value)}" for name, value in arguments.items())
    results = ", ".join(map(type_of, like))
    given = compiled(f"export fn f({parameters}) -> ({results}) {{ {body} }}").f(*arguments.values())
    return given if isinstance(given, tuple) else (given,)


def check(body, *expected, compare=None, **arguments):
    """The types of `expected` are declared as the results, so a wrong type does not compile."""
    for result, wanted in zip(run(body, expected, **arguments), expected, strict=True):
        (compare or assert_array_equal)(result, wanted, strict=True)


def close(tolerance):
    return functools.partial(assert_allclose, rtol=tolerance, atol=tolerance)


def check_reduction(name, reduce, a, **how):
    for axis in [None, *range(a.ndim if a.ndim > 1 else 0)]:
        body = f"{name}(a)" if axis is None else f"{name}(a, axis({axis}))"
        try:
            expected = reduce(a, axis=axis)
        except ValueError:
            like = reduce(np.ones([1] * a.ndim, a.dtype), axis=axis)
            if axis is None or a.shape[1 - axis]:  # with no rows either, there is no empty row to report
                with pytest.raises(ValueError):
                    run(body, [like], a=a)
        else:
            check(body, expected, a=a, **how)


def test_every_function_is_tested():
    prelude = "".join(file.read_text() for file in Path(__file__).parents[2].glob("lib/prelude/*.plica"))
    tests = "".join(file.read_text() for file in Path(__file__).parent.glob("test_prelude*.py"))
    strings = re.findall(r'""".*?"""|"[^"\n]*"', tests, re.DOTALL)
    used = set(re.findall(r"\w+", " ".join(strings)))
    assert set(re.findall(r"^fn ([a-z]\w*)", prelude, re.MULTILINE)) - used == set()


# ---- Reductions ----


@pytest.mark.parametrize(
    ("name", "reduce", "types", "floats"),
    [
        ("sum", np.sum, TYPES, small),
        ("minimum", np.min, TYPES, None),
        ("maximum", np.max, TYPES, None),
        ("argmin", np.argmin, TYPES, None),
        ("argmax", np.argmax, TYPES, None),
        ("all", np.all, ["?"], None),
        ("any", np.any, ["?"], None),
        ("count", np.sum, ["?"], None),
    ],
)
@given(data=st.data())
def test_exact_reductions(name, reduce, types, floats, data):
    check_reduction(name, reduce, data.draw(vectors(types, floats=floats) | matrices(types, floats=floats)))


@given(array_of(TYPES, st.integers(0, 10), st.integers(0, 10), floats=powers))
def test_product(a):
    check_reduction("product", np.prod, a)


@given(vectors(["f8"], floats=st.floats(-1e300, 1e300)) | matrices(["f8"], floats=st.floats(-1e300, 1e300)))
def test_exact_sum(a):
    def fsum(a, axis):
        if axis is None:
            return np.float64(math.fsum(a.flat))
        return np.array([math.fsum(line) for line in (a.T if axis == 0 else a)], np.float64)

    check_reduction("exact_sum", fsum, a)


@given(vectors(["?", "i1", "u2", *FLOATS], floats=small) | matrices(FLOATS, floats=small))
def test_moments(a):
    compare = close(1e-4 if a.dtype == "f4" else 1e-10)
    check_reduction("mean", np.mean, a, compare=compare)
    check_reduction("variance", np.var, a, compare=compare)


@given(vectors(floats=small), matrices(floats=small))
def test_cumsum(a, m):
    check("cumsum(a)", np.cumsum(a), a=a)
    check("(cumsum(m), cumsum(m, axis(0)))", np.cumsum(m, 1), np.cumsum(m, 0), m=m)


@given(matrices(NUMBERS, floats=small), st.data())
def test_products(a, data):
    b = data.draw(array_of([a.dtype], a.shape[1], sides, floats=small))
    v = data.draw(array_of([a.dtype], a.shape[1], floats=small))
    wide_a, wide_b, wide_v = (operand.astype(a.sum().dtype) for operand in (a, b, v))
    expected = wide_a @ wide_b, wide_a @ wide_v, wide_v @ wide_b, wide_v @ wide_v
    check("(matmul(a, b), matmul(a, v), matmul(v, b), dot(v, v))", *expected, a=a, b=b, v=v)


# ---- Element by element ----


@given(vectors(NUMBERS), st.data())
def test_choices(a, data):
    b, c = alike(data, a), alike(data, a)
    expected = np.sign(a), np.minimum(np.maximum(a, b), c), np.where(a < b, b, c)
    check("(sign(a), clamp(a, b, c), where(a < b, b, c))", *expected, a=a, b=b, c=c)


@given(vectors(FLOATS))
def test_float_classes(a):
    check("(is_nan(a), is_inf(a), is_finite(a))", np.isnan(a), np.isinf(a), np.isfinite(a), a=a)


@given(vectors(NUMBERS), st.data())
def test_floor_division(a, data):
    b = alike(data, a)
    b[(b == 0) & (b.dtype.kind != "f")] = 3
    check("(floor_div(a, b), floor_mod(a, b))", a // b, a % b, a=a, b=b)


# ---- Making and moving ----


@given(sides, sides, small)
def test_making(h, w, v):
    expected = np.arange(h), np.full((h, w), v), *np.indices((h, w))
    body = "let (i, j) = unzip(indices(fill((h, w), v))); (iota(h), fill((h, w), v), i, j)"
    check(body, *expected, h=h, w=w, v=v)


@given(matrices(), st.integers(-(2**40), 2**40) | sides)
def test_moving(a, shift):
    check(
        "(flatten(a), transpose(a), backpermute(a, shape(a), |i, j| (i, 0 * j)))",
        a.ravel(),
        a.T,
        a[:, [0] * a.shape[1]],
        a=a,
    )
    check("(reverse(a), reverse(a, axis(1)))", a[::-1], a[:, ::-1], a=a)
    check("(roll(a, k), roll(a, k, axis(1)))", np.roll(a, shift, 0), np.roll(a, shift, 1), a=a, k=shift)


@given(matrices(), st.data())
def test_concat(a, data):
    below = data.draw(array_of([a.dtype], sides, a.shape[1]))
    beside = data.draw(array_of([a.dtype], a.shape[0], sides))
    expected = np.vstack([a, below]), np.hstack([a, beside])
    check("(concat(a, below), concat(a, beside, axis(1)))", *expected, a=a, below=below, beside=beside)


@given(array_of(TYPES, st.integers(1, 100), st.integers(1, 4)), st.data())
def test_gather(a, data):
    at = data.draw(vectors(["u1", "i8"], elements=st.integers(0, len(a) - 1)))
    check("(gather(a, at), gather(a[:, 0], at))", a[at], a[at, 0], a=a, at=at)


# ---- Keeping some elements, and ragged data ----


@given(vectors(NUMBERS))
def test_keeping(a):
    keep, changes = a > 1, np.append(True, a[1:] != a[:-1])[: len(a)]
    check("(filter(a, |v| v > 1), dedup(a))", a[keep], a[changes], a=a)
    check("partition(a, |v| v > 1)", a[keep], a[~keep], a=a)


@given(matrices(), st.data())
def test_compact(a, data):
    keep = data.draw(array_of(["?"], len(a)))
    check("compact(a, keep)", a[keep], a=a, keep=keep)


@given(vectors(INTEGERS, elements=st.integers(0, 9)))
def test_ragged(a):
    counts = a.astype("i8")
    starts = np.append(0, np.cumsum(counts))
    places = np.arange(starts[-1]) - np.repeat(starts[:-1], counts)
    body = "(offsets(a), expand(a, |k| k, |k, j| 10 * i64(k) + j))"
    check(body, starts, 10 * np.repeat(counts, counts) + places, a=a)


# ---- Counting and sorting ----


@given(st.integers(1, 127), st.data())
def test_counting(bins, data):
    keys = data.draw(vectors(INTEGERS, elements=st.integers(0, bins - 1)))
    weights = data.draw(array_of(["f8"], len(keys), floats=small))
    counts, totals = (np.bincount(keys.astype("i8"), each, bins) for each in (None, weights))
    check("(bincount(k, n), bincount(k, n, w))", counts, totals.astype("f8"), k=keys, n=bins, w=weights)
    check("group(k, n)", np.argsort(keys, kind="stable"), np.append(0, np.cumsum(counts)), k=keys, n=bins)


@given(vectors(NUMBERS, floats=small | st.just(np.nan)), st.sampled_from([1, 2, 16, 1024]))
def test_histogram(a, bins):
    check("histogram(a, -3, 5, bins)", np.histogram(a.astype("f8"), bins, (-3, 5))[0], a=a, bins=bins)


@given(vectors(), st.data())
def test_sorting(keys, data):
    order, wanted = np.argsort(keys, kind="stable"), data.draw(vectors([keys.dtype]))
    check("(sort(k), argsort(k))", keys[order], order, k=keys)
    check("sort_by_key(k, iota(len(k)))", keys[order], order, k=keys)
    check("search_sorted(k, v)", np.searchsorted(keys[order], wanted), k=keys[order], v=wanted)


# ---- Random numbers ----


def philox(seed, counter):
    """Philox4x32-10 as two 64-bit words. NumPy's own generator is the 4x64 kind."""
    low = 2**32 - 1
    words, key = [counter & low, counter >> 32, 0 * counter, 0 * counter], [seed & low, seed >> 32]
    for _ in range(10):
        first, second = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [second >> 32 ^ words[1] ^ key[0], second & low, first >> 32 ^ words[3] ^ key[1], first & low]
        key = [key[0] + 0x9E3779B9 & low, key[1] + 0xBB67AE85 & low]
    return words[0] | words[1] << 32, words[2] | words[3] << 32


@given(st.integers(0, 2**64 - 1), vectors(["u8"]))
def test_random(seed, i):
    bits = philox(seed, i)
    u, v = ((word >> 11) / 2**53 for word in bits)
    check("(random(seed, i), uniform(seed, i))", bits[0], u, seed=np.uint64(seed), i=i)
    normal = np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v)
    check("normal(seed, i)", normal, compare=close(1e-13), seed=np.uint64(seed), i=i)
