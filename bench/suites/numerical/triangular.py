"""Triangular loops and factorisations."""

import numpy as np
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Arrays, Kernel


def dominant(rng: Generator, n: int) -> Array:
    """A symmetric matrix with a heavy diagonal, so positive definite and safe without pivoting."""
    a = rng.random((n, n))
    return a + a.T + n * np.eye(n)


def symm(rng: Generator) -> Kernel:
    def numpy(alpha: float, beta: float, c: Array, a: Array, b: Array) -> Array:
        c = beta * c
        for i in range(len(a)):
            c[:i] += alpha * np.outer(a[i, :i], b[i])
            c[i] += alpha * (a[i, : i + 1] @ b[: i + 1])
        return c

    def loops(alpha: float, beta: float, c: Array, a: Array, b: Array) -> Array:
        c = beta * c
        for i in range(c.shape[0]):
            for j in range(c.shape[1]):
                total = a[i, i] * b[i, j]
                for k in range(i):
                    c[k, j] += alpha * b[i, j] * a[i, k]
                    total += a[i, k] * b[k, j]
                c[i, j] += alpha * total
        return c

    return (1.5, 0.5, rng.random((120, 150)), rng.random((120, 120)), rng.random((120, 150))), numpy, loops


def syrk(rng: Generator) -> Kernel:
    def numpy(alpha: float, beta: float, c: Array, a: Array) -> Array:
        c = c.copy()
        for i in range(len(c)):
            c[i, : i + 1] = beta * c[i, : i + 1] + alpha * (a[: i + 1] * a[i]).sum(1)
        return c

    def loops(alpha: float, beta: float, c: Array, a: Array) -> Array:
        c = c.copy()
        for i in range(len(c)):
            c[i, : i + 1] *= beta
            for k in range(a.shape[1]):
                for j in range(i + 1):
                    c[i, j] += alpha * a[i, k] * a[j, k]
        return c

    return (1.5, 0.5, rng.random((200, 200)), rng.random((200, 150))), numpy, loops


def trisolv(rng: Generator) -> Kernel:
    def numpy(lower: Array, b: Array) -> Array:
        x = np.empty_like(b)
        for i, row in enumerate(lower):
            x[i] = (b[i] - row[:i].dot(x[:i])) / row[i]
        return x

    def loops(lower: Array, b: Array) -> Array:
        x = np.empty_like(b)
        for i in range(len(b)):
            rest = b[i]
            for j in range(i):
                rest -= lower[i, j] * x[j]
            x[i] = rest / lower[i, i]
        return x

    return (dominant(rng, 2000), rng.random(2000)), numpy, loops


def cholesky_loops(a: Array) -> Array:
    a = a.copy()
    for i in range(len(a)):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            a[i, j] = np.sqrt(rest) if i == j else rest / a[j, j]
    return a


def cholesky(rng: Generator) -> Kernel:
    def numpy(a: Array) -> Array:
        a = a.copy()
        for j in range(len(a)):
            a[j:, j] -= a[j:, :j] @ a[j, :j]
            a[j:, j] /= np.sqrt(a[j, j])
        return a

    return (dominant(rng, 300),), numpy, cholesky_loops


def gramschmidt(rng: Generator) -> Kernel:
    def numpy(a: Array) -> Arrays:
        q, r = a.copy(), np.zeros((a.shape[1], a.shape[1]))
        for k in range(len(r)):
            r[k, k] = np.linalg.norm(q[:, k])
            q[:, k] /= r[k, k]
            r[k, k + 1 :] = q[:, k] @ q[:, k + 1 :]
            q[:, k + 1 :] -= np.outer(q[:, k], r[k, k + 1 :])
        return q, r

    def loops(a: Array) -> Arrays:
        q, r = a.copy(), np.zeros((a.shape[1], a.shape[1]))
        for k in range(len(r)):
            for j in range(k, len(r)):
                total = 0.0
                for i in range(len(q)):
                    total += q[i, k] * q[i, j]
                r[k, j] = total = np.sqrt(total) if j == k else total
                for i in range(len(q)):
                    q[i, j] = q[i, j] / total if j == k else q[i, j] - total * q[i, k]
        return q, r

    return (rng.standard_normal((220, 180)),), numpy, loops


KERNELS = [symm, syrk, trisolv, cholesky, gramschmidt]
