"""Kernels in the style of NumPy, beside NumPy and Numba."""
