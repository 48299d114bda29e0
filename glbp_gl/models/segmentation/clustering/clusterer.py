"""Splitting images into textures, with no labels."""

import logging
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from threadpoolctl import threadpool_limits

from glbp_gl.engine import layers
from glbp_gl.engine.backends import Backend, backend_name
from glbp_gl.engine.tiles import Tile, tiles
from glbp_gl.errors import ModelError, OptionError, whole_number
from glbp_gl.images.arrays import Array
from glbp_gl.images.inputs import ImageLike, Images, load_one, named_images
from glbp_gl.images.named import Named
from glbp_gl.models.dense.exposure import Exposure
from glbp_gl.models.dense.fitted_codes import plan_of_pixels
from glbp_gl.models.dense.inference import rescaled, run
from glbp_gl.models.segmentation.cell_features import checked_bins
from glbp_gl.models.segmentation.clustering.boundaries import LABELS, labelling_network
from glbp_gl.models.segmentation.clustering.cells import (
    CELL,
    FEATURES,
    Grid,
    all_valid,
    feature_network,
)
from glbp_gl.models.segmentation.clustering.sampling import Piece, read_piece, sampled
from glbp_gl.models.segmentation.clustering.search import SCALES, find_clusters
from glbp_gl.models.segmentation.scenes import MAX_CLASSES

if TYPE_CHECKING:
    from glbp_gl.models.segmentation.segmenter import Progress, Segmenter

_DESCRIPTOR, _MAPPING, _SEED = "rlbp:8,1", "u2", 0
_TILE_SIDE, _TILE_REACHES = 1024, 5  # in pixels, and at least so many reaches
_WORTH_COMPILING = 1 << 24  # pixels; NumPy labels fewer before a driver has compiled the shaders
_MOST_FEATURE = 60_000  # float16 holds this
_TRACE = 1e-4  # about the share that soft labels leave to a cluster with no pixels
_log = logging.getLogger("glbp")


def cluster(
    image: ImageLike,
    k: int,
    *,
    descriptor: str = _DESCRIPTOR,
    mapping: str = _MAPPING,
    scale: int | None = None,
    seed: int = _SEED,
    backend: str | Backend | None = None,
) -> Array:
    """Split an image into k textures: (H, W) int8 labels from 0 to k - 1, and -1 for no data.

    `Clusterer` explains the options, and shares the clusters between images.
    """
    model = Clusterer(k, descriptor, mapping, scale=scale, seed=seed, backend=backend)
    named = load_one(image, colour=True, lazy=True)
    return model.fit([named]).predict(named)


class Clusterer:
    """k textures that many images share, numbered from the commonest down.

    mapping  "u2" tells a texture from itself turned; with "riu2" they are one
    scale    4, 8, 16 or 32 pixels: about a third of the narrowest region's width. By default it is
             16, or less if the images have no k textures in regions that wide.
    seed     chooses the sample and the starts; the same seed gives the same labels
    """

    #: The scale that was used, and each cluster's share of the sample.
    scale_: int
    shares_: Array

    def __init__(
        self,
        k: int,
        descriptor: str = _DESCRIPTOR,
        mapping: str = _MAPPING,
        *,
        scale: int | None = None,
        seed: int = _SEED,
        backend: str | Backend | None = None,
    ) -> None:
        self.k, self.seed = whole_number("k", k, 1, MAX_CLASSES), whole_number("seed", seed, 0)
        self.scale = scale if scale is None else whole_number("scale", scale)
        if self.scale not in (None, *SCALES):
            raise OptionError(f"scale must be one of {SCALES}, not {scale}")
        plan = plan_of_pixels(descriptor, mapping, "clustering")
        checked_bins(plan.name, mapping)
        self.descriptor, self.mapping = plan.name, mapping
        self.backend = backend if isinstance(backend, Backend) else backend_name(backend)

    def fit(self, images: Images | Iterable[Named]) -> Self:
        """Find the clusters in a sample of the images, which are gone through once."""
        random = np.random.default_rng(self.seed)
        sample = sampled(named_images(images, colour=True, lazy=True), random)
        exposure = Exposure.of([piece.pixels for piece in sample.pieces])
        # The products are too small to share out, and threads would change their rounding.
        with threadpool_limits(1, "blas"):
            plain = layers.Network(sample.bands)
            levels = [_map(plain, layers.IMAGE, piece, exposure) for piece in sample.pieces]
            features = feature_network(levels, self.descriptor, self.mapping)
            del levels
            cells = [_cells(features, piece, exposure) for piece in sample.pieces]
            found = find_clusters(cells, self.k, self.scale, random)
        self._network = labelling_network(features, found.model, found.scale)
        self._sample, self._exposure = sample, exposure
        self.scale_, self.shares_ = found.scale, found.shares
        if (count := np.count_nonzero(found.shares > _TRACE)) < self.k:
            _log.warning("only %d of the %d clusters were found", count, self.k)
        return self

    def predict(self, image: ImageLike | Named) -> Array:
        """The (H, W) int8 map of cluster numbers, with -1 where a file says it has no data."""
        self._require_fitted()
        named = load_one(image, colour=True, lazy=True)
        height, width = named.colours.shape[:2]
        small = max(self._sample.pixels, height * width) < _WORTH_COMPILING
        backend = "numpy" if small and self.backend == "auto" else self.backend
        labels = np.empty((height, width), np.int8)
        for tile in self._tiles(height, width):
            piece = read_piece(named, tile, self._sample.bands)
            labels[tile.place] = self._labels(piece, backend)[tile.kept]
        return labels

    def segmenter(
        self,
        names: Sequence[str] | None = None,
        *,
        effort: float = 1,
        progress: "Progress | None" = None,
    ) -> "Segmenter":
        """A segmenter trained on the sample, with the clusters for its masks.

        Its classes are the clusters' numbers, or `names`. `Segmenter.rename` names them later.
        """
        from glbp_gl.models.segmentation.segmenter import Segmenter

        self._require_fitted()
        named = {} if names is None else dict(enumerate(checked_names(names, self.k)))
        pieces = self._sample.pieces
        images = [Named("the sample", piece.pixels, bands=True) for piece in pieces]
        masks = [self._labels(piece, "numpy") for piece in pieces]
        model = Segmenter(backend=self.backend)
        return model.fit(images, masks, named, effort=effort, progress=progress)

    def _require_fitted(self) -> None:
        if not hasattr(self, "scale_"):
            raise ModelError("this Clusterer has no clusters yet; call fit first")

    def _labels(self, piece: Piece, backend: str | Backend) -> Array:
        with threadpool_limits(1, "blas"):
            labels = _map(self._network, LABELS, piece, self._exposure, backend)[..., 0]
        return np.where(piece.valid, labels.astype(np.int8), np.int8(-1))

    def _tiles(self, height: int, width: int) -> list[Tile]:
        """They lie on the network's grid and overlap by its reach, so that there are no seams."""
        unit = max(shape.scale for shape in self._network.shapes.values())
        overlap = -(-self._network.reach([LABELS]) // unit)
        side = max(_TILE_SIDE // unit, _TILE_REACHES * overlap)
        parts = tiles((-(-height // unit), -(-width // unit)), (side, side), overlap)
        return [rescaled(tile, unit, 1, (height, width)) for tile in parts]


def checked_names(names: Sequence[str], k: int) -> list[str]:
    if isinstance(names, str) or not len(names) == len(set(names)) == k or not all(names):
        raise OptionError(f"{k} clusters need {k} different names, not {names!r}")
    return list(names)


def _map(
    network: layers.Network,
    name: str,
    piece: Piece,
    exposure: Exposure,
    backend: str | Backend = "numpy",
) -> Array:
    black, gain = exposure.levels_of(piece.pixels)
    return run(network, piece.pixels, [name], backend, black=black, gain=gain)[0]


def _cells(features: layers.Network, piece: Piece, exposure: Exposure) -> Grid:
    values = _map(features, FEATURES, piece, exposure).clip(-_MOST_FEATURE, _MOST_FEATURE)
    return Grid(values.astype(np.float16), all_valid(piece.valid, CELL))
