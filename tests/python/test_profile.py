"""What `explain` and `profile` say of a call."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plica

PICK = plica.compile("""export fn pick(x: f64[n], at: i64[m]) -> f64[m] {
    let sorted = sort(x);
    map(at, |i| sorted[i])
}""").pick


def test_profile_gives_launches_and_bytes_by_line() -> None:
    rows = [row.split() for row in PICK.profile(np.ones(1000), np.arange(10)).splitlines()]
    assert [(row[0], *row[4:]) for row in rows[1:-1]] == [
        ("2", "0", "16.0", "kB", "sort"),
        ("3", "1", "240.0", "B", "map_0"),
        ("total", "1", "16.2", "kB", "pick"),
    ]


def test_a_selection_counts_only_its_arrays() -> None:
    middle = plica.compile("export fn middle(x: f64[n]) -> f64 { sort(x)[n / 2] }").middle
    assert middle.profile(np.ones(1000)).splitlines()[1].split()[4:] == ["0", "16.0", "kB", "sort"]


def test_explain_shows_the_copy_of_a_strided_argument() -> None:
    x = np.ones(2000)
    assert "copy, line 2: 1 time, of f64[1000], which is strided" in PICK.explain(x[::2], np.arange(10))
    assert "copy" not in PICK.explain(x, np.arange(10))


def test_profile_makes_the_call() -> None:
    out = np.zeros(2)
    PICK.profile(np.array([3.0, 1.0, 2.0]), np.array([2, 0]), out=out)
    assert_array_equal(out, [3, 1])
    with pytest.raises(IndexError):
        PICK.profile(np.ones(3), np.array([3]))


def test_profile_refuses_what_a_call_would() -> None:
    with pytest.raises(TypeError, match="got no value for `x`"):
        PICK.profile()
    with pytest.raises(TypeError, match="has no parameter `y`"):
        PICK.explain(y=np.ones(3))
