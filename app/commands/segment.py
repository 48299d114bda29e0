"""Find which texture is where, and print each class's share of the area.

For each image, page or frame, DIR gets NAME-labels.png and NAME-overlay.png, in folders like the
inputs' own. The first holds each class's `index`: its value or colour in the training masks, or
else its number.

examples:
  glbp segment textures.glbp floor.jpg -o results/
  glbp segment textures.glbp 0 --format jsonl
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from glbp_gl.app import options, pictures
from glbp_gl.app.colours import class_colour, class_colours
from glbp_gl.app.headless.arguments import add_model_and_inputs, add_running
from glbp_gl.app.headless.changes import Changes
from glbp_gl.app.headless.job import Job
from glbp_gl.app.headless.running import run_job
from glbp_gl.app.output_folder import LABELS, OVERLAY
from glbp_gl.app.tables import Row

from glbp_gl.images import COLOUR, Array, Named, mask_values, write_image, write_mask
from glbp_gl.streaming import NumberedFrame

# Shares of the area. The gap between two keeps a class at the limit from coming and going.
_ARRIVES, _LEAVES = 0.01, 0.0025
_LEAD = 0.05  # by which a class must pass the largest, to take its place


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_inputs(parser)
    options.add_reject(parser, "as trained")
    add_running(parser, "when a class appears, goes, or becomes the largest")


def run(arguments: argparse.Namespace) -> int:
    model = options.load_model(arguments.model, "segment", arguments)
    return run_job(Segmenting(model, arguments.confirm or 1), arguments.inputs, arguments)


class Segmented(NamedTuple):
    labels: Array
    shares: list[tuple[int, Any, float]]  # each class's number, name and share

    @property
    def largest(self) -> Any:
        return max(self.shares, key=lambda entry: entry[2])[1]


class Segmenting(Job[Segmented]):
    doing = "segmenting"
    endings = (
        LABELS,
        OVERLAY,
    )
    lazy = True
    event_columns = "label", "shares"

    def __init__(self, model: Any, confirm: int) -> None:
        super().__init__(model)
        self._values = getattr(model, "values_", range(len(model.classes_)))
        written = mask_values(self._values)
        self._indices = [f"#{v - COLOUR:06x}" if v >= COLOUR else v for v in written]
        #: The largest class, and all that are in view.
        self._view = Changes[tuple[Any, list[Any]]](confirm)

    def results(self, images: Iterable[Named]) -> Iterator[Segmented]:
        for labels in map(self.model.predict, images):
            yield Segmented(labels, self.model.shares(labels))

    def fields(self, result: Segmented) -> Row:
        shares = [
            {"label": name, "share": round(share, 5), "index": self._indices[number]}
            for number, name, share in result.shares
        ]
        return {"label": result.largest, "shares": shares}

    def rows(self, fields: Row, form: str) -> list[Row]:
        return list(fields["shares"])

    def columns(self, form: str, output: Sequence[str]) -> Sequence[str]:
        return "label", "share", "index", *output

    def expected(self) -> Mapping[str, Iterable[Any]]:
        return {"label": [*self.model.classes_, "unknown"], "index": self._indices}

    def outcome(self, result: Segmented) -> str:
        return str(result.largest)

    def events(self, frame: NumberedFrame, result: Segmented) -> list[Row]:
        shares = {name: share for _, name, share in result.shares}
        leader, known = self._view.current or (None, [])
        if leader is None or shares[result.largest] > shares.get(leader, 0) + _LEAD:
            leader = result.largest
        present = [
            n for n, share in shares.items() if share >= (_LEAVES if n in known else _ARRIVES)
        ]
        if not self._view.is_new((leader, present)):
            return []
        in_view = [entry for entry in self.fields(result)["shares"] if entry["label"] in present]
        return [{"event": "label", "label": leader, "shares": in_view}]

    def lose_signal(self) -> None:
        self._view.forget()

    def draw(self, image: Named, result: Segmented, paths: Sequence[Path]) -> None:
        labels, shares = result
        entries = [(class_colour(n), f"{name} {share:.0%}") for n, name, share in shares if share]
        write_mask(paths[0], labels, self._values, class_colours(len(self._values)))
        write_image(paths[1], pictures.segment_overlay(image.for_grey, labels, entries))
