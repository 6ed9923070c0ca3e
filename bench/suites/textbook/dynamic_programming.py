"""Dynamic programming."""

import numpy as np
from numba import prange
from numpy.random import Generator

from bench.python.entries import Array
from bench.suites.kernel import Kernel


def shortest_paths(rng: Generator) -> Kernel:
    def loops(lengths: Array) -> Array:
        distance, n = lengths.copy(), len(lengths)
        for k in range(n):
            to_k, from_k = distance[:, k].copy(), distance[k].copy()
            for i in prange(n):
                for j in range(n):
                    distance[i, j] = min(distance[i, j], to_k[i] + from_k[j])
        return distance

    return (rng.random((300, 300)),), None, loops


def knapsack(rng: Generator) -> Kernel:
    def loops(weights: Array, values: Array, capacity: int) -> Array:
        best = np.zeros(capacity + 1, np.int64)
        spare = best.copy()
        for item in range(len(weights)):
            spare[: weights[item]] = best[: weights[item]]
            without, either = best[weights[item] :], spare[weights[item] :]
            for j in range(capacity + 1 - weights[item]):
                either[j] = max(without[j], best[j] + values[item])
            best, spare = spare, best
        return best

    return (rng.integers(1, 100, 500), rng.integers(1, 100, 500), 10_000), None, loops


def viterbi(rng: Generator) -> Kernel:
    def loops(moves: Array, emissions: Array) -> Array:
        score = emissions[0].copy()
        n, reached = len(score), score.copy()
        for step in range(1, len(emissions)):
            reached[:] = -1e300
            for i in range(n):
                for j in range(n):
                    reached[j] = max(reached[j], score[i] + moves[i, j])
            for j in range(n):
                score[j] = reached[j] + emissions[step, j]
        return score

    return (rng.random((48, 48)), rng.random((2000, 48))), None, loops


def binomial(rng: Generator) -> Kernel:
    def loops(strikes: Array, steps: int) -> Array:
        result = np.empty(len(strikes))
        for i in prange(len(strikes)):
            strike, price, value = strikes[i], np.empty(steps + 1), np.empty(steps + 1)
            for j in range(steps + 1):
                price[j] = 100 * np.exp(0.02 * (2 * j - steps))
                value[j] = max(strike - price[j], 0.0)
            for step in range(steps):
                for j in range(steps - step):
                    price[j] *= 1.02020134
                    value[j] = max(0.4995 * (value[j] + value[j + 1]), strike - price[j])
            result[i] = value[0]
        return result

    return (80 + 40 * rng.random(200), 200), None, loops


KERNELS = [shortest_paths, knapsack, viterbi, binomial]
