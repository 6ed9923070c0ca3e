"""Array programs, compiled at run time and run on every core."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from plica import _native, _recipes
from plica._native import DeviceArray, Function, trim

if TYPE_CHECKING:
    from plica._magic import Shell

__all__ = ["DeviceArray", "Function", "Program", "compile", "compile_file", "get_include", "get_library_dir", "trim"]
__version__ = _native.version


class Program:
    """A compiled program. Each `export fn` is an attribute, and vars() gives them all."""

    def __init__(self, exports: dict[str, Function]) -> None:
        vars(self).update(exports)

    def __repr__(self) -> str:
        return f"<plica program exporting {', '.join(vars(self)) or 'nothing'}>"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Function: ...


def compile(
    source: str,
    *,
    threads: int | None = None,
    device: str | None = None,
    gpu: int = 0,
    define: Mapping[str, object] | None = None,
    imports: _recipes.Path | Sequence[_recipes.Path] = (),
    printer: _recipes.Printer | None = None,
) -> Program:
    """Checks and plans `source`, or raises SyntaxError. Machine code is made by each function's first call.

    `threads` counts the caller. By default, programs share PLICA_THREADS or OMP_NUM_THREADS threads, or else one
    for each core.
    `device` is "cpu" or "cuda"; by default PLICA_DEVICE, or else "cpu".
    `gpu` counts round the visible GPUs. A process keeps the first that it opens, and 0 then stands for that one.
    `define` replaces the program's constants and types, as in {"ORDER": 8, "Real": "f32"}.
    `imports` names the folders that `import` searches; by default those of PLICA_PATH.
    `printer` is called with each line of the program's `print`, which otherwise goes to standard error.
    """
    return Program(_recipes.compile_exports(source, b"", threads, device, gpu, define, imports, printer))


def compile_file(
    path: _recipes.Path,
    *,
    threads: int | None = None,
    device: str | None = None,
    gpu: int = 0,
    define: Mapping[str, object] | None = None,
    imports: _recipes.Path | Sequence[_recipes.Path] = (),
    printer: _recipes.Printer | None = None,
) -> Program:
    """Does the same for a file, which messages then name."""
    return Program(_recipes.compile_exports(None, os.fsencode(path), threads, device, gpu, define, imports, printer))


def get_include() -> str:
    """The folder of plica.h and the other C headers."""
    return os.path.join(os.path.dirname(__file__), "include")


def get_library_dir() -> str:
    """The folder of libplica.so and libplica_runtime.so."""
    return os.path.join(os.path.dirname(__file__), "lib")


def load_ipython_extension(shell: "Shell") -> None:
    """What `%load_ext plica` calls."""
    from plica._magic import register

    register(shell)
