"""Times one peer for bench/python.c, which describes the exchange: serve.py MODULE."""

import importlib
import signal
import sys
from dataclasses import dataclass
from time import perf_counter
from typing import Any

EXIT_MISSING = 3
HANG_SECONDS = 120
BATCH_SECONDS = 0.002
BEHIND = 1.5

try:
    import numpy as np
    from entries import Array, Entries, Entry, aligned

    PEER = importlib.import_module(sys.argv[1])
except ModuleNotFoundError:
    sys.exit(EXIT_MISSING)

KINDS = {"f": "float", "i": "int", "u": "uint"}
REQUESTS, REPLIES = sys.stdin.buffer, sys.stdout.buffer


@dataclass
class Runner:
    name: str
    run: Entry
    first: float = 0
    best: float = float("inf")
    outcome: Any = None

    def time_batch(self) -> None:
        calls = range(1 + int(BATCH_SECONDS / self.best))
        run = self.run
        start = perf_counter()
        for _ in calls:
            outcome = run()
        self.best = min(self.best, (perf_counter() - start) / len(calls))
        self.outcome = outcome


class Race:
    def __init__(self, entries: Entries, room: list[Array]) -> None:
        self.room = room
        self.runners = [Runner(name, run) for name, run in entries.items()]
        for runner in self.runners:
            runner.time_batch()
            runner.first = runner.best
            runner.time_batch()

    def winner(self) -> Runner:
        return min(self.runners, key=lambda runner: runner.best)

    def take_turn(self, seconds: float) -> None:
        start = perf_counter()
        while perf_counter() - start < seconds / 2 and len(self.runners) > 1:
            for runner in self.runners:
                if runner.best <= max(BEHIND * self.winner().best, BATCH_SECONDS):
                    runner.time_batch()
        self.time_winner(seconds / 2)

    def time_winner(self, seconds: float) -> None:
        """The room is spoiled first, so that what is reported is the winner's own work."""
        self.reported = self.winner()
        for array in self.room:
            array.reshape(-1).view(np.uint8).fill(0xFF)
        start = perf_counter()
        while perf_counter() - start < seconds:
            self.reported.time_batch()

    def report(self) -> None:
        winner = self.reported
        REPLIES.write(f"{winner.best} {self.runners[0].first} {winner.name}\n".encode())
        outcome = tuple(self.room) if winner.outcome is None else winner.outcome
        for result, room in zip(outcome if isinstance(outcome, tuple) else (outcome,), self.room, strict=True):
            elements = np.ascontiguousarray(result, room.dtype).reshape(-1)
            REPLIES.write(f"{elements.size}\n".encode())
            REPLIES.write(elements.data)


def read_array(filled: bool) -> Array:
    element, *sizes = REQUESTS.readline().decode().split()
    array = aligned(tuple(map(int, sizes)), KINDS[element[0]] + element[1:])
    if filled:
        REQUESTS.readinto(array.reshape(-1).data)  # type: ignore[attr-defined]
    return array


def read_race(workload: str, input_count: int, result_count: int) -> Race:
    inputs = [read_array(filled=True) for _ in range(input_count)]
    room = [read_array(filled=False) for _ in range(result_count)]
    return Race(getattr(PEER, workload)(*inputs, *room), room)


def serve() -> None:
    REPLIES.write(b"ready\n")
    REPLIES.flush()
    while words := REQUESTS.readline().split():
        signal.alarm(HANG_SECONDS)
        if words[0] == b"pose":
            race = read_race(words[1].decode(), int(words[2]), int(words[3]))
            continue
        race.take_turn(float(words[1]))
        race.report()
        signal.alarm(0)
        REPLIES.flush()


if __name__ == "__main__":
    serve()
