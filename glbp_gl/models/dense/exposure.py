"""Bringing pixels of any type and scale to the grey levels that a network reads."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from glbp_gl.images.arrays import Array
from glbp_gl.models.hot_pixels import without_hot_pixels
from glbp_gl.models.pixel_scale import Levels, PixelScale, say_once, white_of

_EXPOSURE_PIXELS = 20_000  # of each image
_SAMPLE_SIDE = 64
_DIM = 0.05  # the share of the training pixels that are darker than any image need be
_ODD_RATIO = 3  # between two bright levels; more than a change of light, and less than two bits
_TO_BLACK = 1e-20  # a gain that leaves nothing, and can still be divided by
_HEADROOM = 2  # above the white of values that are past every usual scale


class Exposure(NamedTuple):
    """What the training images' values meant, so that brightness and contrast can be compared."""

    dtype: str
    black: float
    white: float
    #: By default any mean will do, and only an image's type and highest values tell its scale.
    scale: PixelScale = PixelScale([255], 0, 1)
    dim: float = 0

    @staticmethod
    def of(images: list[Array]) -> "Exposure":
        # Other types are brought to this one's scale, and a dead or hot pixel is passed over.
        dtype = images[0].dtype
        alike = [a.ravel()[:: 1 + a.size // _EXPOSURE_PIXELS] for a in images if a.dtype == dtype]
        means = [_sampled(a).mean / white_of(dtype) for a in images if a.dtype == dtype]
        scale = PixelScale([white_of(dtype)], min(means), max(means))
        values = np.concatenate(alike, dtype=float)
        low, dim, high = np.quantile(values, (0.001, _DIM, 0.999)).tolist()
        if dtype == np.uint8:
            return Exposure(dtype.name, 0, 255, scale, dim)
        if low == high:
            low, high = float(images[0].min()), float(images[0].max())
        # Values on a pedestal, such as temperatures in kelvin, get a black just below them.
        black = min(low, max(0, 2 * low - high)) if high > low else min(low, 0)
        return Exposure(dtype.name, black, high if high > black else black + 1, scale, dim)

    def widened(self, images: list[Array]) -> "Exposure":
        """Once these have been learnt too, their brightness is no sign of another scale."""
        means = [_sampled(a).mean * self._gain_anyway(a) / self.scale.whites[0] for a in images]
        darkest, brightest = min(self.scale.darkest, *means), max(self.scale.brightest, *means)
        return self._replace(scale=self.scale._replace(darkest=darkest, brightest=brightest))

    def levels_of(self, image: Array) -> tuple[float, float]:
        """The black and gain for which `(image - black) × gain` is like 8-bit levels.

        An image that no scale suits stays as far off as it is, and that is said.
        """
        return self._levels(self._gain_anyway(image))

    def checked_levels_of(self, image: Array, name: str) -> tuple[float, float]:
        """The same, but an image that no scale suits is refused, or if it is dark, made black."""
        if (gain := self._gain_for(image)) is not None:
            return self._levels(gain)
        self.scale.require_dark(_sampled(image), name)
        return 0, _TO_BLACK

    def is_plain(self, image: Array) -> bool:
        """Whether the image is on the scale that its type suggests."""
        return self._gain_for(image) == self.scale.whites[0] / white_of(image.dtype)

    def cooled(self, pixels: Array) -> Array:
        """Without lone pixels beyond the training images' usual scale."""
        if pixels.dtype == np.uint8:
            return pixels
        white = self._usual_white if self.white <= self._usual_white else _HEADROOM * self.white
        return without_hot_pixels(pixels, white / self._gain_anyway(pixels), self.black < 0)

    @property
    def _usual_white(self) -> int:
        return Levels(0, self.white, np.dtype(self.dtype)).scales[0]

    def _levels(self, gain: float) -> tuple[float, float]:
        return self.black / gain, gain * 255 / (self.white - self.black)

    def _gain_for(self, image: Array) -> float | None:
        """What takes the image to the training images' scale. Whatever is assumed is said, once."""
        if image.dtype.name == self.dtype == "uint8":
            return 1
        levels, ours = _sampled(image), self.scale.whites[0]
        # How much of an image is bright may vary without limit, and with it the mean.
        known, ratio = levels.white == ours, levels.bright / (self.white or 1)
        if known and self.dtype != "uint8" and 1 / _ODD_RATIO < ratio < _ODD_RATIO:
            return 1
        if (white := self.scale.white(levels)) is None:
            # It may show nothing but the darkest of the classes.
            return 1 if known and ratio < 1 and levels.mean >= self.dim else None
        self.scale.announce(levels, white, f"{self.dtype} pixels on a scale", self._usual_white)
        return ours / white

    def _gain_anyway(self, image: Array) -> float:
        if (gain := self._gain_for(image)) is not None:
            return gain
        say_once(f"some images are badly lit, or on another pixel scale: {self.scale.described}")
        levels = _sampled(image)
        return 1 if levels.white in self.scale.whites else self._usual_white / levels.scales[0]

    @staticmethod
    def restored(saved: Mapping[str, Any]) -> "Exposure":
        """From its `_asdict()` in a model file. Those of glbp 0.2 have only the first three."""
        dtype, black, white = str(saved["dtype"]), float(saved["black"]), float(saved["white"])
        if not 0 < white - black < math.inf:
            raise ValueError("its range of grey levels is empty")
        exposure = Exposure(np.dtype(dtype).name, black, white)
        if "scale" not in saved:
            return exposure
        scale = PixelScale([white_of(np.dtype(dtype))], *map(float, saved["scale"][1:]))
        if not 0 <= scale.darkest <= scale.brightest < math.inf or min(scale[3:]) < 1:
            raise ValueError("its pixel scale is out of range")
        return exposure._replace(scale=scale, dim=float(saved["dim"]))


EIGHT_BIT = Exposure("uint8", 0, 255)


def _sampled(image: Array) -> Levels:
    rows, columns = (1 + side // _SAMPLE_SIDE for side in image.shape[:2])
    return Levels.of(np.asarray(image[::rows, ::columns], float), image.dtype)
