"""Incompressible flow.

A cross is a cell and its neighbours: (centre, west, east, south, north). The three formulas on crosses serve NumPy with
slices, and Numba with scalars.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Arrays, Kernel, Peer, compiled

Cross = tuple[Any, Any, Any, Any, Any]


def pressure_source(u: Cross, v: Cross, rho: float, dt: float, dx: float, dy: float) -> Any:
    ux, uy, vx, vy = (
        (u[2] - u[1]) / (2 * dx),
        (u[4] - u[3]) / (2 * dy),
        (v[2] - v[1]) / (2 * dx),
        (v[4] - v[3]) / (2 * dy),
    )
    return rho * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy)


def relaxed(p: Cross, source: Any, dx: float, dy: float) -> Any:
    return ((p[1] + p[2]) / dx**2 + (p[3] + p[4]) / dy**2 - source) / (2 / dx**2 + 2 / dy**2)


def advanced(f: Cross, u: Any, v: Any, push: Any, nu: float, dt: float, dx: float, dy: float) -> Any:
    viscous = (f[1] + f[2] - 2 * f[0]) / dx**2 + (f[3] + f[4] - 2 * f[0]) / dy**2
    return f[0] + dt * (push + nu * viscous - u * (f[0] - f[1]) / dx - v * (f[0] - f[3]) / dy)


source_at, relaxed_at, advanced_at = compiled(pressure_source), compiled(relaxed), compiled(advanced)


def crosses(a: Array) -> Cross:
    return a[1:-1, 1:-1], a[1:-1, :-2], a[1:-1, 2:], a[:-2, 1:-1], a[2:, 1:-1]


@compiled
def cross_at(a: Array, i: int, j: int) -> Cross:
    return a[i + 1, j + 1], a[i + 1, j], a[i + 1, j + 2], a[i, j + 1], a[i + 2, j + 1]


def flow_step(
    sweeps: int,
    u: Array,
    v: Array,
    p: Array,
    dt: float,
    dx: float,
    dy: float,
    rho: float,
    nu: float,
    force: float,
    periodic: bool,
) -> Arrays:
    """One step of the inside of u and v, and of all of p, in place. A periodic grid has ghost columns at its sides."""
    cu, cv, cp = crosses(u), crosses(v), crosses(p)
    source = pressure_source(cu, cv, rho, dt, dx, dy)
    for _ in range(sweeps):
        p[1:-1, 1:-1] = relaxed(cp, source, dx, dy)
        p[:, 0], p[:, -1] = (p[:, -2], p[:, 1]) if periodic else (p[:, 1], p[:, -2])
        p[0], p[-1] = p[1], p[-2] if periodic else 0
    u[1:-1, 1:-1], v[1:-1, 1:-1] = (
        advanced(cu, cu[0], cv[0], force - (cp[2] - cp[1]) / (2 * rho * dx), nu, dt, dx, dy),
        advanced(cv, cu[0], cv[0], -(cp[4] - cp[3]) / (2 * rho * dy), nu, dt, dx, dy),
    )
    return u, v, p


@compiled
def flow_step_loops(
    sweeps: int,
    u: Array,
    v: Array,
    p: Array,
    dt: float,
    dx: float,
    dy: float,
    rho: float,
    nu: float,
    force: float,
    periodic: bool,
) -> Arrays:
    h, w = p.shape
    source, spare, u1, v1 = np.empty_like(p), p.copy(), u.copy(), v.copy()
    for i in range(h - 2):
        for j in range(w - 2):
            source[i, j] = source_at(cross_at(u, i, j), cross_at(v, i, j), rho, dt, dx, dy)
    for _ in range(sweeps):
        p, spare = spare, p
        for i in range(h - 2):
            for j in range(w - 2):
                p[i + 1, j + 1] = relaxed_at(cross_at(spare, i, j), source[i, j], dx, dy)
        for i in range(h):
            p[i, 0], p[i, -1] = (p[i, -2], p[i, 1]) if periodic else (p[i, 1], p[i, -2])
        for j in range(w):
            p[0, j], p[-1, j] = p[1, j], p[-2, j] if periodic else 0.0
    for i in range(h - 2):
        for j in range(w - 2):
            cu, cv, cp = cross_at(u, i, j), cross_at(v, i, j), cross_at(p, i, j)
            u1[i + 1, j + 1] = advanced_at(cu, cu[0], cv[0], force - (cp[2] - cp[1]) / (2 * rho * dx), nu, dt, dx, dy)
            v1[i + 1, j + 1] = advanced_at(cv, cu[0], cv[0], -(cp[4] - cp[3]) / (2 * rho * dy), nu, dt, dx, dy)
    return u1, v1, p


def channel_flow(rng: Generator) -> Kernel:
    def solver(step: Peer) -> Peer:
        def solve(
            sweeps: int,
            u: Array,
            v: Array,
            p: Array,
            dt: float,
            dx: float,
            dy: float,
            rho: float,
            nu: float,
            force: float,
        ) -> tuple[int, Array, Array, Array]:
            ring = (np.arange(u.shape[1] + 2) - 1) % u.shape[1]
            u, v, p = u[:, ring].copy(), v[:, ring].copy(), p[:, ring].copy()
            steps, flow, change = 0, u[:, 1:-1].sum(), 1.0
            while change > 1e-3:
                u, v, p = step(sweeps, u, v, p, dt, dx, dy, rho, nu, force, True)
                for i in range(len(u)):
                    u[i, 0], u[i, -1], v[i, 0], v[i, -1] = u[i, -2], u[i, 1], v[i, -2], v[i, 1]
                before, flow = flow, u[:, 1:-1].sum()
                steps, change = steps + 1, 1 - before / flow
            return steps, u[:, 1:-1], v[:, 1:-1], p[:, 1:-1]

        return solve

    n = 61
    fields = np.zeros((n, n)), np.zeros((n, n)), 1e-3 * rng.random((n, n))
    return (5, *fields, 1e-4, 2 / (n - 1), 2 / (n - 1), 1.0, 0.1, 1.0), solver(flow_step), solver(flow_step_loops)


KERNELS = [channel_flow]
