"""Lets one structured array stand for all the fields of a struct or a tuple, each as a view of it."""

from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np

from plica._signatures import Declaration

Record = np.ndarray[Any, Any] | np.void
Path = tuple[str, ...]


def is_record(value: object) -> TypeGuard[Record]:
    return isinstance(value, np.ndarray | np.void) and value.dtype.names is not None


def field_of(record: object, path: Path) -> object | None:
    """A struct's fields are found by name, and a tuple's by position."""
    for step in path:
        if not is_record(record):
            return None
        names = record.dtype.names or ()
        name = names[int(step)] if step.isdigit() and int(step) < len(names) else step
        if name not in names:
            return None
        record = np.asanyarray(record)[name]  # a view, even of one element
    return record


def fields_below(paths: list[Path], first: int, depth: int) -> list[Path]:
    """The rest of each path, from the `first` on, that starts with the same `depth` names as that one."""
    end = first
    while end < len(paths) and paths[end][:depth] == paths[first][:depth]:
        end += 1
    return [path[depth:] for path in paths[first:end]]


def views_of(record: Record, paths: list[Path], first: int) -> list[object]:
    """The views for the largest struct or tuple that starts at `first` and whose fields the record has."""
    missing = None
    for depth in range(1, len(paths[first])):
        if first and paths[first - 1][:depth] == paths[first][:depth]:
            continue
        fields = fields_below(paths, first, depth)
        views = [field_of(record, field) for field in fields]
        lacked = [field for field, view in zip(fields, views, strict=True) if view is None]
        if not lacked:
            return views
        missing = missing or f"`{'.'.join(paths[first][:depth])}` needs a field `{'.'.join(lacked[0])}`"
    if missing:
        raise TypeError(f"{missing}, which the dtype {record.dtype} lacks")
    return [record]


def spread(values: Iterable[object], paths: list[Path]) -> list[object]:
    views: list[object] = []
    for value in values:
        views += views_of(value, paths, len(views)) if is_record(value) and len(views) < len(paths) else [value]
    return views


class Spreader:
    """Takes the arguments of a call, and gives them back as a vectorcall has them, with each record spread out."""

    def __init__(self, keywords: tuple[str, ...], parameters: list[Declaration], results: list[Declaration]) -> None:
        self.keywords = keywords
        self.parameters = [tuple(name.split(".")) for name, _ in parameters]
        self.results = [tuple(name.split(".")) for name, _ in results]

    def name_fields(self, keyword: str, value: object) -> Iterable[tuple[str, object]]:
        if keyword == "out":
            outs = value if isinstance(value, tuple) else (value,)
            return [(keyword, tuple(spread(outs, self.results)) if any(map(is_record, outs)) else value)]
        firsts = [at for at, path in enumerate(self.parameters) if path[0] == keyword and path[1:]]
        if not firsts or not is_record(value):
            return [(keyword, value)]
        return zip(self.keywords[firsts[0] :], views_of(value, self.parameters, firsts[0]), strict=False)

    def __call__(self, /, *positional: object, **named: object) -> tuple[tuple[object, ...], tuple[str, ...]]:
        pairs = [pair for keyword, value in named.items() for pair in self.name_fields(keyword, value)]
        return (*spread(positional, self.parameters), *(value for _, value in pairs)), tuple(name for name, _ in pairs)
