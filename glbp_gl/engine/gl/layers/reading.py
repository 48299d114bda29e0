"""Reading a job's maps back from their textures, all in one transfer."""

import itertools
import math

import moderngl
import numpy as np

from glbp_gl.engine.executor import Pending
from glbp_gl.engine.gl.device import TEXEL, Device
from glbp_gl.engine.gl.layers.values import CHANNELS, Pair, Store, Tap
from glbp_gl.images.arrays import Array


class Reader:
    """The next tile may overwrite the textures, so the copy is made at once, or on a GPU queued."""

    def __init__(
        self,
        device: Device,
        outputs: list[list[Tap]],
        textures: dict[Store, moderngl.Texture],
        size: Pair,
    ) -> None:
        self._device, self._outputs, self._size = device, outputs, size
        self._sources = {
            store: device.context.framebuffer([textures[store]])
            for store in dict.fromkeys(tap.store for taps in outputs for tap in taps)
        }
        areas = (math.prod(store.texels(size)) for store in self._sources)
        *starts, self._texels = itertools.accumulate(areas, initial=0)
        self._starts = dict(zip(self._sources, starts, strict=True))
        self._spare: list[moderngl.Buffer] = []

    def __call__(self) -> Pending[list[Array]]:
        texels = np.empty((self._texels, CHANNELS), np.float32)
        staging = None if self._device.software else self._staging()
        with self._device.timing("read back"):
            for store, source in self._sources.items():
                source.read_into(
                    staging or texels,
                    (0, 0, *store.texels(self._size)),
                    CHANNELS,
                    dtype="u4",
                    write_offset=self._starts[store] * TEXEL,
                )
        arrays = {store: self._elements(texels, store) for store in self._sources}
        outputs, spare = self._outputs, self._spare  # `finish` must not keep the textures alive

        def finish() -> list[Array]:
            if staging:
                staging.read_into(texels)
                spare.append(staging)
            return [_gathered(taps, arrays) for taps in outputs]

        return finish

    def _staging(self) -> moderngl.Buffer:
        if self._spare:
            return self._spare.pop()
        return self._device.context.buffer(reserve=self._texels * TEXEL, dynamic=True)

    def _elements(self, texels: Array, store: Store) -> Array:
        """A view of one texture's share, as (rows, columns, channels)."""
        (width, rows), (_, columns) = store.texels(self._size), store.size(self._size)
        own = texels[self._starts[store] :][: width * rows]
        return own.reshape(rows, -1, 1 if store.layout == "lanes" else CHANNELS)[:, :columns]


def _gathered(taps: list[Tap], arrays: dict[Store, Array]) -> Array:
    """Neighbours in a texel are moved together, planes whole, and a single part not at all."""
    parts = []
    for (store, _), group in itertools.groupby(
        enumerate(taps), lambda e: (e[1].store, e[1].channel - e[0])
    ):
        channels = [tap.channel for _, tap in group]
        parts.append(arrays[store][..., channels[0] : channels[-1] + 1])
    if len(parts) == 1:
        return parts[0]
    if len(parts) == len(taps):
        return np.array(parts)[..., 0].transpose(1, 2, 0)
    return np.concatenate(parts, axis=2)
