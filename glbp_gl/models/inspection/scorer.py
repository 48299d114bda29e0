"""A trained inspector's layers, and the heat map and defects that they give."""

import math
from typing import NamedTuple

import numpy as np

from glbp_gl.engine.backends import Backend
from glbp_gl.engine.layers.network import Inference, Network
from glbp_gl.images.arrays import Array
from glbp_gl.images.lazy import LazyArray
from glbp_gl.images.named import Named
from glbp_gl.models.dense.exposure import Exposure
from glbp_gl.models.dense.inference import check_bands, map_parts, whole_job, whole_maps
from glbp_gl.models.dense.map_job import MapJob
from glbp_gl.models.dense.storage import restored_network, stored_network
from glbp_gl.models.file import Stored
from glbp_gl.models.inspection.defects import Defect, Outliner, cool
from glbp_gl.models.inspection.inspected import checked_part, covered, inspected_mask
from glbp_gl.models.inspection.region import Region

#: A network's maps: the heat of each pixel, and each cell's heat and the number of its reason.
#: One that uses colour has a second pair for grey images, whose names start with `GREY_ONLY`.
HEAT, VERDICTS, GREY_ONLY = "heat", "verdicts", "grey "


class Scorer(NamedTuple):
    network: Network
    exposure: Exposure
    region: Region
    outliner: Outliner
    area: int  # up to which the threshold is as calibrated
    growth: float  # the share by which it rises for each e times that area

    def pixels(self, image: Named) -> Array:
        """An image's `checked_part`. Raises ImageError if it cannot be inspected."""
        part = checked_part(image, self.region)
        check_bands(self.network, part, image.name)
        return part

    def inspect(
        self, image: Named, backend: str | Backend | None, threshold: float, min_size: int
    ) -> tuple[Array, list[Defect]]:
        """The heat map, and its defects. Those under `min_size` are cooled to the threshold."""
        whole, verdicts = self._maps(image, backend)
        heat = whole[self.region.place]
        found = self.outliner.defects(heat, verdicts, self.network.scale(VERDICTS), threshold)
        kept = [defect for defect in found if defect.area >= min_size]
        if len(kept) < len(found):
            cool(heat, kept, threshold)
        left, top = (self.region.box or (0, 0))[:2]
        moved = [defect._replace(x=defect.x + left, y=defect.y + top) for defect in kept]
        return whole, self.outliner.without_echoes(moved)

    def map_job(self, image: Named) -> MapJob | None:
        if inspected_mask(image, self.region) is not None:
            return None
        job = self._job(image)
        if isinstance(job.pixels, LazyArray):  # it has hot pixels
            return None
        return MapJob(job._replace(outputs=job.outputs[:1]), (self.region.box or (0, 0))[:2])

    def _job(self, image: Named) -> Inference:
        part = self.pixels(image)
        black, gain = self.exposure.levels_of(part)
        pixels = covered(self.exposure.cooled(part), image, self.region)
        job = whole_job(self.network, pixels, self._names(part), black=black, gain=gain)
        return job._replace(factor=1 / self._allowance(part))

    def _names(self, pixels: Array) -> tuple[str, str]:
        prefix = GREY_ONLY if pixels.shape[2] < self.network.bands else ""
        return prefix + HEAT, prefix + VERDICTS

    def _allowance(self, pixels: Array) -> float:
        """The heat is the square of a score whose peaks grow with the log of the area."""
        return (1 + self.growth * math.log(max(1, self.region.area(pixels) / self.area))) ** 2

    def _maps(self, image: Named, backend: str | Backend | None) -> tuple[Array, Array]:
        """The heat of the whole image, which is 0 outside the region; and the box's verdicts."""
        job, inside = self._job(image), inspected_mask(image, self.region)
        if inside is None and self.region.box is None:
            whole, verdicts = whole_maps(job, backend)
            return np.ascontiguousarray(whole[..., 0]), verdicts
        whole = np.zeros(image.colours.shape[:2], np.float32)
        verdicts = np.empty((*self.network.shapes[VERDICTS].size(job.whole), 2), np.float32)
        box = whole[self.region.place]
        for heat, cells in map_parts(job, backend):
            box[heat.place] = heat.values[..., 0]
            if inside is not None:
                box[heat.place] *= inside[heat.place]
            verdicts[cells.place] = cells.values
        return whole, verdicts

    def stored(self) -> Stored:
        header, arrays = stored_network(self.network)
        header |= {"exposure": self.exposure._asdict(), "outlines": self.outliner._asdict()}
        header |= {"area": self.area, "growth": self.growth}
        return Stored(header, arrays)

    @staticmethod
    def restored(stored: Stored, region: Region) -> "Scorer":
        header, network = stored.header, restored_network(stored)
        for prefix in ("", GREY_ONLY)[: 1 + (network.bands > 1)]:
            heat, verdicts = (network.shapes[prefix + name] for name in (HEAT, VERDICTS))
            if heat[:2] != (1, 1) or verdicts[:2] != (2, network.scale(VERDICTS)):
                raise ValueError("its layers do not give a heat map")
        area, growth = float(header["area"]), float(header["growth"])
        if not (1 <= area < math.inf and 0 <= growth <= 1):
            raise ValueError("its calibration is out of range")
        exposure = Exposure.restored(header["exposure"])
        outliner = Outliner.restored(header["outlines"])
        return Scorer(network, exposure, region, outliner, int(area), growth)
