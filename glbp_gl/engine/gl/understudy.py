"""Another process that compiles a software driver's shaders, while this one gets on with the work.

It runs a job's specimen. The driver keeps what it compiled on disk, where this process finds it.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from glbp_gl.descriptors.plan import Plan
from glbp_gl.engine.executor import QUICK, Step
from glbp_gl.engine.gl.context import open_offscreen
from glbp_gl.engine.gl.device import Device
from glbp_gl.engine.gl.hosts import python_process
from glbp_gl.engine.gl.passes import Passes
from glbp_gl.engine.pipeline import Job, histograms

if TYPE_CHECKING:
    from glbp_gl.engine.layers.network import Inference

_FIRST_PIXELS = 1 << 24  # on which the quick kernels lose about 0.2 s


class Understudy:
    def __init__(self, stage: str) -> None:
        #: Work that is to follow the job at hand.
        self.later: list[Job] = []
        self._stage, self._pixels = stage, 0
        self._process: subprocess.Popen[bytes] | None = None
        self._given: set[Hashable] = set()
        self._newest: set[Hashable] = set()
        atexit.register(self._stop, os.getpid())

    def force_for(self, job: Job) -> str | None:
        """`QUICK`, until there has been enough work to want the best kernels and they are ready."""
        self._pixels += len(job.sheet.pixels) * job.sheet.width
        if self._pixels <= _FIRST_PIXELS:
            return QUICK
        self.prepare(job, None)
        return None if self._has_compiled(_programs(job, None)) else QUICK

    def prepare(self, job: Job, force: str | None) -> None:
        """Start on the programs, if free. From the last, as this process takes the first."""
        if not _programs(job, force) <= self._given and not self._is_busy():
            jobs = [*self.later, job]
            parts: list[tuple[Step[Any], Any]] = [
                (histograms, small._replace(plan=Plan(term.name, (term,))))
                for small in map(Job.specimen, jobs)
                for term in reversed(small.plan.terms)
            ]
            self._start({key for one in jobs for key in _programs(one, force)}, force, parts)

    def has_rehearsed(self, step: Step[Any], job: "Inference") -> bool:
        """Whether a network's programs are ready. If not, they soon will be."""
        if (kind := job.kind) not in self._given and not self._is_busy():
            self._start({kind}, None, [(step, job.specimen())])
        return self._has_compiled({kind})

    def _start(
        self, keys: set[Hashable], force: str | None, parts: list[tuple[Step[Any], Any]]
    ) -> None:
        self._stop(os.getpid())
        self._newest = keys - self._given
        self._given |= keys
        # In an application that embeds Python, the executable is the application.
        if os.path.basename(sys.executable).lower().startswith("python"):
            with contextlib.suppress(OSError):  # then this process compiles them
                self._process = python_process(__name__, subprocess.DEVNULL, subprocess.DEVNULL)
                assert self._process.stdin
                pickle.dump((self._stage, force, parts), self._process.stdin)
                self._process.stdin.flush()

    def _has_compiled(self, keys: set[Hashable]) -> bool:
        return keys <= (self._given - self._newest if self._is_busy() else self._given)

    def _is_busy(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def _stop(self, owner: int) -> None:
        if self._process and os.getpid() == owner:
            self._process.kill()
            self._process.communicate()
            self._process = None


def _programs(job: Job, force: str | None) -> set[Hashable]:
    """What decides each term's programs."""
    sheet = job.sheet
    kind = sheet.pixels.dtype, sheet.pixels.shape[2:], sheet.bits, sheet.channels
    return {(term, kind, sheet.mask is None, force) for term in job.plan.terms}


def serve() -> None:
    """The other process."""
    stage, force, parts = pickle.load(sys.stdin.buffer)
    device = Device(open_offscreen()[0], stage)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for step, job in parts:
        step(Passes(device, force), job)()


def _end_with_parent() -> None:
    """Even one that is killed, which closes the pipe."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
