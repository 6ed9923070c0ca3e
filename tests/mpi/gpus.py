"""Runs on every rank of a job, with the mock driver's two GPUs, and fails unless the ranks take them in turn."""

import ctypes

import numpy as np
import pytest
from mpi4py import MPI

import plica
import plica.mpi

CUDA = 2  # as in DLPack


class OnGpu:
    """The mock's memory is the host's, so a NumPy array needs only to name another device."""

    def __init__(self, number: int) -> None:
        self.device = CUDA, number

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, **_: object) -> object:
        capsule = np.ones(8).__dlpack__()
        unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        (ctypes.c_int32 * 2).from_address(tensor + ctypes.sizeof(ctypes.c_void_p))[:] = self.device
        return capsule


comm = MPI.COMM_WORLD
own, other = comm.rank % 2, 1 - comm.rank % 2
source = "export fn f(x: f64[n]) -> f64[n] { x + 1 }"
program = plica.compile(source, **plica.mpi.options(comm))

with plica.mpi.Job(program.f, comm) as job:
    result = job(OnGpu(own))
    assert result.__dlpack_device__() == (CUDA, own)
    assert job(result).shape == (8,)
with pytest.raises(TypeError, match=f"on GPU {other}, but Plica uses GPU {own}"):
    program.f(OnGpu(other))
with pytest.raises(BufferError):
    result.__dlpack__(dl_device=(CUDA, other))
with pytest.raises(RuntimeError, match=f"uses GPU {own} already"):
    plica.compile(source, gpu=2 + other)
with pytest.raises(ValueError, match="`gpu` must be"):
    plica.compile(source, gpu=-1)
