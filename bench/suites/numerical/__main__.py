import sys
from pathlib import Path

from bench.suites.kernel import RULES, rows_of
from bench.suites.numerical import (
    complex_numbers,
    flow,
    particles,
    products,
    recurrences,
    reductions,
    stencils,
    triangular,
)
from bench.suites.suite import run_suite

ROWS = rows_of(reductions, products, triangular, stencils, flow, recurrences, particles, complex_numbers)

sys.exit(run_suite("Numerical kernels", Path(__file__).with_name("kernels.plica"), ROWS, ["NumPy", "Numba"], RULES))
