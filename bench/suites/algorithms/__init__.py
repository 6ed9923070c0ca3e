"""Primitives, image pipelines and contractions, beside OpenMP, Halide, OpenBLAS and NumPy, all on two threads."""

import os

THREADS = 2

# These must be set before the libraries are loaded.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "HL_NUM_THREADS"], str(THREADS))
# OpenBLAS's idle threads would spin through the next contestant's turn.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "22"
