"""What a segmenter learns from: users' images and labels as scenes in grey levels."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.errors import DataError
from glbp_gl.images.arrays import Array
from glbp_gl.images.folders import IMAGE_SUFFIXES, suffix
from glbp_gl.images.inputs import Images, named_images, paired
from glbp_gl.images.masks import MaskSet
from glbp_gl.images.named import Named
from glbp_gl.images.paths import is_path
from glbp_gl.models.dense.exposure import Exposure
from glbp_gl.models.dense.inference import checked_pixels, run
from glbp_gl.models.dense.no_data import patched
from glbp_gl.models.file import Stored
from glbp_gl.models.labels import checked_labels
from glbp_gl.models.segmentation.scenes import MAX_CLASSES, UNLABELLED, Scene, pieces, sample

#: The mask value of a class that was never in a mask, or whose value an earlier class has.
NO_VALUE = -1

_TRAINING_PIXELS = 8 << 20  # more than the longest training looks at closely
_KEPT_PIXELS, _KEPT_SIDE = 3 << 19, 256  # in a model file, so that `add` forgets nothing
_MASKED_SIDE = 1024  # of a piece that is fully labelled, whose layout may matter
_OTHER_SIDE = 512
_MOST_LEVEL = 60_000  # float16 holds this


class TrainingSet(NamedTuple):
    scenes: list[Scene]  # uint8 if that was their type, or else float32 on the same scale
    classes: Array  # sorted at first
    values: Array  # that each class had in the masks
    exposure: Exposure

    @staticmethod
    def of(
        images: Images, labels: Any, names: Any, earlier: "TrainingSet | None" = None
    ) -> "TrainingSet":
        """`Segmenter.fit`'s arguments, with what an earlier training kept."""
        if not isinstance(names or {}, Mapping):
            raise DataError("names must be a dict from a mask's values to names")
        reader = _Reader(names or {}, earlier)
        found = reader.scenes(images, labels)
        if not found:
            raise DataError("there are no images to train on, or no labelled pixels in them")
        if earlier:
            exposure, bands = earlier.exposure, earlier.scenes[0].pixels.shape[2]
        else:
            exposure = Exposure.of([scene.pixels for scene in found])
            bands = max(scene.pixels.shape[2] for scene in found)
        exposure = exposure.widened([scene.pixels for scene in found])
        scenes = [Scene(_levels(scene.pixels, exposure, bands), scene.labels) for scene in found]
        scenes += earlier.scenes if earlier else []
        classes, order = np.unique(checked_labels(reader.numbers), return_inverse=True)
        table = np.append(order, UNLABELLED).astype(np.int8)
        values = [reader.values.get(name, NO_VALUE) for name in classes.tolist()]
        scenes = [Scene(scene.pixels, table[scene.labels]) for scene in scenes]
        return TrainingSet(scenes, classes, np.array(values, np.int64), exposure)

    def abridged(self) -> "TrainingSet":
        """The sample that a model keeps."""
        scenes = self.scenes
        if sum(scene.labels.size for scene in scenes) > _KEPT_PIXELS:
            scenes = sample((p for s in scenes for p in pieces(s, _KEPT_SIDE)), _KEPT_PIXELS)
        kind = np.result_type(*(_stored_type(scene.pixels) for scene in scenes))
        return self._replace(scenes=[Scene(s.pixels.astype(kind), s.labels.copy()) for s in scenes])

    def stored(self) -> Stored:
        header = {"values": self.values.tolist(), "exposure": self.exposure._asdict()}
        arrays = {
            "kept/sizes": np.array([scene.labels.shape for scene in self.scenes], np.int64),
            "kept/labels": np.concatenate([scene.labels for scene in self.scenes], axis=None),
            "kept/pixels": np.concatenate([scene.pixels for scene in self.scenes], axis=None),
        }
        return Stored(header, arrays)

    @staticmethod
    def restored(stored: Stored, classes: Array, bands: int) -> "TrainingSet":
        sizes = stored.array("kept/sizes", np.int64, None, 2).tolist()
        ends = np.cumsum([rows * columns for rows, columns in sizes])
        labels = stored.array("kept/labels", np.int8, ends[-1])
        kind = _stored_type(stored.arrays["kept/pixels"])
        pixels = stored.array("kept/pixels", kind, len(labels) * bands).reshape(-1, bands)
        parts = zip(np.split(pixels, ends[:-1]), np.split(labels, ends[:-1]), sizes, strict=True)
        scenes = [Scene(p.reshape(*size, bands), n.reshape(size)) for p, n, size in parts]
        values = np.array(stored.header["values"], np.int64).reshape(len(classes))
        labelled = {*np.unique(labels).tolist()} - {UNLABELLED}
        if labelled != {*range(len(classes))} or min(s.labels.max() for s in scenes) < 0:
            raise ValueError("its training sample does not show its classes")
        return TrainingSet(scenes, classes, values, Exposure.restored(stored.header["exposure"]))


def _stored_type(pixels: Array) -> type:
    return np.uint8 if pixels.dtype == np.uint8 else np.float16


def _levels(pixels: Array, exposure: Exposure, bands: int) -> Array:
    """What a network's `IMAGE` would be."""
    black, gain = exposure.levels_of(pixels)
    if pixels.dtype == np.uint8 and (pixels.shape[2], black, gain) == (bands, 0, 1):
        return pixels
    (levels,) = run(layers.Network(bands), pixels, [layers.IMAGE], "numpy", black=black, gain=gain)
    return levels.clip(-_MOST_LEVEL, _MOST_LEVEL)


class _Reader:
    """Numbers the classes as they come."""

    def __init__(self, names: Mapping[int, str], earlier: TrainingSet | None) -> None:
        known = earlier.classes.tolist() if earlier else []
        self.numbers: dict[Any, int] = {name: number for number, name in enumerate(known)}
        self.values: dict[Any, int] = {}
        if earlier:
            pairs = zip(known, earlier.values.tolist(), strict=True)
            self.values = {name: value for name, value in pairs if value != NO_VALUE}
        self._names = {value: name for name, value in self.values.items()} | dict(names)
        self._masks = MaskSet([])
        self._bands = earlier.scenes[0].pixels.shape[2] if earlier else 1

    def scenes(self, images: Images, labels: Any) -> list[Scene]:
        """A sample of the images' labelled pieces, in their own pixel types."""
        found: list[Scene] = []
        fresh = 0  # pixels since the last thinning
        for image, label in paired(named_images(images, colour=True), self._each(labels), "labels"):
            scene = self._scene(image, label)
            full = not scene.is_swatch and np.mean(scene.labels != UNLABELLED) > 0.5
            for piece in pieces(scene, _MASKED_SIDE if full else _OTHER_SIDE):
                found.append(Scene(piece.pixels.copy(), piece.labels.copy()))
                if (fresh := fresh + piece.labels.size) > 2 * _TRAINING_PIXELS:
                    found, fresh = sample(found, 2 * _TRAINING_PIXELS), 0
        return sample(found, _TRAINING_PIXELS)

    def _each(self, labels: Any) -> Iterable[Any]:
        if (isinstance(labels, np.ndarray) and labels.ndim == 2) or _is_picture(labels):
            labels = [labels]
        elif isinstance(labels, str) or not isinstance(labels, Iterable):
            raise DataError("labels must be a sequence, with a label or a mask for each image")
        # Palettes are matched across files, so those are listed first. Arrays may be streamed.
        rest = iter(labels)
        for label in rest:
            if _is_picture(label):
                listed = [label, *rest]
                self._masks = MaskSet(filter(_is_picture, listed), self._names)
                self._names = self._masks.names | self._names
                yield from listed
            else:
                yield label

    def _scene(self, image: Named, label: Any) -> Scene:
        colours = np.atleast_3d(image.colours)
        self._bands = self._bands if self._bands > 1 else colours.shape[2]
        pixels = checked_pixels(layers.Network(self._bands), colours, image.name)
        labels = np.full(pixels.shape[:2], UNLABELLED, np.int8)
        valid = np.ones(labels.shape, bool) if image.valid is None else np.asarray(image.valid)
        for name, value, region in self._regions(label, labels.shape, image.name):
            if (region := region & valid).any():
                labels[region] = self.numbers.setdefault(name, len(self.numbers))
                if value not in (NO_VALUE, *self.values.values()):
                    self.values.setdefault(name, value)
            if len(self.numbers) > MAX_CLASSES:
                raise DataError(f"with {image.name}, there are more than {MAX_CLASSES} classes")
        return Scene(pixels if image.valid is None else patched(pixels, valid), labels)

    def _regions(
        self, label: Any, shape: tuple[int, ...], image: str
    ) -> Iterator[tuple[Any, int, Array]]:
        """The name, mask value and region of each class in an image."""
        if not _is_picture(label) and np.ndim(label) == 0:
            (name,) = checked_labels([label]).tolist()
            yield self._name(name), NO_VALUE, np.ones(shape, bool)
            return
        mask = self._masks.read(label) if _is_picture(label) else np.asarray(label)
        if mask.shape != shape or mask.dtype.kind not in "biu":
            raise DataError(
                f"the mask of {image} must be integers of shape {shape}, "
                f"not {mask.dtype} {mask.shape}"
            )
        if not self._names and any(isinstance(name, str) for name in self.numbers):
            raise DataError(
                f"the classes have names, so the values in the mask of {image} need names"
            )
        for value in map(int, np.unique(mask)):
            if value >= 0:
                yield self._name(value), value, mask == value

    def _name(self, value: Any) -> Any:
        """Once any class has a name, so must all."""
        named = any(isinstance(name, str) for name in (*self._names.values(), *self.numbers))
        return self._names.get(value, str(value) if named and self._names else value)


def _is_picture(label: Any) -> bool:
    return hasattr(label, "getbands") or (
        is_path(label) and suffix(os.fspath(label)) in IMAGE_SUFFIXES
    )
