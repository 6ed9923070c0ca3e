"""Spells a Python value as the literal or type that replaces a `const` or a `type`."""

import numpy as np


def spell(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int() | float():
            return repr(value).upper()  # for INF and NAN
        case complex():
            return f"complex({spell(value.real)}, {spell(value.imag)})"
        case list():
            return f"[{', '.join(map(spell, value))}]"
        case tuple():
            return f"({', '.join(map(spell, value))})"
        case type() | np.dtype():
            dtype = np.dtype(value)
            return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
    raise TypeError(f"`define` takes numbers, lists and tuples of them, dtypes and strings, not {type(value).__name__}")
