"""What differs between the commands that answer for each frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from glbp_gl.app.tables import Row

from glbp_gl.images import Named
from glbp_gl.streaming import NumberedFrame

Result = TypeVar("Result")


class Job(ABC, Generic[Result]):
    """A model at work on one run's frames."""

    #: For the progress bar.
    doing: ClassVar[str]
    #: How the name of each of a frame's pictures ends.
    endings: ClassVar[Sequence[str]]
    #: What a table or CSV shows of an event.
    event_columns: ClassVar[Sequence[str]]
    #: The outcome that makes the exit status 1.
    failure: ClassVar[str | None] = None
    #: Whether files are read in colour, and whether each is one clip or volume.
    colour, takes_clips = True, False
    #: Whether the model reads a large file tile by tile.
    lazy: ClassVar[bool] = False

    def __init__(self, model: Any) -> None:
        self.model = model

    def stand_ins(self, text: str) -> list[str]:
        """The files, folders or patterns that an input stands for."""
        return [text]

    @abstractmethod
    def results(self, images: Iterable[Named]) -> Iterator[Result]:
        """One for each image, in order. It may gather images first."""

    @abstractmethod
    def fields(self, result: Result) -> Row:
        """All that a line of JSON says of a result."""

    def rows(self, fields: Row, form: str) -> list[Row]:
        """The fields as a format other than `jsonl` has them."""
        return [fields]

    @abstractmethod
    def columns(self, form: str, output: Sequence[str]) -> Sequence[str]:
        """Of a table or CSV, after the path. `output` is the pictures' column, if there is one."""

    def expected(self) -> Mapping[str, Iterable[Any]]:
        """Values that a table's columns are made wide enough for."""
        return {}

    @abstractmethod
    def outcome(self, result: Result) -> str:
        """What the summary counts this frame as."""

    @abstractmethod
    def events(self, frame: NumberedFrame, result: Result) -> list[Row]:
        """What is new in this frame. Each row has an `event`."""

    def lose_signal(self) -> None:
        """Forget what may no longer hold when frames come again."""

    @abstractmethod
    def draw(self, image: Named, result: Result, paths: Sequence[Path]) -> None:
        """Write a picture for each of `endings`."""
