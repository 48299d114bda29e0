"""Where a ring's taps lie: uniforms for `ring_looped.glsl`, or macros for `ring_unrolled.glsl`."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from glbp_gl.descriptors.plan import Margins, Ring
from glbp_gl.descriptors.taps import ring_taps
from glbp_gl.engine.gl.device import TEXEL
from glbp_gl.engine.gl.source import calls


class Rings(NamedTuple):
    """What a kernel samples. `pixel` has no points, only a plane."""

    margins: Margins
    ring: Ring
    inner: Ring | None = None
    pixel: Ring | None = None

    def centre(self, ring: Ring) -> tuple[int, int]:
        """Column and row of the centre in the ring's smoothed plane, from the window's corner."""
        _, height, width = ring.smoothing
        return self.margins.left - width // 2, self.margins.top - height // 2


class _Place(NamedTuple):
    plane: str
    y: int
    x: int


def tap_uniforms(rings: Rings) -> dict[str, Any]:
    def table(ring: Ring) -> Any:
        x, y = rings.centre(ring)
        rows = [
            (x + dx, y + dy, a | b << 16, c | d << 16) for dy, dx, (a, b, c, d) in ring_taps(ring)
        ]
        return np.array(rows, np.int32)

    return {
        "points": rings.ring.points,
        "arc": rings.ring.arc,
        "centre_offset": rings.centre(rings.ring),
        "ring_taps": table(rings.ring),
        "inner_taps": rings.inner and table(rings.inner),
        "pixel_offset": rings.pixel and rings.centre(rings.pixel),
    }


def tap_macros(rings: Rings, lanes: int, pixel_bytes: int, by_rows: bool) -> dict[str, object]:
    """With `by_rows`, all lanes take the points together, from the ring's top to its bottom."""
    ring, window = rings.ring, _Window(rings, lanes, pixel_bytes, lanes if by_rows else 1)
    centre, pixel = window.place(ring), window.place(rings.pixel or ring)
    taps = [(one, tap) for one in (ring, rings.inner) if one for tap in ring_taps(one)]
    # A corner with no weight may be any pixel. But float pixels are measured from the first.
    patches = [
        [
            window.place(one, y + k // 2, x + k % 2) if w or not k else centre
            for k, w in enumerate(weights)
        ]
        for one, (y, x, weights) in taps
    ]
    needs = [
        list(chain(*patches[n * ring.arc : (n + 1) * ring.arc], *patches[ring.taps + n :][:1]))
        for n in range(ring.points)
    ]
    order = sorted(range(ring.points), key=lambda n: needs[n][0].y if by_rows else n)
    fetch, pick = window.take([centre, pixel, *(needs[0] if by_rows else chain(*needs))])
    return {
        "ABREAST": window.abreast,
        "FETCH_FIRST": fetch,
        "PICK_FIRST": pick,
        "SWEEP__visit": " ".join(" ".join([*window.take(needs[n]), f"visit({n});"]) for n in order),
        "TEXELS": len(window.rows) * window.texels,
        "WINDOW_SIZE": len(window.rows) * window.width,
        "CENTRE_AT": window.number(centre),
        "PIXEL_AT": window.number(pixel),
        "TAP_CORNERS": _literal(map(window.number, patch) for patch in patches),
        "TAP_WEIGHTS": _literal(tap.weights for _, tap in taps),
        "EACH_TAP__f": calls("f", [[k] for k in range(ring.arc)]),
    }


class _Window:
    """Numbers the texels and pixels that a kernel reads, row by row."""

    def __init__(self, rings: Rings, lanes: int, pixel_bytes: int, abreast: int) -> None:
        named = {"pixel_plane": rings.pixel, "inner_plane": rings.inner, "ring_plane": rings.ring}
        self._planes = {ring.smoothing: name for name, ring in named.items() if ring}  # last wins
        self._rings, self._picked = rings, set[_Place]()
        span = rings.margins.left + rings.margins.right
        self.abreast, self.width = abreast, span + abreast
        self.texels = -(-(span + lanes) * pixel_bytes // TEXEL)
        self.rows: dict[tuple[str, int], int] = {}

    def place(self, ring: Ring, dy: int = 0, dx: int = 0) -> _Place:
        x, y = self._rings.centre(ring)
        return _Place(self._planes[ring.smoothing], y + dy, x + dx)

    def number(self, at: _Place) -> int:
        return self.rows[at.plane, at.y] * self.width + at.x

    def take(self, places: list[_Place]) -> tuple[str, str]:
        """The FETCH and the PICK calls that these places still need, for each lane abreast."""
        fetches = []
        for plane, y in sorted({(at.plane, at.y) for at in places} - self.rows.keys()):
            first = self.rows.setdefault((plane, y), len(self.rows)) * self.texels
            fetches += [(first + x, plane, x, y) for x in range(self.texels)]
        new = {at._replace(x=at.x + i) for at in places for i in range(self.abreast)} - self._picked
        self._picked |= new
        picks = [
            (self.number(at), self.rows[at.plane, at.y] * self.texels, at.x) for at in sorted(new)
        ]
        return calls("FETCH", fetches), calls("PICK", picks)


def _literal(rows: Iterable[Iterable[int]]) -> str:
    return f"ivec4[]({calls('ivec4', rows, ',')[:-1]})"
