"""What format 1 segmenters and format 2 inspectors share: features of the windows round every
cell of an image, scored against a model on the device."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glbp_gl.descriptors.parsing import parse
from glbp_gl.descriptors.plan import Plan, Smoothing
from glbp_gl.engine import pipeline
from glbp_gl.engine.backends import Backend
from glbp_gl.engine.cells import (
    CELL,
    TONE_REACH,
    Cells,
    Projection,
    Tone,
    View,
    padded,
)
from glbp_gl.engine.executor import Executor, Pending
from glbp_gl.engine.tiles import Tile, tiles, widened
from glbp_gl.engine.window_jobs import counted
from glbp_gl.errors import DescriptorError, ImageError
from glbp_gl.extraction.jobs import checked_cuts
from glbp_gl.extraction.window_tiles import table_limit
from glbp_gl.extraction.windows import Slider
from glbp_gl.images.arrays import Array, extremes
from glbp_gl.images.named import Named
from glbp_gl.images.pixels import Picture, picture
from glbp_gl.models.dense.exposure import Exposure
from glbp_gl.models.older.map_filters import interpolated
from glbp_gl.models.pixel_scale import say_once

_MOST_BINS = 360
_MOST_MARGIN = 24
_FEWEST_CELLS = 3
_TOLERANCE = 0.01  # of a driver's check: logarithms are rounded, and projections cancel
_NO_FILTERS = np.zeros((0, 1, 1), np.float32)


class Layout(NamedTuple):
    """A cell's features, in order: histograms through each of the windows `sides`; tone and grain
    through each of `tone_sides`; and the cell's own ridges."""

    sides: tuple[int, ...]
    tone_sides: tuple[int, ...]
    grain: Array = _NO_FILTERS  # (4n, side, side) filters, of which a cell keeps the mean response
    ridges: Array = _NO_FILTERS  # likewise, but it keeps the largest


@dataclass(frozen=True)
class Scanner:
    """Which features each cell has."""

    descriptor: str
    mapping: str
    layout: Layout
    exposure: Exposure

    @cached_property
    def plan(self) -> Plan:
        plan = parse(self.descriptor, self.mapping)
        if (
            sum(padded(term.bins) for term in plan.terms) > _MOST_BINS
            or max(plan.margins) > _MOST_MARGIN
        ):
            raise DescriptorError(
                f"segmentation and inspection allow {_MOST_BINS} bins and a reach of "
                f"{_MOST_MARGIN} pixels; {plan.name} has {plan.bins:,} and {max(plan.margins)}"
            )
        return plan

    @property
    def margin(self) -> int:
        """Pixels from the image's edge to the first cell."""
        reaches = (filters.shape[1] // 2 for filters in (self.layout.grain, self.layout.ridges))
        return max(*self.plan.margins, TONE_REACH, *reaches)

    @cached_property
    def views(self) -> list[View]:
        """Of the sources that `_score` lists."""
        sides, tone_sides, grain, ridges = self.layout
        terms = len(self.plan.terms)
        tones = range(terms, terms + 1 + len(grain) // 4)
        views = [View(source, side) for side in sides for source in range(terms)]
        views += [View(source, side) for side in tone_sides for source in tones]
        return views + [View(tones.stop + n, 1) for n in range(len(ridges) // 4)]

    @cached_property
    def bins(self) -> int:
        """Features for each window of the histograms."""
        return sum(padded(term.bins) for term in self.plan.terms)

    @property
    def length(self) -> int:
        sides, tone_sides, grain, ridges = self.layout
        return self.bins * len(sides) + (4 + len(grain)) * len(tone_sides) + len(ridges)

    @property
    def smallest(self) -> int:
        return 2 * self.margin + _FEWEST_CELLS * CELL

    def checked(self, image: Named) -> Picture:
        result = picture(image.for_grey, image.name, self.plan.gain)
        if min(result.array.shape[:2]) < self.smallest:
            height, width = result.array.shape[:2]
            raise ImageError(
                f"{image.name} is {height}×{width}; "
                f"at least {self.smallest}×{self.smallest} is needed"
            )
        return result


class _Scoring(NamedTuple):
    job: pipeline.Job
    scanner: Scanner
    shape: tuple[int, int]
    to_levels: tuple[float, float]
    projection: Projection | None

    def specimen(self) -> "_Scoring":
        cells = max(*self.scanner.layout.sides, *self.scanner.layout.tone_sides) + 2
        side = cells * CELL + 2 * self.scanner.margin
        return self._replace(job=self.job.sized(side, side), shape=(cells, cells))

    @property
    def tolerance(self) -> float:
        return _TOLERANCE


def _score(executor: Executor[Any], work: _Scoring) -> Pending[Array]:
    run, scanner = pipeline.runs(executor, work.job)[0], work.scanner
    sources = counted(run, scanner.margin, scanner.margin)
    tone = Tone(run.plane(Smoothing()), scanner.margin, work.to_levels)
    sources.append(tone)
    for filters, peak in ((scanner.layout.grain, False), (scanner.layout.ridges, True)):
        sources += [
            tone._replace(filters=filters[n : n + 4], peak=peak) for n in range(0, len(filters), 4)
        ]
    return executor.window_scores(Cells(sources, CELL, work.shape), scanner.views, work.projection)


class Scan:
    """One image under a scanner."""

    def __init__(self, scanner: Scanner, image: Named, backend: Backend) -> None:
        self.scanner, self.backend = scanner, backend
        source = scanner.checked(image)
        height, width = self.size = source.array.shape[:2]
        self.shape = (height - 2 * scanner.margin) // CELL, (width - 2 * scanner.margin) // CELL
        self._slider = Slider(source, scanner.plan, checked_cuts(scanner.plan, None), backend)
        black, white = scanner.exposure.black, scanner.exposure.white
        gain, unit = _gain(scanner.exposure, source.array), 255 / (white - black)
        self._to_levels = gain * unit * 2.0**-source.exponent, (source.offset * gain - black) * unit

    def cells(
        self, projection: Projection | None = None, part: tuple[range, range] | None = None
    ) -> Array:
        """The features of every cell or of a part, or their projection: (rows, columns, values)."""
        scanner, margin = self.scanner, self.scanner.margin
        overlap = max(*scanner.layout.sides, *scanner.layout.tone_sides) // 2
        part = part or (range(self.shape[0]), range(self.shape[1]))
        spans = [widened(span, n, overlap) for span, n in zip(part, self.shape, strict=True)]
        shape = len(spans[0]), len(spans[1])
        outputs = projection.linear.shape[1] + projection.quadratic.shape[1] if projection else 0
        rows, columns = table_limit(
            self.backend, max(scanner.length, outputs + 8) // 4, CELL, shape[1], 2 * margin
        )
        least = min(3 * overlap, 60) + overlap // 2 + 2
        parts = tiles(shape, (max(rows, least), max(columns, least)), overlap)

        def works() -> Iterator[_Scoring]:
            for (ys, xs), _ in parts:
                top, left = (spans[0].start + ys.start) * CELL, (spans[1].start + xs.start) * CELL
                box = (
                    top,
                    left,
                    top + len(ys) * CELL + 2 * margin,
                    left + len(xs) * CELL + 2 * margin,
                )
                yield _Scoring(
                    self._slider.job(box), scanner, (len(ys), len(xs)), self._to_levels, projection
                )

        results = self.backend.stream(_score, works())
        if len(parts) == 1:
            result = next(results)
        else:
            result = np.empty((*shape, outputs or scanner.length), np.float32)
            for tile, values in zip(parts, results, strict=True):
                result[tile.place] = values[tile.kept]
        return result[Tile((spans[0], spans[1]), part).kept]

    def pixels(self, cells: range, axis: int) -> range:
        """The pixels that belong to these cells. The first and last also get the margin."""
        start, stop = (self.scanner.margin + n * CELL for n in (cells.start, cells.stop))
        return range(
            start if cells.start else 0, stop if cells.stop < self.shape[axis] else self.size[axis]
        )

    def enlarge(self, values: Array, tile: Tile) -> Array:
        """Values of a tile's outer cells, interpolated at its core's pixels (the last two axes)."""
        for axis in (1, 0):
            outer, pixels = tile.outer[axis], self.pixels(tile.core[axis], axis)
            at = ((np.array(pixels) - self.scanner.margin + 0.5) / CELL - 0.5 - outer.start).clip(
                0, len(outer) - 1
            )
            values = interpolated(values, at, axis - 2)
        return values

    def place(self, tile: Tile) -> tuple[slice, slice]:
        """Where the result of `enlarge` goes in the image."""
        rows, columns = (self.pixels(core, axis) for axis, core in enumerate(tile.core))
        return slice(rows.start, rows.stop), slice(columns.start, columns.stop)


def _gain(exposure: Exposure, image: Array) -> float:
    """What to multiply an image by to compare it with training's; 1 for a like type."""
    trained = np.dtype(exposure.dtype)
    if image.dtype.name == trained.name or image.dtype.kind == trained.kind == "f":
        return 1
    found = _full_scale(image.dtype.name, float(extremes(image)[1]))
    if image.dtype.kind == "f" and found > 1:  # which one hot pixel is enough to bring about
        say_once(f"a model from glbp 0.2 takes {found} as white, from an image's highest value")
    return _full_scale(trained.name, exposure.white) / found


def _full_scale(dtype: str, largest: float) -> float:
    known = {"uint8": 255, "uint16": 65535}
    return known.get(dtype) or (1 if largest <= 2 else 255 if largest <= 512 else 65535)
