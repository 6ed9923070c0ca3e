"""Suites of programs that Plica was not tuned for. The settings here must be made before NumPy or Plica is loaded."""

import os

# These would keep OpenBLAS from choosing its best code.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
# A first call must include compiling.
os.environ["PLICA_CACHE"] = "off"
