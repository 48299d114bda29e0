"""How far from its nearest sample an image may be before it is called "unknown"."""

from typing import NamedTuple

import numpy as np

from glbp_gl.engine.backends import Backend
from glbp_gl.errors import DataError
from glbp_gl.extraction.matching import pairwise_distances
from glbp_gl.extraction.variance_bins import evenly_spaced
from glbp_gl.images.arrays import Array
from glbp_gl.models.classification.cross_validation import trial_rows
from glbp_gl.models.classification.cues import COARSE, COLOUR, TEXTURE
from glbp_gl.models.classification.kernel import gaps
from glbp_gl.models.classification.methods import Training
from glbp_gl.models.classification.recipe import Blocks, fact
from glbp_gl.models.classification.training_set import Samples, squared_lengths
from glbp_gl.models.labels import by_class

_TRIED = 600
#: Under a new light, images lie this much further off than nearly all do within training.
_QUANTILE, _MARGIN = 0.99, 3.3
#: Nor is an image strange within this share of the mean distance between training images.
_OF_SPREAD = 0.55
#: For each histogram, whose squared distance is at most 1: the least limit, however alike the
#: training images are; and the most, unless they differ by nearly as much themselves.
_LEAST, _MOST, _SLIGHT_MARGIN = 0.02, 0.4, 1.3
_LEAST_ALONE = 0.08  # a named descriptor may be far less steady, and exposure is not measured
#: With this many images a class, the least is doubled, for the variation that they cannot show.
_FEW = 4
#: What chance adds to the squared distance, times the pixels: at the most, and usually.
_NOISE_PER_BIN, _USUAL_NOISE_PER_BIN = 0.25, 0.1
#: Another exposure makes ties, by rounding or by clipping, which may move a histogram this far.
_WIDEST = 0.15
_FAMILIAR = 0.75  # the share of training images whose colour is as near to another's


class Reach(NamedTuple):
    """The default's limit on the squared Hellinger distance, which only a stranger passes."""

    limit: float
    #: What that may widen to, for an image at another exposure or in a familiar colour.
    widest: float
    colour_gap: float  # within which a colour is familiar
    noise: float
    pixels: float  # of a typical training image
    #: The limit grows as this power of a change in exposure, over a slight one.
    exposure_power: float = 3.0
    slight_change: float = 1.2
    steepness: float = 4.0

    @staticmethod
    def of(training: Training) -> "Reach":
        samples, classes = training.samples, training.classes
        rows = trial_rows(samples, classes, _TRIED)
        rows = rows[np.bincount(classes[rows])[classes[rows]] > 1]
        roots = np.sqrt(samples.features[rows])
        usual = nearest_gap(roots, _QUANTILE)
        apart = float(roots.var(axis=0).sum()) if len(rows) else 0
        histograms, bins = float(samples.features[0].sum()), samples.features.shape[1]
        pixels = float(np.median(_pixels(samples.blocks)[samples.originals]))
        chance = _USUAL_NOISE_PER_BIN * bins / pixels
        least = _LEAST if COARSE in samples.blocks else _LEAST_ALONE
        limit = max(
            least * histograms * (1 + _FEW * training.class_count / len(samples.names)),
            min(max(_MARGIN * (usual - chance) + chance, _OF_SPREAD * apart), _MOST * histograms),
            _SLIGHT_MARGIN * usual,
        )
        colours = samples.blocks[COLOUR][rows] if COLOUR in samples.blocks else np.empty((0, 0))
        familiar = nearest_gap(colours, _FAMILIAR)
        return Reach(
            limit, max(limit, _WIDEST * histograms), familiar, _NOISE_PER_BIN * bins, pixels
        )

    def strangeness(self, samples: Samples, queries: Blocks, closest: Array, colour: bool) -> Array:
        """The distance to each query's closest row, as a share of its limit.

        That is wider for a much smaller image. `colour` says whether the model goes by colour.
        """
        squared = squared_lengths(np.sqrt(queries[TEXTURE]) - np.sqrt(samples.features[closest]))
        means = np.sort([fact(queries, "mean"), fact(samples.blocks, "mean")[closest]], axis=0)
        change = (means[1] / (means[0] + 1e-12) / self.slight_change).clip(1, 1e3)
        limits = np.minimum(self.limit * change**self.exposure_power, self.widest)
        if colour and COLOUR in queries:
            doubted = np.flatnonzero((squared > 2 * limits) & (fact(queries, "coloured") > 0))
            apart = gaps(queries[COLOUR][doubted], samples.blocks[COLOUR]).min(axis=1)
            limits[doubted[apart < self.colour_gap]] = self.widest
        chance = self.noise * (1 / _pixels(queries) - 1 / self.pixels)
        return np.asarray(squared / 2 / np.maximum(limits, self.limit / 2 + chance))

    def nearness(self, strangeness: Array) -> Array:
        """Near 1 among the training images, and a half at the limit."""
        return np.asarray(1 / (1 + strangeness.astype(np.float64) ** self.steepness))


class Strictness(NamedTuple):
    """How the limits of `reject=True` follow from the training samples."""

    probes: int = 128  # of each class
    rows: int = 2048
    quantile: float = 0.95
    # New images differ more than those of one sitting do, and about as much as copies do.
    others_margin: float = 1.2
    copies_margin: float = 1.05
    #: How many of its own images the other classes' typical gap is worth to a class.
    borrowed: float = 2.0
    #: Whether what the default calls unknown is so as well.
    within_reach: bool = True

    def limits(self, training: Training, backend: Backend) -> Array:
        """Each class's limit.

        Two gaps are measured within each class: from an image to the nearest row of any other
        image, and from an image to its own turned and rescaled copies. The limit is the larger,
        widened by a margin. A class with few images borrows from the other classes.
        """
        members = by_class(training.classes)
        widest = np.array([self._gap(training, rows, backend) for rows in members])
        if not widest.any():
            raise DataError("rejection needs two different images of some class, or augment")
        weights = np.bincount(training.classes[training.samples.originals]) * (widest > 0)
        own_share = weights / (weights + self.borrowed)
        return np.asarray(own_share * widest + (1 - own_share) * np.median(widest[widest > 0]))

    def _gap(self, training: Training, members: Array, backend: Backend) -> float:
        samples, distance = training.samples, training.distance
        power = 2 if distance in ("chi2", "g") else 1  # those two are squares
        originals = members[np.isin(members, samples.originals)]
        probes = originals[evenly_spaced(len(originals), self.probes)]
        rows = members[evenly_spaced(len(members), self.rows)]
        a, b = samples.features[probes], samples.features[rows]
        table = pairwise_distances(a, b, distance, backend=backend)
        own = samples.sources[probes, None] == samples.sources[rows]
        to_copies, found = table[own & (probes[:, None] != rows)], [0.0]
        if len(originals) > 1:
            to_others = np.where(own, np.inf, table).min(axis=1)
            found.append(np.quantile(to_others, self.quantile) * self.others_margin**power)
        if to_copies.size:
            found.append(np.median(to_copies) * self.copies_margin**power)
        return float(max(found))


def nearest_gap(points: Array, quantile: float) -> float:
    """Of the gaps from each point to its nearest."""
    table = gaps(points, points)
    np.fill_diagonal(table, np.inf)
    return float(np.quantile(table.min(axis=1), quantile)) if len(points) else 0


def _pixels(blocks: Blocks) -> Array:
    return np.asarray(fact(blocks, "rows") * fact(blocks, "columns"))
