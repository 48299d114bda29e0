"""What a GPU can do: rates with the image already on the device, beside the device's own limits."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from glbp_gl.app.bench.host_time import host_times
from glbp_gl.app.bench.operators import whole_job
from glbp_gl.app.bench.timing import Photo, best, pass_times
from glbp_gl.app.media.sample import ASSETS
from glbp_gl.app.tables import Row

from glbp_gl import features, load
from glbp_gl.engine import Backend, Pending
from glbp_gl.errors import BackendError

COLUMNS = "work", "measured", "unit", "target on an H100"
_BYTES = 1 << 26


def rows(photo: Photo, backend: Backend) -> Iterator[Row]:
    if backend.name == "numpy":
        raise BackendError("--gpu needs an OpenGL driver")
    copy, upload = backend.run(_limits, None)
    image = photo.sized(min(8192, backend.capacity.rows))
    passes = pass_times(backend, whole_job(image, "rlbp:8,1"))
    counting = sum(ms for name, ms in passes.items() if name in ("atomics", "tally", "scatter"))
    from_host = image.size / best(partial(features, [image], backend=backend))[0] / 1e6
    frame = np.dstack([photo.sized(2160, 3840)] * 3)
    label = best(partial(load(ASSETS / "sample.glbp", backend=backend).predict, [frame]))[0]
    measured = [
        ("copy on the device, read + written", copy, "GB/s", ""),
        ("upload", upload, "GB/s", ""),
        ("rlbp:8,1 codes, resident", image.size / passes["code"] / 1e6, "Gpx/s", "250"),
        (
            "codes and histogram, resident",
            image.size / (passes["code"] + counting) / 1e6,
            "Gpx/s",
            "100",
        ),
        ("features from a host array", 100 * from_host / upload, "% of upload", "80"),
        ("4K RGB frame to a label", label, "ms", "under 4"),
        *host_times(photo, backend),
    ]
    return (dict(zip(COLUMNS, row, strict=True)) for row in measured)


def _limits(executor: Any, _: None) -> Pending[tuple[float, float]]:
    device, data = executor.device, np.ones((4096, _BYTES // 4096), np.uint8)
    context = device.context
    source, target = context.buffer(data), context.buffer(reserve=_BYTES)

    def copy() -> None:
        for _ in range(16):
            context.copy_buffer(target, source)
        context.finish()

    def upload() -> None:
        device.upload(data)
        context.finish()

    copying, uploading = best(copy, upload, seconds=0.5)
    return lambda: (32 * _BYTES / copying / 1e6, _BYTES / uploading / 1e6)
