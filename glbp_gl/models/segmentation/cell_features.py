"""What is measured of every 8×8 cell before anything is learnt: tone, grain and LBP histograms."""

from typing import NamedTuple

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.errors import DescriptorError
from glbp_gl.images.arrays import Array
from glbp_gl.images.channels import LUMA
from glbp_gl.models.dense.fitted_codes import fitted_codes, plan_of_pixels

CELL = 8
#: The maps that training starts from. `TONES` has each pixel's grey level and then its colours.
TONES, CELLS = "tones", "cells"

OCTAVES = 3  # of the pyramid; the last has 2×2 elements in a cell
_MOST_BINS, _MOST_MARGIN = 360, 24
_MOST_COLOURS = 7  # with grey, two texels
_FAINTEST_COLOUR = 0.5  # grey levels; less is rounding
_CODE_GAIN, _CODE_PEDESTAL = 16, 256  # codes see sixteenths of a level, and levels below black
GRAIN_FLOOR = 0.25  # grey levels
_HALVING = np.array([1, 3, 3, 1]) / 8
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))


class Columns(NamedTuple):
    """Where each kind of feature lies among a cell's channels."""

    tones: slice
    grain: slice
    finest_grain: slice
    finest_codes: slice


def _tone_weights(images: list[Array]) -> Array:
    """The matrix that makes `TONES` of an image's bands.

    The colours are the principal components of what grey leaves, so an image with no colour in
    it has none.
    """
    bands = images[0].shape[2]
    pixels = np.concatenate([image[::CELL, ::CELL].reshape(-1, bands) for image in images])
    grey = np.divide(LUMA, sum(LUMA)) if bands == len(LUMA) else np.full(bands, 1 / bands)
    less_grey = np.eye(bands) - grey[:, None]
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((pixels @ less_grey).T, bias=True)))
    kept = np.flatnonzero(variances > _FAINTEST_COLOUR**2)[::-1][:_MOST_COLOURS]
    return np.column_stack([grey, less_grey @ axes[:, kept]])


def checked_bins(descriptor: str, mapping: str) -> int:
    plan = plan_of_pixels(descriptor, mapping, "segmentation")
    if plan.bins > _MOST_BINS or max(plan.margins) > _MOST_MARGIN:
        raise DescriptorError(
            f"segmentation allows {_MOST_BINS} bins and a reach of {_MOST_MARGIN} pixels; "
            f"{plan.name} has {plan.bins:,} and {max(plan.margins)}"
        )
    return plan.bins


def measuring_network(samples: list[Array], descriptor: str, mapping: str) -> layers.Network:
    """A network of `TONES` and `CELLS`. `samples` are images in grey levels, (H, W, bands)."""
    weights = _tone_weights(samples)
    net = layers.Network(len(weights))
    net.add(layers.Linear(layers.IMAGE, weights, np.zeros(weights.shape[1])), TONES)
    coded_octaves = _MOST_BINS // checked_bins(descriptor, mapping)
    grey, grain, codes = net.add(layers.Select(TONES, [0])), [], []
    for octave in range(OCTAVES):
        if octave:
            grey = net.add(layers.Blur(grey, _HALVING, 2))
        curvature = net.add(layers.Convolve(grey, _curvatures(), np.zeros(len(DIRECTIONS))))
        grain.append(_cell_means(net, net.add(layers.Function(curvature, "abs"))))
        if octave < coded_octaves:
            whole = net.add(layers.Affine(grey, _CODE_GAIN, _CODE_GAIN * _CODE_PEDESTAL))
            planes = (
                (sample[:: 1 << octave, :: 1 << octave] @ weights[:, 0] + _CODE_PEDESTAL)
                * _CODE_GAIN
                for sample in samples
            )
            layer = fitted_codes(whole, descriptor, mapping, planes, bits=16)
            codes.append(_cell_means(net, net.add(layer)))
    floored = net.add(layers.Affine(net.add(layers.Concatenate(grain)), 1, GRAIN_FLOOR))
    parts = [_cell_means(net, TONES), net.add(layers.Function(floored, "log")), *codes]
    net.add(layers.Concatenate(parts), CELLS)
    return net


def columns_of(net: layers.Network) -> Columns:
    tones = net.channels(TONES)
    codes = tones + OCTAVES * len(DIRECTIONS)
    coded = (name for name, layer in net.layers.items() if isinstance(layer, layers.Codes))
    finest = slice(codes, codes + net.channels(next(coded)))
    return Columns(
        slice(0, tones), slice(tones, codes), slice(tones, tones + len(DIRECTIONS)), finest
    )


def quarter_turned(features: Array, columns: Columns) -> Array:
    """Rows of features as they would be if the image were turned by 90°."""
    turned, grain = features.copy(), features[:, columns.grain].reshape(-1, len(DIRECTIONS))
    turned[:, columns.grain] = np.roll(grain, len(DIRECTIONS) // 2, axis=1).reshape(len(turned), -1)
    return turned


def _curvatures() -> Array:
    """The second difference in each direction, as (3, 3, 1, directions) weights."""
    weights = np.zeros((3, 3, 1, len(DIRECTIONS)))
    weights[1, 1] = -1
    for number, (down, across) in enumerate(DIRECTIONS):
        weights[1 + down, 1 + across, 0, number] = weights[1 - down, 1 - across, 0, number] = 0.5
    return weights


def _cell_means(net: layers.Network, source: str) -> str:
    while net.scale(source) < CELL:
        source = net.add(layers.Pool([source], min(4, CELL // net.scale(source)), ["mean"]))
    return source
