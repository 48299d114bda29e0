"""What the commands and the viewer ask of a task."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from glbp_gl.app.batch import Batch
from glbp_gl.app.colours import Entry
from glbp_gl.app.tasks.lessons import Box, Lesson

from glbp_gl.evaluation import read_dataset
from glbp_gl.images import VIDEO_SUFFIXES, Array, Named, count_pages, suffix
from glbp_gl.models import model_class

#: A model's classes in its own order, each with the number of its colour.
Classes = dict[str, int]


class Settings(NamedTuple):
    """What the user can change of a model without teaching it."""

    threshold: float = 1
    region: Box | None = None
    min_size: int = 0


class Course(NamedTuple):
    """One training in the viewer."""

    lessons: list[Lesson]
    adding: bool = False  # to a model that was opened
    region: Box | None = None
    effort: float = 1
    #: Takes the share that is done, and raises if the result is no longer wanted.
    progress: Callable[[float], object] | None = None


class Finding(NamedTuple):
    """A defect or a face."""

    box: Box
    words: str = ""  # if it has no class to be called by
    number: int | None = None  # of its class, or -1 for unknown


class Answer(NamedTuple):
    """A model's result for a frame, as the viewer shows it."""

    shares: list[float]  # of the confidence, or of the area
    unknown: float = 0
    paint: Array | None = None  # a map, which reaches the window as the task's `paint_bytes`
    score: float = 0
    threshold: float = 1
    findings: tuple[Finding, ...] = ()


class Task(ABC):
    #: As in `--task`, and as the model's `task`.
    name: ClassVar[str]
    #: The options of `glbp train` that become the model's parameters, and its other ones.
    parameters: ClassVar[tuple[str, ...]] = ("descriptor", "mapping")
    options: ClassVar[tuple[str, ...]] = ()
    #: Its tab in the viewer, and what that says before the first lesson.
    title: ClassVar[str]
    hint: ClassVar[str]
    #: What a drag can do there, beside moving the view and selecting.
    tools: ClassVar[tuple[str, ...]] = ()
    #: Whether its answer is about the whole frame, and not a label for the selection.
    paints: ClassVar[bool] = True
    #: Whether its first verdict is the answer, to be shown large.
    has_headline: ClassVar[bool] = True
    #: Whether a new model gives answers before any lesson.
    works_untaught: ClassVar[bool] = False
    #: If it has no classes: the label of a box, and that of a stroke.
    fixed_labels: ClassVar[tuple[str, str] | None] = None
    #: Whether its model is a list of layers, whose shaders hold the weights on a software driver.
    has_layers: ClassVar[bool] = False
    #: The trainings that follow each lesson. A short one first gives a result to look at.
    efforts: ClassVar[tuple[float, ...]] = (1,)

    def new_model(self, **parameters: Any) -> Any:
        return model_class(self.name)(**parameters)

    def train(self, model: Any, arguments: argparse.Namespace) -> int:
        """Teach the model `glbp train`'s DATA, and return how many files that was."""
        paths, labels = read_dataset(arguments.data, videos=True).training()
        volumes = getattr(model, "temporal", False)
        pages = [
            label
            for path, label in zip(paths, labels, strict=True)
            for _ in range(1 if volumes else _images_in(path))
        ]
        learn = self.learner(model, bool(arguments.add_to))
        learn(Batch(paths, "training", colour=True, volumes=volumes).or_nothing(), pages)
        return len(paths)

    def learner(self, model: Any, adding: bool) -> Callable[..., Any]:
        """The method that `train` gives its data to."""
        learn: Callable[..., Any] = model.add if adding else model.fit
        return learn

    def classes(self, model: Any) -> list[str]:
        return [str(name) for name in model.classes_]

    def uses(self, lesson: Lesson) -> bool:
        return not lesson.is_stroke

    @abstractmethod
    def learn(self, model: Any, course: Course) -> Any:
        """Teach a new model, or a copy of an opened one."""

    def settings(self, model: Any) -> Settings | None:
        """An opened model's, if its task has any."""
        return None

    def tuned(self, model: Any, settings: Settings) -> Any:
        """A copy of the model with those of the settings that it has."""
        return model

    @abstractmethod
    def judge(self, model: Any, image: Named) -> Answer: ...

    @abstractmethod
    def verdicts(self, answer: Answer, classes: Classes) -> list[Entry]:
        """The answer as colours and words, the best first."""

    def paint_bytes(self, paint: Array, settings: Settings) -> Array:
        return paint

    def paint_colours(self, classes: Classes) -> Array | None:
        """RGBA for each byte of an answer's paint."""
        return None

    def heat_range(self, settings: Settings) -> tuple[float, ...] | None:
        """The scores that are the first and last byte of the paint, if that is heat."""
        return None

    def lesson_box(self, finding: Finding) -> Box:
        """What a click on a finding teaches. It may jut out of the frame."""
        return finding.box


def own_labels(model: Any) -> dict[str, Any]:
    """A model's labels, which may be numbers, by the names that the viewer shows."""
    return {str(name): name for name in getattr(model, "classes_", np.empty(0)).tolist()}


def _images_in(path: str) -> int:
    """A video's header may not say how many frames it holds, so they are counted."""
    if suffix(path) in VIDEO_SUFFIXES:
        return sum(1 for _ in Batch([path], "counting").or_nothing())
    return count_pages(path)
