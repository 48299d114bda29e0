"""The passes that score each cell: the features of the windows round it, and their projection."""

import itertools
from typing import NamedTuple

import numpy as np

from glbp_gl.engine.cells import Cells, Projection, Tone, View, padded
from glbp_gl.engine.executor import Pending
from glbp_gl.engine.gl.cells import cell_sums, side_by_side, window_sums
from glbp_gl.engine.gl.constants import TONE_HALF
from glbp_gl.engine.gl.device import Device, Plane
from glbp_gl.engine.gl.source import Kernel
from glbp_gl.images.arrays import Array


class Draw(NamedTuple):
    """Four outputs of a projection."""

    kernel: Kernel
    outputs: int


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
    return lambda: side_by_side(read().reshape(-1, rows, columns, 4))[..., kept]


def _features(device: Device, cells: Cells[Plane], views: list[View]) -> Plane:
    table, layers = cell_sums(device, cells, 2)
    rows, columns = cells.shape
    quads: list[tuple[int, int, int]] = []  # as in window_features.glsl, and the window's side
    for index, side in views:
        if isinstance(source := cells.sources[index], Tone):
            quads.append((layers[index], TONE_HALF, side))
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
        table = window_sums(device, slid[part][0], rows, side // part, part, band)
        if side != part:
            slid[side] = table, band
        target = range(numbers[0] * rows, (numbers[-1] + 1) * rows)
        device.run(Kernel.of("window_features"), features, target, table=table, side=side, **inputs)
    return features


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
