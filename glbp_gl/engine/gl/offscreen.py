"""The process's one offscreen context. These functions run on its host; see `hosts`."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import moderngl

from glbp_gl.engine.executor import QUICK, Pending
from glbp_gl.engine.gl import driver_checks
from glbp_gl.engine.gl.context import open_offscreen
from glbp_gl.engine.gl.device import Device
from glbp_gl.engine.gl.passes import Passes
from glbp_gl.engine.gl.understudy import Understudy
from glbp_gl.engine.pipeline import Job

T = TypeVar("T")


@cache
def _context() -> tuple[moderngl.Context, list[str]]:
    return open_offscreen()


@cache
def _device(stage: str) -> Device:
    return Device(_context()[0], stage)


_understudy = cache(Understudy)


def describe(stage: str) -> dict[str, Any]:
    """Facts about the device, and the stage that `auto` stands for on it. A GPU is tested first."""
    device = _device(stage)
    if not device.software:
        driver_checks.heartbeat(Passes(device))()
    info = device.context.info
    return {
        "stage": device.stage,
        "renderer": info["GL_RENDERER"],
        "vendor": info["GL_VENDOR"],
        "version": info["GL_VERSION"],
        "software": device.software,
        "largest_texture": device.largest,
        "attempts": _context()[1],
    }


def expect(stage: str, later: list[Job]) -> None:
    _understudy(stage).later = later


def has_rehearsed(stage: str, step: Callable[..., Pending[T]], job: Any) -> bool:
    return _understudy(stage).has_rehearsed(step, job)


def start(stage: str, force: str | None, step: Callable[..., Pending[T]], job: Any) -> Pending[T]:
    """Set a step going on the device."""
    pending = _queued(stage, force, step, job)
    _device(stage).flush()
    return pending


def complete(stage: str, force: str | None, step: Callable[..., Pending[T]], job: Any) -> T:
    return _queued(stage, force, step, job)()


def _queued(stage: str, force: str | None, step: Callable[..., Pending[T]], job: Any) -> Pending[T]:
    device = _device(stage)
    if not device.software:
        return driver_checks.checked(Passes(device, force), step, job)
    device.tidy()
    if force != QUICK or not isinstance(job, Job):
        return step(Passes(device, force), job)
    understudy = _understudy(stage)
    force = understudy.force_for(job)
    device.on_compiling = partial(understudy.prepare, job, force)
    try:
        return step(Passes(device, force), job)
    finally:
        device.on_compiling = None
