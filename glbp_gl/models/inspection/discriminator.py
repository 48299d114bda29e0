"""Teaching a committee to tell a surface's good cells from faulty ones."""

import math
from collections.abc import Callable

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.images.arrays import Array
from glbp_gl.models.dense.map_filters import blurred
from glbp_gl.models.inspection import examples
from glbp_gl.models.inspection.cell_features import CELLS
from glbp_gl.models.inspection.committee import Committee, Examples
from glbp_gl.models.inspection.evidence import Evidence
from glbp_gl.models.inspection.examples import Sample

ROUNDS = 3
_STEPS, _FULL_EFFORT = (60, 700), 1e6  # in a round, and the pixels of samples that get the most
_HARD_SHARE = 0.04  # of good cells: those that look most like defects
_ADDED_CELLS, _ADDED_SHARE = 12, 0.25  # the hardest of an added piece, and their weight among those


def add_discriminator(
    net: layers.Network,
    samples: list[Sample],
    cells: tuple[Examples, Examples],
    random: np.random.Generator,
    advance: Callable[[], None],
) -> tuple[Evidence, str]:
    """The log odds of a defect, and the map of each kind's score.

    `cells` are the faulty ones, and the good ones between them. Each round adds the samples' cells
    that look most like defects (Sung and Poggio 1998, "Example-based learning for view-based human
    face detection"). A flaw in a sample is outvoted by the made-up defects that it resembles, while
    a rare mark that resembles none is learnt as good.
    """
    (faulty, between), plain = cells, examples.plain_cells(samples, CELLS, random)
    committee, hard = Committee(plain.features, random), list[Examples]()
    for _ in range(ROUNDS):
        committee.train(faulty, [plain, between, *hard], steps_for(samples))
        scores = [both_odds(committee, sample) for sample in samples]
        hard = [Examples.joined([*hard, *hard_cells(samples, scores)])]
        advance()
    odds, kinds = committee.add_to(net)
    return Evidence(odds, scores), kinds


def steps_for(samples: list[Sample]) -> int:
    effort = math.sqrt(sum(s.piece.area for s in examples.unshifted(samples)) / _FULL_EFFORT)
    return int(np.clip(effort * _STEPS[1], *_STEPS))


def both_odds(committee: Committee, sample: Sample) -> Array:
    """From the members that did not see each cell, and from them all."""
    members = committee.log_odds(sample.maps[CELLS])
    return np.stack([sample.folds.choose(members), members.mean(axis=0)])


def hard_cells(samples: list[Sample], scores: list[Array]) -> list[Examples]:
    pairs = zip(samples, scores, strict=True)
    unseen = [np.where(s.inside, blurred(both[0], (1, 1)), -np.inf) for s, both in pairs]
    level = np.quantile(np.concatenate([s[np.isfinite(s)] for s in unseen]), 1 - _HARD_SHARE)
    hard, added = [], []
    for sample, score in zip(samples, unseen, strict=True):
        hard.append(examples.chosen(sample, sample.maps[CELLS], score >= level))
        if sample.piece.added:
            added.append(_hardest(sample, score))
    parts = (hard, 1 - _ADDED_SHARE), (added, _ADDED_SHARE)
    return [Examples.joined(cells).weighing(share) for cells, share in parts if cells]


def _hardest(sample: Sample, scores: Array) -> Examples:
    """Of an added piece, for every member. The higher a cell's score, the more it weighs."""
    where = sample.inside & (scores >= np.sort(scores, axis=None)[-_ADDED_CELLS:][0])
    cells = examples.chosen(sample, sample.maps[CELLS], where)
    weights = 1e-3 + np.logaddexp(0, scores[where])
    return cells._replace(folds=np.full_like(cells.folds, examples.NO_FOLD), weights=weights)
