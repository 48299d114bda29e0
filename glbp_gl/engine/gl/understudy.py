"""Another process that compiles a software driver's shaders, while this one gets on with the work.

It runs a job's specimen. The driver keeps what it compiled on disk, where this process finds it.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Hashable

from glbp_gl.descriptors.plan import Plan
from glbp_gl.engine.executor import QUICK
from glbp_gl.engine.gl.context import open_offscreen
from glbp_gl.engine.gl.device import Device
from glbp_gl.engine.gl.hosts import python_process
from glbp_gl.engine.gl.passes import Passes
from glbp_gl.engine.pipeline import Job, histograms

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
        ready = self._given - self._newest if self._is_busy() else self._given
        return None if _programs(job, None) <= ready else QUICK

    def prepare(self, job: Job, force: str | None) -> None:
        """Start on the programs, if free. From the last, as this process takes the first."""
        if _programs(job, force) <= self._given or self._is_busy():
            return
        jobs = [*self.later, job]
        self._newest = set[Hashable]().union(*(_programs(one, force) for one in jobs)) - self._given
        self._given |= self._newest
        # In an application that embeds Python, the executable is the application.
        if os.path.basename(sys.executable).lower().startswith("python"):
            with contextlib.suppress(OSError):  # then this process compiles them
                self._process = python_process(__name__, subprocess.DEVNULL, subprocess.DEVNULL)
                assert self._process.stdin
                with self._process.stdin as pipe:
                    pickle.dump((self._stage, force, [one.specimen() for one in jobs]), pipe)

    def _is_busy(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def _stop(self, owner: int) -> None:
        if self._process and os.getpid() == owner:
            self._process.kill()
            self._process.wait()


def _programs(job: Job, force: str | None) -> set[Hashable]:
    """What decides each term's programs."""
    sheet = job.sheet
    kind = sheet.pixels.dtype, sheet.pixels.shape[2:], sheet.bits, sheet.channels
    return {(term, kind, sheet.mask is None, force) for term in job.plan.terms}


def serve() -> None:
    """The other process."""
    stage, force, jobs = pickle.load(sys.stdin.buffer)
    device = Device(open_offscreen()[0], stage)
    for job in jobs:
        for term in reversed(job.plan.terms):
            histograms(Passes(device, force), job._replace(plan=Plan(term.name, (term,))))()
