import sys
from pathlib import Path

from bench.suites.algorithms import THREADS, contractions, pipelines, primitives, solvers, sorts
from bench.suites.race import Rules
from bench.suites.suite import run_suite

ROWS = [*primitives.ROWS, *sorts.ROWS, *pipelines.ROWS, *contractions.ROWS, *solvers.ROWS]
PEERS = ["OpenMP", "Highway", "NumPy", "Halide", "OpenBLAS"]
RULES = Rules(turns=5, turn_seconds=0.02, pause_seconds=0.012, preallocated=True, threads=THREADS)

sys.exit(run_suite("Algorithms", Path(__file__).with_name("programs.plica"), ROWS, PEERS, RULES))
