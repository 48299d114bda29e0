"""How an image's energy is shared among scales and places, whatever its codes say.

Histograms of codes forget both, so to them a face can pass for crumpled cloth, and noise for fine
leather. These few numbers come from a lattice of small patches, at the same cost for any image.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from glbp_gl.images.arrays import Array
from glbp_gl.images.channels import grey
from glbp_gl.images.named import Named
from glbp_gl.models.classification.excerpts import Excerpt, spread, unmarked

_LEVELS = 4  # of the Haar transform, which leave one value of a patch
_PATCH = 1 << _LEVELS
_FINER = 2  # how much closer the patches that are tried against a mask lie
_AT_ONCE = 16  # images, whose patches then stay in the cache
_HAAR = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]], np.float32) / 4


class Statistics(NamedTuple):
    """Of one image, or the columns of that for many. All but the last are natural logarithms."""

    #: The share of the finest detail that is diagonal, over the third that it is in white noise.
    diagonal: Array | float
    #: Each octave's amplitude over the next finer one's, in the median patch.
    fine_slope: Array | float
    middle_slope: Array | float
    coarse_slope: Array | float
    #: The deviation of the patches' means from an even slope, over their coarsest detail.
    shading: Array | float
    #: How much the patches differ in the strength of their fine detail, and in their slope.
    unevenness: Array | float
    variety: Array | float
    #: The deviation over the mean.
    contrast: Array | float
    #: The mean as a share of white if it has 8 bits, and else 1. It is 0 only if not measured.
    light: Array | float


class Survey(NamedTuple):
    """Measures `Statistics`. A model file stores these constants."""

    #: Patches along each side; and the fewest that must fit in the image or its mask.
    lattice: int = 6
    fewest: int = 4
    #: What stands in for no detail: shares of the image's variance, and of a patch's usual detail.
    flat: float = 1e-6
    smooth: float = 0.003
    #: The least spread between patches, and the least contrast.
    least_spread: float = 0.03
    least_contrast: float = 0.01
    #: Past this, shading is as likely to come from a lamp as from the subject.
    most_shading: float = 0.8

    def measure(self, images: Sequence[Named]) -> Array:
        """A row for each image, which is zeros for a clip or where too few patches fit."""
        rows = np.zeros((len(images), len(Statistics._fields)), np.float32)
        for start in range(0, len(images), _AT_ONCE):
            alike: dict[tuple[int, bool], list[tuple[int, Array, Array]]] = {}
            for number, image in enumerate(images[start : start + _AT_ONCE], start):
                if image.frames:
                    continue
                pixels, mask = Excerpt.of(image)
                if (found := self._fitted(len(pixels), pixels.shape[1], mask)) is not None:
                    patches = grey(found.taken(pixels), True, image.rgb)
                    kind = patches.shape[1], patches.dtype == np.uint8
                    alike.setdefault(kind, []).append((number, _scaled(patches), found.slopes))
            for (_, in_bytes), members in alike.items():
                numbers, values, slopes = map(np.array, zip(*members, strict=True))
                rows[numbers] = np.column_stack(self._statistics(values, slopes, in_bytes))
        return rows

    def _fitted(self, height: int, width: int, mask: Array | None) -> "_Lattice | None":
        if min(height, width) < _PATCH or height * width < self.fewest * _PATCH**2:
            return None
        if mask is None:
            return _regular_lattice(height, width, self.lattice)
        rows, columns, *_ = _regular_lattice(height, width, self.lattice * _FINER)
        inside = np.flatnonzero(mask[rows, columns].all(axis=0))
        if len(inside) < self.fewest * _FINER**2:
            return None
        chosen = inside[spread(len(inside), self.lattice**2)]
        return _Lattice.of(rows[:, chosen], columns[:, chosen], width)

    def _statistics(self, values: Array, slopes: Array, in_bytes: bool) -> Statistics:
        """Of some images, whose grey `values` are (images, pixels, patches)."""

        def level(values: Array) -> Array:
            """Less any even slope across the patches, which are the last axis."""
            return np.asarray(values - values @ slopes @ slopes.swapaxes(1, 2))

        energies, diagonal, means = _haar(values.astype(np.float32, copy=False))
        mean, totals = means.mean(axis=(1, 2), dtype=np.float64), energies.mean(axis=2)
        between = np.square(level(means - mean[:, None, None])).mean(axis=(1, 2))
        variance = totals.sum(axis=0) + between
        variance[variance == 0] = self.flat
        floor, deviation = self.flat * variance, np.sqrt(variance)
        energies += floor[:, None]
        octaves = np.log(np.sort(energies[1:] / energies[:-1])[..., means.shape[2] // 2]) / 2
        fine, coarse = energies[0] + energies[1], energies[2] + energies[3]
        usual = self.smooth * (totals[0] + totals[1])[:, None]
        logs = np.log(np.stack([fine + usual, coarse / fine], axis=1)) / 2
        unevenness, variety = np.log(level(logs).std(axis=2) + self.least_spread).T
        contrast = deviation / np.maximum(abs(mean), deviation * self.least_contrast)
        return Statistics(
            np.log((3 * diagonal + floor) / (totals[0] + floor)) / 2,
            octaves[0],
            octaves[1],
            octaves[2],
            np.minimum(np.log((between + floor) / (totals[3] + floor)) / 2, self.most_shading),
            unevenness,
            variety,
            np.log(contrast + self.least_contrast),
            (mean + 1) / 256 if in_bytes else np.ones_like(mean),
        )


def _scaled(patches: Array) -> Array:
    """Bytes as they are, and anything else so that float32 holds its squares."""
    if patches.dtype == np.uint8:
        return patches
    wide = unmarked(patches)
    return np.asarray(wide / (abs(wide).max() or 1), np.float32)


class _Lattice(NamedTuple):
    """The places of some patches' pixels, as (pixels, patches)."""

    rows: Array
    columns: Array
    #: Their places in the flattened image.
    places: Array
    #: An orthonormal basis of the even slopes across the patches, which a lamp would explain.
    slopes: Array

    @staticmethod
    def of(rows: Array, columns: Array, width: int) -> "_Lattice":
        corners = np.column_stack([np.ones(rows.shape[1]), rows[0], columns[0]])
        return _Lattice(rows, columns, rows * width + columns, np.linalg.qr(corners)[0][:, 1:])

    def taken(self, pixels: Array) -> Array:
        if isinstance(pixels, np.ndarray) and pixels.flags.c_contiguous:  # three times as fast
            return pixels.reshape(-1, *pixels.shape[2:]).take(self.places, axis=0)
        return np.asarray(pixels[self.rows, self.columns])


def _haar(values: Array) -> tuple[Array, Array, Array]:
    """The energy as (octaves, images, patches), that of each image's finest diagonals, and the
    patches' means as (images, 1, patches)."""
    images, _, count = values.shape
    energies, diagonal = np.empty((_LEVELS, images, count)), np.empty(images)
    for level in range(_LEVELS):
        parts = _HAAR @ values.reshape(images, 4, -1)
        values, details = parts[:, 0], parts[:, 1:].reshape(images, -1, count)
        energies[level] = np.einsum("nij,nij->nj", details, details) * (3 / details.shape[1])
        if not level:
            diagonal[:] = np.vecdot(parts[:, 3], parts[:, 3]) / values.shape[1]
    return energies, diagonal, values[:, None]


@lru_cache(maxsize=32)
def _regular_lattice(height: int, width: int, lattice: int) -> _Lattice:
    """The corners of each 2×2 block come a quarter of a patch's pixels apart, at every level, so
    that a level of the transform is one product."""
    corners = np.indices((2, 2) * _LEVELS).reshape(_LEVELS, 2, -1)
    down, across = np.tensordot(1 << np.arange(_LEVELS), corners, 1)
    tops, lefts = (np.linspace(0, side - _PATCH, lattice).round() for side in (height, width))
    rows, columns = down[:, None] + tops.repeat(lattice), across[:, None] + np.tile(lefts, lattice)
    return _Lattice.of(rows.astype(np.intp), columns.astype(np.intp), width)
