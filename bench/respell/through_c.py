"""Calls a program by plica_call(), as a C host does. Its kernels then differ from Python's, which poll for Ctrl-C."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64, c_void_p

import numpy as np
from numpy.typing import ArrayLike

MAX_RANK = 8
TYPES = {"int64": 5, "float64": 11}


class Array(ctypes.Structure):
    """A plica_array."""

    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("flags", c_uint64),
        ("shape", c_int64 * MAX_RANK),
        ("strides", c_int64 * MAX_RANK),
        ("capacity", c_int64),
        ("internal", c_void_p * 3),
    )


def call_through(
    library_path: str, source: str, arguments: Sequence[ArrayLike], result: ArrayLike
) -> Callable[[], None]:
    library = ctypes.CDLL(library_path)
    library.plica_find.restype = c_void_p
    library.plica_last_error.restype = c_char_p

    def require(status: int) -> None:
        if status:
            raise RuntimeError(library.plica_last_error().decode())

    program = c_void_p()
    require(library.plica_compile(None, source.encode(), byref(program)))
    function = c_void_p(library.plica_find(program, b"main"))
    arrays = [np.asarray(each) for each in (*arguments, result)]
    views = (Array * len(arrays))(
        *(Array(a.ctypes.data, TYPES[a.dtype.name], a.ndim, 0, a.shape, a.strides) for a in arrays)
    )
    # Naming `arrays` here keeps their memory alive.
    return lambda: require(library.plica_call(function, views, len(arrays) - 1, byref(views[-1]), 1))
