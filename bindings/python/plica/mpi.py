"""Plica across the ranks of an mpi4py communicator. This needs libplica_mpi, built for the MPI that mpi4py uses."""

import ctypes
import functools
import os
from collections.abc import Collection, Sequence
from typing import Any, Protocol, TypedDict

from plica import _native
from plica._native import Function

__all__ = ["Job", "options"]

_BLOCK, _GRID = 1, 2  # as in plica_part


class Communicator(Protocol):
    def py2f(self) -> int: ...


class Options(TypedDict):
    threads: int | None
    gpu: int


@functools.cache
def _library() -> ctypes.CDLL:
    """It finds the libplica that this package has loaded, and so shares its programs and errors."""
    version = _native.version.split(".")[0]
    return ctypes.CDLL(os.environ.get("PLICA_MPI_LIBRARY") or f"libplica_mpi.so.{version}")


def options(comm: Communicator) -> Options:
    """This rank's threads and GPU, out of its node's, as keywords for plica.compile(). Every rank must call this."""
    threads, gpu = ctypes.c_int32(), ctypes.c_uint32()
    _native.check(_library().plica_mpi_options_by_handle(comm.py2f(), ctypes.byref(threads), ctypes.byref(gpu)))
    return {"threads": threads.value or None, "gpu": gpu.value}


def _belongs(field: str, name: str) -> bool:
    return field == name or field.startswith(name + ".")


def _parts(is_cut: Sequence[bool], grid: bool) -> "ctypes.Array[ctypes.c_int]":
    return (ctypes.c_int * len(is_cut))(*(cut * (_GRID if grid else _BLOCK) for cut in is_cut))


class Job:
    """A function that runs on blocks of rows, one on each rank. Every rank must make, call and close it together.

    Arrays are passed and returned in blocks, except the arguments that `whole` names and the results whose positions
    it has. Scalars are always whole. A call is that of the function, and an error on one rank is raised on all.
    With `grid`, blocks are cut along as many axes as the Cartesian `comm` has.
    """

    def __init__(
        self, function: Function, comm: Communicator, *, whole: Collection[str | int] = (), grid: bool = False
    ) -> None:
        address, parameters, results = function._interface()
        self._names = [name for name, _ in parameters]
        self._handle = ctypes.c_void_p()
        whole = [whole] if isinstance(whole, str) else whole
        kept = {at for name in whole if isinstance(name, str) for at in self._positions(name)}
        if any(at not in range(len(results)) for at in whole if not isinstance(at, str)):
            raise TypeError(f"`whole` has a position that is not among the {len(results)} results")
        given = _parts([rank > 0 and at not in kept for at, (_, rank) in enumerate(parameters)], grid)
        made = _parts([rank > 0 and at not in whole for at, (_, rank) in enumerate(results)], grid)
        opening = _library().plica_mpi_open_by_handle
        _native.check(opening(ctypes.c_void_p(address), comm.py2f(), given, made, ctypes.byref(self._handle)))
        run = ctypes.cast(_library().plica_mpi_call, ctypes.c_void_p)
        self._function = function._through(run.value or 0, self._handle.value or 0)

    def _positions(self, name: str) -> list[int]:
        positions = [at for at, field in enumerate(self._names) if _belongs(field, name)]
        if not positions:
            raise TypeError(f"the function has no parameter `{name}`")
        return positions

    def __call__(self, *arguments: object, out: object = None, **keywords: object) -> Any:  # noqa: ANN401
        if not self._handle:
            raise ValueError("the job is closed")
        return self._function(*arguments, out=out, **keywords)

    def unchanged(self, *names: str) -> None:
        """Promises that these arguments of the next call have the elements that they had in the last."""
        for name in names:
            for position in self._positions(name):
                _native.check(_library().plica_mpi_unchanged(self._handle, position))

    def close(self) -> None:
        _library().plica_mpi_close(self._handle)
        self._handle = ctypes.c_void_p()

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
