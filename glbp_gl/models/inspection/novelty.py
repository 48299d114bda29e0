"""How far a map's features lie from those of all the good samples."""

import math
from typing import NamedTuple

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.images.arrays import Array
from glbp_gl.models.inspection.calibration import (
    Peaks,
    Tail,
    block_maxima,
    by_image,
    most_suspects,
    suspects,
)
from glbp_gl.models.inspection.cell_features import CELL, DETAIL, HUES, STRUCTURE, SURFACE
from glbp_gl.models.inspection.committee import FOLDS
from glbp_gl.models.inspection.evidence import Evidence
from glbp_gl.models.inspection.examples import NO_FOLD, Sample
from glbp_gl.models.inspection.modes import Modes

_CELLS = 10_000  # that the modes are fitted to


class Aspect(NamedTuple):
    """What is compared."""

    source: str
    modes: int
    pools: tuple[int, ...] = ()  # only the least distance in squares of so many elements counts
    least_slope: float = 0
    least_level: float = 0  # of the distance, which is in standard deviations
    quiet: float = 0.8  # of the threshold; heat below this would only hide a faint defect's


#: A whole area of another texture or tone. Pooling keeps rims and seams out of it.
STRANGE_SURFACE = Aspect(SURFACE, 24, (4, 4), 0.1, 9.0)
STRANGE_COLOUR = Aspect(HUES, 24, (), 0.2, 6.0)
#: A patch of another grain.
STRANGE_PATCH = Aspect(STRUCTURE, 1, (), 0.2, 5.0, 0.6)
#: A place that differs much from its surroundings. Edges do too, so this only adds to the odds.
STRONG_DETAIL = Aspect(DETAIL, 12)


class Novelty:
    def __init__(
        self,
        aspect: Aspect,
        net: layers.Network,
        samples: list[Sample],
        random: np.random.Generator,
    ) -> None:
        self._aspect, self._net, self._samples, self._random = aspect, net, samples, random
        self._step = net.scale(aspect.source) // CELL
        members = [self._fitted(fold) for fold in range(FOLDS)]
        self._modes = self._fitted(NO_FOLD)
        self._distances = [self._both(sample, members) for sample in samples]

    def suspects(self) -> set[str]:
        """These must be left out, or they would get modes of their own."""
        unseen = by_image([sample.piece for sample in self._samples], self._peaks(0))
        limits = self._aspect.least_slope, self._aspect.least_level
        return suspects(unseen, *limits) | suspects(self.rarity(), *limits)

    def rarity(self) -> dict[str, Peaks]:
        """Each sample's distances from what is found in too many samples to be a fault.

        A few bad samples that are alike share a mode, so each lies close to it, even if unseen.
        To a cell's distance from its mode, this adds how far from that the other samples are.
        """
        pieces = [sample.piece for sample in self._samples]
        found = [self._modes.nearest(sample.maps[self._aspect.source]) for sample in self._samples]
        gaps, nearest = self._modes.gaps(), dict[str, Array]()
        for piece, (modes, _) in zip(pieces, found, strict=True):
            own = gaps[np.unique(modes)].min(axis=0)
            nearest[piece.image] = np.minimum(own, nearest.get(piece.image, np.inf))
        common = np.sort([*nearest.values()], axis=0)[most_suspects(len(nearest))]
        lonely = np.min([common, *(nearest[p.image] for p in pieces if p.added)], axis=0)
        distances = [np.sqrt(squares + lonely[modes]) for modes, squares in found]
        return by_image(pieces, self._peaks_of(distances))

    def evidence(self) -> Evidence:
        """The distance of each cell."""
        scores = []
        for sample, both in zip(self._samples, self._distances, strict=True):
            rows, columns = (np.arange(length) // self._step for length in sample.folds.shape)
            scores.append(both[:, rows[:, None], columns])
        return Evidence(self._in_cells(self._modes.add_to(self._net, self._aspect.source)), scores)

    def heat(self, area: int, margin: float) -> str:
        """A map of cells in which 1 is a threshold that every sample passes."""
        aspect, net, unseen = self._aspect, self._net, self._peaks(0)
        # What was added is often new, and its distance from the rest says nothing of good parts.
        first = [p for s, p in zip(self._samples, unseen, strict=True) if not s.piece.added]
        tail = Tail.fit(Peaks.joined(first or unseen), aspect.least_slope)
        cleared = Peaks.joined(self._peaks(1)).values.max() + tail.slope
        level = max(aspect.least_level, tail.level(area) + tail.slope, cleared) * margin
        distances = self._modes.add_to(net, aspect.source)
        for side in aspect.pools:
            distances = net.add(layers.Pool((distances,), side, ("min",)))
        gain = 1 / (1 - aspect.quiet)
        rise = layers.Affine(distances, gain / level, 1 - gain)
        return self._in_cells(net.add(layers.Function(net.add(rise), "relu")))

    def _in_cells(self, name: str) -> str:
        factor = self._net.scale(name) // CELL
        return name if factor == 1 else self._net.add(layers.Upsample(name, factor))

    def _folds(self, sample: Sample) -> Array:
        return sample.folds[:: self._step, :: self._step]

    def _fitted(self, without: int) -> Modes:
        share, parts = _CELLS / sum(self._folds(sample).size for sample in self._samples), []
        for sample in self._samples:
            folds = self._folds(sample)
            drawn = (folds != without) & (self._random.random(folds.shape) < share)
            parts.append(sample.maps[self._aspect.source][drawn])
        return Modes.fit(np.concatenate(parts), self._aspect.modes, self._random)

    def _both(self, sample: Sample, members: list[Modes]) -> Array:
        """The distances from modes that were fitted without each cell, and from the final ones."""
        folds, cells = self._folds(sample), sample.maps[self._aspect.source]
        unseen = sum(members[n].distances(cells) * (folds == n) for n in np.unique(folds))
        return np.array([unseen, self._modes.distances(cells)])

    def _peaks(self, which: int) -> list[Peaks]:
        return self._peaks_of([both[which] for both in self._distances])

    def _peaks_of(self, distances: list[Array]) -> list[Peaks]:
        side, found = math.prod(self._aspect.pools), []
        for sample, values in zip(self._samples, distances, strict=True):
            peaks = Peaks.of(-block_maxima(-values, side), CELL * self._step * side)
            found.append(peaks._replace(area=sample.piece.area))
        return found
