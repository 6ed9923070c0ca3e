import sys
from pathlib import Path

from bench.suites.algorithms import THREADS
from bench.suites.race import Rules
from bench.suites.spectral import arithmetic, transforms
from bench.suites.suite import run_suite

ROWS = [*arithmetic.ROWS, *transforms.ROWS]
PEERS = ["OpenMP", "FFTW", "SciPy"]
RULES = Rules(turns=3, turn_seconds=0.02, pause_seconds=0.012, preallocated=True, threads=THREADS)

sys.exit(run_suite("Complex numbers and transforms", Path(__file__).with_name("programs.plica"), ROWS, PEERS, RULES))
