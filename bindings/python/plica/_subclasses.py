"""Tells which subclasses of NumPy's array are no more than their elements. Plica sees nothing else of them."""

from typing import Any

import numpy as np

# NumPy's own plain subclasses, with the attributes that they give an array for their bookkeeping.
PLAIN: dict[type, set[str]] = {
    np.memmap: {"_mmap", "filename", "mode", "offset"},
    np.matrix: {"_getitem"},
    np.recarray: set(),
}

# Through these a subclass keeps a mask or a unit, and has NumPy's operations heed it.
HOOKS = ("__array_finalize__", "__array_function__", "__array_ufunc__", "__array_wrap__", "__getitem__", "__slots__")


def carries_meaning(array: np.ndarray[Any, Any]) -> bool:
    attributes = set(getattr(array, "__dict__", ()))
    for ancestor in type(array).__mro__:
        if ancestor in PLAIN:
            attributes -= PLAIN[ancestor]
        elif ancestor is not np.ndarray and any(vars(ancestor).get(hook, ()) != () for hook in HOOKS):
            return True
    return bool(attributes)
