"""Prints the coefficients of the series in lib/maths/elementary.c, lowest degree first. It needs mpmath and NumPy."""

from collections.abc import Callable

import numpy as np
from mpmath import chebyfit, cos, expm1, ln, log1p, mp, mpf, pi, sin, sqrt, tanh

mp.dps = 120  # many of which cancel where a node is near zero

FUNCTIONS: dict[str, Callable[[mpf], mpf]] = {
    "exp": lambda r: (expm1(r) - r) / r**2 if abs(r) > 1e-40 else mpf(0.5),
    "log": lambda u: (log1p(u) - u) / u**2,
    "sin": lambda square: (sin(sqrt(square)) - sqrt(square)) / square**1.5,
    "cos": lambda square: (cos(sqrt(square)) - 1) / square,
    "tanh": lambda square: (tanh(sqrt(square)) - sqrt(square)) / square**1.5,
}


def print_series(number: type[np.float32 | np.float64], terms: dict[str, int], turn_margin: float) -> None:
    """The margins are there because the multiple that reduces an argument is itself rounded."""
    exp_limit, turn_limit = ln(2) / 2 * 1.001, pi / 4 * turn_margin
    intervals = {
        "exp": (-exp_limit, exp_limit),
        "log": (sqrt(0.5) - 1, sqrt(2) - 1),
        "sin": (0, turn_limit**2),
        "cos": (0, turn_limit**2),
        "tanh": (0, (5 / 8) ** 2),
    }
    for name, function in FUNCTIONS.items():
        coefficients = reversed(chebyfit(function, intervals[name], terms[name]))
        print(f"{number.__name__} {name}:", ", ".join(str(number(float(each))) for each in coefficients))


print_series(np.float32, {"exp": 5, "log": 9, "sin": 4, "cos": 4, "tanh": 5}, turn_margin=1.02)
print_series(np.float64, {"exp": 10, "log": 21, "sin": 7, "cos": 7, "tanh": 12}, turn_margin=1.001)
