"""Where a surface differs from good samples."""

import argparse
import copy
import os
from collections.abc import Callable, Iterator
from typing import Any

from glbp_gl.app.batch import Batch
from glbp_gl.app.colours import HEAT_RANGE, Entry, glow_colours, heat_levels, verdict
from glbp_gl.app.tasks.base import Answer, Classes, Course, Finding, Settings, Task
from glbp_gl.app.tasks.lessons import Box, Lesson, by_frame, label_map
from glbp_gl.app.tasks.training_bar import with_bar

from glbp_gl.errors import DataError
from glbp_gl.evaluation import InspectionSet, Sample, inspection_set, masked_images
from glbp_gl.images import Array, Named

GOOD, DEFECT = "good", "defect"

_SURROUNDINGS = 64  # pixels round a false alarm that are learnt with it


class Inspect(Task):
    name = "inspect"
    parameters = (*Task.parameters, "region", "min_size", "threshold")
    options = ("add_to", "defects")
    title = "Inspect"
    hint = "Mark a few flawless frames as good, or Shift+drag over a part first. Defects then glow."
    tools = "region", "brush", "erase"
    has_layers = True
    fixed_labels = GOOD, DEFECT

    def train(self, model: Any, arguments: argparse.Namespace) -> int:
        found = InspectionSet([], [], [])
        if not (arguments.add_to and _same_place(arguments.data, arguments.defects)):
            found = inspection_set(arguments.data)
        learn = self.learner(model, bool(arguments.add_to))
        return teach(learn, found.good, marked_defects(found, arguments.defects))

    def classes(self, model: Any) -> list[str]:
        return []

    def uses(self, lesson: Lesson) -> bool:
        return lesson.label == (DEFECT if lesson.is_stroke else GOOD)

    def learn(self, model: Any, course: Course) -> Any:
        """Lessons are crops, so the model has no region while it learns them."""
        good = [
            crop
            for lesson in course.lessons
            if lesson.label == GOOD
            for crop in lesson.crops(course.region if lesson.box == lesson.sight.box else None)
        ]
        if not good and not course.adding:
            raise DataError("mark something as good first")
        frames = by_frame(lesson for lesson in course.lessons if lesson.label == DEFECT)
        marked = {
            "defects": [strokes[0].sight.image for strokes in frames],
            "defect_masks": [label_map(strokes, {DEFECT: 0}) == 0 for strokes in frames],
        }
        region, model.region = model.region, None
        learn = model.add if course.adding else model.fit
        learn(good, **(marked if frames else {}), progress=course.progress)
        return model.set_params(region=region)

    def settings(self, model: Any) -> Settings:
        box = Box(*model.region) if isinstance(model.region, tuple) else None
        return Settings(model.threshold, box, model.min_size)

    def tuned(self, model: Any, settings: Settings) -> Any:
        """A region that is a mask stays until the user draws a box."""
        mask = None if isinstance(model.region, tuple) else model.region
        region = tuple(settings.region) if settings.region else mask
        return copy.copy(model).set_params(**settings._asdict() | {"region": region})

    def judge(self, model: Any, image: Named) -> Answer:
        result = model.inspect(image)
        found = tuple(Finding(Box(*d[:4]), f"{d.reason} {d.score:.2f}") for d in result.defects)
        return Answer([], 0, result.heat, result.score, model.threshold, found)

    def paint_bytes(self, paint: Array, settings: Settings) -> Array:
        return heat_levels(paint, settings.threshold)

    def verdicts(self, answer: Answer, classes: Classes) -> list[Entry]:
        return [verdict(answer.score <= answer.threshold, answer.score, answer.threshold)]

    def paint_colours(self, classes: Classes) -> Array:
        return glow_colours()

    def heat_range(self, settings: Settings) -> tuple[float, ...]:
        return tuple(settings.threshold * end for end in HEAT_RANGE)

    def lesson_box(self, finding: Finding) -> Box:
        return finding.box.grown(_SURROUNDINGS)


def marked_defects(found: InspectionSet, folder: str | None) -> list[Sample]:
    """The defects with masks in a data set's training split, and those in `--defects`."""
    marked = [sample for sample in found.defects if sample.mask]
    if folder is None:
        return marked
    if not (more := masked_images(folder)):
        raise DataError(
            f"found no marked defects in {folder}; it needs images/ and masks/, or NAME_mask.png "
            "beside each image"
        )
    return marked + [Sample(p, "defect", m) for p, m in zip(more.paths, more.masks, strict=True)]


def teach(learn: Callable[..., Any], good: list[str], defects: list[Sample]) -> int:
    """Give files to a model's `fit` or `add`. Returns how many there were."""
    marked = {
        "defects": _read([sample.path for sample in defects], pages=False),
        "defect_masks": [sample.mask for sample in defects],
    }
    with_bar(learn, _read(good), **(marked if defects else {}))
    return len(good) + len(defects)


def _same_place(data: str, defects: str | None) -> bool:
    return defects is not None and os.path.realpath(data) == os.path.realpath(defects)


def _read(paths: list[str], pages: bool = True) -> Iterator[Named]:
    return Batch(paths, "training", pages=pages, colour=True).or_nothing()
