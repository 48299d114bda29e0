"""A label for each pixel."""

import itertools
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glbp_gl.descriptors.parsing import parse
from glbp_gl.engine.backends import Backend, backend_name
from glbp_gl.engine.layers.network import Network
from glbp_gl.errors import DataError, ModelError, OptionError
from glbp_gl.images.arrays import Array, strips
from glbp_gl.images.inputs import ImageLike, Images, load_one
from glbp_gl.images.lazy import row_bands
from glbp_gl.images.named import Named
from glbp_gl.models.base import Model
from glbp_gl.models.dense.map_job import MapJob
from glbp_gl.models.dense.storage import restored_network, stored_network
from glbp_gl.models.file import Stored
from glbp_gl.models.labels import checked_labels
from glbp_gl.models.segmentation.cell_features import checked_bins
from glbp_gl.models.segmentation.confusion import overlaps
from glbp_gl.models.segmentation.labeller import LABELS, STRICT_LABELS, Labeller
from glbp_gl.models.segmentation.scenes import MAX_CLASSES
from glbp_gl.models.segmentation.training_set import NO_VALUE, TrainingSet

if TYPE_CHECKING:
    from glbp_gl.models.older.segmentation import OlderLabeller

Progress = Callable[[float], object]

_LEARNT_OVERLAP = 0.5  # a class with a lower IoU on its own training labels is not learnt
_MOST_EFFORT = 100
_log = logging.getLogger("glbp")


class Segmenter(Model):
    """Which class is where, to the pixel.

    descriptor  the codes whose histograms are among the features; None picks the default
    reject      answer -1, "unknown", wherever the texture is like no class. Without it, that is
                only for wide areas that are far from anything in the training images.
    """

    task = "segment"
    default_descriptor = "lbp:3"
    descriptor_: str
    classes_: Array
    #: The value that each class had in the masks, or else its number.
    values_: Array
    #: The classes that the last training could not learn.
    unlearnt_: list[Any]
    _labeller: "Labeller | OlderLabeller"

    def __init__(
        self,
        descriptor: str | None = None,
        mapping: str = "riu2",
        *,
        reject: bool = False,
        backend: str | Backend | None = None,
    ) -> None:
        self.descriptor, self.mapping = descriptor, mapping
        self.reject, self.backend = reject, backend

    def fit(
        self,
        images: Images,
        labels: Iterable[Any],
        names: dict[int, str] | None = None,
        *,
        effort: float = 1,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from images and, for each, one label or an integer mask (or its file).

        Negative values in a mask mean "not labelled". `names` names the values of masks.
        `effort` multiplies the training's length. `progress` is called with the share that is
        done; if it raises, training stops and the model stays as it was.
        """
        descriptor = parse(self.descriptor or self.default_descriptor, self.mapping).name
        checked_bins(descriptor, self.mapping)
        self._check_training(effort)
        data = TrainingSet.of(images, labels, names)
        return self._train(data, descriptor, self.mapping, effort, progress, None)

    def add(
        self,
        images: Images,
        labels: Iterable[Any],
        names: dict[int, str] | None = None,
        *,
        effort: float = 1,
        progress: Progress | None = None,
    ) -> Self:
        """Learn more, of old classes or new, as `fit` does. The first images are not needed."""
        if not isinstance(labeller := self._trained(), Labeller):
            raise ModelError(
                "this segmenter was trained by glbp 0.2 or before, so nothing can be added; "
                "train it again"
            )
        self._check_training(effort)
        data = TrainingSet.of(images, labels, names, self._kept._replace(classes=self.classes_))
        earlier = labeller.network, np.searchsorted(data.classes, self.classes_)
        return self._train(data, self.descriptor_, self._mapping, effort, progress, earlier)

    def rename(self, names: Mapping[Any, Any]) -> Self:
        """Give some classes new names, by their present ones. Their indices stay the same."""
        self._require_trained()
        present = self.classes_.tolist()
        if missing := [name for name in names if name not in present]:
            raise DataError(f"there is no class {missing[0]!r}; the classes are {present}")
        renamed = [names.get(name, name) for name in present]
        if any(isinstance(name, str) for name in renamed):
            renamed = [str(name) for name in renamed]
        if len(set(renamed)) < len(renamed):
            raise DataError(f"two classes cannot have one name: {renamed}")
        self.classes_ = checked_labels(renamed)
        self.unlearnt_ = [renamed[present.index(name)] for name in self.unlearnt_]
        return self

    def predict(self, image: ImageLike | Named) -> Array:
        """The (H, W) int8 map of indices into `classes_`, with -1 for "unknown"."""
        named = self._loaded(image)
        labels = self._labeller.labels(named, self.backend, self.reject)
        for rows in () if named.valid is None else row_bands(labels):
            labels[rows][~named.valid[rows]] = -1
        return labels

    def predict_proba(self, image: ImageLike | Named) -> Array:
        """The (H, W, classes) float32 probabilities, given that each pixel is of some class."""
        named = self._loaded(image)
        return self._labeller.probabilities(named, self.backend)

    def shares(self, labels: Array) -> list[tuple[int, Any, float]]:
        """The index, name and share of the area of each class in a result of `predict`.

        "Unknown" comes last, with `reject` or if there is any.
        """
        bands = [labels[rows] for rows in strips(labels)]
        found = [
            (n, name, sum(int(np.count_nonzero(b == n)) for b in bands) / labels.size)
            for n, name in [*enumerate(self.classes_.tolist()), (-1, "unknown")]
        ]
        return found if self.reject or found[-1][2] else found[:-1]

    def check(self, image: Named) -> None:
        """Raise the error that this image would raise."""
        self._trained().check(image)

    def map_job(self, image: Named) -> MapJob | None:
        """For the viewer: the labels as one job, unless they need more than the layers."""
        if not isinstance(labeller := self._trained(), Labeller) or image.valid is not None:
            return None
        if not labeller.exposure.is_plain(image.colours):  # its gain would not suit the next frame
            return None
        return MapJob(labeller.job(image, STRICT_LABELS if self.reject else LABELS))

    def _trained(self) -> "Labeller | OlderLabeller":
        self._require_trained()
        return self._labeller

    def _loaded(self, image: ImageLike | Named) -> Named:
        return load_one(image, colour=isinstance(self._trained(), Labeller), lazy=True)

    def _check_training(self, effort: object) -> None:
        if not isinstance(effort, int | float) or not 0 < effort <= _MOST_EFFORT:
            raise OptionError(f"effort must be above 0 and at most {_MOST_EFFORT}, not {effort!r}")
        if not isinstance(self.backend, Backend):
            backend_name(self.backend)

    def _train(
        self,
        data: TrainingSet,
        descriptor: str,
        mapping: str,
        effort: float,
        progress: Progress | None,
        earlier: tuple[Network, Array] | None,
    ) -> Self:
        from threadpoolctl import threadpool_limits

        from glbp_gl.models.segmentation.training import Recipe, trained

        recipe = Recipe(len(data.classes), descriptor, mapping, effort, earlier)
        # The products are too small to share out, and threads would change their rounding.
        with threadpool_limits(1, "blas"):
            network, review = trained(data.scenes, recipe, progress or (lambda _: None))
        self._labeller, self._kept = Labeller(network, data.exposure), data.abridged()
        self.classes_, self.values_ = data.classes, _distinct(data.values)
        self.descriptor_, self._mapping = descriptor, mapping
        self.unlearnt_ = _unlearnt(data.classes.tolist(), review.confusion)
        return self

    def _store(self) -> Stored:
        classes = {"classes": self.classes_.tolist()}
        if not isinstance(self._labeller, Labeller):
            older = self._labeller.stored()
            return Stored(older.header | classes, older.arrays)
        network, kept = stored_network(self._labeller.network), self._kept.stored()
        header = {"descriptor": self.descriptor_, "mapping": self._mapping, **classes}
        header |= {"unlearnt": self.unlearnt_, **kept.header, **network.header}
        return Stored(header, {**network.arrays, **kept.arrays})

    def _restore(self, stored: Stored) -> None:
        header = stored.header
        self.classes_, self._mapping = checked_labels(header["classes"]), header["mapping"]
        count = len(self.classes_)
        if count > MAX_CLASSES:
            raise ValueError("it has too many classes")
        self.descriptor_ = parse(header["descriptor"], self._mapping).name
        if header["version"] == 1:
            from glbp_gl.models.older.segmentation import OlderLabeller

            self._labeller = OlderLabeller.restored(stored, count)
            self.values_, self.unlearnt_ = np.arange(count), []
            return
        network = restored_network(stored)
        self._kept = TrainingSet.restored(stored, self.classes_, network.bands)
        self._labeller = Labeller(network, self._kept.exposure).checked(count)
        self.values_ = _distinct(self._kept.values)
        self.unlearnt_ = [name for name in self.classes_.tolist() if name in header["unlearnt"]]


def _distinct(values: Array) -> Array:
    """Classes that were in no mask take the lowest numbers that are free."""
    free = (number for number in itertools.count() if number not in values)
    return np.array([next(free) if value == NO_VALUE else value for value in values.tolist()])


def _unlearnt(classes: list[Any], confusion: Array) -> list[Any]:
    """Names, in a warning too, each class that the model gets wrong on its own training set."""
    mistakes = confusion[:, :-1] + confusion[:, :-1].T
    np.fill_diagonal(mistakes, -1)
    names = []
    for name, overlap, row in zip(classes, overlaps(confusion), mistakes, strict=True):
        if overlap < _LEARNT_OVERLAP:
            names.append(name)
            _log.warning(
                "class %r was not learnt: its IoU on the training images is %.2f, and it is "
                "mistaken most for %r; check its labels, or give more",
                *(name, overlap, classes[row.argmax()]),
            )
    return names
