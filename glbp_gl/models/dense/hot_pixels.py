"""Lone pixels beyond the scale of an image. They are the sensor's faults, not the surface's."""

import itertools
from functools import partial
from typing import cast

import numpy as np

from glbp_gl.images.arrays import Array, extremes
from glbp_gl.images.lazy import filtered
from glbp_gl.models.dense.exposure import Exposure
from glbp_gl.models.pixel_scale import say_once

_RINGING = 0.1  # of the scale; resampling and sharpening take honest values so far past its ends
_NEIGHBOURS = [at for at in itertools.product(range(3), repeat=2) if at != (1, 1)]


def without_hot_pixels(pixels: Array, exposure: Exposure) -> Array:
    """(rows, columns, bands) as they are if all are on the scale. If not, that is said, and each
    lone one lazily takes the value of the neighbour that is most like it."""
    if pixels.dtype == np.uint8:
        return pixels
    white = exposure.full_scale(pixels)
    floor, ceiling = -_RINGING * white if exposure.black >= 0 else -np.inf, (1 + _RINGING) * white
    low, high = extremes(pixels).tolist()
    if floor <= low and high <= ceiling:
        return pixels
    say_once(
        f"an image has values outside the scale of 0 to {white:g}; lone ones are ignored as hot "
        "pixels, and the rest are inspected as they are"
    )
    return cast(Array, filtered(partial(_mended, floor=floor, ceiling=ceiling), 1, pixels))


def _mended(pixels: Array, floor: float, ceiling: float) -> Array:
    rows, columns, bands = np.nonzero((pixels < floor) | (pixels > ceiling))
    framed = np.pad(pixels, [(1, 1), (1, 1), (0, 0)], "reflect")
    around = np.array([framed[rows + y, columns + x, bands] for y, x in _NEIGHBOURS])
    values, low, high = pixels[rows, columns, bands], around.min(axis=0), around.max(axis=0)
    lone = np.where(values > ceiling, high <= ceiling, low >= floor)
    mended = framed[1:-1, 1:-1]
    mended[rows, columns, bands] = np.where(lone, values.clip(low, high), values)
    return mended
