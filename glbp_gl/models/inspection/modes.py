"""The distance from the nearest of a few modes of good cells. It needs no idea of what a defect
looks like, so it catches what no made-up defect resembles."""

from typing import NamedTuple

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.images.arrays import Array

_ROUNDS = 6


class Modes(NamedTuple):
    mean: Array
    whitening: Array  # (features, features)
    centres: Array  # (modes, features), whitened

    @staticmethod
    def fit(cells: Array, count: int, random: np.random.Generator) -> "Modes":
        """k-means, with one covariance round all the modes, as in Lee et al. (2018), "A simple
        unified framework for detecting out-of-distribution samples and adversarial attacks".

        The features are in units of a change that must not matter, so 1 is added to each variance.
        """
        mean = cells.mean(axis=0, dtype=np.float64)
        cells = cells - mean
        centres = _seeds(cells, count, random)
        for _ in range(_ROUNDS):
            members = _squared_distances(cells, centres).argmin(axis=1) == np.c_[: len(centres)]
            members = members[members.any(axis=1)].astype(np.float64)
            centres = members @ cells / members.sum(axis=1, keepdims=True)
        residues = cells - members.T @ centres
        variances, axes = np.linalg.eigh(residues.T @ residues / len(cells))
        whitening = axes / np.sqrt(np.maximum(variances, 0) + 1)
        return Modes(mean, whitening, centres @ whitening)

    def distances(self, cells: Array) -> Array:
        """The (rows, columns) Mahalanobis distances of a map of features."""
        return np.asarray(np.sqrt(self._to_each(cells).min(axis=2).clip(0)), np.float32)

    def nearest(self, cells: Array) -> tuple[Array, Array]:
        """The number of each cell's mode, and its squared distance from it."""
        squares = self._to_each(cells)
        return squares.argmin(axis=2), squares.min(axis=2).clip(0)

    def gaps(self) -> Array:
        """The squared distances between the modes."""
        return _squared_distances(self.centres, self.centres).clip(0)

    def _to_each(self, cells: Array) -> Array:
        mean, whitening, centres = (numbers.astype(np.float32) for numbers in self)
        white = (cells.reshape(-1, cells.shape[2]) - mean) @ whitening
        return _squared_distances(white, centres).reshape(*cells.shape[:2], -1)

    def add_to(self, net: layers.Network, source: str) -> str:
        """Append `distances`, as |x|² + min(|c|² - 2 x·c)."""
        white = net.add(layers.Linear(source, self.whitening, -self.mean @ self.whitening))
        length = net.add(layers.Reduce(net.add(layers.Function(white, "square")), "add"))
        rest = net.add(layers.Linear(white, -2 * self.centres.T, (self.centres**2).sum(axis=1)))
        nearest = net.add(layers.Combine((length, net.add(layers.Reduce(rest, "min"))), "add"))
        return net.add(layers.Function(nearest, "sqrt"))


def _seeds(cells: Array, count: int, random: np.random.Generator) -> Array:
    """k-means++ (Arthur and Vassilvitskii 2007), which gives rare but distant zones a mode."""
    seeds, gaps = [], np.full(len(cells), 1e30)
    for _ in range(count):
        seeds.append(cells[random.choice(len(cells), p=gaps / gaps.sum())])
        gaps = np.minimum(gaps, _squared_distances(cells, seeds[-1][None])[:, 0].clip(1e-9))
    return np.array(seeds)


def _squared_distances(cells: Array, centres: Array) -> Array:
    lengths = np.einsum("ij,ij->i", cells, cells)[:, None]
    return np.asarray(lengths - 2 * cells @ centres.T + (centres**2).sum(axis=1))
