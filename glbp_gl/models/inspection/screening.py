"""Finding the few samples that have a local defect, even if their defects are alike.

Cross-validation is not enough: each is scored by a fit that has learnt the others as good. So a
trial committee leaves out all the samples in doubt at once, and picks them anew after each round,
as in least trimmed squares (Rousseeuw and Van Driessen 2006).
"""

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.images.arrays import Array
from glbp_gl.models.dense.map_filters import blurred
from glbp_gl.models.inspection import examples
from glbp_gl.models.inspection.calibration import (
    Peaks,
    by_image,
    most_suspects,
    oddest_first,
    suspects,
)
from glbp_gl.models.inspection.cell_features import CELL, CELLS
from glbp_gl.models.inspection.committee import Committee, Examples
from glbp_gl.models.inspection.discriminator import both_odds, hard_cells, steps_for
from glbp_gl.models.inspection.examples import Copy, Sample
from glbp_gl.models.inspection.novelty import STRONG_DETAIL, Novelty

_SEED = 1  # of numbers of its own, so that a screening which finds nothing changes nothing
_ROUNDS = 2
_SMOOTHING = 1, 1  # steps of a blur of the log odds
# Of the peaks' tail, in log odds. Harmless marks score higher too when they are left out.
_LEAST_SLOPE = 0.5
# For a lone sample. Nothing hides its mark from training, which learns it only if it is harmless.
_LEAST_LONE_ODDS = 7


def flawed_images(net: layers.Network, samples: list[Sample], copies: list[Copy]) -> set[str]:
    """The digests of the samples that have a defect."""
    pieces = [sample.piece for sample in samples]
    if not (most := most_suspects(len({piece.image for piece in pieces if not piece.added}))):
        return set()
    random = np.random.default_rng(_SEED)
    peaks = Novelty(STRONG_DETAIL, net, samples, random).rarity()
    committee = Committee(examples.plain_cells(samples, CELLS, random).features, random)
    odds: list[Array] = []
    for _ in range(_ROUNDS):
        doubted = set(oddest_first(peaks)[:most])
        faulty, between = examples.cells_of(copy for copy in copies if copy.image not in doubted)
        good = [between, *_trusted_cells(samples, odds, doubted, random)]
        committee.train(faulty, good, steps_for(samples))
        odds = [both_odds(committee, sample) for sample in samples]
        peaks = by_image(pieces, list(map(_unseen_peaks, samples, odds)))
    found = suspects(peaks, _LEAST_SLOPE, 0)
    return found if len(found) > 1 else suspects(peaks, _LEAST_SLOPE, _LEAST_LONE_ODDS)


def _trusted_cells(
    samples: list[Sample], odds: list[Array], doubted: set[str], random: np.random.Generator
) -> list[Examples]:
    """Cells from all over, and once there are odds, those that look most like defects."""
    numbers = [n for n, sample in enumerate(samples) if sample.piece.image not in doubted]
    trusted = [samples[n] for n in numbers]
    hard = [Examples.joined(hard_cells(trusted, [odds[n] for n in numbers]))] if odds else []
    return [examples.plain_cells(trusted, CELLS, random), *hard]


def _unseen_peaks(sample: Sample, odds: Array) -> Peaks:
    return Peaks.of(np.where(sample.inside, blurred(odds[0], _SMOOTHING), -np.inf), CELL)
