"""Scenes and noise: the images that are no surface at all, told by their statistics.

A surface looks much the same everywhere. A face or a room does not, and noise has no structure at
any scale. Either is refused only where the class that it was taken for shows nothing like it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glbp_gl.images.arrays import Array
from glbp_gl.models.classification.image_statistics import Statistics
from glbp_gl.models.labels import by_class

_CONTRAST, _LIGHT = (Statistics._fields.index(name) for name in ("contrast", "light"))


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

    #: The statistics of white noise. Structure is the log of the squared distance from them, which
    #: chance alone makes this large.
    white_noise: Sequence[float] = (0.0, -0.71, -0.71, -0.77, -0.71, -2.7, -1.55)
    chance: float = 0.02
    #: Noise has less structure than this, and by a margin less than any image of its class.
    most_noise: float = -0.3
    noise_margin: float = 1.0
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
            np.column_stack([self._points(group), self._scene_odds(group) / self.scene_unit])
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
        highest = [self._scene_odds(group).max() + self.past_highest for group in groups]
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
        strange = self._scenes(own, statistics) | self._noises(own, statistics)
        return np.asarray(strange & own.measured & (statistics[:, _LIGHT] > 0))

    def _scenes(self, own: Ranges, statistics: Array) -> Array:
        odds, offsets = self._scene_odds(statistics), self._points(statistics) - own.means
        squared = np.einsum("ni,nij,nj->n", offsets, own.precisions, offsets) / offsets.shape[1]
        distance = np.log(squared + self.chance).clip(max=self.farthest)
        limit = self.scene_limit + self.rise * (own.scene_means - self.plain).clip(0)
        limit -= self.distance_weight * distance
        return np.asarray((odds > own.usual_scene) | (odds > limit) & (distance > self.nearest))

    def _noises(self, own: Ranges, statistics: Array) -> Array:
        dark = statistics[:, _LIGHT] < np.minimum(self.dark, self.darker * own.least_light)
        limit = np.minimum(self.most_noise, own.least_structure - self.noise_margin)
        return np.asarray(self._structure(statistics) < np.where(dark, self.most_dark_noise, limit))

    def _points(self, statistics: Array) -> Array:
        return np.asarray(statistics[:, :_LIGHT] / self.units)

    def _scene_odds(self, statistics: Array) -> Array:
        faintness = (self.faint - statistics[:, _CONTRAST]).clip(0)
        odds = statistics[:, :_LIGHT] @ self.scene_weights + self.scene_offset
        return np.asarray(odds - self.faint_weight * faintness)

    def _structure(self, statistics: Array) -> Array:
        offsets = (statistics[:, :_CONTRAST] - self.white_noise) / self.units[:_CONTRAST]
        return np.asarray(np.log((offsets**2).mean(axis=1) + self.chance))
