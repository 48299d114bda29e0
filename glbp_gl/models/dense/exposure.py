"""Bringing pixels of any type to one scale."""

import functools
import logging
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from glbp_gl.images.arrays import Array

_EXPOSURE_PIXELS = 20_000  # of each image
_SAMPLE_SIDE, _BRIGHT = 64, 0.99  # an image's bright level is this quantile of such a sample
_WHITES = 1, 255, 4095, 65535  # the usual scales: fractions, and 8, 12 and 16 bits
_OVERSHOOT = 2  # how far past white the values of floats may go
_ODD_RATIO = 3  # between two bright levels; more than a change of light, and less than two bits


class Exposure(NamedTuple):
    """What the training images' values meant, so that brightness and contrast can be compared."""

    dtype: str
    black: float
    white: float

    @staticmethod
    def of(images: list[Array]) -> "Exposure":
        dtype = images[0].dtype
        if dtype == np.uint8:
            return Exposure(dtype.name, 0, 255)
        # Other types are brought to this one's scale, and a dead or hot pixel is passed over.
        alike = (a.ravel()[:: 1 + a.size // _EXPOSURE_PIXELS] for a in images if a.dtype == dtype)
        low, high = np.quantile(np.concatenate([*alike], dtype=float), (0.001, 0.999)).tolist()
        if low == high:
            low, high = float(images[0].min()), float(images[0].max())
        # Values on a pedestal, such as temperatures in kelvin, get a black just below them.
        black = min(low, max(0, 2 * low - high)) if high > low else min(low, 0)
        return Exposure(dtype.name, black, high if high > black else black + 1)

    def levels_of(self, image: Array) -> tuple[float, float]:
        """The black and gain for which `(image - black) × gain` is like 8-bit levels."""
        gain = self._gain_for(image)
        return self.black / gain, gain * 255 / (self.white - self.black)

    def _gain_for(self, image: Array) -> float:
        """Only a change of type is taken for a change of scale, as any other may be the scene's.
        Whatever is assumed or suspected is said, once."""
        ours, theirs = np.dtype(self.dtype), image.dtype.newbyteorder("=")
        if ours == theirs == np.uint8:
            return 1
        rows, columns = (1 + side // _SAMPLE_SIDE for side in image.shape[:2])
        bright = float(np.quantile(image[::rows, ::columns].astype(float), _BRIGHT))
        trained, found = _white(ours, self.white), _white(theirs, bright)
        if ours != theirs and not ours.kind == theirs.kind == "f":
            say_once(
                f"the model was trained on {ours} pixels with white at {trained}; "
                f"taking {found} as white in {theirs} images"
            )
            return trained / found
        if not 1 / _ODD_RATIO < (ratio := bright / (self.white or 1)) < _ODD_RATIO:
            say_once(
                f"an image's values are far {'above' if ratio > 1 else 'below'} the training "
                f"images', which reach {self.white:.4g}; if it is on another scale, rescale it"
            )
        return 1

    def full_scale(self, image: Array) -> float:
        """The white of the training images' usual scale, in this image's units."""
        white = _white(np.dtype(self.dtype), self.white)
        return (white if self.white <= white else _OVERSHOOT * self.white) / self._gain_for(image)

    @staticmethod
    def restored(saved: Mapping[str, Any]) -> "Exposure":
        """From its `_asdict()` in a model file."""
        dtype, black, white = str(saved["dtype"]), float(saved["black"]), float(saved["white"])
        if not 0 < white - black < math.inf:
            raise ValueError("its range of grey levels is empty")
        return Exposure(np.dtype(dtype).name, black, white)


EIGHT_BIT = Exposure("uint8", 0, 255)


def _white(dtype: np.dtype, bright: float) -> int:
    """The least of the usual scales that holds this level."""
    if dtype.kind == "b":
        return 1
    whites, room = (_WHITES, _OVERSHOOT) if dtype.kind == "f" else (_WHITES[1:], 1)
    return next((white for white in whites if bright <= white * room), whites[-1])


@functools.cache
def say_once(message: str) -> None:
    logging.getLogger("glbp").warning(message)
