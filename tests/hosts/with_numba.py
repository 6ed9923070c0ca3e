"""Numba and Plica compile in turn, each with its own LLVM, and a Plica kernel calls a function that Numba made."""

import ctypes
import sys

import numba
import numpy

plica = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
plica.plica_find.restype = ctypes.c_void_p
plica.plica_last_error.restype = ctypes.c_char_p

I64 = 5
SOURCE = b"extern fn cube(k: i64) -> i64; export fn f(n: i64) -> i64 { sum(generate(n, cube)) }"


class Scalar(ctypes.Structure):
    """A plica_array of rank 0."""

    _fields_ = (("data", ctypes.c_void_p), ("type", ctypes.c_int32), ("zeros", ctypes.c_int32 * 43))


def check(status):
    assert status == 0, plica.plica_last_error()


def sum_of_cubes(count):
    program, values = ctypes.c_void_p(), (ctypes.c_int64(count), ctypes.c_int64())
    argument, result = (ctypes.byref(Scalar(ctypes.addressof(value), I64)) for value in values)
    check(plica.plica_compile(None, SOURCE, ctypes.byref(program)))
    check(plica.plica_call(ctypes.c_void_p(plica.plica_find(program, b"f")), argument, 1, result, 1))
    plica.plica_program_free(program)
    return values[1].value


for count in (1000, 50000):
    cube = numba.cfunc("int64(int64)")(lambda k: k * k * k)
    check(plica.plica_bind_scalar(None, b"cube", ctypes.c_void_p(cube.address)))
    assert sum_of_cubes(count) == numba.njit(lambda k: (k * k * k).sum())(numpy.arange(count))
