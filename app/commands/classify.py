"""Label each image, page or video frame, with a confidence, runners-up and the nearest
training image.

DIR gets NAME-label.png, the image with its label. A file that cannot be read is named on stderr,
the rest are finished, and the exit status is 2.

examples:
  glbp classify textures.glbp new/ --format csv > labels.csv
  glbp classify textures.glbp 0 --events --format jsonl
"""

import argparse
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from glbp_gl.app import options
from glbp_gl.app.headless.arguments import add_model_and_inputs, add_running
from glbp_gl.app.headless.changes import Changes
from glbp_gl.app.headless.job import Job
from glbp_gl.app.headless.running import run_job
from glbp_gl.app.output_folder import LABEL
from glbp_gl.app.tables import Row

from glbp_gl.images import Named, files_in
from glbp_gl.models import Prediction
from glbp_gl.streaming import NumberedFrame

_COLUMNS = "label", "confidence", "runner_up", "runner_up_confidence", "nearest", "distance"
_NOT_IN_A_TABLE = "runner_up_confidence", "distance"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_inputs(parser)
    options.add_reject(parser, "as trained")
    add_running(parser, "when the label changes")


def run(arguments: argparse.Namespace) -> int:
    model = options.load_model(arguments.model, "classify", arguments)
    return run_job(Classifying(model, arguments.confirm or 1), arguments.inputs, arguments)


class Classifying(Job[Prediction]):
    doing = "classifying"
    endings = (LABEL,)
    lazy = True
    event_columns = "label", "confidence"

    def __init__(self, model: Any, confirm: int) -> None:
        super().__init__(model)
        self._label = Changes[Any](confirm)
        self.takes_clips = model.temporal

    def stand_ins(self, text: str) -> list[str]:
        """An Outex problem folder stands for its test images."""
        if not os.path.isfile(os.path.join(text, "test.txt")) or files_in(text):
            return [text]
        from glbp_gl.evaluation import read_dataset

        data = read_dataset(text)
        return [data.paths[n] for _, tested in data.problems for n in tested]

    def results(self, images: Iterable[Named]) -> Iterator[Prediction]:
        return (prediction for _, prediction in self.model.stream(images))

    def fields(self, result: Prediction) -> Row:
        others = [(label, round(share, 4)) for label, share in result.runners_up]
        values = (
            result.label,
            round(result.confidence, 4),
            *(others[0] if others else (None, None)),
            result.nearest,
            round(result.distance, 6),
        )
        runners_up = [{"label": label, "confidence": share} for label, share in others]
        return dict(zip(_COLUMNS, values, strict=True)) | {"runners_up": runners_up}

    def columns(self, form: str, output: Sequence[str]) -> Sequence[str]:
        return [*(c for c in _COLUMNS if form != "table" or c not in _NOT_IN_A_TABLE), *output]

    def expected(self) -> Mapping[str, Iterable[Any]]:
        classes = [*self.model.classes_.tolist(), "unknown"]
        return {"label": classes, "runner_up": classes}

    def outcome(self, result: Prediction) -> str:
        return str(result.label)

    def events(self, frame: NumberedFrame, result: Prediction) -> list[Row]:
        previous = self._label.current
        if not self._label.is_new(result.label):
            return []
        return [{"event": "label", **self.fields(result), "previous": previous}]

    def lose_signal(self) -> None:
        self._label.forget()

    def draw(self, image: Named, result: Prediction, paths: Sequence[Path]) -> None:
        from glbp_gl.app.annotations import write_label

        write_label(paths[0], image.for_grey, result, self.model.classes_.tolist())
