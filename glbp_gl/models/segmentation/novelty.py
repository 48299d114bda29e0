"""Where an image is like nothing in training: far from every mode of its windows' features."""

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.images.arrays import Array
from glbp_gl.models.dense.inference import run
from glbp_gl.models.labels import by_class
from glbp_gl.models.segmentation.atlas import Measured
from glbp_gl.models.segmentation.cell_features import CELLS, columns_of, quarter_turned
from glbp_gl.models.segmentation.strangers import stranger_map

_WINDOW = 1.2  # the deviation of a blur over pairs of cells, so a window is about 50 pixels wide
_BLOTCHES, _BLOTCH_GAIN = (1, 2.5), 6  # blurs in cells, and the weight of a logarithm
# What a change of light does to each kind of feature, which must not make it strange.
_COLOUR_SPREAD, _GRAIN_SPREAD, _CODE_SPREAD = 6, 0.25, 0.008
_SHRINKAGE = 0.2  # of the mean variance, added in every direction before whitening

_MODES, _MODES_PER_CLASS, _ROUNDS, _DRAWN = 12, 2, 6, 4000
_PURITY = 6  # a power that favours windows of one class; mixed ones would cover much that is new
_TURNED = 3  # one window in so many, as a surface that lies another way is not unknown
_COVERED = 0.9  # of a mode's windows lie within its radius
_RADII = 0.5, 1.4  # the least and most of a squared radius, as multiples of the median
_LEAST_VARIANCE, _LEAST_RADIUS = 0.1, 4  # a flat class has none of its own

# A window's strangeness is the logarithm of its squared distance in radii, kept within these so
# that one odd spot cannot outweigh its surroundings. It is averaged, and compared with a limit.
_LEAST, _MOST = -1, 4
_NEAR_BLUR, _NEAR_LIMIT = 0.7, np.log(1.2)  # over 16-pixel elements
_FAR_BLUR, _FAR_LIMIT = 1.0, np.log(3.3)  # over 64-pixel elements
_OUTLINE_LIMIT, _FAMILIAR_LIMIT = np.log(2), np.log(0.7)


def unknown_maps(net: layers.Network, scenes: list[Measured], classes: int) -> tuple[str, str]:
    """Appends two maps at a scale of 16 that are above 0 where the answer is "unknown".

    The first is for wide areas that are far from anything in the scenes, labelled or not, or
    that are no surface. The second is also for any window that is unlike the labelled ones.
    """
    features = np.concatenate([_window_rows(scene.cells, blotches=True) for scene in scenes])
    shares = np.concatenate([_window_rows(scene.shares, blotches=False) for scene in scenes])
    weights, count = _class_weights(shares), _MODES + _MODES_PER_CLASS * classes
    windows, labelled = _windows(net, CELLS, blotches=True), weights.mean(axis=1)
    gains = _gains(net, features, weights)
    from_own = _strangeness(net, windows, _drawn(features, labelled), gains, count)
    anywhere = _drawn(features, labelled + 1 / len(features))
    anywhere[::_TURNED] = quarter_turned(anywhere[::_TURNED], columns_of(net))
    from_any = _lenient_strangeness(net, windows, anywhere, gains, count)
    wide = net.add(layers.Pool([from_any], 4, ["mean"]))
    wide = net.add(layers.Upsample(net.add(layers.Blur(wide, layers.gaussian(_FAR_BLUR))), 4))
    near = net.add(layers.Blur(from_own, layers.gaussian(_NEAR_BLUR)))
    # The wide mean decides, and the windows themselves give the area its outline.
    excesses = [_less(net, wide, _FAR_LIMIT), _less(net, from_any, _OUTLINE_LIMIT)]
    far = [net.add(layers.Combine(excesses, "min")), _strangers(net, scenes, from_any)]
    either = net.add(layers.Combine(far, "max"))
    return either, net.add(layers.Combine([either, _less(net, near, _NEAR_LIMIT)], "max"))


def _strangers(net: layers.Network, scenes: list[Measured], strangeness: str) -> str:
    """Above 0 in noise, in darkness, and in a scene but for its most familiar windows."""
    areas = net.add(layers.Upsample(stranger_map(net, scenes), 4))
    allowed = layers.Linear(strangeness, np.eye(1, 3), np.array([-_FAMILIAR_LIMIT, 1, 1]))
    return net.add(layers.Reduce(net.add(layers.Combine([areas, net.add(allowed)], "min")), "max"))


def _less(net: layers.Network, source: str, limit: float) -> str:
    return net.add(layers.Affine(source, 1, -limit))


def _windows(net: layers.Network, cells: str, blotches: bool) -> str:
    """Appends the means of a map of cells, and if asked, how uneven its first channel is.

    A scene or a face differs from a fine surface most of all in its broad light and shade.
    """
    if blotches:
        grey = net.add(layers.Select(cells, [0]))
        around = (net.add(layers.Blur(grey, layers.gaussian(sigma))) for sigma in _BLOTCHES)
        offsets = layers.Combine([grey, net.add(layers.Concatenate([*around]))], "subtract")
        sizes = net.add(layers.Affine(net.add(layers.Function(net.add(offsets), "abs")), 1, 1))
        cells = net.add(layers.Concatenate([cells, net.add(layers.Function(sizes, "log"))]))
    return net.add(
        layers.Blur(net.add(layers.Pool([cells], 2, ["mean"])), layers.gaussian(_WINDOW))
    )


def _window_rows(cells: Array, blotches: bool) -> Array:
    net = layers.Network(cells.shape[2])
    (windows,) = run(net, cells, [_windows(net, layers.IMAGE, blotches)], "numpy")
    return windows.reshape(-1, windows.shape[2])


def _class_weights(shares: Array) -> Array:
    """How well each window shows each class. Every class's weights add up to 1."""
    tiny = np.finfo(float).tiny
    weights = shares * (shares / (shares.sum(axis=1, keepdims=True, dtype=float) + tiny)) ** _PURITY
    return np.asarray(weights / (weights.sum(axis=0) + tiny))


def _drawn(features: Array, chances: Array) -> Array:
    return np.random.default_rng(0).choice(features, _DRAWN, p=chances / chances.sum())


def _gains(net: layers.Network, features: Array, weights: Array) -> Array:
    """One over each feature's deviation within a class. Brightness is left out."""
    variances = (weights.T @ features**2 - (weights.T @ features) ** 2).mean(axis=0).clip(0)
    columns, floors = columns_of(net), np.full(features.shape[1], _CODE_SPREAD)
    floors[columns.tones], floors[columns.grain], floors[0] = _COLOUR_SPREAD, _GRAIN_SPREAD, np.inf
    gains = 1 / np.sqrt(variances + floors**2)
    gains[-len(_BLOTCHES) :] = _BLOTCH_GAIN
    return np.asarray(gains)


def _whitening(points: Array, gains: Array, count: int) -> Array:
    """The matrix after which the points lie about equally far from their modes in all ways."""
    offsets = np.concatenate(
        [group - group.mean(axis=0) for group in _modes(points * gains, count)]
    )
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    floor = _SHRINKAGE * max(variances.mean(), _LEAST_VARIANCE)
    return np.asarray(gains[:, None] * axes / np.sqrt(variances.clip(0) + floor))


def _modes(points: Array, count: int) -> list[Array]:
    """The groups that k-means finds."""
    centres = points[:count]
    for _ in range(_ROUNDS):
        distances = (centres**2).sum(axis=1) - 2 * points @ centres.T
        _, nearest = np.unique(distances.argmin(axis=1), return_inverse=True)
        groups = [points[members] for members in by_class(nearest)]
        centres = np.array([group.mean(axis=0) for group in groups])
    return groups


def _lenient_strangeness(
    net: layers.Network, windows: str, points: Array, gains: Array, count: int
) -> str:
    """Compression and focus take the finest detail away, so only an excess of that counts."""
    columns, gains = columns_of(net), gains.copy()
    gains[columns.finest_codes] = 0
    floors = np.full(len(gains), np.finfo(np.float32).min)
    floors[columns.finest_grain] = np.quantile(points[:, columns.finest_grain], _COVERED, axis=0)
    raised = net.add(layers.Combine([windows, net.add(layers.Affine(windows, 0, floors))], "max"))
    return _strangeness(net, raised, np.maximum(points, floors), gains, count)


def _strangeness(net: layers.Network, windows: str, points: Array, gains: Array, count: int) -> str:
    """Appends each window's distance from the nearest of the points' modes."""
    means, whitening = points.mean(axis=0, dtype=float), _whitening(points, gains, count)
    white = net.add(layers.Linear(windows, whitening, -means @ whitening))
    length = net.add(layers.Reduce(net.add(layers.Function(white, "square")), "add"))
    both = net.add(layers.Concatenate([white, length]))
    groups = _modes((points - means) @ whitening, count)
    centres = np.array([group.mean(axis=0) for group in groups])
    squares = [((group - group.mean(axis=0)) ** 2).sum(axis=1) for group in groups]
    radii = np.array([np.quantile(each, _COVERED) for each in squares])
    radii = radii.clip(*np.multiply(_RADII, np.median(radii))).clip(_LEAST_RADIUS)
    weights = np.vstack([-2 * centres.T, np.ones(len(centres))]) / radii
    distances = net.add(layers.Linear(both, weights, (centres**2).sum(axis=1) / radii))
    logs = net.add(layers.Function(net.add(layers.Reduce(distances, "min")), "log"))
    bounds = (net.add(layers.Affine(logs, 0, bound)) for bound in (_LEAST, _MOST))
    return net.add(
        layers.Combine([net.add(layers.Combine([logs, next(bounds)], "max")), next(bounds)], "min")
    )
