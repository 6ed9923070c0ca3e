"""Keeps how a program was compiled, so that a function is pickled as the way to compile it again."""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

from plica import _native


class Recipe(NamedTuple):
    """A program is either `source` or the file at `path`. `identity` tells two compilations of one file apart."""

    source: str | None
    path: bytes
    threads: int
    device: str | None
    identity: bytes

    def reduce_export(self, name: str) -> tuple[Callable[..., _native.Function], tuple["Recipe", str]]:
        return restore_export, (self, name)


def compile_exports(
    source: str | None, path: bytes, threads: int | None, device: str | None
) -> dict[str, _native.Function]:
    """Messages name the file as the caller did, but the recipe must outlast a change of folder."""
    recipe = Recipe(source, path and os.path.abspath(path), threads or 0, device, os.urandom(16))
    return _native.compile(recipe, source, path, recipe.threads, device)


@functools.lru_cache(maxsize=16)
def compile_again(recipe: Recipe) -> dict[str, _native.Function]:
    """A pool's worker gets the function anew with each task, and should compile it only once."""
    return _native.compile(recipe, recipe.source, recipe.path, recipe.threads, recipe.device)


def restore_export(recipe: Recipe, name: str) -> _native.Function:
    return compile_again(recipe)[name]
