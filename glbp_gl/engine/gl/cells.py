"""Tables of cells, and sums over them.

A table is a stack of layers, and a layer has one texel for each cell.
"""

import itertools
from functools import lru_cache

import numpy as np

from glbp_gl.engine.cells import CELL, Cells, Tone, filter_taps
from glbp_gl.engine.gl.device import TEXEL, Device, Plane
from glbp_gl.engine.gl.lanes import row_packing
from glbp_gl.engine.gl.source import Kernel, calls
from glbp_gl.images.arrays import Array

_MOST_TAPS = 8  # that one pass adds up


def side_by_side(layers: Array) -> Array:
    """(layers, rows, columns, n) as (rows, columns, layers × n), moving whole texels."""
    return compact(layers.transpose(1, 2, 0, 3)).reshape(*layers.shape[1:3], -1)


def cell_sums(device: Device, cells: Cells[Plane], counter_bytes: int) -> tuple[Plane, list[int]]:
    """What each cell holds, and the layer at which each source starts."""
    rows, columns = cells.shape
    groups = [
        1 if isinstance(s, Tone) else -(-s.bins * counter_bytes // TEXEL) for s in cells.sources
    ]
    layers = [0, *itertools.accumulate(groups)]
    table = Plane(device, layers[-1] * rows, 4 * columns, "uint32")
    for source, (first, last) in zip(cells.sources, itertools.pairwise(layers), strict=True):
        plane, band = source.plane, range(first * rows, last * rows)
        if isinstance(source, Tone):
            _measure(device, source, table, band)
        else:
            kernel = _cells_kernel(plane.dtype.name, counter_bytes, cells.side)
            where = {"origin": source.origin[::-1], "size": source.size[::-1]}
            device.run(kernel, table, band, codes=plane, rows=rows, first_layer=first, **where)
    return table, layers


def _measure(device: Device, source: Tone[Plane], table: Plane, band: range) -> None:
    offsets, weights, mirror = None, None, 0
    if (filters := source.filters) is not None:
        turned = filters[:, ::-1, ::-1]
        mirror = next((sign for sign in (1, -1) if (filters == sign * turned).all()), 0)
        offsets, weights = filter_taps(
            filters * _first_half(len(filters[0])) if mirror else filters
        )
    kernel = _patch_kernel(source.plane.dtype.name, source.margin, offsets, mirror, source.peak)
    inputs = {"grey": source.plane, "to_levels": source.to_levels}
    inputs |= {} if weights is None else {"weights": weights}
    device.run(kernel, table, band, rows=len(band), **inputs)


def _first_half(side: int) -> Array:
    """1 before the centre of a square, a half there, and 0 after it."""
    order = np.arange(side**2, dtype=np.float32).reshape(side, side)
    return np.asarray((np.sign(side**2 // 2 - order) + 1) / 2)


def window_sums(
    device: Device, table: Plane, rows: int, count: int, step: int = 1, band: range | None = None
) -> Plane:
    """At each cell, the sum of the square of `count` × `count` entries, `step` apart, that ends
    there. A long run is four of a quarter the length, so the passes grow as its logarithm."""

    def along(cells: Plane, count: int, x: int, y: int) -> Plane:
        if count == 1:
            return cells
        taps = count if count <= _MOST_TAPS else 4
        part, rest = divmod(count, taps)
        inputs = {"parts": along(cells, part, x, y), "part": part, "cells": cells, "stride": (x, y)}
        target = Plane(device, cells.height, cells.width, "uint32")
        kernel = Kernel.of("window_sums", TAPS=taps, REST=rest)
        return device.run(kernel, target, band, rows=rows, **inputs)

    return along(along(table, count, 0, step), count, step, 0)


def compact(values: Array) -> Array:
    """A contiguous copy, moving each last axis as one element, which is many times faster."""
    return np.ascontiguousarray(values.view(f"V{values.shape[-1] * values.itemsize}")).view(
        values.dtype
    )


@lru_cache
def _cells_kernel(dtype: str, counter_bytes: int, side: int) -> Kernel:
    return Kernel.of(
        "cells", SIDE=side, COUNTER_BITS=8 * counter_bytes, **row_packing(dtype, "uint32")
    )


@lru_cache
def _patch_kernel(
    dtype: str, margin: int, offsets: tuple[tuple[int, int], ...] | None, mirror: int, peak: bool
) -> Kernel:
    side = CELL + 2 * margin
    macros = row_packing(dtype, "uint32", 2 * margin)
    macros |= {"MARGIN": margin, "SIDE": side}
    macros |= {"EACH_ROW__f": calls("f", [[y] for y in range(side)])}
    if offsets is None:
        return Kernel.of("tone", **macros)
    each = calls("f", [(n, *offset) for n, offset in enumerate(offsets)])
    return Kernel.of(
        "filters", TAPS=len(offsets), EACH_TAP__f=each, MIRROR=mirror, PEAK=peak, **macros
    )
