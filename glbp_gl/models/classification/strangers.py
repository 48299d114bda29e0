"""Scenes and noise: the images that are no surface at all, told by their statistics.

A surface looks much the same everywhere. A face or a room does not, and noise has no structure at
any scale. Either is refused only where the class that it was taken for shows nothing like it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glbp_gl.extraction.variance_bins import evenly_spaced
from glbp_gl.images.arrays import Array
from glbp_gl.models.classification.cues import COARSE
from glbp_gl.models.classification.image_statistics import Statistics
from glbp_gl.models.classification.kernel import gaps
from glbp_gl.models.classification.methods import Training, Verdicts
from glbp_gl.models.classification.recipe import STATISTICS, Blocks
from glbp_gl.models.classification.rejection import nearest_gap
from glbp_gl.models.labels import by_class

_CONTRAST, _LIGHT = (Statistics._fields.index(name) for name in ("contrast", "light"))
_FEWEST_GAPS = 3  # images of a class


class Ranges(NamedTuple):
    """What the statistics of each class's images are like."""

    measured: Array  # whether any image was large enough
    means: Array
    precisions: Array
    scene_means: Array
    usual_scene: Array  # the odds past which an image is a scene, however near it is
    least_structure: Array
    least_light: Array


class Bounds(NamedTuple):
    """How far outside its class's `Ranges` an image may be. A model file stores these."""

    #: How much each statistic varies among many materials.
    units: Sequence[float] = (0.18, 0.19, 0.32, 0.36, 0.44, 0.46, 0.25, 0.65)
    #: The variance, in those units, that is assumed until so many images show otherwise; and the
    #: least that there is.
    usual_variance: float = 0.3
    assumed_images: float = 10.0
    least_variance: float = 0.03

    #: The log odds of a scene against a surface, rounded from a logistic regression; and its unit.
    scene_weights: Sequence[float] = (-2.0, -4.0, 3.0, 3.5, 2.3, 2.3, 4.5, 0.0)
    scene_offset: float = 2.9
    scene_unit: float = 3.5
    #: They fall below this contrast, so that a mark on a smooth surface is no scene.
    faint: float = -1.4
    faint_weight: float = 5.0
    #: A scene has odds above the first; above its class's mean by so many deviations and a margin;
    #: and past its class's highest;
    least_scene: float = -1.0
    deviations: float = 1.5
    margin: float = 3.3
    past_highest: float = 2.0
    #: or above this limit, which falls with the logarithm of its squared distance from the class,
    #: where that is above the nearest, and up to the farthest;
    scene_limit: float = 4.1
    distance_weight: float = 2.2
    nearest: float = 1.0
    farthest: float = 2.6
    #: and rises for a class whose own odds are above those of any plain surface.
    plain: float = -1.6
    rise: float = 1.3
    #: With odds above the least, it is also a scene if its coarse texture is further from the
    #: class's than this many times such a quantile of their own gaps. The factor grows for a class
    #: of few images, and by this power of the class's own odds.
    gap_margin: float = 2.1
    gap_quantile: float = 0.9
    few: float = 2.0
    gap_rise: float = 0.2
    probes: int = 600

    #: The statistics of white noise. Structure is the log of the squared distance from them, which
    #: chance alone makes this large.
    white_noise: Sequence[float] = (0.0, -0.71, -0.71, -0.77, -0.71, -2.7, -1.55)
    chance: float = 0.02
    #: Noise has less structure than this, and by a margin less than any image of its class.
    most_noise: float = -0.3
    noise_margin: float = 1.0
    surely_noise: float = -1.2
    #: A camera smooths the noise of a black frame, so more is allowed if the light is below this,
    #: and below such a share of the class's least.
    most_dark_noise: float = 2.0
    dark: float = 0.1
    darker: float = 0.3

    def ranges(self, statistics: Array, classes: Array) -> Ranges:
        """From some images of every class. A class of few borrows the others' covariance."""
        known = statistics[:, _LIGHT] > 0
        groups = [statistics[rows[known[rows]]].astype(float) for rows in by_class(classes)]
        measured = np.array([len(group) > 0 for group in groups])
        groups = [group if len(group) else np.zeros((1, statistics.shape[1])) for group in groups]
        points = [
            np.column_stack([self._points(group), self.scene_odds(group) / self.scene_unit])
            for group in groups
        ]
        sizes = np.array([len(group) for group in groups])
        means = np.array([own.mean(axis=0) for own in points])
        scatters = np.array([np.cov(own.T, bias=True) * len(own) for own in points])
        eye, assumed = np.eye(means.shape[1]), self.assumed_images
        pooled = scatters.sum(axis=0) + assumed * self.usual_variance * eye
        pooled /= (sizes - 1).sum() + assumed
        covariances = (scatters + assumed * pooled) / (sizes - 1 + assumed)[:, None, None]
        usual = means[:, -1] + self.deviations * np.sqrt(covariances[:, -1, -1] * (1 + 1 / sizes))
        highest = [self.scene_odds(group).max() + self.past_highest for group in groups]
        return Ranges(
            measured,
            means[:, :-1],
            np.linalg.inv((covariances + self.least_variance * eye)[:, :-1, :-1]),
            means[:, -1] * self.scene_unit,
            np.maximum(usual * self.scene_unit + self.margin, highest).clip(self.least_scene),
            np.array([self._structure(group).min() for group in groups]),
            np.array([group[:, _LIGHT].min() for group in groups]),
        )

    def passed(self, ranges: Ranges, statistics: Array, classes: Array) -> Array:
        """Whether each image is a scene or noise, to the class that it was taken for."""
        own = Ranges(*(column[classes] for column in ranges))
        offsets = self._points(statistics) - own.means
        squared = np.einsum("ni,nij,nj->n", offsets, own.precisions, offsets) / offsets.shape[1]
        distance = np.log(squared + self.chance).clip(max=self.farthest)
        strange = self._scenes(own, statistics, distance) | self._noises(own, statistics, distance)
        return np.asarray(strange & own.measured & (statistics[:, _LIGHT] > 0))

    def _scenes(self, own: Ranges, statistics: Array, distance: Array) -> Array:
        odds = self.scene_odds(statistics)
        limit = self.scene_limit + self.rise * (own.scene_means - self.plain).clip(0)
        limit -= self.distance_weight * distance
        return np.asarray((odds > own.usual_scene) | (odds > limit) & (distance > self.nearest))

    def _noises(self, own: Ranges, statistics: Array, distance: Array) -> Array:
        structure = self._structure(statistics)
        dark = statistics[:, _LIGHT] < np.minimum(self.dark, self.darker * own.least_light)
        # Within a class that is itself noise, only chance decides which image has less structure.
        unlike = np.where(
            own.least_structure > self.surely_noise,
            structure < own.least_structure - self.noise_margin,
            distance > self.nearest,
        )
        noisy = unlike & (structure < self.most_noise)
        return np.asarray(noisy | dark & (structure < self.most_dark_noise))

    def _points(self, statistics: Array) -> Array:
        return np.asarray(statistics[:, :_LIGHT] / self.units)

    def scene_odds(self, statistics: Array) -> Array:
        faintness = (self.faint - statistics[:, _CONTRAST]).clip(0)
        odds = statistics[:, :_LIGHT] @ self.scene_weights + self.scene_offset
        return np.asarray(odds - self.faint_weight * faintness)

    def _structure(self, statistics: Array) -> Array:
        offsets = (statistics[:, :_CONTRAST] - self.white_noise) / self.units[:_CONTRAST]
        return np.asarray(np.log((offsets**2).mean(axis=1) + self.chance))


@dataclass(frozen=True)
class Strangers:
    """What a model's training images leave room for."""

    bounds: Bounds
    training: Training
    #: Of each class, found when an image first needs them: its coarse textures, and their limit.
    _coarse: dict[int, tuple[Array, float]] = field(default_factory=dict)

    def among(self, queries: Blocks, verdicts: Verdicts) -> Array:
        """Which are scenes or noise. A training image never is, however it stands out."""
        classes = verdicts.shares.argmax(axis=1)
        if STATISTICS not in queries:
            return np.zeros(len(classes), bool)
        found, bounds = queries[STATISTICS], self.bounds
        strange = bounds.passed(self._ranges, found, classes)
        doubted = (
            ~strange & (found[:, _LIGHT] > 0) & (bounds.scene_odds(found) > bounds.least_scene)
        )
        for n in np.flatnonzero(doubted) if COARSE in queries else ():
            known, limit = self._coarse_of(int(classes[n]))
            strange[n] = gaps(queries[COARSE][n, None], known).min() > limit
        closest = self.training.samples.blocks[STATISTICS][verdicts.closest]
        return np.asarray(strange & (found != closest).any(axis=1))

    @cached_property
    def _ranges(self) -> Ranges:
        samples, rows = self.training.samples, self.training.samples.originals
        return self.bounds.ranges(samples.blocks[STATISTICS][rows], self.training.classes[rows])

    def _coarse_of(self, number: int) -> tuple[Array, float]:
        if number not in self._coarse:
            bounds, samples = self.bounds, self.training.samples
            rows = samples.originals[self.training.classes[samples.originals] == number]
            known = samples.blocks[COARSE][rows[evenly_spaced(len(rows), bounds.probes)]]
            above = max(0, self._ranges.scene_means[number] - bounds.least_scene)
            margin = (
                bounds.gap_margin * (1 + bounds.few / len(known)) * np.exp(bounds.gap_rise * above)
            )
            usual = (
                nearest_gap(known, bounds.gap_quantile) if len(known) >= _FEWEST_GAPS else np.inf
            )
            self._coarse[number] = known, margin * usual
        return self._coarse[number]
