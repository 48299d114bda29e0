"""How a kernel's pixels are packed into texels: the macros of `lanes.glsl` and `rows.glsl`."""

import numpy as np

from glbp_gl.engine.gl.device import TEXEL
from glbp_gl.engine.gl.source import calls

#: Lanes at a time on a GPU, where a ring's rows for a whole texel would not fit in registers. A
#: CPU keeps them in its cache, and gains from the fetches that more lanes share.
NARROW = 4


def lane_count(target: str, most: int = TEXEL) -> int:
    return min(TEXEL // np.dtype(target).itemsize, most)


def packing(source: str, target: str) -> dict[str, object]:
    """The macros of `lanes.glsl` for a kernel that reads one type and writes another."""
    return {
        "LANES": lane_count(target),
        "PIXEL_BYTES": np.dtype(source).itemsize,
        "FLOATS": source == "float32",
    }


def row_packing(source: str, target: str, extra: int = 0, most: int = TEXEL) -> dict[str, object]:
    """`packing`, and the macros of `rows.glsl` for rows of `extra` pixels more than the lanes.

    A texel of more than `most` pixels is made in several slices.
    """
    size, lanes = np.dtype(source).itemsize, lane_count(target, most)
    room = lanes + extra + 4 // size - 1
    return {
        **packing(source, target),
        "LANES": lanes,
        "SLICES": lane_count(target) // lanes,
        "ROW_ROOM": room,
        "EACH_TEXEL__f": calls("f", [(n, n + 1) for n in range(-(-room * size // TEXEL))]),
        "EACH_PIXEL__f": calls("f", [(n, n * size // TEXEL) for n in range(room)]),
    }
