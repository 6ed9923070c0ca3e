"""What a small and a large dot product cost through each way of calling Plica. The argument is the build folder."""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import plica

SOURCE = "bench/programs/dot.plica"
# The same product, in a loop whose number of trips no size gives.
WHILE_SOURCE = """export fn main(x: f64[n], y: f64[n]) -> f64 {
    var total = 0.0;
    while total == 0 { total = sum(x * y); }
    total
}"""
BATCHES = 20
CALLS_BY_LENGTH = {16: 10_000, 2**24: 1}

# From a length and the calls in a batch, to the best seconds per call and the result. Every element is 2.
Route = Callable[[int, int], tuple[float, float]]


def through_program(path: Path, length: int, calls: int) -> tuple[float, float]:
    seconds, total = subprocess.check_output([path], input=f"{length} {calls} {BATCHES}\n", text=True).split()
    return float(seconds), float(total)


def through_python(dot: Callable[..., float], length: int, calls: int) -> tuple[float, float]:
    names = {"dot": dot, "x": np.full(length, 2.0), "y": np.full(length, 2.0)}
    times = timeit.repeat("dot(x, y)", number=calls, repeat=BATCHES, globals=names)
    return min(times) / calls, dot(names["x"], names["y"])


def through_tool(path: Path, length: int, _calls: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/x.npy", f"{folder}/y.npy"]
        for file in files:
            np.save(file, np.full(length, 2.0))
        run = partial(subprocess.check_output, [path, "run", SOURCE, *files])
        return min(timeit.repeat(run, number=1, repeat=BATCHES)), float(run())


def cell(route: Route, length: int, calls: int) -> str:
    seconds, total = route(length, calls)
    if total != 4 * length:
        sys.exit(f"a dot product of length {length} gave {total}")
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} µs"


def main(build: Path) -> None:
    routes: dict[str, Route] = {
        "C": partial(through_program, build / "bench/calls/from_c"),
        "Fortran": partial(through_program, build / "bench/calls/from_fortran"),
        "Python": partial(through_python, plica.compile_file(SOURCE).main),
        "Python, inside a `while`": partial(through_python, plica.compile(WHILE_SOURCE).main),
        "`plica run`, the whole process": partial(through_tool, build / "plica"),
        "NumPy's own `dot`": partial(through_python, np.dot),
    }
    print("\n## The cost of a call\n\n| `dot` through |", *(f"n = {length:,} |" for length in CALLS_BY_LENGTH))
    print("|---|--:|--:|")
    for name, route in routes.items():
        print(f"| {name} |", *(f"{cell(route, *size)} |" for size in CALLS_BY_LENGTH.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
