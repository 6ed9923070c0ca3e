"""Particles that all act on each other."""

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Arrays, Kernel, Peer, compiled


def nbody(rng: Generator) -> Kernel:
    """Leapfrog under softened gravity, recording kinetic and potential energy. It is short, as orbits are chaotic."""

    def solver(forces: Peer) -> Peer:
        def solve(
            mass: Array, position: Array, velocity: Array, steps: int, dt: float, g: float, softening: float
        ) -> Arrays:
            weight = mass.reshape(-1, 1)
            velocity = velocity - (weight * velocity).sum(0) / mass.sum()
            kinetic, potential = np.empty(steps + 1), np.empty(steps + 1)
            for t in range(steps + 1):
                pull, potential[t] = forces(mass, position, g, softening)
                if t > 0:
                    velocity = velocity + 0.5 * dt * pull
                kinetic[t] = 0.5 * (weight * velocity * velocity).sum()
                velocity = velocity + 0.5 * dt * pull
                position = position + dt * velocity
            return kinetic, potential

        return solve

    def all_pairs(mass: Array, position: Array, g: float, softening: float) -> tuple[Array, float]:
        offset = position.T[:, None, :] - position.T[:, :, None]
        r2 = np.square(offset).sum(0)
        pull = g * (offset * (r2 + softening**2) ** -1.5) @ mass
        np.fill_diagonal(r2, np.inf)
        return pull.T, -0.5 * g * mass @ r2**-0.5 @ mass

    @compiled
    def each_pair(mass: Array, position: Array, g: float, softening: float) -> tuple[Array, float]:
        pull, potential = np.empty_like(position), 0.0
        for i in range(len(mass)):
            ax = ay = az = 0.0
            for j in range(len(mass)):
                dx, dy, dz = (
                    position[j, 0] - position[i, 0],
                    position[j, 1] - position[i, 1],
                    position[j, 2] - position[i, 2],
                )
                r2 = dx * dx + dy * dy + dz * dz
                strength = g * mass[j] * (r2 + softening**2) ** -1.5
                ax, ay, az = ax + strength * dx, ay + strength * dy, az + strength * dz
                if j > i:
                    potential -= g * mass[i] * mass[j] / np.sqrt(r2)
            pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az
        return pull, potential

    return (rng.random(50) / 25, *rng.random((2, 50, 3)), 250, 0.002, 1.0, 0.1), solver(all_pairs), solver(each_pair)


KERNELS = [nbody]
