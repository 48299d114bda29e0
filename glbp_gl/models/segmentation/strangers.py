"""Wide areas that are no surface at all: part of a scene, bare noise, or darkness.

Each of a face's windows may be like some window in training. What gives it away is how much they
differ from their neighbours. All three are refused only past what the training scenes show.
"""

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.engine.layers.kinds import PIXEL_CEILING
from glbp_gl.images.arrays import Array
from glbp_gl.models.dense.inference import run
from glbp_gl.models.segmentation.atlas import Measured
from glbp_gl.models.segmentation.cell_features import (
    CELLS,
    DIRECTIONS,
    GRAIN_FLOOR,
    OCTAVES,
    Columns,
    columns_of,
)

_AREA_BLUR = 1.0  # over 64-pixel elements
_AROUND = 2.5  # the blur, in cells, from which a cell's values stand out

# The log odds of a scene against a surface, rounded from a logistic regression. They follow the
# logarithms of shading, of unevenness in the finest grain and in the grain's slope, and then the
# grain at each octave.
_SPREAD_FLOORS = 0.3, 0.02, 0.02
_SPREAD_WEIGHTS, _OCTAVE_WEIGHTS, _SCENE_OFFSET = (8, 6, -5.2), (5.2, -5.2, -8), -7.5
_LEAST_SCENE, _SCENE_MARGIN, _SCENE_QUANTILE = 0.0, 2.0, 0.99

# The logarithm of white noise's grain at each octave, straight and diagonal, less their mean.
_WHITE_NOISE = np.tile([[1.21, 1.21], [-0.26, -0.06], [-1.17, -0.93]], 2).ravel()
_FAINTEST_GRAIN = 0.003
# Noise is within this distance of that, and within such a share of the training areas' least.
_MOST_NOISE, _NOISE_SHARE = 0.2, 0.6
# Darkness is below this grey level, and below such a share of the training areas' least.
_MOST_DARK, _DARK_SHARE = 25, 0.3
_LEAST_QUANTILE = 0.001


def stranger_map(net: layers.Network, scenes: list[Measured]) -> str:
    """Appends a map at a scale of 64 whose channels are above 0 for a scene, noise and darkness."""
    columns = columns_of(net)
    odds, squares, tones = np.concatenate([_area_rows(s.cells, columns) for s in scenes]).T
    limits = [
        max(_LEAST_SCENE, np.quantile(odds, _SCENE_QUANTILE) + _SCENE_MARGIN),
        min(_MOST_NOISE**2, _NOISE_SHARE**2 * np.quantile(squares, _LEAST_QUANTILE)),
        min(_MOST_DARK, (darkest := np.quantile(tones, _LEAST_QUANTILE)) * _DARK_SHARE),
    ]
    if darkest < _DARK_SHARE * _MOST_DARK:  # black is among the classes
        limits[-1] = -PIXEL_CEILING
    signs = np.array([1, -1, -1])
    return net.add(layers.Affine(_measures(net, CELLS, columns), signs, -signs * limits))


def _area_rows(cells: Array, columns: Columns) -> Array:
    net = layers.Network(cells.shape[2])
    (areas,) = run(net, cells, [_measures(net, layers.IMAGE, columns)], "numpy")
    return areas.reshape(-1, areas.shape[2])


def _measures(net: layers.Network, cells: str, columns: Columns) -> str:
    """Appends each area's odds of a scene, squared distance from white noise, and grey level."""
    grain_columns = range(columns.grain.start, columns.grain.stop)
    own = net.add(layers.Select(cells, [*grain_columns, 0]))
    pooled = net.add(layers.Pool([own, _offsets(net, own)], 4, ["mean"] * 2))
    areas = net.add(layers.Pool([pooled], 2, ["mean"]))
    areas = net.add(layers.Blur(areas, layers.gaussian(_AREA_BLUR)))
    count = len(grain_columns)
    grain, tone, spreads = (
        net.add(layers.Select(areas, channels))
        for channels in (range(count), [count], range(count + 1, net.channels(areas)))
    )
    return net.add(
        layers.Concatenate([_scene_odds(net, grain, spreads), _from_noise(net, grain), tone])
    )


def _offsets(net: layers.Network, own: str) -> str:
    """How far a cell's grey level, finest grain and slope of grain are from those round it."""
    mixture = np.zeros((net.channels(own), 3))
    octaves = np.eye(OCTAVES).repeat(len(DIRECTIONS), axis=0) / len(DIRECTIONS)
    mixture[-1, 0], mixture[:-1, 1], mixture[:-1, 2] = (
        1,
        octaves[:, 0],
        octaves[:, -1] - octaves[:, 0],
    )
    values = net.add(layers.Linear(own, mixture, np.zeros(3)))
    around = net.add(layers.Blur(values, layers.gaussian(_AROUND)))
    return net.add(layers.Function(net.add(layers.Combine([values, around], "subtract")), "abs"))


def _scene_odds(net: layers.Network, grain: str, spreads: str) -> str:
    logs = net.add(layers.Function(net.add(layers.Affine(spreads, 1, _SPREAD_FLOORS)), "log"))
    of_grain = np.repeat(_OCTAVE_WEIGHTS, len(DIRECTIONS)) / len(DIRECTIONS)
    weights = np.concatenate([_SPREAD_WEIGHTS, of_grain])[:, None]
    both = net.add(layers.Concatenate([logs, grain]))
    return net.add(layers.Linear(both, weights, np.array([_SCENE_OFFSET])))


def _from_noise(net: layers.Network, grain: str) -> str:
    """The floor is taken off the grain again, so that faint noise has the same shape as strong."""
    sizes = net.add(layers.Function(grain, "exp"))
    bare = net.add(layers.Affine(sizes, 1, _FAINTEST_GRAIN - GRAIN_FLOOR))
    count = len(_WHITE_NOISE)
    logs = net.add(layers.Function(bare, "log"))
    centred = layers.Linear(
        logs, (np.eye(count) - 1 / count) / count**0.5, -_WHITE_NOISE / count**0.5
    )
    return net.add(layers.Reduce(net.add(layers.Function(net.add(centred), "square")), "add"))
