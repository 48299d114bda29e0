"""Where a surface differs from good samples."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from glbp_gl.engine.backends import Backend
from glbp_gl.errors import DataError, DescriptorError, ModelError, OptionError, whole_number
from glbp_gl.images.arrays import Array
from glbp_gl.images.inputs import ImageLike, Images, as_batch, load_one, named_images, paired
from glbp_gl.images.named import Named
from glbp_gl.models.base import Model
from glbp_gl.models.dense.fitted_codes import plan_of_pixels
from glbp_gl.models.dense.map_job import MapJob
from glbp_gl.models.file import Stored
from glbp_gl.models.inspection.defects import Defect
from glbp_gl.models.inspection.region import Region
from glbp_gl.models.inspection.scorer import Scorer
from glbp_gl.models.inspection.training_set import TrainingSet

if TYPE_CHECKING:
    from glbp_gl.models.older.inspection import OlderScorer

_log = logging.getLogger("glbp")
_MOST_BINS = 360  # each is a feature of every cell that training holds
_OLDER = "this inspector was trained by glbp 0.2"

Progress = Callable[[float], object] | None


class Inspection(NamedTuple):
    """One image's result. It passes if `score`, the heat map's peak, is at most the threshold."""

    passed: bool
    score: float
    defects: list[Defect]
    heat: Array


class Inspector(Model):
    """Defect detection, learnt from good samples.

    descriptor  the codes whose histograms are among the features; None picks the default
    threshold   scores are scaled so that 1 is the calibrated threshold. Raise it to fail fewer
                good images, and lower it to catch fainter defects.
    region      what to inspect of each image: a box (x, y, width, height), or a mask
    min_size    the least area of a defect, in pixels; smaller ones pass
    """

    task = "inspect"
    default_descriptor = "rlbp:8,1"
    descriptor_: str
    #: The names of the samples that did not look good. They do not count towards the threshold.
    suspects_: list[str]
    _older: "OlderScorer | None" = None  # answers in place of all else, for a format 2 file

    def __init__(
        self,
        descriptor: str | None = None,
        mapping: str = "riu2",
        *,
        threshold: float = 1.0,
        region: Any = None,
        min_size: int = 0,
        backend: str | Backend | None = None,
    ) -> None:
        self.descriptor, self.mapping = descriptor, mapping
        self.threshold, self.region, self.min_size = threshold, region, min_size
        self.backend = backend

    def fit(
        self,
        images: Images,
        area: int | None = None,
        *,
        defects: Images | None = None,
        defect_masks: Images | None = None,
        progress: Progress = None,
    ) -> Self:
        """Learn from good images, and from any `defects` with a mask for each.

        The threshold aims to fail 1 in 50 good images, and follows the size of each that is
        inspected. With `area`, it is fixed at that for so many pixels. `progress` is called with
        the share that is done; if it raises, the model stays as it was.
        """
        area = area if area is None else whole_number("area", area)
        checked_threshold(self.threshold)
        whole_number("min_size", self.min_size, 0)
        descriptor = _checked_descriptor(self.descriptor or self.default_descriptor, self.mapping)
        region = Region.of(self.region)
        good = named_images(images, colour=True)
        data = TrainingSet.of(good, _marked(defects, defect_masks), region)
        return self._train(data, descriptor, self.mapping, region, area, progress)

    def add(
        self,
        images: Images = (),
        *,
        defects: Images | None = None,
        defect_masks: Images | None = None,
        progress: Progress = None,
    ) -> Self:
        """Learn more good images, such as a false alarm, or more marked defects, such as a miss.
        The first ones are not needed."""
        if self._older:
            raise ModelError(f"{_OLDER}, so nothing can be added; train it again")
        scorer, good = self._trained(), named_images(images, colour=True)
        data = self._data.extended(good, _marked(defects, defect_masks), scorer.region)
        area = None if scorer.growth else scorer.area
        return self._train(data, self.descriptor_, self._mapping, scorer.region, area, progress)

    def _train(
        self,
        data: TrainingSet,
        descriptor: str,
        mapping: str,
        region: Region,
        area: int | None,
        progress: Progress,
    ) -> Self:
        from glbp_gl.models.inspection.training import Recipe, train

        recipe = Recipe(descriptor, mapping, region, area)
        self._scorer, self.suspects_ = train(data.in_one_form(), recipe, progress)
        self._data, self.descriptor_, self._mapping = data, descriptor, mapping
        self._given_region, self._older = self.region, None
        for name in self.suspects_:
            _log.warning(
                "%s does not look like the other good samples; if it is good, add it", name
            )
        return self

    def check(self, image: Named) -> None:
        """Raise the error that this image would raise."""
        if self._older:
            self._older.check(image)
        else:
            self._trained().pixels(image)

    def score(self, image: ImageLike | Named) -> Array:
        """The (H, W) float32 heat map. Higher is stranger, and 1 is the calibrated threshold."""
        return self.inspect(image).heat

    def inspect(self, image: ImageLike | Named) -> Inspection:
        """Pass or fail, with the defects, worst first."""
        threshold, min_size = self._settings()
        if self._older:
            heat, found = self._older.inspect(load_one(image, lazy=True), self.backend, threshold)
            defects = [Defect(*defect, "texture") for defect in found]
        else:
            scorer, named = self._trained(), load_one(image, colour=True, lazy=True)
            heat, defects = scorer.inspect(named, self.backend, threshold, min_size)
        score = float(heat.max())
        return Inspection(score <= threshold, score, defects, heat)

    def map_job(self, image: Named) -> MapJob | None:
        """For the viewer: the heat as one job, unless it needs more than the layers."""
        return None if self._older else self._trained().map_job(image)

    def _settings(self) -> tuple[float, int]:
        if self._older and (self.region is not None or self.min_size):
            raise ModelError(f"{_OLDER}, and takes no region or min_size; train it again")
        return checked_threshold(self.threshold), whole_number("min_size", self.min_size, 0)

    def _trained(self) -> Scorer:
        self._require_trained()
        if self.region is not self._given_region:
            region = Region.of(self.region)._replace(blanked=False)
            self._scorer, self._given_region = self._scorer._replace(region=region), self.region
        return self._scorer

    def _store(self) -> Stored:
        threshold, min_size = self._settings()
        params = {"descriptor": self.descriptor, "mapping": self.mapping, "threshold": threshold}
        if self._older:
            older = self._older.stored()
            return Stored({"params": params, **older.header}, older.arrays)
        scorer = self._trained()
        layers, pieces = scorer.stored(), self._data.stored()
        header = {
            "params": params | {"region": scorer.region.box, "min_size": min_size},
            "descriptor": self.descriptor_,
            "mapping": self._mapping,
            "blanked": scorer.region.blanked,
            "suspects": [os.path.basename(name) for name in self.suspects_],
        }
        mask = {} if scorer.region.mask is None else {"region": scorer.region.mask.view(np.uint8)}
        return Stored(
            header | layers.header | pieces.header, {**mask, **layers.arrays, **pieces.arrays}
        )

    def _restore(self, stored: Stored) -> None:
        self._settings()
        if stored.header["version"] == 2:
            from glbp_gl.models.older.inspection import OlderScorer

            self._older = OlderScorer.restored(stored)
            self.descriptor_, self.suspects_ = self._older.descriptor, []
            return
        if "region" in stored.arrays:
            self.region = stored.array("region", np.uint8, None, None) > 0
        elif self.region is not None:
            self.region = tuple(self.region)
        region = Region.of(self.region)._replace(blanked=bool(stored.header["blanked"]))
        self._scorer = Scorer.restored(stored, region)
        self._data, self._given_region = TrainingSet.restored(stored), self.region
        self._mapping = stored.header["mapping"]
        self.descriptor_ = _checked_descriptor(stored.header["descriptor"], self._mapping)
        self.suspects_ = [str(name) for name in stored.header["suspects"]]


def checked_threshold(threshold: object) -> float:
    if not isinstance(threshold, int | float | np.floating) or not 0 < threshold < math.inf:
        raise OptionError(f"threshold must be a number above 0, not {threshold!r}")
    return float(threshold)


def _checked_descriptor(descriptor: str, mapping: str) -> str:
    plan = plan_of_pixels(descriptor, mapping, "inspection")
    if plan.bins > _MOST_BINS:
        raise DescriptorError(f"inspection allows {_MOST_BINS} bins; {plan.name} has {plan.bins:,}")
    return plan.name


def _marked(defects: Images | None, masks: Images | None) -> Iterator[Named]:
    if (defects is None) != (masks is None):
        raise DataError("defects and defect_masks go together: each defect needs a mask")
    if defects is None:
        return iter(())
    pairs = paired(named_images(defects, colour=True), as_batch(masks, "masks"), "masks")
    return (image._replace(mask=mask) for image, mask in pairs)
