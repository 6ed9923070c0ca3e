"""How objects, errors, threads and signals cross between Python and Plica."""

import array
import functools
import gc
import multiprocessing
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import plica

PROGRAM = plica.compile("""
    export fn dot(x: f64[n], y: f64[n]) -> f64 { sum(x * y) }
    export fn negate(a: f64[h, w]) -> f64[h, w] { -a }
    export fn total(bytes: u8[n]) -> u64 { sum(bytes) }
    export fn mix(flag: bool, small: i8, large: u64, real: f32) -> (bool, i8, u64, f32) { (flag, small, large, real) }
    export fn split(x: f64[n]) -> (f64[_], f64[n]) { (filter(x, |v| v > 0), 2 * x) }
    export fn share(x: i64[n], i: i64) -> i64 { 12 / x[i] }
    export fn insist(holds: bool) { assert(holds, "100%s sure"); }
    export fn huge(n: i64) -> i64[n] { iota(n) }
    export fn churn(steps: i64) -> f64 { var x = 0.5; for _ in 0..steps { x = 3.9 * x * (1 - x); } x }
    export fn shrink(goal: f64) -> f64 { var x = 1.0; while x > goal { x /= 2; } x }
    export fn stir(x: f64[n]) -> f64[n] { map(x, |v| { var s = v; for _ in 0..i64(v) { s = 0.5 * s + 1; } s + v }) }
""")
X = np.array([1.0, -2.0, 3.0])


class OnlyDLPack:
    def __init__(self, tensor):
        self.__dlpack__ = tensor.__dlpack__
        self.__dlpack_device__ = tensor.__dlpack_device__


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDLPack])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda a: a[::-1, 1::2], lambda a: a[:0]])
def test_views_are_read_and_written_in_place(wrap, view):
    whole = np.arange(12.0).reshape(3, 4)
    expected = whole.copy()
    view(expected)[...] *= -1
    assert_array_equal(PROGRAM.negate(wrap(view(whole))), view(expected), strict=True)
    out = wrap(view(whole))
    assert PROGRAM.negate(out, out=out) is out
    assert_array_equal(whole, expected)


def test_other_buffers_are_arrays():
    assert PROGRAM.total(b"\x01\xff") == PROGRAM.total(bytearray([200, 56])) == 256
    assert PROGRAM.dot(array.array("d", [1, 2, 3]), np.broadcast_to(2.0, 3)) == 12
    assert PROGRAM.share(array.array("q", [4]), 0) == 3


class WithMethod(np.ndarray):
    def first(self):
        return self[0]


class MappedWithMethod(np.memmap):
    def first(self):
        return self[0]


class WithUnit(np.ndarray):
    def __array_finalize__(self, source):
        self.unit = getattr(source, "unit", "m")


class InDegrees(np.ndarray):
    def __array_ufunc__(self, *arguments, **options):
        return NotImplemented


class WithSlot(np.ndarray):
    __slots__ = ("unit",)


def labelled(x):
    view = x.view(WithMethod)
    view.unit = "m"
    return view


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: np.ma.masked_less(x, 0, copy=False),
        np.ma.asarray,
        labelled,
        *(lambda x, kind=kind: x.view(kind) for kind in (WithUnit, InDegrees, WithSlot)),
    ],
)
def test_a_subclass_with_a_meaning_is_refused(wrap):
    x = X.copy()
    for call in (
        lambda: PROGRAM.dot(X, wrap(x)),
        lambda: PROGRAM.shrink(wrap(np.array(0.5))),
        lambda: PROGRAM.stir(X, out=wrap(x)),
        lambda: PROGRAM.split(X, out=(None, wrap(x))),
    ):
        with pytest.raises(TypeError, match="meaning would be lost"):
            call()
    for container in (list, tuple):
        with pytest.raises(TypeError, match="got a Python"):
            PROGRAM.negate(container([wrap(x), wrap(x)]))
    assert_array_equal(x, X)


def test_plain_subclasses_are_arrays(tmp_path):
    mapped = [kind(tmp_path / kind.__name__, "f8", "w+", shape=(2, 2)) for kind in (np.memmap, MappedWithMethod)]
    for a in [*mapped, np.zeros((2, 2)).view(np.matrix), np.zeros((2, 2)).view(WithMethod)]:
        a[...] = np.array([[1, 2], [3, 4]])
        PROGRAM.negate(a[:1], out=a[1:])
        assert a.tolist() == [[1, 2], [-1, -2]]


def test_scalars_keep_their_types():
    expected = (np.True_, np.int8(-128), np.uint64(2**64 - 1), np.float32(3))
    for arguments in [(True, -128, 2**64 - 1, 3), (True, -128, 2**64 - 1, 3.0), expected, map(np.array, expected)]:
        assert repr(PROGRAM.mix(*arguments)) == repr(expected)
    assert repr(PROGRAM.mix(True, np.int64(-128), np.ulonglong(2**64 - 1), np.uint8(3))) == repr(expected)
    assert PROGRAM.insist(True) is None


def test_an_open_result_is_a_view_of_out():
    room = np.zeros(5)
    kept, doubled = PROGRAM.split(X, out=(room, None))
    assert kept.base is room
    assert (kept.tolist(), room.tolist(), doubled.tolist()) == ([1, 3], [1, 3, 0, 0, 0], [2, -4, 6])


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda: plica.compile("export fn f() -> i64 { what }"), SyntaxError, "1:24: unknown name `what`"),
        (lambda: plica.compile("fn f() { 1 }\0 fn"), ValueError, "null character"),
        (lambda: plica.compile("fn f() " + "{" * 300), RuntimeError, "nested"),
        (lambda: plica.compile_file("absent.plica"), SyntaxError, "cannot read absent.plica"),
        (lambda: PROGRAM.dot(X, X.astype("f4")), TypeError, "`y`.* float64, not float32"),
        (lambda: PROGRAM.dot(X.astype(">f8"), X), TypeError, "float64, not >f8"),
        (lambda: PROGRAM.dot(X, [1.0, 2.0, 3.0]), TypeError, "got a Python list"),
        (lambda: PROGRAM.dot(X, 1.0), TypeError, "got a Python float"),
        (lambda: PROGRAM.dot(X, X[None]), TypeError, r"got f64\[1, 3\]"),
        (lambda: PROGRAM.dot(X, np.zeros([1] * 9)), TypeError, "rank is 9"),
        (lambda: PROGRAM.dot(X, np.zeros(25, "u1")[1:].view("f8")), TypeError, "misaligned"),
        (lambda: PROGRAM.dot(X), TypeError, "no value for `y`"),
        (lambda: PROGRAM.dot(y=X), TypeError, "no value for `x`"),
        (lambda: PROGRAM.dot(X, X, X), TypeError, "takes 2 arguments, but got 3"),
        (lambda: PROGRAM.dot(X, z=X), TypeError, "no parameter `z`"),
        (lambda: PROGRAM.dot(X, x=X), TypeError, "two values for `x`"),
        (lambda: PROGRAM.dot(X, X[1:]), ValueError, "`y` has shape"),
        (lambda: PROGRAM.dot(X, X, out=np.float64(0)), ValueError, "read-only"),
        (lambda: PROGRAM.split(X, out=np.zeros(3)), TypeError, "2 results, but `out` has 1"),
        (lambda: PROGRAM.split(X, out=(np.zeros(1), None)), ValueError, "capacity"),
        (lambda: PROGRAM.mix(1, 0, 0, 0), TypeError, "`flag`.* Python int"),
        (lambda: PROGRAM.mix(True, 1.5, 0, 0), TypeError, "`small`.* Python float"),
        (lambda: PROGRAM.mix(True, 128, 0, 0), OverflowError, "128"),
        (lambda: PROGRAM.mix(True, 0, -1, 0), OverflowError, "-1"),
        (lambda: PROGRAM.mix(True, np.int64(128), 0, 0), OverflowError, "128"),
        (lambda: PROGRAM.mix(True, 0, np.int8(-1), 0), OverflowError, "-1"),
        (lambda: PROGRAM.mix(np.int8(1), 0, 0, 0), TypeError, "bool, not int8"),
        (lambda: PROGRAM.mix(True, 0, 0, np.float64(0)), TypeError, "float32, not float64"),
        (lambda: PROGRAM.share(np.array([0]), 1), IndexError, r"x\[i\]"),
        (lambda: PROGRAM.share(np.array([0]), 0), ZeroDivisionError, "zero"),
        (lambda: PROGRAM.insist(False), AssertionError, "100%s sure"),
        (lambda: PROGRAM.huge(2**50), MemoryError, "memory"),
    ],
)
def test_errors_are_ordinary_exceptions(call, exception, message):
    with pytest.raises(exception, match=message):
        call()


def test_functions_and_results_outlive_their_program(tmp_path):
    (tmp_path / "count.plica").write_text("export fn count(n: i64) -> i64[n] { iota(n) }")
    count = plica.compile_file(tmp_path / "count.plica", threads=3).count
    gc.collect()
    assert "kernel" in count.explain()
    first, second = count(100_000), count(100_000)
    del count
    first += 1
    assert_array_equal(first, second + 1)


def test_calls_leave_no_references():
    x, room = X.copy(), np.zeros(3)
    before = sys.getrefcount(x), sys.getrefcount(room)
    for _ in range(3):
        PROGRAM.split(memoryview(x), out=(room, None))
        with pytest.raises(ValueError, match="shape"):
            PROGRAM.dot(x, room[1:])
    assert (sys.getrefcount(x), sys.getrefcount(room)) == before
    result = weakref.ref(PROGRAM.split(x)[1])
    assert result() is None


def test_threads_share_a_function():
    with ThreadPoolExecutor(4) as pool:
        sizes = [1, 100_000, 10, 300_000] * 20
        assert list(pool.map(lambda size: PROGRAM.dot(np.ones(size), np.ones(size)), sizes)) == sizes


@pytest.mark.parametrize(
    ("function", "brief", "endless"),
    [(PROGRAM.churn, 10, 2**62), (PROGRAM.shrink, 0.5, -1.0), (PROGRAM.stir, np.array([3.0]), np.array([1e18]))],
)
def test_ctrl_c_stops_an_endless_call(function, brief, endless):
    """The signal comes from a Python thread, which can run only if the call releases the GIL."""
    results = [function(brief) for _ in range(5)]
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        function(endless)
    signal.signal(signal.SIGINT, handler)
    assert results == [function(brief)] * 5


@pytest.mark.parametrize("body", ["sort(x)", "reverse(x)", "x + 1", "cumsum(x)"])
def test_an_interrupted_update_raises_or_overwrites_but_never_both(body):
    """The signal comes ever later, until it misses the call. The results are kept by C code, which Python cannot
    interrupt, so they show whether the call itself returned."""
    update = plica.compile(f"export fn f(x: f64[n]) -> f64[n] {{ {body} }}", threads=1).f
    original = np.random.default_rng(1).random(4_000_000)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    returned, delay = [], 0.001
    while not returned:
        x = original.copy()
        calls = map(functools.partial(update, out=x), [x])
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            returned.extend(calls)
            time.sleep(30)
        assert np.array_equal(x, update(original) if returned else original)
        delay *= 1.5
    signal.signal(signal.SIGALRM, handler)


DAEMONS = """
import os, sys, threading, time, plica
churn = plica.compile("export fn f(k: i64) -> f64 { var x = 0.5; for _ in 0..k { x = 3.9 * x * (1 - x); } x }").f
churn(1)
before = len(os.listdir("/proc/self/task"))
for _ in range(2): threading.Thread(target=churn, args=[2**62], daemon=True).start()
while len(os.listdir("/proc/self/task")) < before + 4: time.sleep(0.01)
class AtShutdown:
    def __del__(self, sleep=time.sleep, listdir=os.listdir, before=before, write=os.write):
        for _ in range(3000):
            if len(listdir("/proc/self/task")) <= before: return write(1, b"stopped")
            sleep(0.01)
sys.kept = AtShutdown()
"""


@pytest.mark.skipif(sys.version_info >= (3, 13, 8), reason="later interpreters leave daemon threads hanging")
def test_a_call_ends_with_its_daemon_thread():
    """A call that went on would write to a stack that is gone."""
    assert subprocess.check_output([sys.executable, "-c", DAEMONS]) == b"stopped"


def test_a_forked_child_can_be_interrupted():
    for _ in range(5):
        PROGRAM.shrink(0.5)
    arguments = PROGRAM.shrink, 0.5, -1.0
    child = multiprocessing.get_context("fork").Process(target=test_ctrl_c_stops_an_endless_call, args=arguments)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_an_update_that_proves_long_is_applied_once():
    def update(steps):
        x = np.zeros(10_000)
        x[[0, -1]] = 1, steps
        return PROGRAM.stir(x, out=x)[[0, -1]].tolist()

    assert [update(2) for _ in range(5)] == [[2.5, 4]] * 5
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(update, [5e7, 2, 5e7])) == [[2.5, 5e7 + 2], [2.5, 4], [2.5, 5e7 + 2]]
