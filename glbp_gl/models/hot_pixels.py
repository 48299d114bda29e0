"""Lone pixels beyond the scale of an image. They are the sensor's faults, not the surface's."""

import itertools
from functools import partial
from typing import cast

import numpy as np

from glbp_gl.images.arrays import Array, as_image, extremes, with_bands
from glbp_gl.images.lazy import filtered
from glbp_gl.images.named import Named
from glbp_gl.models.pixel_scale import evident_white, say_once

_RINGING = 0.1  # of the scale; resampling and sharpening take honest values so far past its ends
_NEIGHBOURS = [at for at in itertools.product(range(3), repeat=2) if at != (1, 1)]
_SWAYED = 4_000_000  # values; among more, one pixel is not worth reading the image whole


def cooled(image: Named) -> Named:
    """Without the hot pixels that the image's own values give away."""
    pixels = as_image(image.array, image.name, bands=True, lazy=True)
    if pixels.itemsize == 1 or image.frames or image.valid is not None:
        return image
    if pixels.size > _SWAYED or not (white := evident_white(pixels := pixels[:])):
        return image
    mended = without_hot_pixels(with_bands(pixels), white, signed=True)
    return image._replace(array=np.asarray(mended).reshape(pixels.shape))


def without_hot_pixels(pixels: Array, white: float, signed: bool) -> Array:
    """(rows, columns, bands) as they are if all are on the scale. If not, that is said, and each
    lone one lazily takes the value of the neighbour that is most like it."""
    floor, ceiling = -np.inf if signed else -_RINGING * white, (1 + _RINGING) * white
    low, high = extremes(pixels).tolist()
    if not (low < floor or high > ceiling):
        return pixels
    say_once(
        f"an image has values outside the scale of 0 to {white:g}; lone ones are ignored as hot "
        "pixels, and the rest are taken as they are"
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
