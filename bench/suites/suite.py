"""A suite's command line, and its table in Markdown."""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import plica
from bench.suites.race import PLICA, Case, Outcome, Rules, race, timed


@dataclass
class Row:
    name: str
    subject: str
    pose: Callable[[], Case]
    size: int | None = None  # if there are several rows of this name

    @property
    def label(self) -> str:
        return self.name if self.size is None else f"{self.name} {self.size}"


def subject_of(function: Callable[..., object]) -> str:
    """A row's subject is the name of the module that poses it."""
    return function.__module__.rpartition(".")[2]


def print_line(label: str, cells: list[str]) -> None:
    print(f"| {label:22} |", *(f"{cell:>12} |" for cell in cells), flush=True)


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e3:.{4 if seconds < 1e-3 else 2}f}"


def column_time(outcome: Outcome, column: str) -> float | None:
    """The time of a contestant's fastest method."""
    return min((time for name, time in outcome.best.items() if name.partition(",")[0] == column), default=None)


def ratio_of(outcome: Outcome) -> float | None:
    if outcome.disagreeing or not outcome.best:
        return None
    return min(time for name, time in outcome.best.items() if name != PLICA) / outcome.best[PLICA]


def verdict(outcome: Outcome) -> str:
    if outcome.disagreeing:
        return f"FAILED: differs from {' and '.join(outcome.disagreeing)}"
    return f"{ratio_of(outcome):.2f}" if outcome.best else "right"


def print_summary(ratios: list[tuple[Row, float]]) -> None:
    worst, least = min(ratios, key=lambda pair: pair[1])
    mean = statistics.geometric_mean(ratio for _, ratio in ratios)
    print(f"\nGeometric mean of {len(ratios)} rows: {mean:.2f}. Worst: {worst.label}, {least:.2f}.\n")
    for subject in dict.fromkeys(row.subject for row, _ in ratios):
        print(f"- {subject}: {statistics.geometric_mean(ratio for row, ratio in ratios if row.subject == subject):.2f}")


def read_options(rows: list[Row]) -> tuple[list[Row], bool]:
    """The rows that the command line chooses, and whether they are only to be checked."""
    known = dict.fromkeys(word for row in rows for word in (row.subject, row.name))
    parser = argparse.ArgumentParser(description="Checks and times Plica beside its peers.")
    parser.add_argument("only", nargs="*", metavar="NAME", help=f"rows or subjects: {', '.join(known)}")
    parser.add_argument("--check", action="store_true", help="compare results, and time nothing")
    options = parser.parse_args()
    if unknown := [word for word in options.only if word not in known]:
        parser.error(f"no row or subject is called {', '.join(unknown)}; there are {', '.join(known)}")
    return [row for row in rows if not options.only or {row.name, row.subject} & set(options.only)], options.check


def run_suite(title: str, source: Path, rows: list[Row], peers: list[str], rules: Rules) -> int:
    """Gives the exit status, which is 1 if any results differ."""
    rows, check_only = read_options(rows)
    planning, program = timed(lambda: plica.compile_file(source, threads=rules.threads))
    columns = [PLICA, *peers]
    print(f"\n## {title}\n\nTimes are in ms. Checking and planning all of `{source.name}` took {planning * 1e3:.0f}.\n")
    print_line("Row", [*columns, "Ratio", "First result"])
    print(f"|:{'-' * 23}|" + f"{'-' * 13}:|" * (len(columns) + 2))
    ratios, called, failed = [], set(), False
    for row in rows:
        case = row.pose()
        export = case.function or row.name
        outcome = race(getattr(program, export), case, rules, check_only)
        times = [milliseconds(column_time(outcome, column)) for column in columns]
        first_result = "" if export in called else f"{outcome.first_call * 1e3:.0f}"
        print_line(row.label, [*times, verdict(outcome), first_result])
        called.add(export)
        failed |= bool(outcome.disagreeing)
        if ratio := ratio_of(outcome):
            ratios.append((row, ratio))
    if ratios:
        print_summary(ratios)
    return int(failed)
