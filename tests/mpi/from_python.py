"""Runs on every rank of a job, and fails unless plica.mpi gives the right answers."""

import numpy as np
import pytest
from mpi4py import MPI

import plica
import plica.mpi

comm = MPI.COMM_WORLD
program = plica.compile(
    """export fn f(x: f64[n], to: i64[n], table: f64[k]) -> (f64[n], f64[k]) { (gather(sort(x), to), table * sum(x)) }
       export fn turn(inout x: f64[n]) { x = roll(x, 1) + 1; }""",
    **plica.mpi.options(comm),
)
random = np.random.default_rng(1)
x, to, table = random.integers(0, 99, 50).astype(float), random.integers(0, 50, 50), np.arange(3.0)
own = slice(50 * comm.rank**2 // comm.size**2, 50 * (comm.rank + 1) ** 2 // comm.size**2)

with plica.mpi.Job(program.f, comm, whole=["table", 1]) as job:
    for scale in 1, -2:
        moved, scaled = job(scale * x[own], to[own], table=table)
        assert np.array_equal(moved, np.sort(scale * x)[to][own])
        assert np.array_equal(scaled, scale * table * x.sum())
        job.unchanged("to")
    with pytest.raises(TypeError):
        job(x[own], to[own], table if comm.rank else "no array")
    with pytest.raises(IndexError, match="rank 0"):
        job(x[own], to[own] + 50 * (comm.rank == 0), table)

with plica.mpi.Job(program.turn, comm) as job:
    block = x[own].copy()
    for _ in range(12):
        job(block)
    assert np.array_equal(block, np.roll(x, 12)[own] + 12)
