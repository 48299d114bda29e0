"""Whether `auto` runs a network as shaders or in NumPy.

A software driver needs seconds to compile a network, and then takes nearly as much CPU time as
NumPy, though on every core. So it is given only large images. What ran before has no say, so that
a call or a command always gives the same answer. Only live frames, which cannot wait for the
compiler, go to NumPy until another process has compiled.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from glbp_gl.engine.backends import Backend, backend_name, resolve
from glbp_gl.engine.executor import Step
from glbp_gl.engine.layers.network import Inference

_SMALL_PIXELS = 1 << 19  # up to which NumPy keeps up with a camera
_BRIEF_PIXELS = 1 << 22  # which NumPy gets through in about the time that compiled shaders load
_LIVE_PIXELS = 1 << 23  # a 4K frame

_allowances: ContextVar[Iterator[int]] = ContextVar("pixels that NumPy takes, image by image")
_live = ContextVar("whether the images are live frames", default=False)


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


@contextlib.contextmanager
def live() -> Iterator[None]:
    token = _live.set(True)
    try:
        yield
    finally:
        _live.reset(token)


def chosen(backend: str | Backend | None, step: Step[Any], job: Inference) -> Backend:
    found = resolve(backend)
    if isinstance(backend, Backend) or not found.info.get("software"):
        return found
    pixels, allowance = math.prod(job.whole), next(_allowances.get(iter(())), 0)
    if backend_name(backend) != "auto":
        return found
    hurried = _live.get() and _SMALL_PIXELS < pixels <= _LIVE_PIXELS
    waiting = hurried and not found.is_ready_for(step, job)
    return resolve("numpy") if waiting or pixels <= max(_SMALL_PIXELS, allowance) else found
