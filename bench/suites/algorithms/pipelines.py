"""Image pipelines. A size is the height of an image that is half as wide again."""

from collections.abc import Callable
from functools import cache

import halide as hl
import numpy as np
from numpy.random import Generator

from bench.python.entries import Array, aligned
from bench.suites.algorithms import with_halide
from bench.suites.algorithms.posing import floats, sized_rows
from bench.suites.race import Case

HALIDE_TYPES = {"float32": hl.Float(32), "uint8": hl.UInt(8)}


def photo(rng: Generator, *shape: int) -> Array:
    """Smooth shapes and some noise, within 0.1 to 0.9."""
    image = floats(rng, *shape)
    image *= 0.1
    rows, columns = (np.arange(n, dtype="f") for n in shape[-2:])
    image += 0.45 + 0.35 * np.outer(np.sin(rows / 37), np.cos(columns / 53))
    return image


@cache
def halide_function(build: Callable[..., hl.Func], kinds: tuple[tuple[str, int], ...]) -> hl.Callable:
    """`kinds` has the element type and the rank of each input."""
    inputs = [hl.ImageParam(HALIDE_TYPES[element], rank) for element, rank in kinds]
    return build(*inputs).compile_to_callable(inputs)


def pipeline(
    build: Callable[..., hl.Func], arrays: tuple[Array, ...], out: Array, tolerance: float = 1e-5, border: int = 0
) -> Case:
    """Halide extends only the input past its edges, and Plica every stage, so a border may be left uncompared."""
    function = halide_function(build, tuple((array.dtype.name, array.ndim) for array in arrays))
    buffers = [hl.Buffer(array) for array in (*arrays, out)]

    def run() -> Array:
        function(*buffers)
        return out

    inside = slice(border, -border or None)
    return Case(arrays, {"Halide": run}, tolerance=tolerance, canonical=lambda image: (image[inside, inside],))


def unsharp(rng: Generator, n: int) -> Case:
    return pipeline(with_halide.unsharp, (photo(rng, 3, n, n * 3 // 2),), aligned((3, n, n * 3 // 2), "f"))


def equalise(rng: Generator, n: int) -> Case:
    image = aligned((3, n, n * 3 // 2), np.uint8)
    image[...] = photo(rng, *image.shape) * 255
    return pipeline(with_halide.equalise, (image,), aligned(image.shape, np.uint8), 0)


def conv_layer(rng: Generator, n: int) -> Case:
    arrays = floats(rng, n + 2, n * 3 // 2 + 2, 64), floats(rng, 3, 3, 64, 64), floats(rng, 64)
    arrays[1][...] -= 0.5
    return pipeline(with_halide.conv_layer, arrays, aligned((n, n * 3 // 2, 64), "f"))


def pyramid(rng: Generator, n: int) -> Case:
    return pipeline(with_halide.pyramid, (photo(rng, n, n * 3 // 2),), aligned((n, n * 3 // 2), "f"), border=64)


ROWS = sized_rows(
    {
        unsharp: (256, 2048),
        equalise: (512, 3072),
        conv_layer: (20, 200),
        pyramid: (320, 2560),
    }
)
