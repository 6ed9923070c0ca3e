"""The cell magic `%%plica`, for IPython and Jupyter."""

from collections.abc import Callable
from typing import Any, Protocol

import plica


class Shell(Protocol):
    """What is used of IPython's InteractiveShell."""

    def ev(self, expression: str, /) -> dict[str, Any]: ...
    def push(self, variables: dict[str, plica.Function], /) -> None: ...
    def register_magic_function(self, function: Callable[[str, str], None], kind: str, name: str, /) -> None: ...


def register(shell: Shell) -> None:
    def compile_cell(line: str, cell: str) -> None:
        """Compiles the cell, and makes each `export fn` a variable.

        The first line takes the keywords of plica.compile(), as in `%%plica threads=2`.
        """
        # The newline stands for the magic's own line, so that messages count lines as the notebook does.
        shell.push(vars(plica.compile("\n" + cell, **shell.ev(f"(lambda **options: options)({line}\n)"))))

    shell.register_magic_function(compile_cell, "cell", "plica")
