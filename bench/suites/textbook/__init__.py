"""Textbook algorithms, beside Numba."""
