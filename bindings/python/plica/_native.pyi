from inspect import Signature
from typing import Any, final

version: str

@final
class Function:
    __name__: str
    __signature__: Signature
    def __call__(self, *arguments: object, out: object = None, **keywords: object) -> Any: ...
    def explain(self, *arguments: object, out: object = None, **keywords: object) -> str: ...
    def profile(self, *arguments: object, out: object = None, **keywords: object) -> str: ...

@final
class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    def __dlpack__(self, **options: object) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def compile(
    recipe: object,
    source: str | None,
    file: bytes,
    threads: int,
    device: str | None,
    defines: tuple[str, ...],
    path: bytes,
    /,
) -> dict[str, Function]: ...
def trim() -> None: ...
