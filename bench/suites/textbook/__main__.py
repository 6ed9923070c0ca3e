import sys
from pathlib import Path

from bench.suites.kernel import RULES, rows_of
from bench.suites.suite import run_suite
from bench.suites.textbook import dynamic_programming, linear_algebra, simulations

ROWS = rows_of(dynamic_programming, linear_algebra, simulations)

sys.exit(run_suite("Textbook algorithms", Path(__file__).with_name("programs.plica"), ROWS, ["Numba"], RULES))
