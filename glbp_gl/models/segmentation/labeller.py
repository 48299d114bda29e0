"""A trained network, and running it on users' images."""

from typing import NamedTuple

import numpy as np

from glbp_gl.engine import layers
from glbp_gl.engine.backends import Backend
from glbp_gl.engine.layers.network import Inference
from glbp_gl.images.arrays import Array
from glbp_gl.images.named import Named
from glbp_gl.models.dense.exposure import Exposure
from glbp_gl.models.dense.inference import checked_pixels, whole_job, whole_maps
from glbp_gl.models.dense.no_data import patched

#: The maps that are a segmenter's answers. Labels are class numbers, or below 0 for "unknown".
PROBABILITIES, LABELS, STRICT_LABELS = "probabilities", "labels", "strict labels"


class Labeller(NamedTuple):
    network: layers.Network
    exposure: Exposure

    def checked(self, classes: int) -> "Labeller":
        """Raises ValueError or LookupError unless the network gives a segmenter's answers."""
        for name, channels in ((PROBABILITIES, classes), (LABELS, 1), (STRICT_LABELS, 1)):
            if (self.network.channels(name), self.network.scale(name)) != (channels, 1):
                raise ValueError(f"its map of {name} does not suit its classes")
        return self

    def check(self, image: Named) -> None:
        pixels = checked_pixels(self.network, image.colours, image.name)
        self.exposure.checked_levels_of(pixels, image.name)

    def labels(self, image: Named, backend: str | Backend | None, reject: bool) -> Array:
        job = self.job(image, STRICT_LABELS if reject else LABELS)
        (labels,) = whole_maps(job._replace(classes=self.network.channels(PROBABILITIES)), backend)
        return np.ascontiguousarray(labels[..., 0])

    def probabilities(self, image: Named, backend: str | Backend | None) -> Array:
        return np.ascontiguousarray(whole_maps(self.job(image, PROBABILITIES), backend)[0])

    def job(self, image: Named, name: str) -> Inference:
        """That gives the named map of the whole image."""
        pixels = checked_pixels(self.network, image.colours, image.name)
        black, gain = self.exposure.checked_levels_of(pixels, image.name)
        pixels = pixels if image.valid is None else patched(pixels, image.valid)
        return whole_job(self.network, pixels, [name], black=black, gain=gain)
