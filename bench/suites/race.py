"""Checks one Plica function against its peers, and times them all."""

import contextlib
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import plica
from bench.python.entries import Entries, Entry, aligned

PLICA = "Plica"
# Everybody gets this many turns. Later ones are not for long calls, or for a peer that is far behind another.
SURE_TURNS = 2
FAR_BEHIND = 2
LONG_SECONDS = 0.2
# A turn has at least two calls that are shorter than this, so that one of them finds the threads awake.
SHORT_SECONDS = 0.05
# Results that should be zero may be off by this much.
ROUNDING_NOISE = 1e-14


@dataclass
class Case:
    """One row at one size."""

    arguments: tuple[Any, ...]
    peers: Entries  # Each gives what Plica does. A name is a column's, with the method after a comma if need be.
    function: str | None = None  # the export, if it is not named as the row is
    tolerance: float = 0  # of floats, as a share of the largest magnitude in each result
    room: int = 0  # for results of unknown length
    canonical: Callable[..., tuple[Any, ...]] = lambda *results: results  # the part of the results that must agree


@dataclass
class Rules:
    turns: int
    turn_seconds: float
    pause_seconds: float  # before each turn, for the last contestant's threads to stop spinning
    preallocated: bool = False  # whether Plica is given room for its results
    threads: int | None = None  # if given, everybody is kept to this many cores, and the peers' threads are kept apart


@dataclass
class Outcome:
    first_call: float
    disagreeing: list[str]
    best: dict[str, float]  # each contestant's seconds; empty if nothing was timed


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def near(ours: Any, theirs: Any, tolerance: float) -> bool:
    if tolerance and np.asarray(theirs).dtype.kind in "fc" and np.shape(ours) == np.shape(theirs):
        return bool(np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max() + ROUNDING_NOISE)
    return np.array_equal(ours, theirs)


def agree(case: Case, ours: Any, theirs: Any) -> bool:
    ours, theirs = case.canonical(*as_tuple(ours)), case.canonical(*as_tuple(theirs))
    return len(ours) == len(theirs) and all(near(a, b, case.tolerance) for a, b in zip(ours, theirs, strict=True))


def timed(call: Entry) -> tuple[float, Any]:
    start = time.perf_counter()
    results = call()
    return time.perf_counter() - start, results


def place_threads(cores: list[int], apart: bool) -> None:
    """Peers get a core for each thread, which they would not find by themselves. Plica places its own."""
    for thread in map(int, os.listdir("/proc/self/task")):
        own = cores[:1] if thread == os.getpid() else cores[1:]
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, own if apart and own else cores)


def take_turn(call: Entry, best: float, rules: Rules) -> float:
    time.sleep(rules.pause_seconds)
    end, calls = time.perf_counter() + rules.turn_seconds, 0
    while calls < (2 if best < SHORT_SECONDS else 1) or time.perf_counter() < end:
        best, calls = min(best, timed(call)[0]), calls + 1
    return best


def best_times(calls: Entries, rules: Rules) -> dict[str, float]:
    cores = sorted(os.sched_getaffinity(0))[: rules.threads]
    best = dict.fromkeys(calls, math.inf)
    for turn in range(rules.turns):
        for name, call in calls.items():
            behind = name != PLICA and best[name] > FAR_BEHIND * min(best[peer] for peer in best if peer != PLICA)
            if turn >= SURE_TURNS and (behind or best[name] > LONG_SECONDS):
                continue
            if rules.threads:
                place_threads(cores, apart=name != PLICA)
            best[name] = take_turn(call, best[name], rules)
    if rules.threads:
        place_threads(cores, apart=False)
    return best


def room_for(results: Any, case: Case) -> Any:
    """The `out` argument for results like these."""
    room = tuple(
        aligned((case.room,) if case.room else result.shape, result.dtype) if result.ndim else None
        for result in as_tuple(results)
    )
    return room if len(room) > 1 else room[0]


def race(function: plica.Function, case: Case, rules: Rules, check_only: bool) -> Outcome:
    first_call, results = timed(lambda: function(*case.arguments))
    disagreeing = [name for name, peer in case.peers.items() if not agree(case, results, peer())]
    if check_only:
        return Outcome(first_call, disagreeing, {})
    out = room_for(results, case) if rules.preallocated else None
    calls = {PLICA: lambda: function(*case.arguments, out=out), **case.peers}
    return Outcome(first_call, disagreeing, best_times(calls, rules))
