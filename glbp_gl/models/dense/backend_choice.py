"""Whether `auto` runs a network as shaders or in NumPy.

A software driver needs seconds to compile a network, and then takes nearly as much CPU time as
NumPy, though on every core. So it is given only large images. What ran before has no say, so that
a call or a command always gives the same answer.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from contextvars import ContextVar

from glbp_gl.engine.backends import Backend, backend_name, resolve

_SMALL_PIXELS = 1 << 19  # up to which NumPy keeps up with a camera
_BRIEF_PIXELS = 1 << 22  # which NumPy gets through in about the time that compiled shaders load

_allowances: ContextVar[Iterator[int]] = ContextVar("pixels that NumPy takes, image by image")


@contextlib.contextmanager
def expecting(images: int) -> Iterator[None]:
    """For a command that knows how few images it has, which need not wait for the compiler.

    Any further ones, such as the pages of a stack, are judged as usual.
    """
    token = _allowances.set(itertools.repeat(_BRIEF_PIXELS // max(images, 1), images))
    try:
        yield
    finally:
        _allowances.reset(token)


def chosen(backend: str | Backend | None, size: tuple[int, int]) -> Backend:
    found = resolve(backend)
    if isinstance(backend, Backend) or not found.info.get("software"):
        return found
    small = math.prod(size) <= max(_SMALL_PIXELS, next(_allowances.get(iter(())), 0))
    return resolve("numpy") if small and backend_name(backend) == "auto" else found
