"""The passes for sliding windows: cells, running sums, windows, features and projection.

Each plane here is a stack of layers, and a layer has one texel for each cell.
"""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glbp_gl.cellmaps import CELL, TONE_UNIT, Cells, Projection, Tone, View, padded, taps
from glbp_gl.executor import Pending
from glbp_gl.gl.device import TEXEL, Device, Plane
from glbp_gl.gl.kernels import row_packing
from glbp_gl.gl.source import Kernel, calls
from glbp_gl.pixels import Array

_DIRECT_SIDE = 8  # up to this many cells, adding them is quicker than running sums
_TONE_HALF = 2  # as in window_features.glsl


class Draw(NamedTuple):
    """Four outputs of a projection."""

    kernel: Kernel
    outputs: int


def window_counts(
    device: Device, cells: Cells[Plane], side: int, stride: int
) -> Pending[list[Array]]:
    counter = np.dtype("uint16" if (side * cells.side) ** 2 < 1 << 16 else "uint32")
    table, layers = _cell_sums(device, cells, counter.itemsize)
    running = side > _DIRECT_SIDE
    if running:
        for length, (x, y) in zip(cells.shape, ((0, 1), (1, 0)), strict=True):
            for step in itertools.takewhile(length.__gt__, (4**n for n in itertools.count())):
                table = _scan(device, table, cells.shape[0], 4, (x * step, y * step))
    else:
        table = _slide(device, table, cells.shape[0], side)
    rows, columns = ((length - side) // stride + 1 for length in cells.shape)
    target = Plane(device, rows, columns * layers[-1] * TEXEL // counter.itemsize, counter)
    kernel = Kernel.of("window_counts", LAYERS=layers[-1], RUNNING=running)
    read = device.read(
        device.run(kernel, target, table=table, rows=cells.shape[0], side=side, stride=stride)
    )

    def finish() -> list[Array]:
        counts = read().reshape(rows, columns, -1)
        starts = (first * TEXEL // counter.itemsize for first in layers)
        return [
            _compact(counts[..., n : n + getattr(s, "bins", 4)])
            for s, n in zip(cells.sources, starts, strict=False)
        ]

    return finish


def window_scores(
    device: Device, cells: Cells[Plane], views: list[View], projection: Projection | None
) -> Pending[Array]:
    rows, columns = cells.shape
    result = features = _features(device, cells, views)
    kept: slice | Array = slice(None)
    if projection is not None:
        key = "projection", *(array.tobytes() for array in projection)
        draws = device.constant(key, lambda: _draws(projection))
        result = Plane(device, len(draws) * rows, 4 * columns, "float32")
        for n, draw in enumerate(draws):
            band = range(n * rows, (n + 1) * rows)
            device.run(draw.kernel, result, band, features=features, rows=rows)
        kept = np.concatenate([4 * n + np.arange(draw.outputs) for n, draw in enumerate(draws)])
    read = device.read(result)
    return lambda: _side_by_side(read().reshape(-1, rows, columns, 4))[..., kept]


def _features(device: Device, cells: Cells[Plane], views: list[View]) -> Plane:
    table, layers = _cell_sums(device, cells, 2)
    rows, columns = cells.shape
    quads: list[tuple[int, int, int]] = []  # as in window_features.glsl, and the window's side
    for index, side in views:
        if isinstance(source := cells.sources[index], Tone):
            quads.append((layers[index], _TONE_HALF, side))
        else:
            quads += [
                (layers[index] + n // 2, n % 2, side) for n in range(padded(source.bins) // 4)
            ]
    features = Plane(device, len(quads) * rows, 4 * columns, "float32")
    inputs = {
        "cells": (columns, rows),
        "quads": device.upload(np.array([(*q, 0) for q in quads], np.uint32).reshape(1, -1)),
    }
    slid = {1: (table, range(table.height))}
    for side, group in itertools.groupby(enumerate(quads), lambda entry: entry[1][2]):
        numbers, own = zip(*group, strict=True)
        band = range(min(own)[0] * rows, (max(own)[0] + 1) * rows)
        # A window is built from the largest smaller one that tiles it: 9 cells are 3 of 3.
        part = max(
            s
            for s, (_, done) in slid.items()
            if side % s == 0 and band[0] in done and band[-1] in done
        )
        table = _slide(device, slid[part][0], rows, side // part, part, band)
        if side != part:
            slid[side] = table, band
        target = range(numbers[0] * rows, (numbers[-1] + 1) * rows)
        device.run(
            Kernel.of("window_features", TONE_UNIT=TONE_UNIT),
            features,
            target,
            table=table,
            side=side,
            **inputs,
        )
    return features


def _side_by_side(layers: Array) -> Array:
    """(layers, rows, columns, n) as (rows, columns, layers × n), moving whole texels."""
    return _compact(layers.transpose(1, 2, 0, 3)).reshape(*layers.shape[1:3], -1)


def _cell_sums(device: Device, cells: Cells[Plane], counter_bytes: int) -> tuple[Plane, list[int]]:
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
    offsets, weights = (None, None) if source.filters is None else taps(source.filters)
    kernel = _patch_kernel(source.plane.dtype.name, source.margin, offsets, source.peak)
    inputs = {"grey": source.plane, "to_levels": source.to_levels, "weights": weights}
    device.run(kernel, table, band, rows=len(band), **inputs)


def _scan(
    device: Device,
    table: Plane,
    rows: int,
    taps: int,
    stride: tuple[int, int],
    band: range | None = None,
) -> Plane:
    target = Plane(device, table.height, table.width, "uint32")
    return device.run(
        Kernel.of("scan", TAPS=taps), target, band, source=table, stride=stride, rows=rows
    )


def _slide(
    device: Device, table: Plane, rows: int, taps: int, step: int = 1, band: range | None = None
) -> Plane:
    """At each cell, the sum of the square of `taps` × `taps` entries that ends there."""
    for stride in ((0, step), (step, 0)) if taps > 1 else ():
        table = _scan(device, table, rows, taps, stride, band)
    return table


def _compact(values: Array) -> Array:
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
    dtype: str, margin: int, offsets: tuple[tuple[int, int], ...] | None, peak: bool
) -> Kernel:
    side = CELL + 2 * margin
    macros = row_packing(dtype, "uint32", 2 * margin)
    macros |= {"MARGIN": margin, "SIDE": side, "TONE_UNIT": TONE_UNIT}
    macros |= {"EACH_ROW__f": calls("f", [[y] for y in range(side)])}
    if offsets is None:
        return Kernel.of("tone", **macros)
    each = calls("f", [(n, *offset) for n, offset in enumerate(offsets)])
    return Kernel.of("filters", TAPS=len(offsets), EACH_TAP__f=each, PEAK=peak, **macros)


def _draws(projection: Projection) -> list[Draw]:
    def literal(kind: str, values: Array) -> str:
        return f"{kind}({','.join(f'{value:.9e}' for value in values.ravel().tolist())})"

    draws = []
    for squared, matrix in ((False, projection.linear), (True, projection.quadratic)):
        for start in range(0, matrix.shape[1], 4):
            outputs = matrix[:, start : start + 4]
            weights = np.pad(outputs, ((0, 0), (0, 4 - outputs.shape[1]))).reshape(-1, 4, 4)
            quads = enumerate(zip(projection.means.reshape(-1, 4), weights, strict=True))
            each = " ".join(
                f"f({n},{literal('vec4', m)},{literal('mat4', w)})"
                for n, (m, w) in quads
                if w.any()
            )
            draws.append(
                Draw(Kernel.of("project", EACH_QUAD__f=each, SQUARED=squared), outputs.shape[1])
            )
    return draws
