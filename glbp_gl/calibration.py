"""From distances to a heat map on which good images seldom pass 1."""

import math
from typing import NamedTuple

import numpy as np

from glbp_gl.cellmaps import CELL
from glbp_gl.pixels import Array
from glbp_gl.windows import tiles

_BLOCK = 12  # cells a side; the peaks of such blocks are nearly independent
# The aim is 1 in 50. The held-out images are varied on purpose, which lowers the rate set here.
_FALSE_ALARMS, _TAIL = 0.03, 0.3
_LEAST_UNIT = 0.75
_MOST_SHARED = 0.4


class Calibration(NamedTuple):
    """Each distance's median on good images, and how far above that it seldom goes."""

    medians: Array
    spans: Array

    def strangeness(self, distances: Array) -> Array:
        """The 4-norm, which is near the largest but rewards agreement."""
        excess = np.maximum(distances - self.medians[:, None, None], 0) / self.spans[:, None, None]
        excess *= excess
        return np.asarray(np.einsum("gyx,gyx->yx", excess, excess) ** 0.25)


def steadied(strangeness: Array) -> Array:
    """Without what the whole image shares, up to a limit, so that a wrong surface fails."""
    step = 1 + max(strangeness.shape) // 512
    strangeness -= min(np.median(strangeness[::step, ::step]), _MOST_SHARED)
    return np.maximum(strangeness, 0, out=strangeness)


def calibrate(
    held_out: list[Array], seen: int, area: int, say: Array, least_spans: Array
) -> tuple[Calibration, float]:
    """From the (groups, rows, columns) distances of good images that were held out of a fit.

    `seen` counts the cells of the good samples, and `area` the pixels of an image to be judged.
    Also returns the unit: the steadied strangeness that is a heat of 1.
    """
    blocks = area / (_BLOCK * CELL) ** 2
    medians = np.median(np.hstack([m[:, ::2, ::2].reshape(len(m), -1) for m in held_out]), axis=1)
    spans = np.maximum(_rare_peak(held_out, blocks) - medians, least_spans) / say
    calibration = Calibration(medians, spans.astype(np.float32))
    unit = max(
        float(_rare_peak([steadied(calibration.strangeness(m)) for m in held_out], blocks)),
        _LEAST_UNIT,
    )
    # The fewer blocks were seen, the less of the surface's variety they showed.
    doubt = _BLOCK**2 / seen
    unit *= 1 + 0.5 * math.sqrt(doubt) + 1.5 * doubt
    return calibration, unit


def _rare_peak(maps: list[Array], blocks: float) -> Array:
    """The value that an image of so many blocks rarely exceeds, from an exponential tail."""
    peaks = np.array(
        [
            m[..., *tile.place].max(axis=(-2, -1))
            for m in maps
            for tile in tiles((m.shape[-2], m.shape[-1]), (_BLOCK, _BLOCK), 0)
        ]
    )
    start = np.quantile(peaks, 1 - _TAIL, axis=0)
    scale = np.maximum(peaks - start, 0).mean(axis=0) / _TAIL
    return np.asarray(start + scale * math.log(_TAIL * max(blocks, 1) / _FALSE_ALARMS))
