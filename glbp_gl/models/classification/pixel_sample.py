"""Some pixels of an image, from which its brightness and colour are measured."""

from typing import NamedTuple

import numpy as np

from glbp_gl.images.arrays import Array
from glbp_gl.images.channels import grey
from glbp_gl.models.classification.excerpts import Excerpt, unmarked
from glbp_gl.models.pixel_scale import Levels


class Sample(NamedTuple):
    values: Array  # (pixels, bands)
    grey: Array
    mean: float
    dtype: np.dtype  # of the image
    rgb: bool  # as in `Named`

    @staticmethod
    def of(image: Excerpt, count: int, rgb: bool = False) -> "Sample":
        pixels = image.sample(count)
        values = unmarked(pixels.reshape(len(pixels), -1))
        light = grey(values[None], bands=True, rgb=rgb)[0]
        return Sample(values, light, float(abs(light).mean()), pixels.dtype, rgb)

    @property
    def bands(self) -> int:
        return int(self.values.shape[1])

    @property
    def levels(self) -> Levels:
        return Levels.of(self.values, self.dtype)._replace(mean=self.mean)
