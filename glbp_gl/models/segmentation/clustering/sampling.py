"""A sample of any number of images, of any size, in a fixed amount of memory."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.engine.tiles import Tile, tiles
from glbp_gl.errors import DataError
from glbp_gl.images.arrays import Array, check_finite
from glbp_gl.images.named import Named
from glbp_gl.models.dense.inference import checked_pixels

SAMPLE_PIXELS = 1 << 22
_WHOLE_PIXELS = 1 << 20  # a lone image up to this size is not cut
_PIECE_SIDE = 256  # several windows wide, and small enough for the sample to see many places
_MOST_PIECES = 512  # of tiny images, where the time goes by their number


class Piece(NamedTuple):
    pixels: Array  # (rows, columns, bands), as the image has them
    valid: Array  # where there is data
    luck: float = 0  # the lowest are kept


class Sample(NamedTuple):
    pieces: list[Piece]
    bands: int
    pixels: int  # in all the images


def read_piece(image: Named, tile: Tile, bands: int, luck: float = 0) -> Piece:
    """Raises ImageError unless the pixels suit a network of so many bands."""
    place = tuple(slice(span.start, span.stop) for span in tile.outer)
    pixels = np.array(checked_pixels(layers.Network(bands), image.colours[place], image.name))
    if image.valid is None:
        return Piece(pixels, np.broadcast_to(True, pixels.shape[:2]), luck)
    return Piece(pixels, np.array(image.valid[place]), luck)


def check_pixels(image: Named) -> None:
    """Raises ImageError if any pixel is NaN or infinite."""
    check_finite(image.colours, image.name)


def sampled(images: Iterable[Named], random: np.random.Generator) -> Sample:
    """Every piece of every image has the same chance. Those that have none are not read."""
    rest = iter(images)
    first = list(itertools.islice(rest, 2))
    kept: list[Piece] = []
    bands, total, worst = 1, 0, 1.0
    for image in itertools.chain(first, rest):
        height, width, *depth = image.colours.shape
        bands, total = bands if bands > 1 else math.prod(depth), total + height * width
        side = _WHOLE_PIXELS if len(first) == 1 and total <= _WHOLE_PIXELS else _PIECE_SIDE
        parts = tiles((height, width), (side, side), 0)
        for tile, luck in zip(parts, random.random(len(parts)).tolist(), strict=True):
            if luck < worst and (piece := read_piece(image, tile, bands, luck)).valid.any():
                kept.append(piece)
                while len(kept) > _MOST_PIECES or sum(p.valid.size for p in kept) > SAMPLE_PIXELS:
                    worst = kept.pop(int(np.argmax([p.luck for p in kept]))).luck
    if not kept:
        raise DataError("there are no images to cluster, or no data in them")
    return Sample(kept, bands, total)
