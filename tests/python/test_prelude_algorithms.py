"""Selection, windows, searches, keys and axes, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from test_prelude import array_of, check, close, matrices, run, sides, small, vectors

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each type costs a compilation, and the sort's own tests try them all.
FEW_TYPES = ["f4", "u8"]
long_rows = array_of(["f8"], st.integers(0, 3), st.integers(1, 9) | st.just(700))


def same_bits(result, wanted, strict):
    assert_array_equal(result, wanted, strict=strict)
    assert result.tobytes() == wanted.tobytes() or np.isnan(wanted).any()


def stably_sorted(a, axis=-1):
    return np.take_along_axis(a, a.argsort(axis, kind="stable"), axis)


def greatest_first(a):
    """Reversing a stable sort of the reversed row keeps the earlier of equals first."""
    return a.shape[-1] - 1 - a[..., ::-1].argsort(kind="stable")[..., ::-1]


@given(vectors(FEW_TYPES).filter(len) | long_rows, st.data())
def test_select_and_top_k(a, data):
    k = data.draw(st.integers(0, a.shape[-1] - 1))
    order = greatest_first(a)[..., : k + 1]
    expected = stably_sorted(a)[..., k], np.take_along_axis(a, order, -1), order
    check("let (top, at) = top_k(a, k + 1); (select(a, k), top, at)", *expected, a=a, k=k, compare=same_bits)


@pytest.mark.parametrize("order", [np.asarray, np.sort, lambda a: -np.sort(a), np.round])
def test_long_selections(order):
    a, k = order(np.random.default_rng(1).standard_normal(70_001, "f4")), 17
    at = greatest_first(a)[: k + 1]
    check("let (top, at) = top_k(a, k + 1); (select(a, k), top, at)", stably_sorted(a)[k], a[at], at, a=a, k=k)


@given(array_of(["f8", "i1"], sides, sides, floats=small | st.just(np.nan)).filter(np.size), st.floats(0, 1))
def test_median_and_quantile(a, q):
    wide = a.astype(float)
    expected = np.median(wide, 1), np.median(wide), np.quantile(wide, [q, 1], 0)
    body = "(median(a), median(a, axis(0), axis(1)), quantile(a, [q, 1], axis(0)))"
    check(body, *expected, a=a, q=q, compare=close(1e-15))


@given(vectors(["f4", "i4"], floats=small | st.just(np.nan)), st.integers(1, 40) | st.sampled_from([129, 256, 257]))
def test_rolling(a, width):
    width = min(width, len(a) + 1)
    windows = sliding_window_view(a, width) if width <= len(a) else np.empty((0, width), a.dtype)
    expected = windows.max(1), windows.sum(1, dtype=a.dtype), windows[:, 0], windows[:, -1]
    ends = "unzip(rolling(zip(a, a), w, |(first, _), (_, last)| (first, last)))"
    check(f"let (p, q) = {ends}; (rolling(a, w, max), rolling(a, w, +), p, q)", *expected, a=a, w=width)


# Each is the text of a window of x at i, and its elements in Python.
IRREGULAR_WINDOWS = {
    "x[max(i - w, 0):i]": lambda x, i, w: x[max(i - w, 0) : i],
    "x[i - min(i, w):i + 1]": lambda x, i, w: x[max(i - w, 0) : i + 1],
    "x[i:i + min(w, len(x) - i)]": lambda x, i, w: x[i : i + w],
    "x[max(i - 9, 0):clamp(i + w - 9, max(i - 9, 0), len(x))]": lambda x, i, w: x[max(i - 9, 0) : max(i + w - 9, 0)],
    "x[clamp(i - w, 0, len(x)):clamp(i + w, 0, len(x))]": lambda x, i, w: x[max(i - w, 0) : i + w],
    "generate(w, |j| x[clamp(i + j - 7, 0, len(x) - 1)])": lambda x, i, w: x.take(np.arange(w) + i - 7, mode="clip"),
    "generate(w, |j| x[(i + j) % len(x)])": lambda x, i, w: x.take(np.arange(w) + i, mode="wrap"),
    "generate(w, |j| if i + j < len(x) { x[i + j] } else { 1 })": lambda x, i, w: np.r_[x[i:], [1] * w][:w],
}


@pytest.mark.parametrize("window", IRREGULAR_WINDOWS)
def test_irregular_windows(window):
    """The last element shows any operands that were swapped."""
    total = (
        f"{{ let y = {window}; let (s, last) = fold(zip(y, y), (5, 0), |(s, _), (t, v)| (s + t, v)); s * 1000 + last }}"
    )
    for n, w in [(9, 4), (9, 30), (50, 0), (50, 21), (50, 49), (50, 50), (700, 300), (500, 600), (4200, 33)]:
        x = np.random.default_rng(n).integers(1, 1000, n)
        windows = (np.r_[0, IRREGULAR_WINDOWS[window](x, i, w)] for i in range(n))
        check(
            f"generate(len(x), |i| {total})", np.array([(5 + y.sum()) * 1000 + y[-1] for y in windows], int), x=x, w=w
        )


@given(array_of(["i4"], st.integers(30, 70), st.integers(30, 70)), st.integers(15, 30))
def test_windows_along_any_axis_and_in_lambdas(a, width):
    down, across = (sliding_window_view(a, width, axis).min(-1) for axis in (0, 1))
    body = "(rolling(a, w, min, axis(0)), rolling(a, w, min), generate(len(a), |i| sum(rolling(a[i], w, min))))"
    check(body, down, across, across.sum(1, dtype="i8"), a=a, w=width)


@given(st.sampled_from([0, 1, 70, 300_000]), st.lists(st.floats(0, 1, exclude_max=True), max_size=3))
def test_searches(n, hits):
    a = np.zeros(n, "i4")
    a[[int(hit * n) for hit in hits if n]] = 1
    first, rows = a.argmax() if a.any() else np.int64(n), a[: n // 10 * 10].reshape(10, -1)
    in_rows = np.c_[rows, np.ones(10)].argmax(1)
    body = "(find(a, |v| v > 0), any(a > 0), all(a == 0), find(m, |v| v > 0), generate(len(m), |i| any(m[i] > 0)))"
    check(body, first, a.any(), ~a.any(), in_rows, rows.any(1), a=a, m=rows)


@given(vectors(FEW_TYPES), st.data())
def test_merge_and_unique(a, data):
    cut = data.draw(st.integers(0, len(a)))
    first, second = stably_sorted(a[:cut]), stably_sorted(a[cut:])
    check("merge(a, b)", stably_sorted(a), a=first, b=second, compare=same_bits)
    check("unique(a)", *np.unique(a, return_counts=True), a=a)


@given(matrices(["f4"]), st.data())
def test_sort_seg(a, data):
    at = np.array([0, *sorted(data.draw(st.lists(st.integers(0, a.shape[1]), max_size=6))), a.shape[1]])
    check("sort_seg(a, at)", np.hstack([np.sort(part) for part in np.split(a, at[1:-1], 1)]), a=a, at=at)


def check_by_key(keys, values):
    distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
    totals, last = np.bincount(group, values, len(distinct)).astype(values.dtype), np.zeros_like(first)
    last[group] = np.arange(len(keys))
    ends = "unzip(reduce_by_key(k, zip(indices(k), indices(k)), |(a, _), (_, b)| (a, b)).1)"
    body = f"let (keys, totals) = reduce_by_key(k, v, +); let (first, last) = {ends}; (keys, totals, first, last)"
    check(body, distinct, totals, first, last, k=keys, v=values)


@given(vectors(FEW_TYPES))
def test_reduce_by_key(keys):
    check_by_key(keys, (np.arange(len(keys)) % 5).astype("f4"))


@pytest.mark.parametrize("groups", [300, 9000, 200_000])
def test_reduce_by_many_keys(groups):
    keys = np.random.default_rng(groups).integers(0, groups, 150_001, "u8") << np.uint64(40)
    check_by_key(keys, (np.arange(len(keys)) % 5).astype("f4"))


@given(array_of(["i4"], st.integers(1, 5), sides, st.integers(1, 5), elements=st.integers(-9, 9)))
def test_axes(a):
    running = a.cumsum(1, dtype="i4")
    body = """(fold(a, 0, +, axis(1)), exscan(a, 0, +, axis(1)), full_scan(a, 0, +, axis(1))[:, 1:], sort(a, axis(1)),
               argsort(a, axis(0)), sum(a, axis(2), axis(0)), fold(a, max, axis(0), axis(2)))"""
    ordered = np.sort(a, 1), a.argsort(0, kind="stable")
    check(body, a.sum(1, dtype="i4"), running - a, running, *ordered, a.sum((0, 2), "i8"), a.max((0, 2)), a=a)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("select(a, 3)", "`select` needs a k .* not 3"),
        ("top_k(a, -1).0[0]", "`top_k` needs a k .* not -1"),
        ("quantile(a, 1.5)", "`quantile` needs a q .* not 1.5"),
        ("rolling(a, 0, +)[0]", "`rolling` needs a width .* not 0"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        run(call, [0.0], a=np.zeros(3))


def test_long_sort_by_narrow_keys():
    keys = np.random.default_rng(2).integers(-300, 300, 1 << 20, "i2")
    order = keys.argsort(kind="stable")
    check("sort_by_key(k, indices(k))", keys[order], order, k=keys)
