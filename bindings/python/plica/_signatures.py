"""Spells an export's parameters as Python does."""

import inspect
import keyword
import sys

# A name and a type, as the program declares them.
Declaration = tuple[str, str]


def keywords_of(parameters: list[Declaration]) -> tuple[str, ...]:
    """A field such as `p.mass` becomes `p_mass`. A name that is taken, such as `lambda` or `out`, gains a final `_`."""
    taken = {"out"} | {name for name, _ in parameters}
    keywords = []
    for declared, _ in parameters:
        name = declared.replace(".", "_")
        if name != declared or name == "out" or keyword.iskeyword(name):
            while name in taken or keyword.iskeyword(name):
                name += "_"
            taken.add(name)
        keywords.append(sys.intern(name))
    return tuple(keywords)


def describe(keywords: tuple[str, ...], parameters: list[Declaration], results: list[Declaration]) -> inspect.Signature:
    listed = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=declared)
        for name, (_, declared) in zip(keywords, parameters, strict=True)
    ]
    out = inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None)
    returned = ", ".join(declared for _, declared in results)
    return inspect.Signature([*listed, out], return_annotation=f"({returned})" if results[1:] else returned or None)
