"""The threshold, from the scores of good cells that a fit did not see."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from glbp_gl.images.arrays import Array
from glbp_gl.models.inspection.training_set import Piece

_FALSE_ALARMS = 0.02  # the share of good images that a threshold aims to fail
_BLOCK = 64  # pixels a side; the peaks of blocks are about independent
_TAIL_SHARE, _TAIL_COUNTS = 0.25, (4, 40)  # how many of the highest peaks are fitted
_ENOUGH_PIXELS, _CAUTION = 60_000, 0.15  # a tenth of these raises a threshold by 40%
_SUSPECT_SHARE = 0.2  # of the samples; more odd ones than this are variety, not dirt
_SUSPECT_CHANCE = 0.002  # that a set of good samples has one which stands out so far


class Peaks(NamedTuple):
    """The highest score in each block of some samples, and their area in pixels."""

    values: Array
    area: int

    @staticmethod
    def of(scores: Array, scale: int) -> "Peaks":
        """From a map of `scale` pixels an element, which is -∞ where nothing is inspected."""
        values = block_maxima(scores, max(1, _BLOCK // scale)).ravel()
        return Peaks(values[np.isfinite(values)], int(np.isfinite(scores).sum()) * scale**2)

    @staticmethod
    def joined(parts: list["Peaks"]) -> "Peaks":
        return Peaks(np.concatenate([p.values for p in parts]), sum(p.area for p in parts))


class Tail(NamedTuple):
    """Good peaks above `base` come once in `spacing` pixels, and e times rarer with each `slope`.

    This is the exponential case of peaks over a threshold (Pickands 1975).
    """

    base: float
    slope: float
    spacing: float

    @staticmethod
    def fit(peaks: Peaks, least_slope: float) -> "Tail":
        count = int(np.clip(_TAIL_SHARE * len(peaks.values), *_TAIL_COUNTS))
        highest = np.sort(peaks.values)[-count - 1 :]
        excesses = highest[1:] - highest[0] if len(highest) > 1 else np.zeros(1)
        # Capped where 1 in 50 would be, so that one flaw in a sample cannot set the slope.
        capped = np.minimum(excesses, np.median(excesses) * math.log2(50))
        slope = max(least_slope, float(capped.mean()))
        return Tail(float(highest[0]), slope, peaks.area / len(excesses))

    def level(self, area: float, chance: float = _FALSE_ALARMS) -> float:
        """The score that good surface of this area exceeds with this chance."""
        return self.base + self.slope * math.log(max(area / self.spacing / chance, math.e))


def caution(area: int) -> float:
    """The factor on thresholds from samples of this area. Very little hides a surface's variety."""
    return float(max(1, _ENOUGH_PIXELS / area) ** _CAUTION)


def most_suspects(samples: int) -> int:
    return int(_SUSPECT_SHARE * samples)


def oddest_first(samples: Mapping[str, Peaks]) -> list[str]:
    return sorted(samples, key=lambda name: -samples[name].values.max())


def suspects(samples: Mapping[str, Peaks], least_slope: float, least_level: float) -> set[str]:
    """The few samples whose peaks the rest cannot explain. The test works inwards from the most
    that there may be, so that they cannot hide each other (Rosner 1983)."""
    worst = oddest_first(samples)
    for count in range(most_suspects(len(worst)), 0, -1):
        rest = Peaks.joined([samples[name] for name in worst[count:]])
        level = Tail.fit(rest, least_slope).level(rest.area, _SUSPECT_CHANCE)
        if samples[worst[count - 1]].values.max() > max(level, least_level):
            return set(worst[:count])
    return set()


def by_image(pieces: list[Piece], peaks: list[Peaks]) -> dict[str, Peaks]:
    """The peaks of each sample that the user has not vouched for, from those of its pieces."""
    parts: dict[str, list[Peaks]] = {}
    for piece, found in zip(pieces, peaks, strict=True):
        if not piece.added:
            parts.setdefault(piece.image, []).append(found)
    return {image: Peaks.joined(found) for image, found in parts.items()}


def block_maxima(values: Array, side: int) -> Array:
    for axis in (0, 1):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], side), axis)
    return values
