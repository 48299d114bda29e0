"""All that a trained classifier knows, and how it comes to know it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glbp_gl.engine.backends import Backend
from glbp_gl.engine.distances import between
from glbp_gl.errors import DataError
from glbp_gl.images.arrays import Array
from glbp_gl.images.named import Named
from glbp_gl.models.classification.augmentation import View
from glbp_gl.models.classification.cascade import Cascade
from glbp_gl.models.classification.cues import COLOUR, COLOUR_CUES, CUES, EXPOSED_CUES, TEXTURE
from glbp_gl.models.classification.methods import Method, Neighbours, Subspace, Training, Verdicts
from glbp_gl.models.classification.recipe import Blocks, Expected, Recipe, fact
from glbp_gl.models.classification.rejection import Reach, Strictness
from glbp_gl.models.classification.strangers import Bounds, Strangers
from glbp_gl.models.classification.training_set import Samples, Wanted
from glbp_gl.models.classification.weighing import differing_in_scale
from glbp_gl.models.pixel_scale import PixelScale

METHODS: dict[str, type[Method]] = {"ridge": Cascade, "subspace": Subspace, "knn": Neighbours}
#: The default recipe answers for an image with this side, or with a training image's if less.
_LEAST_SIDE = 25


class Settings(NamedTuple):
    """The parameters that shape the decision, checked and with their defaults filled in."""

    method: str
    k: int
    distance: str
    #: None makes copies, and uses the rescaled ones unless classes differ in scale.
    augment: bool | None

    def wanted(self, labels: Array, recipe: Recipe) -> Wanted:
        return Wanted.of(labels, self.augment is not False, recipe.meter is not None)


@dataclass(frozen=True)
class Lessons:
    """The training images' samples, and which of their rows decide."""

    settings: Settings
    recipe: Recipe
    samples: Samples
    labels: Array  # of the images
    #: The numbers of the classes that differ in scale, whose rescaled copies are not used.
    fixed_scale: Sequence[int] = ()

    @cached_property
    def every(self) -> Training:
        classes = np.unique(self.labels, return_inverse=True)[1][self.samples.sources]
        return Training(self.samples, classes, self.settings.k, self.settings.distance)

    @cached_property
    def training(self) -> Training:
        used = (self.samples.views != View.RESCALED) | ~np.isin(
            self.every.classes, self.fixed_scale
        )
        training = self.every.only(used & (self.samples.quarters == 0))
        if training.k > len(training.classes):
            raise DataError(
                f"k is {training.k}, but there are only {len(training.classes)} training samples"
            )
        return training

    @property
    def channel_count(self) -> int:
        return 1 if self.recipe.meter else self.samples.features.shape[1] // self.recipe.length

    @property
    def bands(self) -> int:
        """Of the colour images, or 0 if there are none."""
        most = int(fact(self.samples.blocks, "bands").max())
        return most if most > 1 else 0

    def pixel_scale(self) -> PixelScale:
        means, whites = (fact(self.samples.blocks, name) for name in ("mean", "white"))
        return PixelScale(np.unique(whites).tolist(), float(means.min()), float(means.max()))


@dataclass(frozen=True)
class Trained:
    lessons: Lessons
    method: Method
    stored_reach: Reach | None
    strictness: Strictness
    bounds: Bounds
    scale: PixelScale
    least_side: int
    _limits: list[Array] = field(default_factory=list, init=False)

    @staticmethod
    def of(
        settings: Settings,
        recipe: Recipe,
        samples: Samples,
        labels: Array,
        images: Array | None = None,
    ) -> "Trained":
        """From all the samples, or those of some `images`. `calibrated` finishes the job."""
        images = np.arange(len(labels)) if images is None else images
        order = samples.in_order(images, labels)
        samples = samples.select(images[order], settings.wanted(labels[order], recipe))
        lessons = Lessons(settings, recipe, samples, labels[order])
        if settings.augment is None:
            lessons = replace(
                lessons, fixed_scale=differing_in_scale(samples, lessons.every.classes)
            )
        method = METHODS[settings.method].fit(lessons.training, lessons.every)
        sides = (fact(samples.blocks, name)[samples.originals] for name in ("rows", "columns"))
        least = int(min(_LEAST_SIDE, *(side.min() for side in sides)))
        return Trained(lessons, method, None, Strictness(), Bounds(), lessons.pixel_scale(), least)

    def calibrated(self, backend: Backend) -> "Trained":
        return replace(self, method=self.method.calibrated(self.lessons.training, backend))

    @cached_property
    def reach(self) -> Reach:
        return self.stored_reach or Reach.of(self.lessons.training)

    @cached_property
    def strangers(self) -> Strangers:
        return Strangers(self.bounds, self.lessons.training)

    def as_trained(self, image: Named) -> Named:
        """To a model of four bands, an array's fourth channel is one of them, and not alpha."""
        four = self.expected.bands == 4 and np.shape(image.array)[2:] == (4,)
        return image._replace(bands=True) if four else image

    @cached_property
    def expected(self) -> Expected:
        lessons, cues = self.lessons, self.method.weights
        return Expected(cues, lessons.channel_count, lessons.bands, self.least_side, self.scale)

    @property
    def expected_in_training(self) -> Expected:
        """Of images that are added. Their scale matters only if the model depends on it."""
        exposed = any(cue in self.expected.cues for cue in EXPOSED_CUES)
        scale = self.scale._replace(known_slack=np.inf) if exposed else None
        return self.expected._replace(cues=CUES, side=0, scale=scale, learning=True)

    @property
    def in_colour(self) -> bool:
        """Whether its answers need a file's bands."""
        recipe = self.lessons.recipe
        if recipe.channels is None:
            return any(cue in self.expected.cues for cue in COLOUR_CUES)
        return recipe.in_colour

    def decided(
        self, queries: Blocks, verdicts: Verdicts, reject: bool | None, backend: Backend
    ) -> tuple[Array, Verdicts]:
        """Class numbers, with -1 for unknown. A lone class's share becomes the image's nearness."""
        winners, training = verdicts.shares.argmax(axis=1), self.lessons.training
        if reject is not None and not reject:
            return winners, verdicts
        samples, closest = training.samples, verdicts.closest
        if reject:
            distances = between(queries[TEXTURE], samples.features[closest], training.distance)
            winners[distances > self.limits(backend)[training.classes[closest]]] = -1
        if not reject or self.strictness.within_reach:
            colour = COLOUR in self.expected.cues
            strangeness = self.reach.strangeness(samples, queries, closest, colour)
            strangeness[fact(queries, "off_scale") > 0] = np.inf
            strangeness[self.strangers.among(queries, verdicts)] = np.inf
            winners[strangeness > 1] = -1
            if training.class_count == 1:
                verdicts = verdicts._replace(shares=self.reach.nearness(strangeness)[:, None])
        return winners, verdicts

    def limits(self, backend: Backend) -> Array:
        if not self._limits:
            self._limits.append(self.strictness.limits(self.lessons.training, backend))
        return self._limits[0]
