"""What value stands for white in an image, so that brightness means the same on every scale."""

import logging
from functools import cache
from typing import NamedTuple

import numpy as np

from glbp_gl.errors import ImageError
from glbp_gl.images.arrays import Array

_BYTE, _TWELVE_BITS, _FOURTEEN_BITS, _WORD = 255, 4095, 16383, 65535
#: Cameras put 8 or 12 bits in 16, and programs put any of them in floats. These lie so far apart
#: that a change of light is not taken for one.
_USUAL_SCALES = 1, _BYTE, _TWELVE_BITS, _WORD
_OVERSHOOT = 2  # how far past white the values of floats may go
_BRIGHT = 0.99  # the quantile that passes over hot pixels
_NEARLY_ALL = 0.998


class Levels(NamedTuple):
    """How large an image's values are."""

    mean: float  # of their sizes
    bright: float
    dtype: np.dtype

    @staticmethod
    def of(values: Array, dtype: np.dtype) -> "Levels":
        """From a sample of its values, as floats."""
        rank = int(_BRIGHT * values.size)
        return Levels(
            float(abs(values).mean()), float(np.partition(values, rank, None)[rank]), dtype
        )

    @property
    def white(self) -> int:
        return white_of(self.dtype)

    @property
    def scales(self) -> list[int]:
        """The usual ones that the image could be on, least first."""
        if self.dtype.itemsize == 1:
            return [self.white]
        return _scales_holding(self.bright, self.dtype.kind == "f")


class PixelScale(NamedTuple):
    """The whites of a model's training images, and the range of their means as shares of those."""

    whites: list[float]
    darkest: float
    brightest: float
    #: By how many times an image's mean may miss that range: as it is; in a new type, which has to
    #: be converted somehow; and in a known type, where only its values suggest another scale.
    known_slack: float = 2.25
    new_slack: float = 2.0
    guess_slack: float = 1.3

    def white(self, levels: Levels) -> float | None:
        """The value that stands for training's white, unless no usual scale suits the image."""
        least, known = levels.scales[0], levels.white in self.whites
        if known and self._fits(levels, levels.white, self.known_slack):
            return self._wider_white(levels) or levels.white
        # Bytes leave no doubt about the training images, so the image may be as dark as it likes.
        plain = least <= _BYTE or _FOURTEEN_BITS < levels.bright <= _WORD
        if self.whites == [_BYTE] and self.brightest <= 1 and plain:
            return least
        slack = self.guess_slack if known else self.new_slack
        return next((w for w in self._whites(levels, known) if self._fits(levels, w, slack)), None)

    def announce(
        self, levels: Levels, white: float, trained_on: str = "a pixel scale", usual: int = 0
    ) -> None:
        """Say what was assumed, unless the image is as the training images were.

        `usual` is their white, for a model that knows more of them than their means.
        """
        if white != levels.white or white not in self.whites:
            usual = usual or self._usual_white
            say_once(
                f"the model was trained on {trained_on} to {usual}; "
                f"taking {usual * white / self.whites[0]:.5g} as white in {levels.dtype} images"
            )

    def require_dark(self, levels: Levels, name: str) -> None:
        """For an image that no scale suits: an error, unless it is very dark or all one value.
        A live camera gives those, and must not be stopped by them."""
        if levels.mean / levels.white > self.brightest and levels.bright != levels.mean:
            raise self.refusal(levels, name)
        say_once(
            f"some images are unknown, being very dark or on another pixel scale: {self.described}"
        )

    def refusal(self, levels: Levels, name: str) -> ImageError:
        return ImageError(
            f"{name} is on another pixel scale: its mean is {levels.mean:.3g}, and "
            f"{self.described}; rescale it, or train on images like it"
        )

    @property
    def described(self) -> str:
        low, high = (end * self.whites[0] for end in (self.darkest, self.brightest))
        return f"the training images had means of {low:.3g} to {high:.3g}"

    @property
    def _usual_white(self) -> int:
        """Of the least usual scale that holds the training images' means."""
        return _scales_holding(self.brightest * self.whites[0], self.whites[0] == 1)[0]

    def _wider_white(self, levels: Levels) -> float | None:
        """Where classes differ widely in brightness, the darkest fits on the next scale up too.
        What gives it away is a mean past the training images' whole scale."""
        most = max(self._usual_white / self.whites[0], self.brightest * self.guess_slack)
        if levels.mean / levels.white <= most:
            return None
        wider = (white for white in self._whites(levels, True) if white > levels.white)
        return next((white for white in wider if self._fits(levels, white, self.new_slack)), None)

    def _whites(self, levels: Levels, known: bool) -> list[float]:
        """For each scale that the image could be on, and each that the training images could."""
        pairs = [
            (given, trained, white)
            for given in levels.scales
            for white in self.whites
            for trained in (white, _scales_holding(self.brightest * white, white == 1)[0])
        ]
        # Floats may be temperatures, and kelvin are about 16 times degrees Celsius.
        if known and levels.dtype.kind == "f":
            pairs = [pair for pair in pairs if _TWELVE_BITS not in pair]
        return [given * white / trained for given, trained, white in pairs]

    def _fits(self, levels: Levels, white: float, slack: float) -> bool:
        return self.darkest / slack <= levels.mean / white <= self.brightest * slack


def white_of(dtype: np.dtype) -> int:
    """By the convention of the type."""
    return 1 if dtype.kind in "fb" else _WORD if dtype.itemsize == 2 else _BYTE


def evident_white(pixels: Array) -> int | None:
    """1 for floats and 4095 for integers, if some values are past that but nearly all within."""
    white = 1 if pixels.dtype.kind == "f" else _TWELVE_BITS
    beyond = np.count_nonzero(pixels > white)
    return white if 0 < beyond <= (1 - _NEARLY_ALL) * pixels.size else None


def _scales_holding(level: float, floats: bool) -> list[int]:
    """The usual scales that reach this level, or else the largest."""
    scales, room = (_USUAL_SCALES, _OVERSHOOT) if floats else (_USUAL_SCALES[1:], 1)
    return [scale for scale in scales if level <= scale * room] or [_WORD]


@cache
def say_once(message: str) -> None:
    logging.getLogger("glbp").warning(message)
