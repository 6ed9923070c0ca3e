"""Programs that can be spelt in several ways. Each is a function from a spelling to its source."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Spelling(NamedTuple):
    loops: str
    formulas: str
    elements: str
    vectors: str


# For each field of a spelling.
CHOICES = [("for", "while"), ("in line", "helper"), ("generate", "map", "slices"), ("tuples", "small arrays")]

Argument = NDArray[np.float64] | int


class Program(NamedTuple):
    spell: Callable[[Spelling], str]
    arguments: Callable[[NDArray[np.float64]], list[Argument]]  # from one matrix of numbers between 0 and 1
    shape: tuple[int, int]  # of that matrix
    any_width: bool = True  # whether the work follows the matrix's area, whatever its shape


def loop(spelling: Spelling, counter: str, first: str, end: str, body: str) -> str:
    if spelling.loops == "for":
        return f"for {counter} in {first}..{end} {{ {body} }}"
    return f"var {counter} = {first}; while {counter} < {end} {{ {body} {counter} += 1; }}"


class Formula(NamedTuple):
    """An expression in `{a}`, `{b}` and so on, which is written out at each use, or called."""

    spelling: Spelling
    parameters: str
    text: str

    def definition(self) -> str:
        body = self.text.format(**{name: name for name in self.parameters})
        return f"fn formula({', '.join(self.parameters)}) {{ {body} }}\n" if self.spelling.formulas == "helper" else ""

    def __call__(self, *operands: str) -> str:
        if self.spelling.formulas == "helper":
            return f"formula({', '.join(operands)})"
        return f"({self.text.format(**dict(zip(self.parameters, operands, strict=True)))})"


def polynomial(spelling: Spelling) -> str:
    cubic = Formula(spelling, "a", "((0.5 * {a} - 1) * {a} + 2) * {a} + 3")
    body = {
        "generate": f"generate((h, w), |i, j| {cubic('x[i, j]')})",
        "map": f"map(x, |v| {cubic('v')})",
        "slices": cubic("x[:, :]"),
    }[spelling.elements]
    return f"{cubic.definition()}export fn main(x: f64[h, w]) -> f64[h, w] {{ {body} }}"


def heat(spelling: Spelling) -> str:
    mean = Formula(spelling, "abcd", "0.25 * ({a} + {b} + {c} + {d})")
    on_border = "i == 0 || j == 0 || i == h - 1 || j == w - 1"
    at_index = mean("u[i - 1, j]", "u[i + 1, j]", "u[i, j - 1]", "u[i, j + 1]")
    at_window = mean("c[-1, 0]", "c[1, 0]", "c[0, -1]", "c[0, 1]")
    of_slices = mean("u[:h - 2, 1:w - 1]", "u[2:, 1:w - 1]", "u[1:h - 1, :w - 2]", "u[1:h - 1, 2:]")
    step = {
        "generate": f"u = generate((h, w), |i, j| if {on_border} {{ u[i, j] }} else {{ {at_index} }});",
        "map": f"u[1:h - 1, 1:w - 1] = stencil(u, CLAMP, |c| {at_window})[1:h - 1, 1:w - 1];",
        "slices": f"u[1:h - 1, 1:w - 1] = {of_slices};",
    }[spelling.elements]
    body = f"var u = x; {loop(spelling, 't', '0', 'steps', step)} u"
    return f"{mean.definition()}export fn main(x: f64[h, w], steps: i64) -> f64[h, w] {{ {body} }}"


def matrix_vector(spelling: Spelling) -> str:
    term = Formula(spelling, "ab", "{a} * {b}")
    terms = loop(spelling, "j", "0", "w", f"total += {term('x[i, j]', 'v[j]')};")
    row = {
        "generate": f"{{ var total = 0.0; {terms} total }}",
        "map": f"sum(map(zip(x[i], v), |(a, b)| {term('a', 'b')}))",
        "slices": f"sum({term('x[i, :]', 'v')})",
    }[spelling.elements]
    return f"{term.definition()}export fn main(x: f64[h, w], v: f64[w]) -> f64[h] {{ generate(h, |i| {row}) }}"


def matrix_product(spelling: Spelling) -> str:
    term = Formula(spelling, "ab", "{a} * {b}")
    terms = loop(spelling, "k", "0", "w", f"total += {term('x[i, k]', 'y[k, j]')};")
    element = {
        "generate": f"{{ var total = 0.0; {terms} total }}",
        "map": f"sum(generate(w, |k| {term('x[i, k]', 'y[k, j]')}))",
        "slices": f"sum({term('x[i, :]', 'y[:, j]')})",
    }[spelling.elements]
    signature = "export fn main(x: f64[h, w], y: f64[w, m]) -> f64[h, m]"
    return f"{term.definition()}{signature} {{ generate((h, m), |i, j| {element}) }}"


def row_recurrence(spelling: Spelling) -> str:
    decay = Formula(spelling, "ab", "{a} - 0.25 * {b} * {b}")
    along_row = loop(spelling, "j", "1", "w", f"row[j] = {decay('row[j]', 'row[j - 1]')};")
    by_element = loop(spelling, "j", "1", "w", f"u[i, j] = {decay('u[i, j]', 'u[i, j - 1]')};")
    by_column = loop(spelling, "j", "1", "w", f"u[:, j] = {decay('u[:, j]', 'u[:, j - 1]')};")
    body = {
        "generate": f"generate(h, |i| {{ var row = x[i]; {along_row} row }})",
        "map": f"var u = x; {loop(spelling, 'i', '0', 'h', by_element)} u",
        "slices": f"var u = x; {by_column} u",
    }[spelling.elements]
    return f"{decay.definition()}export fn main(x: f64[h, w]) -> f64[h, w] {{ {body} }}"


def forces(spelling: Spelling) -> str:
    pull = Formula(spelling, "a", "1 / (({a} + 0.01) * sqrt({a} + 0.01))")
    if spelling.vectors == "tuples":
        start, end = "var (fx, fy, fz) = (0.0, 0.0, 0.0);", "[fx, fy, fz]"
        step = f"""let (dx, dy, dz) = (x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]);
            let square = dx * dx + dy * dy + dz * dz; let scale = {pull("square")};
            (fx, fy, fz) = (fx + scale * dx, fy + scale * dy, fz + scale * dz);"""
    else:
        start, end = "var force = fill(3, 0.0);", "force"
        step = f"let d = x[j] - x[i]; let square = sum(d * d); force += {pull('square')} * d;"
    body = f"generate(n, |i| {{ {start} {loop(spelling, 'j', '0', 'n', step)} {end} }})"
    return f"{pull.definition()}export fn main(x: f64[n, 3]) -> f64[n, 3] {{ {body} }}"


PROGRAMS = [
    Program(polynomial, lambda x: [x], (500, 500)),
    Program(heat, lambda x: [x, 10], (500, 500)),
    Program(matrix_vector, lambda x: [x, x[0].copy()], (500, 500)),
    Program(matrix_product, lambda x: [x, x.copy(order="K")], (300, 300), any_width=False),
    Program(row_recurrence, lambda x: [x], (500, 500)),
    Program(forces, lambda x: [x], (1000, 3), any_width=False),
]
