"""Compiling an operator's shaders in another process, so that the window never stalls for it.

That process codes a piece of the frame. The driver keeps what it compiled on disk, and the window
then loads it from there.
"""

from functools import cache

from glbp_gl.app.viewer.helper import Helper, Request
from glbp_gl.app.viewer.scene import Scene

from glbp_gl.descriptors import Term
from glbp_gl.engine.gl import Device, open_offscreen
from glbp_gl.images import Channel, Named, central

_SIDE = 384  # large enough to be counted in the same way as a whole frame


class Compiler:
    """Without a `helper`, as when there is no window, every term is ready at once."""

    def __init__(self, scene: Scene, first: Term) -> None:
        self.helper: Helper | None = None
        self._scene, self._newest = scene, first
        self._done: set[tuple[object, ...]] = set()

    def drawable(self, term: Term) -> Term:
        """The term, or while that compiles the newest one that is ready."""
        scene = self._scene
        key = term, scene.channel, scene.image.array.dtype
        if self.helper is None or key in self._done:
            self._newest = term
        elif self.helper.request is None:

            def finish(_: object) -> None:
                self._done.add(key)
                self._newest = term

            piece = Named("", central(scene.image.array, _SIDE), bands=scene.image.bands)
            call = _rehearse, scene.device.stage, piece, scene.channel, term
            # What fails there will fail here too, where the user is told why.
            self.helper.start(Request(call, finish, finish))
        return self._newest

    def collect(self, wait: bool = False) -> bool:
        """Returns whether anything was being compiled."""
        if self.helper is None or self.helper.request is None:
            return False
        self.helper.collect(wait)
        return True

    def close(self) -> None:
        if self.helper:
            self.helper.close()


@cache
def _scene(stage: str) -> Scene:
    return Scene(Device(open_offscreen()[0], stage))


def _rehearse(stage: str, image: Named, channel: Channel, term: Term) -> None:
    scene = _scene(stage)
    scene.show(image)
    scene.channel = channel
    scene.analyse([term])
    scene.histogram(term, None)
    scene.device.tidy()
