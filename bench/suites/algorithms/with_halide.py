"""The image pipelines in Halide, scheduled by hand. Halide lists an array's axes in the reverse of NumPy's order.

Each function takes its inputs' parameters and gives the result.
"""

from collections.abc import Callable

import halide as hl

# Gives the value at an offset along one axis.
Taps = Callable[[int], hl.Expr]

x, y, z, c, xi, yo = (hl.Var(name) for name in ("x", "y", "z", "c", "xi", "yo"))
LANES = hl.get_host_target().natural_vector_size(hl.Float(32))
f32, clamped = hl.f32, hl.BoundaryConditions.repeat_edge


def func(axes: hl.Var | tuple[hl.Var, ...], value: hl.Expr | int) -> hl.Func:
    f = hl.Func()
    f[axes] = value
    return f


def in_strips(out: hl.Func, rows: int, stages: list[hl.Func]) -> None:
    """Threads take strips of rows, and each stage slides down a strip just ahead of its readers."""
    out.split(y, yo, y, rows).parallel(yo).vectorize(x, LANES)
    for stage in stages:
        stage.store_at(out, yo).compute_at(out, y).vectorize(x, LANES)


def luma(rgb: hl.Func) -> hl.Func:
    return func((x, y), f32(0.299) * rgb[x, y, 0] + f32(0.587) * rgb[x, y, 1] + f32(0.114) * rgb[x, y, 2])


def unsharp(rgb: hl.ImageParam) -> hl.Func:
    def gaussian(at: Taps) -> hl.Expr:
        return f32(0.27) * at(0) + sum(f32(w) * (at(-k) + at(k)) for k, w in ((1, 0.217), (2, 0.111), (3, 0.037)))

    grey = luma(clamped(rgb))
    down = func((x, y), gaussian(lambda k: grey[x, y + k]))
    ratio = func((x, y), (2 * grey[x, y] - gaussian(lambda k: down[x + k, y])) / grey[x, y])
    out = func((x, y, c), rgb[x, y, c] * ratio[x, y])
    out.reorder(x, c, y)
    in_strips(out, 64, [grey, down, ratio])
    return out


def equalise(rgb: hl.ImageParam) -> hl.Func:
    grey = func((x, y), hl.u8(sum(w * hl.u16(rgb[x, y, k]) for k, w in enumerate((77, 150, 29))) >> 8))
    band, bands, bins = hl.RDom([(0, rgb.width()), (0, 32)]), hl.RDom([(0, rgb.height() // 32)]), hl.RDom([(0, 256)])
    partial, counts, totals = func((x, y), 0), func(x, 0), func(x, 0)
    counted = func((x, y), grey[x, y])
    partial[hl.i32(counted[band.x, 32 * y + band.y]), y] += 1
    counts[x] += partial[x, bands.x]
    totals[bins.x] = totals[bins.x - 1] + counts[bins.x]
    lift = func(x, hl.i16(hl.i64(totals[x]) * 255 / (rgb.width() * rgb.height()) - x))
    shift = func((x, y), lift[hl.i32(grey[x, y])])
    out = func((x, y, c), hl.u8(hl.clamp(hl.i16(rgb[x, y, c]) + shift[x, y], 0, 255)))
    partial.compute_root().vectorize(x, LANES).update().parallel(y)
    counted.compute_at(partial, band.y).vectorize(x, 2 * LANES)
    counts.compute_root().update().vectorize(x, LANES)
    totals.compute_root()
    lift.compute_root()
    out.reorder(x, c, y).parallel(y, 16).vectorize(x, 2 * LANES)
    grey.clone_in(shift).compute_at(out, y).vectorize(x, 2 * LANES)
    shift.compute_at(out, y).unroll(x, 4)
    return out


def conv_layer(image: hl.ImageParam, weights: hl.ImageParam, bias: hl.ImageParam) -> hl.Func:
    r = hl.RDom([(0, weights.dim(1).extent()), (0, 3), (0, 3)])
    total = func((c, x, y), bias[c])
    total[c, x, y] += image[r.x, x + r.y, y + r.z] * weights[c, r.x, r.y, r.z]
    out = func((c, x, y), hl.max(total[c, x, y], f32(0)))
    out.split(c, z, c, 4 * LANES).split(x, x, xi, 5).reorder(c, xi, x, y, z)
    out.vectorize(c, LANES).unroll(c).unroll(xi).parallel(y)
    total.compute_at(out, x).vectorize(c, LANES).unroll(c).unroll(x)
    total.update().reorder(c, x, r.x, r.y, r.z).vectorize(c, LANES).unroll(c).unroll(x).unroll(r.x, 2)
    return out


def pyramid(image: hl.ImageParam) -> hl.Func:
    def taps(at: Taps) -> hl.Expr:
        return (at(-1) + 3 * (at(0) + at(1)) + at(2)) * f32(0.125)

    def halved(m: hl.Func) -> hl.Func:
        down = func((x, y), taps(lambda k: m[x, 2 * y + k]))
        out = func((x, y), taps(lambda k: down[2 * x + k, y]))
        out.compute_root().parallel(y, 8).vectorize(x, LANES)
        down.compute_at(out, y).vectorize(x, LANES)
        return out

    def doubled(m: hl.Func, rows: list[hl.Func]) -> hl.Expr:
        down = func((x, y), f32(0.75) * m[x, y // 2] + f32(0.25) * m[x, y // 2 - 1 + 2 * (y % 2)])
        rows.append(down)
        beside = hl.select(x % 2 == 0, f32(down[x // 2 - 1, y]), f32(down[x // 2 + 1, y]))
        return f32(0.75) * down[x // 2, y] + f32(0.25) * beside

    def compressed(m: hl.Func, levels: int) -> hl.Func:
        if levels == 0:
            return m
        small, rows = halved(m), []
        detail = hl.clamp(f32(1.5) * (m[x, y] - doubled(small, rows)), f32(-0.1), f32(0.1))
        out = func((x, y), doubled(compressed(small, levels - 1), rows) + detail)
        out.compute_root().parallel(y, 8).align_bounds(x, 2).split(x, x, xi, 2).unroll(xi).vectorize(x, LANES)
        for row in rows:
            row.compute_at(out, y).vectorize(x, LANES)
        return out

    return compressed(clamped(image), 4)
