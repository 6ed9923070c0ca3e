"""Checks the rules that keep the library in layers. usage: check_structure.py BUILD_FOLDER"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# A folder may use itself and the layers before its own. The folders of one layer may not use each other.
LAYERS = [
    ["lib/base"],
    ["lib/scalar"],
    ["lib/maths"],
    ["lib/ir"],
    ["lib/analysis", "lib/syntax", "lib/prelude"],
    ["lib/opt"],
    ["lib/elaborate", "lib/plan"],
    ["lib/blocks", "lib/image", "jit/llvm"],
    ["jit/target"],
    ["jit/emit"],
    ["jit/skeleton"],
    ["jit/cpu", "jit/gpu"],
    ["jit"],
    ["runtime"],
    ["runtime/sched", "runtime/tally"],
    ["runtime/memory"],
    ["runtime/sort"],
    ["runtime/call"],
    ["runtime/cpu", "runtime/cuda"],
    ["lib/api"],
]
DEPTHS = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}
SOURCES = sorted(path for top in ("lib", "jit", "runtime") for path in Path(top).rglob("*.[ch]"))


def folder_of(path: Path) -> str:
    return "/".join(path.parent.parts[:2])


def may_use(user: Path, used: Path) -> bool:
    return folder_of(user) == folder_of(used) or DEPTHS[folder_of(used)] < DEPTHS[folder_of(user)]


@cache
def code_of(path: Path) -> str:
    """The text without its comments."""
    return re.sub(r"(^|\s)//.*", r"\1", path.read_text())


def includes(path: Path) -> list[Path]:
    return [Path(name) for name in re.findall(r'#include "((?:lib|jit|runtime)/.*)"', code_of(path))]


@cache
def reaches(path: Path, header: Path) -> bool:
    return any(name == header or reaches(name, header) for name in includes(path))


def check_includes() -> Iterator[str]:
    for path in SOURCES:
        yield from (f"{path} includes {name}" for name in includes(path) if not may_use(path, name))
        if path.parts[0] != "jit" and "llvm-c/" in code_of(path):
            yield f"{path} includes LLVM"
        # The cache key covers only a closed kernel and its schedule, so machine code must follow from nothing else.
        if path.parts[0] == "jit" and reaches(path, Path("lib/plan/plan.h")):
            yield f"{path} sees the whole plan"


def symbols(build: Path, source: Path, which: str) -> list[str]:
    command = ["nm", "--extern-only", "--format=just-symbols", which, str(build / source.with_suffix(".o"))]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def check_symbols(build: Path) -> Iterator[str]:
    units = [path for path in SOURCES if path.suffix == ".c"]
    homes: dict[str, Path] = {}
    for path in units:
        for name in symbols(build, path, "--defined-only"):
            # From an archive, the linker would silently take either.
            if homes.setdefault(name, path) != path:
                yield f"{name} is defined in both {homes[name]} and {path}"
    for path in units:
        for name in symbols(build, path, "--undefined-only"):
            if name in homes and not may_use(path, homes[name]):
                yield f"{path} uses {name}, of {homes[name]}"


def check_operators() -> Iterator[str]:
    """A new operator or skeleton must never be taken for an old one."""
    switch = re.compile(r"^( +)switch \(.*?^\1}", re.MULTILINE | re.DOTALL)
    declines = re.compile(r"\s*(UNEXPECTED\(|break;|return( false| NULL| 0| [A-Z_]+)?;)")
    for path in SOURCES:
        for match in switch.finditer(code_of(path)):
            cases, _, default = match[0].rpartition(f"\n{match[1]}default:")
            if re.search(r"case (OP|SKELETON)_", cases) and not declines.match(default):
                yield f"{path}: a default picks a case: {default.strip().splitlines()[0]}"
        if re.search(r"[<>]=? OP_(?!COUNT)", code_of(path)):
            yield f"{path} relies on the order of operators; ask op_has()"
        if path.parts[0] != "lib" and "counter_limit" in code_of(path):
            yield f"{path} matches counters by itself; ask lib/analysis/index.h"


def check_names() -> Iterator[str]:
    homes = defaultdict(list)
    for path in SOURCES:
        for name in set(re.findall(r"\bstruct (\w+) {", code_of(path))):
            homes[name].append(str(path))
    yield from (f"struct {name} is in {' and '.join(paths)}" for name, paths in homes.items() if len(paths) > 1)


def check_image() -> Iterator[str]:
    """A built object holds copies of structs, and must know each pointer in them."""
    headers = "".join(code_of(path) for path in [*SOURCES, Path("include/plica.h")] if path.suffix == ".h")
    structs = dict(re.findall(r"^(?:typedef )?struct (\w+) {(.*?)^}", headers, re.MULTILINE | re.DOTALL))
    lists = re.findall(r"typedef LIST\(.*\) (\w+);", headers)

    def pointers_in(struct: str) -> Iterator[str]:
        for declaration in filter(str.strip, structs.get(struct, "").split(";")):
            kind = re.findall(r"\w+", declaration.replace("const ", ""))[0]
            for member in re.findall(r"(\w+)(?:\)\(.*|\[\w*\])?\s*(?:,|$)", declaration):
                if "*" in declaration or kind in ("LIST", *lists):
                    yield member
                elif any(pointers_in(kind)):
                    yield from (f"{member}.{inner}" for inner in pointers_in(kind))

    packer = Path("lib/image/image.c")
    for comment, struct, body in re.findall(
        r"((?:// .*\n)*)static void follow_\w+\(.*\n +const (\w+) \*o = object;((?:\n +.*)*)", packer.read_text()
    ):
        for member in pointers_in(struct):
            followed = f"({member}" in body or f"INNER({member.split('.')[0]}," in body or f"`{member}`" in comment
            if not followed:
                yield f"{packer} does not follow {struct}.{member}"


def main() -> int:
    faults = [*check_includes(), *check_symbols(Path(sys.argv[1])), *check_operators(), *check_names(), *check_image()]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
