"""Keeps how a program was compiled, so that a function is pickled as the way to compile it again."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from plica import _native
from plica._defines import spell

Path = str | os.PathLike[str]
Printer = Callable[[str], object]


class Recipe(NamedTuple):
    """A program is either `source` or `file`. `identity` tells two compilations of one file apart."""

    source: str | None
    file: bytes
    threads: int
    device: str | None
    gpu: int
    defines: tuple[str, ...]
    path: bytes
    printer: Printer | None
    identity: bytes

    def __hash__(self) -> int:
        """A printer need not be hashable."""
        return hash(self.identity)

    def reduce_export(self, name: str) -> tuple[Callable[..., _native.Function], tuple["Recipe", str]]:
        return restore_export, (self, name)


def compile_exports(
    source: str | None,
    file: bytes,
    threads: int | None,
    device: str | None,
    gpu: int,
    define: Mapping[str, object] | None,
    path: Path | Sequence[Path],
    printer: Printer | None,
) -> dict[str, _native.Function]:
    """Messages name the file as the caller did, but the recipe must outlast a change of folder."""
    if not (printer is None or callable(printer)):
        raise TypeError(f"`printer` must be callable, not {type(printer).__name__}")
    if not 0 <= gpu < 2**32:
        raise ValueError(f"`gpu` must be the number of a GPU, not {gpu}")
    defines = tuple(f"{name}={spell(value)}" for name, value in (define or {}).items())
    folders = os.fspath(path).split(":") if isinstance(path, str | os.PathLike) else path
    joined = b":".join(os.fsencode(os.path.abspath(folder)) for folder in folders)
    whole = file and os.path.abspath(file)
    recipe = Recipe(source, whole, threads or 0, device, gpu, defines, joined, printer, os.urandom(16))
    return _native.compile(recipe, source, file, recipe.threads, device, gpu, defines, joined, printer)


@functools.lru_cache(maxsize=16)
def compile_again(recipe: Recipe) -> dict[str, _native.Function]:
    """A pool's worker gets the function anew with each task, and should compile it only once."""
    return _native.compile(
        recipe,
        recipe.source,
        recipe.file,
        recipe.threads,
        recipe.device,
        recipe.gpu,
        recipe.defines,
        recipe.path,
        recipe.printer,
    )


def restore_export(recipe: Recipe, name: str) -> _native.Function:
    return compile_again(recipe)[name]
