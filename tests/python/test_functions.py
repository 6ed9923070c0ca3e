"""An export behaves as Python's own functions do: by keyword, under inspection, in pickles and in notebooks."""

import copy
import gc
import inspect
import multiprocessing
import os
import pickle
import sys
import sysconfig
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import plica

PROGRAM = plica.compile("""
    export fn scale(x: f64[n], by: f64) -> f64[n] { by * x }
    export fn awkward(lambda: i64, out: i64, p: (i64, i64), p_0: i64) -> (i64, bool) {
        (10000 * lambda + 1000 * out + 100 * p.0 + 10 * p.1 + p_0, true)
    }
    export fn square(a: i64) -> i64 { a * a }
    export fn nothing() {}
""")
X = np.array([1.0, 2.0])


def test_arguments_pass_by_keyword():
    room = np.zeros(2)
    assert PROGRAM.scale(X, by=2).tolist() == PROGRAM.scale(by=2, x=X).tolist() == [2, 4]
    assert PROGRAM.scale(out=room, **{"".join("by"): 3, "x": X}).tolist() == room.tolist() == [3, 6]
    assert PROGRAM.awkward(p_0=5, p_1=4, p_0_=3, out_=2, lambda_=1) == (12345, True)
    assert "lanes" in PROGRAM.scale.explain(x=np.ones(1000), by=2)


def test_a_function_describes_itself():
    assert PROGRAM.scale.__name__ == PROGRAM.scale.__qualname__ == "scale"
    assert str(inspect.signature(PROGRAM.scale)) == "(x: 'f64[n]', by: 'f64', *, out=None) -> 'f64[n]'"
    assert str(inspect.signature(PROGRAM.nothing)) == "(*, out=None) -> None"
    assert inspect.signature(PROGRAM.awkward).return_annotation == "(i64, bool)"


def test_functions_and_programs_are_pickled():
    pickled = pickle.dumps(PROGRAM.square)
    assert pickle.loads(pickled)(3) == 9
    assert pickle.loads(pickled) is pickle.loads(pickle.dumps(PROGRAM)).square
    assert copy.deepcopy(PROGRAM).square is copy.copy(PROGRAM.square) is PROGRAM.square
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(PROGRAM.square, range(4)) == [0, 1, 4, 9]


def test_a_pickle_finds_its_file_from_any_folder(tmp_path, monkeypatch):
    for answer in (1, 2):
        monkeypatch.chdir(tmp_path)
        Path("f.plica").write_text(f"export fn f() -> i64 {{ {answer} }}")
        pickled = pickle.dumps(plica.compile_file("f.plica", threads=1).f)
        monkeypatch.chdir("/")
        assert pickle.loads(pickled)() == answer


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("threads", [None, 1])
def test_trimming_gives_memory_back(threads):
    count = plica.compile("export fn f(n: i64) -> i64[n] { iota(n) }", threads=threads).f
    count(4 << 20)
    before = resident_bytes()
    plica.trim()
    assert before - resident_bytes() > 24 << 20


class Shell:
    """As much of IPython as the magic uses."""

    def __init__(self):
        self.variables, self.magics = {"cores": 1}, {}

    def ev(self, expression):
        return eval(expression, self.variables)

    def push(self, variables):
        self.variables.update(variables)

    def register_magic_function(self, function, kind, name):
        self.magics[kind, name] = function


def test_a_cell_defines_its_exports():
    shell = Shell()
    plica.load_ipython_extension(shell)
    shell.magics["cell", "plica"]("threads=cores", "export fn twice(a: i64) -> i64 { 2 * a }")
    assert shell.variables["twice"](4) == 8
    with pytest.raises(SyntaxError, match="2:24: unknown name"):
        shell.magics["cell", "plica"]("", "export fn f() -> i64 { what }")


def test_threads_compile_call_and_trim_at_once():
    def work(seed):
        own = plica.compile(f"export fn f(a: i64) -> i64 {{ a + {seed} }}", threads=seed % 2).f
        plica.trim()
        return all(PROGRAM.scale(np.ones(k), by=own(k))[-1] == k + seed for k in range(1, 200))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(16)))
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled()


def test_inout_arguments_change_once_and_in_place():
    step = plica.compile("""
        export fn step(inout x: f64[n], inout calls: i64, y: f64[n]) {
            calls += 1;
            for _ in 0..i64(y[0]) { x[0] += 1; }
            x[1:] += y[1:];
        }""").step
    table, calls = np.zeros((2, 2)), np.array(0)
    # The last call takes far longer than its precedent, and must not be begun again.
    for trips in (1, 1, 1, 5e7):
        assert step(table[:, 1], calls, np.array([trips, 2.0])) is None
    assert table.tolist() == [[0, 5e7 + 3], [0, 8]]
    assert calls == 4
    with pytest.raises(TypeError, match="a number cannot change"):
        step(table[0], 1, X)
    with pytest.raises(ValueError, match="read-only"):
        step(np.broadcast_to(X, 2), calls, X)
    with pytest.raises(TypeError, match="cannot share memory with `y`"):
        step(table[0], calls, table[0])


def test_a_printer_gets_each_line_before_the_call_ends():
    lines = []
    source = """export fn f(x: i64[n]) -> i64 { print("{{é}} {}", n); sum(map(x, |v| { print(v); 6 / v })) }"""
    f = plica.compile(source, printer=lines.append).f
    for _ in range(2):
        assert f(np.array([3])) == 2 and len(lines) == 2 and lines[0] == "{é} 1" and lines[1].endswith("3")
        lines.clear()
    with pytest.raises(ZeroDivisionError):
        f(np.array([0]))
    assert lines[0] == "{é} 1"


def test_a_printer_can_stop_an_endless_call():
    def refuse(line):
        raise KeyError(line)

    f = plica.compile("export fn f(k: i64) { var i = k; while i >= 0 { print(i); i += 1; } }", printer=refuse).f
    for first in ("0", "7"):
        with pytest.raises(KeyError, match=f"^'{first}'$"):
            f(int(first))


def test_a_printer_that_leads_back_to_its_program_is_collected():
    class Model:
        def __init__(self):
            self.program = plica.compile("export fn f() { print(1); }", printer=self.note)

        def note(self, line):
            pass

    model = weakref.ref(Model())
    gc.collect()
    assert model() is None
