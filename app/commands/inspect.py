"""Pass or fail each image, page or frame, with a score and boxes round the defects.

A score of 1 is the threshold that training calibrated. A box is x, y, width, height and score.
Each defect also has a reason, and in CSV and JSON its area in pixels. DIR gets NAME-heat.png, in
folders like the inputs' own. The exit status is 0 if all pass, 1 if any fails, 2 after an error.

examples:
  glbp inspect cloth.glbp today/ -o results/
  glbp inspect cloth.glbp rtsp://camera/live --events --format jsonl -o defects/
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from glbp_gl.app import options, pictures
from glbp_gl.app.headless.arguments import add_model_and_inputs, add_running
from glbp_gl.app.headless.job import Job
from glbp_gl.app.headless.running import run_job
from glbp_gl.app.output_folder import HEAT
from glbp_gl.app.tables import Row

from glbp_gl.images import Named, write_image
from glbp_gl.streaming import NumberedFrame, Tracker

_BOX = "x", "y", "width", "height", "score"


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_inputs(parser)
    parser.add_argument(
        "--threshold", type=options.rate, help="the highest score that passes (default: 1)"
    )
    parser.add_argument(
        "--min-size",
        type=options.natural,
        metavar="PIXELS",
        help="defects of a smaller area pass (default: as trained)",
    )
    add_running(parser, "each defect, once, however many frames show it")


def run(arguments: argparse.Namespace) -> int:
    model = options.load_model(arguments.model, "inspect", arguments)
    return run_job(Inspecting(model, arguments.confirm or 1), arguments.inputs, arguments)


class Inspecting(Job[Any]):
    doing, failure = "inspecting", "fail"
    endings = (HEAT,)
    lazy = True
    event_columns = "id", *_BOX, "area", "reason"

    def __init__(self, model: Any, confirm: int) -> None:
        super().__init__(model)
        self._tracker = Tracker(confirm)

    def results(self, images: Iterable[Named]) -> Iterator[Any]:
        return map(self.model.inspect, images)

    def fields(self, result: Any) -> Row:
        return {
            "result": self.outcome(result),
            "score": round(result.score, 4),
            "threshold": self.model.threshold,
            "defects": [_described(defect) for defect in result.defects],
        }

    def rows(self, fields: Row, form: str) -> list[Row]:
        return [fields if form == "json" else fields | _in_cells(fields["defects"])]

    def columns(self, form: str, output: Sequence[str]) -> Sequence[str]:
        # A table ends in the boxes, which have no set width.
        table, csv = [*output, "reasons", "defects"], ["defects", "areas", "reasons", *output]
        return "result", "score", "threshold", *(csv if form == "csv" else table)

    def outcome(self, result: Any) -> str:
        return "pass" if result.passed else "fail"

    def events(self, frame: NumberedFrame, result: Any) -> list[Row]:
        new = self._tracker.new(frame, result.defects)
        return [{"event": "defect", "id": n, **_described(defect)} for n, defect in new.items()]

    def draw(self, image: Named, result: Any, paths: Sequence[Path]) -> None:
        overlay = pictures.inspect_overlay(image.for_grey, result, self.model.threshold)
        write_image(paths[0], overlay)


def _described(defect: Any) -> Row:
    return {**defect._asdict(), "score": round(defect.score, 2)}


def _in_cells(defects: list[Row]) -> Row:
    """Older models give no area or reason."""
    return {
        "defects": [{key: defect[key] for key in _BOX} for defect in defects],
        "areas": " | ".join(str(defect["area"]) for defect in defects if defect.get("area")),
        "reasons": " | ".join(defect["reason"] for defect in defects if defect.get("reason")),
    }
