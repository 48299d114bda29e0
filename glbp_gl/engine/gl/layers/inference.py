"""Running a network's passes on a tile, from the upload to the maps that are read back."""

from collections.abc import Hashable

import moderngl

from glbp_gl.engine.executor import Pending
from glbp_gl.engine.gl.layers.limits import CPU, GPU
from glbp_gl.engine.gl.layers.lowering import lower
from glbp_gl.engine.gl.layers.workspace import Workspace
from glbp_gl.engine.gl.passes import Passes
from glbp_gl.engine.layers.network import Inference
from glbp_gl.images.arrays import Array

# The last workspaces are kept for the next frame, while they are this few and this small.
_KEPT, _KEPT_BYTES = 2, 256 << 20


def infer(passes: Passes, job: Inference) -> Pending[list[Array]]:
    """The job's maps."""
    workspace = _filled(passes, job)
    return workspace.class_numbers(job.classes) if job.classes else workspace.maps()


def resident(passes: Passes, job: Inference) -> moderngl.Texture:
    """The job's one map of one channel, left on the device until the next job of its size.

    Element (y, x) is the float32 in word x % 4 of texel (x // 4, y).
    """
    return _filled(passes, job).texture()


def _filled(passes: Passes, job: Inference) -> Workspace:
    """`passes.force` picks the passes that suit a CPU ("unrolled") or a GPU."""
    device, (rows, columns, _) = passes.device, job.pixels.shape
    on_cpu = passes.force == "unrolled" if passes.force else device.software
    key = "layers", job.kind, on_cpu
    lowered = device.constant(key, lambda: lower(job, CPU if on_cpu else GPU[device.stage]))
    kept: dict[Hashable, Workspace] = device.constant("workspaces", dict)
    place = key, (rows, columns), job.origin, job.whole, job.black, job.gain, job.factor
    workspace = kept.pop(place, None) or Workspace(device, lowered, job)
    if workspace.bytes <= _KEPT_BYTES * (1 if device.software else 4):
        kept[place] = workspace
    for old in list(kept)[:-_KEPT]:
        del kept[old]
    workspace.run(passes, job.pixels)
    return workspace
