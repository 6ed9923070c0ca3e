"""Times each program in every spelling, and lists the pairs that differ in one choice and by much in their times.

The arguments name programs; none means all. The calls go through C if PLICA_LIBRARY names libplica.so, and otherwise
through Python. The exit status is 1 if two spellings give different answers.
"""

import itertools
import math
import os
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from programs import CHOICES, PROGRAMS, Argument, Program, Spelling
from through_c import call_through

import plica

WORST_RATIO = 1.3
TURNS = 4
CALLS = 15
# The schedule's thresholds on the length of a row are powers of two.
THRESHOLDS = [4, 8, 16, 32, 64, 128, 256, 1024]

Call = Callable[[], object]
Key = TypeVar("Key")


class Pair(NamedTuple):
    ratio: float
    program: str
    slow: str
    fast: str
    setting: str


def pair(program: Program, times: dict[str, float], setting: str) -> Pair:
    fast, slow = sorted(times, key=times.__getitem__)
    return Pair(times[slow] / times[fast], program.spell.__name__, slow, fast, setting)


def arguments_of(program: Program, shape: tuple[int, int], by_columns: bool = False) -> list[Argument]:
    matrix = np.random.default_rng(1).random(shape)
    return program.arguments(np.asfortranarray(matrix) if by_columns else matrix)


def checked_call(source: str, arguments: list[Argument], reference: str) -> Call:
    function = plica.compile(source).main
    result = function(*arguments)
    if not np.allclose(result, plica.compile(reference).main(*arguments), rtol=1e-9):
        sys.exit(f"these give different answers:\n{source}\n{reference}")
    library = os.environ.get("PLICA_LIBRARY")
    if library:
        return call_through(library, source, arguments, result)
    return partial(function, *arguments, out=result)


def best_times(calls: dict[Key, Call]) -> dict[Key, float]:
    """The calls take turns, so that a noisy moment falls on all of them alike."""
    turns = [{key: timeit.repeat(call, number=1, repeat=CALLS) for key, call in calls.items()} for _ in range(TURNS)]
    return {key: min(min(turn[key]) for turn in turns) for key in calls}


def distinct_spellings(program: Program) -> dict[str, Spelling]:
    """The first spelling of each source: a program may have no place for some of the choices."""
    spellings: dict[str, Spelling] = {}
    for choices in itertools.product(*CHOICES):
        spellings.setdefault(program.spell(Spelling(*choices)), Spelling(*choices))
    return spellings


def respelt_pairs(program: Program) -> Iterator[Pair]:
    spellings = distinct_spellings(program)
    reference = next(iter(spellings))
    calls = {
        (*spelling, layout): checked_call(source, arguments_of(program, program.shape, layout != "rows"), reference)
        for source, spelling in spellings.items()
        for layout in ("rows", "columns")
    }
    times = best_times(calls)
    for one, other in itertools.combinations(times, 2):
        changes = [(this, that) for this, that in zip(one, other, strict=True) if this != that]
        if len(changes) == 1:
            [(this, that)] = changes
            setting = ", ".join(choice for choice in one if choice != this)
            yield pair(program, {this: times[one], that: times[other]}, setting)


def resized_pairs(program: Program) -> Iterator[Pair]:
    sources = list(distinct_spellings(program))
    for threshold in THRESHOLDS:
        calls = {}
        for width in range(threshold - 1, threshold + 2):
            arguments = arguments_of(program, (math.prod(program.shape) // width, width))
            calls[f"rows of {width}"] = checked_call(sources[0], arguments, sources[-1])
        for neighbours in itertools.pairwise(best_times(calls).items()):
            yield pair(program, dict(neighbours), "equal areas")


def main(names: list[str]) -> None:
    pairs: list[Pair] = []
    for program in PROGRAMS:
        if not names or program.spell.__name__ in names:
            pairs += respelt_pairs(program)
            pairs += resized_pairs(program) if program.any_width else []
    uneven = sorted((each for each in pairs if each.ratio > WORST_RATIO), reverse=True)
    print(f"{len(uneven)} of {len(pairs)} pairs differ by more than {WORST_RATIO} times.\n")
    print("| Program | Slower | Faster | Ratio | With |\n| :-- | :-- | :-- | --: | :-- |")
    for each in uneven:
        print(f"| {each.program} | {each.slow} | {each.fast} | {each.ratio:.2f} | {each.setting} |")


if __name__ == "__main__":
    main(sys.argv[1:])
